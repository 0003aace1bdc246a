/* Loops whose steps the threads of the current OpenMP team may share. Unlike parallel loops they
 * nest, so an algorithm can use them at every depth of a recursion. */
#ifndef SPG_SYMBOLIC_TASKS_H
#define SPG_SYMBOLIC_TASKS_H

#include "core/host.h"

typedef spargel_status spg_task_fn(void *data, int index);

static inline void spg_run_task(spg_task_fn *run, void *data, int index, spargel_status *status) {
  spargel_status own = run(data, index);
  if (own != SPARGEL_OK)
    __atomic_store_n(status, own, __ATOMIC_RELAXED);
}

/* Runs a task for each index below `count`, the first on this thread, and waits for them. `threads`
 * must be 1 outside a team of the library's. A failed task's message stays on its own thread. */
static inline spargel_status spg_run_tasks(int threads, int count, spg_task_fn *run, void *data) {
  if (threads == 1 || count <= 1) {
    for (int index = 0; index < count; index++)
      SPG_TRY(run(data, index));
    return SPARGEL_OK;
  }
  spargel_status status = SPARGEL_OK;
#pragma omp taskgroup
  {
    for (int index = 1; index < count; index++) {
#pragma omp task shared(status)
      spg_run_task(run, data, index, &status);
    }
    spg_run_task(run, data, 0, &status);
  }
  return status;
}

/* How many of `threads` a pass over this many edges is worth. */
static inline int spg_task_count(int threads, int64_t edges) {
  return spg_part_count(threads, edges, 1 << 15);
}

#endif
