#version 450
#extension GL_GOOGLE_include_directive : require
// A workgroup subtracts the product of some strips from a tile. If they start with the front's
// first, it also gathers what the children add. A diagonal tile that is then complete is factorized
// too, so a front of one tile needs nothing more. Long products are bound by arithmetic, and the
// rest by latency.
#include "ldu_tiles.glsl"

#include "ldu_diagonal.glsl"

layout(constant_id = 7) const bool FACTORIZES = false; // whether any task of the launch does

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
  FOR_BLOCKS(a, b) {
    products[a][b] =
        sum_of(products[a][b], current_block(task.side, block_row(a), block_column(b)));
  }
  if (FACTORIZES && task.row == task.to && task.row * TILE < front.pivots &&
      task.row == task.column) {
    tile = products[0][0];
    if (UNSYMMETRIC)
      tile = sum_of(tile, transposed(current_block(1, block_column(0), block_row(0))));
    factorize_tile();
    if (UNSYMMETRIC)
      store_block(transposed(tile), 1, block_column(0), block_row(0));
    products[0][0] = tile;
  }
  FOR_BLOCKS(a, b) {
    store_block(products[a][b], task.side, block_row(a), block_column(b));
  }
}
