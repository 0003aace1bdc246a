#version 450
#extension GL_GOOGLE_include_directive : require
// The steps of multigrid's set-up (spg_coarsening_step_fn). Their source is shared with the other
// back ends, and says how each is mapped.
#define ARGUMENTS                                                                                  \
  int items, rows, level, block, vector_count, has_vectors, links_all, round, most_aggregates,     \
      lanes;
#include "common.glsl"

#include "number.glsl"

#include "../../coarsening_layout.h"

layout(constant_id = 3) const int STEP = 0;

ARRAY(0, INPUT, int, 4, offsets);
ARRAY(1, INPUT, int, 4, columns);
ARRAY(2, IN_AND_OUT, real, REAL_BYTES, values);
ARRAY(3, IN_AND_OUT, int, 4, new_offsets);
ARRAY(4, IN_AND_OUT, int, 4, new_columns);
ARRAY(5, IN_AND_OUT, real, REAL_BYTES, new_values);
ARRAY(6, IN_AND_OUT, real, REAL_BYTES, scales);
ARRAY(7, INPUT, real, REAL_BYTES, masses);
ARRAY(8, INPUT, real, REAL_BYTES, vectors);
ARRAY(9, IN_AND_OUT, real, REAL_BYTES, strongest);
ARRAY(10, EXCHANGED, real, REAL_BYTES, results);
ARRAY(11, IN_AND_OUT, int, 4, links);
ARRAY(12, IN_AND_OUT, int, 4, states);
ARRAY(13, IN_AND_OUT, int, 4, new_states);
ARRAY(14, INPUT, int, 4, aggregates);
ARRAY(15, IN_AND_OUT, int, 4, findings);

#define uint32_t uint
#define Job int // a shader's arrays and arguments are global
#define FUNCTION
#define UNROLLED_FOR [[unroll]] for
#define GIVEN(name) given.name
#define REAL real
#define SIGNED int
#define UNSIGNED uint
#define EPSILON real(REAL_BYTES == 8 ? 2.220446e-16 : 1.1920929e-7)
#define ABS abs
#define SQRT sqrt
#define EXPONENT(x) int(log2(float(x)))
#define MIN min
#define MAX max
#define LANES given.lanes
#define SUM_LANES(x) sum_lanes(x, uint(LANES))
#define PEEK(place) (place)
#define ATOMIC_ADD atomicAdd
#define ATOMIC_MAX atomicMax

#define DEFINE_MAX_LANES(type)                                                                     \
  type MAX_LANES(type value) {                                                                     \
    for (uint distance = uint(LANES) / 2; distance > 0; distance /= 2)                             \
      value = max(value, subgroupShuffleXor(value, distance));                                     \
    return value;                                                                                  \
  }
DEFINE_MAX_LANES(int)
DEFINE_MAX_LANES(real)

void MEET() {
  groupMemoryBarrier();
  barrier();
}

#include "../../coarsening_steps.inc"

void main() {
  if (GROUP >= given.groups)
    return;
  uint lanes = uint(LANES), item = GROUP * (THREADS / lanes) + THREAD / lanes;
  int lane = int(THREAD % lanes);
  bool exists = item < uint(given.items);
  if (STEP == SPG_INVERT_MATRIX)
    invert_matrix(0, int(THREAD), int(THREADS));
  else
    run_for_item(0, STEP, exists ? int(item) : given.items - 1, lane, exists);
}
