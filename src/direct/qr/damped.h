/* A matrix above a diagonal one with positive weights. It has full rank whatever the first has. */
#ifndef SPG_QR_DAMPED_H
#define SPG_QR_DAMPED_H

#include "direct/qr/factors.h"

/* Makes the pattern of B above a diagonal, and gives it zeroed values: B's, row by row, and then
 * the diagonal's. The rows that `omitted` marks, unless it is NULL, are left empty. */
spargel_status spg_stack_diagonal(spg_pool *pool, const spg_host_matrix *B, const bool *omitted,
                                  spg_host_matrix *stacked, double **values);

/* Sets those values, with the same weight all along the diagonal, if no row was omitted. */
void spg_fill_stacked(const spg_host_matrix *B, double weight, double *values);

/* R alone, in double precision, for the scaled B above small weights. Its inverse magnifies just
 * B's null space; or, if dense rows were split off, that of the other rows. */
typedef struct {
  spg_pool pool;
  spg_qr_settings settings;
  spg_factors factors; /* its columns have B's numbers */
} spg_damped;

/* Analyses, with a weight for each column of F's matrix. `damped` starts zeroed, and needs
 * spg_close_damped whatever this returns. */
spargel_status spg_open_damped(const spg_factors *F, const double *weights, spg_damped *damped);
spargel_status spg_factorize_damped(spg_damped *damped);
void spg_close_damped(spg_damped *damped);

#endif
