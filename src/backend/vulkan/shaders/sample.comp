#version 450
#extension GL_GOOGLE_include_directive : require
// SDDMM (spg_sampling): x is X, and y the values. 2^lane_bits neighbouring lanes own an entry, and
// take the quads of its two rows in turn. Bound by the reads of Y's rows.
#define PRODUCT_ARGUMENTS                                                                          \
  uint count, width, lane_bits, down, index_stride, value_stride, X_row, X_item, Y_row, Y_item;
#include "product.glsl"
#include "quads.glsl"

ARRAY(7, INPUT, int, 4, rows);
ARRAY(8, INPUT, int, 4, columns);
ARRAY(9, INPUT, real, REAL_BYTES, other);
ARRAY(9, INPUT, quad, 4 * REAL_BYTES, other_quads);

void main() {
  uint lanes = 1 << given.lane_bits, lane = THREAD % lanes, item = GROUP / given.down;
  uint k = GROUP % given.down * (THREADS / lanes) + THREAD / lanes;
  bool exists = GROUP < given.groups && k < given.count;
  int row = exists ? AT(rows, item * given.index_stride + k) : -1;
  T sum = T(0);
  if (row >= 0) {
    uint in_X = (item * given.X_item + row * given.X_row) * PARTS;
    uint in_Y =
        (item * given.Y_item + AT(columns, item * given.index_stride + k) * given.Y_row) * PARTS;
    for (uint from = 4 * lane; from < given.width; from += 4 * lanes) {
      uint count = given.width - from;
      sum += quad_dot(QUAD_AT(x, in_X + from, count), QUAD_AT(other, in_Y + from, count));
    }
  }
  sum = sum_lanes(sum, lanes);
  if (row >= 0 && lane == 0)
    update(item * given.value_stride + k, sum);
}
