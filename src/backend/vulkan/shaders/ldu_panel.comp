#version 450
#extension GL_GOOGLE_include_directive : require
// A workgroup turns a tile below the diagonal into multipliers: it multiplies by the inverse that
// is stored in the diagonal tile, and divides by the pivots. If the tile has columns after the last
// pivot, the same product is their update. Bound by latency.
#include "ldu_tiles.glsl"

void main() {
  if (GROUP >= given.groups)
    return;
  take_tile();
  int row = block_row(), column = block_column();
  Quad divisors;
  FOR_4(j) {
    divisors[j] = pivot_at(column + j);
  }
  multiply_strips(false);
  Block x = product;
  if (column + 4 > front.pivots)
    x = sum_of(x, load_update(task.side, row, column));
  FOR_4(j) {
    if (column + j < front.pivots) {
      x.columns[j] = divided(x.columns[j], divisors[j]);
      note_multipliers(x.columns[j]);
    }
  }
  store_block(x, task.side, row, column);
  report_growth();
}
