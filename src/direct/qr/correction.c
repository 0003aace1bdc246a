#include "direct/qr/correction.h"

#include <float.h>

#include "direct/qr/substitution.h"

typedef struct {
  spg_corrector corrector;
  const spg_factors *F;
  const spg_precisions *precisions;
  bool adjoint, has_q;
  bool through_q; /* or else through R^H R: the seminormal equations */
  bool finishing;
  spg_qr_vectors vectors;
} qr_corrector;

/* Q spans B's range only to its own precision, and normwise; and less closely if it is updated for
 * dense rows. No step through it can mend that, which matters unless B is invertible. */
static bool can_use_q(const qr_corrector *job, bool first_step) {
  const spg_factors *F = job->F;
  bool spans_well = spg_in_double(F) && !F->badly_scaled && F->analysis.dense_rows == 0;
  return job->has_q && (spans_well || spg_is_invertible(F) || (first_step && !job->adjoint));
}

/* A small normal residual leaves an error of the precision times the square of the condition, which
 * soon takes most of single precision's digits. */
static bool normal_residual_suffices(const spg_factors *F) {
  return spg_in_double(F) || F->smallest > 0x1p-3;
}

/* Only Q gives a solution that is as accurate as it can be once its normal residual is small. */
static spg_round_rules begin(spg_corrector *self, int64_t count, bool first) {
  qr_corrector *job = (qr_corrector *)self;
  job->vectors.count = count;
  job->through_q = job->finishing || can_use_q(job, first);
  bool leaves_residual = !job->adjoint && job->F->schedule.rank < job->F->B.by_row.rows;
  return (spg_round_rules){!spg_is_mixed(job->F) && job->through_q ? 0.5 : 0.9,
                           job->through_q && leaves_residual && normal_residual_suffices(job->F),
                           !job->through_q && !job->adjoint && job->F->analysis.dense_rows > 0};
}

static spargel_status load(spg_corrector *self, int64_t j, spg_array r, spg_array like_x) {
  const qr_corrector *job = (qr_corrector *)self;
  if (job->adjoint)
    return spg_send_in(job->precisions, r, spg_by_column(&job->vectors, j));
  if (job->through_q)
    return spg_send_in(job->precisions, r, spg_by_row(&job->vectors, j));
  SPG_TRY(spg_multiply_by_copy(&job->F->copy, true, 1, r, 0, like_x));
  return spg_send_in(job->precisions, like_x, spg_by_column(&job->vectors, j));
}

static spargel_status substitute(spg_corrector *self) {
  const qr_corrector *job = (qr_corrector *)self;
  const spg_qr_vectors *vectors = &job->vectors;
  bool reflect_first = job->through_q && !job->adjoint;
  SPG_TRY(reflect_first ? spg_reflect(vectors, true) : spg_divide_by_r_adjoint(vectors));
  return job->through_q && job->adjoint ? spg_reflect(vectors, false) : spg_divide_by_r(vectors);
}

static spargel_status fetch(spg_corrector *self, int64_t j, spg_array step, spg_array like_b) {
  const qr_corrector *job = (qr_corrector *)self;
  if (!job->adjoint)
    return spg_bring_out(job->precisions, spg_by_column(&job->vectors, j), step);
  if (job->through_q)
    return spg_bring_out(job->precisions, spg_by_row(&job->vectors, j), step);
  SPG_TRY(spg_bring_out(job->precisions, spg_by_column(&job->vectors, j), like_b));
  return spg_multiply_by_copy(&job->F->copy, false, 1, like_b, 0, step);
}

/* Steps through R^H R keep x in B's range, but can stall with a residual that Q would remove. */
static bool finish_through_q(spg_corrector *self) {
  qr_corrector *job = (qr_corrector *)self;
  job->finishing = job->adjoint && job->has_q && !job->through_q && spg_in_double(job->F);
  return job->finishing;
}

/* With a badly scaled B no step is too short to matter. With dependent columns, x may be far longer
 * than the solution that is made from it. */
static double target_accuracy(const spg_factors *F) {
  if (F->badly_scaled)
    return 0;
  return spg_is_double(F->settings->type) ? DBL_EPSILON
         : spg_has_full_rank(F)           ? FLT_EPSILON
                                          : FLT_EPSILON / 1024;
}

static spargel_status solve(const spg_factors *F, bool adjoint, bool has_q, int64_t count,
                            spg_array b, spg_array x, spg_refinement *refinements) {
  const spg_precisions *precisions = &F->settings->precisions;
  spg_refinement_options options = {&F->copy,
                                    precisions,
                                    adjoint,
                                    .accuracy = target_accuracy(F),
                                    .max_refinements = F->settings->max_refinements,
                                    .badly_scaled = F->badly_scaled,
                                    .measures_uncertainty =
                                        F->badly_scaled && !spg_is_invertible(F)};
  qr_corrector job = {
      {begin, load, substitute, fetch, finish_through_q}, F, precisions, adjoint, has_q};
  spg_arena arena = {.context = precisions->device};
  spargel_status status = spg_open_qr_vectors(&arena, F, count, &job.vectors);
  if (status == SPARGEL_OK)
    status = spg_refine_solutions(&options, &job.corrector, count, b, x, refinements);
  spg_arena_free(&arena);
  return status;
}

spargel_status spg_solve_refined(const spg_factors *F, bool adjoint, int64_t count, spg_array b,
                                 spg_array x, spg_refinement *refinements) {
  return solve(F, adjoint, F->schedule.keep_q, count, b, x, refinements);
}

spargel_status spg_solve_consistent(const spg_factors *F, bool adjoint, spg_array b, spg_array x) {
  spg_refinement refinement;
  bool r_serves =
      F->smallest > (spg_in_double(F) ? 0x1p-18 : 0x1p-6) && F->settings->max_refinements > 1;
  return solve(F, adjoint, F->schedule.keep_q && !r_serves, 1, b, x, &refinement);
}
