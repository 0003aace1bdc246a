/* cusparseSpMVOp, which computes z = alpha A x + beta y from a plan. The toolkit's cuSPARSE may be
 * older than the one that is preloaded, so its functions are looked up at run time. */
#define CUSPARSE_ENABLE_EXPERIMENTAL_API
#include <dlfcn.h>

#include "cuda_peer.h"

/* The signatures have changed from release to release. These are those of 12.9. */
enum { FIRST_VERSION = 12900, ALGORITHMS = 2 };

#if CUSPARSE_VERSION >= 12900
typedef cusparseSpMVOpAlg_t op_algorithm;
#else
typedef unsigned op_algorithm;
#endif
typedef struct cusparseSpMVOpDescr *op_descriptor;
typedef struct cusparseSpMVOpPlan *op_plan;

static struct {
  cusparseStatus_t (*buffer_size)(cusparseHandle_t, cusparseOperation_t, cusparseConstSpMatDescr_t,
                                  cusparseConstDnVecDescr_t, cusparseDnVecDescr_t,
                                  cusparseDnVecDescr_t, cudaDataType, op_algorithm, size_t *);
  cusparseStatus_t (*describe)(cusparseHandle_t, op_descriptor *, cusparseOperation_t,
                               cusparseConstSpMatDescr_t, cusparseConstDnVecDescr_t,
                               cusparseDnVecDescr_t, cusparseDnVecDescr_t, cudaDataType,
                               op_algorithm, void *);
  cusparseStatus_t (*make_plan)(cusparseHandle_t, op_descriptor, op_plan *, const void *, size_t);
  cusparseStatus_t (*multiply)(cusparseHandle_t, op_plan, const void *, const void *,
                               cusparseConstDnVecDescr_t, cusparseConstDnVecDescr_t,
                               cusparseDnVecDescr_t);
  cusparseStatus_t (*destroy_plan)(op_plan);
  cusparseStatus_t (*destroy_descriptor)(op_descriptor);
} op;

/* Where the header declares a function, the compiler checks its signature against ours. */
#if CUSPARSE_VERSION >= 12900
#define LOAD(member, name) (op.member = __extension__(__typeof__(&(name))) dlsym(program, #name))
#else
#define LOAD(member, name) (op.member = __extension__(__typeof__(op.member)) dlsym(program, #name))
#endif

static bool load(const bench *run) {
  int version;
  CUDA(cusparseGetVersion(handle_for(run), &version));
  void *program = dlopen(NULL, RTLD_NOW);
  bool found =
      version >= FIRST_VERSION && program && LOAD(buffer_size, cusparseSpMVOp_bufferSize) &&
      LOAD(describe, cusparseSpMVOp_createDescr) && LOAD(make_plan, cusparseSpMVOp_createPlan) &&
      LOAD(multiply, cusparseSpMVOp) && LOAD(destroy_plan, cusparseSpMVOp_destroyPlan) &&
      LOAD(destroy_descriptor, cusparseSpMVOp_destroyDescr);
  if (!found)
    fprintf(stderr, "  cusparseSpMVOp is skipped: preload cuSPARSE 12.9 or later\n");
  return found;
}

static bool is_available(const bench *run) {
  static bool tried, found;
  found = tried ? found : load(run);
  tried = true;
  return found;
}

typedef struct {
  cusparseHandle_t handle;
  spargel_type type;
  cusparseSpMatDescr_t A;
  cusparseDnVecDescr_t x, y; /* y serves as z too */
  void *workspace;
  op_descriptor descriptor;
  op_plan plan;
} planned_product;

/* A plan with no code of its own has the identity for its epilogue. */
static cusparseStatus_t prepare(planned_product *p, op_algorithm algorithm) {
  const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  size_t bytes;
  cusparseStatus_t status =
      op.buffer_size(p->handle, plain, p->A, p->x, p->y, p->y, type_of(p->type), algorithm, &bytes);
  if (status != CUSPARSE_STATUS_SUCCESS)
    return status;
  p->workspace = device_bytes(bytes);
  status = op.describe(p->handle, &p->descriptor, plain, p->A, p->x, p->y, p->y, type_of(p->type),
                       algorithm, p->workspace);
  if (status != CUSPARSE_STATUS_SUCCESS)
    return status;
  return op.make_plan(p->handle, p->descriptor, &p->plan, NULL, 0);
}

static void run_planned(void *data) {
  const planned_product *p = data;
  CUDA(op.multiply(p->handle, p->plan, scalar_for(p->type, true), scalar_for(p->type, false), p->x,
                   p->y, p->y));
}

static void destroy(const planned_product *p) {
  if (p->plan)
    CUDA(op.destroy_plan(p->plan));
  if (p->descriptor)
    CUDA(op.destroy_descriptor(p->descriptor));
  CUDA(cusparseDestroySpMat(p->A));
  CUDA(cusparseDestroyDnVec(p->x));
  CUDA(cusparseDestroyDnVec(p->y));
  CUDA(cudaFree(p->workspace));
}

static double seconds_with(const product *reference, spargel_matrix_desc m, int algorithm) {
  const bench *run = reference->run;
  spargel_dense *y = random_vector(run, m.value_type, m.rows, 3);
  planned_product p = {handle_for(run), m.value_type, describe_to_peer(&m, m.entries)};
  CUDA(cusparseCreateDnVec(&p.x, m.cols, values_of(reference->x), type_of(p.type)));
  CUDA(cusparseCreateDnVec(&p.y, m.rows, values_of(y), type_of(p.type)));
  double seconds = NAN;
  cusparseStatus_t status = prepare(&p, (op_algorithm)algorithm);
  if (status == CUSPARSE_STATUS_SUCCESS) {
    run_planned(&p);
    require_close(run, "cusparseSpMVOp's product", y, reference->y);
    seconds = median_seconds(run, (task){run_planned, &p});
  } else {
    fprintf(stderr, "  cusparseSpMVOp's algorithm %d is skipped: %s\n", algorithm,
            cusparseGetErrorString(status));
  }
  destroy(&p);
  spargel_dense_destroy(y);
  return seconds;
}

double cusparse_spmv_op_seconds(const product *reference) {
  spargel_matrix_desc m = describe_matrix(reference->A);
  double best = NAN;
  if (!wants_cuda_peers(reference->run) || reference->options.op || !is_plain_real(m.value_type) ||
      !is_available(reference->run))
    return best;
  for (int algorithm = 1; algorithm <= ALGORITHMS; algorithm++)
    best = fmin(best, seconds_with(reference, m, algorithm));
  return best;
}
