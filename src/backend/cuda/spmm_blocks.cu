// BSR and Blocked-ELL times a dense matrix, on tensor cores. A block of threads owns a Tile within
// one block row, and takes that row's blocks, side by side, as one dense matrix. Small blocks are
// bound by reading B from the second-level cache, and large ones by shared memory.
#include "backend/cuda/tensor.cuh"

namespace {

// A tile's view of its block row.
template <class Value> struct BlockRow {
  const Value *values; // the tile's first row in the first block
  const char *columns;
  int64_t row_stride, block_stride;
  int blocks, size, base, index_bytes;

  SPG_DEVICE BlockRow(const spg_sparse_batch &A, int64_t item, int64_t top)
      : size(A.block), base(A.base), index_bytes(A.columns.type == SPARGEL_I32 ? 4 : 8) {
    bool padded = !A.offsets.buffer;
    int64_t i = top / size;
    spg_line line = padded ? spg_line{i * A.width, (i + 1) * A.width} : spg_line_at(&A, item, i);
    blocks = int(line.end - line.first);
    row_stride = padded ? A.width * size : size;
    block_stride = padded ? size : size * size;
    values = static_cast<const Value *>(spg_data(A.values)) + item * A.value_stride +
             line.first * size * size + (top - i * size) * row_stride;
    columns = static_cast<const char *>(spg_data(A.columns)) +
              (item * A.index_stride + line.first) * index_bytes;
  }
};

// A place along the block row, which moves on by DEPTH for each stage. It loads its block's index a
// stage early; the low word of a wide one is enough.
template <int DEPTH> struct Cursor {
  int block, within, index;

  template <class Row>
  SPG_DEVICE Cursor(const Row &row, int position)
      : block(position / row.size), within(position % row.size) {
    look(row);
  }

  template <class Row> SPG_DEVICE void look(const Row &row) {
    const char *at = row.columns + (int64_t)block * row.index_bytes;
    index = block < row.blocks ? __ldg(reinterpret_cast<const int *>(at)) : -1;
  }

  template <class Row> SPG_DEVICE void advance(const Row &row) {
    within += DEPTH % row.size;
    block += DEPTH / row.size + (within >= row.size);
    within -= within >= row.size ? row.size : 0;
    look(row);
  }

  // Padding lies past the last column.
  template <class Row> SPG_DEVICE int column(const Row &row, int cols) const {
    return index < row.base ? cols : (index - row.base) * row.size + within;
  }
};

constexpr int A_ROW_PACKS = 8;

// As Tile::pack_of_B.
SPG_DEVICE int pack_of_A(int row, int pack) {
  return row * A_ROW_PACKS + (pack ^ row % 8);
}

template <class Value, int HEIGHT>
constexpr int STAGE_PACKS = Tile<Value, HEIGHT>::B_PACKS + (HEIGHT * A_ROW_PACKS);

template <class Value, int HEIGHT>
SPG_DEVICE void multiply_stage(Tile<Value, HEIGHT> &tile, const uint4 *stage) {
  using Own = Tile<Value, HEIGHT>;
  const uint4 *A = stage + Own::B_PACKS + Own::top() * A_ROW_PACKS;
  unsigned a[2][Own::DOWN][4], b[2][2 * Own::ACROSS];
  auto load_step = [&](int step) {
    Own::load_B(b[step % 2], stage, step);
#pragma unroll
    for (int i = 0; i < Own::DOWN; i++) {
      load_fragments<false>(a[step % 2][i],
                            A + i * 16 * A_ROW_PACKS +
                                pack_of_A(Own::lane() % 16, 2 * step + Own::lane() / 16));
      round_fragments<Value>(a[step % 2][i]);
    }
  };
  load_step(0);
#pragma unroll
  for (int step = 0; step < Own::STEPS; step++) {
    if (step + 1 < Own::STEPS)
      load_step(step + 1);
#pragma unroll
    for (int i = 0; i < Own::DOWN; i++)
#pragma unroll
      for (int j = 0; j < Own::ACROSS; j++)
        multiply_add<Value>(tile.sums[i][j], a[step % 2][i], b[step % 2] + 2 * j);
  }
}

template <class Value, class T, int HEIGHT>
__global__ void __launch_bounds__(Tile<Value, HEIGHT>::THREADS, 2)
    multiply_blocks(const __grid_constant__ spg_sparse_batch A, bool aligned, const Dense<Value> B,
                    const Output<T> C, int64_t columns, Places places) {
  if (!HAS_TENSOR_CORES)
    return;
  using Own = Tile<Value, HEIGHT>;
  constexpr int ROWS_AT_ONCE = Own::THREADS / A_ROW_PACKS;
  extern __shared__ uint4 stages[];
  Place place = places.of_block();
  int64_t top = (int64_t)place.down * HEIGHT, left = (int64_t)place.across * SPG_TILE_COLUMNS;
  int width = (int)min(columns - left, int64_t{SPG_TILE_COLUMNS}), cols = (int)A.cols;
  int own_row = threadIdx.x / A_ROW_PACKS, own_pack = threadIdx.x % A_ROW_PACKS;
  const BlockRow<Value> row(A, place.item, top);
  Cursor<Own::DEPTH> in_A(row, own_pack * Own::WIDTH), in_B(row, Own::fetched_row());
  auto fetch_A = [&](uint4 *to, bool is_aligned) {
    const Value *from =
        row.values + in_A.block * row.block_stride + own_row * row.row_stride + in_A.within;
#pragma unroll
    for (int i = 0; i < HEIGHT; i += ROWS_AT_ONCE)
      fetch(to + i * A_ROW_PACKS + pack_of_A(own_row, own_pack), from + i * row.row_stride,
            cols - in_A.column(row, cols), is_aligned);
  };
  auto fetch_next = [&](uint4 *stage) {
    int first = in_B.column(row, cols);
    Own::fetch_B(stage, B, B.row(place.item, first) + left, cols - first, width);
    aligned ? fetch_A(stage + Own::B_PACKS, true) : fetch_A(stage + Own::B_PACKS, false);
    in_A.advance(row);
    in_B.advance(row);
  };
  Own tile;
  int count = int(((int64_t)row.blocks * row.size + Own::DEPTH - 1) / Own::DEPTH);
  Own::template run<STAGE_PACKS<Value, HEIGHT>>(stages, count, fetch_next, [&](const uint4 *stage) {
    if (Own::left() < width)
      multiply_stage(tile, stage);
  });
  tile.store(stages, C, place.item, top, left, A.rows - top, width);
}

template <class Value> bool has_aligned_values(const spg_sparse_batch &A) {
  return Dense<Value>({A.values, 0, 1, A.value_stride}).aligned;
}

template <class Value>
bool is_aligned(const spg_sparse_batch &A, const spg_spmm_operands &operands) {
  return has_aligned_values<Value>(A) && Dense<Value>(as_stored(operands.B)).aligned;
}

// Its copy engine cannot leave out the part of a block that lies past the matrix, and counts in 32
// bits.
bool suits_hopper(const spargel_context *context, const spg_sparse_batch &A,
                  const spg_spmm_operands &operands) {
  int64_t largest =
      spg_max(spg_max(A.rows, operands.columns), spg_max(A.longest, A.values.count / A.block));
  if (!WITH_HOPPER || !spg_cuda_state_of(context)->is_hopper || largest >= INT32_MAX / 2 ||
      (A.cols % A.block != 0 && !A.zeros_outside))
    return false;
  if (A.values.type == SPARGEL_I8) // its tensor cores cannot transpose these
    return A.block % 64 == 0 && A.cols % 2 == 0 && operands.B.column_stride > 1 &&
           is_aligned<int8_t>(A, operands);
  return spargel_type_size(A.values.type) == 2 && is_aligned<__half>(A, operands);
}

// The tallest tile that divides a block, fits the device, and leaves few multiprocessors idle.
template <class Value, class T, int HEIGHT = 128>
spargel_status start(spargel_context *context, const spg_sparse_batch &A,
                     const spg_spmm_operands &operands) {
  size_t bytes = Tile<Value, HEIGHT>::shared_bytes(STAGE_PACKS<Value, HEIGHT>);
  Places places = {operands.items, spg_divide_up(A.rows, HEIGHT),
                   spg_divide_up(operands.columns, SPG_TILE_COLUMNS), true};
  if constexpr (HEIGHT > SPG_TENSOR_BLOCK)
    if (A.block % HEIGHT != 0 || bytes > (size_t)spg_cuda_state_of(context)->shared_bytes ||
        2 * places.count() <= context->info.processors)
      return start<Value, T, HEIGHT / 2>(context, A, operands);
  return launch(context, multiply_blocks<Value, T, HEIGHT>,
                {places.count(), Tile<Value, HEIGHT>::THREADS, bytes}, A,
                has_aligned_values<Value>(A), Dense<Value>(operands.B), Output<T>(operands),
                operands.columns, places);
}

} // namespace

// Smaller blocks read such short runs of each column that a transposition is quicker.
bool spg_cuda_blocks_read_columns(const spargel_context *context, const spg_sparse_batch *A,
                                  const spg_spmm_operands *operands) {
  return A->block % 32 == 0 && suits_hopper(context, *A, *operands);
}

spargel_status spg_cuda_multiply_tensor_blocks(spargel_context *context, const spg_sparse_batch *A,
                                               const spg_spmm_operands *operands) {
  if constexpr (WITH_HOPPER)
    if (suits_hopper(context, *A, *operands))
      return spg_cuda_multiply_blocks_on_hopper(context, A, operands);
  return with_narrow_types(A->values.type, operands->arithmetic, [&](auto value, auto sum) {
    return start<decltype(value), decltype(sum)>(context, *A, *operands);
  });
}
