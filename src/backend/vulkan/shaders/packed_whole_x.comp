#version 450
#extension GL_GOOGLE_include_directive : require
// Tiles that index the whole of a short x. A workgroup owns a tile, and a thread ROWS of its lines,
// so that many loads are in flight. It takes no shared memory, which leaves the nearest cache to x.
// Bound by the reads of x.
#define PRODUCT_ARGUMENTS uint rows, cols;
#include "product.glsl"

layout(constant_id = 4) const uint ROWS = 4;

const bool INDEXES_WHOLE_X = true;
const uint MOST_ROWS = 4, STEPS = 3; // the second of each line at a time

#include "padding.glsl"
#include "tiles.glsl"

// Past the end of a line it loads the first slot of all, since loads in branches wait for each
// other.
void add_steps(Line lines[MOST_ROWS], uint first, inout T sums[MOST_ROWS]) {
  uint index[STEPS][MOST_ROWS];
  T value[STEPS][MOST_ROWS];
  [[unroll]] for (uint i = 0; i < STEPS; i++) [[unroll]]
    for (uint r = 0; r < ROWS; r++) {
      bool exists = first + i < lines[r].steps;
      index[i][r] = uint(AT(indices, exists ? lines[r].first_index + (first + i) * SLICE_ROWS : 0));
      value[i][r] = value_at(exists ? lines[r].first_value + (first + i) * SLICE_ROWS : 0);
    }
  [[unroll]] for (uint i = 0; i < STEPS; i++) [[unroll]]
    for (uint r = 0; r < ROWS; r++) {
      T next = add_slot(sums[r], value[i][r], LOAD(x, max(index[i][r], 1) - 1));
      sums[r] = first + i < lines[r].steps ? next : sums[r];
    }
}

void main() {
  if (GROUP >= given.groups)
    return;
  Tile tile = tile_at(GROUP);
  Line lines[MOST_ROWS];
  T sums[] = {T(0), T(0), T(0), T(0)};
  uint steps = 0;
  [[unroll]] for (uint r = 0; r < ROWS; r++) {
    lines[r] = line_at(GROUP, tile, THREAD + r * THREADS);
    steps = max(steps, lines[r].steps);
  }
  [[dont_unroll]] for (uint first = 0; first < steps; first += STEPS)
    add_steps(lines, first, sums);
  [[unroll]] for (uint r = 0; r < ROWS; r++)
    if (GROUP * TILE_ROWS + lines[r].row < given.rows)
      update(GROUP * TILE_ROWS + lines[r].row, sums[r]);
  finish_dots();
}
