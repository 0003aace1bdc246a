// A pass's scalars and its workgroups' shares of the dots. In memory they are always complex
// doubles. Shaders compute with them as `Scalar`, which is in single precision unless DOUBLE_SUMS
// is set.
#include "bits.glsl"

ARRAY(0, IN_AND_OUT, uint64_t, 8, scalars);

// A sweep leaves a copy of the scalars, and then its shares: by dot, and then by workgroup.
const uint SCALARS = 48, DOTS = 3, STOP = 0;

#if DOUBLE_SUMS
#define Scalar dvec2
#define ScalarPart double

Scalar scalar_from(u64vec2 bits) {
  return uint64BitsToDouble(bits);
}

u64vec2 bits_of(Scalar value) {
  return doubleBitsToUint64(value);
}
#else
#define Scalar vec2
#define ScalarPart float

Scalar scalar_from(u64vec2 bits) {
  return Scalar(to_float(bits.x), to_float(bits.y));
}

u64vec2 bits_of(Scalar value) {
  return u64vec2(from_float(value.x), from_float(value.y));
}
#endif

#define BITS_AT(name, i) u64vec2(AT(name, 2 * (i)), AT(name, 2 * (i) + 1))
#define SET_BITS(name, i, bits) AT(name, 2 * (i)) = (bits).x, AT(name, 2 * (i) + 1) = (bits).y

shared Scalar subgroup_sums[DOTS][MOST_SUBGROUPS];

// After a barrier, this adds up what the subgroups left in subgroup_sums.
Scalar workgroup_sum(uint dot) {
  Scalar sum = Scalar(0);
  for (uint subgroup = 0; subgroup < THREADS / WIDTH; subgroup++)
    sum += subgroup_sums[dot][subgroup];
  return sum;
}
