#version 450
#extension GL_GOOGLE_include_directive : require
// CSR times a vector in double precision, on a device that has none. 2^lane_bits neighbouring lanes
// own a row, and a row too long for them gets the whole subgroup. Bound by the arithmetic on bits.
#define ARGUMENTS uint rows, base, lane_bits, adds, alpha[2];
#include "common.glsl"
#include "emulated.glsl"

layout(constant_id = 4) const uint KIND = 0; // of the values

const uint LONG_FOR_A_LANE = 64;

ARRAY(0, INPUT, uint, 4, values);
ARRAY(1, INPUT, uint, 4, offsets);
ARRAY(2, INPUT, uint, 4, columns);
ARRAY(3, INPUT, uint64_t, 8, x);
ARRAY(4, IN_AND_OUT, uint64_t, 8, y);

uint word_at(uint slot, uint i) {
  return values_data[i];
}

#include "element.glsl"

// The whole subgroup must call it.
u64vec2 sum_range(uvec2 range, uint lanes) {
  u64vec2 sum = u64vec2(0);
  [[dont_unroll]] for (uint k = range.x + LANE % lanes; k < range.y; k += lanes) {
    uint column = AT(columns, k) - given.base;
    sum = plus(sum, product(element(values_slot, KIND, k), ELEMENT_AT(x, column)));
  }
  return sum_lanes(sum, lanes);
}

void update(uint row, u64vec2 sum) {
  sum = product(u64vec2(packUint2x32(uvec2(given.alpha[0], given.alpha[1])), 0), sum);
  if (given.adds != 0)
    sum = plus(sum, ELEMENT_AT(y, row));
  AT(y, IS_COMPLEX ? 2 * row : row) = sum.x;
  if (IS_COMPLEX)
    AT(y, 2 * row + 1) = sum.y;
}

void main() {
  uint lanes = 1 << given.lane_bits;
  uint row = GROUP * (THREADS >> given.lane_bits) + (THREAD >> given.lane_bits);
  bool leads = row < given.rows && LANE % lanes == 0;
  uvec2 range =
      row < given.rows ? uvec2(AT(offsets, row), AT(offsets, row + 1)) - given.base : uvec2(0);
  bool is_long = range.y - range.x > LONG_FOR_A_LANE * lanes;
  u64vec2 sum = sum_range(is_long ? uvec2(0) : range, lanes);
  is_long = is_long && leads;
  for (uint owner; (owner = first_lane(is_long)) < WIDTH; is_long = is_long && LANE != owner) {
    u64vec2 total = sum_range(subgroupShuffle(range, owner), WIDTH);
    sum = LANE == owner ? total : sum;
  }
  if (leads)
    update(row, sum);
}
