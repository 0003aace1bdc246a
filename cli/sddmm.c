/* spargel sddmm: X times op(Y), at the entries of a pattern. */
#include "command.h"

static int check_shapes(const arguments *given, const job *work, spargel_dense_desc X) {
  spargel_dense_desc Y = {.size = sizeof Y};
  CHECK(given, spargel_dense_describe(work->b, &Y));
  bool plain = keeps_shape(given->op);
  int64_t inner = plain ? Y.rows : Y.cols, cols = plain ? Y.cols : Y.rows;
  if (X.cols != inner)
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "%s has %" PRId64 " columns, but %s has %" PRId64 " %s", given->inputs[1], X.cols,
                given->inputs[2], inner, plain ? "rows" : "columns");
  if (X.rows != work->shape.rows || cols != work->shape.cols)
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "%s is %" PRId64 " x %" PRId64 ", but the product is %" PRId64 " x %" PRId64,
                given->inputs[0], work->shape.rows, work->shape.cols, X.rows, cols);
  return 0;
}

/* X was read before Y turned out to be complex. Only a sparse matrix converts to another type. */
static int make_x_complex(const arguments *given, job *work, spargel_dense_desc X) {
  spargel_dense_desc wide = {
      .size = sizeof wide, .type = vector_type(work), .rows = X.rows, .cols = X.cols};
  CHECK(given, spargel_from_dense(work->context, work->x, NULL, &work->interim));
  spargel_dense_destroy(work->x);
  work->x = NULL;
  CHECK(given, spargel_dense_create(work->context, &wide, &work->x));
  CHECK(given, spargel_to_dense(work->context, work->interim, work->x));
  return 0;
}

int run_sddmm(const arguments *given, job *work) {
  spargel_dense_desc X = {.size = sizeof X};
  spargel_sddmm_options options = {.size = sizeof options, .op_B = given->op};
  STEP(load_matrix(given, work));
  STEP(load_operand(given, given->inputs[1], false, work));
  work->x = work->b;
  work->b = NULL;
  STEP(load_operand(given, given->inputs[2], false, work));
  CHECK(given, spargel_dense_describe(work->x, &X));
  STEP(check_shapes(given, work, X));
  if (X.type != vector_type(work))
    STEP(make_x_complex(given, work, X));
  if (work->shape.value_type == SPARGEL_I8) /* as in `multiply`, its products are in i32 */
    STEP(convert_matrix(given, work, (spargel_convert_options){.value_type = SPARGEL_I32}));
  if (given->format.format)
    STEP(convert_matrix(given, work, given->format));
  CHECK(given, spargel_sddmm(work->context, spargel_real(given->alpha), work->x, work->b,
                             spargel_real(given->beta), work->A, &options));
  work->result = work->A;
  work->A = NULL;
  return write_result(given, work);
}
