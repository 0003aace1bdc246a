// CSR times a dense matrix. A group of neighbouring lanes owns a row, or a piece of one. Some of them
// lie across B's columns, 16 bytes each, so that B's rows are read whole; several such sets take the
// entries in turn, and add their sums at the end. Bound by the reads of B: from the first-level
// cache where nearby rows share columns, and otherwise from memory.
#include <cstdlib>

#include "backend/cuda/dense.cuh"

namespace {

constexpr int MOST_THREADS = 1024;

struct Shape {
  int column_bits, entry_bits; // of the lanes across the columns, and of the sets of those
  int64_t lines, columns;
  Places places;
};

// A lane's sums. Unless FAST, it loads single elements and counts in 64 bits. That changes nothing
// in the order of a sum.
template <class Value, class T, int PACKS, bool FAST> struct Lane {
  static constexpr int WIDTH = FAST ? Pack<Value>::SIZE : 1, ITEMS = PACKS > 2 ? 2 : 4;
  using Count = std::conditional_t<FAST, int, int64_t>;
  using Index = std::conditional_t<FAST, unsigned, int64_t>;
  using Loaded = std::conditional_t<FAST, uint4, Value>;

  const char *columns, *B[PACKS];
  const Value *values;
  Index row_bytes;
  int index_bytes;
  T sums[PACKS][WIDTH] = {};

  // The low word of a wide index is enough if FAST.
  SPG_DEVICE Index column_at(Count k) const {
    const char *at = columns + (int64_t)k * index_bytes;
    if (FAST || index_bytes == 4)
      return __ldg(reinterpret_cast<const unsigned *>(at));
    return __ldg(reinterpret_cast<const int64_t *>(at));
  }

  // Adds the entries that exist. All loads are issued before the first is used.
  SPG_DEVICE void add(const Index *rows, const T *factors, const bool *exists) {
    Loaded loaded[ITEMS][PACKS] = {};
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
#pragma unroll
      for (int p = 0; p < PACKS; p++)
        if (exists[i])
          loaded[i][p] = load(reinterpret_cast<const Loaded *>(B[p] + (size_t)rows[i] * row_bytes));
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
#pragma unroll
      for (int p = 0; p < PACKS; p++) {
        auto pack = same_bits<Pack<Value, WIDTH>>(loaded[i][p]);
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
          sums[p][j] = sums[p][j] + factors[i] * convert<T>(pack.at[j]);
      }
  }

  // Each lane loads the entries that it needs.
  SPG_DEVICE void sum_alone(Count length, int set, int sets) {
#pragma unroll 1
    for (Count k = set; k < length; k += ITEMS * sets) {
      Index rows[ITEMS] = {};
      T factors[ITEMS] = {};
      bool exists[ITEMS];
#pragma unroll
      for (int i = 0; i < ITEMS; i++)
        if ((exists[i] = k + i * sets < length)) {
          rows[i] = column_at(k + i * sets);
          factors[i] = convert<T>(load(values + k + i * sets));
        }
      add(rows, factors, exists);
    }
  }

  // The group loads an entry for each of its lanes, a round ahead, and passes them around.
  SPG_DEVICE void sum_together(Count length, int set, int sets, int lanes) {
    int lane = threadIdx.x & (lanes - 1);
    Index next_row = lane < length ? column_at(lane) : 0;
    T next_factor = lane < length ? convert<T>(load(values + lane)) : T{};
#pragma unroll 1
    for (Count k = 0; __any_sync(ALL_LANES, k < length); k += lanes) {
      Index own_row = next_row;
      T own_factor = next_factor;
      bool more = k + lanes + lane < length;
      next_row = more ? column_at(k + lanes + lane) : 0;
      next_factor = more ? convert<T>(load(values + k + lanes + lane)) : T{};
#pragma unroll 1
      for (int first = 0; first < lanes && __any_sync(ALL_LANES, k + first < length);
           first += ITEMS * sets) {
        Index rows[ITEMS];
        T factors[ITEMS];
        bool exists[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
          int owner = first + i * sets + set;
          exists[i] = k + owner < length;
          rows[i] = __shfl_sync(ALL_LANES, own_row, owner, lanes);
          factors[i] = by_parts(
              own_factor, [=](auto part) { return __shfl_sync(ALL_LANES, part, owner, lanes); });
        }
        add(rows, factors, exists);
      }
    }
  }
};

template <class Value, class T, int PACKS, bool FAST, bool TOGETHER>
__global__ void __launch_bounds__(MOST_THREADS)
    multiply_rows(const __grid_constant__ spg_sparse_batch A, const Dense<Value> B,
                  const __grid_constant__ Output<T> C, const __grid_constant__ Output<T> partials,
                  const Shape shape) {
  Lane<Value, T, PACKS, FAST> own;
  using Count = typename decltype(own)::Count;
  constexpr int WIDTH = decltype(own)::WIDTH;
  Place place = shape.places.of_block();
  int group_bits = shape.column_bits + shape.entry_bits, across = 1 << shape.column_bits;
  int set = threadIdx.x >> shape.column_bits & ((1 << shape.entry_bits) - 1);
  int64_t i = (int64_t)place.down * (blockDim.x >> group_bits) + (threadIdx.x >> group_bits);
  int64_t column = ((int64_t)place.across * across * PACKS + (threadIdx.x & (across - 1))) * WIDTH;
  spg_line line = i < shape.lines ? spg_line_at(&A, place.item, i) : spg_line{};
  own.index_bytes = A.columns.type == SPARGEL_I32 ? 4 : 8;
  own.columns = static_cast<const char *>(spg_data(A.columns)) +
                (place.item * A.index_stride + line.first) * own.index_bytes;
  own.values =
      static_cast<const Value *>(spg_data(A.values)) + place.item * A.value_stride + line.first;
  own.row_bytes = B.row_stride * sizeof(Value);
#pragma unroll
  for (int p = 0; p < PACKS; p++) // lanes past the last column repeat it
    own.B[p] = reinterpret_cast<const char *>(
        B.row(place.item, -A.base) + min(column + p * across * WIDTH, shape.columns - WIDTH));
  if constexpr (TOGETHER)
    own.sum_together(Count(line.end - line.first), set, 1 << shape.entry_bits, 1 << group_bits);
  else
    own.sum_alone(Count(line.end - line.first), set, 1 << shape.entry_bits);
  for (int distance = across; distance < 1 << group_bits; distance *= 2)
#pragma unroll
    for (int j = 0; j < PACKS * WIDTH; j++) {
      T &sum = own.sums[j / WIDTH][j % WIDTH];
      sum = sum + shuffle_xor(sum, distance);
    }
  if (set > 0 || i >= shape.lines)
    return;
  const Output<T> &out = line.target < 0 ? partials : C;
#pragma unroll
  for (int p = 0; p < PACKS; p++, column += across * WIDTH)
    out.template update<WIDTH>(place.item, line.target < 0 ? ~line.target : line.target, column,
                               own.sums[p], shape.columns - column);
}

int tuned(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; } //TUNE

struct Choice {
  int column_bits, entry_bits, packs, threads;
  bool together;
};

Choice choose(const spargel_context *context, const spg_sparse_batch &A,
              const spg_spmm_operands &operands) {
  int64_t bytes = operands.columns * (int64_t)spargel_type_size(A.values.type);
  int64_t lines = spg_line_count_of(&A), mean = A.entries / lines;
  int bits = (int)spg_min(spg_bits_for(spg_divide_up(bytes, PACK_BYTES)), 3);
  int entry_bits = (int)spg_max(spg_min(2 - bits, spg_bits_for(mean) - 2), 0);
  int64_t threads = lines * operands.items * spg_divide_up(bytes, PACK_BYTES);
  while (bits + entry_bits < 5 && threads << entry_bits < context->info.processors * 1024 && 8 << entry_bits < A.longest)
    entry_bits++;
  Choice choice = {bits, entry_bits, 1, 256, bits >= 2};
  if (A.offsets.buffer) //TUNE
    choice = {tuned("T_L", bits), tuned("T_E", entry_bits), tuned("T_U", 1), tuned("T_THREADS", 256), tuned("T_SHARE", bits >= 2) != 0}; //TUNE
  return choice;
}

template <class Value, class T, int PACKS, bool FAST, bool TOGETHER>
spargel_status start(spargel_context *context, const spg_sparse_batch &A,
                     const spg_spmm_operands &operands, Choice choice) {
  int64_t lines = spg_line_count_of(&A);
  int width = Lane<Value, T, PACKS, FAST>::WIDTH * PACKS << choice.column_bits;
  Places places = {operands.items,
                   spg_divide_up(lines, choice.threads >> (choice.column_bits + choice.entry_bits)),
                   spg_divide_up(operands.columns, width)};
  return launch(context, multiply_rows<Value, T, PACKS, FAST, TOGETHER>,
                {places.count(), choice.threads}, A, Dense<Value>(operands.B), Output<T>(operands),
                Output<T>(operands.partials, {{1, 0}}, {}),
                Shape{choice.column_bits, choice.entry_bits, lines, operands.columns, places});
}

template <class Value> bool can_be_fast(const spg_sparse_batch &A, const spg_spmm_operands &given) {
  return Dense<Value>(given.B).aligned && given.columns % Pack<Value>::SIZE == 0 &&
         spg_max(A.longest, A.cols) < INT32_MAX - 1024 &&
         given.B.row_stride <= int64_t{UINT32_MAX / sizeof(Value)};
}

} // namespace

spargel_status spg_cuda_multiply_rows(spargel_context *context, const spg_sparse_batch *A,
                                      const spg_spmm_operands *operands) {
  Choice choice = choose(context, *A, *operands);
  return with_input_types(A->values.type, operands->arithmetic, [&](auto value, auto sum) {
    using Value = decltype(value);
    using T = decltype(sum);
    if (!can_be_fast<Value>(*A, *operands)) {
      choice.column_bits = (int)spg_min(spg_bits_for(spg_divide_up(operands->columns, 2)),
                                        SPG_CUDA_LANE_BITS - choice.entry_bits);
      return start<Value, T, 2, false, false>(context, *A, *operands, choice);
    }
    if constexpr (std::is_same_v<Value, float> || std::is_same_v<Value, __half>) { //TUNE
      if (choice.packs == 2) return choice.together ? start<Value, T, 2, true, true>(context, *A, *operands, choice) : start<Value, T, 2, true, false>(context, *A, *operands, choice); //TUNE
      if (choice.packs == 4) return choice.together ? start<Value, T, 4, true, true>(context, *A, *operands, choice) : start<Value, T, 4, true, false>(context, *A, *operands, choice); //TUNE
    } //TUNE
    return choice.together ? start<Value, T, 1, true, true>(context, *A, *operands, choice)
                           : start<Value, T, 1, true, false>(context, *A, *operands, choice);
  });
}
