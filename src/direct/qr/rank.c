/* The search for a precision, a scaling and a basis whose rank can be believed. Most matrices need
 * only the first attempt. */
#include <float.h>
#include <math.h>

#include "direct/qr/basis.h"

/* Rows that differ by this many bits can hide a direction from the test of a null vector; or, in
 * double precision, hide each other from a norm. */
enum { HIDING_BITS = 10, BADLY_SCALED_BITS = 16 };

/* This is only a first guess, which spg_mend_basis checks both ways. Its cap keeps a real column
 * from being lost among thousands of dependent ones. */
double spg_default_tolerance(const spg_factors *F) {
  if (!spg_in_double(F))
    return spg_rounding_bound(F, false);
  return fmax(fmin(spg_rounding_bound(F, true), 0x1p-36), 4 * spg_noise_level(F));
}

double spg_first_tolerance(const spg_factors *F) {
  return F->settings->tolerance != 0 ? fmax(F->settings->tolerance, 0) : spg_default_tolerance(F);
}

static spargel_status attempt_afresh(spg_factors *F, spg_scaling_kind kind) {
  spg_forget_deferred(F);
  return spg_attempt(F, kind, spg_first_tolerance(F));
}

/* A square system has only one reading, so it is worth solving even if it is nearer to singular
 * than the noise level. Refinement vouches for factors that are no more precise than A. But scaled
 * rows overrule the matrix as given only if they leave no doubt. */
static double floor_for_inverse(const spg_factors *F) {
  if (F->settings->tolerance != 0)
    return F->settings->tolerance;
  if (F->rows_scaled && spg_is_double(F->settings->type))
    return spg_doubt_level(F);
  return spg_is_double(F->settings->type) ? DBL_EPSILON
         : spg_in_double(F)               ? spg_noise_level(F)
                                          : FLT_EPSILON;
}

static spargel_status check_invertible(spg_factors *F, bool *invertible) {
  *invertible = spg_is_invertible(F);
  return *invertible ? spg_test_independence(F, floor_for_inverse(F), invertible) : SPARGEL_OK;
}

/* An ill-conditioned matrix, such as a long chain in a dissected order, has pivots below the first
 * tolerance and yet well above the noise. */
static spargel_status try_lower_tolerance(spg_factors *F, spg_scaling_kind kind, bool *retried,
                                          bool *invertible) {
  double lowest =
      4 * (spg_in_double(F) && spg_is_double(F->settings->type) ? DBL_EPSILON : FLT_EPSILON);
  SPG_TRY(spg_test_null_space(F));
  spg_null_test test = F->null_test;
  if (!(test.residual > lowest * test.norm))
    return SPARGEL_OK;
  *retried = true;
  SPG_TRY(spg_attempt(F, kind, lowest));
  return check_invertible(F, invertible);
}

/* Before and after the columns are scaled, since either can conceal it. It is first asked for while
 * the rows are not scaled. */
static int row_imbalance(spg_factors *F) {
  if (F->scaled_row_bits < 0)
    F->scaled_row_bits = spg_scaled_row_bits(&F->B, F->scaling.columns);
  return (int)spg_max(F->lines.row_bits, F->scaled_row_bits);
}

/* In double precision, rows that are any nearer in size can only hide a singular value that is
 * small however they are scaled. */
static bool rows_may_hide_rank(spg_factors *F) {
  bool in_double = spg_in_double(F) && spg_is_double(F->settings->type);
  return spg_first_scaling(F) == SPG_SCALE_COLUMNS && row_imbalance(F) > (in_double ? 20 : 4);
}

/* For a square matrix that has lost rank. Scaled rows change nothing where no residual is left. If
 * nothing helps, the first factors are made again. */
static spargel_status seek_full_rank(spg_factors *F, bool *invertible) {
  spg_scaling_kind first = spg_first_scaling(F), kind = first;
  bool retried = rows_may_hide_rank(F);
  if (retried) {
    SPG_TRY(attempt_afresh(F, kind = SPG_SCALE_BOTH));
    SPG_TRY(check_invertible(F, invertible));
  }
  if (!spg_has_full_rank(F) && F->settings->tolerance == 0)
    SPG_TRY(try_lower_tolerance(F, kind, &retried, invertible));
  return retried && !*invertible ? attempt_afresh(F, first) : SPARGEL_OK;
}

static spargel_status seek_inverse(spg_factors *F, bool *invertible) {
  const spg_pattern *B = &F->B.by_row;
  SPG_TRY(attempt_afresh(F, spg_first_scaling(F)));
  SPG_TRY(check_invertible(F, invertible));
  if (!*invertible && B->rows == B->cols && F->rank_bound == B->cols)
    SPG_TRY(seek_full_rank(F, invertible));
  return SPARGEL_OK;
}

/* Starts from the order and the tolerance that were found with another scaling. */
static spargel_status rescale(spg_factors *F, spg_scaling_kind kind, double tolerance) {
  SPG_TRY(spg_attempt(F, kind, tolerance));
  return spg_mend_basis(F, kind);
}

/* Scaled rows change which residual is least, so they are kept only if they show a higher rank.
 * Even then they are of no use for a wide A, whose shortest solution they would change. */
static spargel_status seek_hidden_rank(spg_factors *F) {
  int64_t rank = F->schedule.rank;
  double tolerance = F->options.tolerance;
  SPG_TRY(rescale(F, SPG_SCALE_BOTH, tolerance));
  int64_t true_rank = F->smallest > spg_doubt_level(F) ? F->schedule.rank : rank;
  if (true_rank > rank && !F->B.conjugate)
    return SPARGEL_OK;
  SPG_TRY(rescale(F, SPG_SCALE_COLUMNS, tolerance));
  F->hides_rank = true_rank > F->schedule.rank;
  F->rank_in_doubt |= F->hides_rank;
  return SPARGEL_OK;
}

/* A norm can miss light rows only if they are light as given, or make R ill conditioned. */
static bool is_badly_scaled(spg_factors *F) {
  int bits = spg_is_double(F->settings->type) ? BADLY_SCALED_BITS : BADLY_SCALED_BITS / 2;
  bool look_closer = !spg_is_invertible(F) && F->smallest < ldexp(1, -bits);
  return (look_closer ? row_imbalance(F) : F->lines.row_bits) > bits;
}

/* Whether factors in single precision, of a matrix that they cannot invert, have the rank that
 * double precision would find, and can be refined to its solutions. */
static spargel_status check_single_precision(spg_factors *F, bool *enough) {
  double given = F->settings->tolerance;
  SPG_TRY(spg_test_independence(F, fmax(given, 0x1p-16), enough));
  if (!*enough || spg_has_full_rank(F))
    return SPARGEL_OK;
  SPG_TRY(spg_test_null_space(F));
  spg_null_test test = F->null_test;
  double largest = given ? INFINITY : fmax(spg_rounding_bound(F, true), 4 * spg_noise_level(F));
  *enough = spg_spans_the_rest(F, &test) && test.residual <= largest &&
            test.growth <= spg_largest_growth(F) && test.growth_as_given <= SPG_LARGEST_GROWTH &&
            row_imbalance(F) <= HIDING_BITS;
  return SPARGEL_OK;
}

static spargel_status find_best_attempt(spg_factors *F) {
  bool settled;
  F->rank_in_doubt = F->hides_rank = false;
  SPG_TRY(seek_inverse(F, &settled));
  if (!settled && !spg_in_double(F)) {
    SPG_TRY(check_single_precision(F, &settled));
    if (!settled) {
      spg_drop_factors(F);
      F->settings = F->settings->in_double;
      SPG_TRY(seek_inverse(F, &settled));
    }
  }
  if (settled || F->settings->tolerance < 0)
    return SPARGEL_OK;
  int64_t rank_bound = F->rank_bound;
  SPG_TRY(spg_mend_basis(F, spg_first_scaling(F)));
  bool may_hide = F->schedule.rank < rank_bound && F->settings->tolerance == 0 &&
                  rows_may_hide_rank(F) && row_imbalance(F) > HIDING_BITS;
  return may_hide ? seek_hidden_rank(F) : SPARGEL_OK;
}

static bool update_falls_short(const spg_factors *F) {
  return F->update.is_inaccurate || F->update.is_incomplete;
}

/* Where the update for dense rows falls short, or may be what leaves the rank in doubt, B is
 * factorized whole if it fits. */
static spargel_status find_best_splitting(spg_factors *F) {
  spg_set_splitting(F, SPG_SPLIT_IF_IT_PAYS);
  SPG_TRY(find_best_attempt(F));
  bool in_doubt = F->analysis.dense_rows > 0 && F->rank_in_doubt && !F->hides_rank;
  if (!update_falls_short(F) && !in_doubt)
    return SPARGEL_OK;
  spg_set_splitting(F, SPG_SPLIT_NEVER);
  spargel_status status = find_best_attempt(F);
  if (status != SPARGEL_OUT_OF_MEMORY)
    return status;
  spg_set_splitting(F, SPG_SPLIT_IF_IT_PAYS);
  status = find_best_attempt(F);
  F->rank_in_doubt = true;
  return status;
}

spargel_status spg_factorize(spg_factors *F) {
  F->smallest = 0;
  F->lines = spg_measure_lines(&F->B);
  F->scaled_row_bits = -1;
  spargel_status status = find_best_splitting(F);
  if (status == SPARGEL_OK && !spg_has_full_rank(F))
    status = spg_test_null_space(F);
  if (status == SPARGEL_OK)
    F->badly_scaled = is_badly_scaled(F);
  else
    spg_drop_factors(F);
  F->factorized = status == SPARGEL_OK;
  return status;
}
