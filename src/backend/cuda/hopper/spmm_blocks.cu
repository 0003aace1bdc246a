// BSR and Blocked-ELL in 16 bits or i8, with the instructions that only sm_90a has. A block of
// threads owns HEIGHT rows of a block row, by PANELS panels of columns, which two groups of warps
// divide if the tile is tall. It computes the transpose, since the tensor cores take 64 rows but as
// few as 8 columns. Bound by reading B from the second-level cache. Along a row of A, a pair of i8
// counts as one element here, and B is stored by columns.
#include "backend/cuda/hopper/stages.cuh"

namespace {

constexpr int DEPTH = 64, STEP = 16;

// A stage has DEPTH columns of A, in parts that each lie within one block. B's rows come first.
template <class Value, int HEIGHT, int PANELS> struct Stage {
  static constexpr int PACKED = 2 / sizeof(Value); // values in an element
  static constexpr int PART = HEIGHT / PACKED < DEPTH ? HEIGHT / PACKED : DEPTH,
                       PARTS = DEPTH / PART;
  static constexpr int COLUMNS = PANELS * PANEL_COLUMNS, PANEL_BYTES = PART * PANEL_ROW_BYTES;
  static constexpr int B_PART_BYTES = PANELS * PANEL_BYTES, A_PART_BYTES = 2 * HEIGHT * PART;
  static constexpr int B_BYTES = PARTS * B_PART_BYTES, BYTES = B_BYTES + PARTS * A_PART_BYTES;
  static constexpr int GROUPS = HEIGHT > 64 ? 2 : 1, OWN_PANELS = PANELS / GROUPS;
  static constexpr int MULTIPLIERS = GROUPS * GROUP_THREADS, THREADS = MULTIPLIERS + PARTS * WARP;
  using Sums = std::conditional_t<PACKED == 1, float, int>[OWN_PANELS][HEIGHT / 2];
};

struct Job {
  Boxes A, B;
  int64_t rows, columns, width;
  int size, stages;
  bool B_by_columns;
  Places places;
};

struct BlockRow {
  int first, blocks, top; // the last within a block
  int parts;
};

// One thread's copies are slow to start, so each part of a stage has a warp. Padding, and parts
// past the last, lie outside the matrices, and so cost no reads.
template <class Own>
SPG_DEVICE void fill_stages(Ring<Own::BYTES> &ring, const Job &job, const Sparse<__half> &A,
                            Place place, int top, BlockRow row) {
  int lane = threadIdx.x % WARP,
      own = __shfl_sync(ALL_LANES, (threadIdx.x - Own::MULTIPLIERS) / WARP, 0);
  int length = job.size / Own::PACKED, each = length / Own::PART;
  int steps = (row.parts + Own::PARTS - 1) / Own::PARTS;
  int left = place.across * Own::COLUMNS;
  for (int first = 0; first < steps; first += WARP) { // a lane works out each step
    int part = (first + lane) * Own::PARTS + own, block = part / each,
        within = part % each * Own::PART;
    int index = part < row.parts ? A.columns.low_word(row.first + block) - A.base : -1;
    int B_rows = index < 0 ? -Own::PART : index * length + within;
    int A_rows = job.width ? top : (row.first + block) * job.size + row.top;
    int A_columns = index < 0 ? -Own::PART : job.width ? block * length + within : within;
    for (int i = 0; i < min(steps - first, WARP); i++, ring.advance()) {
      int B_row = __shfl_sync(ALL_LANES, B_rows, i), A_row = __shfl_sync(ALL_LANES, A_rows, i);
      int A_column = __shfl_sync(ALL_LANES, A_columns, i);
      if (!is_elected())
        continue;
      ring.claim(Own::BYTES / Own::PARTS);
      job.B.fetch(ring.data() + own * Own::B_PART_BYTES, Own::PANEL_BYTES, place.item,
                  job.B_by_columns ? left : B_row, job.B_by_columns ? B_row : left, ring.full());
      job.A.fetch(ring.data() + Own::B_BYTES + own * Own::A_PART_BYTES, 0, place.item, A_row,
                  A_column, ring.full());
    }
  }
}

// The last operands add to the sums, leave both signs, and say whether the first is transposed.
#define SPG_WGMMA_IN(types, shape, names, inputs, ...)                                             \
  asm volatile("wgmma.mma_async.sync.aligned." shape ".f32." types " {" names "}, " inputs ", 0;"  \
               : __VA_ARGS__                                                                       \
               : "l"(panel), "l"(band), "n"(int{!BY_COLUMNS}))
#define SPG_WGMMA(...)                                                                             \
  if constexpr (std::is_same_v<Value, __half>)                                                     \
    SPG_WGMMA_IN("f16.f16", __VA_ARGS__);                                                          \
  else                                                                                             \
    SPG_WGMMA_IN("bf16.bf16", __VA_ARGS__)

template <class Value, bool BY_COLUMNS, int SUMS>
SPG_DEVICE void multiply_add(float (&sums)[SUMS], uint64_t panel, uint64_t band) {
  if constexpr (SUMS == 8) {
    SPG_WGMMA("m64n16k16", SPG_NAMES_8, "%8, %9, 1, 1, 1, %10", SPG_SUMS_8("+f", 0));
  } else if constexpr (SUMS == 16) {
    SPG_WGMMA("m64n32k16", SPG_NAMES_16, "%16, %17, 1, 1, 1, %18", SPG_SUMS_16("+f", 0));
  } else if constexpr (SUMS == 32) {
    SPG_WGMMA("m64n64k16", SPG_NAMES_32, "%32, %33, 1, 1, 1, %34", SPG_SUMS_32("+f", 0));
  } else {
    SPG_WGMMA("m64n128k16", SPG_NAMES_64, "%64, %65, 1, 1, 1, %66", SPG_SUMS_32("+f", 0),
              SPG_SUMS_32("+f", 32));
  }
}

template <class Value, bool BY_COLUMNS>
SPG_DEVICE void multiply_add(int (&sums)[32], uint64_t panel, uint64_t band) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n64k32.s32.s8.s8 {" SPG_NAMES_32 "}, %32, %33, 1;"
               : SPG_SUMS_32("+r", 0)
               : "l"(panel), "l"(band));
}

// A panel of a B that is stored by columns is laid out as A is.
template <class Value, class Own, bool BY_COLUMNS>
SPG_DEVICE void multiply_stage(unsigned stage, int group, typename Own::Sums &sums) {
  constexpr int A_ROW_BYTES = 2 * Own::PART,
                B_ROW_BYTES = BY_COLUMNS ? A_ROW_BYTES : PANEL_ROW_BYTES;
  begin_multiplications();
#pragma unroll
  for (int k = 0; k < DEPTH; k += STEP) {
    int part = k / Own::PART, within = k % Own::PART;
    unsigned B = stage + part * Own::B_PART_BYTES + group * Own::OWN_PANELS * Own::PANEL_BYTES +
                 within * (BY_COLUMNS ? 2 : PANEL_ROW_BYTES);
    unsigned A = stage + Own::B_BYTES + part * Own::A_PART_BYTES + 2 * within;
#pragma unroll
    for (int i = 0; i < Own::OWN_PANELS; i++)
      multiply_add<Value, BY_COLUMNS>(sums[i], descriptor<B_ROW_BYTES>(B + i * Own::PANEL_BYTES),
                                      descriptor<A_ROW_BYTES>(A));
  }
  commit_multiplications();
}

// Long multiplications overlap the next stage's. Short ones give their stage back at once.
template <class Value, class Own, bool BY_COLUMNS>
SPG_DEVICE void multiply_stages(Ring<Own::BYTES> &ring, int parts, int group,
                                typename Own::Sums &sums) {
  constexpr int PENDING = Own::PARTS == 1;
  unsigned before = 0;
  pin(sums);
  for (int part = 0; part < parts; part += Own::PARTS, ring.advance()) {
    await(ring.full(), ring.phase);
    multiply_stage<Value, Own, BY_COLUMNS>(ring.data(), group, sums);
    await_multiplications<PENDING>();
    if (part >= PENDING && threadIdx.x % WARP == 0)
      arrive(PENDING ? before : ring.free());
    before = ring.free();
  }
  await_multiplications<0>();
  pin(sums);
}

template <int THREADS> SPG_DEVICE void await_multipliers() {
  asm volatile("bar.sync 1, %0;" ::"n"(THREADS) : "memory");
}

// Lane 4 g + t of warp w has columns 16 w + g and 8 further of each panel, in rows 2 t and 2 t + 1
// of every eight.
template <class Own, int HEIGHT, class T>
SPG_DEVICE void gather_sums(T *tile, const Output<T> &C, int group,
                            const typename Own::Sums &sums) {
  auto at = [&](int row, int column) {
    return C.template place_in_tile<HEIGHT, Own::COLUMNS>(row, column);
  };
  tile +=
      at(threadIdx.x % 4 * 2, group * Own::OWN_PANELS * PANEL_COLUMNS +
                                  threadIdx.x % GROUP_THREADS / WARP * 16 + threadIdx.x % WARP / 4);
  await_multipliers<Own::MULTIPLIERS>();
#pragma unroll
  for (int i = 0; i < Own::OWN_PANELS; i++)
#pragma unroll
    for (int j = 0; j < HEIGHT / 2; j++)
      tile[at(j / 4 * 8 + j % 2, i * PANEL_COLUMNS + j / 2 % 2 * 8)] = T(sums[i][j]);
  await_multipliers<Own::MULTIPLIERS>();
}

template <class Value, class T, int HEIGHT, int PANELS>
__global__ void __launch_bounds__(Stage<Value, HEIGHT, PANELS>::THREADS, 2)
    multiply_blocks(const __grid_constant__ Job job, Sparse<__half> A, const Output<T> C) {
  using Own = Stage<Value, HEIGHT, PANELS>;
  extern __shared__ uint4 shared[];
  if (threadIdx.x < 2)
    (threadIdx.x ? job.A : job.B).expect_use();
  Place place = job.places.of_block();
  int top = place.down * HEIGHT, i = top / job.size;
  Ring<Own::BYTES> ring(shared, job.stages, Own::PARTS, Own::MULTIPLIERS / WARP);
  await_earlier_work();
  admit_later_work();
  A.go_to(place.item);
  spg_line line = job.width ? spg_line{i * job.width, (i + 1) * job.width} : A.line(i);
  int blocks = __shfl_sync(ALL_LANES, int(line.end - line.first), 0);
  BlockRow row = {(int)line.first, blocks, top - i * job.size,
                  blocks * (job.size / Own::PACKED / Own::PART)};
  int group = __shfl_sync(ALL_LANES, threadIdx.x / GROUP_THREADS, 0);
  if (group == Own::GROUPS)
    return fill_stages<Own>(ring, job, A, place, top, row);
  typename Own::Sums sums = {};
  if (Own::PACKED > 1 || job.B_by_columns)
    multiply_stages<Value, Own, true>(ring, row.parts, group, sums);
  else
    multiply_stages<Value, Own, false>(ring, row.parts, group, sums);
  auto *tile = reinterpret_cast<T *>(shared);
  int64_t left = (int64_t)place.across * Own::COLUMNS;
  gather_sums<Own, HEIGHT>(tile, C, group, sums);
  C.template update_tile<HEIGHT, Own::COLUMNS, Own::MULTIPLIERS>(
      tile, place.item, top, left, job.rows - top, job.columns - left);
}

// The same rows, in elements of 16 bits.
template <class Own> spg_strided in_elements(const spg_strided &dense) {
  return {dense.values, dense.row_stride / Own::PACKED, 1, dense.item_stride / Own::PACKED};
}

template <class Value, class T, int HEIGHT, int PANELS>
spargel_status start(spargel_context *context, const spg_sparse_batch &A,
                     const spg_spmm_operands &operands) {
  using Own = Stage<Value, HEIGHT, PANELS>;
  constexpr int TILE_BYTES = sum_tile_bytes(HEIGHT, Own::COLUMNS);
  constexpr int FEWEST_STAGES = TILE_BYTES > 2 * Own::BYTES ? 3 : 2; // the sums leave through them
  static_assert(FEWEST_STAGES * Own::BYTES >= TILE_BYTES);
  Job job = {{}, {}, A.rows, operands.columns, A.width, A.block};
  job.places = {operands.items, spg_divide_up(A.rows, HEIGHT),
                spg_divide_up(operands.columns, Own::COLUMNS)};
  job.B_by_columns = operands.B.column_stride > 1;
  // Blocks that run together share columns of B, unless A is so much larger that it should be read
  // once.
  job.places.down_first = A.entries / 16 < A.cols * operands.columns;
  // More blocks on a multiprocessor hide more waiting than more stages in each.
  int most_stages = (spg_cuda_state_of(context)->shared_bytes - SWIZZLE_PERIOD) / Own::BYTES;
  int64_t sharing = spg_divide_up(job.places.count(), context->info.processors);
  job.stages = (int)spg_min(
      spg_max(most_stages / sharing, HEIGHT < 64 && sharing <= 4 ? 3 : FEWEST_STAGES), MOST_STAGES);
  int64_t stride = A.width ? A.width * A.block : A.block;
  int64_t values = A.values.count - (operands.items - 1) * A.value_stride;
  SPG_TRY(describe_boxes(
      context, in_elements<Own>({A.values, stride, 1, A.value_stride}), operands.items,
      {spg_min(values / stride, INT32_MAX), stride / Own::PACKED}, {HEIGHT, Own::PART}, &job.A));
  Extent whole = {A.cols / Own::PACKED, operands.columns}, box = {Own::PART, Own::COLUMNS};
  if (job.B_by_columns) {
    whole = {whole.cols, whole.rows};
    box = {box.cols, box.rows};
  }
  SPG_TRY(describe_boxes(context, in_elements<Own>(as_stored(operands.B)), operands.items, whole,
                         box, &job.B));
  Grid grid = {job.places.count(), Own::THREADS, Ring<Own::BYTES>::shared_bytes(job.stages)};
  return launch(context, multiply_blocks<Value, T, HEIGHT, PANELS>, early(grid), job,
                Sparse<__half>(A), Output<T>(operands));
}

int64_t tiles_of(const spg_sparse_batch &A, const spg_spmm_operands &operands, int height) {
  return operands.items * spg_divide_up(A.rows, height) *
         spg_divide_up(operands.columns, SPG_TILE_COLUMNS);
}

// Wider tiles read A less often, which matters where its blocks have short rows.
template <class Value, class T, int HEIGHT>
spargel_status choose_width(spargel_context *context, const spg_sparse_batch &A,
                            const spg_spmm_operands &operands) {
  if constexpr (Stage<Value, HEIGHT, 2>::PARTS > 1)
    if (tiles_of(A, operands, HEIGHT) > 2 * context->info.processors &&
        spg_round_up(operands.columns, 2 * SPG_TILE_COLUMNS) < operands.columns * 5 / 4)
      return start<Value, T, HEIGHT, 4>(context, A, operands);
  return start<Value, T, HEIGHT, 2>(context, A, operands);
}

// The tallest tile that divides a block and leaves few multiprocessors idle.
template <class Value, int HEIGHT = 128>
spargel_status choose_height(spargel_context *context, const spg_sparse_batch &A,
                             const spg_spmm_operands &operands) {
  if constexpr (HEIGHT > SPG_TENSOR_BLOCK)
    if (A.block % HEIGHT != 0 || 2 * tiles_of(A, operands, HEIGHT) <= context->info.processors)
      return choose_height<Value, HEIGHT / 2>(context, A, operands);
  return choose_width<Value, float, HEIGHT>(context, A, operands);
}

} // namespace

spargel_status spg_cuda_multiply_blocks_on_hopper(spargel_context *context,
                                                  const spg_sparse_batch *A,
                                                  const spg_spmm_operands *operands) {
  *operands->kernel = "tensor_blocks_sm90";
  if (A->values.type != SPARGEL_I8)
    return with_16_bits(A->values.type, [&](auto value, float) {
      return choose_height<decltype(value)>(context, *A, *operands);
    });
  return operands->arithmetic == SPARGEL_I32
             ? choose_width<int8_t, int32_t, 64>(context, *A, *operands)
             : choose_width<int8_t, float, 64>(context, *A, *operands);
}
