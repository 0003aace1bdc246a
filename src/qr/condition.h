/* Second opinions on the rank. A pivot bounds the smallest singular value only from above, and it
 * may be far above. All sizes are those of the scaled matrix, whose columns have norms near 1. */
#ifndef SPG_QR_CONDITION_H
#define SPG_QR_CONDITION_H

#include "qr/factors.h"

/* Estimates the smallest singular value of the independent columns. */
spargel_status spg_estimate_smallest(const spg_factors *F, double *smallest);

/* |B v| / |v| for a v that the dependent columns say is in the null space. Needs Q. */
spargel_status spg_test_null_space(const spg_factors *F, double *ratio);

/* The most of an error that a step of refinement leaves, over a few steps; about 1 if B is
 * singular, or a NaN. Needs Q, and full rank. */
spargel_status spg_test_refinement(const spg_factors *F, double *rate);

#endif
