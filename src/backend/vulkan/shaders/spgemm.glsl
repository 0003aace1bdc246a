// What the passes of a sparse product share (backend/spgemm.h). A workgroup owns a row of C. A
// subgroup takes the rows of B one after another, so that its lanes never meet in a column.
#define ARGUMENTS                                                                                  \
  uint first_row, has_list;                                                                        \
  OWN_ARGUMENTS
#include "common.glsl"

ARRAY(0, readonly, int, 4, A_offsets);
ARRAY(1, readonly, int, 4, A_columns);
ARRAY(2, readonly, int, 4, B_offsets);
ARRAY(3, readonly, int, 4, B_columns);
ARRAY(4, IN_AND_OUT, int, 4, C_offsets);
ARRAY(5, IN_AND_OUT, int, 4, C_columns);
ARRAY(6, INPUT, int, 4, list);

int own_row() {
  uint i = given.first_row + GROUP;
  return given.has_list != 0 ? AT(list, i) : int(i);
}

// The entries of B that A's entry k multiplies; none if k is not below `end`.
ivec2 run_of(int k, int end) {
  if (k >= end)
    return ivec2(0);
  int inner = AT(A_columns, k);
  return ivec2(AT(B_offsets, inner), AT(B_offsets, inner + 1));
}

// Those of them in the columns from `low` to `high`.
ivec2 clipped(ivec2 run, int low, int high) {
  int from = run.x;
  BISECT(from, run.y, AT(B_columns, middle) < low);
  int to = from;
  BISECT(to, run.y, AT(B_columns, middle) <= high);
  return ivec2(from, to);
}

// Runs what follows for each lane whose run has entries, in order. `owner` is that lane.
#define FOR_EACH_RUN(run)                                                                          \
  for (uint owner = first_lane(run.x < run.y); owner < WIDTH;                                      \
       owner = first_lane(run.x < run.y && LANE > owner))
