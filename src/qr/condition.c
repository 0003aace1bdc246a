#include "qr/condition.h"

#include <math.h>

#include "multiply/spmv.h"
#include "qr/substitution.h"
#include "solve/passes.h"

typedef struct {
  const spg_factors *F;
  const spg_sides *sides;
  spg_arena inner, outer;
  spg_pool pool;
  spg_qr_vectors vectors;
  spg_array v, step, image; /* on the outer side; the last has an element for each row */
} probe;

/* Sets v to fixed, irregular values at the dependent columns or at the others. */
static spargel_status open_probe(probe *job, bool dependent) {
  const spg_factors *F = job->F;
  spargel_type wide = spg_double_type(F->settings->type);
  int64_t cols = F->B.by_row.cols;
  double *values;
  SPG_NEW(&job->pool, values, cols * F->B.parts);
  uint64_t state = 1;
  for (int64_t j = 0; j < cols; j++) {
    state = state * UINT64_C(6364136223846793005) + 1;
    if ((F->r_slots[j] < 0) == dependent)
      values[j * F->B.parts] = ldexp((double)(state >> 32), -31) - 1;
  }
  SPG_TRY(spg_open_qr_vectors(&job->inner, F, 1, &job->vectors));
  SPG_TRY(spg_arena_alloc(&job->outer, wide, cols, &job->v));
  SPG_TRY(spg_arena_alloc(&job->outer, wide, cols, &job->step));
  SPG_TRY(spg_arena_alloc(&job->outer, wide, F->B.by_row.rows, &job->image));
  return spg_upload(job->outer.context, job->v, values);
}

static spargel_status norm_of(const probe *job, spg_array vector, double *norm) {
  return spg_combine(job->outer.context, job->sides->scalars, vector, (spg_array){0}, 1, vector,
                     norm);
}

/* One step of inverse iteration. If that overflows, the estimate is zero. */
static spargel_status estimate_smallest(probe *job, double *smallest) {
  double halfway, whole;
  SPG_TRY(open_probe(job, false));
  SPG_TRY(spg_send_in(job->sides, job->v, job->vectors.by_column));
  SPG_TRY(spg_divide_by_r_adjoint(&job->vectors));
  SPG_TRY(spg_bring_out(job->sides, job->vectors.by_row, job->image));
  SPG_TRY(norm_of(job, job->image, &halfway));
  SPG_TRY(spg_divide_by_r(&job->vectors));
  SPG_TRY(spg_bring_out(job->sides, job->vectors.by_column, job->v));
  SPG_TRY(norm_of(job, job->v, &whole));
  *smallest = halfway == 0 ? 1 : isfinite(whole) ? halfway / whole : 0;
  return SPARGEL_OK;
}

static spargel_status find_image(const probe *job) {
  return spg_spmv_apply(job->F->copy.products[0],
                        &(spg_spmv_operands){.alpha.value.re = 1, .x = job->v, .y = job->image});
}

/* v -= R^-1 Q^H B v, which is a step of refinement for B v = 0. */
static spargel_status refine_to_zero(probe *job, double *v_norm) {
  SPG_TRY(find_image(job));
  SPG_TRY(spg_send_in(job->sides, job->image, job->vectors.by_row));
  SPG_TRY(spg_reflect(&job->vectors, true));
  SPG_TRY(spg_divide_by_r(&job->vectors));
  SPG_TRY(spg_bring_out(job->sides, job->vectors.by_column, job->step));
  return spg_combine(job->outer.context, job->sides->scalars, job->v, job->v, -1, job->step,
                     v_norm);
}

/* It starts from the direction that R shrinks most. Rounding can cancel one step by chance. */
static spargel_status test_refinement(probe *job, double *rate) {
  enum { ROUNDS = 4 };
  double smallest, before, after;
  SPG_TRY(estimate_smallest(job, &smallest));
  SPG_TRY(norm_of(job, job->v, &before));
  *rate = smallest > 0 ? 0 : INFINITY;
  for (int round = 0; round < ROUNDS && *rate < 1; round++, before = after) {
    SPG_TRY(refine_to_zero(job, &after));
    *rate = after / before <= *rate ? *rate : after / before; /* which keeps a NaN */
  }
  return SPARGEL_OK;
}

/* The second round removes the first one's rounding errors. */
static spargel_status test_null_space(probe *job, double *ratio) {
  double v_norm, image_norm;
  SPG_TRY(open_probe(job, true));
  for (int round = 0; round < 2; round++)
    SPG_TRY(refine_to_zero(job, &v_norm));
  SPG_TRY(find_image(job));
  SPG_TRY(norm_of(job, job->image, &image_norm));
  *ratio = image_norm / v_norm;
  return SPARGEL_OK;
}

static spargel_status with_probe(const spg_factors *F, spargel_status (*use)(probe *, double *),
                                 double *answer) {
  const spg_sides *sides = &F->settings->sides;
  probe job = {F, sides, {.context = sides->device}, {.context = sides->outer.context}};
  spargel_status status = use(&job, answer);
  spg_arena_free(&job.inner);
  spg_arena_free(&job.outer);
  spg_pool_free(&job.pool);
  return status;
}

spargel_status spg_estimate_smallest(const spg_factors *F, double *smallest) {
  return with_probe(F, estimate_smallest, smallest);
}

spargel_status spg_test_null_space(const spg_factors *F, double *ratio) {
  return with_probe(F, test_null_space, ratio);
}

spargel_status spg_test_refinement(const spg_factors *F, double *rate) {
  return with_probe(F, test_refinement, rate);
}
