/* Opens a CUDA device and moves its data. The runtime is linked statically and loads the driver
 * on first use, so the library starts on machines that have none. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/loan.h"
#include "backend/values.h"
#include "core/host.h"

/* Before CUDA 12.3, a graph cannot capture launches that overlap. */
enum { DRIVER_FOR_EARLY_STARTS = 12030 };

static spargel_status no_device(cudaError_t error) {
  int driver = 0;
  cudaGetLastError();
  cudaDriverGetVersion(&driver);
  return SPG_FAIL(SPARGEL_NO_DEVICE, "no CUDA device can be used: %s",
                  driver ? cudaGetErrorString(error) : "there is no NVIDIA driver");
}

/* A profile makes any device look like a lesser one. */
static spargel_status read_profile(bool *hides_pools) {
  const char *profile = getenv("SPARGEL_CUDA_PROFILE");
  *hides_pools = profile && *profile;
  if (*hides_pools && strcmp(profile, "no-pools") != 0)
    return SPG_FAIL(SPARGEL_NO_DEVICE, "SPARGEL_CUDA_PROFILE is '%s', not no-pools", profile);
  return SPARGEL_OK;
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
  bool hides_pools;
  SPG_TRY(read_profile(&hides_pools));
  snprintf(info->name, sizeof info->name, "%.100s%s", properties.name,
           hides_pools ? " [no-pools profile]" : "");
  info->memory_bytes = (int64_t)properties.totalGlobalMem;
  info->processors = properties.multiProcessorCount;
  info->features = SPG_EVERY_TYPE;
  info->largest_array_bytes = info->memory_bytes;
  return SPARGEL_OK;
}

static cudaError_t create_resources(const spargel_device_info *info, spg_cuda_state *state) {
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
    error = spg_cuda_allocate(state, sizeof *state->workspace, (void **)&state->workspace);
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
  bool hides_pools;
  SPG_TRY(read_profile(&hides_pools));
  cudaError_t unusable = spg_cuda_choose_context(context->info.device, &state->driver_context);
  if (unusable)
    return no_device(unusable);
  int previous = spg_cuda_enter(context);
  unusable = spg_cuda_check_kernels(&state->architecture);
  if (spg_cuda_leave(context, previous, unusable) != SPARGEL_OK)
    return no_device(unusable);
  SPG_TRY(spg_cuda_open_memory(context, !hides_pools));
  SPG_CUDA_RETURN(context, create_resources(&context->info, state));
}

static void destroy_resources(spg_cuda_state *state) {
  if (state->workspace)
    spg_cuda_free(state, state->workspace, sizeof *state->workspace);
  cudaStreamSynchronize(state->stream);
  cudaFreeHost(state->summary);
  if (state->handover)
    cudaEventDestroy(state->handover);
  if (state->recording_stream)
    cudaStreamDestroy(state->recording_stream);
  cudaStreamDestroy(state->own_stream);
}

static void close_device(spargel_context *context) {
  spg_cuda_state *state = context->state;
  if (state && state->memory) {
    spg_cuda_relaxed entered = spg_cuda_enter_relaxed(context);
    spg_cuda_close_dense(context);
    if (state->own_stream)
      destroy_resources(state);
    spg_cuda_close_memory(state);
    spg_cuda_leave_relaxed(context, entered, cudaSuccess);
  }
  free(state);
}

static cudaStream_t stream_of(const spargel_context *context) {
  return spg_cuda_state_of(context)->stream;
}

/* Freeing an object may wait first. */
static spargel_status synchronize(spargel_context *context) {
  SPG_TRY(spg_cuda_check_may_wait(context));
  spg_cuda_relaxed entered = spg_cuda_enter_relaxed(context);
  return spg_cuda_leave_relaxed(context, entered, cudaStreamSynchronize(stream_of(context)));
}

static spargel_status allocate(spargel_context *context, spg_array *array) {
  size_t bytes = spg_array_bytes(*array);
  spargel_status status = SPARGEL_OUT_OF_MEMORY;
  if (bytes <= (size_t)context->info.memory_bytes) {
    int previous = spg_cuda_enter(context);
    status =
        spg_cuda_leave(context, previous, spg_cuda_allocate(context->state, bytes, &array->buffer));
  }
  if (status == SPARGEL_OUT_OF_MEMORY)
    return SPG_FAIL(status, "out of memory on cuda device %d: could not allocate %zu bytes",
                    context->info.device, bytes);
  return status;
}

static void release(spargel_context *context, spg_array array) {
  spg_cuda_relaxed entered = spg_cuda_enter_relaxed(context);
  spg_cuda_free(context->state, array.buffer, spg_array_bytes(array));
  spg_cuda_leave_relaxed(context, entered, cudaSuccess);
}

/* A kernel that followed a host pointer would end CUDA for the whole process. */
static spargel_status wrap(spargel_context *context, const char *name, void *address,
                           spg_array *array) {
  struct cudaPointerAttributes where;
  int previous = spg_cuda_enter(context);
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
  SPG_TRY(spg_cuda_check_may_wait(context));
  SPG_CUDA_RETURN(context,
                  copy_and_wait(spg_data(to), from, spg_array_bytes(to), stream_of(context)));
}

static spargel_status queue_upload(spargel_context *context, spg_array to, const void *from) {
  SPG_CUDA_RETURN(context, cudaMemcpyAsync(spg_data(to), from, spg_array_bytes(to),
                                           cudaMemcpyDefault, stream_of(context)));
}

static spargel_status download(spargel_context *context, spg_array from, void *to) {
  SPG_TRY(spg_cuda_check_may_wait(context));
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
