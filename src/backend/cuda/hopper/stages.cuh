// What the kernels for sm_90a share. Single threads have the copy engine fill a ring of stages in
// shared memory, and groups of four warps multiply straight from there.
#ifndef SPG_CUDA_HOPPER_STAGES_CUH
#define SPG_CUDA_HOPPER_STAGES_CUH

#include <cuda.h>

#include "backend/cuda/dense.cuh"
#include "backend/cuda/hopper/barriers.cuh"

constexpr int GROUP_THREADS = 4 * WARP, MOST_STAGES = 8, SWIZZLE_PERIOD = 1024;

// B comes in panels, whose rows are the 128 bytes that the copy engine can swizzle.
constexpr int PANEL_COLUMNS = 64, PANEL_ROW_BYTES = 2 * PANEL_COLUMNS;

// Each stage has a barrier that says when it is full, and one that says when it is free again.
template <int STAGE_BYTES> struct Ring {
  static_assert(STAGE_BYTES % SWIZZLE_PERIOD == 0);
  unsigned memory, barriers;
  int stages, stage = 0;
  unsigned phase = 0;

  static size_t shared_bytes(int count) {
    return (size_t)count * STAGE_BYTES + SWIZZLE_PERIOD;
  }

  // The whole block calls it. So many arrivals fill a stage, and so many free it.
  SPG_DEVICE Ring(const void *shared, int stages, int fillers, int freers) : stages(stages) {
    __shared__ uint64_t pairs[2 * MOST_STAGES];
    memory = (shared_address(shared) + SWIZZLE_PERIOD - 1) / SWIZZLE_PERIOD * SWIZZLE_PERIOD;
    barriers = shared_address(pairs);
    if (threadIdx.x < 2 * MOST_STAGES)
      open_barrier(barriers + 8 * threadIdx.x, threadIdx.x % 2 ? freers : fillers);
    __syncthreads();
  }

  SPG_DEVICE unsigned data() const {
    return memory + stage * STAGE_BYTES;
  }

  SPG_DEVICE unsigned full() const {
    return barriers + 16 * stage;
  }

  SPG_DEVICE unsigned free() const {
    return full() + 8;
  }

  // Each filler calls it, before its copies.
  SPG_DEVICE void claim(int bytes = STAGE_BYTES) const {
    await(free(), phase ^ 1);
    arrive_and_expect(full(), bytes);
  }

  SPG_DEVICE void advance() {
    phase ^= ++stage == stages;
    stage = stage == stages ? 0 : stage;
  }
};

// A batch of row-major matrices in 16 bits, as the copy engine sees it: columns, rows, panels and
// items. What lies outside arrives as zeros.
struct Boxes {
  CUtensorMap map;
  int copies;      // for a box: 1, or one for each panel if the last panel is not whole
  bool has_panels; // otherwise the columns run right across
  bool has_items;

  SPG_DEVICE void expect_use() const {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
  }

  // The box from this row and column on. Its panels come one after another.
  SPG_DEVICE void fetch(unsigned to, int panel_bytes, unsigned item, int row, int column,
                        unsigned barrier) const {
#pragma unroll 1
    for (int i = 0; i < copies; i++, to += panel_bytes, column += PANEL_COLUMNS)
      asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                   " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
                   "l"(&map), "r"(has_panels ? 0 : column), "r"(row),
                   "r"(has_panels ? column / PANEL_COLUMNS : 0), "r"(has_items ? item : 0),
                   "r"(barrier)
                   : "memory");
  }
};

struct Extent {
  int64_t rows, cols;
};

// The driver is found at run time, so its function is too.
inline decltype(&cuTensorMapEncodeTiled) find_encoder() {
  void *function = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &function, cudaEnableDefault);
#endif
  return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
}

// A box is 16 or 32 columns wide, or whole panels.
inline spargel_status describe_boxes(const spargel_context *context, const spg_strided &dense,
                                     int64_t items, Extent whole, Extent box, Boxes *boxes) {
  int panels = (int)spg_divide_up(box.cols, PANEL_COLUMNS);
  bool at_once = panels > 1 && whole.cols % PANEL_COLUMNS == 0, many = dense.item_stride != 0;
  *boxes = {{}, at_once ? 1 : panels, at_once, many};
  const cuuint64_t sizes[] = {
      cuuint64_t(at_once ? PANEL_COLUMNS : whole.cols), cuuint64_t(whole.rows),
      cuuint64_t(at_once ? whole.cols / PANEL_COLUMNS : 1), cuuint64_t(many ? items : 1)};
  const cuuint64_t strides[] = {cuuint64_t(2 * dense.row_stride), PANEL_ROW_BYTES,
                                cuuint64_t(many ? 2 * dense.item_stride : PANEL_ROW_BYTES)};
  const cuuint32_t sides[] = {cuuint32_t(spg_min(box.cols, PANEL_COLUMNS)), cuuint32_t(box.rows),
                              cuuint32_t(at_once ? panels : 1), 1},
                   steps[] = {1, 1, 1, 1};
  CUtensorMapSwizzle swizzle = box.cols == 16   ? CU_TENSOR_MAP_SWIZZLE_32B
                               : box.cols == 32 ? CU_TENSOR_MAP_SWIZZLE_64B
                                                : CU_TENSOR_MAP_SWIZZLE_128B;
  // Wider fetches would mostly bring what a narrow box does not use.
  CUtensorMapL2promotion promotion = box.cols < PANEL_COLUMNS ? CU_TENSOR_MAP_L2_PROMOTION_L2_128B
                                                              : CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
  int previous = spg_cuda_enter(context);
  static const auto encode = find_encoder();
  bool failed =
      !encode || encode(&boxes->map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 4, spg_data(dense.values),
                        sizes, strides, sides, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                        promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return spg_cuda_leave(context, previous, failed ? cudaErrorInvalidValue : cudaSuccess);
}

// A matrix in shared memory whose swizzled rows have ROW_BYTES: 32, 64 or 128.
template <int ROW_BYTES>
SPG_DEVICE uint64_t descriptor(unsigned address, unsigned panel_bytes = 16) {
  constexpr uint64_t SWIZZLE = ROW_BYTES == 128  ? 1
                               : ROW_BYTES == 64 ? 2
                                                 : 3,
                     TO_NEXT_EIGHT_ROWS = 8 * ROW_BYTES >> 4;
  return ((address & 0x3ffff) >> 4 | panel_bytes >> 4 << 16) | TO_NEXT_EIGHT_ROWS << 32 |
         SWIZZLE << 62;
}

// An instruction names each of its sums, with the constraint for their kind of register.
#define SPG_SUMS_4(as, i) as(sums[i]), as(sums[(i) + 1]), as(sums[(i) + 2]), as(sums[(i) + 3])
#define SPG_SUMS_8(as, i) SPG_SUMS_4(as, i), SPG_SUMS_4(as, (i) + 4)
#define SPG_SUMS_16(as, i) SPG_SUMS_8(as, i), SPG_SUMS_8(as, (i) + 8)
#define SPG_SUMS_32(as, i) SPG_SUMS_16(as, i), SPG_SUMS_16(as, (i) + 16)
#define SPG_NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define SPG_NAMES_16 SPG_NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define SPG_NAMES_32                                                                               \
  SPG_NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define SPG_NAMES_64                                                                               \
  SPG_NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"  \
               ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

// Keeps the compiler from moving a use of the sums across the start or end of a multiplication.
template <class Sum, int BANDS, int SUMS> SPG_DEVICE void pin(Sum (&sums)[BANDS][SUMS]) {
#pragma unroll
  for (int i = 0; i < BANDS * SUMS; i++)
    if constexpr (std::is_integral_v<Sum>)
      asm volatile("" : "+r"(sums[i / SUMS][i % SUMS])::"memory");
    else
      asm volatile("" : "+f"(sums[i / SUMS][i % SUMS])::"memory");
}

SPG_DEVICE void begin_multiplications() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

SPG_DEVICE void commit_multiplications() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// All but the latest PENDING of those commits.
template <int PENDING> SPG_DEVICE void await_multiplications() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

#endif
