#version 450
#extension GL_GOOGLE_include_directive : require
// A workgroup subtracts the product of some strips from a tile. If they start with the front's
// first, it also gathers what the children add. A diagonal tile that is then complete is factorized
// too, so a front of one tile needs nothing more. Long products are bound by arithmetic, and the
// rest by latency.
#include "ldu_tiles.glsl"

#include "ldu_diagonal.glsl"

layout(constant_id = 5) const bool FACTORIZES = false; // whether any task of the launch does

Block current_block(int side, int row, int column) {
  if (row >= front.size || row < column)
    return ZEROS;
  Block x = load_panel(side, row, column);
  if (task.from == 0)
    return add_children(x, side, row, column);
  return column + 4 <= front.pivots ? x : sum_of(x, load_update(side, row, column));
}

void main() {
  if (GROUP >= given.groups)
    return;
  take_tile();
  multiply_strips(true);
  tile = sum_of(product, current_block(task.side, block_row(), block_column()));
  if (FACTORIZES && task.row == task.to && task.row * TILE < front.pivots &&
      task.row == task.column) {
    if (UNSYMMETRIC)
      tile = sum_of(tile, transposed(current_block(1, block_column(), block_row())));
    factorize_tile();
    if (UNSYMMETRIC)
      store_block(transposed(tile), 1, block_column(), block_row());
  }
  store_block(tile, task.side, block_row(), block_column());
}
