/* Whether the columns that a factorization took for independent are a sound basis, and how to make
 * them one. */
#ifndef SPG_QR_BASIS_H
#define SPG_QR_BASIS_H

#include "direct/qr/condition.h"

/* Scaled singular values up to this may be the rounding errors in A's own values. */
double spg_noise_level(const spg_factors *F);

/* Those from there up to this may be taken either way. */
double spg_doubt_level(const spg_factors *F);

/* What rounding errors in the factorization can leave of a dependent column, as a rule. */
double spg_rounding_bound(const spg_factors *F, bool in_double);

/* The size of coefficient above which another basis is sought. A basic solution loses as many
 * digits as they have. */
#define SPG_LARGEST_GROWTH 0x1p13 /* for arithmetic in double precision */
double spg_largest_growth(const spg_factors *F);

/* Sets F->smallest, and says whether the basis' own smallest singular value is above `floor`. */
spargel_status spg_test_independence(spg_factors *F, double floor, bool *independent);

/* Whether a column of B takes part in null vectors by more than rounding errors. */
static inline bool spg_is_in_null_space(const spg_factors *F, int32_t column) {
  return F->null_sizes[column] > spg_noise_level(F);
}

/* Whether the other columns are as near to the basis' range as dependent ones should be. */
bool spg_spans_the_rest(const spg_factors *F, const spg_null_test *test);

/* Factorizes again, with other columns last or another tolerance, until the basis is independent,
 * spans the rest, and gives them with moderate coefficients. If the first two cannot be had, it
 * sets F->rank_in_doubt. F has factors in double precision, with this kind of scaling. */
spargel_status spg_mend_basis(spg_factors *F, spg_scaling_kind kind);

/* For factors of B's sparse rows, before the dense ones are added. It takes columns out of their
 * basis until that is independent, and leaves it to the update to take any back. */
spargel_status spg_mend_sparse_basis(spg_factors *F, spg_scaling_kind kind);

#endif
