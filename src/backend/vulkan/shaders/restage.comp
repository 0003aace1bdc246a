#version 450
#extension GL_GOOGLE_include_directive : require
// Copies dense matrices into another layout or type (spg_restaging). A workgroup owns a tile that
// is 2^width_bits columns wide, and a thread one element. A transposing copy has narrow tiles, so
// that a subgroup uses whole sectors on both sides. Bound by memory.
#define ARGUMENTS                                                                                  \
  uint rows, cols, width_bits, down, across, has_picks, conjugates;                                \
  uint from_strides[3], to_strides[3];
#include "common.glsl"
#include "parts.glsl"

layout(constant_id = 3) const uint FROM_KIND = 0;
layout(constant_id = 4) const uint TO_KIND = 0;

ARRAY(3, INPUT, int, 4, picks);

uint position(uint strides[3], uint item, uint row, uint column) {
  return row * strides[0] + column * strides[1] + item * strides[2];
}

void main() {
  uint item = GROUP / given.across / given.down;
  uint row = GROUP / given.across % given.down * (THREADS >> given.width_bits) +
             (THREAD >> given.width_bits);
  uint column = (GROUP % given.across << given.width_bits) + THREAD % (1 << given.width_bits);
  if (GROUP >= given.groups || row >= given.rows || column >= given.cols)
    return;
  int pick = given.has_picks != 0 ? AT(picks, column) : int(column);
  uint source = position(given.from_strides, item, row, pick);
  uint target = position(given.to_strides, item, row, column);
  for (uint part = 0; part < part_count(TO_KIND); part++) {
    uint64_t bits = 0;
    if (pick >= 0 && part < part_count(FROM_KIND)) {
      bits = read_part(FROM_KIND, source * part_count(FROM_KIND) + part);
      if (part == 1 && given.conjugates != 0)
        bits ^= 1UL << (8 * part_bytes(FROM_KIND) - 1);
      if (is_integer(FROM_KIND) != is_integer(TO_KIND))
        bits = narrowed(widened(bits, FROM_KIND), TO_KIND);
      else
        bits = converted(bits, format_of(FROM_KIND), format_of(TO_KIND));
    }
    write_part(TO_KIND, target * part_count(TO_KIND) + part, bits);
  }
}
