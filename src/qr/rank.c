/* The search for a scaling and a tolerance whose rank can be believed. Most matrices need only the
 * first attempt. */
#include <float.h>
#include <math.h>

#include "qr/condition.h"

static bool in_double(const spg_factors *F) {
  return spg_is_double(F->settings->sides.inner_type);
}

/* A singular value below this may be rounding alone. */
static double noise_level(const spg_factors *F) {
  return 4 * (in_double(F) ? DBL_EPSILON : FLT_EPSILON);
}

/* In single precision the usual bound, which grows with the size, would soon reach 1. */
double spg_first_tolerance(const spg_factors *F) {
  double size = (double)F->B.by_row.rows + F->B.by_row.cols;
  if (F->settings->tolerance != 0)
    return fmax(F->settings->tolerance, 0);
  return in_double(F) ? 20 * size * DBL_EPSILON : 20 * sqrt(size) * FLT_EPSILON;
}

/* A singular matrix can have no small pivot. One that is all but singular is still worth solving if
 * refinement converges on it. */
static spargel_status check_invertible(const spg_factors *F, bool *invertible) {
  double smallest = 1, rate = 1;
  *invertible = spg_has_full_rank(F);
  if (*invertible && F->settings->tolerance == 0)
    SPG_TRY(spg_estimate_smallest(F, &smallest));
  if (smallest <= noise_level(F) && F->schedule.keep_q)
    SPG_TRY(spg_test_refinement(F, &rate));
  *invertible = *invertible && (smallest > noise_level(F) || rate < 0.25);
  return SPARGEL_OK;
}

/* An ill-conditioned matrix, such as a long chain in a dissected order, has pivots below the usual
 * tolerance and yet well above the noise. */
static spargel_status try_lower_tolerance(spg_factors *F, spg_scaling_kind kind, bool *retried,
                                          bool *invertible) {
  double ratio = 1;
  if (F->schedule.keep_q)
    SPG_TRY(spg_test_null_space(F, &ratio));
  if (!(ratio > noise_level(F)))
    return SPARGEL_OK;
  *retried = true;
  SPG_TRY(spg_attempt(F, kind, noise_level(F)));
  return check_invertible(F, invertible);
}

/* For a square matrix that has lost rank. Scaled rows would change which residual is least, so
 * they serve only where there is none. If nothing helps, the first factors are made again. */
static spargel_status seek_full_rank(spg_factors *F, bool *invertible) {
  enum { BALANCED_BITS = 4 };
  spg_scaling_kind first = spg_first_scaling(F), kind = first;
  bool retried = first == SPG_SCALE_COLUMNS && spg_row_imbalance(&F->B) > BALANCED_BITS;
  if (retried) {
    SPG_TRY(spg_attempt(F, kind = SPG_SCALE_BOTH, spg_first_tolerance(F)));
    SPG_TRY(check_invertible(F, invertible));
  }
  if (!spg_has_full_rank(F) && F->settings->tolerance == 0)
    SPG_TRY(try_lower_tolerance(F, kind, &retried, invertible));
  return retried && !*invertible ? spg_attempt(F, first, spg_first_tolerance(F)) : SPARGEL_OK;
}

/* Small pivots magnify the rounding errors in later ones, so a dependent column can pass the test.
 * The columns that passed are then singular, and a larger tolerance finds the one at fault. */
static spargel_status seek_sound_basis(spg_factors *F) {
  enum { GROWTH = 64 };
  double first = spg_first_tolerance(F), largest = in_double(F) ? 1e-6 : 1e-2, smallest;
  SPG_TRY(spg_estimate_smallest(F, &smallest));
  while (smallest <= noise_level(F) && F->options.tolerance < largest) {
    SPG_TRY(spg_attempt(F, spg_first_scaling(F), fmin(F->options.tolerance * GROWTH, largest)));
    SPG_TRY(spg_estimate_smallest(F, &smallest));
  }
  bool in_vain = smallest <= noise_level(F) && F->options.tolerance != first;
  return in_vain ? spg_attempt(F, spg_first_scaling(F), first) : SPARGEL_OK;
}

static spargel_status find_best_attempt(spg_factors *F) {
  bool square = F->B.by_row.rows == F->B.by_row.cols, invertible = false;
  SPG_TRY(spg_attempt(F, spg_first_scaling(F), spg_first_tolerance(F)));
  if (square)
    SPG_TRY(check_invertible(F, &invertible));
  if (square && !invertible && F->rank_bound == F->B.by_row.cols)
    SPG_TRY(seek_full_rank(F, &invertible));
  int harmless_bits = spg_is_double(F->settings->type) ? 16 : 8;
  F->lopsided = invertible && spg_row_imbalance(&F->B) > harmless_bits;
  if (invertible || F->settings->tolerance != 0)
    return SPARGEL_OK;
  return seek_sound_basis(F);
}

spargel_status spg_factorize(spg_factors *F) {
  spargel_status status = find_best_attempt(F);
  if (status != SPARGEL_OK)
    spg_drop_factors(F);
  F->factorized = status == SPARGEL_OK;
  return status;
}
