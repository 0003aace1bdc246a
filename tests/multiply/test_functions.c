/* The value of each spargel_function, against the C library's. Vulkan's shaders, and the complex
 * functions of every back end, share nothing with it. */
#include <float.h>

#include "harness.h"

#define F(name) SPARGEL_FUNCTION_##name

static const double edges[] = {
    0,    1,     0.5,     2,      2.5,    3,    22,    40,          600,         711,      1500,
    1e22, 1e160, 1.7e308, 1e-310, 1e-200, 1e-9, 709.9, 1 - 0x1p-53, 1 + 0x1p-52, INFINITY, NAN};
enum { EDGES = 2 * COUNT(edges), PAIRS = EDGES * EDGES, N = PAIRS + 1500 };

static double edge(int k) {
  return k % 2 ? -edges[k / 2] : edges[k / 2];
}

/* Every pair of edges, and then random numbers of every size. */
static double *arguments(bool is_second) {
  double *values = host_memory(N, sizeof *values);
  for (int k = 0; k < N; k++) {
    int range = k % 4 == 0 ? 1000 : k % 4 == 1 ? 40 : 3;
    values[k] = k < PAIRS ? edge(is_second ? k % EDGES : k / EDGES)
                          : ldexp(creal(random_value(SPARGEL_F64)),
                                  (int)random_below(2 * range + 1) - range);
  }
  return values;
}

static spargel_matrix *as_row(spargel_type type, void *values, int count) {
  int32_t offsets[] = {0, count}, *columns = host_memory(count, sizeof *columns);
  for (int k = 0; k < count; k++)
    columns[k] = k;
  spargel_matrix **row = new_matrix();
  OK(spargel_matrix_create(context,
                           SIZED(spargel_matrix_desc, .value_type = type, .rows = 1, .cols = count,
                                 .entries = count, .offsets = offsets, .column_indices = columns,
                                 .values = values),
                           row));
  return *row;
}

static void *values_of(const spargel_matrix *matrix) {
  void *values = host_memory(describe(matrix).entries, sizeof(number));
  OK(spargel_matrix_download(context, matrix, NULL, NULL, NULL, values));
  return values;
}

static void *mapped(spargel_function function, const spargel_matrix *A, int count, double y,
                    double z, spargel_type type) {
  spargel_matrix **result = new_matrix();
  OK(spargel_map(context, function, A, count, (spargel_scalar[]){spargel_real(y), spargel_real(z)},
                 SIZED(spargel_convert_options, .value_type = type), result));
  return values_of(*result);
}

static void *paired(spargel_function function, const spargel_matrix *A, const spargel_matrix *B,
                    spargel_type type) {
  spargel_matrix **result = new_matrix();
  OK(spargel_map_pair(context, function, A, B, SIZED(spargel_convert_options, .value_type = type),
                      result));
  return values_of(*result);
}

/* Whether it is within `ulps` units in the last place of `size`. A zero must have its sign. */
static bool agrees(double found, double expected, double size, double ulps) {
  if (!isfinite(expected) || (found == 0 && expected == 0))
    return isnan(expected) ? isnan(found)
                           : found == expected && !signbit(found) == !signbit(expected);
  return fabs(found - expected) <= ulps * fmax(size * DBL_EPSILON, 0x1p-1074);
}

static void assert_real(spargel_function function, double x, double y, double found,
                        double expected, double ulps) {
  if (!agrees(found, expected, fabs(expected), ulps))
    fail_msg("%s(%a, %a) is %a, not %a", spargel_function_name(function), x, y, found, expected);
}

/* clang-format off */
static double same(double x) { return x; }
static double negative(double x) { return -x; }
static double nothing(double x) { return 0; }
static double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x; }
static double is_nan(double x) { return x != x; }
static double is_infinite(double x) { return fabs(x) > DBL_MAX; }
/* clang-format on */

TEST(functions_of_real_values_agree_with_the_c_library) {
  const struct {
    spargel_function function;
    double (*reference)(double);
    double ulps;
  } cases[] = {
      {F(COPY), same},        {F(NEGATIVE), negative}, {F(CONJUGATE), same}, {F(REAL), same},
      {F(IMAG), nothing},     {F(ABS), fabs},          {F(SIGN), sign},      {F(RINT), rint},
      {F(FLOOR), floor},      {F(CEIL), ceil},         {F(TRUNC), trunc},    {F(SQRT), sqrt},
      {F(ISNAN), is_nan},     {F(ISINF), is_infinite}, {F(EXP), exp, 3},     {F(EXPM1), expm1, 3},
      {F(LOG), log, 3},       {F(LOG1P), log1p, 3},    {F(SIN), sin, 4},     {F(TAN), tan, 4},
      {F(ARCSIN), asin, 4},   {F(ARCTAN), atan, 4},    {F(SINH), sinh, 5},   {F(TANH), tanh, 5},
      {F(ARCSINH), asinh, 5}, {F(ARCTANH), atanh, 5}};
  double *x = arguments(false);
  spargel_matrix *A = as_row(SPARGEL_F64, x, N);
  for (int i = 0; i < COUNT(cases); i++) {
    const double *found = mapped(cases[i].function, A, 0, 0, 0, SPARGEL_F64);
    for (int k = 0; k < N; k++)
      assert_real(cases[i].function, x[k], 0, found[k], cases[i].reference(x[k]), cases[i].ulps);
  }
}

static double of_two(spargel_function function, double x, double y) {
  const double values[] = {[F(ADD)] = x + y,
                           [F(SUBTRACT)] = x - y,
                           [F(MULTIPLY)] = x * y,
                           [F(DIVIDE)] = x / y,
                           [F(POWER)] = pow(x, y),
                           [F(MINIMUM)] = isunordered(x, y) ? NAN
                                          : x == y          ? y
                                                            : fmin(x, y),
                           [F(MAXIMUM)] = isunordered(x, y) ? NAN
                                          : x == y          ? y
                                                            : fmax(x, y),
                           [F(EQUAL)] = x == y,
                           [F(NOT_EQUAL)] = x != y,
                           [F(LESS)] = isless(x, y),
                           [F(LESS_EQUAL)] = islessequal(x, y),
                           [F(GREATER)] = isgreater(x, y),
                           [F(GREATER_EQUAL)] = isgreaterequal(x, y)};
  return values[function];
}

TEST(functions_of_two_real_values_agree_with_the_c_library) {
  double *x = arguments(false), *y = arguments(true);
  spargel_matrix *A = as_row(SPARGEL_F64, x, N), *B = as_row(SPARGEL_F64, y, N);
  for (spargel_function f = F(ADD); f <= F(GREATER_EQUAL); f++) {
    if (f == F(FLOOR_DIVIDE) || f == F(REMAINDER))
      continue;
    const double *found = paired(f, A, B, SPARGEL_F64);
    for (int k = 0; k < N; k++)
      assert_real(f, x[k], y[k], found[k], of_two(f, x[k], y[k]), f == F(POWER) ? 6 : 0);
  }
}

TEST(floored_quotients_and_remainders_are_those_of_python) {
  const double cases[][4] = {{7, 2, 3, 1},
                             {-7, 2, -4, 1},
                             {7, -2, -4, -1},
                             {-7, -2, 3, -1},
                             {6, -3, -2, -0.0},
                             {-0.0, 5, -0.0, 0},
                             {1, 0, INFINITY, NAN},
                             {0, 0, NAN, NAN},
                             {INFINITY, 2, NAN, NAN},
                             {3, INFINITY, 0, 3},
                             {-3, INFINITY, -1, INFINITY},
                             {1, 0.1, 9, 0.09999999999999995},
                             {0x1p900, 0x3p898, 1, 0x1p898},
                             {0x1p-1070, 0x3p-1074, 5, 0x1p-1074}};
  double x[COUNT(cases)], y[COUNT(cases)];
  for (int k = 0; k < COUNT(cases); k++) {
    x[k] = cases[k][0];
    y[k] = cases[k][1];
  }
  spargel_matrix *A = as_row(SPARGEL_F64, x, COUNT(x)), *B = as_row(SPARGEL_F64, y, COUNT(y));
  for (spargel_function f = F(FLOOR_DIVIDE); f <= F(REMAINDER); f++) {
    const double *found = paired(f, A, B, SPARGEL_F64);
    for (int k = 0; k < COUNT(cases); k++)
      assert_real(f, x[k], y[k], found[k], cases[k][2 + f - F(FLOOR_DIVIDE)], 0);
  }
}

TEST(powers_of_integers_are_exact) {
  double x[41];
  int64_t powers[COUNT(x)];
  for (int k = 0; k < COUNT(x); k++)
    x[k] = k - 20, powers[k] = 1;
  spargel_matrix *A = as_row(SPARGEL_F64, x, COUNT(x));
  for (int exponent = 0; exponent <= 12; exponent++) {
    const double *found = mapped(F(POWER), A, 1, exponent, 0, SPARGEL_F64);
    for (int k = 0; k < COUNT(x); powers[k] *= k - 20, k++)
      assert_true(found[k] == (double)powers[k]);
  }
}

TEST(wrapping_is_a_cast_to_an_integer_type) {
  double x[200] = {NAN, INFINITY, -0.0, -0.9, 127, 128, -128, -129, 255.9, 256, 0x1p31, -0x1p31};
  for (int k = 12; k < COUNT(x); k++)
    x[k] = ldexp(creal(random_value(SPARGEL_F64)), k % 62);
  spargel_matrix *A = as_row(SPARGEL_F64, x, COUNT(x));
  const double *bytes = mapped(F(WRAP_SIGNED), A, 1, 8, 0, SPARGEL_F64);
  const double *words = mapped(F(WRAP_UNSIGNED), A, 1, 32, 0, SPARGEL_F64);
  const double *longs = mapped(F(WRAP_SIGNED), A, 1, 64, 0, SPARGEL_F64);
  for (int k = 0; k < COUNT(x); k++) {
    int64_t whole = isfinite(x[k]) ? (int64_t)x[k] : 0;
    assert_real(F(WRAP_SIGNED), x[k], 8, bytes[k], (int8_t)whole, 0);
    assert_real(F(WRAP_UNSIGNED), x[k], 32, words[k], (uint32_t)whole, 0);
    assert_real(F(WRAP_SIGNED), x[k], 64, longs[k], (double)whole, 0);
  }
}

TEST(rounding_and_clipping_agree_with_numpy) {
  float x[] = {0.35F, -0.04F, 0.25F, 1250, NAN, -INFINITY};
  const float tenths[] = {0.4F, -0.0F, 0.2F, 1250, NAN, -INFINITY};
  const float hundreds[] = {0, -0.0F, 0, 1200, NAN, -INFINITY};
  const float clipped[] = {0.35F, -0.04F, 0.25F, 2, NAN, -1};
  spargel_matrix *A = as_row(SPARGEL_F32, x, COUNT(x));
  const float *fine = mapped(F(ROUND), A, 1, 1, 0, 0), *coarse = mapped(F(ROUND), A, 1, -2, 0, 0);
  const float *bounded = mapped(F(CLIP), A, 2, -1, 2, 0);
  for (int k = 0; k < COUNT(x); k++) {
    assert_real(F(ROUND), x[k], 1, fine[k], tenths[k], 0);
    assert_real(F(ROUND), x[k], -2, coarse[k], hundreds[k], 0);
    assert_real(F(CLIP), x[k], -1, bounded[k], clipped[k], 0);
  }
  int32_t whole[] = {15, 25, -35, INT32_MAX};
  A = as_row(SPARGEL_I32, whole, COUNT(whole));
  assert_memory_equal(mapped(F(ROUND), A, 1, 2, 0, 0), whole, sizeof whole);
  assert_memory_equal(mapped(F(ROUND), A, 1, -1, 0, 0), ((int32_t[]){20, 20, -40, INT32_MAX}),
                      sizeof whole);
}

/* ---- Complex values ---- */

static double finite_size(number z) {
  return fmax(isfinite(creal(z)) ? fabs(creal(z)) : 0, isfinite(cimag(z)) ? fabs(cimag(z)) : 0);
}

/* The C standard leaves some signs open where the argument is not finite. */
static void assert_complex(spargel_function function, number z, number found, number expected) {
  double size = finite_size(expected);
  bool has_signs = isfinite(creal(z)) && isfinite(cimag(z));
  double got[] = {creal(found), cimag(found)}, wanted[] = {creal(expected), cimag(expected)};
  for (int i = 0; i < 2; i++) {
    bool is_open = !has_signs && (wanted[i] == 0 || isnan(wanted[1 - i]));
    if (!agrees(is_open ? fabs(got[i]) : got[i], is_open ? fabs(wanted[i]) : wanted[i], size, 16))
      fail_msg("%s(%a, %a) is (%a, %a), not (%a, %a)", spargel_function_name(function), creal(z),
               cimag(z), got[0], got[1], wanted[0], wanted[1]);
  }
}

/* clang-format off */
static number opposite(number z) { return -z; }
static number conjugate(number z) { return conj(z); }
static number real_part(number z) { return creal(z); }
static number imaginary_part(number z) { return cimag(z); }
static number size_of(number z) { return cabs(z); }
static number nearest(number z) { return number_from(rint(creal(z)), rint(cimag(z))); }
static number has_nan(number z) { return isunordered(creal(z), cimag(z)); }
static number has_infinity(number z) { return isinf(creal(z)) || isinf(cimag(z)); }
/* clang-format on */

TEST(functions_of_complex_values_agree_with_the_c_library) {
  const struct {
    spargel_function function;
    number (*reference)(number);
  } cases[] = {{F(NEGATIVE), opposite}, {F(CONJUGATE), conjugate},
               {F(REAL), real_part},    {F(IMAG), imaginary_part},
               {F(ABS), size_of},       {F(RINT), nearest},
               {F(ISNAN), has_nan},     {F(ISINF), has_infinity},
               {F(SQRT), csqrt},        {F(EXP), cexp},
               {F(LOG), clog},          {F(SIN), csin},
               {F(TANH), ctanh},        {F(ARCSIN), casin},
               {F(ARCTANH), catanh},    {F(SINH), csinh},
               {F(TAN), ctan},          {F(ARCSINH), casinh},
               {F(ARCTAN), catan}};
  const double *re = arguments(false), *im = arguments(true);
  number *z = host_memory(N, sizeof *z);
  for (int k = 0; k < N; k++)
    z[k] = number_from(re[k], im[k]);
  spargel_matrix *A = as_row(SPARGEL_CF64, z, N);
  /* The last four share their code with the four before, and each takes long to compile. */
  for (int i = 0; i < COUNT(cases) - (keeps_to_small_cases() ? 4 : 0); i++) {
    const number *found = mapped(cases[i].function, A, 0, 0, 0, SPARGEL_CF64);
    for (int k = 0; k < N; k++)
      assert_complex(cases[i].function, z[k], found[k], cases[i].reference(z[k]));
  }
}

/* Half are so small that a sum with 1 would lose them. There the series are the reference. */
TEST(the_other_complex_functions_agree_with_their_definitions) {
  enum { COUNT = 400 };
  number z[COUNT], w[COUNT];
  for (int k = 0; k < COUNT; k++) {
    z[k] = (k % 2 ? 1e-10 : 1) * (1.5 + 0.4 * random_value(SPARGEL_CF64)) * (k % 4 < 2 ? 1 : I);
    w[k] = k % 3 ? random_value(SPARGEL_CF64) : k % 7 - 3;
  }
  spargel_matrix *A = as_row(SPARGEL_CF64, z, COUNT), *B = as_row(SPARGEL_CF64, w, COUNT);
  const number *signs = mapped(F(SIGN), A, 0, 0, 0, 0), *powers = paired(F(POWER), A, B, 0);
  const number *grown = mapped(F(EXPM1), A, 0, 0, 0, 0), *logs = mapped(F(LOG1P), A, 0, 0, 0, 0);
  const number *products = paired(F(MULTIPLY), B, A, 0), *quotients = paired(F(DIVIDE), B, A, 0);
  for (int k = 0; k < COUNT; k++) {
    assert_complex(F(SIGN), z[k], signs[k], z[k] / cabs(z[k]));
    assert_complex(F(EXPM1), z[k], grown[k], k % 2 ? z[k] + z[k] * z[k] / 2 : cexp(z[k]) - 1);
    assert_complex(F(LOG1P), z[k], logs[k], k % 2 ? z[k] - z[k] * z[k] / 2 : clog(1 + z[k]));
    assert_true(cabs(powers[k] / cpow(z[k], w[k]) - 1) < 1e-13);
    assert_true(cabs(products[k] - w[k] * z[k]) <= 1e-15 * cabs(w[k] * z[k]));
    assert_true(cabs(quotients[k] - w[k] / z[k]) <= 2e-15 * cabs(w[k] / z[k]));
  }
}

TEST(complex_values_are_ordered_by_their_real_parts_first) {
  number x[] = {1 + 5 * I, 2 + I, 2 + I, number_from(1, NAN)}, y[] = {2, 2, 2 + I, 2};
  spargel_matrix *A = as_row(SPARGEL_CF64, x, 4), *B = as_row(SPARGEL_CF64, y, 4);
  assert_memory_equal(paired(F(LESS), A, B, 0), ((double[]){1, 0, 0, 0}), 4 * sizeof(double));
  assert_memory_equal(paired(F(GREATER_EQUAL), A, B, 0), ((double[]){0, 1, 1, 0}),
                      4 * sizeof(double));
  const number *greater = paired(F(MAXIMUM), A, B, 0);
  assert_true(greater[0] == 2 && greater[1] == 2 + I && isnan(cimag(greater[3])));
}

TEST(a_complex_result_gives_a_negative_number_its_root) {
  spargel_matrix *A = as_row(SPARGEL_F64, (double[]){-4}, 1);
  assert_true(isnan(*(double *)mapped(F(SQRT), A, 0, 0, 0, 0)));
  assert_true(*(number *)mapped(F(SQRT), A, 0, 0, 0, SPARGEL_CF64) == 2 * I);
}
