#include "qr/refine.h"

#include <float.h>
#include <math.h>

#include "multiply/spmv.h"
#include "qr/substitution.h"
#include "solve/passes.h"

/* One right-hand side, permuted and scaled like the factors. */
typedef struct {
  spg_array b, x, r;
  int exponent, r_exponent; /* of what b and r were divided by */
  double b_norm, x_norm, step_norm;
  int64_t steps;
} equation;

typedef struct {
  const spg_factors *F;
  const spg_sides *sides;
  bool adjoint;
  spg_arena inner, outer;
  spg_qr_vectors vectors;
  spg_array step, spare; /* as long as x and as b */
  spg_array kept;        /* for a lopsided B: the places in r that are more than rounding */
  bool through_q;        /* or else through R^H R: the seminormal equations */
  equation equations[SPG_QR_MOST_COLUMNS], *open[SPG_QR_MOST_COLUMNS];
} refiner;

/* y = alpha op(B) x + beta y, with the scaled copy. */
static spargel_status multiply(const spg_factors *F, bool adjoint, double alpha, spg_array x,
                               double beta, spg_array y) {
  return spg_spmv_apply(
      F->copy.products[adjoint],
      &(spg_spmv_operands){.alpha.value.re = alpha, .beta.value.re = beta, .x = x, .y = y});
}

static spargel_status permute_in(const spg_factors *F, const spg_qr_axis *axis, spg_array scale,
                                 spg_array from, spg_array to) {
  return spg_combine_values(F->copy.arena.context, spg_plain_term(from, axis->order),
                            spg_plain_term(scale, (spg_array){0}), true, to);
}

static spargel_status permute_out(const spg_factors *F, const spg_qr_axis *axis, spg_array scale,
                                  double factor, spg_array from, spg_array to) {
  spg_term scales = spg_plain_term(scale, axis->places);
  scales.factor.value.re = factor;
  return spg_combine_values(F->copy.arena.context, spg_plain_term(from, axis->places), scales, true,
                            to);
}

spargel_status spg_multiply_by_b(const spg_factors *F, bool adjoint, spg_array x, spg_array spare,
                                 spg_array y) {
  const spg_qr_axis *equations = &F->copy.axes[adjoint], *unknowns = &F->copy.axes[!adjoint];
  spg_array in = spg_array_slice(spare, 0, x.count), out = spg_array_slice(spare, x.count, y.count);
  SPG_TRY(permute_in(F, unknowns, unknowns->inverse_scale, x, in));
  SPG_TRY(multiply(F, adjoint, 1, in, 0, out));
  return permute_out(F, equations, equations->inverse_scale, 1, out, y);
}

static spargel_status norm_of(const refiner *job, spg_array vector, double *norm) {
  return spg_combine(job->outer.context, job->sides->scalars, vector, (spg_array){0}, 1, vector,
                     norm);
}

static spargel_status send_residual(const refiner *job, spg_array r, int64_t j) {
  if (job->adjoint)
    return spg_send_in(job->sides, r, spg_by_column(&job->vectors, j));
  if (job->through_q)
    return spg_send_in(job->sides, r, spg_by_row(&job->vectors, j));
  SPG_TRY(multiply(job->F, true, 1, r, 0, job->step));
  return spg_send_in(job->sides, job->step, spg_by_column(&job->vectors, j));
}

static spargel_status substitute(const refiner *job) {
  const spg_qr_vectors *vectors = &job->vectors;
  bool reflect_first = job->through_q && !job->adjoint;
  SPG_TRY(reflect_first ? spg_reflect(vectors, true) : spg_divide_by_r_adjoint(vectors));
  return job->through_q && job->adjoint ? spg_reflect(vectors, false) : spg_divide_by_r(vectors);
}

static spargel_status fetch_step(const refiner *job, int64_t j) {
  if (!job->adjoint)
    return spg_bring_out(job->sides, spg_by_column(&job->vectors, j), job->step);
  if (job->through_q)
    return spg_bring_out(job->sides, spg_by_row(&job->vectors, j), job->step);
  SPG_TRY(spg_bring_out(job->sides, spg_by_column(&job->vectors, j), job->spare));
  return multiply(job->F, false, 1, job->spare, 0, job->step);
}

/* What rounding leaves in a heavy equation, such as a penalty on a boundary value, can outweigh all
 * the light ones, and would spill into them at every step. So an element within 4 eps of b's goes.
 */
static spargel_status drop_rounding_errors(const refiner *job, const equation *e) {
  spargel_context *context = job->outer.context;
  spg_expr noise = ex_image_scaled_down(ex_magnitude(e->b, ex_index()), 50);
  spg_expr is_noise = ex_less(ex_magnitude(e->r, ex_index()), noise);
  SPG_TRY(spg_evaluate(context, ex_where(is_noise, ex_const(-1), ex_index()), job->kept));
  SPG_TRY(spg_gather(context, e->r, (spg_value_map){.positions = job->kept}, job->spare));
  return spg_copy(context, job->spare, e->r);
}

/* Whether the residual is down to rounding errors, or at right angles to B's columns. Only Q gives
 * a solution that is then as accurate as it can be. */
static spargel_status is_solved(const refiner *job, equation *e, double epsilon, bool *solved) {
  double norm, noise = epsilon * (e->x_norm + e->b_norm);
  SPG_TRY(spg_copy(job->outer.context, e->b, e->r));
  SPG_TRY(multiply(job->F, job->adjoint, -1, e->x, 1, e->r));
  if (job->F->lopsided) {
    SPG_TRY(drop_rounding_errors(job, e));
    /* What is left may be below the range of factors in single precision. */
    SPG_TRY(spg_normalize(job->outer.context, job->sides->scalars, e->r, &e->r_exponent, &norm));
    *solved = norm == 0;
    return SPARGEL_OK;
  }
  SPG_TRY(norm_of(job, e->r, &norm));
  *solved = norm <= noise / 2;
  if (*solved || job->adjoint || !job->through_q || job->F->schedule.rank == e->b.count)
    return SPARGEL_OK;
  SPG_TRY(multiply(job->F, true, 1, e->r, 0, job->step));
  SPG_TRY(norm_of(job, job->step, &norm));
  *solved = norm <= noise;
  return SPARGEL_OK;
}

/* Takes the step, unless it is longer than the last, and decides whether to try another. With a
 * lopsided B no step is too short to matter, so they go on for as long as they shrink. */
static spargel_status take_step(const refiner *job, equation *e, bool *done) {
  const spg_qr_settings *settings = job->F->settings;
  double epsilon = spg_is_double(settings->type) ? DBL_EPSILON : FLT_EPSILON, norm;
  epsilon = job->F->lopsided ? 0 : epsilon;
  SPG_TRY(norm_of(job, job->step, &norm));
  norm = ldexp(norm, e->r_exponent);
  *done = e->steps > 0 && !(norm < e->step_norm);
  if (*done)
    return SPARGEL_OK;
  SPG_TRY(spg_combine(job->outer.context, job->sides->scalars, e->x, e->x, ldexp(1, e->r_exponent),
                      job->step, &e->x_norm));
  double slowest = settings->type == job->sides->inner_type && job->through_q ? 0.5 : 0.9;
  *done = norm <= epsilon * e->x_norm || norm > slowest * e->step_norm ||
          e->steps >= settings->max_refinements;
  e->step_norm = e->steps++ ? norm : INFINITY;
  return *done ? SPARGEL_OK : is_solved(job, e, epsilon, done);
}

/* A Q in single precision spans B's range only to that precision, and no step through it can mend
 * that. It matters unless B is square and has full rank. */
static bool can_use_q(const refiner *job, bool first_step) {
  const spg_factors *F = job->F;
  bool invertible = spg_has_full_rank(F) && F->schedule.rank == F->B.by_row.rows;
  return F->schedule.keep_q && (F->settings->type == job->sides->inner_type || invertible ||
                                (first_step && !job->adjoint));
}

static spargel_status iterate(refiner *job) {
  for (bool first = true; job->vectors.count > 0; first = false) {
    int64_t count = job->vectors.count, still_open = 0;
    job->through_q = can_use_q(job, first);
    for (int64_t j = 0; j < count; j++)
      SPG_TRY(send_residual(job, first ? job->open[j]->b : job->open[j]->r, j));
    SPG_TRY(substitute(job));
    for (int64_t j = 0; j < count; j++) {
      bool done;
      SPG_TRY(fetch_step(job, j));
      SPG_TRY(take_step(job, job->open[j], &done));
      if (!done)
        job->open[still_open++] = job->open[j];
    }
    job->vectors.count = still_open;
  }
  return SPARGEL_OK;
}

static spargel_status open_equations(refiner *job, int64_t count, spg_array b) {
  const spg_qr_axis *axis = &job->F->copy.axes[job->adjoint];
  int64_t rows = axis->order.count, cols = spg_equation_count(job->F, !job->adjoint);
  spg_array all_b, all_x, all_r;
  SPG_TRY(spg_open_qr_vectors(&job->inner, job->F, count, &job->vectors));
  SPG_TRY(spg_arena_alloc(&job->outer, b.type, cols, &job->step));
  SPG_TRY(spg_arena_alloc(&job->outer, b.type, rows, &job->spare));
  if (job->F->lopsided)
    SPG_TRY(spg_arena_alloc(&job->outer, SPARGEL_I32, rows, &job->kept));
  SPG_TRY(spg_arena_alloc(&job->outer, b.type, count * rows, &all_b));
  SPG_TRY(spg_arena_alloc(&job->outer, b.type, count * rows, &all_r));
  SPG_TRY(spg_arena_alloc(&job->outer, b.type, count * cols, &all_x));
  SPG_TRY(spg_zero(job->outer.context, all_x));
  for (int64_t j = 0; j < count; j++) {
    equation *e = job->open[j] = &job->equations[j];
    *e = (equation){spg_nth_vector(all_b, rows, j), spg_nth_vector(all_x, cols, j),
                    spg_nth_vector(all_r, rows, j), .step_norm = INFINITY};
    SPG_TRY(permute_in(job->F, axis, axis->scale, spg_nth_vector(b, rows, j), e->b));
    SPG_TRY(spg_normalize(job->outer.context, job->sides->scalars, e->b, &e->exponent, &e->b_norm));
  }
  return SPARGEL_OK;
}

static spargel_status solve(refiner *job, int64_t count, spg_array b, spg_array x,
                            int64_t *refinements) {
  const spg_qr_axis *axis = &job->F->copy.axes[!job->adjoint];
  SPG_TRY(open_equations(job, count, b));
  SPG_TRY(iterate(job));
  for (int64_t j = 0; j < count; j++) {
    const equation *e = &job->equations[j];
    refinements[j] = e->steps - 1;
    SPG_TRY(permute_out(job->F, axis, axis->scale, ldexp(1, e->exponent), e->x,
                        spg_nth_vector(x, e->x.count, j)));
  }
  return SPARGEL_OK;
}

spargel_status spg_solve_refined(const spg_factors *F, bool adjoint, int64_t count, spg_array b,
                                 spg_array x, int64_t *refinements) {
  const spg_sides *sides = &F->settings->sides;
  refiner job = {F, sides, adjoint, {.context = sides->device}, {.context = sides->outer.context}};
  spargel_status status = solve(&job, count, b, x, refinements);
  spg_arena_free(&job.inner);
  spg_arena_free(&job.outer);
  return status;
}
