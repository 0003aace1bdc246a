#version 450
#extension GL_GOOGLE_include_directive : require
// The sum, product or quotient of two terms (spg_term), as spg_combine_terms in backend/values.h.
// A thread owns an element. Bound by the arithmetic on bits.
#define ARGUMENTS                                                                                  \
  uint count, to_kind, multiplies;                                                                 \
  uint kinds[2], has_positions[2], coefficient_kinds[2],                                           \
      coefficients[8]; // a kind of 0 is an absent array
#include "common.glsl"
#include "kind.glsl"
#include "terms.glsl"

layout(constant_id = 3) const bool DIVIDES = false;

// The output may be the first of the values.
ARRAY(0, writeonly, uint, 4, to_words);
ARRAY(1, writeonly, uint16_t, 2, to_halves);
ARRAY(2, readonly, uint, 4, values0);
ARRAY(3, readonly, uint, 4, values1);
ARRAY(4, readonly, uint, 4, coefficient0);
ARRAY(5, readonly, uint, 4, coefficient1);
ARRAY(6, INPUT, int, 4, positions0);
ARRAY(7, INPUT, int, 4, positions1);

#include "write.glsl"

uint word_at(uint slot, uint i) {
  return slot == 2   ? values0_data[i]
         : slot == 3 ? values1_data[i]
         : slot == 4 ? coefficient0_data[i]
                     : coefficient1_data[i];
}

#include "element.glsl"

uint64_t given_part(uint i) {
  return packUint2x32(uvec2(given.coefficients[2 * i], given.coefficients[2 * i + 1]));
}

void main() {
  uint k = GROUP * THREADS + THREAD;
  if (k >= given.count)
    return;
  u64vec2 result = u64vec2(0);
  bool started = false;
  [[dont_unroll]] for (uint i = 0; i < 2; i++) {
    int position = given.has_positions[i] == 0 ? int(k)
                   : i == 0                    ? AT(positions0, k)
                                               : AT(positions1, k);
    if (given.kinds[i] == 0 || position < 0)
      continue;
    u64vec2 coefficient = given.coefficient_kinds[i] != 0
                              ? element(coefficient0_slot + i, given.coefficient_kinds[i], 0)
                              : u64vec2(given_part(2 * i), given_part(2 * i + 1));
    u64vec2 term = times(coefficient, element(values0_slot + i, given.kinds[i], position));
    if (started && DIVIDES)
      result = over(result, term);
    else if (started && given.multiplies != 0)
      result = times(result, term);
    else
      result = started ? u64vec2(sum_of(result.x, term.x), sum_of(result.y, term.y)) : term;
    started = true;
  }
  [[dont_unroll]] for (uint part = 0, parts = part_count(given.to_kind); part < parts; part++)
    write_part(given.to_kind, k * parts + part,
               narrowed(part == 0 ? result.x : result.y, given.to_kind));
}
