/* The typed inner loops of the CPU back end. They run on one thread. */
#ifndef SPG_CPU_KERNELS_H
#define SPG_CPU_KERNELS_H

#include "backend/products.h"

/* Both work on `count` elements from `first`. */
typedef struct {
  void (*step)(const spg_vector_step *step, spg_complex scalar, int64_t first, int count);
  spg_complex (*dot)(const spg_dot *dot, int64_t first, int count);
} spg_cpu_vector_kernels;

typedef struct {
  const spg_csr *A;
  const void *x;
  void *y;
  spg_complex alpha, beta;
  bool lanes; /* sum each row in vector lanes */
} spg_cpu_product;

typedef struct {
  /* Computes y for whole rows. */
  void (*rows)(const spg_cpu_product *product, int64_t first, int64_t end);
  /* Sums the products of a range of entries, and sets one element of y from such a sum. */
  spg_complex (*sum)(const spg_cpu_product *product, int64_t first, int64_t end);
  void (*store)(const spg_cpu_product *product, int64_t row, spg_complex sum);
} spg_cpu_csr_kernels;

typedef struct {
  const char *instructions;
  const spg_cpu_vector_kernels *(*vectors_for)(spargel_type type);
  const spg_cpu_csr_kernels *(*csr_for)(spargel_type value_type, spargel_type vector_type);
} spg_cpu_kernels;

/* kernels.c, compiled for the architecture's baseline (NEON on arm64) and for AVX2 with FMA. */
extern const spg_cpu_kernels spg_cpu_kernels_baseline, spg_cpu_kernels_avx2;

#endif
