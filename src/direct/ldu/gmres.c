/* Refinement by flexible GMRES (Saad, 1993), which mends a few perturbed pivots in about as many
 * steps, and needs far less of factors in single precision than plain refinement does. It minimizes
 * the residual with A's rows equilibrated. */
#include "backend/values.h"
#include "dense/multivector.h"
#include "direct/ldu/equations.h"

enum { LONGEST_CYCLE = 30 };

typedef struct {
  spg_equations *e;
  spg_arena arena;
  int length;           /* the most steps of a cycle */
  spg_multivector V, Z; /* the orthonormal basis, and what the factors make of it */
  spg_array h, inverse_norm;
  /* The Hessenberg matrix by columns, once it is rotated to a triangle; and its right-hand side. */
  spg_complex R[LONGEST_CYCLE][LONGEST_CYCLE + 1], g[LONGEST_CYCLE + 1];
  spg_complex cosines[LONGEST_CYCLE];
  double sines[LONGEST_CYCLE];
} gmres;

static spargel_status weigh(const gmres *job, spg_array from, bool divides, spg_array to) {
  spg_term sums = spg_plain_term(job->e->side->row_sums[SPG_SCALED_COLUMNS], (spg_array){0});
  sums.divides = divides;
  return spg_combine_values(job->arena.context, spg_plain_term(from, (spg_array){0}), sums, true,
                            to);
}

/* Weighs basis vector k and makes it orthonormal to those before. `h` gets its k + 1 coefficients.
 */
static spargel_status orthonormalize(const gmres *job, int k, spg_array from, spg_complex *h) {
  spargel_context *context = job->arena.context;
  spg_array v = spg_column_of(job->V, k), coefficients = spg_array_slice(job->h, 0, k + 1);
  SPG_TRY(weigh(job, from, true, v));
  SPG_TRY(spg_orthogonalize(context, spg_column_range(job->V, 0, k), v, coefficients,
                            job->inverse_norm));
  SPG_TRY(spg_combine_values(context, (spg_term){v, .coefficient.stored = job->inverse_norm},
                             (spg_term){0}, false, v));
  return spg_download(context, coefficients, h);
}

static void rotate(spg_complex cosine, double sine, spg_complex *pair) {
  spg_complex a = pair[0], b = pair[1];
  spg_complex upper = spg_complex_multiply((spg_complex){cosine.re, -cosine.im}, a);
  spg_complex lower = spg_complex_multiply(cosine, b);
  pair[0] = (spg_complex){upper.re + sine * b.re, upper.im + sine * b.im};
  pair[1] = (spg_complex){lower.re - sine * a.re, lower.im - sine * a.im};
}

/* Returns false if column k adds nothing, or is not finite. */
static bool triangulate(gmres *job, int k) {
  spg_complex *column = job->R[k];
  for (int i = 0; i < k; i++)
    rotate(job->cosines[i], job->sines[i], column + i);
  double length = hypot(hypot(column[k].re, column[k].im), column[k + 1].re);
  if (!isnormal(length))
    return false;
  job->cosines[k] = (spg_complex){column[k].re / length, column[k].im / length};
  job->sines[k] = column[k + 1].re / length;
  job->g[k + 1] = (spg_complex){0};
  rotate(job->cosines[k], job->sines[k], column + k);
  rotate(job->cosines[k], job->sines[k], job->g + k);
  return true;
}

static spargel_status add_minimizer(gmres *job, int steps, spg_array x) {
  spg_complex *y = job->g;
  for (int k = steps - 1; k >= 0; k--) {
    y[k] = spg_complex_divide(y[k], job->R[k][k]);
    for (int i = 0; i < k; i++)
      y[i] = spg_complex_subtract(y[i], spg_complex_multiply(job->R[k][i], y[k]));
  }
  spg_array coefficients = spg_array_slice(job->h, 0, steps);
  SPG_TRY(spg_upload(job->arena.context, coefficients, y));
  return spg_block_add(job->arena.context, spg_column_range(job->Z, 0, steps),
                       spg_one_column(coefficients), spg_one_column(x));
}

static spg_array column_of(const spg_equations *e, spg_array vectors, int64_t column) {
  return spg_array_slice(vectors, column * e->shape.length, e->shape.length);
}

static spargel_status run_cycle(gmres *job, int64_t column, spg_refinement_goal goal) {
  const spg_equations *e = job->e;
  spg_equation *q = &e->equations[column];
  spg_array spare = spg_spare_columns(e, 1);
  SPG_TRY(orthonormalize(job, 0, column_of(e, e->r, column), job->g));
  double enough = job->g[0].re * fmax(goal.error / q->error / 16, 0x1p-40);
  int k = 0;
  for (; k < job->length && q->steps < goal.most_steps; k++) {
    if (!(hypot(job->g[k].re, job->g[k].im) > enough))
      break;
    q->steps++;
    SPG_TRY(weigh(job, spg_column_of(job->V, k), false, spare));
    SPG_TRY(spg_apply_factors(e, spare, spg_column_of(job->Z, k)));
    SPG_TRY(spg_zero(job->arena.context, spare));
    SPG_TRY(spg_add_products(e, 1, spg_column_of(job->Z, k), spare));
    SPG_TRY(orthonormalize(job, k + 1, spare, job->R[k]));
    if (!triangulate(job, k))
      break;
  }
  return add_minimizer(job, k, column_of(e, e->x, column));
}

static bool is_short(const spg_equation *q, spg_refinement_goal goal) {
  return q->error > 4 * goal.error && q->steps < goal.most_steps;
}

/* Where plain refinement has diverged, zero is the better start. */
static spargel_status discard_divergent(spg_equations *e, spg_refinement_goal goal) {
  bool any = false;
  for (int64_t j = 0; j < e->count; j++)
    if (is_short(&e->equations[j], goal) && e->equations[j].excess > 1) {
      SPG_TRY(spg_zero(e->outer.context, column_of(e, e->x, j)));
      any = true;
    }
  return any ? spg_update_residuals(e) : SPARGEL_OK;
}

static spargel_status iterate(gmres *job, spg_refinement_goal goal) {
  spg_equations *e = job->e;
  int64_t rows = e->shape.length;
  double *previous;
  SPG_NEW(&e->pool, previous, e->count);
  job->V = (spg_multivector){.rows = rows, .columns = job->length + 1, .stride = rows};
  job->Z = (spg_multivector){.rows = rows, .columns = job->length, .stride = rows};
  SPG_TRY(spg_arena_alloc(&job->arena, e->b.type, job->V.columns * rows, &job->V.values));
  SPG_TRY(spg_arena_alloc(&job->arena, e->b.type, job->Z.columns * rows, &job->Z.values));
  SPG_TRY(spg_arena_alloc(&job->arena, SPARGEL_CF64, job->length + 1, &job->h));
  SPG_TRY(spg_arena_alloc(&job->arena, SPARGEL_CF64, 1, &job->inverse_norm));
  SPG_TRY(discard_divergent(e, goal));
  for (bool first = true;; first = false) {
    bool any = false;
    for (int64_t j = 0; j < e->count; j++) {
      const spg_equation *q = &e->equations[j];
      if (!is_short(q, goal) || !(first || 2 * q->error < previous[j]))
        continue;
      previous[j] = q->error;
      any = true;
      SPG_TRY(run_cycle(job, j, goal));
    }
    if (!any)
      return SPARGEL_OK;
    SPG_TRY(spg_update_residuals(e));
  }
}

spargel_status spg_refine_by_gmres(spg_equations *e, spg_refinement_goal goal, int64_t bytes) {
  int64_t vector = e->shape.length * (int64_t)spargel_type_size(e->b.type);
  int64_t room = spg_min(bytes / 2, e->outer.context->info.largest_array_bytes) / vector - 1;
  bool needed = false;
  for (int64_t j = 0; j < e->count; j++)
    needed |= is_short(&e->equations[j], goal);
  if (!needed || room < 2)
    return SPARGEL_OK;
  gmres job = {e, {.context = e->outer.context}, (int)spg_min(room, LONGEST_CYCLE)};
  spargel_status status = iterate(&job, goal);
  spg_arena_free(&job.arena);
  return status;
}
