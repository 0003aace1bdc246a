#version 450
#extension GL_GOOGLE_include_directive : require
// A workgroup owns a tile. For the diagonals a thread owns rows, so values, x and y are all read side
// by side. For the slices a thread owns a line; their sums return to the rows' order through shared
// memory. Bound by memory, if enough tiles are in flight to cover the chain of loads that each begins
// with.
#define PRODUCT_ARGUMENTS uint rows, cols;
#include "product.glsl"
#include "tiles.glsl"

layout(constant_id = 4) const bool HAS_DIAGONALS = true;
layout(constant_id = 5) const bool HAS_SLICES = true;
layout(constant_id = 6) const uint STAGED = 1; // elements of x
layout(constant_id = 7) const uint ITEMS = 8;  // values that a thread has in flight

const uint MOST_ITEMS = 12;

shared T staged[STAGED];
shared T sums[TILE_ROWS];

bool is_padding(T value) {
#if DOUBLE
  return unpackDouble2x32(value.x) == uvec2(0, 0x80000000);
#else
  return floatBitsToUint(value.x) == 0x80000000;
#endif
}

T add_slot(T sum, T value, T element) {
  return is_padding(value) ? sum : sum + times(value, element);
}

T sum_diagonals(Tile tile, uint place) {
  uint row = GROUP * TILE_ROWS + place;
  T sum = T(0);
  [[dont_unroll]] for (uint first = 0; first < tile.diagonal_count; first += ITEMS) {
    T value[MOST_ITEMS], element[MOST_ITEMS];
    [[unroll]] for (uint i = 0, d = first; i < ITEMS; i++, d++)
      value[i] = d < tile.diagonal_count ? value_at(tile.diagonal_values + d * TILE_ROWS + place) : T(0);
    // A column outside the matrix has padding, so any x will do.
    [[unroll]] for (uint i = 0, d = first; i < ITEMS; i++, d++) {
      uint diagonal = AT(diagonals, tile.first_diagonal + min(d, tile.diagonal_count - 1));
      element[i] = LOAD(x, min(row + diagonal, given.cols - 1));
    }
    [[unroll]] for (uint i = 0, d = first; i < ITEMS; i++, d++)
      sum = d < tile.diagonal_count ? add_slot(sum, value[i], element[i]) : sum;
  }
  return sum;
}

// Columns past the last meet only padding.
void stage(Tile tile) {
  const uint BATCH = 4;
  uint width = tile.run << segment_bits(tile.run), count = tile.segment_count * width;
  uint reciprocal = (1 << 20) / width + 1; // exact for all that can be staged
  if (THREAD < width)
    staged[THREAD] = T(0);
  [[dont_unroll]] for (uint first = THREAD; first < count; first += BATCH * THREADS) {
    uint column[BATCH];
    T element[BATCH];
    [[unroll]] for (uint b = 0; b < BATCH; b++) {
      uint i = min(first + b * THREADS, count - 1), segment = i * reciprocal >> 20;
      column[b] = AT(segments, tile.first_segment + segment) + i - segment * width;
    }
    [[unroll]] for (uint b = 0; b < BATCH; b++)
      element[b] = LOAD(x, min(column[b], given.cols - 1));
    [[unroll]] for (uint b = 0; b < BATCH; b++)
      if (first + b * THREADS < count)
        staged[width + first + b * THREADS] = element[b];
  }
}

// Steps past a line's end are zeros, and meet the staged zeros.
T sum_single_columns(Line line) {
  T sum = T(0);
  [[dont_unroll]] for (uint first = 0; first < line.steps; first += ITEMS) {
    uint index[MOST_ITEMS];
    T value[MOST_ITEMS];
    [[unroll]] for (uint i = 0, step = first; i < ITEMS; i++, step++) {
      index[i] = step < line.steps ? uint(AT(indices, line.first_index + step * SLICE_ROWS)) : 0;
      value[i] = step < line.steps ? value_at(line.first_value + step * SLICE_ROWS) : T(0);
    }
    [[unroll]] for (uint i = 0; i < ITEMS; i++)
      sum += times(value[i], staged[index[i]]);
  }
  return sum;
}

// Only a longer run can have padding beside real columns.
T sum_runs(Line line, uint run) {
  const uint STEPS = (ITEMS + LONGEST_RUN - 1) / LONGEST_RUN;
  T sum = T(0);
  [[dont_unroll]] for (uint first = 0; first < line.steps; first += STEPS) {
    uint index[MOST_ITEMS / LONGEST_RUN];
    T value[MOST_ITEMS];
    [[unroll]] for (uint i = 0, step = first; i < STEPS; i++, step++) {
      index[i] = step < line.steps ? uint(AT(indices, line.first_index + step * SLICE_ROWS)) : 0;
      [[unroll]] for (uint j = 0; j < LONGEST_RUN; j++)
        value[i * LONGEST_RUN + j] = step < line.steps && j < run
                                         ? value_at(line.first_value + (step * run + j) * SLICE_ROWS)
                                         : T(0);
    }
    [[unroll]] for (uint i = 0; i < STEPS; i++)
      [[unroll]] for (uint j = 0; j < LONGEST_RUN; j++)
        if (j < run)
          sum = add_slot(sum, value[i * LONGEST_RUN + j], staged[index[i] * run + j]);
  }
  return sum;
}

// Slices get narrower, so a thread takes them from both ends in turn.
void sum_slices(Tile tile) {
  Line line = line_at(GROUP, tile, THREAD);
  stage(tile);
  barrier();
  [[dont_unroll]] for (uint turn = 0; tile.segment_count > 0 && turn < TILE_ROWS / THREADS; turn++) {
    if (turn > 0)
      line = line_at(GROUP, tile, turn * THREADS + (THREAD ^ turn % 2 * (THREADS - SLICE_ROWS)));
    sums[line.row] = tile.run == 1 ? sum_single_columns(line) : sum_runs(line, tile.run);
  }
  barrier();
}

void main() {
  if (GROUP >= given.groups)
    return;
  Tile tile = tile_at(GROUP);
  if (HAS_SLICES)
    sum_slices(tile);
  [[dont_unroll]] for (uint place = THREAD; place < TILE_ROWS; place += THREADS) {
    T sum = HAS_DIAGONALS ? sum_diagonals(tile, place) : T(0);
    if (HAS_SLICES && tile.segment_count > 0)
      sum += sums[place];
    if (GROUP * TILE_ROWS + place < given.rows)
      update(GROUP * TILE_ROWS + place, sum);
  }
}
