/* B^H x = b, where B has dependent columns. A solve with the factors, G, passes over the dependent
 * equations, which is right only if b is in the range of B^H. So b first loses its part in B's null
 * space. That space is the range of M = I - G^H B, which has no singular value between 0 and 1, and
 * only as many others as there are dependent columns. Conjugate gradients therefore find the z
 * that makes |b - M z| least. Their gradient, M^H b, is the residual b - B^H G b. */
#include "qr/least_norm.h"

#include <float.h>
#include <math.h>

#include "solve/passes.h"

enum { MOST_STEPS = 5000, ROUNDS = 3 };

typedef struct {
  const spg_factors *F;
  double a_norm, epsilon;
  spg_arena arena;
  spg_array b, gradient, direction, step; /* as long as b */
  spg_array image, change, spare;         /* as long as x; and as both */
  double gradient_norm, settled_size;     /* the latter is |B| |x| + |b| after the first round */
  int64_t steps_left;
} projector;

static spargel_status combine(const projector *job, spg_array out, spg_array a, double factor,
                              spg_array b, double *norm) {
  return spg_combine(job->arena.context, job->F->settings->sides.scalars, out, a, factor, b, norm);
}

static spargel_status find_gradient(projector *job, spg_array x, double *x_norm) {
  SPG_TRY(combine(job, x, (spg_array){0}, 1, x, x_norm));
  SPG_TRY(spg_multiply_by_b(job->F, true, x, job->spare, job->gradient));
  return combine(job, job->gradient, job->b, -1, job->gradient, &job->gradient_norm);
}

static spargel_status find_step(const projector *job, double *norm) {
  int64_t refinements;
  SPG_TRY(spg_multiply_by_b(job->F, false, job->direction, job->spare, job->image));
  SPG_TRY(spg_solve_refined(job->F, false, 1, job->image, job->step, &refinements));
  return combine(job, job->step, job->direction, -1, job->step, norm);
}

/* x starts as G b, and follows job->b as that is projected. `solved` is false if rounding hid the
 * steps first. */
static spargel_status project(projector *job, spg_array b, spg_array x, bool *solved) {
  double b_norm, x_norm, size, step, before = INFINITY;
  int64_t refinements;
  SPG_TRY(combine(job, job->b, (spg_array){0}, 1, b, &b_norm));
  SPG_TRY(spg_zero(job->arena.context, job->direction));
  for (;; before = job->gradient_norm) {
    SPG_TRY(find_gradient(job, x, &x_norm));
    size = fmax(job->settled_size, job->a_norm * x_norm + b_norm);
    *solved = !(job->gradient_norm > job->epsilon * size);
    if (*solved || job->steps_left-- <= 0)
      break;
    SPG_TRY(combine(job, job->direction, job->gradient, pow(job->gradient_norm / before, 2),
                    job->direction, NULL));
    SPG_TRY(find_step(job, &step));
    double length = fmin(pow(job->gradient_norm / step, 2), 1);
    if (!(length * step > job->epsilon * (job->a_norm * x_norm + b_norm)))
      break;
    SPG_TRY(combine(job, job->b, job->b, -length, job->step, NULL));
    SPG_TRY(spg_solve_refined(job->F, true, 1, job->b, x, &refinements));
  }
  job->settled_size = size;
  return SPARGEL_OK;
}

/* G magnifies rounding errors in the dependent equations. Solving again for what is left spreads
 * them over all. */
static spargel_status solve_in_rounds(projector *job, spg_array b, spg_array x) {
  bool solved;
  int64_t refinements;
  job->settled_size = 0;
  job->steps_left = spg_min(20 * (b.count - job->F->schedule.rank + 1), MOST_STEPS);
  SPG_TRY(project(job, b, x, &solved));
  for (int round = 1; round < ROUNDS && !solved && job->steps_left > 0; round++) {
    SPG_TRY(spg_solve_refined(job->F, true, 1, job->gradient, job->change, &refinements));
    SPG_TRY(project(job, job->gradient, job->change, &solved));
    SPG_TRY(combine(job, x, x, 1, job->change, NULL));
  }
  return SPARGEL_OK;
}

static spargel_status solve(projector *job, int64_t count, spg_array b, spg_array x,
                            int64_t *refinements) {
  int64_t equations = job->F->B.by_row.cols, unknowns = job->F->B.by_row.rows;
  spg_array *like_b[] = {&job->b, &job->gradient, &job->direction, &job->step};
  for (int i = 0; i < 4; i++)
    SPG_TRY(spg_arena_alloc(&job->arena, b.type, equations, like_b[i]));
  SPG_TRY(spg_arena_alloc(&job->arena, b.type, unknowns, &job->image));
  SPG_TRY(spg_arena_alloc(&job->arena, b.type, unknowns, &job->change));
  SPG_TRY(spg_arena_alloc(&job->arena, b.type, equations + unknowns, &job->spare));
  SPG_TRY(spg_solve_refined(job->F, true, count, b, x, refinements));
  for (int64_t j = 0; j < count; j++)
    SPG_TRY(solve_in_rounds(job, spg_nth_vector(b, equations, j), spg_nth_vector(x, unknowns, j)));
  return SPARGEL_OK;
}

spargel_status spg_solve_least_norm(const spg_factors *F, double a_norm, int64_t count, spg_array b,
                                    spg_array x, int64_t *refinements) {
  projector job = {F,
                   a_norm,
                   spg_is_double(F->settings->type) ? DBL_EPSILON : FLT_EPSILON,
                   {.context = F->settings->sides.outer.context}};
  spargel_status status = solve(&job, count, b, x, refinements);
  spg_arena_free(&job.arena);
  return status;
}
