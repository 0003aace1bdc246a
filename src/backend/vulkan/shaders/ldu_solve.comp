#version 450
#extension GL_GOOGLE_include_directive : require
// One step of a forward or backward substitution. A workgroup of 256 owns up to four tiles' worth
// of a front's vectors, from task.row to task.column, and keeps them in shared memory. It subtracts
// the products with the tiles from task.from to task.to, and solves those of its own that are among
// them. A thread multiplies one block of each tile. Bound by latency near the root, and by memory
// elsewhere.
#define FACTOR_ACCESS INPUT
#include "ldu_fronts.glsl"
#include "rounded.glsl"

layout(constant_id = 4) const bool BACKWARD = false;
layout(constant_id = 5) const int SIDE = 0;
layout(constant_id = 6) const int VECTORS = 1; // that a workgroup takes

ARRAY(6, IN_AND_OUT, real, REAL_BYTES, sums); // for the rows of update matrices
ARRAY(7, IN_AND_OUT, real, REAL_BYTES, x);
ARRAY(8, INPUT, int, 4, rows);

#define FOR_VECTORS(v) [[unroll]] for (int v = 0; v < VECTORS; v++)

shared T own[VECTORS][4 * TILE];
shared T shares[VECTORS][TILE_QUADS][TILE + 1]; // of the sums in a product with a tile

int first_vector, row_quad, column_quad;
Quad products[VECTORS];

// The last vector stands in for any after it.
int vector_number(int v) {
  return item * given.vector_count + min(first_vector + v, given.vector_count - 1);
}

// The place in x for a row of the front.
int x_place(int v, int row) {
  return vector_number(v) * given.order + (row < front.pivots
                                               ? front.first_pivot + row
                                               : AT(rows, front.first_row + row - front.pivots));
}

int sum_place(int v, int row) {
  return vector_number(v) * given.workspace_size + row;
}

// ---- The workgroup's own rows, one for each thread ----

void add_children(inout T values[VECTORS], int row) {
  int t = row / TILE, diagonal = front.first_tile + t * (t + 1) / 2 + t;
  int end = AT(part_starts, diagonal + 1);
  for (int p = AT(part_starts, diagonal); p < end; p++) {
    Part part = part_at(p);
    int from = number_in_child(part.row_mask, part.first_row, row % TILE);
    FOR_VECTORS(v) {
      values[v] += from >= 0 ? LOAD(sums, sum_place(v, part.child_row + from)) : T(0);
    }
  }
}

// The first task for a row gathers the children's sums going forward, and divides by D going back.
void load_own(int row) {
  bool is_first = BACKWARD ? task.to * TILE >= front.size : task.from == 0;
  T values[VECTORS];
  FOR_VECTORS(v) {
    if (BACKWARD || row < front.pivots)
      values[v] = LOAD(x, x_place(v, row));
    else
      values[v] = is_first ? T(0) : LOAD(sums, sum_place(v, front.first_row + row - front.pivots));
    if (BACKWARD && is_first && row < front.pivots)
      values[v] = rounded_quotient(values[v], pivot_at(row));
  }
  if (!BACKWARD && is_first)
    add_children(values, row);
  FOR_VECTORS(v) {
    own[v][THREAD] = values[v];
  }
}

void store_own(int row) {
  for (int v = 0; v < min(VECTORS, given.vector_count - first_vector); v++)
    if (row < front.pivots)
      STORE(x, x_place(v, row), own[v][THREAD]);
    else if (!BACKWARD)
      STORE(sums, sum_place(v, front.first_row + row - front.pivots), own[v][THREAD]);
}

// ---- Products with tiles ----

// The thread's block of the tile that leads from tile `from` of the vectors to tile `to`. Going
// back, it is transposed.
Block load_block(int to, int from) {
  int row = (BACKWARD ? from : to) * TILE + 4 * row_quad;
  int column = (BACKWARD ? to : from) * TILE + 4 * column_quad;
  Block block;
  FOR_4(j) {
    block.columns[j] = panel_quad(SIDE, row, column + j);
    block.columns[j] = BACKWARD ? mirrored(block.columns[j]) : block.columns[j];
  }
  return BACKWARD ? transposed(block) : block;
}

void add_product(Block block, int from) {
  int first = from * TILE + 4 * (BACKWARD ? row_quad : column_quad);
  bool is_own = from >= task.row && from < task.column;
  FOR_VECTORS(v) FOR_4(j) {
    T value = T(0);
    if (first + j < (BACKWARD ? front.size : front.pivots))
      value = is_own ? own[v][first + j - task.row * TILE] : LOAD(x, x_place(v, first + j));
    products[v] = add_scaled(products[v], block.columns[j], value);
  }
}

// Adds up the threads' products for tile t, and clears them. Those of a diagonal tile replace the
// values in the pivots' rows and, going forward, add to the others. The rest are subtracted.
void apply_products(int t, bool diagonal) {
  int share = BACKWARD ? row_quad : column_quad, first = 4 * (BACKWARD ? column_quad : row_quad);
  FOR_VECTORS(v) {
    FOR_4(i) {
      shares[v][share][first + i] = products[v][i];
    }
    products[v] = Quad(0);
  }
  barrier();
  int v = int(THREAD / TILE), i = int(THREAD % TILE), row = t * TILE + i;
  if (v < VECTORS && row < (BACKWARD ? front.pivots : front.size)) {
    T total = T(0), old = own[v][row - task.row * TILE];
    [[unroll]] for (int s = 0; s < TILE_QUADS; s++)
      total += shares[v][s][i];
    own[v][row - task.row * TILE] = !diagonal            ? old - total
                                    : row < front.pivots ? total
                                                         : old + total;
  }
  barrier();
}

void substitute(int t) {
  int first = BACKWARD ? max(t + 1, task.from) : task.from;
  int end = BACKWARD ? task.to : min(t, task.to);
  bool solves = t >= task.from && t < task.to;
  // Each block is loaded before the one ahead of it is multiplied, and the diagonal's comes last.
  Block block = load_block(t, first < end ? first : t);
  for (int from = first; from < end; from++) {
    Block next = from + 1 < end || solves ? load_block(t, from + 1 < end ? from + 1 : t) : ZEROS;
    add_product(block, from);
    block = next;
  }
  if (first < end)
    apply_products(t, false);
  if (solves) {
    add_product(block, t);
    apply_products(t, true);
  }
}

void main() {
  if (GROUP >= given.groups)
    return;
  uint group = given.first_group + GROUP, sets = (given.vector_count + VECTORS - 1) / VECTORS;
  take_task(group / sets);
  first_vector = int(group % sets) * VECTORS;
  row_quad = int(THREAD % TILE_QUADS);
  column_quad = int(THREAD / TILE_QUADS);
  FOR_VECTORS(v) {
    products[v] = Quad(0);
  }
  int row = task.row * TILE + int(THREAD);
  bool owns = row < min(task.column * TILE, front.size);
  if (owns)
    load_own(row);
  barrier();
  int end = BACKWARD ? min(task.column, (front.pivots + TILE - 1) / TILE) : task.column;
  for (int step = 0; step < end - task.row; step++)
    substitute(BACKWARD ? end - 1 - step : task.row + step);
  if (owns)
    store_own(row);
}
