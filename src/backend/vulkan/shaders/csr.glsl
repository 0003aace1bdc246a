// Reading CSR in place.
#define PRODUCT_ARGUMENTS int rows, base, lane_bits, parts;
#include "product.glsl"

layout(constant_id = 4) const bool INDIRECT = false; // entry k has values[positions[k]]

ARRAY(7, INPUT, int, 4, offsets);
ARRAY(8, INPUT, int, 4, columns);
ARRAY(9, INPUT, int, 4, positions);
ARRAY(10, INPUT, int, 4, targets);
ARRAY(11, INPUT, int, 4, cuts); // a row and an entry for each part
ARRAY(12, IN_AND_OUT, real, REAL_BYTES, shares);
ARRAY(13, INPUT, int, 4, order);

const int PART_CAPACITY = 1024, PART_STEPS = 960; // as in backend/gpu_schedule.h

int start_of(int row) {
  return AT(offsets, row) - given.base;
}

int target_of(int row) {
  return has(HAS_TARGETS) ? AT(targets, row) : row;
}

// The products of the entries first, first + stride and so on, of which those `remaining` or more
// past `first` count as zero. For those it loads the entry before them, which must exist, so that
// each round of loads is issued whole and without branches. The shader defines ITEMS.
void multiply(int first, int stride, int remaining, out T products[ITEMS]) {
  int column[ITEMS], position[ITEMS];
  T value[ITEMS];
  [[unroll]] for (int i = 0; i < ITEMS; i++) {
    int k = first + min(i * stride, remaining - 1);
    column[i] = AT(columns, k);
    position[i] = INDIRECT ? AT(positions, k) : 0;
    value[i] = INDIRECT ? T(0) : value_at(k);
  }
  [[unroll]] for (int i = 0; i < ITEMS; i++) {
    products[i] = LOAD(x, column[i] - given.base);
    value[i] = INDIRECT ? value_at(position[i]) : value[i];
  }
  [[unroll]] for (int i = 0; i < ITEMS; i++)
    products[i] = i * stride < remaining ? times(value[i], products[i]) : T(0);
}
