#version 450
#extension GL_GOOGLE_include_directive : require
// CSR times a dense matrix, which is x; y is C. 2^lane_bits neighbouring lanes own a row or a piece
// of one, and each a quad of its columns, so they read B's rows whole. Bound by those reads.
#define PRODUCT_ARGUMENTS                                                                          \
  uint lines, width, lane_bits, down, across, base, offset_stride, index_stride, value_stride;     \
  uint B_row, B_item, C_row, C_item, partial_row, partial_item;
#include "product.glsl"
#include "quads.glsl"

ARRAY(7, INPUT, int, 4, offsets); // or the pieces' starts
ARRAY(8, INPUT, int, 4, columns);
ARRAY(9, INPUT, int, 4, lengths);
ARRAY(10, INPUT, int, 4, targets);
ARRAY(11, OUTPUT, real, REAL_BYTES, partials);

const int ITEMS = 4;

// `count` real columns from `from`. Past the end it loads the last entry again, so that each round
// of loads is issued whole and without branches.
quad sum_range(uint item, int first, int end, uint from, uint count) {
  quad sum = quad(0), rows[ITEMS];
  uint start = item * given.B_item * PARTS + from;
  [[dont_unroll]] for (int left = end - first; left > 0; left -= ITEMS) {
    T value[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
      uint k = end - left + min(i, left - 1);
      uint at =
          start + (AT(columns, item * given.index_stride + k) - given.base) * given.B_row * PARTS;
      value[i] = value_at(item * given.value_stride + k);
      rows[i] = QUAD_AT(x, at, count);
    }
    [[unroll]] for (int i = 0; i < ITEMS; i++)
      sum = i < left ? sum + scaled_by(value[i], rows[i]) : sum;
  }
  return sum;
}

void main() {
  uint item = GROUP / given.across / given.down;
  uint line = GROUP / given.across % given.down * (THREADS >> given.lane_bits) +
              (THREAD >> given.lane_bits);
  uint from = 4 * ((GROUP % given.across << given.lane_bits) + THREAD % (1 << given.lane_bits));
  if (GROUP >= given.groups || line >= given.lines || from >= given.width)
    return;
  int first, end, target = int(line);
  if (has(HAS_TARGETS)) {
    first = AT(offsets, line);
    end = first + AT(lengths, line);
    target = AT(targets, line);
  } else {
    first = AT(offsets, item * given.offset_stride + line) - int(given.base);
    end = AT(offsets, item * given.offset_stride + line + 1) - int(given.base);
  }
  uint count = min(given.width - from, 4);
  quad sum = sum_range(item, first, end, from, count);
  [[unroll]] for (uint i = 0; i < 4 / PARTS; i++) {
    uint column = from / PARTS + i;
    if (i * PARTS < count && target >= 0)
      update(item * given.C_item + target * given.C_row + column, element_of(sum, i));
    else if (i * PARTS < count)
      STORE(partials, item * given.partial_item + ~target * given.partial_row + column,
            element_of(sum, i));
  }
}
