/* Without pivoting, a column is found dependent only on those before it (Heath's method). That
 * misses a null vector whose last element is tiny, and it can keep columns that are all but
 * dependent. Both are mended by moving the columns at which such vectors are largest to the end,
 * where their pivots show the truth: see Chan (1987), and Foster and Davis (2013). */
#include "direct/qr/basis.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "direct/qr/damped.h"
#include "direct/qr/subset.h"

enum { LOCAL_ROUNDS = 2, MOST_ROUNDS = 64, MOST_EXCHANGES = 8, MOST_LOWERINGS = 4 };
enum { FIRST_WIDTH = 16, WIDEST = 256, MOST_VALUES = 1 << 25 }; /* of a sketch */

typedef struct {
  spg_factors *F;
  spg_pool pool;
  spg_subset leaving, entering; /* the basis; the second only for an exchange */
  spg_damped damped;            /* if it stands in for F in this round */
  double tolerance;             /* for the next attempt */
  bool may_raise;               /* that tolerance */
  bool as_given;                /* an exchange is to lower the coefficients as given */
  int exchanges, light_exchanges, lowerings;
} mender;

double spg_noise_level(const spg_factors *F) {
  return spg_is_double(F->settings->type) ? 16 * DBL_EPSILON : 4 * FLT_EPSILON;
}

double spg_doubt_level(const spg_factors *F) {
  return (spg_is_double(F->settings->type) ? 64 : 16) * spg_noise_level(F);
}

/* In single precision the usual bound, which grows with the size, would soon reach 1. */
double spg_rounding_bound(const spg_factors *F, bool in_double) {
  double size = (double)F->B.by_row.rows + F->B.by_row.cols;
  return in_double ? 20 * size * DBL_EPSILON : 20 * sqrt(size) * FLT_EPSILON;
}

spargel_status spg_test_independence(spg_factors *F, double floor, bool *independent) {
  double rate = 0;
  SPG_TRY(spg_estimate_smallest(F, &F->smallest));
  if (F->smallest > floor && F->smallest <= spg_rounding_bound(F, spg_in_double(F)))
    SPG_TRY(spg_test_refinement(F, true, &rate));
  *independent = F->smallest > floor && rate < SPG_SLOWEST_REFINEMENT && !F->update.is_inaccurate;
  return SPARGEL_OK;
}

bool spg_spans_the_rest(const spg_factors *F, const spg_null_test *test) {
  return test->residual <= fmax(spg_doubt_level(F), F->settings->tolerance) * test->norm;
}

/* The inverse of a long chain overflows, or its largest directions drown the rest. That of the
 * damped matrix has the same large directions, all of one size. Heavy weights keep the dependent
 * columns out of it. */
static spargel_status sketch_damped(mender *job, spg_pool *scratch, const spg_sketch *sketch) {
  const spg_factors *F = job->F;
  if (!job->damped.factors.factorized) {
    double *weights;
    SPG_NEW(scratch, weights, sketch->rows);
    for (int32_t j = 0; j < sketch->rows; j++)
      weights[F->analysis.column_order[j]] = F->r_slots[j] < 0 ? 0.5 : 4 * DBL_EPSILON;
    SPG_TRY(spg_open_damped(F, weights, &job->damped));
    SPG_TRY(spg_factorize_damped(&job->damped));
  }
  SPG_TRY(spg_sketch_inverse(&job->damped.factors, sketch));
  for (int32_t j = 0; j < sketch->rows; j++)
    if (F->r_slots[j] < 0)
      memset(spg_sketch_row(sketch, F->analysis.column_order[j]), 0,
             sizeof(double) * sketch->width * sketch->parts);
  return SPARGEL_OK;
}

/* Chooses the columns that are within the tolerance of the rest of the basis. If there is none,
 * though the basis is dependent, the default tolerance rises. A basis that is singular outright
 * also gives up those that are somewhat further, or their rounding errors would hide the others'
 * pivots. */
static spargel_status choose_dependent(mender *job, spg_pool *scratch, const spg_sketch *sketch) {
  const spg_factors *F = job->F;
  SPG_TRY(F->smallest > 0x1p-20 * DBL_EPSILON ? spg_sketch_inverse(F, sketch)
                                              : sketch_damped(job, scratch, sketch));
  double distance = 1 / spg_longest_sketch_row(sketch);
  if (job->may_raise && 4 * distance > job->tolerance) {
    job->tolerance = fmin(4 * distance, 0x1p-4);
    job->lowerings = job->lowerings ? MOST_LOWERINGS : 0;
  }
  double reach = F->smallest < DBL_EPSILON
                     ? fmax(fmin(0x1p10 * job->tolerance, 0x1p-26), job->tolerance)
                     : job->tolerance;
  return spg_choose_subset(&F->B.by_row, sketch, 1 / reach, &job->leaving);
}

double spg_largest_growth(const spg_factors *F) {
  return spg_is_double(F->settings->type) ? SPG_LARGEST_GROWTH : 0x1p8;
}

/* Chooses the columns with large coefficients. Those as given show a light column in the basis,
 * where a heavy one could be. It makes a basic solution long, and the projection on the null space
 * ill conditioned. */
static spargel_status choose_leaving(mender *job, spg_pool *scratch, const spg_sketch *sketch) {
  double growth = job->as_given ? SPG_LARGEST_GROWTH : spg_largest_growth(job->F);
  SPG_TRY(spg_sketch_coefficients(job->F, job->as_given, sketch));
  return spg_choose_subset(&job->F->B.by_row, sketch, growth / 4, &job->leaving);
}

/* Left to the order, the first dependent column that has any coefficient for a leaving one would
 * take its place, however small that is. */
static spargel_status choose_entering(mender *job, spg_pool *scratch, const spg_sketch *sketch) {
  SPG_TRY(spg_find_coefficients(job->F, job->leaving.columns, job->as_given, sketch));
  return spg_choose_pivots(sketch, &job->entering);
}

typedef spargel_status choice(mender *job, spg_pool *scratch, const spg_sketch *sketch);

static spargel_status choose_at_width(mender *job, choice *choose, int32_t width) {
  spg_pool scratch = {0};
  spg_sketch sketch;
  spargel_status status = spg_open_sketch(&scratch, job->F, width, &sketch);
  if (status == SPARGEL_OK)
    status = choose(job, &scratch, &sketch);
  spg_pool_free(&scratch);
  return status;
}

static bool can_afford(const spg_factors *F, int64_t width) {
  return width <= WIDEST && width * F->B.by_row.cols * F->B.parts <= MOST_VALUES;
}

/* A wider sketch is cheaper than another round. */
static spargel_status choose_by(mender *job, choice *choose) {
  int32_t width = FIRST_WIDTH;
  spargel_status status = choose_at_width(job, choose, width);
  while (status == SPARGEL_OK && job->leaving.incomplete && can_afford(job->F, width *= 2))
    status = choose_at_width(job, choose, width);
  spg_close_damped(&job->damped);
  return status;
}

static spargel_status plan_exchange(mender *job, bool as_given) {
  job->as_given = as_given;
  SPG_TRY(choose_by(job, choose_leaving));
  int32_t count = job->leaving.count;
  return count > 0 && can_afford(job->F, count) ? choose_at_width(job, choose_entering, count)
                                                : SPARGEL_OK;
}

/* Judges the factors, and sets the subsets and the tolerance for the next attempt. */
static spargel_status plan_round(mender *job) {
  spg_factors *F = job->F;
  double given = F->settings->tolerance;
  bool independent;
  job->leaving.count = job->entering.count = 0;
  SPG_TRY(spg_test_independence(F, given ? given : spg_noise_level(F), &independent));
  F->rank_in_doubt = !independent && given == 0;
  if (F->update.is_inaccurate && F->smallest > fmax(given, spg_rounding_bound(F, true)))
    return SPARGEL_OK; /* the basis is not to blame */
  if (!independent)
    return choose_by(job, choose_dependent);
  if (spg_has_full_rank(F))
    return SPARGEL_OK;
  SPG_TRY(spg_test_null_space(F));
  spg_null_test test = F->null_test;
  F->rank_in_doubt = !spg_spans_the_rest(F, &test) && given == 0;
  if (F->rank_in_doubt && job->lowerings++ < MOST_LOWERINGS)
    job->tolerance = fmax(fmin(job->tolerance, test.residual) / 4, spg_noise_level(F));
  else if (test.growth > spg_largest_growth(F) && job->exchanges++ < MOST_EXCHANGES)
    return plan_exchange(job, false);
  else if (test.growth_as_given > SPG_LARGEST_GROWTH && job->light_exchanges++ < MOST_EXCHANGES)
    return plan_exchange(job, true);
  return SPARGEL_OK;
}

/* Whether these columns are the last to have been deferred already. */
static bool repeats_last_round(const spg_factors *F, const spg_subset *subset) {
  int32_t deferred = F->options.deferred_count;
  for (int32_t k = 0; k < subset->count; k++)
    if (k >= deferred || F->deferred[deferred - 1 - k] != subset->columns[k])
      return false;
  return true;
}

static bool has_column(const spg_subset *subset, int32_t column) {
  for (int32_t k = 0; k < subset->count; k++)
    if (subset->columns[k] == column)
      return true;
  return false;
}

/* A column is found dependent only once its whole null vector has gone by. So an exchange can push
 * the next dependent column back into the basis, and that the next. Deferring all but those that
 * are to enter ends this. */
static void add_dependent_columns(mender *job) {
  const spg_factors *F = job->F;
  for (int32_t place = F->B.by_row.cols - 1; place >= 0; place--) {
    int32_t column = F->analysis.column_order[place];
    if (F->r_slots[place] < 0 && spg_row_length(&F->B.by_column, column) > 0 &&
        !has_column(&job->entering, column))
      job->leaving.columns[job->leaving.count++] = column;
  }
}

/* Sets the order and the tolerance, unless they are those of the present factors. */
static spargel_status prepare_attempt(mender *job, int round, bool *changed) {
  spg_factors *F = job->F;
  bool reorders = !repeats_last_round(F, &job->leaving);
  *changed = reorders || job->tolerance != F->options.tolerance;
  F->options.tolerance = job->tolerance;
  if (!reorders)
    return SPARGEL_OK;
  if (round >= LOCAL_ROUNDS)
    add_dependent_columns(job);
  return spg_defer_columns(F, job->leaving.columns, job->leaving.count);
}

static spargel_status mend(mender *job, spg_scaling_kind kind) {
  spg_factors *F = job->F;
  SPG_NEW(&job->pool, job->leaving.columns, F->B.by_row.cols);
  SPG_NEW(&job->pool, job->entering.columns, WIDEST);
  for (int round = 0;; round++) {
    SPG_TRY(plan_round(job));
    bool changed = false;
    if (round < MOST_ROUNDS)
      SPG_TRY(prepare_attempt(job, round, &changed));
    if (!changed)
      return SPARGEL_OK;
    SPG_TRY(spg_attempt(F, kind, job->tolerance));
  }
}

spargel_status spg_mend_basis(spg_factors *F, spg_scaling_kind kind) {
  mender job = {F, .tolerance = F->options.tolerance, .may_raise = F->settings->tolerance == 0};
  spargel_status status = mend(&job, kind);
  spg_pool_free(&job.pool);
  return status;
}

static spargel_status mend_sparse(mender *job, spg_scaling_kind kind) {
  enum { MOST_SPARSE_ROUNDS = 8 };
  spg_factors *F = job->F;
  double usual = spg_default_tolerance(F);
  double floor = job->tolerance > 0 ? fmin(job->tolerance, usual) : usual;
  job->tolerance = fmax(job->tolerance, floor);
  SPG_NEW(&job->pool, job->leaving.columns, F->B.by_row.cols);
  for (int round = 0; round < MOST_SPARSE_ROUNDS; round++) {
    SPG_TRY(spg_estimate_smallest(F, &F->smallest));
    if (F->smallest > floor)
      break;
    SPG_TRY(choose_by(job, choose_dependent));
    bool changed;
    SPG_TRY(prepare_attempt(job, round, &changed));
    if (!changed)
      break;
    SPG_TRY(spg_factorize_fronts(F, kind, job->tolerance));
  }
  return SPARGEL_OK;
}

spargel_status spg_mend_sparse_basis(spg_factors *F, spg_scaling_kind kind) {
  spg_analysis_options before = F->options;
  mender job = {F, .tolerance = before.tolerance, .may_raise = true};
  F->options.splitting = SPG_SPLIT_ALWAYS;
  spargel_status status = mend_sparse(&job, kind);
  F->options.splitting = before.splitting;
  F->options.tolerance = before.tolerance;
  spg_pool_free(&job.pool);
  return status;
}
