/* The typed inner loops of the CPU back end. They run on one thread. */
#ifndef SPG_CPU_KERNELS_H
#define SPG_CPU_KERNELS_H

#include "backend/cpu/front_kernels.h"
#include "backend/elimination.h"
#include "backend/packed.h"
#include "backend/spmm.h"

typedef struct {
  /* These two work on `count` elements from `first`. */
  void (*step)(const spg_vector_step *step, spg_complex scalar, int64_t first, int count);
  spg_complex (*dot)(const spg_dot *dot, int64_t first, int count);
  /* Solves one column for a range of the triangle's places. */
  void (*substitute)(const spg_triangle *T, spg_columns b, spg_columns x, int64_t column,
                     int64_t first, int64_t end);
} spg_cpu_vector_kernels;

/* A thread's own memory: enough for a panel's sums, a tile's part of x, or a row's accumulator. */
enum { SPG_CPU_WORKSPACE_BYTES = 1 << 17 };

typedef struct {
  const void *x;
  void *y;
  spg_complex alpha, beta;
  bool lanes; /* sum each row of CSR in vector lanes */
} spg_cpu_product;

typedef struct {
  /* Each computes y for a range of whole rows, block rows, slices or tiles, or for one panel. */
  void (*rows)(const spg_csr *A, const spg_cpu_product *product, int64_t first, int64_t end);
  void (*blocks)(const spg_blocks *A, const spg_cpu_product *product, int64_t first, int64_t end);
  void (*slices)(const spg_slices *A, const spg_cpu_product *product, int64_t first, int64_t end);
  void (*tiles)(const spg_tiles *A, const spg_cpu_product *product, int64_t first, int64_t end,
                void *workspace);
  void (*panel)(const spg_panels *A, const spg_cpu_product *product, int64_t panel,
                void *workspace);
  /* Sums the products of a range of CSR's entries, and sets one row of y from such a sum. */
  spg_complex (*sum)(const spg_csr *A, const spg_cpu_product *product, int64_t first, int64_t end);
  void (*store)(const spg_csr *A, const spg_cpu_product *product, int64_t row, spg_complex sum);
} spg_cpu_product_kernels;

/* Each works on a range of one item's rows or pieces, or of its entries. */
typedef struct {
  void (*multiply_rows)(const spg_sparse_batch *A, const spg_spmm_operands *operands, int64_t item,
                        int64_t first, int64_t end);
  void (*sample)(const spg_sampling *job, int64_t item, int64_t first, int64_t end);
} spg_cpu_matrix_kernels;

typedef struct {
  const char *instructions;
  const spg_cpu_vector_kernels *(*vectors_for)(spargel_type type);
  const spg_cpu_product_kernels *(*products_for)(spargel_type value_type, spargel_type vector_type);
  const spg_cpu_matrix_kernels *(*matrices_for)(spargel_type type);
  const spg_front_kernels *(*fronts_for)(spargel_type type);
} spg_cpu_kernels;

/* kernels.c, compiled for the architecture's baseline (NEON on arm64) and for AVX2 with FMA. */
extern const spg_cpu_kernels spg_cpu_kernels_baseline, spg_cpu_kernels_avx2;

#endif
