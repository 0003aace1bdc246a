// CSR times a dense matrix. A group of neighbouring lanes owns a row, or a piece of one. Some of
// them lie across B's columns, 16 bytes each, so that B's rows are read whole; several such sets
// take the entries in turn, and add their sums at the end. Bound by the reads of B: from the
// first-level cache where nearby rows share columns, and otherwise from memory.
#include "backend/cuda/spmm_gather.cuh"

namespace {

constexpr int MOST_THREADS = 1024;

struct Shape {
  int column_bits, entry_bits; // of the lanes across the columns, and of the sets of those
  int turns;                   // the lines that a group takes, one after another
  int64_t columns;
  Places places;
  int ahead; // as rows_to_look_ahead gives
  int64_t B_rows;
  unsigned band_first, band_count; // the stored columns that a BANDED kernel takes
};

// A lane's sums. Unless FAST, it loads single elements and counts in 64 bits. That changes nothing
// in the order of a sum.
template <class Value, class T, int PACKS, bool FAST> struct Lane {
  static constexpr int WIDTH = FAST ? Pack<Value>::SIZE : 1, ITEMS = 4;
  static constexpr bool TOGETHER = FAST && PACKS > 1;
  using Count = std::conditional_t<FAST, int, int64_t>;
  using Index = std::conditional_t<FAST, unsigned, int64_t>;
  using Loaded = std::conditional_t<FAST, uint4, Value>;

  struct alignas(8) Entry {
    Index row;
    T multiplier;
  };

  struct alignas(PACK_BYTES) Entries {
    Entry at[ITEMS];
  };

  Indices columns; // these two from the lane's next entry on
  const Value *values;
  const char *const (&B)[PACKS];
  Index row_bytes;
  T sums[PACKS][WIDTH] = {};

  SPG_DEVICE void skip(int64_t entries) {
    columns.skip(entries);
    values += entries;
  }

  SPG_DEVICE void load_entry(int k, bool exists, Index &row, T &multiplier) const {
    row = !exists ? 0 : FAST ? columns.low_word(k) : columns[k];
    multiplier = convert<T>(exists ? load(values + k) : Value{});
  }

  // Adds the entries that exist. All loads are issued before the first is used.
  SPG_DEVICE void add(const Index *rows, const T *multipliers, const bool *exists) {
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
          sums[p][j] = sums[p][j] + multipliers[i] * convert<T>(pack.at[j]);
      }
  }

  // Each lane loads the entries that it needs.
  template <bool BANDED>
  SPG_DEVICE void sum_alone(Count length, int set, int sets, const Shape &shape) {
    skip(set);
#pragma unroll 1
    for (Count left = length - set; left > 0; left -= ITEMS * sets, skip(ITEMS * sets)) {
      Index rows[ITEMS];
      T multipliers[ITEMS];
      bool exists[ITEMS];
#pragma unroll
      for (int i = 0; i < ITEMS; i++)
        load_entry(i * sets, exists[i] = i * sets < left, rows[i], multipliers[i]);
#pragma unroll
      for (int i = 0; BANDED && i < ITEMS; i++) {
        exists[i] = exists[i] && unsigned(rows[i]) - shape.band_first < shape.band_count;
        multipliers[i] = exists[i] ? multipliers[i] : T{};
      }
      add(rows, multipliers, exists);
    }
  }

  // Up to `count` entries, which lie `sets` apart among the `left` that remain.
  template <bool WHOLE>
  SPG_DEVICE void add_round(const Entries *next, int count, int sets, Count left) {
#pragma unroll 1
    for (; count > 0 && (WHOLE || left > 0); count -= ITEMS, left -= ITEMS * sets) {
      Entries entries = *next++;
      Index rows[ITEMS];
      T multipliers[ITEMS];
      bool exists[ITEMS];
#pragma unroll
      for (int i = 0; i < ITEMS; i++) {
        exists[i] = WHOLE || i * sets < left;
        rows[i] = entries.at[i].row;
        multipliers[i] = entries.at[i].multiplier;
      }
      add(rows, multipliers, exists);
    }
  }

  // The group loads an entry for each of its lanes, a round ahead. They go round through shared
  // memory, where one load serves several; shuffles would take a fifth of the cache's cycles.
  SPG_DEVICE void sum_together(Count left, int set, int sets, int across) {
    extern __shared__ uint4 shared[];
    int lanes = sets * across, lane = threadIdx.x & (lanes - 1);
    Entry next, *group = reinterpret_cast<Entry *>(shared) + (threadIdx.x - lane);
    const auto *own = reinterpret_cast<const Entries *>(group + set * across);
    int taken = (lane & (across - 1)) * sets + set; // so that each set's entries lie together
    skip(taken);
    load_entry(0, taken < left, next.row, next.multiplier);
#pragma unroll 1
    for (; __any_sync(ALL_LANES, left > 0); left -= lanes) {
      __syncwarp();
      group[lane] = next;
      __syncwarp();
      skip(lanes);
      load_entry(0, lanes + taken < left, next.row, next.multiplier);
      if (__all_sync(ALL_LANES, left >= lanes))
        add_round<true>(own, across, sets, 0);
      else
        add_round<false>(own, across, sets, left - set);
    }
  }

  SPG_DEVICE void sum_sets(int across, int lanes) {
#pragma unroll 1
    for (int distance = across; distance < lanes; distance *= 2)
#pragma unroll
      for (int j = 0; j < PACKS * WIDTH; j++) {
        T &sum = sums[j / WIDTH][j % WIDTH];
        sum = sum + shuffle_xor(sum, distance);
      }
  }
};

// For `count` rows, as far ahead of `row` as the shape says. The last row of B is left out, since
// it may end before its stride does.
template <class Value>
SPG_DEVICE void look_ahead(Sparse<Value> A, const Dense<Value> &B, int64_t item, int64_t row,
                           int count, const Shape &shape) {
  int64_t first = row + shape.ahead, end = first + count;
  if (end > A.lines)
    return;
  spg_line own = A.line(row);
  int64_t from = A.line(first).first, to = A.line(end - 1).end;
  Indices middle = A.columns;
  middle.skip((own.first + own.end) / 2);
  if (own.first == own.end || !is_near_diagonal(row, middle[0]))
    return;
  prefetch(A.columns.words + (from << A.columns.shift), A.columns.words + (to << A.columns.shift));
  prefetch(A.values + from, A.values + to);
  prefetch(B.row(item, first), B.row(item, min(end, shape.B_rows - 1)));
}

template <class Value, class T, int PACKS, bool FAST, bool BANDED>
__global__ void __launch_bounds__(MOST_THREADS)
    multiply_rows(Sparse<Value> A, const Dense<Value> B, const __grid_constant__ Output<T> C,
                  const __grid_constant__ Output<T> partials, const Shape shape) {
  using Own = Lane<Value, T, PACKS, FAST>;
  using Count = typename Own::Count;
  Place place = shape.places.of_block();
  int across = 1 << shape.column_bits, sets = 1 << shape.entry_bits, step = across * Own::WIDTH;
  int set = threadIdx.x >> shape.column_bits & (sets - 1);
  int group_bits = shape.column_bits + shape.entry_bits, groups = blockDim.x >> group_bits;
  Count columns = Count(shape.columns);
  Count column = Count(place.across) * step * PACKS + (threadIdx.x & (across - 1)) * Own::WIDTH;
  const char *corners[PACKS];
#pragma unroll
  for (int p = 0; p < PACKS; p++) // lanes past the last column repeat it
    corners[p] = reinterpret_cast<const char *>(B.row(place.item, -A.base) +
                                                min(column + p * step, columns - Own::WIDTH));
  A.go_to(place.item);
  await_earlier_work();
  admit_later_work();
  int64_t i = (int64_t)place.down * (groups * shape.turns) + (threadIdx.x >> group_bits);
  if (FAST && shape.ahead >= 0 && threadIdx.x == 0 && place.across == 0)
    look_ahead(A, B, place.item, i, groups * shape.turns, shape);
#pragma unroll 1
  for (int turn = 0; turn < shape.turns; turn++, i += groups) {
    spg_line line = A.line(i);
    Own own = {A.columns, A.values, corners, typename Own::Index(B.row_stride * sizeof(Value))};
    own.skip(line.first);
    if constexpr (Own::TOGETHER)
      own.sum_together(Count(line.end - line.first), set, sets, across);
    else
      own.template sum_alone<BANDED>(Count(line.end - line.first), set, sets, shape);
    own.sum_sets(across, across * sets);
    if (set == 0 && i < A.lines)
      (line.target < 0 ? partials : C)
          .template update_runs<Own::WIDTH, PACKS>(place.item,
                                                   line.target < 0 ? ~line.target : line.target,
                                                   column, own.sums[0], columns - column, step);
  }
}

struct Choice {
  int column_bits, entry_bits, packs, threads, turns;
  bool down_first;
  unsigned band_first, band_count;
};

// Sets of lanes keep the loads of A's entries together where B is narrow, and fill the GPU where
// the lines are few. They alone decide the order of a sum.
int entry_bits_for(const spg_sparse_batch &A, int column_bits, double share_of_gpu) {
  int64_t mean = A.entries / spg_line_count_of(&A);
  bool is_long = mean >= 32 || A.pieces.starts.buffer;
  int bits = column_bits > 1 || A.longest <= 8 ? 0 : column_bits == 0 && is_long ? 2 : 1;
  while (column_bits + bits < SPG_CUDA_LANE_BITS &&
         share_of_gpu * (1 << bits) < (A.pieces.starts.buffer ? 1.2 : 0.9) && 8 << bits < A.longest)
    bits++;
  return bits;
}

// Rows that run together go down B together, so that enough of them find its rows in the
// first-level cache. A short B stays there anyway, while the blocks keep to the same columns.
void choose_for_reuse(const spg_sparse_batch &A, double density, double share_of_gpu,
                      Choice *choice) {
  bool short_B = A.cols <= 1024 && share_of_gpu > 8;
  int bits = short_B || density > 0.08 ? 5 : density > 0.04 ? 4 : 3;
  choice->column_bits = (int)spg_min(choice->column_bits, bits - (share_of_gpu < 1.5));
  choice->threads = short_B || A.pieces.starts.buffer ? 256 : MOST_THREADS;
  choice->turns = 1;
  choice->down_first = true;
}

// The thresholds are measured on an H100.
Choice choose(const spargel_context *context, const spg_sparse_batch &A,
              const spg_spmm_operands &operands) {
  int64_t packs = packs_in_row(A.values.type, operands.columns);
  if (A.pieces.by_column && packs > 8) // they were cut to fill the GPU with this layout
    return {(int)spg_min(spg_bits_for(packs) - 1, 4), 0, 2, MOST_THREADS, 1, true};
  double share_of_gpu = double(spg_line_count_of(&A) * operands.items) * double(packs) /
                        double(context->info.processors * MOST_THREADS);
  double density = (double)A.entries / (double)A.rows / (double)spg_max(A.cols, 1);
  Choice choice = {(int)spg_min(spg_bits_for(packs), 3), 0, 1, 128,
                   packs >= 8 && share_of_gpu > 32 ? 2 : 1};
  if (packs > 8 && share_of_gpu >= (A.pieces.starts.buffer ? 4 : 0.75)) {
    choice.packs = 2;
    choice.column_bits = (int)spg_min(spg_bits_for(packs) - 1, SPG_CUDA_LANE_BITS);
    if (density > 0.01)
      choose_for_reuse(A, density, share_of_gpu, &choice);
  } else if (packs == 8 && choice.turns == 2 && A.entries >= 12 * A.rows &&
             spargel_type_size(A.values.type) >= 4) {
    choice.packs = 2;
    choice.column_bits = 2;
  } else if (choice.turns == 1) {
    choice.threads = 256;
  }
  choice.entry_bits = entry_bits_for(A, choice.column_bits, share_of_gpu / choice.packs);
  return choice;
}

template <class Value, class T, int PACKS, bool FAST, bool BANDED = false>
spargel_status start(spargel_context *context, const spg_sparse_batch &A,
                     const spg_spmm_operands &operands, Choice choice) {
  int64_t lines = spg_line_count_of(&A);
  using Own = Lane<Value, T, PACKS, FAST>;
  int width = Own::WIDTH * PACKS << choice.column_bits;
  Places places = {operands.items,
                   spg_divide_up(lines, choice.turns * choice.threads >>
                                            (choice.column_bits + choice.entry_bits)),
                   spg_divide_up(operands.columns, width), choice.down_first};
  int64_t resident = context->info.processors * choice.turns * MOST_THREADS / places.across >>
                     (choice.column_bits + choice.entry_bits);
  int ahead = A.pieces.starts.buffer || choice.down_first || BANDED
                  ? -1
                  : rows_to_look_ahead(context, A, operands, 4 + sizeof(Value), resident);
  return launch(context, multiply_rows<Value, T, PACKS, FAST, BANDED>,
                early({places.count(), choice.threads,
                       Own::TOGETHER * choice.threads * sizeof(typename Own::Entry)}),
                Sparse<Value>(A), Dense<Value>(operands.B), Output<T>(operands),
                Output<T>(operands.partials, {{1, 0}}, {}),
                Shape{choice.column_bits, choice.entry_bits, choice.turns, operands.columns, places,
                      ahead, A.cols, choice.band_first, choice.band_count});
}

template <class Value> bool can_be_fast(const spg_sparse_batch &A, const spg_spmm_operands &given) {
  return has_whole_packs<Value>(given) &&
         spg_max(spg_max(A.longest, A.cols), given.columns) < INT32_MAX - (1 << 16);
}

// A lane then has two single columns.
Choice without_packs(Choice choice, int64_t columns) {
  choice.column_bits =
      (int)spg_min(spg_bits_for(spg_divide_up(columns, 2)), SPG_CUDA_LANE_BITS - choice.entry_bits);
  return choice;
}

spargel_status multiply_halves(spargel_context *context, const spg_sparse_batch *A,
                               const spg_spmm_operands *given) {
  spg_spmm_operands operands = *given;
  Choice choice = choose(context, *A, operands);
  bool fast = can_be_fast<float>(*A, operands);
  choice = fast ? choice : without_packs(choice, operands.columns);
  choice.band_count = (unsigned)spg_divide_up(A->cols, 2);
  for (unsigned half = 0; half < 2; half++) {
    choice.band_first = A->base + half * choice.band_count;
    SPG_TRY((fast ? start<float, float, 1, true, true>
                  : start<float, float, 2, false, true>)(context, *A, operands, choice));
    operands.beta = {{1, 0}};
  }
  return SPARGEL_OK;
}

spargel_status launch_multiply_rows(spargel_context *context, const spg_sparse_batch *A,
                                    const spg_spmm_operands *operands) {
  Choice choice = choose(context, *A, *operands);
  // The strips add a row's entries in the order that one set of lanes does.
  if (choice.entry_bits == 0 && can_be_fast<float>(*A, *operands) &&
      spg_cuda_strips_pay(context, A, operands))
    return spg_cuda_multiply_strips(context, A, operands);
  return with_input_types(A->values.type, operands->arithmetic, [&](auto value, auto sum) {
    using Value = decltype(value);
    using T = decltype(sum);
    if (!can_be_fast<Value>(*A, *operands))
      return start<Value, T, 2, false>(context, *A, *operands,
                                       without_packs(choice, operands->columns));
    return choice.packs == 2 ? start<Value, T, 2, true>(context, *A, *operands, choice)
                             : start<Value, T, 1, true>(context, *A, *operands, choice);
  });
}

} // namespace

extern "C" const spg_spmm_ops spg_cuda_spmm_ops = {
    spg_cuda_spmm_traits,          spg_cuda_restage,
    launch_multiply_rows,          spg_cuda_sample,
    spg_cuda_multiply_parts,       multiply_halves,
    spg_cuda_multiply_slices,      spg_cuda_multiply_columns,
    spg_cuda_multiply_shared,      spg_cuda_multiply_tensor_blocks,
    spg_cuda_blocks_read_columns,  spg_cuda_sample_blocks,
    spg_cuda_compress_two_of_four, spg_cuda_multiply_two_of_four,
    spg_cuda_open_dense,           spg_cuda_multiply_dense};
