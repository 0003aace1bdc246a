// Dense products, sampled at entries or at blocks.
#include <utility>

#include "backend/cuda/tensor.cuh"

namespace {

constexpr int THREADS = 128, LANES = 8;

// Of which `count` elements exist. If ALIGNED, that is none or all.
template <bool ALIGNED, class Value> SPG_DEVICE Pack<Value> load_pack(const Value *from, int64_t count) {
  if constexpr (ALIGNED)
    return same_bits<Pack<Value>>(count > 0 ? __ldg(reinterpret_cast<const uint4 *>(from)) : uint4{});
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
template <class T> SPG_DEVICE T deal_sums(T (&sums)[LANES]) {
#pragma unroll
  for (int half = LANES / 2; half > 0; half /= 2)
#pragma unroll
    for (int i = 0; i < half; i++) {
      bool upper = threadIdx.x & half;
      sums[i] = (upper ? sums[i + half] : sums[i]) +
                shuffle_xor(upper ? sums[i] : sums[i + half], half);
    }
  return sums[0];
}

// LANES neighbouring lanes own as many entries. They lie along the depth, 16 bytes each, and keep
// X's row while it stays the same. Bound by the reads of Y's rows.
template <class Value, class T, bool ALIGNED>
__global__ void __launch_bounds__(THREADS)
    sample(const __grid_constant__ spg_sampling job, const Dense<Value> X, const Dense<Value> Y,
           const Output<T> out, Places places) {
  using Index = std::conditional_t<ALIGNED, int, int64_t>;
  constexpr int WIDTH = Pack<Value>::SIZE;
  Place place = places.of_block();
  int64_t k = (int64_t)place.down * THREADS + threadIdx.x;
  Index own_row = k < job.count ? index_at(job, job.rows, place.item, k) : -1;
  Index own_column = own_row >= 0 ? index_at(job, job.columns, place.item, k) : 0;
  Index rows[LANES], columns[LANES];
#pragma unroll
  for (int i = 0; i < LANES; i++) {
    rows[i] = __shfl_sync(ALL_LANES, max(own_row, Index{0}), i, LANES);
    columns[i] = __shfl_sync(ALL_LANES, own_column, i, LANES);
  }
  T sums[LANES] = {};
#pragma unroll 1
  for (int64_t at = threadIdx.x % LANES * WIDTH; at < job.depth; at += LANES * WIDTH) {
    int64_t count = ALIGNED ? WIDTH : job.depth - at;
    Pack<Value> x, y[LANES];
#pragma unroll
    for (int i = 0; i < LANES; i++)
      y[i] = load_pack<ALIGNED>(Y.row(place.item, columns[i]) + at, count);
#pragma unroll
    for (int i = 0; i < LANES; i++) {
      if (i == 0 || rows[i] != rows[i > 0 ? i - 1 : 0])
        x = load_pack<ALIGNED>(X.row(place.item, rows[i]) + at, count);
#pragma unroll
      for (int j = 0; j < WIDTH; j++)
        sums[i] = sums[i] + convert<T>(x.at[j]) * convert<T>(y[i].at[j]);
    }
  }
  T sum = deal_sums(sums);
  out.template update<1>(place.item, 0, k, &sum, int{own_row >= 0});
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
  int within = int(square - k * across * across), top = within / across * SIDE, left = within % across * SIDE;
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
    for (int j = 0; j < RUN; j++)
      run[j] = T(sums[i / 2][j / 2][i % 2 * 2 + j % 2]);
    out.template update<RUN>(place.item, k * job.block + top + 8 * i + g, left + t * RUN, run,
                             row + 8 * i + g < job.x_rows ? job.y_rows - column - t * RUN : 0);
  }
}

template <class Value> bool is_aligned(const spg_sampling &job) {
  return Dense<Value>(job.X).aligned && Dense<Value>(job.Y).aligned &&
         job.depth % Pack<Value>::SIZE == 0 && spg_max(job.x_rows, job.y_rows) <= INT32_MAX;
}

template <class Value, class T, class Kernel>
spargel_status start(spargel_context *context, Kernel kernel, const spg_sampling &job,
                     int64_t threads) {
  if (job.x_rows == 0 || job.y_rows == 0) // it is all padding
    return SPARGEL_OK;
  Places places = {job.items, spg_divide_up(threads, THREADS), 1};
  return launch(context, kernel, {places.count(), THREADS}, job, Dense<Value>(job.X),
                Dense<Value>(job.Y),
                Output<T>({job.values, job.block, 1, job.value_stride}, job.alpha, job.beta), places);
}

} // namespace

spargel_status spg_cuda_sample(spargel_context *context, const spg_sampling *job) {
  return with_input_types(job->X.values.type, job->arithmetic, [&](auto value, auto sum) {
    using Value = decltype(value);
    using T = decltype(sum);
    return start<Value, T>(context,
                           is_aligned<Value>(*job) ? sample<Value, T, true> : sample<Value, T, false>,
                           *job, job->count);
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
                           job, job.count * across * across * WARP);
  });
}
