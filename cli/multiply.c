/* spargel multiply: a sparse A times each column of B. */
#include "report.h"

static spargel_status wrap_column(spargel_context *context, spargel_dense_desc whole, int64_t index,
                                  spargel_dense **column) {
  whole.cols = 1;
  if (whole.values)
    whole.values =
        (char *)whole.values + (size_t)(index * whole.leading) * spargel_type_size(whole.type);
  return spargel_dense_wrap(context, &whole, column);
}

static spargel_status multiply_column(const job *work, spargel_dense_desc B, spargel_dense_desc C,
                                      int64_t index) {
  spargel_dense *x = NULL, *y = NULL;
  spargel_status status = wrap_column(work->context, B, index, &x);
  if (status == SPARGEL_OK)
    status = wrap_column(work->context, C, index, &y);
  if (status == SPARGEL_OK)
    status = spargel_spmv_run(work->plan, spargel_real(1), x, spargel_real(0), y);
  spargel_dense_destroy(x);
  spargel_dense_destroy(y);
  return status;
}

int run_multiply(const arguments *given, job *work) {
  STEP(load_matrix(given, work));
  STEP(load_operand(given, given->inputs[1], work));
  if (given->format.format)
    STEP(convert_matrix(given, work, given->format));
  spargel_dense_desc B = {.size = sizeof B};
  CHECK(given, spargel_dense_describe(work->b, &B));
  bool plain = given->op == SPARGEL_OP_NONE || given->op == SPARGEL_OP_CONJUGATE;
  int64_t inner = plain ? work->shape.cols : work->shape.rows;
  if (B.rows != inner)
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "%s has %" PRId64 " %s, but %s has %" PRId64 " rows", given->inputs[0], inner,
                plain ? "columns" : "rows", given->inputs[1], B.rows);

  spargel_dense_desc C = {.size = sizeof C,
                          .type = B.type,
                          .rows = plain ? work->shape.rows : work->shape.cols,
                          .cols = B.cols};
  spargel_spmv_options options = {
      .size = sizeof options, .op = given->op, .x_type = B.type, .expected_products = B.cols};
  CHECK(given, spargel_dense_create(work->context, &C, &work->x));
  CHECK(given, spargel_dense_describe(work->x, &C));
  CHECK(given, spargel_spmv_plan(work->context, work->A, &options, &work->plan));
  for (int64_t column = 0; column < B.cols && C.rows > 0; column++)
    CHECK(given, multiply_column(work, B, C, column));
  CHECK(given, spargel_dense_write(work->context, work->x, output_path(given)));
  report_written(given, work, C.rows, C.cols);
  return 0;
}
