/* Long loops whose results do not depend on which thread does what. Threads take a few items at a
 * time, and between its turns the calling thread lets the monitor cancel them all. */
#ifndef SPG_CPU_TURNS_H
#define SPG_CPU_TURNS_H

#include <math.h>

#include "backend/cpu/cpu.h"

/* Items from `first` up to `end`, for one thread. */
typedef struct {
  int64_t first, end;
  void *workspace;
  bool is_first; /* otherwise the workspace is as this thread's last turn left it */
  int part;      /* which of the loop's threads this is */
} spg_cpu_turn;

typedef struct {
  void (*run)(const void *job, const spg_cpu_turn *turn);
  const void *job;
  int64_t count, items_a_turn;
  int parts;
  double from, after; /* the shares of the context's phase that come before and after this loop */
  bool is_unchecked;  /* it has no checkpoints, and so no phase */
} spg_cpu_loop;

/* As spg_cpu_rows_a_turn, but so few that a turn has only milliseconds of work. */
static inline int64_t spg_cpu_items_a_turn(int64_t count, int parts, double multiplications) {
  double most = (double)count * 0x1p23 / fmax(multiplications, 1) + 1;
  return (int64_t)fmin(most, (double)spg_cpu_rows_a_turn(count, parts));
}

spargel_status spg_cpu_run_turns(spargel_context *context, const spg_cpu_loop *loop);

#endif
