#version 450
#extension GL_GOOGLE_include_directive : require
// One level of a breadth-first search (spg_expand_level_fn). A group of lanes owns a vertex and
// each lane an edge, so that their loads overlap. Bound by the launch.
#define ARGUMENTS int step, lane_bits, distance;
#include "common.glsl"

ARRAY(0, INPUT, int, 4, offsets);
ARRAY(1, INPUT, int, 4, neighbours);
ARRAY(2, IN_AND_OUT, int, 4, distances);
ARRAY(3, INPUT, int, 4, level);
ARRAY(4, OUTPUT, int, 4, next);
ARRAY(5, IN_AND_OUT, int, 4, widths);

void main() {
  if (GROUP >= given.groups)
    return;
  uint thread = GROUP * THREADS + THREAD, lanes = 1u << given.lane_bits;
  uint stride = given.groups * THREADS >> given.lane_bits, width = AT(widths, given.step);
  for (uint slot = thread >> given.lane_bits; slot < width; slot += stride) {
    int v = AT(level, slot);
    uint end = AT(offsets, v + 1);
    for (uint k = AT(offsets, v) + (thread & (lanes - 1)); k < end; k += lanes) {
      int u = AT(neighbours, k);
      if (atomicCompSwap(AT(distances, u), -1, given.distance) == -1) {
        int place = atomicAdd(AT(widths, given.step + 1), 1);
        AT(next, place) = u;
      }
    }
  }
}
