/* Makes a CUDA context current for the length of a call. This goes through the driver, since the
 * runtime cannot put a thread back to having none: cudaSetDevice would create one on device 0, and
 * with it take hundreds of megabytes of a GPU that the program may not use. */
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "backend/cuda/state.h"

static struct {
  CUresult (*get_device)(CUdevice *device, int ordinal);
  CUresult (*retain_primary)(CUcontext *context, CUdevice device);
  CUresult (*get_current)(CUcontext *context);
  CUresult (*get_current_device)(CUdevice *device);
  CUresult (*push)(CUcontext context);
  CUresult (*pop)(CUcontext *context);
  bool found;
} driver;

bool spg_cuda_find(void *library, const char *name, void *function) {
  void *symbol = dlsym(library, name);
  memcpy(function, &symbol, sizeof symbol);
  return symbol;
}

/* The runtime's own way to find these may initialize a device. */
static void find_driver(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  driver.found = library && spg_cuda_find(library, "cuDeviceGet", &driver.get_device) &&
                 spg_cuda_find(library, "cuDevicePrimaryCtxRetain", &driver.retain_primary) &&
                 spg_cuda_find(library, "cuCtxGetCurrent", &driver.get_current) &&
                 spg_cuda_find(library, "cuCtxGetDevice", &driver.get_current_device) &&
                 spg_cuda_find(library, "cuCtxPushCurrent_v2", &driver.push) &&
                 spg_cuda_find(library, "cuCtxPopCurrent_v2", &driver.pop);
}

/* The primary context is never released, as the runtime's is not: to make it again takes long. The
 * driver's errors have the runtime's numbers. */
cudaError_t spg_cuda_choose_context(int ordinal, struct CUctx_st **chosen) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_driver);
  if (!driver.found)
    return cudaErrorInsufficientDriver;
  CUdevice device, current;
  CUresult result = driver.get_device(&device, ordinal);
  if (result != CUDA_SUCCESS)
    return (cudaError_t)result;
  /* Asking for the device of no context is an error, which compute-sanitizer would report. */
  bool is_current = driver.get_current(chosen) == CUDA_SUCCESS && *chosen &&
                    driver.get_current_device(&current) == CUDA_SUCCESS && current == device;
  return is_current ? cudaSuccess : (cudaError_t)driver.retain_primary(chosen, device);
}

int spg_cuda_enter(const spargel_context *context) {
  CUcontext own = spg_cuda_state_of(context)->driver_context, current = NULL;
  driver.get_current(&current);
  return current != own && driver.push(own) == CUDA_SUCCESS;
}

spargel_status spg_cuda_leave(const spargel_context *context, int previous, cudaError_t error) {
  CUcontext own;
  if (error)
    cudaGetLastError(); /* so that a later call does not find it */
  if (previous)
    driver.pop(&own);
  if (!error)
    return SPARGEL_OK;
  return SPG_FAIL(error == cudaErrorMemoryAllocation ? SPARGEL_OUT_OF_MEMORY : SPARGEL_DEVICE_ERROR,
                  "cuda device %d: %s", context->info.device, cudaGetErrorString(error));
}
