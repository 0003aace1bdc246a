/* Columns that may hold nothing but rounding errors. Scaling would make them look real.
 *
 * Such a column is faint: it is tiny beside the other entries of its rows. But so is a real column
 * in small units. Two things tell them apart. What cancellation leaves has only a few significant
 * bits; and a column of noise explains no more of b than chance would. */
#ifndef SPG_QR_NOISE_H
#define SPG_QR_NOISE_H

#include "direct/scaling.h"

/* Sets B's `values` to zero in the faint columns that cancellation has left. `type` is b's. */
spargel_status spg_clear_cancelled_columns(const spg_host_matrix *B, spargel_type type,
                                           double *values);

/* The same for the constant ones alone, and whether that leaves any. */
spargel_status spg_clear_cancelled_constants(const spg_host_matrix *B, spargel_type type,
                                             double *values, bool *has_others);

/* The columns that are no larger than the rounding errors of the others. */
typedef struct {
  spg_pool pool;
  int32_t count, *columns;
  double *norms;
} spg_faint_columns;

/* `faint` starts zeroed, and its pool needs freeing whatever this returns. */
spargel_status spg_find_faint_columns(const spg_host_matrix *B, spargel_type type,
                                      spg_faint_columns *faint);

/* Whether so many columns, which add this `share` of b to a fit, do more than noise could, when the
 * fit leaves this share of b in so many more equations than its rank. */
bool spg_is_significant(int64_t columns, double share, double residual, int64_t spare_equations,
                        spargel_type type);

#endif
