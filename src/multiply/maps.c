/* Functions of the entries of one matrix, with scalars or a dense object as their operands. */
#include "multiply/broadcast.h"
#include "multiply/functions.h"
#include "multiply/new_values.h"

typedef struct {
  spg_build build;
  const spargel_matrix *A; /* the caller's matrix, or `copy` */
  spargel_matrix *copy;
  spg_value_function map;
} mapping;

/* Begins the build, and brings A into a form that new_values.h takes. Repeated entries are summed
 * in double precision, where they neither round nor saturate. */
static spargel_status begin(mapping *job, const spargel_matrix *A, spargel_type operand_type,
                            const spargel_convert_options *options) {
  spargel_matrix like = spg_like_both(A, A);
  like.values.type = spg_common_type(A->values.type, operand_type);
  SPG_TRY(spg_begin_function(&job->build, options, job->map.function, &like, SPARGEL_AS_STORED,
                             &job->map.is_complex));
  const spargel_convert_options *form = &job->build.options;
  bool as_stored = form->flags & SPARGEL_AS_STORED;
  SPG_REQUIRE(
      !as_stored ||
          !(form->format || form->index_type || form->op || form->flags & SPARGEL_DROP_ZEROS),
      "options->flags has SPARGEL_AS_STORED, so the options may change only the value type");
  bool is_ell = A->format == SPARGEL_SLICED_ELL || A->format == SPARGEL_BLOCKED_ELL;
  if (!as_stored && (is_ell || !A->sorted || A->base != 0)) {
    spargel_convert_options sorted = {
        sizeof sorted, is_ell ? SPARGEL_CSR : A->format,
        A->sorted ? A->values.type : spg_double_type(A->values.type),
        .flags =
            SPARGEL_NO_FINAL_WAIT | (A->column_major_blocks ? SPARGEL_COLUMN_MAJOR_BLOCKS : 0)};
    SPG_TRY(spargel_convert(job->build.scratch.context, A, &sorted, &job->copy, NULL));
  }
  job->A = job->copy ? job->copy : A;
  job->map.x.values = job->A->values;
  return SPARGEL_OK;
}

static spargel_status finish(mapping *job, spargel_status status, spargel_matrix **result) {
  if (status == SPARGEL_OK)
    status = spg_build_mapped(&job->build, job->A, &job->map);
  spargel_matrix_destroy(job->copy);
  return spg_finish_build(&job->build, status, result, NULL);
}

static spg_argument constant(double value) {
  return (spg_argument){.scalar.value.re = value};
}

/* Replaces x with function(x, y) in this type, for a function that takes several steps. */
static spargel_status take_step(mapping *job, spargel_function function, spg_argument y,
                                spargel_type type) {
  spg_arena *scratch = &job->build.scratch;
  spg_value_function step = {function, job->map.x, y, job->map.is_complex};
  if (!spg_arena_owns(scratch, job->map.x.values))
    SPG_TRY(spg_arena_alloc(scratch, type, job->A->entries, &job->map.x.values));
  return spg_map_values(scratch->context, &step, job->map.x.values);
}

/* As in NumPy, each step rounds to A's type. So 0.35 in f32, which is a little less, becomes 0.4.
 */
static spargel_status prepare_round(mapping *job, spargel_type type, int decimals) {
  spg_argument power = constant(pow(10, decimals < 0 ? -decimals : decimals));
  spargel_function up = SPARGEL_FUNCTION_MULTIPLY, down = SPARGEL_FUNCTION_DIVIDE;
  type = spg_is_integer(type) ? SPARGEL_F64 : type;
  job->map.function = decimals == 0 ? SPARGEL_FUNCTION_RINT : decimals > 0 ? down : up;
  job->map.y = power;
  if (decimals == 0)
    return SPARGEL_OK;
  SPG_TRY(take_step(job, decimals > 0 ? up : down, power, type));
  return take_step(job, SPARGEL_FUNCTION_RINT, power, type);
}

/* The powers that are quicker, and rounded correctly, as other functions. */
static void simplify_power(spg_value_function *map) {
  spg_coefficient y = map->y.scalar;
  if (spg_array_present(y.stored) || y.value.im != 0)
    return;
  if (y.value.re == 2)
    *map = (spg_value_function){SPARGEL_FUNCTION_MULTIPLY, map->x, map->x, map->is_complex};
  else if (y.value.re == 0.5)
    map->function = SPARGEL_FUNCTION_SQRT;
  else if (y.value.re == -1 && !map->is_complex)
    *map = (spg_value_function){SPARGEL_FUNCTION_DIVIDE, constant(1), map->x};
}

static spargel_status check_integer(spargel_function function, spargel_scalar y, int least,
                                    int greatest) {
  SPG_REQUIRE(!y.stored && y.im == 0 && y.re == floor(y.re) && y.re >= least && y.re <= greatest,
              "the operand of %s must be an integer from %d to %d, given on the host",
              spargel_function_name(function), least, greatest);
  return SPARGEL_OK;
}

/* A number on the host leaves A's type as it is, unless it is of a wider kind. */
static spargel_type type_with(spargel_type type, const spg_coefficient *operand) {
  if (spg_array_present(operand->stored))
    return spg_common_type(type, operand->stored.type);
  if (operand->value.im != 0 && !spg_is_complex(type))
    return spg_common_type(type, SPARGEL_CF32);
  return spg_is_integer(type) && operand->value.re != floor(operand->value.re) ? SPARGEL_F64 : type;
}

static spargel_status with_scalars(mapping *job, const spargel_matrix *A, int64_t count,
                                   const spargel_scalar *operands,
                                   const spargel_convert_options *options) {
  static const char *const names[] = {"operands[0]", "operands[1]"};
  spargel_function function = job->map.function;
  bool wraps =
      function == SPARGEL_FUNCTION_WRAP_SIGNED || function == SPARGEL_FUNCTION_WRAP_UNSIGNED;
  spg_argument given[2] = {0};
  spargel_type type = A->values.type;
  for (int64_t i = 0; i < count && i < 2; i++) {
    SPG_TRY(spg_read_scalar(job->build.scratch.context, names[i], operands[i], SPARGEL_CF64,
                            &given[i].scalar));
    type = type_with(type, &given[i].scalar);
  }
  if (count > 0 && (wraps || function == SPARGEL_FUNCTION_ROUND))
    SPG_TRY(check_integer(function, operands[0], wraps ? 1 : -308, wraps ? 64 : 308));
  SPG_TRY(begin(job, A, type, options));
  job->map.y = wraps ? constant(ldexp(1, (int)given[0].scalar.value.re)) : given[0];
  if (function == SPARGEL_FUNCTION_POWER)
    simplify_power(&job->map);
  if (function == SPARGEL_FUNCTION_ROUND)
    return prepare_round(job, type, (int)given[0].scalar.value.re);
  if (function != SPARGEL_FUNCTION_CLIP)
    return SPARGEL_OK;
  job->map.function = SPARGEL_FUNCTION_MINIMUM;
  job->map.y = given[1];
  return take_step(job, SPARGEL_FUNCTION_MAXIMUM, given[0], spg_double_type(type));
}

spargel_status spargel_map(spargel_context *context, spargel_function function,
                           const spargel_matrix *A, int64_t count, const spargel_scalar *operands,
                           const spargel_convert_options *options, spargel_matrix **result) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_function(function, count, false));
  SPG_REQUIRE(operands || count == 0, "operands is NULL");
  SPG_NOT_NULL(result);
  mapping job = {.build.scratch.context = context, .map.function = function};
  return finish(&job, with_scalars(&job, A, count, operands, options), result);
}

static spargel_status with_dense(mapping *job, const spargel_matrix *A, const spargel_dense *Y,
                                 const spargel_convert_options *options) {
  SPG_TRY(begin(job, A, Y->values.type, options));
  if (spg_simple_broadcast(job->A, Y, &job->map.y))
    return SPARGEL_OK;
  job->map.y = (spg_argument){Y->values};
  return spg_broadcast_positions(&job->build.scratch, job->A, Y, &job->map.y.positions);
}

spargel_status spargel_map_with_dense(spargel_context *context, spargel_function function,
                                      const spargel_matrix *A, const spargel_dense *Y,
                                      const spargel_convert_options *options,
                                      spargel_matrix **result) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_function(function, 1, true));
  SPG_TRY(spg_check_broadcast(context, "Y", Y, A->rows, A->cols));
  SPG_NOT_NULL(result);
  mapping job = {.build.scratch.context = context, .map.function = function};
  return finish(&job, with_dense(&job, A, Y, options), result);
}
