// What the products with dense matrices share: loads of 16 bytes, and the final update of C.
#ifndef SPG_CUDA_DENSE_CUH
#define SPG_CUDA_DENSE_CUH

#include <type_traits>

#include "backend/cuda/fetches.cuh"
#include "backend/cuda/launch.cuh"

extern "C" {
#include "backend/cuda/spmm_blas.h"
#include "backend/cuda/spmm_traits.h"
}

constexpr int PACK_BYTES = 16;

// Neighbours in a row, which move as one where they are aligned.
template <class Value, int N = PACK_BYTES / sizeof(Value)> struct Pack {
  static constexpr int SIZE = N;
  static constexpr int WORD_BYTES = N * sizeof(Value) < PACK_BYTES ? N * sizeof(Value) : PACK_BYTES;
  using Word = std::conditional_t<WORD_BYTES == 16, uint4,
                                  std::conditional_t<WORD_BYTES == 8, uint2, unsigned>>;
  Value at[N];
};

template <class To, class From> SPG_DEVICE To same_bits(const From &from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// A batch of row-major matrices.
template <class Value> struct Dense {
  const Value *values;
  int64_t row_stride, item_stride;
  bool aligned; // every row begins at a multiple of PACK_BYTES

  explicit Dense(const spg_strided &given)
      : values(data_of<const Value>(given.values)), row_stride(given.row_stride),
        item_stride(given.item_stride),
        aligned(((uintptr_t)values | (row_stride | item_stride) * sizeof(Value)) % PACK_BYTES ==
                0) {}

  SPG_DEVICE const Value *row(int64_t item, int64_t i) const {
    return values + item * item_stride + i * row_stride;
  }
};

// The matrix itself if it is stored by rows, and otherwise its transpose.
inline spg_strided as_stored(const spg_strided &dense) {
  return dense.column_stride > 1
             ? spg_strided{dense.values, dense.column_stride, 1, dense.item_stride}
             : dense;
}

// An array of indices of either width.
struct Indices {
  const unsigned *words;
  int shift; // from elements to words

  explicit Indices(spg_array array)
      : words(data_of<const unsigned>(array)), shift(array.type == SPARGEL_I64) {}

  SPG_DEVICE void skip(int64_t count) {
    words += count << shift;
  }

  // For an index that is known to fit, or to be -1.
  SPG_DEVICE int low_word(unsigned i) const {
    return (int)__ldg(words + (i << shift));
  }

  SPG_DEVICE int64_t operator[](unsigned i) const {
    return shift ? __ldg(reinterpret_cast<const int64_t *>(words) + i) : (int)__ldg(words + i);
  }
};

// spg_sparse_batch, with what each thread would otherwise work out for itself.
template <class Value> struct Sparse {
  Indices offsets, lengths, targets, columns; // with pieces, the first are their starts
  const Value *values;
  int64_t lines, offset_stride, index_stride, value_stride;
  int base;

  explicit Sparse(const spg_sparse_batch &A)
      : offsets(A.pieces.starts.buffer ? A.pieces.starts : A.offsets), lengths(A.pieces.lengths),
        targets(A.pieces.targets), columns(A.columns), values(data_of<const Value>(A.values)),
        lines(spg_line_count_of(&A)), offset_stride(A.offset_stride), index_stride(A.index_stride),
        value_stride(A.value_stride), base(A.base) {}

  SPG_DEVICE void go_to(unsigned item) {
    if (item == 0)
      return;
    offsets.skip(item * offset_stride);
    columns.skip(item * index_stride);
    values += item * value_stride;
  }

  // As spg_line_at. A line past the last is empty.
  SPG_DEVICE spg_line line(int64_t i) const {
    if (i >= lines)
      return {};
    auto at = [=](Indices array, unsigned next) {
      array.skip(i);
      return array[next];
    };
    int64_t first = at(offsets, 0);
    if (lengths.words)
      return {first, first + at(lengths, 0), at(targets, 0)};
    return {first - base, at(offsets, 1) - base, i};
  }
};

// Which part of a product a block has.
struct Place {
  unsigned item, down, across;
};

struct Places {
  int64_t items, down, across;
  bool down_first = false; // blocks that run together then share columns of B, and not rows of A

  int64_t count() const {
    return items * down * across;
  }

  SPG_DEVICE Place of_block() const {
    if (items == 1 && across == 1)
      return {0, blockIdx.x, 0};
    unsigned fast = down_first ? down : across, slow = down_first ? across : down;
    unsigned line = blockIdx.x / fast, first = blockIdx.x % fast, second = line % slow;
    return {line / slow, down_first ? first : second, down_first ? second : first};
  }
};

template <class Stored, class T> SPG_DEVICE Stored narrow(T value) {
  if constexpr (std::is_same_v<Stored, __half>)
    return __float2half_rn(value);
  else if constexpr (std::is_same_v<Stored, __nv_bfloat16>)
    return __float2bfloat16_rn(value);
  else
    return value;
}

// to[i] = alpha * sums[i] + beta * to[i] for i below N and `count`.
template <int N, class Stored, class T>
SPG_DEVICE void update_as(Stored *to, const T *sums, int count, T alpha, T beta) {
  using Packed = Pack<Stored, N>;
  T results[N];
  Packed pack;
#pragma unroll
  for (int i = 0; i < N; i++)
    results[i] = alpha * sums[i];
  if (!is_zero(beta)) {
#pragma unroll
    for (int i = 0; i < N; i++)
      results[i] = results[i] + beta * convert<T>(to[i < count ? i : 0]);
  }
#pragma unroll
  for (int i = 0; i < N; i++)
    pack.at[i] = narrow<Stored>(results[i]);
  if constexpr (N > 1) {
    if (count >= N && (uintptr_t)to % Packed::WORD_BYTES == 0) {
      using Word = typename Packed::Word;
      auto words = same_bits<Pack<Word, sizeof pack / sizeof(Word)>>(pack);
#pragma unroll
      for (int i = 0; i < words.SIZE; i++)
        store_once(reinterpret_cast<Word *>(to) + i, words.at[i]);
      return;
    }
  }
#pragma unroll
  for (int i = 0; i < N; i++)
    if (i < count)
      to[i] = pack.at[i];
}

// A tile of sums in shared memory is in the order of C. Its lines are padded, so that they begin in
// different banks.
__host__ __device__ constexpr int sum_pitch(int length) {
  return length + 4;
}

__host__ __device__ constexpr int sum_tile_bytes(int rows, int columns) {
  return 4 * (rows < columns ? columns * sum_pitch(rows) : rows * sum_pitch(columns));
}

// The array that a product updates. With sums in f32, it may have a 16-bit type. If it is stored by
// columns, which only update_tile allows for, the other functions see its transpose.
template <class T> struct Output {
  void *values;
  spargel_type type;
  bool by_columns;
  int64_t row_stride, item_stride;
  Coefficient<T> alpha, beta;

  Output(const spg_strided &to, const spg_coefficient &alpha, const spg_coefficient &beta)
      : values(spg_data(to.values)), type(to.values.type), by_columns(to.column_stride > 1),
        row_stride(by_columns ? to.column_stride : to.row_stride), item_stride(to.item_stride),
        alpha(alpha), beta(beta) {}

  explicit Output(const spg_spmm_operands &given) : Output(given.C, given.alpha, given.beta) {}

  // RUNS runs of N elements in a row, `step` apart. From the first on, `count` columns exist.
  template <int N, int RUNS, class Count>
  SPG_DEVICE void update_runs(int64_t item, int64_t row, int64_t column, const T *sums, Count count,
                              int step) const {
    if (count <= 0)
      return;
    int64_t at = item * item_stride + row * row_stride + column;
    T scale = alpha.get(), kept = beta.get();
    auto as = [&](auto *first) {
#pragma unroll
      for (int i = 0; i < RUNS; i++, count -= step)
        if (count > 0)
          update_as<N>(first + at + i * step, sums + i * N, count < N ? (int)count : N, scale,
                       kept);
    };
    if constexpr (std::is_same_v<T, float>) {
      if (type == SPARGEL_F16)
        return as(static_cast<__half *>(values));
      if (type == SPARGEL_BF16)
        return as(static_cast<__nv_bfloat16 *>(values));
    }
    as(static_cast<T *>(values));
  }

  template <int N, class Count>
  SPG_DEVICE void update(int64_t item, int64_t row, int64_t column, const T *sums,
                         Count count) const {
    update_runs<N, 1>(item, row, column, sums, count, 0);
  }

  // Where a sum belongs in its tile.
  template <int HEIGHT, int COLUMNS> SPG_DEVICE int place_in_tile(int row, int column) const {
    return row * (by_columns ? 1 : sum_pitch(COLUMNS)) +
           column * (by_columns ? sum_pitch(HEIGHT) : 1);
  }

  // From such a tile, so that lines are written whole. Of C, `rows` and `columns` are left.
  template <int HEIGHT, int COLUMNS, int THREADS>
  SPG_DEVICE void update_tile(const T *tile, int64_t item, int64_t top, int64_t left, int64_t rows,
                              int64_t columns) const {
    constexpr int RUN = 8;
    int height = (int)min(rows, int64_t{HEIGHT}), width = (int)min(columns, int64_t{COLUMNS});
    int length = by_columns ? HEIGHT : COLUMNS, lines = by_columns ? width : height;
    int i = by_columns ? threadIdx.x * RUN / HEIGHT : threadIdx.x * RUN / COLUMNS;
    int j = threadIdx.x * RUN - i * length, count = (by_columns ? height : width) - j;
    int step = by_columns ? THREADS * RUN / HEIGHT : THREADS * RUN / COLUMNS;
#pragma unroll 1
    for (; i < lines; i += step) {
      const auto *packs = reinterpret_cast<const uint4 *>(tile + i * sum_pitch(length) + j);
      auto run = same_bits<Pack<T, RUN>>(Pack<uint4, 2>{{packs[0], packs[1]}});
      update<RUN>(item, (by_columns ? left : top) + i, (by_columns ? top : left) + j, run.at,
                  count);
    }
  }
};

// ---- Copies into shared memory ----

// Starts to copy a pack, of which only `count` elements exist; the rest become zeros.
template <class Value> SPG_DEVICE void fetch(void *to, const Value *from, int count, bool aligned) {
  constexpr int N = Pack<Value>::SIZE;
  count = max(min(count, N), 0);
#if __CUDA_ARCH__ >= 800
  if (aligned) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(count * (int)sizeof(Value)));
    return;
  }
#else
  if (aligned && count == N) {
    *static_cast<uint4 *>(to) = __ldg(reinterpret_cast<const uint4 *>(from));
    return;
  }
#endif
  *static_cast<uint4 *>(to) = uint4{};
#pragma unroll 1
  for (int i = 0; i < count; i++)
    memcpy(static_cast<Value *>(to) + i, from + i, sizeof(Value));
}

// ---- Types ----

// These call `function` with a zero of the inputs' type and one of the arithmetic's.

template <class Function> spargel_status with_16_bits(spargel_type input, Function function) {
  return input == SPARGEL_F16 ? function(__half{}, float{}) : function(__nv_bfloat16{}, float{});
}

template <class Function>
spargel_status with_narrow_types(spargel_type input, spargel_type arithmetic, Function function) {
  if (input == SPARGEL_I8)
    return arithmetic == SPARGEL_I32 ? function(int8_t{}, int32_t{}) : function(int8_t{}, float{});
  return input == SPARGEL_F32 ? function(float{}, float{}) : with_16_bits(input, function);
}

template <class Function>
spargel_status with_input_types(spargel_type input, spargel_type arithmetic, Function function) {
  if (input != arithmetic)
    return with_narrow_types(input, arithmetic, function);
  if (input == SPARGEL_I32)
    return function(int32_t{}, int32_t{});
  return with_vector_type(input, [&](auto zero) { return function(zero, zero); });
}

// Requires a B whose rows are aligned, and whose columns are whole packs.
bool spg_cuda_strips_pay(const spargel_context *context, const spg_sparse_batch *A,
                         const spg_spmm_operands *operands);

// Whether spg_cuda_transpose_packs can do the job.
bool spg_cuda_transposes_packs(const spg_restaging *job);

spg_reads_columns_fn spg_cuda_blocks_read_columns;
spg_restage_fn spg_cuda_restage, spg_cuda_transpose_packs;
spg_spmm_fn spg_cuda_multiply_parts, spg_cuda_multiply_slices, spg_cuda_multiply_columns,
    spg_cuda_multiply_strips, spg_cuda_multiply_shared, spg_cuda_multiply_tensor_blocks,
    spg_cuda_multiply_blocks_on_hopper;
spg_sample_fn spg_cuda_sample, spg_cuda_sample_blocks;
spg_compress_two_of_four_fn spg_cuda_compress_two_of_four;
spg_multiply_two_of_four_fn spg_cuda_multiply_two_of_four, spg_cuda_multiply_two_of_four_on_hopper;

#endif
