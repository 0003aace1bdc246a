/* spargel prune: 2:4 sparsity. */
#include "command.h"

int run_prune(const arguments *given, job *work) {
  STEP(load_first(given, AS_DENSE, work));
  if (work->shape.cols == 1)
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "%s has one column, so there is nothing to prune; without a Matrix Market banner, "
                "a table reads as one column",
                given->inputs[0]);
  CHECK(given, spargel_prune_two_of_four(work->context, work->a, NULL, &work->result));
  return write_result(given, work);
}
