#include "direct/qr/verdict.h"

#include <float.h>
#include <math.h>

#include "direct/qr/noise.h"

#define UNSOLVED(format, ...)                                                                      \
  SPG_FAIL(SPARGEL_STAGNATION,                                                                     \
           "the solution for column %" PRId64 " of b (counting from 0) " format, column,           \
           __VA_ARGS__)

static double rounding_allowance(const spg_factors *F) {
  return spg_is_double(F->settings->type) ? 1e-10 : 1e-4;
}

/* Leaving out the dependent columns changes each by up to a tolerance that the caller chose. */
static double largest_backward_error(const spg_factors *F) {
  double dependent = (double)(F->B.by_row.cols - F->schedule.rank);
  return fmax(rounding_allowance(F), 2 * F->settings->tolerance * sqrt(dependent));
}

static const char *cause_of_error(const spg_factors *F, double error) {
  return !isfinite(error)  ? "x is out of its type's range"
         : spg_is_mixed(F) ? "A may be too ill-conditioned for factors in single precision"
         : F->settings->flags & SPARGEL_QR_DISCARD_Q
             ? "A may be too ill-conditioned to solve without Q"
             : "A may be too ill-conditioned, or x too small for its type";
}

/* Factors with scaled rows give the least weighted residual, or the least weighted x. Those that
 * have lost rank to heavy rows ignore the light ones. */
static bool is_spoiled_by_weights(const spg_factors *F, bool adjoint, bool consistent) {
  if (F->rows_scaled && !spg_is_invertible(F))
    return adjoint || !consistent;
  return F->hides_rank && !(adjoint && consistent);
}

/* The condition explains some error, as it would in a dense solver. */
static double largest_uncertainty(const spg_factors *F) {
  if (!spg_is_double(F->settings->type))
    return 1e-2;
  return fmin(fmax(1e-4, 4 * DBL_EPSILON / F->smallest), 0.1);
}

/* Rounding alone leaves more than the smaller share where a matrix is nearly singular. That is
 * allowed only if there is no choice of rank. */
double spg_largest_excess(const spg_factors *F, double relative_residual) {
  bool lenient = spg_is_invertible(F) || !spg_is_double(F->settings->type);
  return fmax(lenient ? 1e-2 : 1e-4, 1e-2 * fmin(relative_residual, 1));
}

static spargel_status check_size(const spg_factors *F, const spg_evidence *found, int64_t column) {
  if (found->faint_column >= 0 &&
      !spg_is_significant(1, found->faint_share, found->result.relative_residual,
                          F->B.by_row.rows - F->schedule.rank, F->settings->type))
    return UNSOLVED("rests on A's %s %" PRId64 ", which is as small as the others' rounding errors "
                    "and explains no more of b than noise would; turn scaling off to ignore it, or "
                    "give a tolerance for the rank to keep it",
                    F->B.conjugate ? "row" : "column", found->faint_column);
  if (found->basic_length > SPG_LONGEST_BASIC)
    return UNSOLVED(
        "is basic, but %s %.2g times as long as the shortest; ask for that one, or turn "
        "scaling off to prefer heavy columns",
        F->rank_in_doubt ? "may be" : "is", found->basic_length);
  if (found->sensitivity > 0.125)
    return UNSOLVED("is huge at A's light %s, where rounding errors could account for it; turn "
                    "scaling off to prefer the heavy ones",
                    F->B.conjugate ? "rows" : "columns");
  return SPARGEL_OK;
}

spargel_status spg_give_verdict(const spg_factors *F, const spg_evidence *found, int64_t column) {
  const spargel_qr_result *result = &found->result;
  const char *type = spargel_type_name(F->settings->type);
  bool consistent = found->scaled_residual <= rounding_allowance(F);
  bool spoiled = is_spoiled_by_weights(F, found->adjoint, consistent) && result->b_norm > 0;
  bool uncertain = !(found->uncertainty <= largest_uncertainty(F));
  if (F->settings->damping > 0 && (spoiled || uncertain))
    return UNSOLVED(
        "cannot be trusted: the damping may be too small to make up for A's lost rank in "
        "%s; raise it, or leave it out to get the shortest solution",
        type);
  if (spoiled)
    return UNSOLVED("cannot be trusted: A's %s differ so much in size that the small ones are lost "
                    "in %s; scale them, or give a tolerance for the rank to ignore them",
                    F->B.conjugate ? "columns" : "rows", type);
  if (!(result->backward_error <= largest_backward_error(F)))
    return UNSOLVED("has a backward error of %.2g; %s", result->backward_error,
                    cause_of_error(F, result->backward_error));
  /* No minimizer does worse than zero, even once it is rounded. */
  if (!found->is_least || result->relative_residual > 1.01)
    return UNSOLVED("has a residual of %.2g times b, which is not the least; A is nearly singular "
                    "in %s, and a larger tolerance for the rank may help, with scaling turned off "
                    "if A's small rows or columns are only noise",
                    result->relative_residual, type);
  if (F->rank_in_doubt && !consistent)
    return UNSOLVED("may not have the least residual, since A's rank is unclear in %s; give a "
                    "tolerance for it",
                    type);
  if (!found->shortest)
    return UNSOLVED("is not the shortest with the least residual: A's %s may differ too much in "
                    "size; the basic solution needs no such step",
                    F->B.conjugate ? "rows" : "columns");
  if (uncertain)
    return UNSOLVED("has a relative error of about %.2g: A's %s differ too much in size for %s",
                    found->uncertainty, F->B.conjugate ? "columns" : "rows", type);
  return check_size(F, found, column);
}
