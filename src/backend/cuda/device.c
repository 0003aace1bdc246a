/* Opens a CUDA device and manages its memory. The runtime is linked statically and loads the driver
 * on first use, so the library starts on machines that have none. */
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/state.h"
#include "backend/element.h"
#include "core/host.h"

/* Freed memory, up to this fraction of the device's, stays with the context for its next
 * allocation: mapping it again would take longer than most operations do. */
enum { KEPT_FRACTION = 8 };

/* Before CUDA 12.3, a graph cannot capture launches that overlap. */
enum { DRIVER_FOR_EARLY_STARTS = 12030 };

int spg_cuda_enter(const spargel_context *context) {
  int previous = context->info.device;
  cudaGetDevice(&previous);
  if (previous != context->info.device)
    cudaSetDevice(context->info.device);
  return previous;
}

/* A thread gets its CUDA context at the first call that needs one. A question about the thread's
 * own stream is such a call, and is allowed during a capture. */
int spg_cuda_enter_bound(const spargel_context *context) {
  int previous = spg_cuda_enter(context);
  enum cudaStreamCaptureStatus capture;
  cudaStreamIsCapturing(cudaStreamPerThread, &capture);
  return previous;
}

spargel_status spg_cuda_leave(const spargel_context *context, int previous_device,
                              cudaError_t error) {
  if (previous_device != context->info.device)
    cudaSetDevice(previous_device);
  if (error == cudaSuccess)
    return SPARGEL_OK;
  cudaGetLastError(); /* so that a later call does not find it */
  return SPG_FAIL(error == cudaErrorMemoryAllocation ? SPARGEL_OUT_OF_MEMORY : SPARGEL_DEVICE_ERROR,
                  "cuda device %d: %s", context->info.device, cudaGetErrorString(error));
}

static spargel_status no_device(cudaError_t error) {
  int driver = 0;
  cudaGetLastError();
  cudaDriverGetVersion(&driver);
  return SPG_FAIL(SPARGEL_NO_DEVICE, "no CUDA device can be used: %s",
                  driver ? cudaGetErrorString(error) : "there is no NVIDIA driver");
}

static spargel_status describe(int device, spargel_device_info *info) {
  int count = 0;
  struct cudaDeviceProp properties;
  cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaSuccess && device >= count)
    return SPG_FAIL(SPARGEL_NO_DEVICE, "there is no cuda device %d; there are %d", device, count);
  if (error == cudaSuccess)
    error = cudaGetDeviceProperties(&properties, device);
  if (error != cudaSuccess)
    return no_device(error);
  snprintf(info->name, sizeof info->name, "%.127s", properties.name);
  info->memory_bytes = (int64_t)properties.totalGlobalMem;
  info->processors = properties.multiProcessorCount;
  info->features = SPG_EVERY_TYPE;
  info->largest_array_bytes = info->memory_bytes;
  return SPARGEL_OK;
}

static cudaError_t create_resources(const spargel_device_info *info, spg_cuda_state *state) {
  struct cudaMemPoolProps pool = {.allocType = cudaMemAllocationTypePinned,
                                  .location = {cudaMemLocationTypeDevice, info->device}};
  uint64_t kept = (uint64_t)info->memory_bytes / KEPT_FRACTION;
  cudaError_t error = cudaStreamCreate(&state->own_stream);
  state->stream = state->own_stream;
  if (!error)
    error = cudaStreamCreateWithFlags(&state->recording_stream, cudaStreamNonBlocking);
  if (!error)
    error = cudaEventCreateWithFlags(&state->handover, cudaEventDisableTiming);
  if (!error)
    error = cudaDeviceGetAttribute(&state->shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                   info->device);
  state->shared_bytes -= SPG_CUDA_STATIC_SHARED_BYTES;
  int major = 0;
  if (!error)
    error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, info->device);
  state->is_hopper = major == 9;
  int driver = 0;
  if (!error)
    error = cudaDriverGetVersion(&driver);
  state->starts_early = state->architecture >= 90 && driver >= DRIVER_FOR_EARLY_STARTS;
  if (!error)
    error = cudaMemPoolCreate(&state->pool, &pool);
  if (!error)
    error = cudaMemPoolSetAttribute(state->pool, cudaMemPoolAttrReleaseThreshold, &kept);
  if (!error)
    error = cudaMallocFromPoolAsync((void **)&state->workspace, sizeof *state->workspace,
                                    state->pool, state->stream);
  if (!error)
    error = cudaMemsetAsync(state->workspace, 0, sizeof *state->workspace, state->stream);
  if (!error)
    error = cudaHostAlloc((void **)&state->summary, sizeof *state->summary, cudaHostAllocMapped);
  return error ? error : cudaStreamSynchronize(state->stream);
}

static spargel_status open_device(spargel_context *context) {
  spg_cuda_state *state = context->state = spg_host_alloc(1, sizeof *state);
  if (!state)
    return SPARGEL_OUT_OF_MEMORY;
  int previous = spg_cuda_enter(context);
  cudaError_t unusable = spg_cuda_check_kernels(&state->architecture);
  spargel_status status = spg_cuda_leave(
      context, previous, unusable ? unusable : create_resources(&context->info, state));
  return unusable ? no_device(unusable) : status;
}

static void close_device(spargel_context *context) {
  spg_cuda_state *state = context->state;
  if (state && state->own_stream) {
    int previous = spg_cuda_enter(context);
    if (state->workspace)
      cudaFreeAsync(state->workspace, state->stream);
    cudaStreamSynchronize(state->stream);
    cudaFreeHost(state->summary);
    if (state->pool)
      cudaMemPoolDestroy(state->pool);
    if (state->handover)
      cudaEventDestroy(state->handover);
    if (state->recording_stream)
      cudaStreamDestroy(state->recording_stream);
    cudaStreamDestroy(state->own_stream);
    spg_cuda_leave(context, previous, cudaSuccess);
  }
  free(state);
}

static cudaStream_t stream_of(const spargel_context *context) {
  return spg_cuda_state_of(context)->stream;
}

static spargel_status synchronize(spargel_context *context) {
  SPG_CUDA_RETURN(context, cudaStreamSynchronize(stream_of(context)));
}

static cudaError_t allocate_from_pool(const spg_cuda_state *state, size_t bytes, void **buffer) {
  cudaError_t error = cudaMallocFromPoolAsync(buffer, bytes, state->pool, state->stream);
  if (error != cudaErrorMemoryAllocation)
    return error;
  /* What the pool keeps, or has yet to get back, may be in the way. */
  cudaGetLastError();
  cudaStreamSynchronize(state->stream);
  cudaMemPoolTrimTo(state->pool, 0);
  return cudaMallocFromPoolAsync(buffer, bytes, state->pool, state->stream);
}

static spargel_status allocate(spargel_context *context, spg_array *array) {
  size_t bytes = spg_array_bytes(*array);
  spargel_status status = SPARGEL_OUT_OF_MEMORY;
  if (bytes <= (size_t)context->info.memory_bytes) {
    int previous = spg_cuda_enter(context);
    status = spg_cuda_leave(context, previous,
                            allocate_from_pool(context->state, bytes, &array->buffer));
  }
  if (status == SPARGEL_OUT_OF_MEMORY)
    return SPG_FAIL(status, "out of memory on cuda device %d: could not allocate %zu bytes",
                    context->info.device, bytes);
  return status;
}

static void release(spargel_context *context, spg_array array) {
  int previous = spg_cuda_enter(context);
  cudaFreeAsync(array.buffer, stream_of(context));
  spg_cuda_leave(context, previous, cudaSuccess);
}

/* A kernel that followed a host pointer would end CUDA for the whole process. */
static spargel_status wrap(spargel_context *context, const char *name, void *address,
                           spg_array *array) {
  struct cudaPointerAttributes where;
  int previous = spg_cuda_enter_bound(context);
  SPG_TRY(spg_cuda_leave(context, previous, cudaPointerGetAttributes(&where, address)));
  bool elsewhere = where.type == cudaMemoryTypeDevice && where.device != context->info.device;
  SPG_REQUIRE(where.type != cudaMemoryTypeUnregistered && where.devicePointer && !elsewhere,
              "%s is not in the memory of cuda device %d, so it must be copied, not wrapped", name,
              context->info.device);
  array->buffer = where.devicePointer;
  return SPARGEL_OK;
}

static void *address_of(spg_array array) {
  return spg_data(array);
}

static cudaError_t copy_and_wait(void *to, const void *from, size_t bytes, cudaStream_t stream) {
  cudaError_t error = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
  return error ? error : cudaStreamSynchronize(stream);
}

static spargel_status upload(spargel_context *context, spg_array to, const void *from) {
  SPG_CUDA_RETURN(context,
                  copy_and_wait(spg_data(to), from, spg_array_bytes(to), stream_of(context)));
}

static spargel_status queue_upload(spargel_context *context, spg_array to, const void *from) {
  SPG_CUDA_RETURN(context, cudaMemcpyAsync(spg_data(to), from, spg_array_bytes(to),
                                           cudaMemcpyDefault, stream_of(context)));
}

static spargel_status download(spargel_context *context, spg_array from, void *to) {
  SPG_CUDA_RETURN(context,
                  copy_and_wait(to, spg_data(from), spg_array_bytes(from), stream_of(context)));
}

static spargel_status copy(spargel_context *context, spg_array from, spg_array to) {
  return queue_upload(context, to, spg_data(from));
}

static spargel_status zero(spargel_context *context, spg_array array) {
  SPG_CUDA_RETURN(context,
                  cudaMemsetAsync(spg_data(array), 0, spg_array_bytes(array), stream_of(context)));
}

const spg_device_ops spg_cuda_device_ops = {
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .synchronize = synchronize,
    .allocate = allocate,
    .release = release,
    .wrap = wrap,
    .address = address_of,
    .upload = upload,
    .queue_upload = queue_upload,
    .download = download,
    .copy = copy,
    .zero = zero,
};
