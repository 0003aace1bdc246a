// Vectors in double precision on a device that has none. An element is the bits of its two parts.
#include "kind.glsl"
#include "terms.glsl"

layout(constant_id = 3) const bool IS_COMPLEX = false;

#define ELEMENT_AT(name, i)                                                                        \
  (IS_COMPLEX ? u64vec2(AT(name, 2 * (i)), AT(name, 2 * (i) + 1)) : u64vec2(AT(name, i), 0))

u64vec2 plus(u64vec2 a, u64vec2 b) {
  return u64vec2(sum_of(a.x, b.x), IS_COMPLEX ? sum_of(a.y, b.y) : 0UL);
}

u64vec2 product(u64vec2 a, u64vec2 b) {
  return IS_COMPLEX ? times(a, b) : u64vec2(product_of(a.x, b.x), 0);
}

// Each aligned run of `lanes` lanes gets its total. The whole subgroup must call it.
u64vec2 sum_lanes(u64vec2 sum, uint lanes) {
  [[dont_unroll]] for (uint distance = lanes / 2; distance > 0; distance /= 2) {
    uvec4 other = subgroupShuffleXor(uvec4(unpackUint2x32(sum.x), unpackUint2x32(sum.y)), distance);
    sum = plus(sum, u64vec2(packUint2x32(other.xy), packUint2x32(other.zw)));
  }
  return sum;
}
