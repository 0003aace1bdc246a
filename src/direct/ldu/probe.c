/* A solve with a pseudorandom b shows whether refinement converges, and estimates A's condition.
 * Where that is poor, inverse iteration looks for a null vector. Such a vector proves A singular
 * whatever the factors' own errors, and needs no tiny pivot. */
#include <math.h>

#include "backend/values.h"
#include "dense/passes.h"
#include "direct/ldu/solver.h"

enum { PLAIN_STEPS = 4, ALL_STEPS = 40, NULL_STEPS = 8 };

/* A random b may have this little of the direction that A shrinks most. */
#define UNLUCKY 0x1p-12

/* Odd numbers times the rows' sizes, so that every row has its share. */
static spargel_status solve_random(spg_equations *e, spg_refinement_goal goal) {
  spargel_context *context = e->outer.context;
  spg_array none = {0};
  spg_expr numbers = ex_shr(spg_hashed(ex_mod(ex_index(), e->shape.length), 1), 40);
  SPG_TRY(spg_fill_with(context, ex_or(numbers, ex_const(1)), e->spare, e->b));
  SPG_TRY(spg_combine_values(context, spg_plain_term(e->b, none),
                             spg_plain_term(e->side->row_sums[SPG_SCALED_COLUMNS], none), true,
                             e->b));
  SPG_TRY(spg_start_equations(e));
  return spg_refine_equations(e, goal);
}

static double amplification(const spg_equation *q) {
  return q->now.x[SPG_SCALED_COLUMNS] / q->first.r[SPG_SCALED_COLUMNS];
}

/* For b = 0: how far the scaled A is from a matrix for which x is a null vector. */
static double nullity_error(const spg_equation *q) {
  double error = q->now.r[SPG_SCALED_COLUMNS] / q->now.x[SPG_SCALED_COLUMNS];
  return isnormal(q->now.x[SPG_SCALED_COLUMNS]) && isfinite(error) ? error : INFINITY;
}

/* Rounding the entries explains half an epsilon, and the product with x adds its own errors. */
static double null_tolerance(const spg_equations *e) {
  return spg_epsilon_of(e->F->type) / 2 + 1.5 * DBL_EPSILON;
}

/* Refinement towards A x = 0 takes out of x all that is not in the null space. `errors` gets the
 * least that each item reached. */
static spargel_status seek_null_vectors(spg_equations *e, double *errors) {
  for (int64_t item = 0; item < e->count; item++) {
    e->host_multipliers[item] = 1 / e->equations[item].now.x[SPG_SCALED_COLUMNS];
    errors[item] = INFINITY;
  }
  SPG_TRY(spg_multiply_each(e, e->x, e->x));
  SPG_TRY(spg_zero(e->outer.context, e->b));
  SPG_TRY(spg_update_residuals(e));
  for (int step = 0;; step++) {
    bool gains = false;
    for (int64_t item = 0; item < e->count; item++) {
      double error = nullity_error(&e->equations[item]);
      gains |= error > null_tolerance(e) && error < errors[item] / 2;
      errors[item] = fmin(errors[item], error);
    }
    if (!gains || step == NULL_STEPS)
      return SPARGEL_OK;
    SPG_TRY(spg_correct_equations(e));
  }
}

static spargel_status fetch_null_vector(spg_equations *e, double *vector) {
  double error;
  SPG_TRY(spg_open_equations(e));
  SPG_TRY(solve_random(e, (spg_refinement_goal){0}));
  SPG_TRY(seek_null_vectors(e, &error));
  return spg_download(e->outer.context, e->x, vector);
}

/* Returns |u^T A v| / (|u|^T |A| |v|), the relative change of the entries that makes A singular. */
static double distance_by_entries(const spg_host_matrix *A, const double *u, const double *v) {
  spargel_type type = A->parts == 2 ? SPARGEL_CF64 : SPARGEL_F64;
  spg_complex total = {0};
  double sizes = 0;
  for (int32_t i = 0; i < A->by_row.rows; i++) {
    spg_complex row = {0}, weight = spg_value_at(u, type, i);
    for (int32_t k = A->by_row.offsets[i]; k < A->by_row.offsets[i + 1]; k++) {
      spg_complex term = spg_complex_multiply(spg_value_at(A->values, type, k),
                                              spg_value_at(v, type, A->by_row.columns[k]));
      term = spg_complex_multiply(weight, term);
      row = spg_complex_add(row, term);
      sizes += fabs(term.re) + fabs(term.im);
    }
    total = spg_complex_add(total, row);
  }
  return sizes == 0 ? 0 : hypot(total.re, total.im) / sizes;
}

/* A triangle or a long chain can be singular in norm, although no rounding of its own entries would
 * make it so. The left and the right null vector tell the two apart, whatever the scaling. */
static spargel_status confirm_singular(spg_ldu_solver *s, spg_pool *scratch) {
  double *vectors[2];
  for (int transposed = 0; transposed < 2; transposed++) {
    spg_equations e = {s->F, &s->truth, transposed, 1};
    SPG_NEW(scratch, vectors[transposed], (int64_t)s->A.by_row.rows * s->A.parts);
    spargel_status status = fetch_null_vector(&e, vectors[transposed]);
    spg_close_equations(&e);
    SPG_TRY(status);
  }
  SPG_TRY(spg_fetch_first_item(s));
  double distance = distance_by_entries(&s->A, vectors[1], vectors[0]);
  s->is_singular_only_in_norm = distance > fmax(0x1p-40, spg_epsilon_of(s->F->type));
  if (!s->is_singular_only_in_norm)
    s->health[0] = SPG_SINGULAR;
  return SPARGEL_OK;
}

/* Even unrefined, the factors must give a third of their digits. In single precision they cannot be
 * told from a singular A's once the residual stays large. */
static bool is_solved(const spg_equations *e, const spg_equation *q) {
  return q->error <= spg_good_error(e->F->type) &&
         q->unrefined_error <= cbrt(spg_epsilon_of(e->F->layout.type)) &&
         (spg_is_double(e->F->layout.type) || q->excess <= SPG_LARGEST_EXCESS);
}

/* GMRES costs every later solve, so only single precision, which saves elsewhere, may lean on it.
 */
static spargel_status judge_solutions(spg_ldu_solver *s, spg_equations *e, bool *are_solved,
                                      bool *any_suspect) {
  spg_refinement_goal goal = {spg_good_error(s->F->type) / 4, PLAIN_STEPS};
  double order = (double)e->shape.length;
  goal.most_steps = s->items > 1 && !spg_is_double(s->F->layout.type) ? ALL_STEPS : PLAIN_STEPS;
  SPG_TRY(solve_random(e, goal));
  goal.most_steps = ALL_STEPS;
  if (s->items == 1 && !spg_is_double(s->F->layout.type))
    SPG_TRY(spg_refine_by_gmres(e, goal, spg_unclaimed_bytes(s->settings, e->outer.context)));
  for (int64_t item = 0; item < s->items; item++) {
    double growth = amplification(&e->equations[item]);
    s->conditions[item] = growth * sqrt(order);
    are_solved[item] = is_solved(e, &e->equations[item]);
    *any_suspect |= s->health[item] == SPG_SOUND &&
                    (!are_solved[item] || growth * order * null_tolerance(e) > UNLUCKY);
  }
  return SPARGEL_OK;
}

static spargel_status probe(spg_ldu_solver *s, spg_equations *e, bool *may_be_singular) {
  bool *are_solved, any_suspect = false;
  double *errors;
  SPG_TRY(spg_open_equations(e));
  SPG_NEW(&e->pool, are_solved, s->items);
  SPG_NEW(&e->pool, errors, s->items);
  SPG_TRY(judge_solutions(s, e, are_solved, &any_suspect));
  if (!any_suspect)
    return SPARGEL_OK;
  SPG_TRY(seek_null_vectors(e, errors));
  for (int64_t item = 0; item < s->items; item++) {
    bool has_null_vector = errors[item] <= null_tolerance(e);
    if (s->health[item] != SPG_SOUND)
      continue;
    if (has_null_vector && s->items > 1)
      s->health[item] = SPG_SINGULAR; /* which it confirms or refutes once it is set apart */
    else if (!are_solved[item])
      s->health[item] = SPG_INACCURATE;
    *may_be_singular = has_null_vector && s->items == 1;
  }
  return SPARGEL_OK;
}

spargel_status spg_probe_ldu(spg_ldu_solver *s) {
  s->is_singular_only_in_norm = false;
  if (s->A.by_row.rows == 0 || (s->items == 1 && s->health[0] != SPG_SOUND))
    return SPARGEL_OK;
  spg_equations e = {s->F, &s->truth, false, 1};
  bool may_be_singular = false;
  spargel_status status = probe(s, &e, &may_be_singular);
  spg_close_equations(&e);
  if (status != SPARGEL_OK || !may_be_singular)
    return status;
  spg_pool scratch = {0};
  status = confirm_singular(s, &scratch);
  spg_pool_free(&scratch);
  return status;
}
