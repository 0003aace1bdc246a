// The kernels that multiply the packed layout of backend/packed.h.
#ifndef SPG_CUDA_PACKED_KERNELS_CUH
#define SPG_CUDA_PACKED_KERNELS_CUH

#include "backend/cuda/product.cuh"
#include "backend/packed_slots.h"

template <class T> SPG_DEVICE bool is_padding(T value) {
  if constexpr (Traits<T>::complex)
    return is_padding(value.re);
  else if constexpr (sizeof(T) == 8)
    return __double_as_longlong(value) == INT64_MIN;
  else
    return __float_as_int((float)value) == INT32_MIN;
}

template <class Value, class T> SPG_DEVICE T add_slot(T sum, Value stored, T x) {
  T value = convert<T>(stored);
  return is_padding(value) ? sum : sum + value * x;
}

// ---- Tiles ----

template <int UNROLL, class Value, class T>
SPG_DEVICE T sum_diagonals(const spg_tiles &A, const spg_tile &tile, const T *x) {
  const Value *values =
      static_cast<const Value *>(spg_data(A.values)) + tile.diagonal_values + threadIdx.x;
  unsigned row = (unsigned)tile.first_row + threadIdx.x, last_column = (unsigned)A.cols - 1;
  T sum = {};
  for (int d = 0; d < tile.diagonal_count; d += UNROLL) {
    Value value[UNROLL];
    T element[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
      if (d + u < tile.diagonal_count)
        value[u] = load_once(values + (d + u) * SPG_TILE_ROWS);
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
      if (d + u < tile.diagonal_count) // a column outside the matrix has padding, so any x will do
        element[u] = load(x + min(row + load(tile.diagonals + d + u), last_column));
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
      if (d + u < tile.diagonal_count)
        sum = add_slot(sum, value[u], element[u]);
  }
  return sum;
}

template <int RUN, class T>
SPG_DEVICE void stage(const spg_tiles &A, const spg_tile &tile, const T *x, T *staged) {
  constexpr unsigned WIDTH = RUN == 1 ? 8 : 4 * RUN, UNROLL = 4;
  unsigned count = tile.segment_count * WIDTH, last_column = (unsigned)A.cols - 1;
  if (threadIdx.x < WIDTH)
    staged[threadIdx.x] = T{};
  for (unsigned first = threadIdx.x; first < count; first += UNROLL * SPG_TILE_ROWS) {
    T element[UNROLL];
#pragma unroll
    for (unsigned u = 0; u < UNROLL; u++) {
      unsigned i = min(first + u * SPG_TILE_ROWS, count - 1);
      element[u] = load(x + min(load(tile.segments + i / WIDTH) + i % WIDTH, last_column));
    }
#pragma unroll
    for (unsigned u = 0; u < UNROLL; u++)
      if (first + u * SPG_TILE_ROWS < count)
        staged[WIDTH + first + u * SPG_TILE_ROWS] = element[u];
  }
}

// Each lane asks for one line, so that the start of a slice arrives while x is being staged.
SPG_DEVICE void prefetch_start(const void *data, int bytes) {
  int offset = threadIdx.x % WARP * 128;
  if (offset < bytes)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char *>(data) + offset));
}

// Stages x, and leaves the sum of each row's runs in `sums`.
template <int RUN, int UNROLL, bool PREFETCH, class Value, class T>
SPG_DEVICE void sum_slices(const spg_tiles &A, const spg_tile &tile, const T *x, T *staged,
                           T *sums) {
  constexpr int STEPS = (UNROLL + RUN - 1) / RUN;
  int lane = threadIdx.x % WARP;
  spg_slice slice = spg_slice_at(&A, &tile, threadIdx.x / WARP);
  const Value *values = static_cast<const Value *>(spg_data(A.values)) + slice.values;
  if constexpr (PREFETCH) {
    prefetch_start(values, slice.steps * RUN * WARP * (int)sizeof(Value));
    prefetch_start(slice.indices, slice.steps * WARP * (int)sizeof *slice.indices);
  }
  int row = load(slice.rows + lane);
  stage<RUN>(A, tile, x, staged);
  __syncthreads();
  T sum = {};
  for (int step = 0; step < slice.steps; step += STEPS) {
    unsigned index[STEPS];
    Value value[STEPS][RUN];
#pragma unroll
    for (int u = 0; u < STEPS; u++)
      if (step + u < slice.steps) {
        index[u] = load_once(slice.indices + (step + u) * WARP + lane);
#pragma unroll
        for (int j = 0; j < RUN; j++)
          value[u][j] = load_once(values + ((step + u) * RUN + j) * WARP + lane);
      }
#pragma unroll
    for (int u = 0; u < STEPS; u++)
#pragma unroll
      for (int j = 0; j < RUN; j++)
        if (step + u < slice.steps) { // the padding of single columns meets the staged zeros
          T element = staged[index[u] * RUN + j];
          sum = RUN == 1 ? sum + convert<T>(value[u][j]) * element
                         : add_slot(sum, value[u][j], element);
        }
  }
  sums[row] = sum;
  __syncthreads();
}

// A block owns a tile. For the diagonals a thread owns a row, so values, x and y are all read side
// by side. For the slices a warp owns one and a lane one of its rows; their sums return to the
// rows' order through shared memory. Bound by memory.
template <int UNROLL, int REGISTERS, bool PREFETCH, class Value, class T>
__global__ __launch_bounds__(
    SPG_TILE_ROWS,
    resident_blocks(SPG_TILE_ROWS,
                    REGISTERS)) void multiply_packed_tiles(const __grid_constant__ spg_tiles A,
                                                           Operands<T> operands) {
  extern __shared__ spg_complex shared[];
  T *sums = reinterpret_cast<T *>(shared), *staged = sums + SPG_TILE_ROWS, sum = {};
  spg_tile tile = spg_tile_at(&A, blockIdx.x);
  if (tile.segment_count > 0) {
    if (tile.run == 1)
      sum_slices<1, UNROLL, PREFETCH, Value>(A, tile, operands.x, staged, sums);
    else if (tile.run == 2)
      sum_slices<2, UNROLL, PREFETCH, Value>(A, tile, operands.x, staged, sums);
    else if (tile.run == 3)
      sum_slices<3, UNROLL, PREFETCH, Value>(A, tile, operands.x, staged, sums);
    else
      sum_slices<4, UNROLL, PREFETCH, Value>(A, tile, operands.x, staged, sums);
    sum = sums[threadIdx.x];
  }
  sum = sum + sum_diagonals<UNROLL, Value>(A, tile, operands.x);
  if (tile.first_row + threadIdx.x < A.rows)
    operands.update(tile.first_row + threadIdx.x, sum);
}

// ---- Panels ----

constexpr int PANEL_THREADS = 1024, PANEL_ITEMS = SPG_ROUND_SLOTS / PANEL_THREADS;

// A thread's slots of one round.
template <class Value> struct Slots {
  int32_t word[PANEL_ITEMS], base[PANEL_ITEMS];
  Value value[PANEL_ITEMS];

  // `round` is its first group. Slots outside the panel's groups are padding.
  SPG_DEVICE Slots(const spg_panels &A, int round, int first_group, int end_group) {
#pragma unroll
    for (int i = 0; i < PANEL_ITEMS; i++) {
      int group = round + (int)(threadIdx.x + i * PANEL_THREADS) / SPG_GROUP_SLOTS;
      int64_t slot = (int64_t)group * SPG_GROUP_SLOTS + threadIdx.x % SPG_GROUP_SLOTS;
      bool inside = group >= first_group && group < end_group;
      word[i] = inside ? load_once(spg_words(A.words) + slot) : SPG_NO_WORD;
      base[i] = inside ? load(spg_words(A.group_bases) + group) : 0;
      value[i] =
          inside ? load_once(static_cast<const Value *>(spg_data(A.values)) + slot) : Value{};
    }
  }
};

// Adds a round's products turn by turn; the slots of one turn have different strands.
template <class T>
SPG_DEVICE void add_in_turns(const int32_t (&word)[PANEL_ITEMS], const T (&product)[PANEL_ITEMS],
                             T *sums) {
  int mine[PANEL_ITEMS], last = -1, turn = 0;
#pragma unroll
  for (int i = 0; i < PANEL_ITEMS; i++) {
    mine[i] = word[i] == SPG_NO_WORD ? -1 : spg_word_turn(word[i]);
    last = max(last, mine[i]);
  }
  do {
    if (last >= turn) {
#pragma unroll
      for (int i = 0; i < PANEL_ITEMS; i++)
        if (mine[i] == turn)
          sums[spg_word_strand(word[i])] = sums[spg_word_strand(word[i])] + product[i];
    }
  } while (__syncthreads_or(last > turn++));
}

// A block owns a panel, and holds its strands' sums in shared memory. While it adds one round, the
// next round's x and the slots of the one after are in flight. Bound by the second-level cache,
// from which every panel reads most of x.
template <class Value, class T>
__global__
__launch_bounds__(PANEL_THREADS) void multiply_panels(const __grid_constant__ spg_panels A,
                                                      Operands<T> operands) {
  constexpr int ROUND = SPG_ROUND_SLOTS / SPG_GROUP_SLOTS;
  extern __shared__ spg_complex shared[];
  T *sums = reinterpret_cast<T *>(shared);
  const int32_t *groups = spg_words(A.group_starts) + blockIdx.x;
  int first_group = groups[0], end_group = groups[1], round = first_group / ROUND * ROUND;
  Slots<Value> next(A, round, first_group, end_group);
  for (int strand = threadIdx.x; strand < A.most_strands; strand += PANEL_THREADS)
    sums[strand] = T{};

  int32_t word[PANEL_ITEMS] = {SPG_NO_WORD, SPG_NO_WORD, SPG_NO_WORD, SPG_NO_WORD};
  T product[PANEL_ITEMS] = {};
  for (; round < end_group + ROUND; round += ROUND) {
    Slots<Value> now = next;
    T x[PANEL_ITEMS];
#pragma unroll
    for (int i = 0; i < PANEL_ITEMS; i++)
      x[i] = now.word[i] == SPG_NO_WORD
                 ? T{}
                 : load(operands.x + now.base[i] + spg_word_column(now.word[i]));
    next = Slots<Value>(A, round + ROUND, first_group, end_group);
    add_in_turns(word, product, sums);
#pragma unroll
    for (int i = 0; i < PANEL_ITEMS; i++) {
      word[i] = now.word[i];
      product[i] = convert<T>(now.value[i]) * x[i];
    }
  }

  const int32_t *rows = spg_words(A.row_starts) + blockIdx.x,
                *strand_starts = spg_words(A.strand_starts);
  int first_strand = load(strand_starts + rows[0]), end_row = rows[1];
#pragma unroll 4
  for (int i = rows[0] + threadIdx.x; i < end_row; i += PANEL_THREADS) {
    int row = load(spg_words(A.rows) + i);
    T sum = {};
    for (int strand = load(strand_starts + i), end = load(strand_starts + i + 1); strand < end;
         strand++)
      sum = sum + sums[strand - first_strand];
    operands.update(row, sum);
  }
}

#endif
