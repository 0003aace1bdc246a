// A workgroup's tile of a front during a factorization: its products, loads, stores and reports.
// Each thread holds one block in registers; more would leave too few threads to hide latency. 32
// neighbouring threads have 8 x 4 neighbouring blocks, so that they read few different quads from
// shared memory.
#define FACTOR_ACCESS IN_AND_OUT
#include "ldu_fronts.glsl"
#include "rounded.glsl"

layout(constant_id = 4) const int SPAN = 64; // 32 if no front is larger, and so none has products

ARRAY(6, IN_AND_OUT, real, REAL_BYTES, workspace);
ARRAY(7, IN_AND_OUT, uint, 4, reports);

// Of the thread's block, within the tile.
int row_quad, column_quad;

void take_tile() {
  take_task(given.first_group + GROUP);
  uint warp = THREAD / 32, warps_down = SPAN / 32;
  row_quad = int(THREAD % 8 + warp % warps_down * 8);
  column_quad = int(THREAD / 8 % 4 + warp / warps_down * 4);
}

// Where the thread's block begins in the front.
int block_row() {
  return task.row * TILE + 4 * row_quad;
}

int block_column() {
  return task.column * TILE + 4 * column_quad;
}

// ---- Products ----

// Shared memory holds two slices of each operand, 16 KiB in all. While the threads multiply one,
// the next is on its way to their registers.
const int DEPTH = 16 / PIECES, SLICE = DEPTH * TILE_QUADS;
shared Quad lefts[2][SLICE], rights[2][SLICE];

Quad next_left, next_right;
T next_scale;
Block product;

void fetch_slice(int first, bool subtracts) {
  if (THREAD >= SLICE)
    return;
  int row = int(THREAD % TILE_QUADS * 4), k = first + int(THREAD / TILE_QUADS);
  next_left = panel_quad(task.side, task.row * TILE + row, k);
  next_right = panel_quad(UNSYMMETRIC ? 1 - task.side : 0, task.column * TILE + row, k);
  next_scale = subtracts ? pivot_at(k) : ONE;
}

void share_slice(int turn, bool subtracts) {
  if (THREAD >= SLICE)
    return;
  Quad right = mirrored(next_right);
  lefts[turn][THREAD] = next_left;
  rights[turn][THREAD] = subtracts ? scaled(right, -next_scale) : right;
}

void multiply_slice(int turn) {
  [[unroll]] for (int k = 0; k < DEPTH; k++) {
    Quad left = lefts[turn][k * TILE_QUADS + row_quad];
    Quad right = rights[turn][k * TILE_QUADS + column_quad];
    FOR_4(j) {
      product.columns[j] = add_scaled(product.columns[j], left, right[j]);
    }
  }
}

// Sets `product` to X Y^T, or to -X D Y^T if it `subtracts`, over the task's strips. X is the
// tile's rows of its own side. Y is the tile's columns, as rows of the other side or mirrored.
void multiply_strips(bool subtracts) {
  product = ZEROS;
  int first = task.from * TILE, end = min(task.to * TILE, front.pivots);
  if (SPAN < TILE || first >= end)
    return;
  bool needed = max(block_row(), block_column()) < front.size &&
                (UNSYMMETRIC || block_row() >= block_column());
  fetch_slice(first, subtracts);
  for (int turn = 0; first < end; turn ^= 1) {
    share_slice(turn, subtracts);
    barrier();
    first += DEPTH;
    if (first < end)
      fetch_slice(first, subtracts);
    if (needed)
      multiply_slice(turn);
  }
}

// ---- Blocks in memory. A side has the lower triangle, and only the first has the diagonal. ----

// Where row 0 would be, in a column of an update matrix that has this many rows.
int update_column(int update, int rows, int side, int column) {
  int side_size = strip_place(rows, rows & -TILE, rows);
  return item * given.workspace_size + update + side * side_size + strip_place(rows, 0, column);
}

int own_update_column(int side, int column) {
  return update_column(front.update, front.size - front.pivots, side, column - front.pivots) -
         front.pivots;
}

Block load_panel(int side, int row, int column) {
  Block x;
  FOR_4(j) {
    x.columns[j] = from_on(column + j + side - row, panel_quad(side, row, column + j), Quad(0));
  }
  return x;
}

Block load_update(int side, int row, int column) {
  Block x = ZEROS;
  FOR_4(j) {
    int place = own_update_column(side, column + j) + row;
    FOR_4(i) {
      if (column + j >= front.pivots && row + i >= column + j + side && row + i < front.size)
        x.columns[j][i] = LOAD(workspace, place + i);
    }
  }
  return x;
}

Block add_children(Block x, int side, int row, int column) {
  int end = AT(part_starts, task.tile + 1);
  for (int p = AT(part_starts, task.tile); p < end; p++) {
    Part part = part_at(p);
    int rows[4];
    FOR_4(i) {
      rows[i] = number_in_child(part.row_mask, part.first_row, (row & (TILE - 1)) + i);
    }
    Block added = ZEROS;
    FOR_4(j) {
      int from = number_in_child(part.column_mask, part.first_column, (column & (TILE - 1)) + j);
      int place = update_column(part.update, part.child_size, side, from);
      FOR_4(i) {
        if (from >= 0 && rows[i] >= from + side)
          added.columns[j][i] = LOAD(workspace, place + rows[i]);
      }
    }
    x = sum_of(x, added);
  }
  return x;
}

// Its columns go to the panel or to the update matrix. A symmetric panel keeps what is above its
// diagonal, since a pair has an element there.
void store_block(Block x, int side, int row, int column) {
  FOR_4(j) {
    Quad kept = UNSYMMETRIC ? from_on(column + j - row, x.columns[j], Quad(0)) : x.columns[j];
    if (column + j < front.pivots && row < front.size) [[unroll]]
      for (int i = 0; i < PIECES; i++)
        AT(panels, panel_place(side, row, column + j) + i) = PIECE_OF(kept, i);
  }
  if (column + 4 <= front.pivots)
    return;
  FOR_4(j) {
    int place = own_update_column(side, column + j) + row;
    FOR_4(i) {
      if (column + j >= front.pivots && row + i >= column + j + side && row + i < front.size)
        STORE(workspace, place + i, x.columns[j][i]);
    }
  }
}

// ---- Reports ----

const int PERTURBED = 0, NEGATIVE = 1, GROWTH = 2, REPORT_SIZE = 4;

// As the bits of a float, which are in the order of the sizes, with NaN last.
uint growth = 0;

uint size_bits(T a) {
  uvec2 bits = floatBitsToUint(vec2(pair(a))) & 0x7fffffff;
  return max(bits.x, bits.y);
}

void note_multipliers(Quad a) {
  FOR_4(i) {
    growth = max(growth, size_bits(a[i]));
  }
}

// Atomic operations on one word take turns, so there is none where it would change nothing.
void report_growth() {
  uint largest = subgroupMax(growth);
  if (LANE == 0 && largest > AT(reports, item * REPORT_SIZE + GROWTH))
    atomicMax(AT(reports, item * REPORT_SIZE + GROWTH), largest);
}

Quad divided(Quad a, T b) {
  return Quad(rounded_quotient(a[0], b), rounded_quotient(a[1], b), rounded_quotient(a[2], b),
              rounded_quotient(a[3], b));
}
