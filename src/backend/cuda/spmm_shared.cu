// Sorted CSR that is dense enough for many rows to use each row of B. A block owns up to 128 rows by
// SPG_TILE_COLUMNS of C. It passes B through shared memory, a chunk of rows at a time, while it works
// on the chunk before. Eight lanes own a row, since that is how shared memory serves 16-byte loads:
// a group with no entry left in a chunk then costs nothing. Bound by those loads.
#include <cstdlib>

#include "backend/cuda/bulk.cuh"
#include "backend/cuda/dense.cuh"

namespace {

constexpr int LANES = 8, MOST_THREADS = 1024, FEWEST_THREADS = 256;

template <class Value> struct Row {
  static constexpr int WIDTH = Pack<Value>::SIZE, ROW_PACKS = SPG_TILE_COLUMNS / WIDTH,
                       PACKS = ROW_PACKS / LANES;
  Indices columns; // these two from this lane's entry among the row's next LANES
  const Value *values;
  int left, column;
  Value value;
  float sums[PACKS][WIDTH] = {};

  SPG_DEVICE void advance(int count) {
    columns.words += count << columns.shift;
    values += count;
    left -= count;
    column = left > 0 ? columns.low_word(0) : INT32_MAX;
    value = left > 0 ? __ldg(values) : Value{};
  }

  // From an address in shared memory.
  SPG_DEVICE void add(unsigned row, float factor) {
    uint4 bits[PACKS];
#pragma unroll
    for (int p = 0; p < PACKS; p++)
      asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(bits[p].x), "=r"(bits[p].y), "=r"(bits[p].z), "=r"(bits[p].w)
                   : "r"(row + p * LANES * PACK_BYTES));
#pragma unroll
    for (int j = 0; j < PACKS * WIDTH; j++)
      sums[j / WIDTH][j % WIDTH] += factor * widen(same_bits<Pack<Value>>(bits[j / WIDTH]).at[j % WIDTH]);
  }

  // Takes the entries whose rows of B, from `first` up to `end`, are at the address `chunk`.
  SPG_DEVICE void sum_chunk(unsigned chunk, int first, int end) {
    for (int longest = LANES; longest == LANES;) {
      unsigned inside = __ballot_sync(ALL_LANES, column < end);
      int count = __popc(inside >> (threadIdx.x % WARP / LANES * LANES) & 0xff);
      inside |= inside >> 16;
      longest = __popc((inside | inside >> 8) & 0xff);
      unsigned own_row = unsigned(column - first) * (ROW_PACKS * PACK_BYTES);
      float own_factor = widen(value);
      if (count > 0)
        advance(count);
#pragma unroll
      for (int i = 0; i < LANES; i++) {
        if (i >= longest)
          break;
        unsigned row = __shfl_sync(ALL_LANES, own_row, i, LANES);
        float factor = __shfl_sync(ALL_LANES, own_factor, i, LANES);
        if (i < count)
          add(chunk + row, factor);
      }
    }
  }
};

// The two chunks of a block's columns of B. Copies by the threads themselves hold up their loads from
// shared memory, so the copy engine makes them where it can.
template <class Value> struct Chunks {
  static constexpr int ROW_PACKS = Row<Value>::ROW_PACKS;
  uint4 *packs;
  const Value *next;
  int64_t stride;
  int rows, width;
  bool aligned;
  unsigned barriers;

  SPG_DEVICE bool in_bulk() const {
    return HAS_COPY_ENGINE && aligned && width % Row<Value>::WIDTH == 0;
  }

  SPG_DEVICE uint4 *chunk(int turn) const {
    return packs + turn % 2 * rows * ROW_PACKS;
  }

  SPG_DEVICE void fetch_next(int turn, int count) {
    if (in_bulk()) {
      int bytes = width * (int)sizeof(Value), warps = blockDim.x / WARP;
      unsigned barrier = barriers + turn % 2 * 8;
      if (threadIdx.x == 0)
        arrive_and_expect(barrier, count * bytes);
      for (int i = threadIdx.x % WARP * warps + threadIdx.x / WARP; i < count; i += blockDim.x)
        copy_in_bulk(shared_address(chunk(turn) + i * ROW_PACKS), next + i * stride, bytes, barrier);
    } else {
      int column = threadIdx.x % ROW_PACKS * Row<Value>::WIDTH;
      for (int i = threadIdx.x; i < count * ROW_PACKS; i += blockDim.x)
        fetch(chunk(turn) + i, next + i / ROW_PACKS * stride + column, width - column, aligned);
      commit_fetches();
    }
    next += rows * stride;
  }

  // Also until the whole block has done with the chunk before.
  SPG_DEVICE void await_turn(int turn) const {
    await_fetches<0>();
    if (in_bulk())
      await(barriers + turn % 2 * 8, turn / 2 % 2);
  }
};

template <class Value>
__global__ void __launch_bounds__(MOST_THREADS)
    multiply_shared(Sparse<Value> A, int cols, const Dense<Value> B,
                    const Output<float> C, int64_t columns, Places places, int chunk_rows) {
  extern __shared__ uint4 packs[];
  __shared__ uint64_t barriers[2];
  constexpr int WIDTH = Row<Value>::WIDTH;
  Place place = places.of_block();
  int lane = threadIdx.x % LANES;
  int64_t row = (int64_t)place.down * (blockDim.x / LANES) + threadIdx.x / LANES;
  int64_t left = (int64_t)place.across * SPG_TILE_COLUMNS;
  int width = (int)min(columns - left, int64_t{SPG_TILE_COLUMNS});
  Chunks<Value> chunks = {packs, B.row(place.item, 0) + left, B.row_stride, chunk_rows, width,
                          B.aligned, shared_address(barriers)};
  if (threadIdx.x < 2)
    open_barrier(chunks.barriers + 8 * threadIdx.x, 1);
  __syncthreads();
  chunks.fetch_next(0, min(chunk_rows, cols));
  A.go_to(place.item);
  spg_line line = A.line(row);
  A.columns.skip(line.first + lane);
  Row<Value> own = {A.columns, A.values + line.first + lane, int(line.end - line.first) - lane};
  own.advance(0);
  for (int first = 0, turn = 0; first < cols; first += chunk_rows, turn++) {
    int end = first + chunk_rows;
    chunks.await_turn(turn);
    if (end < cols)
      chunks.fetch_next(turn + 1, min(chunk_rows, cols - end));
    own.sum_chunk(shared_address(chunks.chunk(turn) + lane), first + A.base, end + A.base);
  }
  if (row < A.lines)
    C.update_runs<WIDTH, Row<Value>::PACKS>(place.item, row, left + lane * WIDTH, own.sums[0],
                                            width - lane * WIDTH, LANES * WIDTH);
}

} // namespace

spargel_status spg_cuda_multiply_shared(spargel_context *context, const spg_sparse_batch *A,
                                        const spg_spmm_operands *operands) {
  constexpr int FOR_THE_CACHE = 28 << 10; // which A's entries come through
  int shared_bytes = spg_cuda_state_of(context)->shared_bytes, threads = MOST_THREADS;
  int row_bytes = SPG_TILE_COLUMNS * (int)spargel_type_size(A->values.type);
  int chunk_rows = (int)spg_min(spg_max(shared_bytes - FOR_THE_CACHE, shared_bytes * 3 / 4) / 2 / row_bytes, A->cols);
  auto places_for = [&](int count) {
    return Places{operands->items, spg_divide_up(A->rows, count / LANES),
                  spg_divide_up(operands->columns, SPG_TILE_COLUMNS)};
  };
  while (threads > FEWEST_THREADS && places_for(threads / 2).count() <= context->info.processors)
    threads /= 2;
  if (getenv("T_THREADS")) threads = atoi(getenv("T_THREADS")); //TUNE
  if (getenv("T_CHUNK")) chunk_rows = atoi(getenv("T_CHUNK")) * 512 / row_bytes; //TUNE
  Places places = places_for(threads);
  auto start = [&](auto value, float) {
    using Value = decltype(value);
    return launch(context, multiply_shared<Value>,
                  {places.count(), threads, size_t{2} * chunk_rows * row_bytes}, Sparse<Value>(*A), (int)A->cols,
                  Dense<Value>(operands->B), Output<float>(*operands), operands->columns, places,
                  chunk_rows);
  };
  return A->values.type == SPARGEL_F32 ? start(float{}, 0) : with_16_bits(A->values.type, start);
}
