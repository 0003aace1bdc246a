#version 450
#extension GL_GOOGLE_include_directive : require
// A workgroup owns a tile. For the diagonals a thread owns a row, so values, x and y are all read
// side by side. For the slices a thread owns a line; their sums return to the rows' order through
// shared memory. Bound by memory, if enough tiles are in flight to cover the chain of loads that
// each begins with; and it is shared memory that limits those.
//
// Past the end of its work a thread loads the last item again. Loads in branches wait for each
// other.
#define PRODUCT_ARGUMENTS uint rows, cols;
#include "product.glsl"

layout(constant_id = 4) const bool HAS_DIAGONALS = true;
layout(constant_id = 5) const bool HAS_SLICES = true;
layout(constant_id = 6) const bool HAS_LONG_RUNS = true;
layout(constant_id = 7) const uint STAGED = 256; // elements of x, and at least a tile's rows
layout(constant_id = 8) const uint ITEMS = 8;    // values that a thread has in flight

const bool INDEXES_WHOLE_X = false;

#include "padding.glsl"
#include "tiles.glsl"

const uint MOST_ITEMS = 16;

shared T staged[STAGED];

T sum_diagonals(Tile tile, uint row) {
  T sum = T(0);
  [[dont_unroll]] for (uint first = 0; first < tile.diagonal_count; first += ITEMS) {
    T value[MOST_ITEMS], element[MOST_ITEMS];
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
      uint d = min(first + i, tile.diagonal_count - 1);
      value[i] = value_at(tile.diagonal_values + d * TILE_ROWS + THREAD);
    }
    // A column outside the matrix has padding, so any x will do.
    [[unroll]] for (uint i = 0; i < ITEMS; i++) {
      uint d = min(first + i, tile.diagonal_count - 1);
      element[i] = LOAD(x, min(row + AT(diagonals, tile.first_diagonal + d), given.cols - 1));
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
      sum = first + i < tile.diagonal_count ? add_slot(sum, value[i], element[i]) : sum;
  }
  return sum;
}

// Columns past the last meet only padding.
void stage(Tile tile, uint run) {
  const uint ITEMS_AHEAD = 4;
  uint width = run << segment_bits(run), count = tile.segment_count * width;
  if (THREAD < width)
    staged[THREAD] = T(0);
  [[dont_unroll]] for (uint first = THREAD; first < count; first += ITEMS_AHEAD * TILE_ROWS) {
    uint column[ITEMS_AHEAD];
    T element[ITEMS_AHEAD];
    [[unroll]] for (uint b = 0; b < ITEMS_AHEAD; b++) {
      uint i = min(first + b * TILE_ROWS, count - 1);
      column[b] = AT(segments, tile.first_segment + i / width) + i % width;
    }
    [[unroll]] for (uint b = 0; b < ITEMS_AHEAD; b++)
      element[b] = LOAD(x, min(column[b], given.cols - 1));
    [[unroll]] for (uint b = 0; b < ITEMS_AHEAD; b++)
      if (first + b * TILE_ROWS < count)
        staged[width + first + b * TILE_ROWS] = element[b];
  }
}

// Single columns that are padding meet the staged zeros. A longer run can have it beside real
// columns.
T sum_line(Line line, uint run) {
  uint steps = (ITEMS + run - 1) / run;
  T sum = T(0);
  [[dont_unroll]] for (uint first = 0; first < line.steps; first += steps) {
    uint index[MOST_ITEMS];
    T value[MOST_ITEMS];
    [[unroll]] for (uint i = 0; i < steps; i++) {
      uint step = min(first + i, line.steps - 1);
      index[i] = uint(AT(indices, line.first_index + step * SLICE_ROWS));
      [[unroll]] for (uint j = 0; j < run; j++)
        value[i * run + j] = value_at(line.first_value + (step * run + j) * SLICE_ROWS);
    }
    [[unroll]] for (uint i = 0; i < steps; i++) [[unroll]]
      for (uint j = 0; j < run; j++) {
        T element = staged[index[i] * run + j];
        T next =
            run == 1 ? sum + times(value[i], element) : add_slot(sum, value[i * run + j], element);
        sum = first + i < line.steps ? next : sum;
      }
  }
  return sum;
}

// The sum for this thread's own row. Every call gives `run` as a constant.
T sum_slices(Tile tile, uint run) {
  Line line = line_at(GROUP, tile, THREAD);
  stage(tile, run);
  barrier();
  T sum = sum_line(line, run);
  barrier();
  staged[line.row] = sum;
  barrier();
  return staged[THREAD];
}

void main() {
  if (GROUP >= given.groups)
    return;
  Tile tile = tile_at(GROUP);
  uint row = GROUP * TILE_ROWS + THREAD;
  T sum = !HAS_SLICES || !has_slices(tile)  ? T(0)
          : !HAS_LONG_RUNS || tile.run == 1 ? sum_slices(tile, 1)
          : tile.run == 2                   ? sum_slices(tile, 2)
          : tile.run == 3                   ? sum_slices(tile, 3)
                                            : sum_slices(tile, 4);
  if (HAS_DIAGONALS)
    sum += sum_diagonals(tile, row);
  if (row < given.rows)
    update(row, sum);
  finish_dots();
}
