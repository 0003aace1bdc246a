/* The true residual, b - A x, on the outer side and in double precision. */
#ifndef SPG_RESIDUAL_H
#define SPG_RESIDUAL_H

#include "solve/operator.h"
#include "solve/sides.h"

/* A vector that is scale * scaled. The scale is a power of two that brings the largest element near
 * 1, so that squares neither overflow nor vanish. */
typedef struct {
  spg_array scaled;
  double scale;
  double norm; /* infinite if any element is not finite */
} spg_measured;

typedef struct {
  const spg_sides *sides;
  int64_t rows, cols;
  double damping;
  spg_array b;
  spg_measured r;      /* with damping, -damping * x follows b - A x */
  spg_measured normal; /* A^H r / b_scale, which cannot underflow; only for least squares */
  double b_scale;
  spg_array wide_x; /* present if x must be widened first */

  /* A matrix has plans of its own, in place, so that a packed plan that is out of date cannot pass
   * a wrong answer. */
  spargel_plan *product, *adjoint;
  /* An operator is asked on the device, in b's type. */
  const spg_operator *callback;
  spg_array asked, answered, answer;
} spg_residual;

/* Allocates all that is needed, from `device_arena` and the outer side's. `residual` starts with
 * its sides, shape, damping and callback, and needs spg_close_residual whatever this returns. */
spargel_status spg_open_residual(spg_residual *residual, spg_arena *device_arena, spg_arena *outer,
                                 spargel_type type, bool least_squares);
void spg_close_residual(spg_residual *residual);

/* Computes the residual of x; an absent x is zero, and must come first. Waits. */
spargel_status spg_update_residual(spg_residual *residual, spg_array x);

#endif
