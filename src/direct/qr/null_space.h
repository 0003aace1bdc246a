/* The orthogonal projection that takes a vector's part in B's null space away. A basic solution
 * becomes the shortest one by it, and a right-hand side for B^H gets into that one's range. */
#ifndef SPG_QR_NULL_SPACE_H
#define SPG_QR_NULL_SPACE_H

#include "direct/qr/null_precond.h"

/* It is filled in as solves need it, with what depends on the factors alone. Start one zeroed. */
typedef struct {
  spg_arena arena; /* in the outer precision */
  bool is_open;
  double largest_error; /* that a projection may end with */
  /* For each column of B: 1 if it takes part in a null vector; 1 if it is dependent; and its scale
   * if it is dependent. All are 0 elsewhere. */
  spg_array support, dependent, dependent_scales;
  double least_scale; /* of a dependent column */
  spg_null_precond precond;
} spg_null_space;

/* Leaves it zeroed. */
void spg_close_null_space(spg_null_space *space);

typedef struct {
  bool converged;
  /* What errors are measured against. Start it at 0; or keep it from the projection of a vector
   * that this one is a correction to. */
  double size;
  bool aided; /* an earlier projection of the same solve needed the preconditioner */
} spg_projection;

/* v is in the outer precision, in B's own order. */
spargel_status spg_remove_null_part(const spg_factors *F, spg_null_space *space, spg_array v,
                                    spg_projection *projection);

#endif
