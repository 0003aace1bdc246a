/* What a few solves tell about the factors. All is measured on the scaled matrix. The "basis" is
 * its independent columns, and R11 is their triangle of R. */
#ifndef SPG_QR_CONDITION_H
#define SPG_QR_CONDITION_H

#include "direct/qr/factors.h"

/* Estimates R11's smallest singular value from above. It is 0 if R11's inverse overflows. */
spargel_status spg_estimate_smallest(const spg_factors *F, double *smallest);

/* The largest share of an error that a step of refinement leaves. It is small only if R11's
 * smallest singular value is the basis' own, and no product of rounding errors. The steps go
 * through R^H R, unless `through_q` and Q is kept. */
spargel_status spg_test_refinement(const spg_factors *F, bool through_q, double *rate);
#define SPG_SLOWEST_REFINEMENT 0.25 /* that still counts as small */

/* Sets F->null_test and F->null_sizes, unless they are those of the present factors. */
spargel_status spg_test_null_space(spg_factors *F);

/* A smaller coefficient would make a poor pivot for an exchange of columns. */
#define SPG_LEAST_PIVOT 0x1p-10

/* The exponent of the largest scale of a dependent column. */
int spg_heaviest_dependent(const spg_factors *F);

/* The coefficient of the basis' column at `place`, with B's columns unscaled and the heaviest
 * dependent one as the unit; or 0 if it is too small for an exchange. */
double spg_coefficient_as_given(const spg_factors *F, int heaviest, int64_t place, double scaled);

#endif
