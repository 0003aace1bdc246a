/* spargel slice */
#include "indices.h"

int run_slice(const arguments *given, job *work) {
  spargel_index rows, cols;
  STEP(load_matrix(given, work));
  STEP(parse_index(given, work, "--rows", given->rows, work->shape.rows, &rows));
  STEP(parse_index(given, work, "--cols", given->cols, work->shape.cols, &cols));
  bool banded = given->lowest_diagonal > INT64_MIN || given->highest_diagonal < INT64_MAX;
  CHECK(given, spargel_select(work->context, work->A, &rows, &cols, NULL,
                              banded ? &work->interim : &work->result, NULL));
  if (banded)
    CHECK(given, spargel_select_band(work->context, work->interim, given->lowest_diagonal,
                                     given->highest_diagonal, NULL, &work->result, NULL));
  return write_result(given, work);
}
