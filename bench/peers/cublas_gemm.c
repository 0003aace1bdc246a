#include "cuda_peer.h"

#include <cublas_v2.h>

typedef struct {
  cublasHandle_t handle;
  spargel_dense_desc A, B, C;
} peer_gemm;

/* cuBLAS is column-major, so it is asked for the transpose of C, as B' * A'. */
static int multiply(void *data) {
  const peer_gemm *g = data;
  spargel_type type = g->A.type;
  cublasComputeType_t arithmetic = type == SPARGEL_F64  ? CUBLAS_COMPUTE_64F
                                   : type == SPARGEL_I8 ? CUBLAS_COMPUTE_32I
                                                        : CUBLAS_COMPUTE_32F;
  return (int)cublasGemmEx(g->handle, g->B.order == SPARGEL_ROW_MAJOR ? CUBLAS_OP_N : CUBLAS_OP_T,
                           CUBLAS_OP_N, (int)g->C.cols, (int)g->C.rows, (int)g->A.cols,
                           scalar_for(type, true), g->B.values, type_of(type), (int)g->B.leading,
                           g->A.values, type_of(type), (int)g->A.leading, scalar_for(type, false),
                           g->C.values, type_of(g->C.type), (int)g->C.leading, arithmetic,
                           CUBLAS_GEMM_DEFAULT);
}

void try_cublas_gemm(const matrix_product *p, const spargel_dense *A, peer_time *best) {
  static cublasHandle_t handle;
  if (!handle)
    CUDA(cublasCreate(&handle));
  CUDA(cublasSetStream(handle, stream_of(p->run)));
  peer_gemm g = {handle, describe_dense(A), describe_dense(p->B), describe_dense(p->C)};
  try_peer(p, g.B.order == SPARGEL_ROW_MAJOR ? "cuBLAS NN" : "cuBLAS TN", multiply, &g, best);
}
