// 2:4 sparsity with the instructions that only sm_90a has. One block on each multiprocessor takes
// tiles of 256 x 128 in turn, and two groups multiply 128 rows each. Bound by shared memory.
#include "backend/cuda/hopper/stages.cuh"
#include "backend/cuda/two_of_four.cuh"

namespace {

constexpr int GROUPS = 2, THREADS = GROUPS * GROUP_THREADS + WARP, STAGES = 6;
constexpr int BAND_ROWS = 64, BANDS = SPG_TWO_OF_FOUR_ROWS / GROUPS / BAND_ROWS;
constexpr int SUMS = SPG_TILE_COLUMNS / 2;

// A stage has the panels of B, and then a tile of A.
constexpr int PANELS = SPG_TILE_COLUMNS / PANEL_COLUMNS;
constexpr int PANEL_BYTES = SPG_TWO_OF_FOUR_COLUMNS * PANEL_ROW_BYTES;
constexpr int A_ROW_BYTES = TWO_OF_FOUR_ROW_PACKS * PACK_BYTES,
              A_BYTES = TWO_OF_FOUR_TILE_PACKS * PACK_BYTES;
using Stages = Ring<PANELS * PANEL_BYTES + A_BYTES>;

// Tiles that run together form a patch this many tiles high, so that they share what is in cache.
constexpr int PATCH_HEIGHT = 8;

SPG_DEVICE Place place_of(int64_t tile, const Places &places) {
  int64_t each = places.down * places.across, within = tile % each;
  int64_t top = within / (PATCH_HEIGHT * places.across) * PATCH_HEIGHT;
  int64_t height = min(places.down - top, int64_t{PATCH_HEIGHT});
  within -= top * places.across;
  return {unsigned(tile / each), unsigned(top + within % height), unsigned(within / height)};
}

SPG_DEVICE void fill_stages(Stages &ring, const TwoOfFourTiles &A, const Boxes &B, Place place) {
  const uint4 *tile = A.for_row(place.item, (int64_t)place.down * SPG_TWO_OF_FOUR_ROWS);
  for (int step = 0; step < A.across; step++, tile += TWO_OF_FOUR_TILE_PACKS, ring.advance()) {
    ring.claim();
    copy_in_bulk(ring.data() + PANELS * PANEL_BYTES, tile, A_BYTES, ring.full());
    B.fetch(ring.data(), PANEL_BYTES, place.item, step * SPG_TWO_OF_FOUR_COLUMNS,
            place.across * SPG_TILE_COLUMNS, ring.full());
  }
}

// The last operands add to the sums, leave both signs, and say that B is stored by rows.
#define SPG_SPARSE_WGMMA(types)                                                                    \
  asm volatile("wgmma.mma_async.sp.sync.aligned.m64n128k32.f32." types " {" SPG_NAMES_64           \
               "}, %64, %65, %66, %67, 1, 1, 1, 0, 1;"                                             \
               : SPG_SUMS_32("+f", 0), SPG_SUMS_32("+f", 32)                                       \
               : "l"(a), "l"(b), "r"(selectors), "n"(HALF))

// A band of A times B, over the first or second HALF of a stage.
template <class Value, int HALF>
SPG_DEVICE void multiply_band(float (&sums)[SUMS], unsigned stage, int row, unsigned selectors) {
  uint64_t a = descriptor<A_ROW_BYTES>(stage + PANELS * PANEL_BYTES + row * A_ROW_BYTES +
                                       HALF * A_ROW_BYTES / 2);
  uint64_t b = descriptor<PANEL_ROW_BYTES>(stage + HALF * PANEL_BYTES / 2, PANEL_BYTES);
  if constexpr (std::is_same_v<Value, __half>)
    SPG_SPARSE_WGMMA("f16.f16");
  else
    SPG_SPARSE_WGMMA("bf16.bf16");
}

// While one group waits for its sums, the other keeps the tensor cores busy.
template <class Value>
SPG_DEVICE void multiply_stages(Stages &ring, int steps, int top, float (&sums)[BANDS][SUMS]) {
  for (int step = 0; step < steps; step++, ring.advance()) {
    await(ring.full(), ring.phase);
    unsigned words = ring.data() + PANELS * PANEL_BYTES + TWO_OF_FOUR_VALUE_PACKS * PACK_BYTES;
    unsigned selectors[BANDS];
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
      int word = (top + band * BAND_ROWS) / 16 * WARP + threadIdx.x % GROUP_THREADS;
      asm volatile("ld.shared.b32 %0, [%1];" : "=r"(selectors[band]) : "r"(words + 4 * word));
    }
    pin(sums);
    begin_multiplications();
#pragma unroll
    for (int band = 0; band < BANDS; band++) {
      multiply_band<Value, 0>(sums[band], ring.data(), top + band * BAND_ROWS, selectors[band]);
      multiply_band<Value, 1>(sums[band], ring.data(), top + band * BAND_ROWS, selectors[band]);
    }
    commit_multiplications();
    // Every lane has read selectors, and an arrival orders only its own thread's reads. All but the
    // first arrive while the tensor cores work: afterwards it would cost 13%.
    if (threadIdx.x % WARP != 0)
      arrive(ring.free());
    await_multiplications<0>();
    pin(sums);
    if (threadIdx.x % WARP == 0)
      arrive(ring.free());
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
    multiply_two_of_four(const TwoOfFourTiles A, const __grid_constant__ Boxes B,
                         const Output<float> C, int64_t columns, Places places, int64_t tiles) {
  extern __shared__ uint4 memory[];
  Stages ring(memory, STAGES, 1, GROUPS * GROUP_THREADS);
  int group = __shfl_sync(ALL_LANES, threadIdx.x / GROUP_THREADS, 0);
  if (group == GROUPS) {
    for (int64_t tile = blockIdx.x; tile < tiles && threadIdx.x % WARP == 0; tile += gridDim.x)
      fill_stages(ring, A, B, place_of(tile, places));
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
      int64_t row =
          (int64_t)place.down * SPG_TWO_OF_FOUR_ROWS + top + i / 2 * BAND_ROWS + i % 2 * 8;
      store_row(C, place.item, row, row < A.rows, (int64_t)place.across * SPG_TILE_COLUMNS, columns,
                sums[i / 2] + i % 2 * 2);
    }
  }
}

} // namespace

spargel_status spg_cuda_multiply_two_of_four_on_hopper(spargel_context *context,
                                                       const spg_two_of_four *A,
                                                       const spg_spmm_operands *operands) {
  *operands->kernel = "two_of_four_sm90";
  Boxes B;
  SPG_TRY(describe_boxes(context, operands->B, operands->items, {A->cols, operands->columns},
                         {SPG_TWO_OF_FOUR_COLUMNS, SPG_TILE_COLUMNS}, &B));
  Places places = {operands->items, spg_divide_up(A->rows, SPG_TWO_OF_FOUR_ROWS),
                   spg_divide_up(operands->columns, SPG_TILE_COLUMNS)};
  Grid grid = {spg_min(places.count(), context->info.processors), THREADS,
               Stages::shared_bytes(STAGES)};
  return with_16_bits(A->tiles.type, [&](auto value, float) {
    return launch(context, multiply_two_of_four<decltype(value)>, grid, TwoOfFourTiles(*A), B,
                  Output<float>(*operands), operands->columns, places, places.count());
  });
}
