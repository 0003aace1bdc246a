#include "direct/qr/plausibility.h"

#include <math.h>

#include "dense/passes.h"
#include "direct/qr/basis.h"
#include "direct/qr/correction.h"

/* The most that a dependent column's coefficients can be, with B's columns unscaled. */
static double largest_coefficient(const spg_factors *F) {
  int heaviest = spg_heaviest_dependent(F);
  double largest = 0;
  for (int32_t place = 0; place < F->B.by_row.cols; place++) {
    int32_t j = F->analysis.column_order[place];
    if (F->r_slots[place] >= 0 && spg_is_in_null_space(F, j))
      largest = fmax(largest, ldexp(F->null_sizes[j], heaviest - F->scaling.columns[j]));
  }
  return largest;
}

/* The length of x, or of the shortest solution. */
static spargel_status measure_length(const spg_solution *solution, bool shortest, double *length) {
  const spg_precisions *precisions = &solution->F->settings->precisions;
  SPG_TRY(spg_copy(precisions->outer.context, solution->x, solution->like_x));
  if (shortest)
    SPG_TRY(spg_remove_null_part(solution->F, solution->null_space, solution->like_x,
                                 &(spg_projection){0}));
  return spg_take_norm(precisions, solution->like_x, length);
}

/* How far x moves when b does by as much as the rank leaves open. */
static spargel_status measure_movement(const spg_factors *F, const spg_solution *solution,
                                       double *movement) {
  const spg_precisions *precisions = &F->settings->precisions;
  spg_refinement refinement;
  double norm;
  int exponent;
  SPG_TRY(spg_fill_with(precisions->outer.context, spg_scattered_numbers(1), solution->spare,
                        solution->like_b));
  SPG_TRY(spg_normalize(precisions->outer.context, precisions->scalars, solution->like_b, &exponent,
                        &norm));
  SPG_TRY(spg_solve_refined(F, false, 1, solution->like_b, solution->like_x, &refinement));
  SPG_TRY(spg_take_norm(precisions, solution->like_x, movement));
  *movement *= spg_doubt_level(F) * solution->b_norm / norm;
  return SPARGEL_OK;
}

/* An x is long only beside the least length that b allows. That also stands for the shortest
 * solution's if the rank is in doubt. */
static spargel_status measure_if_long(const spg_solution *solution, bool basic,
                                      spg_evidence *found) {
  const spg_factors *F = solution->F;
  double length, movement, shortest = solution->b_norm / spg_scaled_a_norm(F);
  SPG_TRY(measure_length(solution, false, &length));
  if (!(length > SPG_LONGEST_BASIC * shortest))
    return SPARGEL_OK;
  SPG_TRY(measure_movement(F, solution, &movement));
  found->sensitivity = movement / length;
  if (!basic || (!F->rank_in_doubt && largest_coefficient(F) <= SPG_LARGEST_GROWTH))
    return SPARGEL_OK;
  if (!F->rank_in_doubt)
    SPG_TRY(measure_length(solution, true, &shortest));
  found->basic_length = length / shortest;
  return SPARGEL_OK;
}

/* Finds the faint column that adds least to the fit, among those whose elements of x matter. */
static spargel_status measure_faint(spg_pool *scratch, const spg_solution *solution,
                                    spg_evidence *found) {
  const spg_faint_columns *faint = solution->faint;
  int64_t parts = solution->F->B.parts;
  double *values, largest = 0;
  SPG_NEW(scratch, values, solution->x.count * parts);
  SPG_TRY(spg_download(solution->F->settings->precisions.outer.context, solution->x, values));
  for (int64_t k = 0; k < solution->x.count * parts; k++)
    largest = fmax(largest, fabs(values[k]));
  double negligible = largest * (spg_is_double(solution->F->settings->type) ? 1e-6 : 1e-3);
  for (int32_t k = 0; k < faint->count; k++) {
    const double *value = values + faint->columns[k] * parts;
    double size = hypot(value[0], parts == 2 ? value[1] : 0);
    double norm = ldexp(faint->norms[k], -spg_exponent_of(&solution->F->copy));
    double share = size * norm / solution->b_norm;
    if (size > negligible && (found->faint_column < 0 || share < found->faint_share)) {
      found->faint_column = faint->columns[k];
      found->faint_share = share;
    }
  }
  return SPARGEL_OK;
}

spargel_status spg_measure_plausibility(const spg_solution *solution, spg_evidence *found) {
  const spg_factors *F = solution->F;
  bool basic = F->settings->flags & SPARGEL_QR_BASIC && (!spg_has_full_rank(F) || F->rank_in_doubt);
  bool has_faint = solution->faint->count > 0 && F->schedule.rank < F->B.by_row.rows;
  if (basic || has_faint)
    SPG_TRY(measure_if_long(solution, basic, found));
  if (!has_faint)
    return SPARGEL_OK;
  spg_pool scratch = {0};
  spargel_status status = measure_faint(&scratch, solution, found);
  spg_pool_free(&scratch);
  return status;
}
