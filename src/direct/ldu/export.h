/* The factors of Cholesky, LDL^T and LU as the caller sees them. */
#ifndef SPG_LDU_EXPORT_H
#define SPG_LDU_EXPORT_H

#include "direct/ldu/layout.h"
#include "direct/scaling.h"

/* One matrix's factors on the device. */
typedef struct {
  const spg_ldu_layout *layout;
  const spg_supernodes *supernodes; /* which give the order of A's rows and columns */
  const spg_scaling *scaling;       /* by A's own numbers */
  spg_array panels, pivots;
  spargel_context *device; /* where those are, which need not be where the matrices go */
} spg_ldu_source;

/* Makes new matrices in sorted CSR, with values of `type` and no stored zeros, whose product L D U
 * is the permuted A without its scaling. L and U are triangular, with ones on their diagonals. D is
 * diagonal but for a 2 x 2 block at each pair. Any of the three may be NULL, and none is set after
 * a failure. Waits. */
spargel_status spg_export_ldu(spargel_context *context, const spg_ldu_source *source,
                              spargel_type type, spargel_matrix **L, spargel_matrix **D,
                              spargel_matrix **U);

#endif
