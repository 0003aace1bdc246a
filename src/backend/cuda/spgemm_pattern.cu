// Counts or lists the columns of a sparse product's rows.
#include "backend/cuda/spgemm_walk.cuh"

namespace {

constexpr int HASH_THREADS = 128, BITMAP_THREADS = 256, BITMAP_WARPS = BITMAP_THREADS / WARP;
constexpr int LARGEST_WINDOW = 1 << 18; // columns in the bitmap

template <class Index> using Pattern = Product<NoValue, Index>;

// True if the column was not there.
template <class Index> SPG_DEVICE bool insert(Index *table, int bits, Index column) {
  constexpr Index EMPTY = ~Index{};
  unsigned slot = (unsigned)(column ^ (uint64_t)column >> 32) * 0x9e3779b1U >> (32 - bits);
  for (;; slot = (slot + 1) & ((1U << bits) - 1)) {
    Index there = *(volatile Index *)(table + slot);
    if (there == EMPTY)
      there = atomicCAS(table + slot, EMPTY, column);
    if (there == EMPTY || there == column)
      return there == EMPTY;
  }
}

// A bitonic network whose comparisons all point one way, so that the list needs no padding.
template <int LANES, class Index> SPG_DEVICE void sort(Index *list, int count) {
  using Group = Lanes<LANES>;
  for (int half = 1; Group::any_group(half < count); half *= 2)
    for (int gap = half; gap > 0; gap /= 2) {
      __syncwarp();
      for (int pair = Group::own();; pair += LANES) {
        int low = 2 * pair - (pair & (gap - 1));
        int high = gap == half ? low ^ (2 * half - 1) : low + gap;
        if (low >= count)
          break;
        if (high < count) {
          Index a = list[low], b = list[high];
          list[low] = min(a, b);
          list[high] = max(a, b);
        }
      }
    }
  __syncwarp();
}

// A group of lanes owns a row, and a hash table in shared memory. Bound by that memory's latency.
template <int LANES, class Index, bool LISTS>
__global__ __launch_bounds__(HASH_THREADS) void hash_rows(const Pattern<Index> m, int table_bits) {
  using Group = Lanes<LANES>;
  extern __shared__ uint4 shared[];
  int capacity = m.group.capacity, count = 0;
  Index *table = reinterpret_cast<Index *>(shared) +
                 threadIdx.x / LANES * ((1 << table_bits) + (LISTS ? capacity : 0));
  Index *list = table + (1 << table_bits);
  bool has_row = Group::number() < m.group.count;
  int64_t row = has_row ? m.row(Group::number()) : 0;
  Index first = m.A.offsets[row], end = has_row ? m.A.offsets[row + 1] : first;
  for (int slot = Group::own(); slot < 1 << table_bits; slot += LANES)
    table[slot] = ~Index{};
  __syncwarp();
  walk<LANES>(
      m, first, end, 1, [](Index &, Index &) {},
      [&](bool has_term, const auto &terms) {
        bool is_new = has_term && insert(table, table_bits, terms.column);
        unsigned news = Group::ballot(is_new);
        if (LISTS && is_new)
          list[count + __popc(news & ((1U << Group::own()) - 1))] = terms.column;
        count += __popc(news);
        return count <= capacity;
      });
  if constexpr (LISTS) {
    sort<LANES>(list, count);
    for (int j = Group::own(); j < count; j += LANES)
      m.C.columns[m.C.offsets[row] + j] = list[j];
  } else if (has_row && Group::own() == 0) {
    m.C.offsets[row] = count <= capacity ? count : ~Index{};
  }
}

SPG_DEVICE int sum_before_lane(int value) {
  int sum = value;
  for (int distance = 1; distance < WARP; distance *= 2) {
    int other = __shfl_up_sync(ALL_LANES, sum, distance);
    sum += threadIdx.x % WARP >= distance ? other : 0;
  }
  return sum - value;
}

// Empties the bitmap, of which a warp owns an equal stretch, and gives its count of columns. They
// go to `out` unless that is null.
template <class Index> SPG_DEVICE int drain(unsigned *bitmap, int words, Index low, Index *out) {
  __shared__ int totals[BITMAP_WARPS];
  int warp = threadIdx.x / WARP, stretch = words / BITMAP_WARPS, mine = 0, before = 0, total = 0;
  int first = warp * stretch + threadIdx.x % WARP, end = (warp + 1) * stretch;
  for (int word = first; word < end; word += WARP)
    mine += __popc(bitmap[word]);
  mine = sum_lanes(mine);
  if (threadIdx.x % WARP == 0)
    totals[warp] = mine;
  __syncthreads();
  for (int other = 0; other < BITMAP_WARPS; other++) {
    before = other == warp ? total : before;
    total += totals[other];
  }
  for (int word = first; mine > 0 && word < end; word += WARP) {
    unsigned bits = bitmap[word];
    bitmap[word] = 0;
    if (!out || !__any_sync(ALL_LANES, bits))
      continue;
    int place = before + sum_before_lane(__popc(bits));
    for (; bits; bits &= bits - 1)
      out[place++] = low + word * 32 + __ffs(bits) - 1;
    before = __shfl_sync(ALL_LANES, place, WARP - 1);
  }
  return total;
}

// A block owns a row, and a bitmap of a window of columns. Its warps take the rows of B in turn.
// Each window begins at the first column beyond the last. Bound by the reads of B.
template <class Index>
__global__ __launch_bounds__(BITMAP_THREADS) void bitmap_rows(const Pattern<Index> m, int window,
                                                              bool one_window) {
  constexpr Index NONE = ~Index{};
  extern __shared__ uint4 shared[];
  __shared__ Index beyond;
  unsigned *bitmap = reinterpret_cast<unsigned *>(shared);
  int64_t row = m.row(blockIdx.x);
  Index count = 0, *out = m.C.columns ? m.C.columns + m.C.offsets[row] : nullptr;
  for (int word = threadIdx.x; word < window / 32; word += BITMAP_THREADS)
    bitmap[word] = 0;
  for (Index low = 0, next; low != NONE; low = next) {
    if (threadIdx.x == 0)
      beyond = NONE;
    __syncthreads();
    auto clip = [&](Index &from, Index &to) {
      if (one_window)
        return;
      Index end = to;
      from = lower_bound(m.B.columns, from, end, low);
      to = lower_bound(m.B.columns, from, end, low + window);
      if (to < end)
        atomicMin(&beyond, __ldg(m.B.columns + to));
    };
    walk<WARP>(m, m.A.offsets[row] + threadIdx.x / WARP, m.A.offsets[row + 1], BITMAP_WARPS, clip,
               [&](bool has_term, const auto &terms) {
                 unsigned place = (unsigned)(terms.column - low);
                 if (has_term)
                   atomicOr(bitmap + place / 32, 1U << place % 32);
                 return true;
               });
    __syncthreads();
    next = beyond;
    count += drain(bitmap, window / 32, low, out ? out + count : nullptr);
  }
  if (!out && threadIdx.x == 0)
    m.C.offsets[row] = count;
}

template <int LANES, class Index>
spargel_status launch_hash(spargel_context *context, Pattern<Index> m) {
  constexpr int GROUPS = HASH_THREADS / LANES;
  // A table that overflows has taken up to LANES columns past its capacity, and must not be full.
  m.group.capacity = max(m.group.capacity, 2 * LANES);
  size_t slots = (m.C.columns ? 3 : 2) * m.group.capacity;
  return launch(
      context, m.C.columns ? hash_rows<LANES, Index, true> : hash_rows<LANES, Index, false>,
      {spg_divide_up(m.group.count, GROUPS), HASH_THREADS, GROUPS * slots * sizeof(Index)}, m,
      spg_bits_for(2 * m.group.capacity));
}

spargel_status accumulate(spargel_context *context, const spg_spgemm *product,
                          spg_accumulator accumulator, const spg_row_group *rows) {
  return with_unsigned_index(product->A.columns.type, [&](auto index) {
    using Index = decltype(index);
    Pattern<Index> m(product, rows);
    if (accumulator != SPG_BITMAP)
      return accumulator == SPG_HASH ? launch_hash<WARP>(context, m)
                                     : launch_hash<SHORT_LANES>(context, m);
    constexpr int GRAIN = 32 * BITMAP_THREADS;
    int window = (int)spg_min(spg_divide_up(product->cols, GRAIN) * GRAIN, LARGEST_WINDOW);
    return launch(context, bitmap_rows<Index>, {rows->count, BITMAP_THREADS, (size_t)window / 8}, m,
                  window, product->cols <= window);
  });
}

} // namespace

spargel_status spg_cuda_spgemm_pattern(spargel_context *context, const spg_spgemm *product) {
  return spg_gpu_spgemm_pattern(accumulate, context, product);
}
