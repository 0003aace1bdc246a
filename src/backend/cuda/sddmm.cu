// Dense products, sampled at entries or at blocks.
#include <utility>

#include "backend/cuda/tensor.cuh"

namespace {

constexpr int THREADS = 128, MOST_THREADS = 1024;

// Of which `count` elements exist. If ALIGNED, that is none or all.
template <bool ALIGNED, class Value>
SPG_DEVICE Pack<Value> load_pack(const Value *from, int64_t count) {
  if constexpr (ALIGNED)
    return same_bits<Pack<Value>>(count > 0 ? __ldg(reinterpret_cast<const uint4 *>(from))
                                            : uint4{});
  Pack<Value> pack = {};
#pragma unroll
  for (int i = 0; i < pack.SIZE; i++)
    if (i < count)
      pack.at[i] = load(from + i);
  return pack;
}

SPG_DEVICE int64_t index_at(const spg_sampling &job, spg_array indices, int64_t item, int64_t k) {
  return spg_index_at(spg_data(indices), indices.type, item * job.index_stride + k);
}

// Each of LANES lanes has a term of as many sums. Lane i gets the total of sum i.
template <class T, int LANES> SPG_DEVICE T deal_sums(T (&sums)[LANES]) {
#pragma unroll
  for (int half = LANES / 2; half > 0; half /= 2)
#pragma unroll
    for (int i = 0; i < half; i++) {
      bool upper = threadIdx.x & half;
      sums[i] =
          (upper ? sums[i + half] : sums[i]) + shuffle_xor(upper ? sums[i] : sums[i + half], half);
    }
  return sums[0];
}

// The entries of spg_sampling.
struct Entries {
  Indices rows, columns, positions;
  int64_t count, depth, index_stride;
  int turns; // of a block, in each of which a thread has one entry
};

// The sums of a group of LANES lanes, which has as many entries. The lanes lie along the depth.
template <class Value, class T, int LANES, bool ALIGNED> struct Group {
  using Index = std::conditional_t<ALIGNED, unsigned, int64_t>;
  static constexpr int WIDTH = Pack<Value>::SIZE, TOGETHER = ALIGNED ? 4 : 1;

  Index own_row, own_column, x_bytes, y_bytes; // the last two from one row to the next
  unsigned new_rows;                           // bit i: some group's entry i begins a row
  T sums[LANES] = {};

  static SPG_DEVICE Pack<Value> pack_of(const char *at, Index own, int lane, Index bytes,
                                        int count) {
    Index index = __shfl_sync(ALL_LANES, own, lane, LANES);
    return load_pack<ALIGNED>(reinterpret_cast<const Value *>(at + (size_t)index * bytes), count);
  }

  // A pack of each row, of which `count` elements exist.
  SPG_DEVICE void add(const char *X, const char *Y, int count) {
    T x[WIDTH];
#pragma unroll
    for (int first = 0; first < LANES; first += TOGETHER) {
      Pack<Value> y[TOGETHER];
#pragma unroll
      for (int i = 0; i < TOGETHER; i++)
        y[i] = pack_of(Y, own_column, first + i, y_bytes, count);
#pragma unroll
      for (int i = first; i < first + TOGETHER; i++) {
        if (i == 0 || new_rows >> i & 1) {
          Pack<Value> pack = pack_of(X, own_row, i, x_bytes, count);
#pragma unroll
          for (int j = 0; j < WIDTH; j++)
            x[j] = convert<T>(pack.at[j]);
        }
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
          sums[i] = sums[i] + x[j] * convert<T>(y[i - first].at[j]);
      }
    }
  }
};

// A block owns a run of entries, and each Group a few at a time. Bound by the reads of Y's rows.
// Fewer LANES suit a short depth, and change no sum, since the others would hold zeros.
template <class Value, class T, int LANES, bool ALIGNED>
__global__ void __launch_bounds__(ALIGNED ? MOST_THREADS : 2 * THREADS)
    sample(Entries entries, const Dense<Value> X, const Dense<Value> Y, const Output<T> out,
           Places places) {
  using Own = Group<Value, T, LANES, ALIGNED>;
  using Index = typename Own::Index;
  using Count = std::conditional_t<ALIGNED, int, int64_t>;
  Place place = places.of_block();
  int64_t first = (int64_t)place.down * blockDim.x * entries.turns;
  int count = (int)min(entries.count - first, int64_t{blockDim.x} * entries.turns);
  int lane = threadIdx.x % LANES;
  entries.rows.skip(place.item * entries.index_stride + first);
  entries.columns.skip(place.item * entries.index_stride + first);
  const char *x = reinterpret_cast<const char *>(X.row(place.item, 0));
  const char *y = reinterpret_cast<const char *>(Y.row(place.item, 0));
  auto index_of = [&](const Indices &array, int k) -> Count {
    return k >= count ? -1 : ALIGNED ? array.low_word(k) : array[k];
  };
  Count next_row = index_of(entries.rows, threadIdx.x),
        next_column = index_of(entries.columns, threadIdx.x);
#pragma unroll 1
  for (int k = threadIdx.x; k - (int)threadIdx.x % WARP < count; k += blockDim.x) {
    bool exists = next_row >= 0;
    Own own = {Index(exists ? next_row : 0), Index(exists ? next_column : 0),
               Index(X.row_stride * sizeof(Value)), Index(Y.row_stride * sizeof(Value))};
    next_row = index_of(entries.rows, k + blockDim.x);
    next_column = index_of(entries.columns, k + blockDim.x);
    own.new_rows =
        __ballot_sync(ALL_LANES, own.own_row != __shfl_up_sync(ALL_LANES, own.own_row, 1));
#pragma unroll
    for (int half = WARP / 2; half >= LANES; half /= 2)
      own.new_rows |= own.new_rows >> half;
#pragma unroll 1
    for (Count from = 0; from < Count(entries.depth); from += LANES * Own::WIDTH) {
      Count at = from + lane * Own::WIDTH;
      asm volatile("prefetch.global.L1 [%0];" ::"l"(x + (size_t)own.own_row * own.x_bytes +
                                                    from * sizeof(Value)));
      own.add(x + at * sizeof(Value), y + at * sizeof(Value),
              (int)min(Count(entries.depth) - at, Count{Own::WIDTH}));
    }
    T sum = deal_sums(own.sums);
    if (exists) {
      Indices positions = entries.positions;
      positions.skip(first);
      out.template update<1>(place.item, 0, entries.positions.words ? positions[k] : first + k,
                             &sum, 1);
    }
  }
}

// Adds 64 bytes of depth to a square of sums. The order along the depth does not matter if both
// sides agree, so each lane's fragments are just 16 adjacent bytes of its rows.
template <class Value, int SIDE, bool ALIGNED>
SPG_DEVICE void add_depth(TensorSum<Value> (&sums)[SIDE / 16][SIDE / 8][4],
                          const Value *(&rows)[2][SIDE / 8], int64_t at, int64_t count) {
  unsigned words[2][SIDE / 8][4];
#pragma unroll
  for (int i = 0; i < SIDE / 4; i++) {
    auto pack = load_pack<ALIGNED>(rows[i % 2][i / 2] + at, count);
    memcpy(words[i % 2][i / 2], &pack, sizeof pack);
    round_fragments<Value>(words[i % 2][i / 2]);
  }
#pragma unroll
  for (int step = 0; step < 4; step += 2)
#pragma unroll
    for (int i = 0; i < SIDE / 16; i++) {
      const unsigned *upper = words[0][2 * i] + step, *lower = words[0][2 * i + 1] + step;
      const unsigned a[] = {upper[0], lower[0], upper[1], lower[1]};
#pragma unroll
      for (int j = 0; j < SIDE / 8; j++)
        multiply_add<Value>(sums[i][j], a, words[1][j] + step);
    }
}

// A warp owns a square of a block, on tensor cores. Its columns are dealt out so that each lane's
// sums are adjacent. Column-major blocks come here transposed. Bound by the first-level cache.
template <class Value, class T, int SIDE, bool ALIGNED>
__global__ void __launch_bounds__(THREADS)
    sample_blocks(const __grid_constant__ spg_sampling job, const Dense<Value> X,
                  const Dense<Value> Y, const Output<T> out, Places places) {
  constexpr int WIDTH = Pack<Value>::SIZE, RUN = SIDE / 4;
  Place place = places.of_block();
  int across = job.block / SIDE, g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
  int64_t square = (int64_t)place.down * (THREADS / WARP) + threadIdx.x / WARP;
  int64_t k = square / (across * across);
  if (!HAS_TENSOR_CORES || k >= job.count)
    return;
  int within = int(square - k * across * across), top = within / across * SIDE,
      left = within % across * SIDE;
  int64_t row = index_at(job, job.rows, place.item, k) * job.block + top;
  int64_t column = index_at(job, job.columns, place.item, k) * job.block + left;
  const Value *rows[2][SIDE / 8]; // those past the matrix repeat its last
#pragma unroll
  for (int i = 0; i < SIDE / 8; i++) {
    rows[0][i] = X.row(place.item, min(row + 8 * i + g, job.x_rows - 1));
    rows[1][i] = Y.row(place.item, min(column + g / 2 * RUN + 2 * i + g % 2, job.y_rows - 1));
  }
  TensorSum<Value> sums[SIDE / 16][SIDE / 8][4] = {};
#pragma unroll 2
  for (int64_t first = 0; first < job.depth; first += 4 * WIDTH)
    add_depth<Value, SIDE, ALIGNED>(sums, rows, first + t * WIDTH, job.depth - first - t * WIDTH);
#pragma unroll
  for (int i = 0; i < SIDE / 8; i++) {
    T run[RUN];
#pragma unroll
    for (int j = 0; j < RUN; j++) {
      TensorSum<Value> sum = sums[i / 2][j / 2][i % 2 * 2 + j % 2];
      run[j] = T(sum);
    }
    out.template update<RUN>(place.item, k * job.block + top + 8 * i + g, left + t * RUN, run,
                             row + 8 * i + g < job.x_rows ? job.y_rows - column - t * RUN : 0);
  }
}

template <class Value> bool is_aligned(const spg_sampling &job) {
  return Dense<Value>(job.X).aligned && Dense<Value>(job.Y).aligned &&
         job.depth % Pack<Value>::SIZE == 0 && spg_max(job.x_rows, job.y_rows) <= INT32_MAX &&
         spg_max(spg_max(job.X.row_stride, job.Y.row_stride), job.depth) < INT32_MAX / PACK_BYTES;
}

template <class Value, class T, class Kernel, class Pattern>
spargel_status start(spargel_context *context, Kernel kernel, const spg_sampling &job,
                     const Pattern &pattern, int threads, int64_t blocks) {
  if (job.x_rows == 0 || job.y_rows == 0) // it is all padding
    return SPARGEL_OK;
  Places places = {job.items, blocks, 1};
  return launch(
      context, kernel, {places.count(), threads}, pattern, Dense<Value>(job.X), Dense<Value>(job.Y),
      Output<T>({job.values, job.block, 1, job.value_stride}, job.alpha, job.beta), places);
}

template <class Value, class T>
spargel_status sample_entries(spargel_context *context, const spg_sampling &job) {
  constexpr int USUAL_TURNS = 4, MOST_TURNS = 32, SMALL_Y_BYTES = 640 << 10;
  bool aligned = is_aligned<Value>(job);
  // Where the first-level cache can hold much of Y, each multiprocessor gets one long run of
  // entries.
  bool cached = aligned && (spg_array_present(job.positions) ||
                            job.y_rows * job.depth <= int64_t{SMALL_Y_BYTES / sizeof(Value)});
  int64_t turns = spg_divide_up(job.count * job.items, context->info.processors * MOST_THREADS);
  cached = cached && turns > USUAL_TURNS && job.items == 1;
  int threads = cached ? MOST_THREADS : THREADS;
  turns = cached ? spg_divide_up(turns, spg_divide_up(turns, MOST_TURNS))
                 : spg_min(spg_divide_up(turns, 4), USUAL_TURNS);
  Entries entries = {Indices(job.rows),
                     Indices(job.columns),
                     Indices(job.positions),
                     job.count,
                     job.depth,
                     job.index_stride,
                     (int)turns};
  return start<Value, T>(context,
                         !aligned                             ? sample<Value, T, 8, false>
                         : job.depth <= 4 * Pack<Value>::SIZE ? sample<Value, T, 4, true>
                                                              : sample<Value, T, 8, true>,
                         job, entries, threads, spg_divide_up(job.count, threads * turns));
}

} // namespace

spargel_status spg_cuda_sample(spargel_context *context, const spg_sampling *job) {
  return with_input_types(job->X.values.type, job->arithmetic, [&](auto value, auto sum) {
    return sample_entries<decltype(value), decltype(sum)>(context, *job);
  });
}

spargel_status spg_cuda_sample_blocks(spargel_context *context, const spg_sampling *given) {
  spg_sampling job = *given;
  if (job.column_major_blocks) {
    std::swap(job.X, job.Y);
    std::swap(job.x_rows, job.y_rows);
    std::swap(job.rows, job.columns);
  }
  return with_narrow_types(job.X.values.type, job.arithmetic, [&](auto value, auto sum) {
    using Value = decltype(value);
    using T = decltype(sum);
    bool aligned = is_aligned<Value>(job);
    int side = aligned && job.block % 32 == 0 ? 32 : 16, across = job.block / side;
    return start<Value, T>(context,
                           side == 32 ? sample_blocks<Value, T, 32, true>
                           : aligned  ? sample_blocks<Value, T, 16, true>
                                      : sample_blocks<Value, T, 16, false>,
                           job, job, THREADS,
                           spg_divide_up(job.count * across * across, THREADS / WARP));
  });
}
