/* The few declarations needed are repeated here, so that a build needs nothing of cuBLAS's. */
#include "backend/cuda/spmm_blas.h"

#include <dlfcn.h>
#include <library_types.h>
#include <pthread.h>
#include <stdio.h>

#include "backend/cuda/state.h"
#include "backend/maps.h"

enum { AS_IT_IS, TRANSPOSED };
enum { ON_HOST, ON_DEVICE };
enum { COMPUTE_F32 = 68, DEFAULT_ALGORITHM = -1, NO_NARROW_SUMS = 16, WORKSPACE_ALIGNMENT = 256 };

typedef struct cublasContext *handle;

static struct {
  int (*create)(handle *made);
  int (*destroy)(handle own);
  int (*set_math_mode)(handle own, int mode);
  int (*set_stream)(handle own, cudaStream_t stream);
  int (*set_workspace)(handle own, void *workspace, size_t bytes);
  int (*set_pointer_mode)(handle own, int mode);
  int (*gemm)(handle own, int op_A, int op_B, int rows, int cols, int depth, const void *alpha,
              const void *A, cudaDataType A_type, int A_leading, long long A_stride, const void *B,
              cudaDataType B_type, int B_leading, long long B_stride, const void *beta, void *C,
              cudaDataType C_type, int C_leading, long long C_stride, int items, int arithmetic,
              int algorithm);
  bool found;
} cublas;

static void find_cublas(void) {
  char name[32];
  snprintf(name, sizeof name, "libcublas.so.%d", CUDART_VERSION / 1000);
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  cublas.found = library && spg_cuda_find(library, "cublasCreate_v2", &cublas.create) &&
                 spg_cuda_find(library, "cublasDestroy_v2", &cublas.destroy) &&
                 spg_cuda_find(library, "cublasSetMathMode", &cublas.set_math_mode) &&
                 spg_cuda_find(library, "cublasSetStream_v2", &cublas.set_stream) &&
                 spg_cuda_find(library, "cublasSetWorkspace_v2", &cublas.set_workspace) &&
                 spg_cuda_find(library, "cublasSetPointerMode_v2", &cublas.set_pointer_mode) &&
                 spg_cuda_find(library, "cublasGemmStridedBatchedEx", &cublas.gemm);
}

bool spg_cuda_open_dense(spargel_context *context) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  spg_cuda_state *state = spg_cuda_state_of(context);
  pthread_once(&once, find_cublas);
  if (cublas.found && !state->blas) {
    int previous = spg_cuda_enter(context);
    if (cublas.create(&state->blas) == 0)
      cublas.set_math_mode(state->blas, NO_NARROW_SUMS);
    else
      state->blas = NULL;
    spg_cuda_leave(context, previous, cudaSuccess);
  }
  return state->blas;
}

void spg_cuda_close_dense(const spargel_context *context) {
  if (spg_cuda_state_of(context)->blas)
    cublas.destroy(spg_cuda_state_of(context)->blas);
}

/* A matrix as cuBLAS takes it, which is by columns. */
typedef struct {
  void *values;
  cudaDataType type;
  int op, leading;
  long long stride;
} operand;

/* Gives the matrix, or its transpose if `transposed`. A single line may have any stride. */
static operand operand_of(const spg_strided *dense, int64_t rows, int64_t cols, bool transposed) {
  spargel_type type = dense->values.type;
  bool by_rows = dense->column_stride == 1;
  return (operand){
      spg_data(dense->values),
      type == SPARGEL_F32   ? CUDA_R_32F
      : type == SPARGEL_F16 ? CUDA_R_16F
                            : CUDA_R_16BF,
      by_rows == transposed ? AS_IT_IS : TRANSPOSED,
      (int)(by_rows ? spg_max(dense->row_stride, cols) : spg_max(dense->column_stride, rows)),
      dense->item_stride};
}

/* cuBLAS takes alpha and beta from one side, so if either is on the device, both go to `pair`. */
static spargel_status store_coefficients(spargel_context *context,
                                         const spg_spmm_operands *operands, spg_array pair) {
  const spg_coefficient both[] = {operands->alpha, operands->beta};
  for (int i = 0; i < 2; i++)
    SPG_TRY(spg_map_values(context,
                           &(spg_value_function){SPARGEL_FUNCTION_COPY, {.scalar = both[i]}},
                           spg_array_slice(pair, i, 1)));
  return SPARGEL_OK;
}

/* With a workspace of its caller's, cuBLAS allocates nothing, and repeats its bits on any stream.
 * The coefficients lie before it. */
static int prepare(const spg_cuda_state *state, spg_array workspace, bool on_device) {
  char *first = spg_data(workspace), *end = first + spg_array_bytes(workspace);
  first += 2 * WORKSPACE_ALIGNMENT - (uintptr_t)first % WORKSPACE_ALIGNMENT;
  int error = cublas.set_stream(state->blas, state->stream);
  if (!error)
    error = cublas.set_workspace(state->blas, first, (size_t)(end - first));
  return error ? error : cublas.set_pointer_mode(state->blas, on_device ? ON_DEVICE : ON_HOST);
}

/* A C that is stored by rows is computed as its transpose, B^T A^T. */
static int multiply(handle own, const spg_sparse_batch *A, const spg_spmm_operands *operands,
                    const float *coefficients) {
  bool flips = operands->C.column_stride == 1;
  int rows = (int)A->rows, depth = (int)A->cols, cols = (int)operands->columns;
  const operand inputs[] = {
      operand_of(&(spg_strided){A->values, A->width, 1, A->value_stride}, rows, depth, flips),
      operand_of(&operands->B, depth, cols, flips)};
  operand left = inputs[flips], right = inputs[!flips];
  operand C = operand_of(&operands->C, rows, cols, flips);
  return cublas.gemm(own, left.op, right.op, flips ? cols : rows, flips ? rows : cols, depth,
                     coefficients, left.values, left.type, left.leading, left.stride, right.values,
                     right.type, right.leading, right.stride, coefficients + 1, C.values, C.type,
                     C.leading, C.stride, (int)operands->items, COMPUTE_F32, DEFAULT_ALGORITHM);
}

spargel_status spg_cuda_multiply_dense(spargel_context *context, const spg_sparse_batch *A,
                                       const spg_spmm_operands *operands) {
  const spg_cuda_state *state = spg_cuda_state_of(context);
  const spg_strided *B = &operands->B, *C = &operands->C;
  if ((B->row_stride | B->column_stride | C->row_stride | C->column_stride) > INT32_MAX)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "with this plan, a leading dimension must be below 2^31");
  bool on_device =
      spg_array_present(operands->alpha.stored) || spg_array_present(operands->beta.stored);
  const float on_host[] = {(float)operands->alpha.value.re, (float)operands->beta.value.re};
  if (on_device)
    SPG_TRY(store_coefficients(context, operands, A->workspace));
  int previous = spg_cuda_enter(context), error = prepare(state, A->workspace, on_device);
  if (!error)
    error = multiply(state->blas, A, operands, on_device ? spg_data(A->workspace) : on_host);
  spg_cuda_leave(context, previous, cudaSuccess);
  return error ? SPG_FAIL(SPARGEL_DEVICE_ERROR, "cuda device %d: cuBLAS failed with status %d",
                          context->info.device, error)
               : SPARGEL_OK;
}
