/* Products of a sparse matrix and a vector, which read the matrix's own arrays. */
#ifndef SPG_BACKEND_SPMV_H
#define SPG_BACKEND_SPMV_H

#include "backend/values.h"
#include "core/arena.h"

/* The rows of op(A). Columns may be unsorted or repeated. */
typedef struct {
  int64_t rows, cols, entries;
  int64_t longest_row; /* -1 if unknown */
  int base;            /* of offsets and columns */
  bool conjugate;
  spg_array offsets, columns, values;
  spg_array positions; /* if present, entry k has values[positions[k]]; of the offsets' type */
  spg_array targets;   /* if present, row i goes to y[targets[i]]; of the offsets' type */
} spg_csr;

/* BSR or Blocked-ELL. Element (i, j) of block k, which is in block row r, is at
 * values[k * block_stride + r * block_row_skip + i * row_stride + j * column_stride]. */
typedef struct {
  int64_t rows, cols, blocks;
  int size, base;
  bool conjugate;
  int64_t width;     /* the blocks in each block row, if `offsets` is absent */
  spg_array offsets; /* these two count in blocks; a column below the base is padding */
  spg_array columns, values;
  int64_t block_stride, block_row_skip, row_stride, column_stride;
} spg_blocks;

/* Sliced ELL. A column below the base is padding. */
typedef struct {
  int64_t rows;
  int height, base;
  bool conjugate;
  spg_array offsets, columns, values;
} spg_slices;

/* How a back end spreads a CSR product over its device. All but two fields are its own. */
typedef struct {
  spargel_algorithm algorithm;
  bool runs_once;
  bool finds_cuts;
  int lane_bits;
  spg_array cuts, shares, order;
} spg_csr_schedule;

/* How a back end spreads a product with the transpose of CSR. The fields after the first are its
 * own. */
typedef struct {
  int parts;
  spg_array windows, sums;
} spg_transposed_schedule;

/* Two dots that the product's kernel also computes, to save a pass over y: partner . y and y . y.
 * The product leaves `count` shares of each, from the start of each half of `shares`. One that
 * cannot leaves `count` at 0. */
typedef struct {
  spg_array partner; /* like y */
  spg_array shares;  /* in the precision of a pass's sums */
  bool first_only;   /* the second may be left out */
  int64_t count;
} spg_fused_dots;

/* Returns whether there are dots with room for `count` shares, and if so records that count. The
 * kernel must then compute them. */
static inline bool spg_fuse_dots(spg_fused_dots *dots, int64_t count) {
  if (!dots || 2 * count > dots->shares.count)
    return false;
  dots->count = count;
  return true;
}

/* y = alpha * A * x + beta * y, where x and y have the type of the arithmetic */
typedef struct {
  spg_coefficient alpha, beta;
  spg_array x, y;
  spg_fused_dots *dots; /* may be NULL, and is if a coefficient is stored */
} spg_spmv_operands;

/* Settles schedule->algorithm if it is AUTO, and puts what the product needs into `arena`. */
typedef spargel_status spg_schedule_csr_fn(spg_arena *arena, const spg_csr *A,
                                           spargel_type vector_type, spg_csr_schedule *schedule);
typedef spargel_status spg_multiply_csr_fn(spargel_context *context, const spg_csr *A,
                                           const spg_csr_schedule *schedule,
                                           const spg_spmv_operands *operands);
typedef spargel_status spg_multiply_blocks_fn(spargel_context *context, const spg_blocks *A,
                                              const spg_spmv_operands *operands);
typedef spargel_status spg_multiply_slices_fn(spargel_context *context, const spg_slices *A,
                                              const spg_spmv_operands *operands);

/* These two are optional. They multiply by the transpose of A, which has no positions or targets,
 * without sorting its pattern. The first leaves schedule->parts at 0 where that would not pay. */
typedef spargel_status spg_schedule_transposed_fn(spg_arena *arena, const spg_csr *A,
                                                  spargel_type vector_type,
                                                  spg_transposed_schedule *schedule);
typedef spargel_status spg_multiply_transposed_fn(spargel_context *context, const spg_csr *A,
                                                  const spg_transposed_schedule *schedule,
                                                  const spg_spmv_operands *operands);

/* For a back end whose devices may lack double precision. It multiplies in that precision all the
 * same. A has rows, and no positions or targets. Alpha is real, beta is 0 or 1, and neither is
 * stored. */
typedef spargel_status spg_multiply_emulated_fn(spargel_context *context, const spg_csr *A,
                                                const spg_spmv_operands *operands);

typedef struct spg_spmv_ops {
  spg_schedule_csr_fn *schedule_csr;
  spg_multiply_csr_fn *multiply_csr;
  spg_multiply_blocks_fn *multiply_blocks;
  spg_multiply_slices_fn *multiply_slices;
  spg_schedule_transposed_fn *schedule_transposed;
  spg_multiply_transposed_fn *multiply_transposed;
  spg_multiply_emulated_fn *multiply_emulated;
} spg_spmv_ops;

#endif
