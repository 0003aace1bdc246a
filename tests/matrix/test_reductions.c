/* Reductions, top k and softmax, against loops over the dense form. */
#include <float.h>

#include "harness.h"

#define FLAGS(given) SIZED(spargel_reduce_options, .flags = (given))

static const layout plain = {SPARGEL_CSR, SPARGEL_F64, SPARGEL_I32};

/* A matrix, and each of its elements, row by row. */
typedef struct {
  spargel_matrix *matrix;
  int64_t rows, cols;
  number *elements;
  bool *stored;
} sample;

/* Quarters, so that there are ties, and repeated entries add up exactly in every type. */
static number coarse_value(spargel_type type, bool with_nans) {
  double unit = epsilon_of(type) == 0 ? 1 : 0.25;
  double re = with_nans && random_below(25) == 0 ? NAN : unit * (double)(random_below(9) - 4);
  return number_from(re, is_complex(type) ? unit * (double)(random_below(3) - 1) : 0);
}

static sample sample_of(const model *entries, layout how, bool sorted) {
  model all = stored_form(entries, how);
  sample A = {wrap_model(entries, how), entries->rows, entries->cols, dense_form(entries),
              host_memory(entries->rows * entries->cols, sizeof(bool))};
  for (int64_t k = 0; k < all.count; k++)
    A.stored[all.row[k] * A.cols + all.column[k]] = true;
  if (sorted) {
    spargel_convert_options options = options_for(how);
    spargel_matrix **converted = new_matrix();
    OK(spargel_convert(context, A.matrix, &options, converted, NULL));
    A.matrix = *converted;
  }
  return A;
}

static layout layout_of_any_type(void) {
  layout how = any_layout();
  if (random_below(4) == 0)
    how.value_type = random_below(3) ? narrow_types[random_below(4)] : SPARGEL_I32;
  return how;
}

/* From empty to full, as given or sorted. */
static sample random_sample(layout how) {
  int64_t rows = random_below(9), cols = random_below(9);
  model A = random_model(how.value_type, rows, cols, random_below(1 + 4 * rows * cols));
  bool with_nans = epsilon_of(how.value_type) > 0 && random_below(3) == 0;
  for (int64_t k = 0; k < A.count; k++)
    A.value[k] = coarse_value(how.value_type, with_nans);
  snprintf(case_in_hand, sizeof case_in_hand, "%" PRId64 " x %" PRId64 " in format %d, %s", rows,
           cols, how.format, spargel_type_name(how.value_type));
  return sample_of(&A, how, random_below(2));
}

/* The elements first + i * step, for i below `length`. */
typedef struct {
  int64_t first, step, length;
} line;

static int64_t line_count(const sample *A, spargel_axis axis) {
  return axis == SPARGEL_WHOLE ? 1 : axis == SPARGEL_EACH_ROW ? A->rows : A->cols;
}

static line line_of(const sample *A, spargel_axis axis, int64_t j) {
  return axis == SPARGEL_WHOLE      ? (line){0, 1, A->rows * A->cols}
         : axis == SPARGEL_EACH_ROW ? (line){j * A->cols, 1, A->cols}
                                    : (line){j, A->cols, A->rows};
}

static bool is_nan(number value) {
  return isnan(creal(value)) || isnan(cimag(value));
}

static number compared_as(spargel_reduction reduction, number value) {
  return reduction >= SPARGEL_REDUCE_MIN_ABS ? cabs(value) : value;
}

static bool is_more_extreme(spargel_reduction reduction, uint64_t flags, number a, number b) {
  double sign = reduction == SPARGEL_REDUCE_MAX || reduction == SPARGEL_REDUCE_MAX_ABS ? 1 : -1;
  if (is_nan(a) || is_nan(b))
    return flags & SPARGEL_SKIP_NAN ? !is_nan(a) : !is_nan(b);
  a = compared_as(reduction, a);
  b = compared_as(reduction, b);
  return sign * (creal(a) != creal(b) ? creal(a) - creal(b) : cimag(a) - cimag(b)) > 0;
}

static int64_t index_of_extreme(const sample *A, line own, spargel_reduction reduction,
                                uint64_t flags) {
  int64_t best = -1;
  const number *elements = A->elements + own.first;
  for (int64_t i = 0; i < own.length; i++)
    if ((A->stored[own.first + i * own.step] || !(flags & SPARGEL_STORED_ONLY)) &&
        (best < 0 ||
         is_more_extreme(reduction, flags, elements[i * own.step], elements[best * own.step])))
      best = i;
  return best;
}

static number expected_result(const sample *A, line own, spargel_reduction reduction,
                              uint64_t flags) {
  if (reduction >= SPARGEL_REDUCE_MIN) {
    int64_t best = index_of_extreme(A, own, reduction, flags);
    return best < 0 ? 0 : compared_as(reduction, A->elements[own.first + best * own.step]);
  }
  number sum = 0;
  double count = 0;
  for (int64_t i = 0, k = own.first; i < own.length; i++, k += own.step) {
    number value = A->elements[k];
    count += A->stored[k] || !(flags & SPARGEL_STORED_ONLY);
    sum += reduction == SPARGEL_REDUCE_COUNT    ? value != 0
           : reduction == SPARGEL_REDUCE_NORM_1 ? cabs(value)
           : reduction == SPARGEL_REDUCE_NORM_2 ? creal(value * conj(value))
                                                : value;
  }
  return reduction == SPARGEL_REDUCE_MEAN     ? sum / count
         : reduction == SPARGEL_REDUCE_NORM_2 ? sqrt(creal(sum))
                                              : sum;
}

static void assert_near(number found, number expected, double relative) {
  if (is_nan(expected)
          ? !is_nan(found)
          : found != expected && !(cabs(found - expected) <= relative * cabs(expected)))
    fail_msg("found %.17g%+.17gi, not %.17g%+.17gi", creal(found), cimag(found), creal(expected),
             cimag(expected));
}

static void check_reduction(const sample *A, spargel_reduction reduction, spargel_axis axis,
                            uint64_t flags, spargel_type type) {
  int64_t count = line_count(A, axis);
  spargel_dense *result = wrap_vector(type, random_values(type, count), count);
  OK(spargel_reduce(context, reduction, axis, A->matrix, result, FLAGS(flags)));
  const number *found = download_dense(result);
  for (int64_t j = 0; j < count; j++) {
    line own = line_of(A, axis, j);
    /* The reference's own sum of moduli has an error that grows with its length. */
    assert_near(found[j], expected_result(A, own, reduction, flags),
                epsilon_of(type) + (double)(own.length + 4) * DBL_EPSILON);
  }
}

static void check_indices(const sample *A, spargel_reduction reduction, spargel_axis axis,
                          uint64_t flags) {
  int64_t count = line_count(A, axis), *found = host_memory(count + 1, sizeof *found);
  OK(spargel_arg_reduce(context, reduction, axis, A->matrix, found, FLAGS(flags)));
  for (int64_t j = 0; j < count; j++) {
    int64_t best = index_of_extreme(A, line_of(A, axis, j), reduction, flags);
    bool is_pair = axis == SPARGEL_WHOLE;
    assert_int_equal(found[j], is_pair && best >= 0 ? best / A->cols : best);
    assert_true(!is_pair || found[1] == (best < 0 ? -1 : best % A->cols));
  }
}

TEST(every_reduction_of_every_format_agrees_with_the_dense_matrix) {
  for (int trial = 0; trial < random_trials(320); trial++) {
    layout how = layout_of_any_type();
    sample A = random_sample(how);
    spargel_type type = value_types[random_below(2) + (is_complex(how.value_type) ? 2 : 0)];
    for (int reduction = 0; reduction <= SPARGEL_REDUCE_MAX_ABS; reduction++) {
      spargel_axis axis = (spargel_axis)random_below(3);
      uint64_t flags = (uint64_t)random_below(reduction >= SPARGEL_REDUCE_MIN ? 4 : 2);
      check_reduction(&A, reduction, axis, flags, type);
      if (reduction >= SPARGEL_REDUCE_MIN)
        check_indices(&A, reduction, axis, flags);
    }
    release_all();
  }
  *case_in_hand = '\0';
}

/* Rows of these lengths, whose values are all different from zero. The longest is full. */
static sample uneven_sample(spargel_type type, int64_t longest) {
  const int64_t lengths[] = {0, 3, 256, 0, longest, 257, 1, 512, longest / 3, 0};
  model A = model_with_row_lengths(type, COUNT(lengths), longest, lengths);
  for (int64_t k = 0, place = 0; k < A.count; k++) {
    place = k > 0 && A.row[k] == A.row[k - 1] ? place + 1 : 0;
    A.column[k] = place * (longest / lengths[A.row[k]]);
    A.value[k] = coarse_value(type, false) + (double)(2 + random_below(200));
  }
  return sample_of(&A, (layout){SPARGEL_CSR, type, SPARGEL_I32, 1}, false);
}

TEST(lines_of_very_uneven_lengths_are_reduced_in_pieces) {
  for (int t = 0; t < 3; t++) {
    sample A = uneven_sample(value_types[t], t == 1 && !keeps_to_small_cases() ? 70001 : 3001);
    for (int reduction = 0; reduction <= SPARGEL_REDUCE_MAX_ABS; reduction++)
      for (int axis = 0; axis < (t == 0 ? 3 : 2); axis++) {
        check_reduction(&A, reduction, axis, (uint64_t)random_below(2), SPARGEL_CF64);
        if (reduction == SPARGEL_REDUCE_MIN || reduction == SPARGEL_REDUCE_MAX)
          check_indices(&A, reduction, axis, (uint64_t)random_below(2));
      }
    release_all();
  }
}

static spargel_matrix *row_of(const number *values, int64_t count, spargel_type type) {
  model A = new_model(1, count, count);
  for (int64_t k = 0; k < count; k++)
    add_entry(&A, 0, k, values[k]);
  return wrap_model(&A, (layout){SPARGEL_CSR, type, SPARGEL_I32});
}

static number whole(spargel_reduction reduction, const spargel_matrix *A) {
  spargel_dense *result = wrap_vector(SPARGEL_CF64, (number[]){0}, 1);
  OK(spargel_reduce(context, reduction, SPARGEL_WHOLE, A, result, NULL));
  return download_dense(result)[0];
}

TEST(a_long_sum_keeps_its_digits) {
  int64_t count = keeps_to_small_cases() ? 1 << 16 : 1 << 21;
  number *tenths = host_memory(count, sizeof *tenths);
  for (int64_t k = 0; k < count; k++)
    tenths[k] = 0.1;
  assert_near(whole(SPARGEL_REDUCE_SUM, row_of(tenths, count, SPARGEL_F64)), 0.1 * (double)count,
              32 * DBL_EPSILON);
  assert_near(whole(SPARGEL_REDUCE_MEAN, row_of(tenths, count, SPARGEL_F32)), 0.1F, DBL_EPSILON);
}

TEST(a_norm_neither_overflows_nor_vanishes) {
  const int exponents[] = {-1074, -1000, -600, -303, -302, -301, 0, 297, 298, 299, 600, 1020};
  for (int i = 0; i < COUNT(exponents); i++) {
    double unit = ldexp(1, exponents[i]);
    number sides[] = {3 * unit, 0, -4 * unit, number_from(0, 12 * unit)};
    assert_true(whole(SPARGEL_REDUCE_NORM_2, row_of(sides, 3, SPARGEL_F64)) == 5 * unit);
    assert_true(whole(SPARGEL_REDUCE_NORM_2, row_of(sides, 4, SPARGEL_CF64)) == 13 * unit);
  }
  number mixed[] = {1e-200, 1, 1e200, INFINITY, NAN};
  const double norms[] = {1e-200, 1, 1e200, INFINITY, NAN};
  for (int count = 1; count <= COUNT(mixed); count++)
    assert_near(whole(SPARGEL_REDUCE_NORM_2, row_of(mixed, count, SPARGEL_F64)), norms[count - 1],
                DBL_EPSILON);
}

TEST(a_reduction_of_a_whole_hypersparse_matrix_costs_only_its_entries) {
  int64_t side = offers(SPARGEL_FEATURE_WIDE_INDICES) ? INT64_C(1) << 40 : INT32_MAX, found[2];
  int64_t wide[2][3] = {{side - 1, 0, side - 1}, {7, 0, 7}};
  int32_t narrow[2][3] = {{(int32_t)(side - 1), 0, (int32_t)(side - 1)}, {7, 0, 7}};
  bool is_wide = side > INT32_MAX;
  spargel_matrix **A = new_matrix();
  OK(spargel_matrix_create(
      context,
      SIZED(spargel_matrix_desc, SPARGEL_COO, SPARGEL_F64, computable(SPARGEL_I64), 0, side, side,
            3, .row_indices = is_wide ? (void *)wide[0] : narrow[0],
            .column_indices = is_wide ? (void *)wide[1] : narrow[1], .values = (double[]){2, 3, 4}),
      A));
  assert_true(whole(SPARGEL_REDUCE_MAX, *A) == 6 && whole(SPARGEL_REDUCE_MIN, *A) == 0);
  assert_near(whole(SPARGEL_REDUCE_MEAN, *A), 9 / (double)side / (double)side, 2 * DBL_EPSILON);
  OK(spargel_arg_reduce(context, SPARGEL_REDUCE_MAX, SPARGEL_WHOLE, *A, found, NULL));
  assert_true(found[0] == side - 1 && found[1] == 7);
  OK(spargel_arg_reduce(context, SPARGEL_REDUCE_MIN, SPARGEL_WHOLE, *A, found, NULL));
  assert_true(found[0] == 0 && found[1] == 1);
}

/* ---- Top k ---- */

static void check_top_k(const sample *A, spargel_reduction reduction, spargel_axis axis,
                        int64_t k) {
  spargel_matrix **result = new_matrix();
  OK(spargel_top_k(context, reduction, axis, A->matrix, k, NULL, result));
  sample rest = *A;
  size_t size = (size_t)(A->rows * A->cols);
  rest.stored = memcpy(host_memory(A->rows * A->cols, sizeof(bool)), A->stored, size);
  int64_t kept = 0;
  for (int64_t j = 0; j < line_count(A, axis); j++)
    for (int64_t taken = 0; taken < k; taken++) {
      line own = line_of(A, axis, j);
      int64_t best = index_of_extreme(&rest, own, reduction, SPARGEL_STORED_ONLY);
      if (best >= 0)
        rest.stored[own.first + best * own.step] = false;
      kept += best >= 0;
    }
  model found = download_matrix(*result);
  assert_int_equal(found.count, kept);
  for (int64_t i = 0; i < found.count; i++) {
    int64_t place = found.row[i] * A->cols + found.column[i];
    assert_true(A->stored[place] && !rest.stored[place]);
    assert_near(found.value[i], A->elements[place], 0);
  }
}

TEST(top_k_keeps_the_first_of_the_most_extreme_entries) {
  for (int trial = 0; trial < random_trials(240); trial++) {
    layout how = layout_of_any_type();
    sample A = random_sample(how);
    int reduction = SPARGEL_REDUCE_MAX_ABS - (int)random_below(is_complex(how.value_type) ? 2 : 4);
    check_top_k(&A, reduction, (spargel_axis)random_below(3), random_below(5));
    release_all();
  }
  *case_in_hand = '\0';
  sample uneven = uneven_sample(SPARGEL_F32, 3001);
  check_top_k(&uneven, SPARGEL_REDUCE_MAX, SPARGEL_EACH_ROW, 20);
}

TEST(top_k_tells_neighbouring_and_infinite_values_apart) {
  for (int t = 0; t < 2; t++) {
    double next = 1 + epsilon_of(value_types[t]), tiny = t ? DBL_TRUE_MIN : FLT_TRUE_MIN;
    number values[] = {1, -INFINITY, next, -tiny, INFINITY, -0.0, -NAN, tiny, 0, -next, -1};
    bool stored[COUNT(values)];
    sample A = {row_of(values, COUNT(values), value_types[t]), 1, COUNT(values), values,
                memset(stored, true, sizeof stored)};
    for (int k = 0; k < COUNT(values); k++)
      check_top_k(&A, k % 2 ? SPARGEL_REDUCE_MIN : SPARGEL_REDUCE_MAX, SPARGEL_EACH_ROW, k);
  }
}

/* ---- Softmax ---- */

/* `found` is the dense form of the result. */
static void check_softmax(const sample *A, spargel_axis axis, const number *found,
                          spargel_type type) {
  for (int64_t j = 0; j < line_count(A, axis); j++) {
    line own = line_of(A, axis, j);
    double sum = 0;
    for (int64_t i = 0, k = own.first; i < own.length; i++, k += own.step)
      sum += A->stored[k] ? exp(creal(A->elements[k])) : 0;
    for (int64_t i = 0, k = own.first; i < own.length; i++, k += own.step)
      assert_near(found[k], A->stored[k] ? exp(creal(A->elements[k])) / sum : 0,
                  epsilon_of(type) + (double)(own.length + 8) * DBL_EPSILON);
  }
}

/* In no order, and without repeats. */
static model distinct_entries(int64_t rows, int64_t cols, int64_t count) {
  model A = new_model(rows, cols, count);
  bool *taken = host_memory(rows * cols, sizeof *taken);
  while (A.count < count) {
    int64_t place = random_below(rows * cols);
    if (!taken[place])
      add_entry(&A, place / cols, place % cols, coarse_value(SPARGEL_F32, false));
    taken[place] = true;
  }
  return A;
}

static const number *softmax_of(spargel_matrix *A, spargel_axis axis) {
  OK(spargel_softmax(context, axis, A));
  model found = download_matrix(A);
  return dense_form(&found);
}

TEST(softmax_works_in_place_in_every_format) {
  for (int trial = 0; trial < random_trials(160); trial++) {
    layout how = any_layout();
    how.value_type = random_below(4) ? value_types[random_below(2)] : narrow_types[random_below(2)];
    int64_t rows = random_below(9), cols = random_below(9);
    model entries = distinct_entries(rows, cols, random_below(rows * cols + 1));
    bool has_blocks = how.format == SPARGEL_BSR || how.format == SPARGEL_BLOCKED_ELL;
    sample A = sample_of(&entries, how, has_blocks || random_below(2));
    spargel_axis axis = (spargel_axis)random_below(3);
    check_softmax(&A, axis, softmax_of(A.matrix, axis), how.value_type);
    release_all();
  }
  for (int axis = SPARGEL_WHOLE; axis <= SPARGEL_EACH_ROW; axis++) {
    sample A = uneven_sample(SPARGEL_F64, keeps_to_small_cases() ? 1001 : 70001);
    check_softmax(&A, axis, softmax_of(A.matrix, axis), SPARGEL_F64);
  }
}

TEST(softmax_takes_huge_values_and_masks) {
  const number given[][3] = {{1e300, -1e300, 1e300},
                             {-INFINITY, -2000, -2000},
                             {0, INFINITY, 1},
                             {0, 1, NAN},
                             {-INFINITY, -INFINITY, -INFINITY}};
  const number expected[][3] = {{0.5, 0, 0.5}, {0, 0.5, 0.5}};
  for (int i = 0; i < COUNT(given); i++) {
    const number *found = softmax_of(row_of(given[i], 3, SPARGEL_F64), SPARGEL_EACH_ROW);
    for (int k = 0; k < 3; k++)
      assert_near(found[k], i < COUNT(expected) ? expected[i][k] : NAN, 0);
  }
}

TEST(softmax_of_a_batch_is_that_of_each_matrix) {
  enum { ITEMS = 3, ROWS = 4, COLS = 5, ENTRIES = 11, GAP = 7 };
  for (int trial = 0; trial < 24; trial++) {
    spargel_axis axis = (spargel_axis)(trial % 3);
    bool shares_pattern = trial / 3 % 2, sorted = trial / 6 % 2;
    int64_t stride = ENTRIES + trial / 12;
    int32_t offsets[ITEMS][ROWS + 1], columns[ITEMS][ENTRIES];
    double values[ITEMS * (ENTRIES + 1)] = {[ENTRIES] = GAP};
    model items[ITEMS];
    for (int i = 0; i < ITEMS; i++) {
      model entries = shares_pattern && i > 0 ? items[0] : distinct_entries(ROWS, COLS, ENTRIES);
      spargel_matrix *item = sample_of(&entries, plain, sorted).matrix;
      OK(spargel_matrix_download(context, item, offsets[i], NULL, columns[i], NULL));
      items[i] = download_matrix(item);
      for (int k = 0; k < ENTRIES; k++)
        items[i].value[k] = values[i * stride + k] = creal(coarse_value(SPARGEL_F64, false));
    }
    spargel_matrix **batch = new_matrix();
    OK(spargel_matrix_create(
        context,
        SIZED(spargel_matrix_desc, .rows = ROWS, .cols = COLS, .entries = ENTRIES,
              .offsets = offsets, .column_indices = columns, .values = values, .batch = ITEMS,
              .offset_stride = shares_pattern ? 0 : ROWS + 1,
              .index_stride = shares_pattern ? 0 : ENTRIES, .value_stride = stride),
        batch));
    OK(spargel_softmax(context, axis, *batch));
    OK(spargel_matrix_download(context, *batch, NULL, NULL, NULL, values));
    assert_true(stride == ENTRIES || values[ENTRIES] == GAP);
    for (int i = 0; i < ITEMS; i++) {
      sample before = sample_of(&items[i], plain, false);
      for (int k = 0; k < ENTRIES; k++)
        items[i].value[k] = values[i * stride + k];
      check_softmax(&before, axis, dense_form(&items[i]), SPARGEL_F64);
    }
    release_all();
  }
}

TEST(misuses_of_reductions_are_named) {
  const spargel_status INVALID = SPARGEL_INVALID_ARGUMENT, MISMATCH = SPARGEL_TYPE_MISMATCH;
  const spargel_reduction SUM = SPARGEL_REDUCE_SUM, MAX = SPARGEL_REDUCE_MAX;
  spargel_matrix *A = row_of((number[]){1, 2}, 2, SPARGEL_F64);
  spargel_matrix *Z = row_of((number[]){1, I}, 2, SPARGEL_CF32);
  spargel_dense *one = wrap_vector(SPARGEL_F64, (number[]){0}, 1), **inside = new_dense();
  int64_t found[2];
  OK(spargel_dense_wrap(
      context, SIZED(spargel_dense_desc, .rows = 1, .cols = 1, .values = describe(A).values),
      inside));
  FAILS(spargel_reduce(context, 9, SPARGEL_WHOLE, A, one, NULL), INVALID, "reduction is 9");
  FAILS(spargel_reduce(context, SUM, 3, A, one, NULL), INVALID, "axis is 3");
  FAILS(spargel_reduce(context, SUM, SPARGEL_EACH_COLUMN, A, one, NULL), INVALID, "of length 2");
  FAILS(spargel_reduce(context, SUM, SPARGEL_WHOLE, A, NULL, NULL), INVALID, "result is NULL");
  FAILS(spargel_reduce(context, SUM, SPARGEL_WHOLE, A, *inside, NULL), INVALID, "overlaps");
  FAILS(spargel_reduce(context, SUM, SPARGEL_WHOLE, A, one, FLAGS(4)), INVALID, "flags");
  FAILS(spargel_reduce(context, SUM, SPARGEL_WHOLE, A, one, FLAGS(SPARGEL_SKIP_NAN)), INVALID,
        "SPARGEL_SKIP_NAN");
  FAILS(spargel_reduce(context, MAX, SPARGEL_WHOLE, Z, one, NULL), MISMATCH, "result");
  OK(spargel_reduce(context, SPARGEL_REDUCE_NORM_1, SPARGEL_WHOLE, Z, one, NULL));
  FAILS(spargel_arg_reduce(context, SUM, SPARGEL_WHOLE, A, found, NULL), INVALID, "a minimum or");
  FAILS(spargel_arg_reduce(context, MAX, SPARGEL_WHOLE, A, NULL, NULL), INVALID, "indices is NULL");
  FAILS(spargel_top_k(context, MAX, SPARGEL_WHOLE, A, -1, NULL, new_matrix()), INVALID, "k is -1");
  FAILS(spargel_top_k(context, MAX, SPARGEL_WHOLE, Z, 1, NULL, new_matrix()), MISMATCH, "complex");
  FAILS(spargel_softmax(context, SPARGEL_EACH_ROW, Z), MISMATCH, "cf32");

  model twice = new_model(1, 1, 2);
  add_entry(&twice, 0, 0, 1);
  add_entry(&twice, 0, 0, 2);
  spargel_matrix *repeated = wrap_model(&twice, plain);
  FAILS(spargel_softmax(context, SPARGEL_EACH_ROW, repeated), INVALID, "repeated entries");
  assert_true(whole(MAX, repeated) == 3);
}
