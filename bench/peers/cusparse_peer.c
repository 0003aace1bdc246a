#include "cusparse_peer.h"

#include <string.h>

#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <spargel_cuda.h>

#define CUDA(call)                                                                                 \
  do {                                                                                             \
    int code = (int)(call);                                                                        \
    if (code != 0)                                                                                 \
      die("%s failed with code %d", #call, code);                                                  \
  } while (0)

static cudaStream_t stream_of(const bench *run) {
  cudaStream_t stream;
  MUST(spargel_cuda_stream(run->context, &stream));
  return stream;
}

static cusparseHandle_t handle_for(const bench *run) {
  static cusparseHandle_t handle;
  if (!handle)
    CUDA(cusparseCreate(&handle));
  CUDA(cusparseSetStream(handle, stream_of(run)));
  return handle;
}

static void *device_bytes(size_t bytes) {
  void *block;
  CUDA(cudaMalloc(&block, bytes + 1));
  return block;
}

static cudaDataType type_of(spargel_type type) {
  static const cudaDataType types[] = {[SPARGEL_F32] = CUDA_R_32F,
                                       [SPARGEL_F64] = CUDA_R_64F,
                                       [SPARGEL_CF32] = CUDA_C_32F,
                                       [SPARGEL_CF64] = CUDA_C_64F};
  return types[type];
}

double time_with_events(const bench *run, task work, int repeats) {
  static cudaEvent_t start, end;
  if (!start) {
    CUDA(cudaEventCreate(&start));
    CUDA(cudaEventCreate(&end));
  }
  CUDA(cudaEventRecord(start, stream_of(run)));
  for (int i = 0; i < repeats; i++)
    work.run(work.data);
  CUDA(cudaEventRecord(end, stream_of(run)));
  CUDA(cudaEventSynchronize(end));
  float milliseconds;
  CUDA(cudaEventElapsedTime(&milliseconds, start, end));
  return 1e-3 * milliseconds;
}

/* ---- SpMV ---- */

typedef struct {
  cusparseHandle_t handle;
  cusparseOperation_t op;
  cusparseSpMVAlg_t algorithm;
  cudaDataType type;
  const void *one, *zero;
  cusparseSpMatDescr_t A;
  cusparseDnVecDescr_t x, y;
  void *workspace;
} product;

static void run_product(void *data) {
  const product *p = data;
  CUDA(cusparseSpMV(p->handle, p->op, p->one, p->A, p->x, p->zero, p->y, p->type, p->algorithm,
                    p->workspace));
}

static void prepare_product(product *p) {
  size_t bytes;
  CUDA(cusparseSpMV_bufferSize(p->handle, p->op, p->one, p->A, p->x, p->zero, p->y, p->type,
                               p->algorithm, &bytes));
  p->workspace = device_bytes(bytes);
  CUDA(cusparseSpMV_preprocess(p->handle, p->op, p->one, p->A, p->x, p->zero, p->y, p->type,
                               p->algorithm, p->workspace));
}

double cusparse_spmv_seconds(const bench *run, peer_algorithm algorithm, spargel_op op,
                             const spargel_matrix *A, const spargel_dense *x,
                             const spargel_dense *expected) {
  static const float single_one[2] = {1, 0};
  static const double double_one[2] = {1, 0}, zero[2] = {0, 0};
  spargel_matrix_desc m = describe_matrix(A);
  bool single = m.value_type == SPARGEL_F32 || m.value_type == SPARGEL_CF32;
  int64_t x_length = op ? m.rows : m.cols, y_length = op ? m.cols : m.rows;
  spargel_dense *y = random_vector(run, m.value_type, y_length, 3);
  product p = {.handle = handle_for(run),
               .op = op ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE,
               .algorithm =
                   algorithm == PEER_CSR_ALG1 ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2,
               .type = type_of(m.value_type),
               .one = single ? (const void *)single_one : double_one,
               .zero = zero};
  CUDA(cusparseCreateCsr(&p.A, m.rows, m.cols, m.entries, (void *)m.offsets,
                         (void *)m.column_indices, m.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                         CUSPARSE_INDEX_BASE_ZERO, p.type));
  CUDA(cusparseCreateDnVec(&p.x, x_length, values_of(x), p.type));
  CUDA(cusparseCreateDnVec(&p.y, y_length, values_of(y), p.type));
  prepare_product(&p);
  run_product(&p);
  require_close(run, "cuSPARSE's product", y, expected);
  double seconds = median_seconds(run, (task){run_product, &p});
  CUDA(cusparseDestroySpMat(p.A));
  CUDA(cusparseDestroyDnVec(p.x));
  CUDA(cusparseDestroyDnVec(p.y));
  CUDA(cudaFree(p.workspace));
  spargel_dense_destroy(y);
  return seconds;
}

/* ---- Assembly: sort the indices, gather the values, compress the rows ---- */

typedef struct {
  cusparseHandle_t handle;
  cudaStream_t stream;
  spargel_matrix_desc coo;
  int *rows, *columns, *order, *offsets, *identity;
  void *values, *workspace;
  cusparseDnVecDescr_t unsorted;
  cusparseSpVecDescr_t sorted;
} assembly;

/* The sort works in place, so each run needs the shuffled indices and the identity again. */
static void reset_assembly(void *data) {
  const assembly *a = data;
  size_t bytes = (size_t)a->coo.entries * sizeof(int);
  CUDA(cudaMemcpyAsync(a->rows, a->coo.row_indices, bytes, cudaMemcpyDefault, a->stream));
  CUDA(cudaMemcpyAsync(a->columns, a->coo.column_indices, bytes, cudaMemcpyDefault, a->stream));
  CUDA(cudaMemcpyAsync(a->order, a->identity, bytes, cudaMemcpyDefault, a->stream));
}

static void run_assembly(void *data) {
  const assembly *a = data;
  int m = (int)a->coo.rows, n = (int)a->coo.cols, count = (int)a->coo.entries;
  CUDA(cusparseXcoosortByRow(a->handle, m, n, count, a->rows, a->columns, a->order, a->workspace));
  CUDA(cusparseGather(a->handle, a->unsorted, a->sorted));
  CUDA(cusparseXcoo2csr(a->handle, a->rows, count, m, a->offsets, CUSPARSE_INDEX_BASE_ZERO));
}

static void require_same_bytes(const char *what, const void *a, const void *b, size_t bytes) {
  char *left = allocate((int64_t)bytes, 1), *right = allocate((int64_t)bytes, 1);
  CUDA(cudaMemcpy(left, a, bytes, cudaMemcpyDefault));
  CUDA(cudaMemcpy(right, b, bytes, cudaMemcpyDefault));
  if (memcmp(left, right, bytes) != 0)
    die("cuSPARSE assembled other %s", what);
  free(left);
  free(right);
}

static int *device_identity(int64_t count) {
  int *host = allocate(count, sizeof(int)), *device = device_bytes((size_t)count * sizeof(int));
  for (int k = 0; k < count; k++)
    host[k] = k;
  CUDA(cudaMemcpy(device, host, (size_t)count * sizeof(int), cudaMemcpyDefault));
  free(host);
  return device;
}

double cusparse_assembly_seconds(const bench *run, const spargel_matrix *coo,
                                 const spargel_matrix *expected) {
  spargel_matrix_desc m = describe_matrix(coo), csr = describe_matrix(expected);
  size_t index_bytes = (size_t)m.entries * sizeof(int),
         offset_bytes = (size_t)(m.rows + 1) * sizeof(int);
  size_t value_bytes = (size_t)m.entries * spargel_type_size(m.value_type), workspace_bytes;
  assembly a = {handle_for(run),
                stream_of(run),
                m,
                device_bytes(index_bytes),
                device_bytes(index_bytes),
                device_bytes(index_bytes),
                device_bytes(offset_bytes),
                device_identity(m.entries),
                device_bytes(value_bytes)};
  CUDA(cusparseXcoosort_bufferSizeExt(a.handle, (int)m.rows, (int)m.cols, (int)m.entries, a.rows,
                                      a.columns, &workspace_bytes));
  a.workspace = device_bytes(workspace_bytes);
  CUDA(cusparseCreateDnVec(&a.unsorted, m.entries, m.values, type_of(m.value_type)));
  CUDA(cusparseCreateSpVec(&a.sorted, m.entries, m.entries, a.order, a.values, CUSPARSE_INDEX_32I,
                           CUSPARSE_INDEX_BASE_ZERO, type_of(m.value_type)));
  reset_assembly(&a);
  run_assembly(&a);
  require_same_bytes("offsets", a.offsets, csr.offsets, offset_bytes);
  require_same_bytes("columns", a.columns, csr.column_indices, index_bytes);
  require_same_bytes("values", a.values, csr.values, value_bytes);
  double seconds = median_seconds(run, (task){run_assembly, &a, reset_assembly});
  CUDA(cusparseDestroyDnVec(a.unsorted));
  CUDA(cusparseDestroySpVec(a.sorted));
  void *blocks[] = {a.rows, a.columns, a.order, a.offsets, a.identity, a.values, a.workspace};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
    CUDA(cudaFree(blocks[i]));
  return seconds;
}
