/* spargel convert */
#include "report.h"

int run_convert(const arguments *given, job *work) {
  spargel_convert_options options = given->format;
  options.op = given->op;
  STEP(load_matrix(given, work));
  STEP(convert_matrix(given, work, options));
  const spargel_matrix_desc *shape = &work->shape;
  if (given->dense) {
    spargel_dense_desc desc = {
        .size = sizeof desc, .type = shape->value_type, .rows = shape->rows, .cols = shape->cols};
    CHECK(given, spargel_dense_create(work->context, &desc, &work->x));
    CHECK(given, spargel_to_dense(work->context, work->A, work->x));
    CHECK(given, spargel_dense_write(work->context, work->x, output_path(given)));
  } else {
    CHECK(given, spargel_matrix_write(work->context, work->A, output_path(given)));
  }
  report_written(given, work, shape->rows, shape->cols);
  return 0;
}
