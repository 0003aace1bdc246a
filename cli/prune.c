/* spargel prune: 2:4 sparsity. */
#include "command.h"

int run_prune(const arguments *given, job *work) {
  STEP(load_first(given, AS_DENSE, work));
  CHECK(given, spargel_prune_two_of_four(work->context, work->a, NULL, &work->result));
  return write_result(given, work);
}
