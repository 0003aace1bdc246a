/* Dense products by cuBLAS, which is loaded when a plan first wants it. */
#ifndef SPG_CUDA_SPMM_BLAS_H
#define SPG_CUDA_SPMM_BLAS_H

#include "backend/spmm.h"

spg_open_dense_fn spg_cuda_open_dense;
spg_spmm_fn spg_cuda_multiply_dense;

#endif
