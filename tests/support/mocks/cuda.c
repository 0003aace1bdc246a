/* The CUDA back end's device functions on an imitation of CUDA with two GPUs. As in the real
 * runtime, a call that needs a context makes one on device 0 if the thread has none.
 *
 * usage: cuda SCENARIO, with --wrap=dlopen and -rdynamic. A broken rule aborts it. */
#include <assert.h>
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/state.h"

enum { MEMORY_BYTES = 64 << 20, MOST_BLOCKS = 1024 };

/* ---- The imitation ---- */

struct CUctx_st {
  int device;
  bool created;
};

static struct CUctx_st primary[2] = {{0}, {1}}, *stack[4], *last_used;
static int depth, pools, mallocs, waits;
static bool has_pools = true, capturing, busy;
static bool capturing_elsewhere; /* on a stream that is not the context's */
static enum cudaStreamCaptureMode capture_mode;
static size_t used_bytes;
static struct {
  void *address;
  size_t bytes;
} blocks[MOST_BLOCKS];

void *__real_dlopen(const char *name, int flags);
void *__wrap_dlopen(const char *name, int flags) {
  return __real_dlopen(NULL, flags);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  (*context = &primary[device])->created = true;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = stack[depth];
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  if (!stack[depth])
    return CUDA_ERROR_INVALID_CONTEXT;
  *device = stack[depth]->device;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  stack[++depth] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  assert(depth > 0);
  *context = stack[depth--];
  return CUDA_SUCCESS;
}

cudaError_t cudaSetDevice(int device) {
  return (cudaError_t)cuDevicePrimaryCtxRetain(&stack[depth], device);
}

static cudaError_t use_context(void) {
  if (!stack[depth])
    cudaSetDevice(0);
  last_used = stack[depth];
  return cudaSuccess;
}

static int place_of(const void *address) {
  int place = 0;
  while (blocks[place].address != address)
    assert(++place < MOST_BLOCKS);
  return place;
}

static cudaError_t take(void **address, size_t bytes) {
  if (used_bytes + bytes > MEMORY_BYTES)
    return cudaErrorMemoryAllocation;
  int place = place_of(NULL);
  *address = blocks[place].address = malloc(bytes);
  used_bytes += blocks[place].bytes = bytes;
  return use_context();
}

static cudaError_t make_unsafe_call(void) {
  assert(!capturing_elsewhere || capture_mode == cudaStreamCaptureModeRelaxed);
  return use_context();
}

static cudaError_t give_back(void *address) {
  int place = place_of(address);
  free(address);
  used_bytes -= blocks[place].bytes;
  blocks[place].address = NULL;
  return make_unsafe_call();
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
  assert(!capturing || capture_mode == cudaStreamCaptureModeRelaxed);
  mallocs++;
  return take(address, bytes);
}

cudaError_t cudaFree(void *address) {
  assert(!busy && (!capturing || capture_mode == cudaStreamCaptureModeRelaxed));
  return give_back(address);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) {
  *pool = (cudaMemPool_t)&pools;
  pools++;
  return has_pools ? use_context() : cudaErrorNotSupported;
}

cudaError_t cudaMallocFromPoolAsync(void **address, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  assert(pools > 0);
  return take(address, bytes);
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) {
  assert(pools > 0);
  return give_back(address);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  assert(!capturing);
  busy = false;
  waits++;
  return make_unsafe_call();
}

cudaError_t cudaMemsetAsync(void *address, int value, size_t bytes, cudaStream_t stream) {
  assert(bytes <= blocks[place_of(address)].bytes);
  busy = true;
  return use_context();
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
  *status = capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return use_context();
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
  enum cudaStreamCaptureMode old = capture_mode;
  capture_mode = *mode;
  *mode = old;
  return use_context();
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
  *value = attribute == cudaDevAttrMemoryPoolsSupported ? has_pools : 9;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
  *properties = (struct cudaDeviceProp){.name = "GPU", .totalGlobalMem = MEMORY_BYTES};
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *where, const void *address) {
  *where = (struct cudaPointerAttributes){
      .type = cudaMemoryTypeDevice, .device = 1, .devicePointer = (void *)address};
  return stack[depth] ? cudaSuccess : cudaErrorDeviceUninitialized;
}

/* clang-format off */
#define TRIVIAL(declaration, result) declaration { return result; }
TRIVIAL(cudaError_t cudaGetDeviceCount(int *count), (*count = 2, cudaSuccess))
TRIVIAL(cudaError_t cudaDriverGetVersion(int *version), (*version = 13000, cudaSuccess))
TRIVIAL(cudaError_t cudaGetLastError(void), cudaSuccess)
TRIVIAL(const char *cudaGetErrorString(cudaError_t error), "an error")
TRIVIAL(cudaError_t spg_cuda_check_kernels(int *architecture), (*architecture = 90, use_context()))
TRIVIAL(cudaError_t cudaStreamCreate(cudaStream_t *stream), (*stream = (cudaStream_t)&busy, use_context()))
TRIVIAL(cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags), cudaStreamCreate(stream))
TRIVIAL(cudaError_t cudaStreamDestroy(cudaStream_t stream), use_context())
TRIVIAL(cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags), use_context())
TRIVIAL(cudaError_t cudaEventDestroy(cudaEvent_t event), use_context())
TRIVIAL(cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned flags), use_context())
TRIVIAL(cudaError_t cudaFreeHost(void *address), make_unsafe_call())
TRIVIAL(cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool), use_context())
TRIVIAL(cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes), use_context())
TRIVIAL(cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value), use_context())
TRIVIAL(cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream), use_context())
/* clang-format on */

/* No scenario makes a plan that loads cuBLAS. */
void spg_cuda_close_dense(const spargel_context *closed) {
  assert(!spg_cuda_state_of(closed)->blas);
}

/* ---- The scenarios ---- */

extern const spg_device_ops spg_cuda_device_ops;
static const spg_device_ops *const ops = &spg_cuda_device_ops;
static spargel_context context = {.info.device = 1};

static void open_device(void) {
  spargel_device_info other;
  assert(ops->describe(0, &other) == SPARGEL_OK && ops->describe(1, &context.info) == SPARGEL_OK);
  assert(ops->open(&context) == SPARGEL_OK);
}

static void close_device(void) {
  ops->close(&context);
  assert(used_bytes == 0 && capture_mode == cudaStreamCaptureModeGlobal);
}

static spg_array used_array(int64_t bytes) {
  spg_array array = {.count = bytes, .type = SPARGEL_I8};
  assert(ops->allocate(&context, &array) == SPARGEL_OK && ops->zero(&context, array) == SPARGEL_OK);
  return array;
}

/* The thread must keep its current context, while the work is done in `expected`. */
static void work_on_device_1(CUcontext current, CUcontext expected) {
  char bytes[100] = {0};
  stack[0] = current;
  open_device();
  spg_array array = used_array(sizeof bytes), huge = {.count = MEMORY_BYTES, .type = SPARGEL_I8};
  assert(ops->upload(&context, array, bytes) == SPARGEL_OK && last_used == expected);
  assert(ops->wrap(&context, "x", array.buffer, &array) == SPARGEL_OK);
  assert(ops->allocate(&context, &huge) == SPARGEL_OUT_OF_MEMORY);
  ops->release(&context, array);
  close_device();
  assert(depth == 0 && stack[0] == current && last_used == expected && !primary[0].created);
  assert(primary[1].created == (expected == &primary[1]));
}

static void reuse_blocks(void) {
  open_device();
  ops->release(&context, used_array(10000));
  int earlier_mallocs = mallocs, earlier_waits = waits;
  for (int i = 0; i < 100; i++)
    ops->release(&context, used_array(10000 + i));
  assert(mallocs == earlier_mallocs && waits == earlier_waits);

  capturing = true;
  ops->release(&context, used_array(MEMORY_BYTES / 2));
  capturing = false;
  ops->release(&context, used_array(MEMORY_BYTES - MEMORY_BYTES / 50)); /* fits only alone */

  /* Live blocks never coincide, and idle ones stay within their share. */
  spg_array live[400] = {0};
  srand(1);
  for (int step = 0; step < 5000; step++) {
    spg_array *array = &live[rand() % 400];
    if (array->buffer)
      ops->release(&context, *array);
    *array = (spg_array){0};
    spg_array fresh = used_array(1 + rand() % (1 << rand() % 20));
    for (int i = 0; i < 400; i++)
      assert(live[i].buffer != fresh.buffer);
    *array = fresh;
  }
  for (int i = 0; i < 400; i++)
    ops->release(&context, live[i]);
  assert(used_bytes <= MEMORY_BYTES / 8 + 2 * sizeof(spg_cuda_workspace));
  close_device();
  assert(pools == 0);
}

static void free_during_a_capture(void) {
  open_device();
  spg_array small = used_array(100), large = used_array(MEMORY_BYTES / 2);
  capturing_elsewhere = true;
  ops->release(&context, small);
  ops->release(&context, large);
  assert(ops->synchronize(&context) == SPARGEL_OK);
  close_device();
}

int main(int count, char **words) {
  struct CUctx_st own_on_0 = {0}, own_on_1 = {1};
  if (strcmp(words[1], "no-context") == 0) {
    work_on_device_1(NULL, &primary[1]);
  } else if (strcmp(words[1], "context-elsewhere") == 0) {
    work_on_device_1(&own_on_0, &primary[1]);
  } else if (strcmp(words[1], "context-here") == 0) {
    work_on_device_1(&own_on_1, &own_on_1);
  } else if (strcmp(words[1], "capture-elsewhere") == 0) {
    free_during_a_capture();
  } else {
    has_pools = strcmp(words[1], "no-pools") != 0;
    reuse_blocks();
  }
  return 0;
}
