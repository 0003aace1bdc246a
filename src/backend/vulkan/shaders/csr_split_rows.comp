#version 450
#extension GL_GOOGLE_include_directive : require
// A thread owns a part, and finishes the split row that ends in it. Bound by latency.
#define ITEMS 1
#include "csr.glsl"

const int LONG_FOR_A_LANE = 8;

T strided_sum(int first, int end, int stride) {
  T sum = T(0);
  for (int part = first; part < end; part += stride)
    sum += LOAD(shares, 2 * part + 1);
  return sum;
}

#include "long_ranges.glsl"

void main() {
  int part = int(GROUP * THREADS + THREAD), first_part = part, row = 0;
  if (part < given.parts && AT(cuts, 2 * part) < AT(cuts, 2 * part + 2)) {
    row = AT(cuts, 2 * part);
    if (start_of(row) < AT(cuts, 2 * part + 1))
      first_part = int(uint(start_of(row) + row) / uint(PART_STEPS));
  }
  bool is_long = part - first_part > LONG_FOR_A_LANE;
  T sum = sum_long_ranges(is_long, ivec2(first_part, part),
                          strided_sum(is_long ? part : first_part, part, 1));
  if (first_part < part)
    update(target_of(row), sum + LOAD(shares, 2 * part));
}
