#version 450
#extension GL_GOOGLE_include_directive : require
// Replaces values with their softmax (spg_normalize_fn). A group of lanes owns a segment. Bound by
// the arithmetic on bits.
#define ARGUMENTS uint lane_bits, segments[5], kind, has_owners;
#include "common.glsl"
#include "kind.glsl"

#include "doubles.glsl"
#include "segments.glsl"

// The first two are the same array.
ARRAY(1, , uint, 4, to_words);
ARRAY(2, , uint16_t, 2, to_halves);
ARRAY(3, INPUT, int, 4, owners);
ARRAY(4, INPUT, uint64_t, 8, partials);

#include "write.glsl"

uint64_t value_at(uint k) {
  uint bytes = part_bytes(given.kind);
  uint64_t part = bytes == 2   ? uint64_t(uint(AT(to_halves, k)))
                  : bytes == 4 ? uint64_t(AT(to_words, k))
                               : packUint2x32(uvec2(AT(to_words, 2 * k), AT(to_words, 2 * k + 1)));
  return widened(part, given.kind);
}

void main() {
  Share own = own_share();
  if (own.first >= own.end)
    return;
  uint line = given.has_owners != 0 ? AT(owners, own.segment) : own.segment;
  uint64_t greatest = AT(partials, 3 * line), sum = AT(partials, 3 * line + 1);
  [[dont_unroll]] for (uint k = own.first; k < own.end; k += own.step) {
    uint64_t share = quotient_of(exp(sum_of(value_at(k), greatest ^ SIGN)), sum);
    write_part(given.kind, k, narrowed(share, given.kind));
  }
}
