// Launching kernels, and turning run-time type tags into template arguments.
#ifndef SPG_CUDA_LAUNCH_CUH
#define SPG_CUDA_LAUNCH_CUH

#include "backend/cuda/numbers.cuh"

// For __launch_bounds__: the blocks that share a multiprocessor if each thread has `registers`.
__host__ __device__ constexpr int resident_blocks(int threads, int registers) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
  int most_threads = 2048;
#else
  int most_threads = 1024;
#endif
  return (65536 / registers < most_threads ? 65536 / registers : most_threads) / threads;
}

struct Grid {
  int64_t blocks;
  int threads;
  size_t shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
spargel_status launch(const spargel_context *context, void (*kernel)(Parameters...), Grid grid,
                      const Arguments &...arguments) {
  if (grid.blocks > INT32_MAX)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "the operation needs more than 2^31 CUDA blocks");
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3((unsigned)grid.blocks);
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = spg_cuda_state_of(context)->stream;
  SPG_CUDA_RETURN(context, cudaLaunchKernelEx(&config, kernel, arguments...));
}

// Blocks for a kernel that strides over `chunks` and then reduces. The count is fixed for a device,
// and with it the order of the sums.
inline int64_t reducing_blocks(const spargel_context *context, int64_t chunks, int per_processor) {
  return spg_min(chunks,
                 spg_min(context->info.processors * per_processor, SPG_CUDA_REDUCING_BLOCKS));
}

template <class T> T *data_of(spg_array array) {
  return static_cast<T *>(spg_data(array));
}

// These call `function` with a zero of each type that the tags name.

template <class Function> spargel_status with_index_type(spargel_type type, Function function) {
  return type == SPARGEL_I32 ? function(int32_t{}) : function(int64_t{});
}

template <class Function> spargel_status with_vector_type(spargel_type type, Function function) {
  switch (type) {
  case SPARGEL_F32:
    return function(float{});
  case SPARGEL_F64:
    return function(double{});
  case SPARGEL_CF32:
    return function(Complex<float>{});
  default:
    return function(Complex<double>{});
  }
}

template <class Function>
spargel_status with_product_types(spargel_type value_type, spargel_type vector_type,
                                  Function function) {
  if (value_type == vector_type)
    return with_vector_type(vector_type, [&](auto zero) { return function(zero, zero); });
  return value_type == SPARGEL_F32 ? function(float{}, double{})
                                   : function(Complex<float>{}, Complex<double>{});
}

#endif
