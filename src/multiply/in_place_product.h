/* A product that reads the matrix's own values. It runs by rows of op(A), which needs no
 * atomic additions and so is repeatable. Where those rows are not stored as such, it holds their
 * pattern and the position of each entry's value, unless the back end can run by its columns. */
#ifndef SPG_IN_PLACE_PRODUCT_H
#define SPG_IN_PLACE_PRODUCT_H

#include "backend/spmv.h"
#include "matrix/matrix.h"

typedef struct {
  enum { SPG_BY_ROWS, SPG_BY_BLOCKS, SPG_BY_SLICES, SPG_BY_COLUMNS } kind;
  spg_csr rows;              /* of op(A), or for a product by columns of its transpose */
  spg_csr_schedule schedule; /* its algorithm is set for every kind */
  spg_blocks blocks;
  spg_slices slices;
  spg_transposed_schedule by_columns;
} spg_in_place_product;

/* With `may_wait`, it is worth waiting for the row lengths of an unchecked matrix. */
spargel_status spg_in_place_plan(spg_arena *arena, const spargel_matrix *A,
                                 const spargel_spmv_options *options, spargel_type vector_type,
                                 bool may_wait, spg_in_place_product *product);
spargel_status spg_in_place_apply(spargel_context *context, const spg_in_place_product *product,
                                  const spg_spmv_operands *operands);
void spg_in_place_describe(const spg_in_place_product *product, char *text, size_t size);

#endif
