/* The CPU's products with a vector, in place and packed, which share their typed loops and the way
 * that threads divide the rows. */
#ifndef SPG_CPU_SPMV_H
#define SPG_CPU_SPMV_H

#include "backend/cpu/kernels.h"
#include "backend/packed.h"

typedef struct {
  const void *x;
  void *y;
  spg_complex alpha, beta;
  bool lanes; /* sum each row of CSR in vector lanes */
} spg_cpu_product;

/* One thread's rows in a product with the transpose, the columns that they touch, and a sum for
 * each of those. Sums of floating-point numbers are in double precision. */
typedef struct {
  spg_range rows, columns;
  void *sums;
} spg_cpu_window;

typedef struct spg_cpu_product_kernels {
  /* Each computes y for a range of whole rows, block rows, slices or tiles, or for one panel. */
  void (*rows)(const spg_csr *A, const spg_cpu_product *product, int64_t first, int64_t end,
               void *workspace);
  void (*blocks)(const spg_blocks *A, const spg_cpu_product *product, int64_t first, int64_t end);
  void (*slices)(const spg_slices *A, const spg_cpu_product *product, int64_t first, int64_t end);
  void (*tiles)(const spg_tiles *A, const spg_cpu_product *product, int64_t first, int64_t end,
                void *workspace);
  void (*panel)(const spg_panels *A, const spg_cpu_product *product, int64_t panel,
                void *workspace);
  /* Sums the products of a range of CSR's entries, and sets one row of y from such a sum. */
  spg_complex (*sum)(const spg_csr *A, const spg_cpu_product *product, int64_t first, int64_t end);
  void (*store)(const spg_csr *A, const spg_cpu_product *product, int64_t row, spg_complex sum);
  /* For the transpose: sets a window's sums, and sets a range of y from all the windows. */
  void (*scatter)(const spg_csr *A, const spg_cpu_product *product, const spg_cpu_window *window,
                  void *workspace);
  void (*gather)(const spg_cpu_product *product, const spg_cpu_window *windows, int count,
                 spg_range own);
} spg_cpu_product_kernels;

/* A product whose lines are the rows, block rows or tiles of the one matrix that is not NULL. */
typedef struct {
  const spargel_context *context;
  const spg_spmv_operands *operands;
  const spg_cpu_product_kernels *kernels;
  spg_cpu_product product;
  const spg_csr *csr;
  const spg_blocks *blocks;
  const spg_tiles *tiles;
} spg_cpu_lines;

/* All but the matrix, of which these are the values. */
static inline spg_cpu_lines spg_cpu_lines_for(const spargel_context *context, spg_array values,
                                              const spg_spmv_operands *operands) {
  return (spg_cpu_lines){
      context,
      operands,
      spg_cpu_state_of(context)->kernels->products_for(values.type, operands->y.type),
      {spg_data(operands->x), spg_data(operands->y), spg_coefficient_value(&operands->alpha),
       spg_coefficient_value(&operands->beta)}};
}

void spg_cpu_multiply_lines(const spg_cpu_lines *job, int part, int64_t first, int64_t end);

spg_schedule_transposed_fn spg_cpu_schedule_transposed;
spg_multiply_transposed_fn spg_cpu_multiply_transposed;

#endif
