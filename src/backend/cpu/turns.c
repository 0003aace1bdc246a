#include "backend/cpu/turns.h"

/* Python's signal handlers run inside the monitor, and may use the context while the loop's
 * workspaces are taken. */
static spargel_status check(spargel_context *context, double share) {
  spg_cpu_state *state = spg_cpu_state_of(context);
  char *taken = state->workspaces;
  state->workspaces = spg_cpu_workspace(context, context->threads);
  spargel_status status = spg_phase_checkpoint(context, share);
  state->workspaces = taken;
  return status;
}

/* Part 0 is always the calling thread's. */
spargel_status spg_cpu_run_turns(spargel_context *context, const spg_cpu_loop *loop) {
  spargel_status status = SPARGEL_OK;
  char *workspaces = spg_cpu_workspace(context, 0);
  int64_t next = 0, count = loop->count, each = loop->items_a_turn;
  int parts = loop->parts;
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    spg_cpu_turn turn = {.workspace = workspaces + (size_t)part * SPG_CPU_WORKSPACE_BYTES,
                         .is_first = true,
                         .part = part};
    for (; (turn.first = spg_cpu_take_turn(&next, each)) < count; turn.is_first = false) {
      turn.end = spg_min(turn.first + each, count);
      loop->run(loop->job, &turn);
      if (part > 0 || turn.end == count || loop->is_unchecked)
        continue;
      double share = (double)turn.end / (double)count;
      status = check(context, loop->from + share * (1 - loop->from - loop->after));
      if (status != SPARGEL_OK)
        __atomic_store_n(&next, count, __ATOMIC_RELAXED);
    }
  }
  return status;
}
