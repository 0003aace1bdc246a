/* spargel convert */
#include "report.h"

static int copy_dense(const arguments *given, job *work) {
  CHECK(given, spargel_write(work->context, NULL, work->a, output_path(given), &given->write));
  report_written(given, work, work->shape.rows, work->shape.cols);
  return 0;
}

/* A table may become only an array: as a sparse matrix, an edge list would be misread. */
int run_convert(const arguments *given, job *work) {
  spargel_convert_options options = given->format;
  options.op = given->op;
  bool to_array = given->dense || (!given->target && has_format(given->output, ".npy"));
  STEP(load_first(given, to_array ? AS_STORED : AS_SPARSE, work));
  if (work->a && !options.op && !options.format && !given->drop)
    return copy_dense(given, work);
  arguments settled = *given;
  settled.dense = given->dense || work->a;
  if (work->a)
    CHECK(given, spargel_from_dense(work->context, work->a, NULL, &work->A));
  STEP(convert_matrix(given, work, options));
  work->result = work->A;
  work->A = NULL;
  return write_result(&settled, work);
}
