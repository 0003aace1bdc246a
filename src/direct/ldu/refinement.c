/* Iterative refinement with the factors' corrections. */
#include "direct/ldu/equations.h"

/* A step that gains less is not worth another: GMRES does better. A batch has no GMRES. */
static double least_gain(const spg_equations *e) {
  return e->F->items > 1 ? 1.5 : 4;
}

/* Where A x cancels, a residual can meet the backward error and still be large beside b. One step
 * brings it as low as it will go. */
static bool is_settled(const spg_equation *q, double error) {
  return (q->steps > 0 && q->error <= error / 4) ||
         (q->error <= error && q->now.plain_r <= 4 * error * q->first.plain_r);
}

static spargel_status add_correction(const spg_equations *e) {
  spg_array step = spg_spare_columns(e, e->columns), none = {0};
  SPG_TRY(spg_apply_factors(e, e->r, step));
  return spg_combine_values(e->outer.context, spg_plain_term(e->x, none),
                            spg_plain_term(step, none), false, e->x);
}

spargel_status spg_correct_equations(spg_equations *e) {
  SPG_TRY(add_correction(e));
  return spg_update_residuals(e);
}

spargel_status spg_refine_equations(spg_equations *e, spg_refinement_goal goal) {
  double *previous;
  SPG_NEW(&e->pool, previous, e->count);
  SPG_TRY(spg_apply_factors(e, e->b, e->x));
  SPG_TRY(spg_update_residuals(e));
  for (int64_t steps = 0;; steps++) {
    bool gains = false;
    for (int64_t j = 0; j < e->count; j++) {
      spg_equation *q = &e->equations[j];
      q->steps = steps;
      q->unrefined_error = steps ? q->unrefined_error : q->error;
      gains |= !is_settled(q, goal.error) &&
               (steps ? q->error * least_gain(e) < previous[j] : q->error <= 1);
      previous[j] = steps && previous[j] < q->error ? previous[j] : q->error;
    }
    if (!gains || steps >= goal.most_steps)
      return SPARGEL_OK;
    SPG_TRY(spg_correct_equations(e));
  }
}

/* Returns the bits by which the scales of the unknowns differ. */
static int64_t spread_of_scales(const spg_equations *e) {
  return e->F->scale_spreads[!e->transposed];
}

/* A step gains at least half of the factors' digits where the steps converge at all. */
spargel_status spg_refine_small_elements(spg_equations *e, spg_refinement_goal goal) {
  enum { EVEN_BITS = 20, MOST_STEPS = 10 };
  int bits = spg_is_double(e->F->layout.type) ? 26 : 12;
  int settled_bits = spg_is_double(e->F->type) ? 36 : 18;
  int64_t needed = 1 + spread_of_scales(e) / bits, previous = INT64_MAX;
  spg_expr step = ex_magnitude(spg_spare_columns(e, e->columns), ex_index());
  spg_expr allowed = ex_image_scaled_down(ex_magnitude(e->x, ex_index()), settled_bits);
  if (spread_of_scales(e) < EVEN_BITS)
    return SPARGEL_OK;
  for (int steps = 1; steps <= MOST_STEPS && e->equations->steps < goal.most_steps; steps++) {
    spg_summary moving;
    SPG_TRY(add_correction(e));
    SPG_TRY(spg_summarize(e->outer.context, ex_less(ex_max(allowed, ex_const(0)), step), e->x.count,
                          &moving));
    SPG_TRY(spg_update_residuals(e));
    for (int64_t j = 0; j < e->count; j++)
      e->equations[j].steps++;
    if (moving.sum == 0 || (steps >= needed && moving.sum >= previous))
      break;
    previous = moving.sum;
  }
  return SPARGEL_OK;
}
