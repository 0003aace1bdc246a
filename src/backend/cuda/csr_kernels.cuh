// The kernels that multiply CSR in place. No sum depends on timing, so all are repeatable.
#ifndef SPG_CUDA_CSR_KERNELS_CUH
#define SPG_CUDA_CSR_KERNELS_CUH

#include "backend/cuda/product.cuh"

// With INDIRECT, entry k has values[positions[k]].
template <class ValueType, class IndexType, bool INDIRECT> struct Csr {
  using Value = ValueType;
  using Index = IndexType;
  static constexpr bool USUAL = sizeof(Index) == 4 && !INDIRECT;
  static constexpr int ENTRY_BYTES = sizeof(Value) + (INDIRECT ? 2 : 1) * sizeof(Index);
  const Index *offsets, *columns, *positions, *targets;
  const Value *values;
  Index rows;
  int base;
  bool conjugate;

  explicit Csr(const spg_csr &A)
      : offsets(data_of<const Index>(A.offsets)), columns(data_of<const Index>(A.columns)),
        positions(data_of<const Index>(A.positions)), targets(data_of<const Index>(A.targets)),
        values(data_of<const Value>(A.values)), rows((Index)A.rows), base(A.base),
        conjugate(A.conjugate) {}

  SPG_DEVICE Index start(Index row) const {
    return load(offsets + row) - base;
  }

  SPG_DEVICE int64_t target(int64_t row) const {
    return targets ? load(targets + row) : row;
  }

  // The products of the entries first + place(i), of which those with a place of `remaining` or
  // more count as zero. Each round of loads is issued whole before the next needs it.
  template <bool ONCE, class T, int N, class Place, class Count>
  SPG_DEVICE void multiply(const T *x, int64_t first, Place place, Count remaining,
                           T (&products)[N]) const {
    auto fetch = [](auto *address) { return ONCE ? load_once(address) : load(address); };
    Index column[N], position[N];
    Value value[N];
#pragma unroll
    for (int i = 0; i < N; i++)
      if (place(i) < remaining) {
        column[i] = fetch(columns + first + place(i));
        if constexpr (INDIRECT)
          position[i] = fetch(positions + first + place(i));
        else
          value[i] = fetch(values + first + place(i));
      }
#pragma unroll
    for (int i = 0; i < N; i++) {
      products[i] = place(i) < remaining ? load(x + column[i]) : T{};
      if constexpr (INDIRECT)
        if (place(i) < remaining)
          value[i] = load(values + position[i]);
    }
#pragma unroll
    for (int i = 0; i < N; i++)
      if (place(i) < remaining)
        products[i] = conjugate_if(conjugate, convert<T>(value[i])) * products[i];
  }
};

// ---- A thread or a lane group per row ----

// 2^lane_bits neighbouring lanes own a row and stride through it, UNROLL entries each at a time. A
// warp's rows are adjacent in memory, so what one load leaves of a cache line the next one uses.
// Bound by memory when the rows have like lengths; otherwise by each warp's longest row.
template <int THREADS, int UNROLL, class Matrix, class T, class Dots>
__global__ __launch_bounds__(THREADS) void multiply_rows(Matrix A, Operands<T> operands, Dots dots,
                                                         int lane_bits) {
  using Index = typename Matrix::Index;
  int lanes = 1 << lane_bits, lane = threadIdx.x & (lanes - 1);
  int64_t row = ((int64_t)blockIdx.x * THREADS + threadIdx.x) >> lane_bits;
  T sum = {};
  if (row < A.rows) {
    dots.expect(row);
    Index start = A.start(row), end = A.start(row + 1);
    for (Index remaining = end - start - lane; remaining > 0; remaining -= UNROLL * lanes) {
      T products[UNROLL];
      A.template multiply<false>(
          operands.x, end - remaining, [=](int i) { return i * lanes; }, remaining, products);
#pragma unroll
      for (int i = 0; i < UNROLL; i++)
        sum = sum + products[i];
    }
  }
  sum = sum_lanes(sum, lanes);
  if (lane == 0 && row < A.rows)
    dots.add(row, operands.update(A.target(row), sum));
  dots.template finish<THREADS>();
}

// ---- Balanced by entries ----

template <class Index> struct Cut {
  Index row, entry;
};

// Where a part begins. LANES neighbouring lanes search together, each at another place, so that few
// loads wait for each other. The whole warp must call it. The arrays may have room for more entries
// than the rows hold, and a part that lies in that room is empty.
template <int LANES, class Index>
SPG_DEVICE Cut<Index> find_cut(const Index *offsets, int base, Index rows, int64_t part) {
  int lane = threadIdx.x % LANES, shift = threadIdx.x % WARP - lane;
  int64_t steps = part * SPG_PART_STEPS, row = 0;
  for (int64_t span = (int64_t)rows + 1; span > 1;) {
    span = (span + LANES - 1) / LANES;
    int64_t other = row + lane * span;
    bool reached = other <= rows && load(offsets + other) - base + other <= steps;
    unsigned votes = __ballot_sync(ALL_LANES, reached) >> shift & ALL_LANES >> (WARP - LANES);
    row += (max(__popc(votes), 1) - 1) * span;
  }
  Index start = load(offsets + row) - base;
  bool splits = row < rows && load(offsets + row + 1) - base - start > SPG_PART_SLACK;
  return {(Index)row, splits ? Index(steps - row) : start};
}

template <int LANES, class Index>
__global__ void cut_into_parts(const Index *offsets, int base, Index rows, int64_t parts,
                               Cut<Index> *cuts) {
  int64_t part = ((int64_t)blockIdx.x * blockDim.x + threadIdx.x) / LANES;
  await_earlier_work();
  admit_later_work();
  Cut<Index> cut = find_cut<LANES>(offsets, base, rows, part);
  if (part <= parts && threadIdx.x % LANES == 0)
    cuts[part] = cut;
}

// A part's shares of the split row that ends in it, and of the one that goes on into the next part.
template <class T> struct Shares {
  T ending, going_on;
};

// One spare word in 32 keeps rows of even length out of each other's banks.
__host__ __device__ constexpr unsigned padded(unsigned k) {
  return k + k / WARP;
}

// A row's piece of a part, as positions among the part's products.
struct Piece {
  int first, end;
  bool began_earlier;
};

template <class Index> struct Ends {
  Cut<Index> first, last;
};

// A part's two ends. If they are not known yet, a warp finds each, and they are kept for
// finish_split_rows. The whole block must call it.
template <class Matrix, class Index>
SPG_DEVICE Ends<Index> cuts_around(const Matrix &A, unsigned part, bool finds, Cut<Index> *cuts) {
  __shared__ Cut<Index> found[2];
  if (!finds)
    return {{load(&cuts[part].row), load(&cuts[part].entry)},
            {load(&cuts[part + 1].row), load(&cuts[part + 1].entry)}};
  if (int side = threadIdx.x / WARP; side < 2) {
    Cut<Index> cut = find_cut<WARP>(A.offsets, A.base, A.rows, part + side);
    if (threadIdx.x % WARP == 0)
      found[side] = cut;
    if (threadIdx.x % WARP == 0 && (side == 1 || part == 0))
      cuts[part + side] = cut;
  }
  __syncthreads();
  return {found[0], found[1]};
}

// A block owns a part. First its threads read the entries side by side, whatever their rows, and
// leave the products in shared memory. Then lane groups, as wide as the part's row count allows,
// sum the rows; a row too long for its group gets the whole warp. Bound by memory, or by the
// scattered reads of x when those miss the first-level cache. Both need many blocks in flight,
// hence the cap on registers.
template <int THREADS, int REGISTERS, class Matrix, class T, class Dots>
__global__ __launch_bounds__(THREADS, resident_blocks(THREADS, REGISTERS)) void multiply_parts(
    Matrix A, Operands<T> operands, Dots dots, Cut<typename Matrix::Index> *cuts, bool finds_cuts,
    Shares<T> *shares, const int32_t *order) {
  using Index = typename Matrix::Index;
  constexpr int ITEMS = SPG_PART_CAPACITY / THREADS, LONG_FOR_A_LANE = 24;
  __shared__ T products[padded(SPG_PART_CAPACITY)];
  await_earlier_work();
  admit_later_work();
  unsigned part = order ? load(order + blockIdx.x) : blockIdx.x;
  auto [first_cut, last_cut] = cuts_around(A, part, finds_cuts, cuts);
  Index first_row = first_cut.row, first_entry = first_cut.entry;
  int ended_rows = (int)(last_cut.row - first_row), entries = (int)(last_cut.entry - first_entry);
  int rows = ended_rows + (first_row + ended_rows < A.rows); // the last may have no entry here
  int lane_bits = max(0, min(5, __clz((rows - 1) | 1) - __clz(THREADS - 1))),
      lanes = 1 << lane_bits;

  auto piece_of = [&](int row) -> Piece {
    if (row >= rows)
      return {0, 0, false};
    Index first = A.start(first_row + row) - first_entry,
          end = A.start(first_row + row + 1) - first_entry;
    return {(int)max(first, Index(0)), (int)min(end, Index(entries)), first < 0};
  };
  auto sum_of = [&](int first, int end, int stride) {
    T sum = {};
#pragma unroll 4
    for (int k = first; k < end; k += stride)
      sum = sum + products[padded(k)];
    return sum;
  };

  int row = threadIdx.x >> lane_bits, lane = threadIdx.x & (lanes - 1);
  Piece piece = piece_of(row);
  if (row < ended_rows)
    dots.expect(first_row + row);
  T mine[ITEMS];
  // The threads are shifted, so that no sector of A is shared by two warps and fetched by both. The
  // first few wrap around to the part's last places.
  int own = (int)threadIdx.x - (int)(first_entry % WARP);
  auto place = [=](int i) {
    return i == 0 && own < 0 ? own + SPG_PART_CAPACITY : own + i * THREADS;
  };
  A.template multiply<true>(operands.x, first_entry, place, entries, mine);
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    products[i == 0 ? padded(place(0)) : padded(place(1)) + (i - 1) * padded(THREADS)] = mine[i];
  __syncthreads();

  while (__any_sync(ALL_LANES, row < rows)) {
    Piece next = piece_of(row + (THREADS >> lane_bits));
    bool is_long = piece.end - piece.first > LONG_FOR_A_LANE * lanes;
    T sum = sum_lanes(sum_of(piece.first + lane, is_long ? 0 : piece.end, lanes), lanes);
    sum = sum_long_ranges(is_long && lane == 0, piece.first, piece.end, sum, sum_of);
    if (lane == 0 && row < ended_rows && !piece.began_earlier)
      dots.add(first_row + row, operands.update(A.target(first_row + row), sum));
    else if (lane == 0 && row < rows && (piece.began_earlier || piece.first < piece.end))
      (row < ended_rows ? shares[part].ending : shares[part].going_on) = sum;
    row += THREADS >> lane_bits;
    piece = next;
  }
  dots.template finish<THREADS>();
}

// A thread owns a part, and finishes the split row that ends in it. This is a launch of its own
// because the fences that would order it within the last one empty the first-level cache, and x
// with it. Bound by latency.
template <class Matrix, class T>
__global__ void finish_split_rows(Matrix A, Operands<T> operands, int64_t parts,
                                  const Cut<typename Matrix::Index> *cuts,
                                  const Shares<T> *shares) {
  constexpr int LONG_FOR_A_LANE = 8;
  await_earlier_work();
  admit_later_work();
  int64_t part = (int64_t)blockIdx.x * blockDim.x + threadIdx.x, first_part = part, row = 0;
  if (part < parts && cuts[part].row < cuts[part + 1].row) {
    row = cuts[part].row;
    if (A.start(row) < cuts[part].entry)
      first_part = (A.start(row) + row) / SPG_PART_STEPS;
  }
  auto sum_of = [&](int64_t first, int64_t end, int stride) {
    T sum = {};
    for (int64_t other = first; other < end; other += stride)
      sum = sum + shares[other].going_on;
    return sum;
  };
  bool is_long = part - first_part > LONG_FOR_A_LANE;
  T sum = sum_long_ranges(is_long, first_part, part, sum_of(is_long ? part : first_part, part, 1),
                          sum_of);
  if (first_part < part)
    operands.update(A.target(row), sum + shares[part].ending);
}

#endif
