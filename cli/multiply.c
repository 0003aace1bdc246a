/* spargel multiply: a sparse A times a sparse B, or times each column of a dense one. */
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

static bool keeps_shape(spargel_op op) {
  return op == SPARGEL_OP_NONE || op == SPARGEL_OP_CONJUGATE;
}

static int check_rows_of_b(const arguments *given, const job *work, int64_t rows) {
  bool plain = keeps_shape(given->op);
  int64_t inner = plain ? work->shape.cols : work->shape.rows;
  if (rows == inner)
    return 0;
  return fail(given, SPARGEL_INVALID_ARGUMENT, "%s has %" PRId64 " %s, but %s has %" PRId64 " rows",
              given->inputs[0], inner, plain ? "columns" : "rows", given->inputs[1], rows);
}

static int multiply_dense(const arguments *given, job *work) {
  spargel_dense_desc B = {.size = sizeof B};
  CHECK(given, spargel_dense_describe(work->b, &B));
  STEP(check_rows_of_b(given, work, B.rows));
  spargel_dense_desc C = {.size = sizeof C,
                          .type = B.type,
                          .rows = keeps_shape(given->op) ? work->shape.rows : work->shape.cols,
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

static int multiply_sparse(const arguments *given, job *work) {
  spargel_convert_options options = {.size = sizeof options, .op = given->op};
  if (given->op != SPARGEL_OP_NONE)
    CHECK(given, spargel_convert(work->context, work->A, &options, &work->interim, NULL));
  CHECK(given, spargel_spgemm(work->context, work->interim ? work->interim : work->A, work->B, NULL,
                              &work->result, NULL));
  return write_result(given, work);
}

int run_multiply(const arguments *given, job *work) {
  STEP(load_matrix(given, work));
  STEP(load_operand(given, given->inputs[1], true, work));
  if (given->format.format)
    STEP(convert_matrix(given, work, given->format));
  if (!work->B)
    return multiply_dense(given, work);
  spargel_matrix_desc B = {.size = sizeof B};
  CHECK(given, spargel_matrix_describe(work->B, &B));
  STEP(check_rows_of_b(given, work, B.rows));
  if (B.cols != 1)
    return multiply_sparse(given, work);
  /* One column is a vector, however its file stores it. */
  CHECK(given, spargel_vector_create(work->context, B.value_type, B.rows, NULL, &work->b));
  CHECK(given, spargel_to_dense(work->context, work->B, work->b));
  return multiply_dense(given, work);
}
