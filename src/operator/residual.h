/* The true residual, b - A x, in the outer precision, which is double. */
#ifndef SPG_OPERATOR_RESIDUAL_H
#define SPG_OPERATOR_RESIDUAL_H

#include "operator/lines.h"
#include "operator/operator.h"
#include "operator/precisions.h"

/* A vector that is scale * scaled. The scale is a power of two that brings the largest element near
 * 1, so that squares neither overflow nor vanish. */
typedef struct {
  spg_array scaled;
  double scale;
  double norm; /* infinite if any element is not finite */
} spg_measured;

/* So that nothing underflows, the vectors are in units of b_scale, and A in A^H r is the inner,
 * scaled one. */
typedef struct {
  const spg_precisions *precisions;
  int64_t rows, cols;
  double damping;
  spg_array b; /* absent for zeros */
  double b_scale;
  double norm;         /* of r, before any row is left out */
  spg_measured r;      /* with damping, -damping * x follows b - A x */
  spg_measured normal; /* A^H r; only for least squares */
  spg_array wide_x;    /* x, if it must be widened or scaled first */
  spg_array wide_r;    /* likewise r, for A^H r with an A near the ends of the range */

  /* Where lines are uneven, these are r and A^H r times their weights. */
  spg_lines row_sizes, column_sizes;
  spg_measured by_rows, by_columns;
  /* For least squares with uneven rows: about what the norm of A^H r, or else of by_columns, would
   * be if its terms did not cancel. */
  double uncancelled;

  /* An A that accumulates works in the outer precision. Any other is applied on the device and in
   * b's type, through these vectors. */
  spg_operator *A;
  spg_array asked, answered, answer;
} spg_residual;

/* Allocates the vectors that every system needs, from the device's arena and the outer precision's.
 * `type` is b's. The residual's precisions, shape, damping and A must be set. */
spargel_status spg_allocate_residual(spg_residual *residual, spg_arena *device_arena,
                                     spg_arena *outer, spargel_type type, bool least_squares);

/* y += sign * A * x, or sign * A^H * x, for outer vectors in double precision. */
spargel_status spg_add_product(const spg_residual *residual, bool adjoint, spg_array y, double sign,
                               spg_array x);

/* Makes the operator that multiplies such vectors by the inner, scaled A. It follows the residual,
 * which must outlive it, with no update. */
spargel_status spg_outer_operator(const spg_residual *residual, spg_operator **op);

/* Computes the residual of x. The first call for each b must have an absent x, which stands for
 * zero; it sets b_scale. Waits. */
spargel_status spg_update_residual(spg_residual *residual, spg_array x);

/* Sets r to zero in the rows where it is lost in b's rounding, or is at most `bound` once weighted.
 * What is left in heavy rows would otherwise swamp the light ones. by_rows keeps only its norm.
 * Waits. */
spargel_status spg_drop_settled_rows(spg_residual *residual, double bound);

/* A bound on each element of r, as levels in r's units. It is the larger of `least` and the row's
 * size times `per_size`. */
typedef struct {
  int64_t least, per_size;
} spg_row_bounds;

/* Finds about the largest ratio of an element of r to its bound. Waits. */
spargel_status spg_excess_over_bounds(const spg_residual *residual, spg_row_bounds bounds,
                                      double *excess);

/* Sets r and by_rows to zero in the rows where r is at most half its bound. Waits. */
spargel_status spg_drop_bounded_rows(spg_residual *residual, spg_row_bounds bounds);

#endif
