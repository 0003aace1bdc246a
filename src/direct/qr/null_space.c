/* Let G be a solve with the factors, and E pick the dependent columns. The columns of
 * N = (I - G B) E are a basis of the null space, with no singular value below 1. Conjugate
 * gradients find the z that makes |v - N z| least, and need only v - N z itself.
 *
 * They can take a step for each dependent column. But the inverse of N^H N is E^H P E, where P is
 * the projector on the null space, so a rough P ends them in a few. */
#include "direct/qr/null_space.h"

#include <float.h>
#include <math.h>

#include "dense/passes.h"
#include "direct/qr/basis.h"
#include "direct/qr/correction.h"

/* The second factorization is not even analysed for fewer steps than the first of these. */
enum { FIRST_STEPS = 12, MOST_PLAIN_STEPS = 5000, MOST_AIDED_STEPS = 300 };

typedef struct {
  const spg_factors *F;
  spg_null_space *space;
  spg_arena arena;
  spg_array v, gradient, direction, step; /* as long as a row of B */
  spg_array image, spare;                 /* as long as a column; and as both */
  double least_size, size;                /* see spg_projection */
  double last_product;                    /* of a gradient and its preconditioned self */
  double error; /* the backward error of v as a combination of B's rows, with the columns scaled */
  double null_share; /* a bound on the share of v that is in the null space */
  double best_error; /* to within a factor of 2, and the step that reached it */
  int64_t best_step, steps;
  bool aided;
} projector;

void spg_close_null_space(spg_null_space *space) {
  spg_close_null_precond(&space->precond);
  spg_arena_free(&space->arena);
  *space = (spg_null_space){0};
}

static spargel_status store(spg_arena *arena, const double *values, int64_t count,
                            spg_array *array) {
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_F64, count, array));
  return spg_upload(arena->context, *array, values);
}

/* The gradient's rounding errors grow with the coefficients of the dependent columns, and with the
 * length of a column's sum. */
static double largest_error(const spg_factors *F, double growth) {
  double units = fmax(256, 8 * growth);
  for (int32_t j = 0; j < F->B.by_row.cols; j++)
    units = fmax(units, spg_row_length(&F->B.by_column, j));
  return spg_is_double(F->settings->type) ? fmin(units * DBL_EPSILON, 1e-9) : FLT_EPSILON;
}

/* Rounding leaves a null vector with errors at columns that take no part in it. At a light column,
 * whose element of x is huge, they would outweigh the true ones. So those elements are left out. */
static spargel_status open_null_space(const spg_factors *F, spg_pool *scratch,
                                      spg_null_space *space) {
  int32_t cols = F->B.by_row.cols;
  double *support, *dependent, *scales;
  space->least_scale = INFINITY;
  space->arena.context = F->settings->precisions.outer.context;
  SPG_NEW(scratch, support, cols);
  SPG_NEW(scratch, dependent, cols);
  SPG_NEW(scratch, scales, cols);
  for (int32_t place = 0; place < cols; place++) {
    int32_t j = F->analysis.column_order[place];
    support[j] = spg_is_in_null_space(F, j);
    dependent[j] = F->r_slots[place] < 0;
    scales[j] = ldexp(dependent[j], F->copy.axes[1].exponent - F->scaling.columns[j]);
    if (dependent[j] != 0)
      space->least_scale = fmin(space->least_scale, scales[j]);
  }
  SPG_TRY(store(&space->arena, support, cols, &space->support));
  SPG_TRY(store(&space->arena, dependent, cols, &space->dependent));
  SPG_TRY(store(&space->arena, scales, cols, &space->dependent_scales));
  space->largest_error = largest_error(F, F->null_test.growth);
  space->is_open = true;
  return SPARGEL_OK;
}

static spargel_status combine(const projector *job, spg_array out, spg_array a, double multiplier,
                              spg_array b, double *norm) {
  return spg_combine(job->arena.context, job->F->settings->precisions.scalars, out, a, multiplier,
                     b, norm);
}

static spargel_status times(const projector *job, spg_array out, spg_array a, spg_array weights) {
  return spg_combine_values(job->arena.context, spg_plain_term(a, (spg_array){0}),
                            spg_plain_term(weights, (spg_array){0}), true, out);
}

/* Spoils the vector. */
static spargel_status norm_of(const projector *job, spg_array vector, double *norm) {
  return spg_take_norm(&job->F->settings->precisions, vector, norm);
}

static spargel_status real_dot(const projector *job, spg_array a, spg_array b, double *dot) {
  enum { DOT = SPG_SCALAR_STOP + 1 };
  spg_array scalars = job->F->settings->precisions.scalars;
  spg_complex value;
  SPG_TRY(spg_zero(job->arena.context, scalars));
  spg_pass pass = spg_begin_pass(scalars);
  spg_dot_into(&pass, DOT, a, b);
  SPG_TRY(spg_run_pass(job->arena.context, &pass));
  SPG_TRY(spg_download(job->arena.context, spg_array_slice(scalars, DOT, 1), &value));
  *dot = value.re;
  return SPARGEL_OK;
}

/* gradient = N^H v, which is what is left of v by B^H u, where u = G^H v. */
static spargel_status find_gradient(projector *job) {
  const spg_null_space *space = job->space;
  double left, u_norm, v_norm, gradient_norm;
  SPG_TRY(times(job, job->step, job->v, space->support));
  SPG_TRY(spg_solve_consistent(job->F, true, job->step, job->image));
  SPG_TRY(spg_multiply_by_b(&job->F->copy, true, job->image, job->spare, job->gradient));
  SPG_TRY(combine(job, job->gradient, job->step, -1, job->gradient, NULL));
  SPG_TRY(times(job, job->gradient, job->gradient, space->dependent));
  SPG_TRY(norm_of(job, job->step, &v_norm));
  SPG_TRY(spg_copy(job->arena.context, job->gradient, job->step));
  SPG_TRY(norm_of(job, job->step, &gradient_norm));
  job->null_share = gradient_norm / v_norm;
  SPG_TRY(times(job, job->step, job->gradient, space->dependent_scales));
  SPG_TRY(norm_of(job, job->step, &left));
  SPG_TRY(norm_of(job, job->image, &u_norm));
  job->size = job->least_size + u_norm;
  job->error = left == 0 ? 0 : left / job->size;
  return SPARGEL_OK;
}

/* step = the preconditioner times the gradient. */
static spargel_status precondition(const projector *job, bool aided) {
  const spg_null_space *space = job->space;
  SPG_TRY(spg_copy(job->arena.context, job->gradient, job->step));
  if (!aided)
    return SPARGEL_OK;
  SPG_TRY(spg_apply_null_precond(&space->precond, space->dependent_scales, job->step));
  return times(job, job->step, job->step, space->dependent);
}

/* Takes from v its part along N times the direction. */
static spargel_status descend(projector *job) {
  double length, along;
  int exponent;
  SPG_TRY(spg_multiply_by_b(&job->F->copy, false, job->direction, job->spare, job->image));
  SPG_TRY(spg_solve_consistent(job->F, false, job->image, job->step));
  SPG_TRY(combine(job, job->step, job->direction, -1, job->step, NULL));
  SPG_TRY(times(job, job->step, job->step, job->space->support));
  SPG_TRY(spg_normalize(job->arena.context, job->F->settings->precisions.scalars, job->step,
                        &exponent, &length));
  SPG_TRY(real_dot(job, job->step, job->v, &along));
  double multiplier = along / (length * length);
  return isfinite(multiplier) ? combine(job, job->v, job->v, -multiplier, job->step, NULL)
                              : SPARGEL_OK;
}

static double target_error(const spg_factors *F) {
  return spg_is_double(F->settings->type) ? 2 * DBL_EPSILON : FLT_EPSILON / 1024;
}

/* A very light dependent column can keep the backward error large when nothing is left to remove.
 */
static bool is_acceptable(const projector *job) {
  return job->error <= job->space->largest_error || job->null_share <= 1e-10;
}

static spargel_status restart(projector *job) {
  job->last_product = INFINITY;
  return spg_zero(job->arena.context, job->direction);
}

/* Near the target, rounding errors can end the progress. But the gradient does not shrink at every
 * step, so a long run gets more patience. */
static bool is_finished(const projector *job) {
  enum { LONG_WAIT = 8 };
  int64_t patience = job->best_step / 4 + (job->error > job->space->largest_error ? LONG_WAIT : 0);
  bool stalled = job->steps > job->best_step + patience;
  return !(job->error > target_error(job->F)) || (stalled && is_acceptable(job));
}

/* Starts from a gradient. */
static spargel_status iterate(projector *job, bool aided, int64_t most_steps) {
  for (int64_t step = 0; step < most_steps && !is_finished(job); step++) {
    double product;
    SPG_TRY(spg_checkpoint(job->arena.context, "finding the shortest solution", -1));
    SPG_TRY(precondition(job, aided));
    SPG_TRY(real_dot(job, job->step, job->gradient, &product));
    SPG_TRY(
        combine(job, job->direction, job->step, product / job->last_product, job->direction, NULL));
    job->last_product = product;
    SPG_TRY(descend(job));
    SPG_TRY(find_gradient(job));
    job->steps++;
    if (job->error < job->best_error / 2) {
      job->best_error = job->error;
      job->best_step = job->steps;
    }
  }
  return SPARGEL_OK;
}

/* An error that is small beside v's dependent elements is as good as none. But once it is scaled,
 * the element of a light column must not excuse errors at the heavy ones. */
static spargel_status open_projector(projector *job) {
  spg_array *like_v[] = {&job->gradient, &job->direction, &job->step};
  int64_t rows = job->F->B.by_row.rows;
  double scaled, unscaled;
  for (int i = 0; i < 3; i++)
    SPG_TRY(spg_arena_alloc(&job->arena, job->v.type, job->v.count, like_v[i]));
  SPG_TRY(spg_arena_alloc(&job->arena, job->v.type, rows, &job->image));
  SPG_TRY(spg_arena_alloc(&job->arena, job->v.type, rows + job->v.count, &job->spare));
  SPG_TRY(times(job, job->step, job->v, job->space->dependent_scales));
  SPG_TRY(norm_of(job, job->step, &scaled));
  SPG_TRY(times(job, job->step, job->v, job->space->dependent));
  SPG_TRY(norm_of(job, job->step, &unscaled));
  job->least_size += fmin(scaled, unscaled * job->space->least_scale);
  SPG_TRY(restart(job));
  SPG_TRY(find_gradient(job));
  job->best_error = job->error;
  return SPARGEL_OK;
}

/* Steps go on without the preconditioner until they have cost as much as it would. They do not
 * depend on what earlier solves have prepared, so that the bits do not. */
static spargel_status project(projector *job) {
  spg_null_precond *precond = &job->space->precond;
  SPG_TRY(open_projector(job));
  if (job->aided)
    return iterate(job, true, MOST_AIDED_STEPS);
  SPG_TRY(iterate(job, false, FIRST_STEPS));
  if (is_finished(job))
    return SPARGEL_OK;
  if (precond->worth == 0)
    SPG_TRY(spg_analyse_null_precond(job->F, precond));
  SPG_TRY(iterate(job, false, spg_min(precond->worth, MOST_PLAIN_STEPS) - FIRST_STEPS));
  if (is_finished(job))
    return SPARGEL_OK;
  if (!precond->is_made)
    SPG_TRY(spg_make_null_precond(job->F, precond));
  if (!precond->is_made)
    return iterate(job, false, MOST_PLAIN_STEPS - job->steps);
  job->aided = true;
  SPG_TRY(restart(job));
  return iterate(job, true, MOST_AIDED_STEPS);
}

spargel_status spg_remove_null_part(const spg_factors *F, spg_null_space *space, spg_array v,
                                    spg_projection *projection) {
  projector job = {F,
                   space,
                   {.context = F->settings->precisions.outer.context},
                   v,
                   .least_size = projection->size,
                   .aided = projection->aided};
  spg_pool scratch = {0};
  spargel_status status = space->is_open ? SPARGEL_OK : open_null_space(F, &scratch, space);
  spg_pool_free(&scratch);
  if (status == SPARGEL_OK)
    status = project(&job);
  *projection = (spg_projection){is_acceptable(&job), job.size, job.aided};
  spg_arena_free(&job.arena);
  if (status != SPARGEL_OK) /* so that nothing is left half made */
    spg_close_null_space(space);
  return status;
}
