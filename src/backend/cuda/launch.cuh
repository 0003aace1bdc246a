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

constexpr size_t SHARED_BYTES_UNASKED = 48 << 10;

struct Grid {
  int64_t blocks;
  int threads;
  size_t shared_bytes = 0;
  bool together = false; // all blocks run at once, so they may wait for each other
  bool early = false;    // the kernel calls await_earlier_work, so it may start before that ends
  int cluster = 1;       // the blocks in each, if the kernel was compiled for sm_90 or later
};

// A kernel that is launched early calls this before it reads or writes global memory.
SPG_DEVICE void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Once every block has called this or ended, an early launch may set its blocks up.
SPG_DEVICE void admit_later_work() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

inline Grid early(Grid grid) {
  grid.early = true;
  return grid;
}

// Returns whether the launch needs one.
inline bool choose_attribute(const spargel_context *context, const Grid &grid,
                             cudaLaunchAttribute &attribute) {
  if (grid.cluster > 1) {
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {(unsigned)grid.cluster, 1, 1};
    return true;
  }
  if (grid.together) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
    return grid.blocks > 1;
  }
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  return grid.early && spg_cuda_state_of(context)->starts_early;
}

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
  cudaLaunchAttribute attribute = {};
  config.attrs = &attribute;
  config.numAttrs = choose_attribute(context, grid, attribute);
  int previous = spg_cuda_enter(context);
  cudaError_t error = cudaSuccess;
  // Always the same limit, so that threads cannot race.
  if (grid.shared_bytes + SPG_CUDA_STATIC_SHARED_BYTES > SHARED_BYTES_UNASKED)
    error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 spg_cuda_state_of(context)->shared_bytes);
  return spg_cuda_leave(context, previous,
                        error ? error : cudaLaunchKernelEx(&config, kernel, arguments...));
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

// For f32 or f64 arithmetic, real or complex as `Kind` makes it: the matrix is no wider.
template <template <class> class Kind, class Function>
spargel_status with_parts(size_t value_bytes, bool bf16, bool in_double, Function function) {
  auto with_value = [&](auto value) {
    return in_double ? function(value, Kind<double>{}) : function(value, Kind<float>{});
  };
  if (value_bytes == sizeof(double))
    return function(Kind<double>{}, Kind<double>{});
  if (value_bytes == sizeof(float))
    return with_value(Kind<float>{});
  return bf16 ? with_value(Kind<__nv_bfloat16>{}) : with_value(Kind<__half>{});
}

template <class Real> using AsItIs = Real;

// The matrix's type and the arithmetic's. The interface has refused all other combinations.
template <class Function>
spargel_status with_product_types(spargel_type value_type, spargel_type vector_type,
                                  Function function) {
  if (value_type == SPARGEL_I8)
    return vector_type == SPARGEL_I32 ? function(int8_t{}, int32_t{}) : function(int8_t{}, float{});
  if (value_type == SPARGEL_I32)
    return function(int32_t{}, int32_t{});
  size_t bytes = spg_part_size(value_type);
  bool bf16 = value_type == SPARGEL_BF16 || value_type == SPARGEL_CBF16;
  return spg_is_complex(value_type)
             ? with_parts<Complex>(bytes, bf16, spg_is_double(vector_type), function)
             : with_parts<AsItIs>(bytes, bf16, spg_is_double(vector_type), function);
}

// An element's bits, with its size and no more than its alignment.
template <class Word, int WORDS> struct Bits {
  Word words[WORDS];
};

template <class Function> spargel_status with_bits_of(spargel_type type, Function function) {
  auto with_word = [&](auto word) {
    using Word = decltype(word);
    return spg_is_complex(type) ? function(Bits<Word, 2>{}) : function(Bits<Word, 1>{});
  };
  size_t bytes = spg_part_size(type);
  return bytes == 8   ? with_word(uint64_t{})
         : bytes == 4 ? with_word(uint32_t{})
         : bytes == 2 ? with_word(uint16_t{})
                      : function(Bits<uint8_t, 1>{});
}

// alpha or beta, as a kernel takes it.
template <class T> struct Coefficient {
  T value;
  const T *stored;

  explicit Coefficient(const spg_coefficient &given)
      : value(from_scalar<T>(given.value)), stored(data_of<const T>(given.stored)) {}

  SPG_DEVICE T get() const {
    return stored ? load(stored) : value;
  }
};

#endif
