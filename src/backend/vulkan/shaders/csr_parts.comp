#version 450
#extension GL_GOOGLE_include_directive : require
// A workgroup owns a part. First its threads read the entries side by side, whatever their rows,
// and leave the products in shared memory. Then lane groups, as wide as the part's row count
// allows, sum the rows; a row too long for its group gets the whole subgroup. Bound by memory, or
// by the scattered reads of x.
#define ITEMS (DOUBLE + COMPLEX == 0 ? 8 : 4)
#include "csr.glsl"

const int LONG_FOR_A_LANE = 24;

// One spare word in 32 keeps rows of even length out of each other's banks.
shared T products[PART_CAPACITY + PART_CAPACITY / 32];

uint padded(uint k) {
  return k + k / 32;
}

T strided_sum(int first, int end, int stride) {
  T sum = T(0);
  for (int k = first; k < end; k += stride)
    sum += products[padded(k)];
  return sum;
}

#include "long_ranges.glsl"

// A row's entries, counted from the part's first; some may lie before the part or after it.
ivec2 range_of(int row, int end_row, int first_entry) {
  return row < end_row ? ivec2(start_of(row), start_of(row + 1)) - first_entry : ivec2(0);
}

void main() {
  if (GROUP >= given.groups)
    return;
  uint part = has(HAS_ORDER) ? AT(order, GROUP) : GROUP;
  int first_row = AT(cuts, 2 * part), first_entry = AT(cuts, 2 * part + 1);
  int last_row = AT(cuts, 2 * part + 2), entries = AT(cuts, 2 * part + 3) - first_entry;
  int end_row = min(last_row + 1, given.rows); // the last row does not end here
  int lane_bits =
      clamp(findMSB(THREADS - 1) - findMSB(end_row - first_row - 1 | 1), 0, findMSB(WIDTH));
  int lanes = 1 << lane_bits, lane = int(THREAD) & lanes - 1, stride = int(THREADS) >> lane_bits;
  int row = first_row + (int(THREAD) >> lane_bits);
  ivec2 range = range_of(row, end_row, first_entry);

  if (entries > 0) {
    T mine[ITEMS];
    multiply(first_entry + int(THREAD), int(THREADS), entries - int(THREAD), mine);
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
      products[padded(THREAD + i * THREADS)] = mine[i];
  }
  barrier();

  while (subgroupAny(row < end_row)) {
    ivec2 next = range_of(row + stride, end_row, first_entry), piece = clamp(range, 0, entries);
    bool is_long = piece.y - piece.x > LONG_FOR_A_LANE * lanes, began_earlier = range.x < 0;
    T sum = sum_lanes(strided_sum(piece.x + lane, is_long ? 0 : piece.y, lanes), lanes);
    sum = sum_long_ranges(is_long && lane == 0, piece, sum);
    if (lane == 0 && row < last_row && !began_earlier)
      update(target_of(row), sum);
    else if (lane == 0 && row < end_row && (began_earlier || piece.x < piece.y))
      STORE(shares, 2 * part + (row < last_row ? 0 : 1), sum);
    row += stride;
    range = next;
  }
  finish_dots();
}
