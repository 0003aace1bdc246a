/* Which kernel suits a product with a dense matrix. The device's spg_spmm_traits give the
 * rates and thresholds. */
#ifndef SPG_SPMM_COSTS_H
#define SPG_SPMM_COSTS_H

#include "multiply/sparse_operand.h"

/* For a view in CSR: one of the kernels that take it as it is. Waits if the operand allows that. */
spargel_status spg_choose_row_kernel(const spg_product_plan *plan,
                                     const spg_sparse_operand *operand, spg_spmm_kernel *kernel);

/* Whether a plan would multiply A by a block of columns without transposing it. Waits. */
spargel_status spg_multiplies_by_columns(spargel_context *context, const spargel_matrix *A,
                                         bool *does);

/* How it would be divided into parts. Their first rows have no memory yet. */
spg_parts spg_choose_parts(const spg_product_plan *plan, const spg_sparse_operand *operand);

/* The shape of the slices into which it is best packed. They have no rows if it is best left as it
 * is. Waits. */
spargel_status spg_choose_slices(spg_arena *scratch, const spg_product_plan *plan,
                                 const spg_sparse_operand *operand, spg_row_slices *slices);

/* How its rows would be cut into pieces. */
spg_cutting spg_choose_cutting(const spg_product_plan *plan, const spg_sparse_operand *operand);

typedef struct {
  int side; /* of the dense tiles that tensor cores would multiply soonest; 0 if none would gain */
  bool is_better_whole; /* every tile has an entry, and one dense matrix would be quicker still */
} spg_tiling;

/* Compares the sparse form with dense ones. The side is 0 unless `may_tile`. Waits. */
spargel_status spg_choose_tiling(spg_arena *scratch, const spg_product_plan *plan,
                                 const spg_sparse_operand *operand, bool may_tile,
                                 spg_tiling *tiling);

#endif
