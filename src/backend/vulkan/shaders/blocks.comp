#version 450
#extension GL_GOOGLE_include_directive : require
// BSR and Blocked-ELL (spg_blocks). 2^lane_bits lanes own one row of the matrix, and take its
// blocks in turn. The rows of a block row are in neighbouring lanes, so together they read whole
// blocks. Bound by the first-level cache, as each load takes one element.
#define PRODUCT_ARGUMENTS                                                                          \
  int rows, cols, base, lane_bits, size, width, block_stride, block_row_skip, row_stride,          \
      column_stride;
#include "product.glsl"

layout(constant_id = 4) const
    int SIZE = 0; // if not 0, the size; and no block is cut off by the edge

ARRAY(7, INPUT, int, 4, offsets);
ARRAY(8, INPUT, int, 4, columns);

T block_sum(int first_value, int column) {
  T sum = T(0);
  if (SIZE > 0) {
    [[unroll]] for (int j = 0; j < SIZE; j++)
      sum += times(value_at(first_value + j * given.column_stride), LOAD(x, column + j));
  } else {
    for (int j = 0; j < min(given.size, given.cols - column); j++)
      sum += times(value_at(first_value + j * given.column_stride), LOAD(x, column + j));
  }
  return sum;
}

T lane_sum(int row, int lane, int lanes) {
  int size = SIZE > 0 ? SIZE : given.size, line = row / size;
  int origin = line * given.block_row_skip + (row - line * size) * given.row_stride;
  int k = lane + (has(HAS_OFFSETS) ? AT(offsets, line) - given.base : line * given.width);
  int end = has(HAS_OFFSETS) ? AT(offsets, line + 1) - given.base : (line + 1) * given.width;
  T sum = T(0);
  // The next block's column is on its way while this one is multiplied.
  for (int column = k < end ? AT(columns, k) : 0; k < end; k += lanes) {
    int next = k + lanes < end ? AT(columns, k + lanes) : 0;
    if (column >= given.base)
      sum += block_sum(origin + k * given.block_stride, (column - given.base) * size);
    column = next;
  }
  return sum;
}

void main() {
  int lanes = 1 << given.lane_bits, lane = int(THREAD) & lanes - 1;
  uint row = GROUP * (THREADS >> given.lane_bits) + (THREAD >> given.lane_bits);
  T sum = sum_lanes(row < given.rows ? lane_sum(int(row), lane, lanes) : T(0), lanes);
  if (lane == 0 && row < given.rows)
    update(row, sum);
  finish_dots();
}
