#include "direct/qr/condition.h"

#include <math.h>

#include "direct/qr/probe.h"

/* An empty column has no size to speak of. */
int spg_heaviest_dependent(const spg_factors *F) {
  int heaviest = INT16_MIN;
  for (int32_t j = 0; j < F->B.by_row.cols; j++)
    if (F->r_slots[j] < 0 && spg_row_length(&F->B.by_column, F->analysis.column_order[j]) > 0)
      heaviest = (int)spg_max(heaviest, spg_exponent_at(F, j));
  return heaviest;
}

/* The cap keeps squares in range. */
double spg_coefficient_as_given(const spg_factors *F, int heaviest, int64_t place, double scaled) {
  int shift = (int)spg_min(heaviest - spg_exponent_at(F, place), 400);
  return fabs(scaled) < SPG_LEAST_PIVOT || F->r_slots[place] < 0 ? 0 : ldexp(scaled, shift);
}

/* One step of inverse iteration, which leaves v near the singular vector. */
static spargel_status estimate_smallest(spg_probe *job, double *smallest) {
  double halfway, whole;
  spg_draw_columns(job, false);
  SPG_TRY(spg_upload(job->outer.context, job->v, job->host));
  SPG_TRY(spg_send_in(job->precisions, job->v, job->vectors.by_column));
  SPG_TRY(spg_divide_by_r_adjoint(&job->vectors));
  SPG_TRY(spg_bring_out(job->precisions, job->vectors.by_row, job->image));
  SPG_TRY(spg_probe_norm(job, job->image, &halfway));
  SPG_TRY(spg_divide_by_r(&job->vectors));
  SPG_TRY(spg_bring_out(job->precisions, job->vectors.by_column, job->v));
  SPG_TRY(spg_probe_norm(job, job->v, &whole));
  *smallest = halfway == 0 ? 1 : isfinite(whole) ? halfway / whole : 0;
  return SPARGEL_OK;
}

spargel_status spg_estimate_smallest(const spg_factors *F, double *smallest) {
  spg_probe job;
  spargel_status status = spg_open_probe(F, 1, &job);
  return spg_close_probe(&job, status == SPARGEL_OK ? estimate_smallest(&job, smallest) : status);
}

/* It starts from the direction that R shrinks most. Rounding can cancel one step by chance. Without
 * Q, it is B v that shrinks at each step, and not always v. It ends before v could underflow. */
static spargel_status test_refinement(spg_probe *job, double *rate) {
  enum { ROUNDS = 4 };
  double smallest, before, after;
  SPG_TRY(estimate_smallest(job, &smallest));
  SPG_TRY(spg_probe_norm(job, job->v, &before));
  SPG_TRY(spg_probe_multiply(job, false, job->v, job->image));
  if (!job->through_q)
    SPG_TRY(spg_probe_norm(job, job->image, &before));
  *rate = smallest > 0 ? 0 : INFINITY;
  double negligible = 0x1p-64 * before;
  for (int round = 0; round < ROUNDS && *rate < 1 && before > negligible; round++, before = after) {
    SPG_TRY(spg_refine_to_zero(job, &after));
    SPG_TRY(spg_probe_multiply(job, false, job->v, job->image));
    if (!job->through_q)
      SPG_TRY(spg_probe_norm(job, job->image, &after));
    *rate = after / before <= *rate ? *rate : after / before; /* which keeps a NaN */
  }
  return SPARGEL_OK;
}

spargel_status spg_test_refinement(const spg_factors *F, bool through_q, double *rate) {
  spg_probe job;
  spargel_status status = spg_open_probe(F, 1, &job);
  job.through_q &= through_q;
  return spg_close_probe(&job, status == SPARGEL_OK ? test_refinement(&job, rate) : status);
}

static spargel_status test_null_space(spg_probe *job, spg_null_test *test, double *sizes) {
  const spg_factors *F = job->F;
  int heaviest = spg_heaviest_dependent(F);
  spg_draw_columns(job, true);
  SPG_TRY(spg_find_null_vector(job, test));
  SPG_TRY(spg_download(job->outer.context, job->v, job->host));
  test->growth = test->growth_as_given = isfinite(test->norm) ? 0 : INFINITY;
  for (int64_t j = 0; j < job->v.count; j++) {
    const double *value = job->host + j * F->B.parts;
    double size = fmax(fabs(value[0]), fabs(value[F->B.parts - 1]));
    test->growth = fmax(test->growth, size);
    test->growth_as_given =
        fmax(test->growth_as_given, spg_coefficient_as_given(F, heaviest, j, size));
    sizes[F->analysis.column_order[j]] = size;
  }
  return SPARGEL_OK;
}

spargel_status spg_test_null_space(spg_factors *F) {
  if (F->has_null_test)
    return SPARGEL_OK;
  spg_probe job;
  spargel_status status = spg_open_probe(F, 1, &job);
  if (status == SPARGEL_OK)
    status = test_null_space(&job, &F->null_test, F->null_sizes);
  F->has_null_test = status == SPARGEL_OK;
  return spg_close_probe(&job, status);
}
