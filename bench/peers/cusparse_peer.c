#include "cuda_peer.h"

#include <string.h>

cudaStream_t stream_of(const bench *run) {
  cudaStream_t stream;
  MUST(spargel_cuda_stream(run->context, &stream));
  return stream;
}

cusparseHandle_t handle_for(const bench *run) {
  static cusparseHandle_t handle;
  if (!handle)
    CUDA(cusparseCreate(&handle));
  CUDA(cusparseSetStream(handle, stream_of(run)));
  return handle;
}

void *device_bytes(size_t bytes) {
  void *block;
  CUDA(cudaMalloc(&block, bytes + 1));
  return block;
}

cudaDataType type_of(spargel_type type) {
  static const cudaDataType types[] = {
      [SPARGEL_F32] = CUDA_R_32F,   [SPARGEL_F64] = CUDA_R_64F, [SPARGEL_CF32] = CUDA_C_32F,
      [SPARGEL_CF64] = CUDA_C_64F,  [SPARGEL_I32] = CUDA_R_32I, [SPARGEL_F16] = CUDA_R_16F,
      [SPARGEL_BF16] = CUDA_R_16BF, [SPARGEL_I8] = CUDA_R_8I};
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
  spargel_matrix_desc m;
  const void *one, *zero;
  void *x_values, *y_values, *workspace;
  cusparseSpMatDescr_t A;
  cusparseDnVecDescr_t x, y;
  cusparseMatDescr_t general;
} peer_product;

static void run_generic(void *data) {
  const peer_product *p = data;
  CUDA(cusparseSpMV(p->handle, p->op, p->one, p->A, p->x, p->zero, p->y, type_of(p->m.value_type),
                    p->algorithm, p->workspace));
}

static void run_bsrmv(void *data) {
  const peer_product *p = data;
  const spargel_matrix_desc *m = &p->m;
  int b = (int)m->block_size, rows = (int)m->rows / b, cols = (int)m->cols / b,
      blocks = (int)(m->entries / b / b);
  cusparseDirection_t order =
      m->flags & SPARGEL_COLUMN_MAJOR_BLOCKS ? CUSPARSE_DIRECTION_COLUMN : CUSPARSE_DIRECTION_ROW;
  CUDA(m->value_type == SPARGEL_F32
           ? cusparseSbsrmv(p->handle, order, p->op, rows, cols, blocks, p->one, p->general,
                            m->values, m->offsets, m->column_indices, b, p->x_values, p->zero,
                            p->y_values)
           : cusparseDbsrmv(p->handle, order, p->op, rows, cols, blocks, p->one, p->general,
                            m->values, m->offsets, m->column_indices, b, p->x_values, p->zero,
                            p->y_values));
}

cusparseSpMatDescr_t describe_to_peer(const spargel_matrix_desc *m, int64_t true_entries) {
  void *offsets = (void *)m->offsets, *columns = (void *)m->column_indices;
  const cusparseIndexType_t index = CUSPARSE_INDEX_32I;
  const cusparseIndexBase_t base = CUSPARSE_INDEX_BASE_ZERO;
  cudaDataType type = type_of(m->value_type);
  int64_t b = m->block_size;
  cusparseSpMatDescr_t A;
  if (m->format == SPARGEL_CSR)
    CUDA(cusparseCreateCsr(&A, m->rows, m->cols, m->entries, offsets, columns, m->values, index,
                           index, base, type));
  else if (m->format == SPARGEL_COO)
    CUDA(cusparseCreateCoo(&A, m->rows, m->cols, m->entries, (void *)m->row_indices, columns,
                           m->values, index, base, type));
  else if (m->format == SPARGEL_BLOCKED_ELL)
    CUDA(cusparseCreateBlockedEll(&A, m->rows, m->cols, b, m->entries / m->rows, columns, m->values,
                                  index, base, type));
  else if (m->format == SPARGEL_SLICED_ELL)
    CUDA(cusparseCreateSlicedEll(&A, m->rows, m->cols, true_entries, m->entries, m->slice_height,
                                 offsets, columns, m->values, index, index, base, type));
  else
    CUDA(cusparseCreateBsr(&A, m->rows / b, m->cols / b, m->entries / b / b, b, b, offsets, columns,
                           m->values, index, index, base, type,
                           m->flags & SPARGEL_COLUMN_MAJOR_BLOCKS ? CUSPARSE_ORDER_COL
                                                                  : CUSPARSE_ORDER_ROW));
  return A;
}

cusparseSpMVAlg_t algorithm_for(const spargel_matrix_desc *m, peer_algorithm algorithm) {
  return m->format != SPARGEL_CSR  ? CUSPARSE_SPMV_ALG_DEFAULT
         : algorithm == PEER_FIRST ? CUSPARSE_SPMV_CSR_ALG1
                                   : CUSPARSE_SPMV_CSR_ALG2;
}

/* False if this release of cuSPARSE does not have the product. */
static bool prepare_generic(peer_product *p) {
  size_t bytes;
  cudaDataType type = type_of(p->m.value_type);
  cusparseStatus_t status = cusparseSpMV_bufferSize(p->handle, p->op, p->one, p->A, p->x, p->zero,
                                                    p->y, type, p->algorithm, &bytes);
  if (status == CUSPARSE_STATUS_NOT_SUPPORTED)
    return false;
  CUDA(status);
  p->workspace = device_bytes(bytes);
  status = cusparseSpMV_preprocess(p->handle, p->op, p->one, p->A, p->x, p->zero, p->y, type,
                                   p->algorithm, p->workspace);
  CUDA(status == CUSPARSE_STATUS_NOT_SUPPORTED ? CUSPARSE_STATUS_SUCCESS : status);
  return true;
}

double cusparse_spmv_seconds(const product *reference, const spargel_matrix *A,
                             peer_algorithm algorithm) {
  static const float single_one[2] = {1, 0};
  static const double double_one[2] = {1, 0}, zero[2] = {0, 0};
  const bench *run = reference->run;
  spargel_matrix_desc m = describe_matrix(A);
  bool op = reference->options.op, legacy = m.format != SPARGEL_CSR && algorithm == PEER_SECOND;
  if (run->device.backend != SPARGEL_BACKEND_CUDA || m.value_type > SPARGEL_CF64 ||
      (legacy && (m.format != SPARGEL_BSR || !is_plain_real(m.value_type))))
    return NAN;
  spargel_dense *y = random_vector(run, m.value_type, op ? m.cols : m.rows, 3);
  peer_product p = {handle_for(run),
                    op ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE,
                    algorithm_for(&m, algorithm),
                    m,
                    m.value_type == SPARGEL_F32 || m.value_type == SPARGEL_CF32
                        ? (const void *)single_one
                        : double_one,
                    zero,
                    values_of(reference->x),
                    values_of(y)};
  p.A = describe_to_peer(&m, describe_matrix(reference->A).entries);
  CUDA(cusparseCreateMatDescr(&p.general));
  CUDA(cusparseCreateDnVec(&p.x, op ? m.rows : m.cols, p.x_values, type_of(m.value_type)));
  CUDA(cusparseCreateDnVec(&p.y, op ? m.cols : m.rows, p.y_values, type_of(m.value_type)));
  double seconds = NAN;
  if (legacy || prepare_generic(&p)) {
    task work = {legacy ? run_bsrmv : run_generic, &p};
    work.run(&p);
    require_close(run, "cuSPARSE's product", y, reference->y);
    seconds = median_seconds(run, work);
  }
  CUDA(cusparseDestroySpMat(p.A));
  CUDA(cusparseDestroyMatDescr(p.general));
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
