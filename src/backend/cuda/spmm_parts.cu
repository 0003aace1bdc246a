// CSR times a dense matrix, in the equal parts that spg_parts describes. A block brings its part of
// A into shared memory, and each group of its lanes takes an equal share of the steps. The lanes of
// a group lie across B's columns. Bound by the reads of B from the second-level cache.
#include "backend/cuda/spmm_gather.cuh"

namespace {

constexpr int THREADS = 256, MOST_LANE_BITS = 4, QUAD = SPG_STEP_ENTRIES;

struct Job {
  int64_t *first_rows;
  int64_t length, entries, columns;
  int lane_bits, share; // the second in steps
  Places places;        // down the parts
};

SPG_DEVICE int64_t offset_at(Indices offsets, int base, int64_t row) {
  offsets.skip(row);
  return offsets[0] - base;
}

SPG_DEVICE int64_t first_step(Indices offsets, int base, int64_t row) {
  return offset_at(offsets, base, row) / QUAD + row;
}

// A warp finds the row of a part's first step. Each lane looks at another place.
__global__ void __launch_bounds__(THREADS)
    find_first_rows(const Indices offsets, int base, int64_t rows, const Job job) {
  int64_t part = ((int64_t)blockIdx.x * THREADS + threadIdx.x) / WARP, first = 0, end = rows + 1;
  await_earlier_work();
  admit_later_work();
  if (part > job.places.down)
    return;
  while (end - first > 1) {
    int64_t stride = (end - first + WARP - 1) / WARP, row = first + threadIdx.x % WARP * stride;
    bool reached = row < end && first_step(offsets, base, row) <= part * job.length;
    first += (max(__popc(__ballot_sync(ALL_LANES, reached)), 1) - 1) * stride;
    end = min(first + stride, end);
  }
  if (threadIdx.x % WARP == 0)
    job.first_rows[part] = first;
}

// A part in shared memory. Entries count from its first quad, and rows from its first row.
template <class T, int WIDTH> struct Part {
  using Sums = Quads<T, WIDTH>;
  Sums *heads, *tails; // of each thread: its sums for rows that began before, or end after, it
  Quads<T, QUAD> *values;
  Quads<unsigned, QUAD> *columns;
  int *offsets, *finishes; // the second says whether a group has finished any row

  static size_t bytes(int64_t length) {
    return THREADS * (2 * sizeof(Sums) + sizeof(int)) +
           (length + 2) * (sizeof *values + sizeof *columns + sizeof(int));
  }

  SPG_DEVICE Part(void *memory, int length) {
    heads = static_cast<Sums *>(memory);
    tails = heads + THREADS;
    values = reinterpret_cast<decltype(values)>(tails + THREADS);
    columns = reinterpret_cast<decltype(columns)>(values + length + 2);
    offsets = reinterpret_cast<int *>(columns + length + 2);
    finishes = offsets + length + 2;
  }

  template <class Value>
  SPG_DEVICE void load(Sparse<Value> A, int64_t row, int rows, int64_t first, int entries) {
    A.columns.skip(first);
    A.values += first;
#pragma unroll 4
    for (int k = threadIdx.x; k < entries; k += THREADS) {
      columns[k / QUAD].at[k % QUAD] = load_once(A.columns.words + (k << A.columns.shift));
      values[k / QUAD].at[k % QUAD] = convert<T>(load_once(A.values + k));
    }
#pragma unroll 1
    for (int i = threadIdx.x; i <= rows; i += THREADS)
      offsets[i] = (int)max(min(offset_at(A.offsets, A.base, row + i) - first, int64_t{1} << 30),
                            int64_t{-QUAD});
    __syncthreads();
  }

  SPG_DEVICE int row_of(int step, int rows) const {
    int row = 0;
    for (; rows > 1; rows -= rows / 2)
      row += offsets[row + rows / 2] / QUAD + row + rows / 2 <= step ? rows / 2 : 0;
    return row;
  }

  // Adds the tails of the groups before this thread's, back to the one in which their row began.
  SPG_DEVICE void add_tails(Sums &sums, int lanes) const {
#pragma unroll 1
    for (int thread = threadIdx.x - lanes; thread >= 0; thread -= lanes) {
      Sums tail = tails[thread];
#pragma unroll
      for (int j = 0; j < WIDTH; j++)
        sums.at[j] = sums.at[j] + tail.at[j];
      if (finishes[thread])
        break;
    }
  }
};

// The sums that a part leaves unfinished go to row 2 * part of the partial sums. Those for a row
// that it finishes but did not begin go to the next.
template <class Value, class T, bool ALIGNED>
__global__ void __launch_bounds__(THREADS, sizeof(Value) == 1 ? 2 : 4)
    multiply_parts(Sparse<Value> A, const Dense<Value> B, const __grid_constant__ Output<T> C,
                   const __grid_constant__ Output<T> partials, const Job job) {
  using Own = Gather<Value, ALIGNED>;
  using Sums = Quads<T, Own::WIDTH>;
  extern __shared__ uint4 shared[];
  Part<T, Own::WIDTH> part(shared, (int)job.length);
  Place place = job.places.of_block();
  const Own own(B, place, A.base, job.lane_bits, job.columns);
  A.go_to(place.item);
  await_earlier_work();
  admit_later_work();
  int64_t top = job.first_rows[place.down], next = job.first_rows[place.down + 1];
  if (top == A.lines) // the arrays have room for more entries than the rows hold
    return;
  int64_t entries = next < A.lines ? job.entries : offset_at(A.offsets, A.base, A.lines);
  int64_t first = (place.down * job.length - top) * QUAD;
  int steps = (int)min(entries / QUAD + A.lines - place.down * job.length, job.length);
  int rows = int(min(next + 1, A.lines) - top);
  part.load(A, top, rows, first, (int)min(entries - first, (steps - (next - top) + 1) * QUAD));

  int step = (threadIdx.x >> job.lane_bits) * job.share, first_row = part.row_of(step, rows);
  int row = first_row, quad = step - row, begin = part.offsets[row];
  Sums sums = {};
#pragma unroll 1
  for (int left = min(job.share, steps - step); left > 0; left--) {
    int end = part.offsets[row + 1];
    auto columns = part.columns[quad];
    typename Own::Row loaded[QUAD];
#pragma unroll
    for (int i = 0; i < QUAD; i++)
      if (i >= begin - quad * QUAD && i < end - quad * QUAD)
        loaded[i] = own.row(columns.at[i]);
    auto values = part.values[quad];
#pragma unroll
    for (int i = 0; i < QUAD; i++)
      if (i >= begin - quad * QUAD && i < end - quad * QUAD)
        add_multiple(sums, values.at[i], loaded[i]);
    if (end - quad * QUAD >= QUAD) {
      quad++;
      continue;
    }
    if (row == first_row)
      part.heads[threadIdx.x] = sums;
    else
      own.update(C, place.item, top + row, sums);
    sums = {};
    begin = end;
    row++;
  }
  part.tails[threadIdx.x] = sums;
  part.finishes[threadIdx.x] = row > first_row;
  __syncthreads();

  int lanes = 1 << job.lane_bits;
  if (threadIdx.x >= THREADS - lanes) {
    if (row == first_row)
      part.add_tails(sums, lanes);
    own.update(partials, place.item, 2 * (int64_t)place.down, sums);
  }
  if (row > first_row) {
    bool is_split = first_row == 0 && part.offsets[0] < 0;
    sums = part.heads[threadIdx.x];
    part.add_tails(sums, lanes);
    own.update(is_split ? partials : C, place.item,
               is_split ? 2 * (int64_t)place.down + 1 : top + first_row, sums);
  }
}

// A thread owns a column of the row that a part finishes but did not begin, if there is one.
template <class T>
__global__ void __launch_bounds__(THREADS)
    finish_split_rows(const Indices offsets, int base, const Dense<T> partials, const Output<T> C,
                      const Job job) {
  int64_t i = (int64_t)blockIdx.x * THREADS + threadIdx.x, line = i / job.columns;
  int64_t column = i - line * job.columns, item = line / job.places.down;
  int64_t part = line - item * job.places.down;
  await_earlier_work();
  admit_later_work();
  if (item >= job.places.items)
    return;
  int64_t row = job.first_rows[part], earlier = first_step(offsets, base, row) / job.length;
  if (earlier == part || job.first_rows[part + 1] == row)
    return;
  T sum = partials.row(item, 2 * part + 1)[column];
#pragma unroll 8
  for (; earlier < part; earlier++)
    sum = sum + partials.row(item, 2 * earlier)[column];
  C.template update<1>(item, row, column, &sum, 1);
}

} // namespace

spargel_status spg_cuda_multiply_parts(spargel_context *context, const spg_sparse_batch *A,
                                       const spg_spmm_operands *operands) {
  const spg_parts *parts = &A->parts;
  Indices offsets(A->offsets);
  Job job = {data_of<int64_t>(parts->first_rows), parts->length, A->entries, operands->columns};
  int64_t packs = packs_in_row(A->values.type, operands->columns);
  job.lane_bits = (int)spg_min(spg_bits_for(packs), MOST_LANE_BITS);
  job.share = (int)spg_divide_up(job.length, THREADS >> job.lane_bits);
  // One strip of B after another, so that the cache holds more of its rows.
  job.places = {operands->items, parts->first_rows.count - 1,
                spg_divide_up(packs, 1 << job.lane_bits), true};
  SPG_TRY(launch(context, find_first_rows,
                 early({spg_divide_up(parts->first_rows.count, THREADS / WARP), THREADS}), offsets,
                 A->base, A->rows, job));
  return with_input_types(A->values.type, operands->arithmetic, [&](auto value, auto sum) {
    using Value = decltype(value);
    using T = decltype(sum);
    SPG_TRY(
        launch(context,
               has_whole_packs<Value>(*operands) ? multiply_parts<Value, T, true>
                                                 : multiply_parts<Value, T, false>,
               early({job.places.count(), THREADS, Part<T, Pack<Value>::SIZE>::bytes(job.length)}),
               Sparse<Value>(*A), Dense<Value>(operands->B), Output<T>(*operands),
               Output<T>(operands->partials, {{1, 0}}, {}), job));
    int64_t threads = operands->items * job.places.down * job.columns;
    return launch(context, finish_split_rows<T>, early({spg_divide_up(threads, THREADS), THREADS}),
                  offsets, A->base, Dense<T>(operands->partials), Output<T>(*operands), job);
  });
}
