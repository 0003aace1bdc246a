/* spargel add */
#include "command.h"

int run_add(const arguments *given, job *work) {
  spargel_read_options options = {.size = sizeof options, .value_type = given->type};
  spargel_matrix_desc B = {.size = sizeof B};
  STEP(load_matrix(given, work));
  CHECK(given,
        spargel_matrix_read(work->context, input_path(given->inputs[1]), &options, &work->B));
  CHECK(given, spargel_matrix_describe(work->B, &B));
  if (B.rows != work->shape.rows || B.cols != work->shape.cols)
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "%s is %" PRId64 " x %" PRId64 ", but %s is %" PRId64 " x %" PRId64,
                given->inputs[0], work->shape.rows, work->shape.cols, given->inputs[1], B.rows,
                B.cols);
  CHECK(given, spargel_add(work->context, spargel_real(given->alpha), work->A,
                           spargel_real(given->beta), work->B, NULL, &work->result));
  return write_result(given, work);
}
