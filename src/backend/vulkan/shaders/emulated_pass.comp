#version 450
#extension GL_GOOGLE_include_directive : require
// A pass in double precision on a device that has none: a vector step, a dot, or both. The
// workgroups stride over the vectors and leave a share of the dot each. A second launch, of one
// workgroup, adds those up. Bound by the arithmetic on bits.
#define ARGUMENTS uint count, step_scalar, dot_scalar;
#include "common.glsl"
#include "emulated.glsl"

const uint ADD_SCALED = 0, SUB_SCALED = 1, SCALE = 2, TIMES = 3; // as spg_vector_op
layout(constant_id = 4) const uint STEP = 0;                     // one of those plus 1, or 0
layout(constant_id = 5) const bool HAS_DOT = false;
layout(constant_id = 6) const bool ADDS_SHARES = false;

// Any of the vectors may be the same.
ARRAY(0, IN_AND_OUT, uint64_t, 8, scalars);
ARRAY(1, IN_AND_OUT, uint64_t, 8, shares);
ARRAY(2, writeonly, uint64_t, 8, result);
ARRAY(3, readonly, uint64_t, 8, first);
ARRAY(4, readonly, uint64_t, 8, second);

shared uint64_t subgroup_sums[MOST_SUBGROUPS];

// Gives the element of the result, or of the second vector if there is no step.
u64vec2 run_step(uint i, u64vec2 multiplier) {
  u64vec2 value = ELEMENT_AT(second, i);
  if (STEP == 0)
    return value;
  value = product(STEP - 1 == TIMES ? ELEMENT_AT(first, i) : multiplier, value);
  if (STEP - 1 <= SUB_SCALED)
    value = plus(ELEMENT_AT(first, i), STEP - 1 == SUB_SCALED ? value ^ SIGN : value);
  AT(result, IS_COMPLEX ? 2 * i : i) = value.x;
  if (IS_COMPLEX)
    AT(result, 2 * i + 1) = value.y;
  return value;
}

uint64_t square_of(u64vec2 value) {
  uint64_t square = product_of(value.x, value.x);
  return IS_COMPLEX ? sum_of(square, product_of(value.y, value.y)) : square;
}

void main() {
  uint at = 2 * given.step_scalar, count = AT(scalars, 0) == 0 ? given.count : 0;
  u64vec2 multiplier = u64vec2(AT(scalars, at), AT(scalars, at + 1)), sum = u64vec2(0);
  [[dont_unroll]] for (uint i = GROUP * THREADS + THREAD; i < count; i += given.groups * THREADS) {
    u64vec2 value = ADDS_SHARES ? u64vec2(AT(shares, i), 0) : run_step(i, multiplier);
    if (HAS_DOT)
      sum.x = sum_of(sum.x, ADDS_SHARES ? value.x : square_of(value));
  }
  if (!HAS_DOT)
    return;
  sum = sum_lanes(sum, WIDTH);
  if (LANE == 0)
    subgroup_sums[gl_SubgroupID] = sum.x;
  barrier();
  if (THREAD > 0 || count == 0)
    return;
  [[dont_unroll]] for (uint subgroup = 1; subgroup < THREADS / WIDTH; subgroup++)
    sum.x = sum_of(sum.x, subgroup_sums[subgroup]);
  if (!ADDS_SHARES) {
    AT(shares, GROUP) = sum.x;
    return;
  }
  AT(scalars, 2 * given.dot_scalar) = sum.x;
  AT(scalars, 2 * given.dot_scalar + 1) = 0;
}
