/* cusparseSpMM and cusparseSDDMM. Each attempt has its own descriptors, since preprocessing ties a
 * sparse one to a workspace and an algorithm. */
#include "cuda_peer.h"

typedef struct {
  cusparseHandle_t handle;
  cudaDataType arithmetic;
  const void *one, *zero;
  cusparseOperation_t op_B;
  cusparseSpMMAlg_t algorithm;
  cusparseSpMatDescr_t sparse;
  cusparseDnMatDescr_t B, other; /* C for SpMM, A for SDDMM */
  void *workspace;
} attempt;

static const cusparseOperation_t as_it_is = CUSPARSE_OPERATION_NON_TRANSPOSE;

static cusparseDnMatDescr_t dense_to_peer(spargel_dense_desc d) {
  cusparseDnMatDescr_t dense;
  CUDA(cusparseCreateDnMat(&dense, d.rows, d.cols, d.leading, d.values, type_of(d.type),
                           d.order == SPARGEL_ROW_MAJOR ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
  return dense;
}

static attempt start_attempt(const matrix_product *p, const spargel_matrix_desc *m,
                             spargel_dense_desc B) {
  spargel_type type = m->value_type;
  return (attempt){.handle = handle_for(p->run),
                   .arithmetic =
                       spargel_type_size(type) == 2 ? CUDA_R_32F : type_of(output_type(type)),
                   .one = scalar_for(type, true),
                   .zero = scalar_for(type, false),
                   .op_B = as_it_is,
                   .sparse = describe_to_peer(m, m->entries),
                   .B = dense_to_peer(B),
                   .other = dense_to_peer(describe_dense(p->A ? p->A : p->C))};
}

static void end_attempt(const attempt *a) {
  CUDA(cusparseDestroySpMat(a->sparse));
  CUDA(cusparseDestroyDnMat(a->B));
  CUDA(cusparseDestroyDnMat(a->other));
  CUDA(cudaFree(a->workspace));
}

static bool reserve(attempt *a, size_t bytes) {
  void *block;
  a->workspace = cudaMalloc(&block, bytes + 1) == cudaSuccess ? block : NULL;
  cudaGetLastError(); /* clears it */
  return a->workspace;
}

/* An algorithm with nothing to preprocess may say so, and still run. */
static bool is_ready(cusparseStatus_t preprocessing) {
  return preprocessing == CUSPARSE_STATUS_SUCCESS || preprocessing == CUSPARSE_STATUS_NOT_SUPPORTED;
}

/* ---- SpMM ---- */

/* The likely winners come first, so that fewer are timed in full. */
static const struct {
  spargel_format format;
  cusparseSpMMAlg_t algorithm;
  const char *name;
} algorithms[] = {{SPARGEL_CSR, CUSPARSE_SPMM_CSR_ALG2, "CSR_ALG2"},
                  {SPARGEL_CSR, CUSPARSE_SPMM_CSR_ALG3, "CSR_ALG3"},
                  {SPARGEL_CSR, CUSPARSE_SPMM_CSR_ALG1, "CSR_ALG1"},
                  {SPARGEL_COO, CUSPARSE_SPMM_COO_ALG4, "COO_ALG4"},
                  {SPARGEL_COO, CUSPARSE_SPMM_COO_ALG1, "COO_ALG1"},
                  {SPARGEL_COO, CUSPARSE_SPMM_COO_ALG3, "COO_ALG3"},
                  {SPARGEL_COO, CUSPARSE_SPMM_COO_ALG2, "COO_ALG2"},
                  {SPARGEL_BLOCKED_ELL, CUSPARSE_SPMM_BLOCKED_ELL_ALG1, "ELL_ALG1"},
                  {SPARGEL_BSR, CUSPARSE_SPMM_BSR_ALG1, "BSR_ALG1"}};

static int run_spmm(void *data) {
  const attempt *a = data;
  return (int)cusparseSpMM(a->handle, as_it_is, a->op_B, a->one, a->sparse, a->B, a->zero, a->other,
                           a->arithmetic, a->algorithm, a->workspace);
}

static bool prepare_spmm(attempt *a) {
  size_t bytes = 0;
  return cusparseSpMM_bufferSize(a->handle, as_it_is, a->op_B, a->one, a->sparse, a->B, a->zero,
                                 a->other, a->arithmetic, a->algorithm,
                                 &bytes) == CUSPARSE_STATUS_SUCCESS &&
         reserve(a, bytes) &&
         is_ready(cusparseSpMM_preprocess(a->handle, as_it_is, a->op_B, a->one, a->sparse, a->B,
                                          a->zero, a->other, a->arithmetic, a->algorithm,
                                          a->workspace));
}

static void try_format(const matrix_product *p, const spargel_matrix_desc *m, peer_time *best) {
  for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
    if (algorithms[i].format != m->format)
      continue;
    char name[sizeof best->algorithm];
    snprintf(name, sizeof name, p->pattern->tile ? "%s %s/%s" : "%s", algorithms[i].name,
             order_name(describe_dense(p->B).order), order_name(describe_dense(p->C).order));
    attempt a = start_attempt(p, m, describe_dense(p->B));
    a.algorithm = algorithms[i].algorithm;
    if (prepare_spmm(&a))
      try_peer(p, name, run_spmm, &a, best);
    end_attempt(&a);
  }
}

void try_cusparse_spmm(const matrix_product *p, peer_time *best) {
  spargel_matrix_desc m = describe_matrix(p->sparse);
  try_format(p, &m, best);
  if (m.format != SPARGEL_CSR)
    return;
  int *rows = device_bytes((size_t)m.entries * sizeof *rows);
  CUDA(cusparseXcsr2coo(handle_for(p->run), m.offsets, (int)m.entries, (int)m.rows, rows,
                        CUSPARSE_INDEX_BASE_ZERO));
  m.format = SPARGEL_COO;
  m.row_indices = rows;
  try_format(p, &m, best);
  CUDA(cudaFree(rows));
}

/* ---- SDDMM ---- */

static int run_sddmm(void *data) {
  const attempt *a = data;
  return (int)cusparseSDDMM(a->handle, as_it_is, a->op_B, a->one, a->other, a->B, a->zero,
                            a->sparse, a->arithmetic, CUSPARSE_SDDMM_ALG_DEFAULT, a->workspace);
}

static bool prepare_sddmm(attempt *a) {
  size_t bytes = 0;
  return cusparseSDDMM_bufferSize(a->handle, as_it_is, a->op_B, a->one, a->other, a->B, a->zero,
                                  a->sparse, a->arithmetic, CUSPARSE_SDDMM_ALG_DEFAULT,
                                  &bytes) == CUSPARSE_STATUS_SUCCESS &&
         reserve(a, bytes) &&
         is_ready(cusparseSDDMM_preprocess(a->handle, as_it_is, a->op_B, a->one, a->other, a->B,
                                           a->zero, a->sparse, a->arithmetic,
                                           CUSPARSE_SDDMM_ALG_DEFAULT, a->workspace));
}

/* A column-major B is also the transpose of a row-major matrix, which may get another kernel. */
void try_cusparse_sddmm(const matrix_product *p, peer_time *best) {
  spargel_matrix_desc m = describe_matrix(p->sparse);
  spargel_dense_desc B = describe_dense(p->B), flipped = B;
  flipped.order = SPARGEL_ROW_MAJOR;
  flipped.rows = B.cols;
  flipped.cols = B.rows;
  for (int transposed = 0; transposed < 2; transposed++) {
    attempt a = start_attempt(p, &m, transposed ? flipped : B);
    a.op_B = transposed ? CUSPARSE_OPERATION_TRANSPOSE : as_it_is;
    if (prepare_sddmm(&a))
      try_peer(p, transposed ? "SDDMM NT" : "SDDMM NN", run_sddmm, &a, best);
    end_attempt(&a);
  }
}
