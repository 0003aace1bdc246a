#version 450
#extension GL_GOOGLE_include_directive : require
// 2^lane_bits neighbouring lanes own a row and stride through it, ITEMS entries each at a time.
// Bound by memory when the rows have like lengths; otherwise by each subgroup's longest row.
#define ITEMS 6
#include "csr.glsl"

void main() {
  int lanes = 1 << given.lane_bits, lane = int(THREAD) & lanes - 1;
  uint row = GROUP * (THREADS >> given.lane_bits) + (THREAD >> given.lane_bits);
  T sum = T(0);
  if (row < given.rows) {
    int start = start_of(int(row)), end = start_of(int(row) + 1);
    [[dont_unroll]] for (int left = end - start - lane; left > 0; left -= ITEMS * lanes) {
      T products[ITEMS];
      multiply(end - left, lanes, left, products);
      [[unroll]] for (int i = 0; i < ITEMS; i++)
        sum += products[i];
    }
  }
  sum = sum_lanes(sum, lanes);
  if (lane == 0 && row < given.rows)
    update(target_of(int(row)), sum);
  finish_dots();
}
