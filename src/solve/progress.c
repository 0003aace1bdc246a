#include "solve/progress.h"

#include <math.h>
#include <time.h>

/* A note is a run of the method's scalars. */
enum { NOTE = SPG_R_SQUARED - SPG_ITERATIONS + 1 };

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

spargel_status spg_start_progress(spg_solver *solver, spg_array callers_x) {
  const spargel_solve_options *options = &solver->options;
  solver->next_report = seconds_now() + options->progress_interval;
  if (options->flags & SPARGEL_SHOW_ITERATES) {
    solver->callers_x = callers_x;
    SPG_TRY(
        spg_arena_alloc(&solver->sides.outer, callers_x.type, callers_x.count, &solver->shown_x));
  }
  if (options->history_capacity == 0)
    return SPARGEL_OK;
  return spg_arena_alloc(&solver->arena, SPARGEL_CF64, NOTE * SPG_LONGEST_BATCH, &solver->log);
}

spargel_status spg_log_iteration(const spg_solver *solver, int place) {
  if (!spg_array_present(solver->log))
    return SPARGEL_OK;
  return spg_copy(solver->krylov.context,
                  spg_array_slice(solver->krylov.scalars, SPG_ITERATIONS, NOTE),
                  spg_array_slice(solver->log, NOTE * place, NOTE));
}

static spargel_status extend_history(const spg_solver *solver, double scale) {
  spg_complex notes[SPG_LONGEST_BATCH][NOTE];
  SPG_TRY(spg_download(solver->krylov.context,
                       spg_array_slice(solver->log, 0, NOTE * solver->batch_length), notes));
  for (int i = 0; i < solver->batch_length; i++) {
    int64_t iteration = (int64_t)notes[i][0].re;
    if (iteration > 0 && iteration < solver->options.history_capacity)
      solver->options.history[iteration] = scale * sqrt(notes[i][NOTE - 1].re);
  }
  return SPARGEL_OK;
}

static spargel_status show_iterate(const spg_solver *solver, double scale) {
  const spg_residual *outer = &solver->residual;
  spg_array correction;
  SPG_TRY(spg_bring_out(&solver->sides, solver->krylov.x, &correction));
  SPG_TRY(spg_combine(outer->context, outer->scalars, solver->shown_x, solver->x,
                      scale * solver->sides.scale, correction));
  SPG_TRY(spg_send_in(&solver->sides, solver->shown_x, solver->callers_x));
  return spargel_synchronize(solver->krylov.context);
}

spargel_status spg_report_progress(spg_solver *solver, double scale, double residual,
                                   bool *cancelled) {
  const spargel_solve_options *options = &solver->options;
  *cancelled = false;
  if (spg_array_present(solver->log))
    SPG_TRY(extend_history(solver, scale));
  if (!options->progress || (options->progress_interval > 0 && seconds_now() < solver->next_report))
    return SPARGEL_OK;
  if (options->flags & SPARGEL_SHOW_ITERATES)
    SPG_TRY(show_iterate(solver, scale));
  spargel_solve_result so_far = solver->result;
  so_far.residual = residual;
  so_far.relative_residual = residual / solver->result.b_norm;
  *cancelled = options->progress(options->progress_data, &so_far) != 0;
  solver->next_report = seconds_now() + options->progress_interval;
  return SPARGEL_OK;
}
