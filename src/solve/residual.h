/* The true residual, b - A x, always in double precision. */
#ifndef SPG_RESIDUAL_H
#define SPG_RESIDUAL_H

#include "solve/krylov.h"

typedef struct {
  spargel_context *context;
  const spargel_plan *product; /* for double-precision vectors */
  spg_array scalars, b;
  spg_array wide_x; /* present if x must be widened first */

  /* The latest residual is scale * scaled. The scale is a power of two that brings the largest
   * element near 1, so that squares neither overflow nor vanish. */
  spg_array scaled;
  double scale;
  double norm; /* infinite if any element is not finite */
} spg_residual;

/* Computes the residual of x; an absent x is zero. Overwrites the scalars, and waits. */
spargel_status spg_update_residual(spg_residual *residual, spg_array x);

#endif
