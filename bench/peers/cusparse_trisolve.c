#include "cuda_peer.h"

typedef struct {
  cusparseHandle_t handle;
  cudaDataType type;
  cusparseSpMatDescr_t A;
  cusparseDnVecDescr_t b, x;
  cusparseSpSVDescr_t analysis;
} peer_trisolve;

static const double one[2] = {1, 0};
static const cusparseOperation_t as_it_is = CUSPARSE_OPERATION_NON_TRANSPOSE;

static void solve(void *data) {
  const peer_trisolve *p = data;
  CUDA(cusparseSpSV_solve(p->handle, as_it_is, one, p->A, p->b, p->x, p->type,
                          CUSPARSE_SPSV_ALG_DEFAULT, p->analysis));
}

double cusparse_trisolve_seconds(const bench *run, const spargel_matrix *A, uint64_t flags,
                                 const spargel_dense *b, const spargel_dense *x) {
  if (run->device.backend != SPARGEL_BACKEND_CUDA)
    return NAN;
  spargel_matrix_desc m = describe_matrix(A);
  spargel_dense *found = random_vector(run, m.value_type, m.rows, 3);
  peer_trisolve p = {handle_for(run), type_of(m.value_type), describe_to_peer(&m, m.entries)};
  cusparseFillMode_t fill =
      flags & SPARGEL_UPPER ? CUSPARSE_FILL_MODE_UPPER : CUSPARSE_FILL_MODE_LOWER;
  cusparseDiagType_t diagonal =
      flags & SPARGEL_UNIT_DIAGONAL ? CUSPARSE_DIAG_TYPE_UNIT : CUSPARSE_DIAG_TYPE_NON_UNIT;
  size_t bytes;
  CUDA(cusparseSpMatSetAttribute(p.A, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof fill));
  CUDA(cusparseSpMatSetAttribute(p.A, CUSPARSE_SPMAT_DIAG_TYPE, &diagonal, sizeof diagonal));
  CUDA(cusparseCreateDnVec(&p.b, m.rows, values_of(b), p.type));
  CUDA(cusparseCreateDnVec(&p.x, m.rows, values_of(found), p.type));
  CUDA(cusparseSpSV_createDescr(&p.analysis));
  CUDA(cusparseSpSV_bufferSize(p.handle, as_it_is, one, p.A, p.b, p.x, p.type,
                               CUSPARSE_SPSV_ALG_DEFAULT, p.analysis, &bytes));
  void *workspace = device_bytes(bytes);
  CUDA(cusparseSpSV_analysis(p.handle, as_it_is, one, p.A, p.b, p.x, p.type,
                             CUSPARSE_SPSV_ALG_DEFAULT, p.analysis, workspace));
  double seconds = median_seconds(run, (task){solve, &p});
  double distance = relative_distance(run, found, x);
  if (!(distance < 1e-8))
    die("cuSPARSE's triangular solve differs by %g", distance);
  CUDA(cusparseSpSV_destroyDescr(p.analysis));
  CUDA(cusparseDestroySpMat(p.A));
  CUDA(cusparseDestroyDnVec(p.b));
  CUDA(cusparseDestroyDnVec(p.x));
  CUDA(cudaFree(workspace));
  spargel_dense_destroy(found);
  return seconds;
}
