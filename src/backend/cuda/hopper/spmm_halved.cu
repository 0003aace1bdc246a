// 2:4 sparsity with the instructions that only sm_90a has. One block on each multiprocessor takes
// tiles of 256 x 128 in turn. One of its threads has the copy engine fill a ring of stages, and two
// groups of four warps multiply 128 rows each, straight from there. Bound by shared memory.
#include <cuda.h>

#include "backend/cuda/halved.cuh"

namespace {

constexpr int GROUP_THREADS = 4 * WARP, GROUPS = 2, THREADS = GROUPS * GROUP_THREADS + WARP;
constexpr int STAGES = 6, BAND_ROWS = 64, BANDS = SPG_HALVED_ROWS / GROUPS / BAND_ROWS;
constexpr int SUMS = SPG_TILE_COLUMNS / 2;

// A stage has B as two panels, whose rows are the 128 bytes that the copy engine can swizzle.
constexpr int PANEL_COLUMNS = 64, PANELS = SPG_TILE_COLUMNS / PANEL_COLUMNS;
constexpr int PANEL_ROW_BYTES = 2 * PANEL_COLUMNS, PANEL_BYTES = SPG_HALVED_COLUMNS * PANEL_ROW_BYTES;
constexpr int A_ROW_BYTES = HALVED_ROW_PACKS * PACK_BYTES, A_BYTES = HALVED_TILE_PACKS * PACK_BYTES;
constexpr int STAGE_BYTES = PANELS * PANEL_BYTES + A_BYTES, SWIZZLE_PERIOD = 1024;
static_assert(STAGE_BYTES % SWIZZLE_PERIOD == 0);

// Tiles that run together form a patch this many tiles high, so that they share what is in cache.
constexpr int PATCH_HEIGHT = 8;

SPG_DEVICE Place place_of(int64_t tile, const Places &places) {
  int64_t each = places.down * places.across, within = tile % each;
  int64_t top = within / (PATCH_HEIGHT * places.across) * PATCH_HEIGHT;
  int64_t height = min(places.down - top, int64_t{PATCH_HEIGHT});
  within -= top * places.across;
  return {unsigned(tile / each), unsigned(top + within % height), unsigned(within / height)};
}

// Each stage has a barrier that says when it is full, and one that says when it is free again.
struct Ring {
  unsigned stages, barriers; // addresses in shared memory
  int stage = 0;
  unsigned phase = 0;

  SPG_DEVICE unsigned data() const {
    return stages + stage * STAGE_BYTES;
  }

  SPG_DEVICE unsigned full() const {
    return barriers + 16 * stage;
  }

  SPG_DEVICE unsigned free() const {
    return full() + 8;
  }

  SPG_DEVICE void advance() {
    phase ^= ++stage == STAGES;
    stage = stage == STAGES ? 0 : stage;
  }
};

SPG_DEVICE void await(unsigned barrier, unsigned phase) {
  for (unsigned done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier), "r"(phase)
                 : "memory");
}

// What lies outside B arrives as zeros.
SPG_DEVICE void fill_stages(Ring &ring, const HalvedTiles &A, const CUtensorMap *B, int item_of_B,
                            Place place) {
  const uint4 *tile = A.for_row(place.item, (int64_t)place.down * SPG_HALVED_ROWS);
  for (int step = 0; step < A.across; step++, tile += HALVED_TILE_PACKS, ring.advance()) {
    await(ring.free(), ring.phase ^ 1);
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(ring.full()),
                 "n"(STAGE_BYTES)
                 : "memory");
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], %2, [%3];" ::"r"(ring.data() + PANELS * PANEL_BYTES),
                 "l"(tile), "n"(A_BYTES), "r"(ring.full())
                 : "memory");
    for (int panel = 0; panel < PANELS; panel++)
      asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                   " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(ring.data() + panel * PANEL_BYTES),
                   "l"(B), "r"(place.across * SPG_TILE_COLUMNS + panel * PANEL_COLUMNS),
                   "r"(step * SPG_HALVED_COLUMNS), "r"(item_of_B), "r"(ring.full())
                   : "memory");
  }
}

// A matrix in shared memory whose swizzled rows have ROW_BYTES, 64 or 128.
template <int ROW_BYTES> SPG_DEVICE uint64_t descriptor(unsigned address) {
  constexpr uint64_t SWIZZLE = ROW_BYTES == 128 ? 1 : 2, TO_NEXT_PANEL = PANEL_BYTES >> 4,
                     TO_NEXT_EIGHT_ROWS = 8 * ROW_BYTES >> 4;
  return (address & 0x3ffff) >> 4 | TO_NEXT_PANEL << 16 | TO_NEXT_EIGHT_ROWS << 32 | SWIZZLE << 62;
}

// The instruction names each of its 64 sums. Its last operands add to them, leave both signs, and
// say that B is stored by rows.
#define SPG_FOUR_SUMS(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SPG_SIXTEEN_SUMS(i)                                                                        \
  SPG_FOUR_SUMS(i), SPG_FOUR_SUMS((i) + 4), SPG_FOUR_SUMS((i) + 8), SPG_FOUR_SUMS((i) + 12)
#define SPG_SPARSE_WGMMA(types)                                                                    \
  asm volatile("wgmma.mma_async.sp.sync.aligned.m64n128k32.f32." types                             \
               " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17,"  \
               " %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33,"  \
               " %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49,"  \
               " %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63},"           \
               " %64, %65, %66, %67, 1, 1, 1, 0, 1;"                                               \
               : SPG_SIXTEEN_SUMS(0), SPG_SIXTEEN_SUMS(16), SPG_SIXTEEN_SUMS(32),                  \
                 SPG_SIXTEEN_SUMS(48)                                                              \
               : "l"(a), "l"(b), "r"(selectors), "n"(HALF))

// A band of A times B, over the first or second HALF of a stage.
template <class Value, int HALF>
SPG_DEVICE void multiply_band(float (&sums)[SUMS], unsigned stage, int row, unsigned selectors) {
  uint64_t a = descriptor<A_ROW_BYTES>(stage + PANELS * PANEL_BYTES + row * A_ROW_BYTES +
                                       HALF * A_ROW_BYTES / 2);
  uint64_t b = descriptor<PANEL_ROW_BYTES>(stage + HALF * PANEL_BYTES / 2);
  if constexpr (std::is_same_v<Value, __half>)
    SPG_SPARSE_WGMMA("f16.f16");
  else
    SPG_SPARSE_WGMMA("bf16.bf16");
}

// Keeps the compiler from moving a use of the sums across the start or end of a multiplication.
SPG_DEVICE void pin(float (&sums)[BANDS][SUMS]) {
#pragma unroll
  for (int i = 0; i < BANDS * SUMS; i++)
    asm volatile("" : "+f"(sums[i / SUMS][i % SUMS])::"memory");
}

// While one group waits for its sums, the other keeps the tensor cores busy.
template <class Value>
SPG_DEVICE void multiply_stages(Ring &ring, int steps, int top, float (&sums)[BANDS][SUMS]) {
  for (int step = 0; step < steps; step++, ring.advance()) {
    await(ring.full(), ring.phase);
    unsigned words = ring.data() + PANELS * PANEL_BYTES + HALVED_VALUE_PACKS * PACK_BYTES;
    unsigned selectors[BANDS];
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
      int word = (top + band * BAND_ROWS) / 16 * WARP + threadIdx.x % GROUP_THREADS;
      asm volatile("ld.shared.b32 %0, [%1];" : "=r"(selectors[band]) : "r"(words + 4 * word));
    }
    pin(sums);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
      multiply_band<Value, 0>(sums[band], ring.data(), top + band * BAND_ROWS, selectors[band]);
      multiply_band<Value, 1>(sums[band], ring.data(), top + band * BAND_ROWS, selectors[band]);
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    pin(sums);
    if (threadIdx.x % WARP == 0)
      asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(ring.free()) : "memory");
  }
}

// Four lanes hold pairs of every eight columns. They trade them, so that each has eight together.
SPG_DEVICE void store_row(const Output<float> &C, int64_t item, int64_t row, bool exists,
                          int64_t left, int64_t columns, const float *sums) {
  int lane = threadIdx.x % 4;
#pragma unroll
  for (int quarter = 0; quarter < 4; quarter++) {
    float run[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
      run[i] = sums[quarter * 16 + i / 2 * 4 + i % 2];
#pragma unroll
    for (int bit = 1; bit <= 2; bit *= 2)
#pragma unroll
      for (int low = 0; low < 8; low++)
        if (!(low & 2 * bit)) {
          float &first = run[low], &second = run[low + 2 * bit];
          float taken = __shfl_xor_sync(ALL_LANES, lane & bit ? first : second, bit);
          first = lane & bit ? taken : first;
          second = lane & bit ? second : taken;
        }
    int64_t column = left + quarter * 32 + lane * 8;
    C.update<8>(item, row, column, run, exists ? columns - column : 0);
  }
}

template <class Value>
__global__ void __launch_bounds__(THREADS, 1)
    multiply_halved(const HalvedTiles A, const __grid_constant__ CUtensorMap B, bool many_B,
                    const Output<float> C, int64_t columns, Places places, int64_t tiles) {
  extern __shared__ uint4 memory[];
  __shared__ uint64_t barriers[2 * STAGES];
  Ring ring = {(shared_address(memory) + SWIZZLE_PERIOD - 1) / SWIZZLE_PERIOD * SWIZZLE_PERIOD,
               shared_address(barriers)};
  if (threadIdx.x < 2 * STAGES)
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1; fence.proxy.async.shared::cta;" ::"r"(
                     ring.barriers + 8 * threadIdx.x),
                 "r"(threadIdx.x % 2 ? GROUPS * GROUP_THREADS / WARP : 1)
                 : "memory");
  __syncthreads();
  int group = __shfl_sync(ALL_LANES, threadIdx.x / GROUP_THREADS, 0);
  if (group == GROUPS) {
    for (int64_t tile = blockIdx.x; tile < tiles && threadIdx.x % WARP == 0; tile += gridDim.x) {
      Place place = place_of(tile, places);
      fill_stages(ring, A, &B, many_B ? place.item : 0, place);
    }
    return;
  }
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    float sums[BANDS][SUMS] = {};
    int top = group * BANDS * BAND_ROWS;
    multiply_stages<Value>(ring, A.across, top, sums);
    Place place = place_of(tile, places);
    top += threadIdx.x % GROUP_THREADS / WARP * 16 + threadIdx.x % WARP / 4;
#pragma unroll
    for (int i = 0; i < 2 * BANDS; i++) {
      int64_t row = (int64_t)place.down * SPG_HALVED_ROWS + top + i / 2 * BAND_ROWS + i % 2 * 8;
      store_row(C, place.item, row, row < A.rows, (int64_t)place.across * SPG_TILE_COLUMNS, columns,
                sums[i / 2] + i % 2 * 2);
    }
  }
}

// The driver is found at run time, so its function is too.
spargel_status map_B(const spg_halved &A, const spg_spmm_operands &operands, CUtensorMap *map) {
  static const auto encode = [] {
    void *function = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
#else
    cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &function, cudaEnableDefault);
#endif
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();
  const spg_strided &B = operands.B;
  const cuuint64_t sizes[] = {cuuint64_t(operands.columns), cuuint64_t(A.cols),
                              cuuint64_t(B.item_stride ? operands.items : 1)};
  const cuuint64_t strides[] = {cuuint64_t(2 * B.row_stride),
                                cuuint64_t(2 * (B.item_stride ? B.item_stride : B.row_stride))};
  const cuuint32_t box[] = {PANEL_COLUMNS, SPG_HALVED_COLUMNS, 1}, steps[] = {1, 1, 1};
  if (!encode || encode(map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 3, spg_data(B.values), sizes, strides,
                        box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                        CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))
    return SPG_FAIL(SPARGEL_DEVICE_ERROR, "the CUDA driver could not describe B to its copy engine");
  return SPARGEL_OK;
}

} // namespace

spargel_status spg_cuda_multiply_halved_on_hopper(spargel_context *context, const spg_halved *A,
                                                  const spg_spmm_operands *operands) {
  CUtensorMap B;
  int previous = spg_cuda_enter(context);
  spargel_status status = map_B(*A, *operands, &B);
  SPG_TRY(spg_cuda_leave(context, previous, cudaSuccess));
  SPG_TRY(status);
  Places places = {operands->items, spg_divide_up(A->rows, SPG_HALVED_ROWS),
                   spg_divide_up(operands->columns, SPG_TILE_COLUMNS)};
  Grid grid = {spg_min(places.count(), context->info.processors), THREADS,
               STAGES * STAGE_BYTES + SWIZZLE_PERIOD};
  return with_16_bits(A->tiles.type, [&](auto value, float) {
    return launch(context, multiply_halved<decltype(value)>, grid, HalvedTiles(*A), B,
                  operands->B.item_stride != 0, Output<float>(*operands), operands->columns, places,
                  places.count());
  });
}
