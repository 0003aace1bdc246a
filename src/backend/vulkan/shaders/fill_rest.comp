#version 450
#extension GL_GOOGLE_include_directive : require
// `count` entries in `limit` rows of CSR. See fill.glsl.
#include "fill.glsl"

ARRAY(7, INPUT, int, 4, offsets);
ARRAY(8, INPUT, int, 4, columns);
ARRAY(9, INPUT, int, 4, targets);

void main() {
  uint k = GROUP * THREADS + THREAD;
  if (k >= given.count)
    return;
  int row = 0;
  BISECT(row, given.limit, AT(offsets, middle + 1) <= k);
  fill_slot(AT(targets, row), AT(columns, k), int(k) - AT(offsets, row), k);
}
