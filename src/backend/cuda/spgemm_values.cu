// The values of a sparse product, on its known pattern.
#include "backend/cuda/spgemm_walk.cuh"

namespace {

constexpr int THREADS = 128, FEWEST_COLUMNS = 16;

__host__ SPG_DEVICE int padded_length(int count) {
#ifdef __CUDA_ARCH__
  return 1 << (32 - __clz(max(count, FEWEST_COLUMNS) - 1));
#else
  return 1 << spg_bits_for(spg_max(count, FEWEST_COLUMNS));
#endif
}

// The columns of a row of C, or of a piece of one, and their sums, in shared memory. The columns
// are padded to a power of two, so that a step of a bisection is a load, a comparison and an
// addition.
template <int MOST, class T, class Index> struct Sums {
  T *sums;
  Index *columns;
  Index start; // in C
  int count, padded;
  unsigned columns_byte; // where `columns` lies in shared memory

  // All lanes call this and `store`. Each group of 2^lane_bits of them has sums of its own.
  SPG_DEVICE Sums(const Product<T, Index> &m, int lane_bits, Index start, int count)
      : start(start), count(count), padded(padded_length(greatest_in_warp(count))) {
    extern __shared__ uint4 shared[];
    // Odd lengths keep the groups of a warp in different banks.
    unsigned room = m.group.capacity | 1, own = threadIdx.x >> lane_bits;
    sums = reinterpret_cast<T *>(shared) + own * room;
    columns_byte = (THREADS >> lane_bits) * room * sizeof(T) +
                   own * (padded_length(m.group.capacity) + 1) * sizeof(Index);
    columns = columns_at(columns_byte);
    for (int j = threadIdx.x & ((1 << lane_bits) - 1); j < padded; j += 1 << lane_bits) {
      columns[j] = j < count ? m.C.columns[start + j] : EMPTY<Index>;
      if (j < count)
        sums[j] = {};
    }
    __syncwarp();
  }

  static SPG_DEVICE Index *columns_at(unsigned byte) {
    extern __shared__ uint4 shared[];
    return reinterpret_cast<Index *>(reinterpret_cast<char *>(shared) + byte);
  }

  // Finds the places of several columns at once, so that the reads overlap.
  template <int N> SPG_DEVICE void find(const Index (&wanted)[N], unsigned (&places)[N]) const {
#pragma unroll
    for (int i = 0; i < N; i++)
      places[i] = columns_byte;
#pragma unroll
    for (int half = MOST / 2; half > 0; half /= 2)
      if (half < FEWEST_COLUMNS || half < padded)
#pragma unroll
        for (int i = 0; i < N; i++)
          if (columns_at(places[i])[half] <= wanted[i])
            places[i] += half * sizeof(Index);
#pragma unroll
    for (int i = 0; i < N; i++)
      places[i] = (places[i] - columns_byte) / sizeof(Index);
  }

  SPG_DEVICE void add(bool has_term, Index column, T a, T b) const {
    unsigned j[1];
    find({column}, j);
    if (has_term)
      sums[j[0]] = add_product(sums[j[0]], a, b);
  }

  SPG_DEVICE void store(const Product<T, Index> &m, int lane_bits) const {
    for (int j = threadIdx.x & ((1 << lane_bits) - 1); j < count; j += 1 << lane_bits) {
      m.C.values[start + j] = sums[j];
      m.note_zero(is_zero(sums[j]));
    }
  }
};

// A few lanes own a short row, and take its terms one after another. They load and search for
// BATCH terms at once, ITEMS entries a lane, and go back for the rest of a longer term.
template <class T, class Index>
__global__ __launch_bounds__(THREADS) void sum_short_rows(const Product<T, Index> m,
                                                          int lane_bits) {
  constexpr int BATCH = 2, ITEMS = 2;
  int lanes = 1 << lane_bits, lane = threadIdx.x & (lanes - 1);
  int64_t i = Lanes<1>::number() >> lane_bits, row = i < m.group.count ? m.row(i) : 0;
  Index k = m.A.offsets[row], end = i < m.group.count ? m.A.offsets[row + 1] : k;
  Index start = m.C.offsets[row];
  Sums<SPG_SHORT_ROW, T, Index> own(m, lane_bits, start,
                                    k < end ? m.C.offsets[row + 1] - start : 0);
  for (; __any_sync(ALL_LANES, k < end); k += BATCH) {
    Index from[BATCH], to[BATCH], columns[BATCH * ITEMS] = {};
    T a[BATCH], b[BATCH * ITEMS] = {};
    unsigned places[BATCH * ITEMS];
#pragma unroll
    for (int t = 0; t < BATCH; t++) {
      Index entry = k + t < end ? k + t : 0;
      m.run_of(entry, from[t], to[t]);
      a[t] = load(m.A.values + entry);
      from[t] += lane;
      to[t] = k + t < end ? to[t] : 0;
    }
#pragma unroll
    for (int n = 0; n < BATCH * ITEMS; n++)
      if (Index p = from[n / ITEMS] + n % ITEMS * lanes; p < to[n / ITEMS]) {
        columns[n] = __ldg(m.B.columns + p);
        b[n] = load(m.B.values + p);
      }
    own.find(columns, places);
#pragma unroll
    for (int t = 0; t < BATCH; t++) {
#pragma unroll
      for (int n = t * ITEMS; n < (t + 1) * ITEMS; n++)
        if (from[t] + n % ITEMS * lanes < to[t])
          own.sums[places[n]] = add_product(own.sums[places[n]], a[t], b[n]);
#pragma unroll 1
      for (Index p = from[t] + ITEMS * lanes; p < to[t]; p += lanes)
        own.add(true, __ldg(m.B.columns + p), a[t], load(m.B.values + p));
      __syncwarp();
    }
  }
  own.store(m, lane_bits);
}

// A warp owns a piece of a row. For a piece of a longer row, the rows of B are first cut down to
// its columns. Bound by the reads of shared memory.
template <class T, class Index>
__global__ __launch_bounds__(THREADS) void sum_pieces(const Product<T, Index> m,
                                                      const Index *piece_numbers) {
  int64_t piece = Lanes<WARP>::number();
  if (piece >= m.group.count)
    return;
  int64_t row = m.row(piece);
  Index length = m.C.offsets[row + 1] - m.C.offsets[row];
  Index skipped = piece_numbers ? piece_numbers[piece] * SPG_PIECE_ENTRIES : 0;
  Sums<SPG_PIECE_ENTRIES, T, Index> own(m, SPG_CUDA_LANE_BITS, m.C.offsets[row] + skipped,
                                        (int)min(length - skipped, (Index)SPG_PIECE_ENTRIES));
  auto clip = [&](Index &from, Index &to) {
    if (length <= SPG_PIECE_ENTRIES)
      return;
    from = lower_bound(m.B.columns, from, to, own.columns[0]);
    to = lower_bound(m.B.columns, from, min(to, from + own.count), own.columns[own.count - 1] + 1);
  };
  walk(m, m.A.offsets[row], m.A.offsets[row + 1], 1, clip, [&](bool has_term, const auto &terms) {
    own.add(has_term, terms.column, terms.a, terms.b);
    __syncwarp();
  });
  own.store(m, SPG_CUDA_LANE_BITS);
}

// The first entry of a block of B, or EMPTY; and the entries from one of its rows to the next.
struct Match {
  unsigned entry, pitch;
};

// For N blocks of A from entry k on, of which those from `end` on do not exist, finds the block of
// B that begins at `column`. The searches advance together, so that their loads overlap.
template <class T, int N>
SPG_DEVICE void find_blocks(const Product<T, unsigned> &m, spg_spgemm_block block, unsigned k,
                            unsigned end, unsigned column, Match (&found)[N]) {
  unsigned spans[N], longest = 0;
#pragma unroll
  for (int t = 0; t < N; t++) {
    unsigned to;
    m.run_of(min(k + t * block.depth, end - block.depth), found[t].entry, to);
    found[t].pitch = to - found[t].entry;
    longest = max(longest, spans[t] = found[t].pitch / block.width);
  }
  for (; longest > 1; longest -= longest / 2)
#pragma unroll
    for (int t = 0; t < N; t++) {
      unsigned middle = found[t].entry + spans[t] / 2 * block.width;
      if (spans[t] > 1 && __ldg(m.B.columns + middle) <= column)
        found[t].entry = middle;
      spans[t] -= spans[t] / 2;
    }
#pragma unroll
  for (int t = 0; t < N; t++)
    if (k + t * block.depth >= end || !found[t].pitch ||
        __ldg(m.B.columns + found[t].entry) != column)
      found[t].entry = EMPTY<unsigned>;
}

// A thread owns a tile of a block of C, with its sums in registers. For each block in A's row, it
// searches the matching row of B's blocks for its own column. The rows and columns of a tile that
// overhang the block repeat the last ones. Bound by the reads of the first-level cache.
template <class T>
__global__ __launch_bounds__(THREADS) void sum_blocks(const Product<T, unsigned> m,
                                                      spg_spgemm_block block, unsigned block_rows) {
  constexpr int HIGH = SPG_BLOCK_TILE, WIDE = SPG_BLOCK_TILE, SEARCHES = 4;
  int64_t tile = Lanes<1>::number();
  if (tile >= m.group.count)
    return;
  unsigned across = (block.width + WIDE - 1) / WIDE, down = (block.height + HIGH - 1) / HIGH;
  unsigned number = (unsigned)tile / (across * down), within = (unsigned)tile % (across * down);
  unsigned entry = number * block.height * block.width, row = 0;
  for (unsigned span = block_rows; span > 1; span -= span / 2) {
    unsigned middle = row + span / 2 * block.height;
    row = __ldg(m.C.offsets + middle) <= entry ? middle : row;
  }
  unsigned start = m.C.offsets[row], length = m.C.offsets[row + 1] - start;
  start += (entry - start) / block.height;
  unsigned column = m.C.columns[start], rows[HIGH], cols[WIDE];
#pragma unroll
  for (int i = 0; i < HIGH; i++)
    rows[i] = min(within / across * HIGH + i, block.height - 1U);
#pragma unroll
  for (int j = 0; j < WIDE; j++)
    cols[j] = min(within % across * WIDE + j, block.width - 1U);
  T sums[HIGH][WIDE] = {};
  unsigned first = m.A.offsets[row], terms = m.A.offsets[row + 1] - first;
  auto add_block = [&](unsigned k, unsigned p, unsigned pitch) {
#pragma unroll 3
    for (int d = 0; d < block.depth; d++, p += pitch) {
      T a[HIGH], b[WIDE];
#pragma unroll
      for (int i = 0; i < HIGH; i++)
        a[i] = load(m.A.values + (k + rows[i] * terms + d));
#pragma unroll
      for (int j = 0; j < WIDE; j++)
        b[j] = load(m.B.values + (p + cols[j]));
#pragma unroll
      for (int n = 0; n < HIGH * WIDE; n++)
        sums[n / WIDE][n % WIDE] = add_product(sums[n / WIDE][n % WIDE], a[n / WIDE], b[n % WIDE]);
    }
  };
  for (unsigned k = first; k < first + terms; k += SEARCHES * block.depth) {
    Match found[SEARCHES];
    find_blocks(m, block, k, first + terms, column, found);
#pragma unroll
    for (int t = 0; t < SEARCHES; t++)
      if (found[t].entry != EMPTY<unsigned>)
        add_block(k + t * block.depth, found[t].entry, found[t].pitch);
  }
#pragma unroll
  for (int n = 0; n < HIGH * WIDE; n++)
    m.C.values[start + rows[n / WIDE] * length + cols[n % WIDE]] = sums[n / WIDE][n % WIDE];
}

template <class T, class Index> Grid grid_for(const Product<T, Index> &m, int lane_bits) {
  int groups = THREADS >> lane_bits, capacity = m.group.capacity;
  return {spg_divide_up(m.group.count, groups), THREADS,
          groups * ((capacity | 1) * sizeof(T) + (padded_length(capacity) + 1) * sizeof(Index))};
}

template <class T>
spargel_status launch_blocks(spargel_context *context, const spg_spgemm *product) {
  spg_spgemm_block block = product->block;
  spg_row_group tiles = {{}, spg_tile_count(product)};
  return launch(context, sum_blocks<T>, {spg_divide_up(tiles.count, THREADS), THREADS},
                Product<T, unsigned>(product, &tiles), block,
                (unsigned)(product->rows / block.height));
}

spargel_status spgemm_values(spargel_context *context, const spg_spgemm *product,
                             const spg_spgemm_schedule *schedule) {
  if (schedule->by_blocks)
    return product->C.values.type == SPARGEL_F32 ? launch_blocks<float>(context, product)
                                                 : launch_blocks<double>(context, product);
  if (schedule->merged_rows.count)
    SPG_TRY(spg_cuda_merge_values(context, product, &schedule->merged_rows));
  return with_types(product, [&](auto value, auto index) {
    using T = decltype(value);
    using Index = decltype(index);
    Product<T, Index> pieces(product, &schedule->pieces), rows(product, &schedule->short_rows);
    if (pieces.group.count)
      SPG_TRY(launch(context, sum_pieces<T, Index>, grid_for(pieces, SPG_CUDA_LANE_BITS), pieces,
                     data_of<const Index>(schedule->piece_numbers)));
    if (!rows.group.count)
      return SPARGEL_OK;
    int lane_bits = spg_lane_bits_for_sums(context, product, &rows.group, WARP);
    return launch(context, sum_short_rows<T, Index>, grid_for(rows, lane_bits), rows, lane_bits);
  });
}

} // namespace

extern "C" const spg_spgemm_ops spg_cuda_spgemm_ops = {spg_cuda_spgemm_pattern,
                                                       spg_gpu_schedule_spgemm, spgemm_values};
