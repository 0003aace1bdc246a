/* What the caller sees of a solve while it runs: the history, the callback and the iterates. */
#ifndef SPG_PROGRESS_H
#define SPG_PROGRESS_H

#include "solve/solver.h"

enum { SPG_LONGEST_BATCH = 32 };

spargel_status spg_start_progress(spg_solver *solver, spg_array callers_x);

/* Queues a note of the iteration just queued, which is number `place` in its batch. */
spargel_status spg_log_iteration(const spg_solver *solver, int place);

/* After a batch. `scale` is that of the method's residual and iterate. Waits. */
spargel_status spg_report_progress(spg_solver *solver, double scale, double residual,
                                   bool *cancelled);

#endif
