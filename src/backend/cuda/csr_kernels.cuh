// The kernels that multiply CSR in place. No sum depends on timing, so all are repeatable.
#ifndef SPG_CUDA_CSR_KERNELS_CUH
#define SPG_CUDA_CSR_KERNELS_CUH

#include "backend/cuda/product.cuh"

// With INDIRECT, entry k has values[positions[k]].
template <class Value, class IndexType, bool INDIRECT> struct Csr {
  using Index = IndexType;
  const Index *offsets, *columns, *positions;
  const Value *values;
  Index rows;
  int base;
  bool conjugate;

  explicit Csr(const spg_csr &A)
      : offsets(data_of<const Index>(A.offsets)), columns(data_of<const Index>(A.columns)),
        positions(data_of<const Index>(A.positions)), values(data_of<const Value>(A.values)),
        rows((Index)A.rows), base(A.base), conjugate(A.conjugate) {}

  SPG_DEVICE Index start(Index row) const {
    return load(offsets + row) - base;
  }

  // The products of the entries first, first + stride and so on, of which those `remaining` or more
  // past `first` count as zero. Each round of loads is issued whole before the next needs it.
  template <bool ONCE, class T, int N, class Count>
  SPG_DEVICE void multiply(const T *x, int64_t first, int stride, Count remaining, T (&products)[N]) const {
    auto fetch = [](auto *address) { return ONCE ? load_once(address) : load(address); };
    Index column[N], position[N];
    Value value[N];
#pragma unroll
    for (int i = 0; i < N; i++)
      if (i * stride < remaining) {
        column[i] = fetch(columns + first + i * stride);
        if constexpr (INDIRECT)
          position[i] = fetch(positions + first + i * stride);
        else
          value[i] = fetch(values + first + i * stride);
      }
#pragma unroll
    for (int i = 0; i < N; i++) {
      products[i] = i * stride < remaining ? load(x + column[i]) : T{};
      if constexpr (INDIRECT)
        if (i * stride < remaining)
          value[i] = load(values + position[i]);
    }
#pragma unroll
    for (int i = 0; i < N; i++)
      if (i * stride < remaining)
        products[i] = convert<T>(conjugate_if(conjugate, value[i])) * products[i];
  }
};

// ---- A thread or a lane group per row ----

// 2^lane_bits neighbouring lanes own a row and stride through it, UNROLL entries each at a time. A
// warp's rows are adjacent in memory, so what one load leaves of a cache line the next one uses.
// Bound by memory when the rows have like lengths; otherwise by each warp's longest row.
template <int THREADS, int UNROLL, class Matrix, class T>
__global__ __launch_bounds__(THREADS) void multiply_rows(Matrix A, Operands<T> operands, int lane_bits) {
  using Index = typename Matrix::Index;
  int lanes = 1 << lane_bits, lane = threadIdx.x & (lanes - 1);
  int64_t row = ((int64_t)blockIdx.x * THREADS + threadIdx.x) >> lane_bits;
  T sum = {};
  if (row < A.rows) {
    Index start = A.start(row), end = A.start(row + 1);
    for (Index remaining = end - start - lane; remaining > 0; remaining -= UNROLL * lanes) {
      T products[UNROLL];
      A.template multiply<false>(operands.x, end - remaining, lanes, remaining, products);
#pragma unroll
      for (int i = 0; i < UNROLL; i++)
        sum = sum + products[i];
    }
  }
  sum = sum_lanes(sum, lanes);
  if (lane == 0 && row < A.rows)
    operands.update(row, sum);
}

// ---- Balanced by entries ----

// The walk through the matrix (see spg_row_after_steps) is cut into tiles of `steps` steps. A cut
// that falls in a row of at most `slack` entries moves back to its start, so only long rows split.
struct Tiling {
  int steps, slack;
};

template <class Index> struct Cut {
  Index row, entry;
};

template <class Index>
__global__ void cut_into_tiles(spg_csr A, Tiling tiling, int64_t tiles, Cut<Index> *cuts,
                               unsigned *arrivals) {
  int64_t tile = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (tile > tiles)
    return;
  const Index *offsets = static_cast<const Index *>(spg_data(A.offsets));
  int64_t steps = min(tile * tiling.steps, A.rows + A.entries);
  int64_t row = spg_row_after_steps(A.offsets, A.base, steps), entry = steps - row;
  if (row < A.rows && offsets[row + 1] - offsets[row] <= tiling.slack)
    entry = offsets[row] - A.base;
  cuts[tile] = {(Index)row, (Index)entry};
  arrivals[tile] = 0;
}

// What tiles exchange about split rows. shares[2 * tile] is the tile's part of the row that goes on
// into the next tile, and shares[2 * tile + 1] of the one that ends in it.
template <class T> struct Exchange {
  T *shares;
  unsigned *arrivals;
};

// A whole warp hands in this tile's share of a split row. Whichever tile does so last adds all the
// shares, in their order in the row.
template <int STEPS, class Matrix, class T>
SPG_DEVICE void hand_in(const Matrix &A, const Operands<T> &operands, Exchange<T> exchange,
                        int64_t row, T share) {
  int lane = threadIdx.x % WARP;
  int64_t tile = blockIdx.x, first = (A.start(row) + row) / STEPS, last = (A.start(row + 1) + row) / STEPS;
  if (lane == 0)
    exchange.shares[2 * tile + (tile == last)] = share;
  if (!__any_sync(ALL_LANES, lane == 0 && arrives_last(exchange.arrivals + last, last - first + 1)))
    return;
  __syncwarp();
  T sum = {};
  for (int64_t other = first + lane; other <= last; other += WARP)
    sum = sum + load_fresh(exchange.shares + 2 * other + (other == last));
  sum = sum_lanes(sum);
  if (lane == 0)
    operands.update(row, sum);
}

// One spare word in 32 keeps rows of even length out of each other's banks.
__host__ __device__ constexpr int padded(int k) {
  return k + k / WARP;
}

template <class T> SPG_DEVICE T sum_products(const T *products, int first, int end, int stride) {
  T sum = {};
#pragma unroll 4
  for (int k = first; k < end; k += stride)
    sum = sum + products[padded((unsigned)k & 0xffff)];
  return sum;
}

// A row's part of a tile, as positions among the tile's products.
struct Piece {
  int first, end;
  bool split;
};

// A block owns a tile. First its threads read the entries side by side, whatever their rows, and
// leave the products in shared memory. Then lane groups, as wide as the tile's row count allows, sum
// the rows; a row too long for its group gets the whole warp. Bound by memory, or by the scattered
// reads of x when those miss the first-level cache.
template <int THREADS, int ITEMS, int SLACK, bool ONCE, int BLOCKS, class Matrix, class T>
__global__ __launch_bounds__(THREADS, BLOCKS) void multiply_tiles(Matrix A, Operands<T> operands,
                               const Cut<typename Matrix::Index> *cuts, Exchange<T> exchange) {
  using Index = typename Matrix::Index;
  constexpr int CAPACITY = THREADS * ITEMS, LONG_FOR_A_LANE = 24;
  __shared__ T products[padded(CAPACITY)];
  Index first_row = load(&cuts[blockIdx.x].row), first_entry = load(&cuts[blockIdx.x].entry);
  int ended_rows = (int)(load(&cuts[blockIdx.x + 1].row) - first_row);
  int entries = (int)(load(&cuts[blockIdx.x + 1].entry) - first_entry);
  int rows = ended_rows + (first_row + ended_rows < A.rows); // the last may have no part here
  int lane_bits = max(0, min(5, __clz(rows - 1 | 1) - __clz(THREADS - 1))), lanes = 1 << lane_bits;

  auto piece_of = [&](int row) -> Piece {
    if (row >= rows)
      return {0, 0, false};
    Index first = A.start(first_row + row) - first_entry, end = A.start(first_row + row + 1) - first_entry;
    return {(int)max(first, Index(0)), (int)min(end, Index(entries)),
            first < 0 || (row == ended_rows && first < entries)};
  };

  int row = threadIdx.x >> lane_bits, lane = threadIdx.x & (lanes - 1);
  Piece piece = piece_of(row);
  T mine[ITEMS];
  A.template multiply<ONCE>(operands.x, (int64_t)first_entry + threadIdx.x, THREADS,
                            entries - (int)threadIdx.x, mine);
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    products[padded(threadIdx.x) + i * padded(THREADS)] = mine[i];
  __syncthreads();

  while (__any_sync(ALL_LANES, row < rows)) {
    Piece next = piece_of(row + (THREADS >> lane_bits));
    bool for_warp = piece.split || piece.end - piece.first > LONG_FOR_A_LANE * lanes;
    T sum = sum_lanes(sum_products(products, piece.first + lane, for_warp ? 0 : piece.end, lanes), lanes);
    for (unsigned owners = __ballot_sync(ALL_LANES, for_warp && lane == 0); owners; owners &= owners - 1) {
      int owner = __ffs(owners) - 1;
      T whole = sum_lanes(sum_products(products, __shfl_sync(ALL_LANES, piece.first, owner) + threadIdx.x % WARP,
                                       __shfl_sync(ALL_LANES, piece.end, owner), WARP));
      if (__shfl_sync(ALL_LANES, piece.split, owner))
        hand_in<CAPACITY - SLACK>(A, operands, exchange, first_row + __shfl_sync(ALL_LANES, row, owner), whole);
      sum = threadIdx.x % WARP == owner ? whole : sum;
    }
    if (lane == 0 && row < ended_rows && !piece.split)
      operands.update(first_row + row, sum);
    row += THREADS >> lane_bits;
    piece = next;
  }
}

#endif
