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

static void report(const arguments *given, const job *work, const spargel_dense_desc *C) {
  FILE *stream = report_stream(given);
  if (given->json) {
    json_object object = json_open(stream);
    json_text(&object, "status", spargel_status_name(SPARGEL_OK));
    json_matrix_and_device(&object, given, work);
    json_text(&object, "output", given->output);
    json_count(&object, "output_rows", C->rows);
    json_count(&object, "output_cols", C->cols);
    json_close(&object);
  } else if (!writes_to_stdout(given)) {
    print_matrix_line(stream, given, work);
    print_device_line(stream, work);
    fprintf(stream, "product     %" PRId64 " x %" PRId64 ", written to ", C->rows, C->cols);
    print_escaped(stream, FOR_TERMINAL, given->output);
    fputc('\n', stream);
  }
}

int run_multiply(const arguments *given, job *work) {
  STEP(load_matrix(given, work));
  STEP(load_operand(given, given->inputs[1], work));
  spargel_dense_desc B = {.size = sizeof B};
  CHECK(given, spargel_dense_describe(work->b, &B));
  bool plain = given->op == SPARGEL_OP_NONE;
  int64_t inner = plain ? work->shape.cols : work->shape.rows;
  if (B.rows != inner)
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "%s has %" PRId64 " %s, but %s has %" PRId64 " rows", given->inputs[0], inner,
                plain ? "columns" : "rows", given->inputs[1], B.rows);

  spargel_dense_desc C = {.size = sizeof C,
                          .type = B.type,
                          .rows = plain ? work->shape.rows : work->shape.cols,
                          .cols = B.cols};
  spargel_spmv_options options = {.size = sizeof options, .op = given->op};
  CHECK(given, spargel_dense_create(work->context, &C, &work->x));
  CHECK(given, spargel_dense_describe(work->x, &C));
  CHECK(given, spargel_spmv_plan(work->context, work->A, &options, &work->plan));
  for (int64_t column = 0; column < B.cols && C.rows > 0; column++)
    CHECK(given, multiply_column(work, B, C, column));
  CHECK(given, spargel_dense_write(work->context, work->x, output_path(given)));
  report(given, work, &C);
  return 0;
}
