/* Iterative refinement with the factors' corrections. */
#include "direct/ldu/equations.h"

/* A step that gains less is not worth another: GMRES does better. A batch has no GMRES. */
static double least_gain(const spg_equations *e) {
  return e->F->items > 1 ? 1.5 : 4;
}

/* Where A x cancels, a residual can meet the backward error and still be large beside b. */
static bool is_settled(const spg_equation *q, double error) {
  return q->error <= error / 4 ||
         (q->error <= error && q->now.plain_r <= 128 * error * q->first.plain_r);
}

spargel_status spg_correct_equations(spg_equations *e) {
  spg_array step = spg_spare_columns(e, e->columns), none = {0};
  SPG_TRY(spg_apply_factors(e, e->r, step));
  SPG_TRY(spg_combine_values(e->outer.context, spg_plain_term(e->x, none),
                             spg_plain_term(step, none), false, e->x));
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
      gains |= !is_settled(q, goal.error) &&
               (steps ? q->error * least_gain(e) < previous[j] : q->error <= 1);
      previous[j] = steps && previous[j] < q->error ? previous[j] : q->error;
    }
    if (!gains || steps >= goal.most_steps)
      return SPARGEL_OK;
    SPG_TRY(spg_correct_equations(e));
  }
}
