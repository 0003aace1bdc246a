#version 450
#extension GL_GOOGLE_include_directive : require
// Sliced ELL. A thread owns a row, so a slice's threads read adjacent memory. Bound by memory.
#define PRODUCT_ARGUMENTS int rows, base, height;
#include "product.glsl"

ARRAY(7, INPUT, int, 4, offsets);
ARRAY(8, INPUT, int, 4, columns);

const int ITEMS = 4;

void main() {
  uint row = GROUP * THREADS + THREAD, slice = row / given.height;
  if (row >= given.rows)
    return;
  uint end = AT(offsets, slice + 1) - given.base;
  T sum = T(0);
  for (uint first = AT(offsets, slice) - given.base + row % given.height; first < end;
       first += ITEMS * given.height) {
    int column[ITEMS];
    T value[ITEMS], element[ITEMS];
    [[unroll]] for (uint i = 0, k = first; i < ITEMS; i++, k += given.height) {
      column[i] = k < end ? AT(columns, k) - given.base : -1;
      value[i] = k < end ? value_at(k) : T(0);
    }
    [[unroll]] for (int i = 0; i < ITEMS; i++)
      element[i] = column[i] >= 0 ? LOAD(x, column[i]) : T(0);
    [[unroll]] for (int i = 0; i < ITEMS; i++)
      sum += column[i] >= 0 ? times(value[i], element[i]) : T(0);
  }
  update(row, sum);
}
