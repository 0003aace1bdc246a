/* The steps of multigrid's set-up in double precision, and the table for both precisions. */
#include <float.h>

typedef double real;
#define EPSILON DBL_EPSILON
#define RUN_STEP spg_cpu_coarsening_step_f64
#include "backend/cpu/coarsening.inc"

spg_coarsening_step_fn spg_cpu_coarsening_step_f32;

static spargel_status run_step(spargel_context *context, const spg_coarsening *job, int step) {
  return job->type == SPARGEL_F64 ? spg_cpu_coarsening_step_f64(context, job, step)
                                  : spg_cpu_coarsening_step_f32(context, job, step);
}

const spg_coarsening_ops spg_cpu_coarsening_ops = {run_step};
