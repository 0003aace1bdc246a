/* The sparse operand of SpMM: which kernel takes op(A), and in what form. That is the matrix's own
 * arrays if possible, and otherwise a pattern that the plan holds and values that are restaged. */
#ifndef SPG_SPARSE_OPERAND_H
#define SPG_SPARSE_OPERAND_H

#include "multiply/pieces.h"
#include "multiply/product_plan.h"

typedef enum {
  SPG_WHOLE_ROWS,
  SPG_CUT_ROWS,
  SPG_EQUAL_PARTS,
  SPG_HALVES,
  SPG_DENSE_COLUMNS,
  SPG_BUNDLES,
  SPG_SWEEPS,
  SPG_SHARED_TILES,
  SPG_TENSOR_BLOCKS,
  SPG_TWO_OF_FOUR_TILES,
  SPG_DENSE_MATRIX
} spg_spmm_kernel;

typedef struct {
  /* What is asked for. */
  bool transposed, conjugate;
  int64_t columns; /* of the dense operands */
  spargel_algorithm algorithm;
  uint64_t flags;
  bool by_columns; /* B and C are both stored by columns, in the kernels' type */
  bool may_wait;   /* to analyse a pattern that could be used as it is */

  spg_spmm_kernel kernel;
  const char *kernel_name; /* as spargel_plan_info has it */
  spg_sparse_batch view;   /* without its values, unless the plan keeps them */
  bool sorted;
  bool unmeasured;      /* the view's longest row is only a bound */
  spg_restaging values; /* without its arrays; it has no items if the matrix's own will do */
  bool keeps_values;    /* so that they are restaged in an update, and not in each run */
  spg_balance balance;
  spg_two_of_four compressed;
} spg_sparse_operand;

static inline bool spg_may_copy(const spg_sparse_operand *operand) {
  return operand->algorithm == SPARGEL_ALGORITHM_PACKED ||
         operand->algorithm == SPARGEL_ALGORITHM_TWO_OF_FOUR;
}

/* The rows of partial sums that the kernel needs. */
int64_t spg_partial_rows(const spg_sparse_operand *operand);

/* Fills in all that follows what is asked for, and the plan's algorithm and description. */
spargel_status spg_plan_sparse_operand(spg_product_plan *plan, spg_sparse_operand *operand);

/* The rest do not wait or allocate. */
spargel_status spg_update_sparse_operand(const spg_product_plan *plan,
                                         const spg_sparse_operand *operand);

/* Gives the view with the values of A, which is the plan's matrix or one like it. */
spargel_status spg_load_sparse_operand(const spg_product_plan *plan,
                                       const spg_sparse_operand *operand, const spargel_matrix *A,
                                       spg_sparse_batch *loaded);

/* Multiplies the items from `first` on. */
spargel_status spg_apply_sparse_operand(spargel_context *context, const spg_sparse_operand *operand,
                                        spg_sparse_batch loaded, int64_t first,
                                        const spg_spmm_operands *operands);

#endif
