#version 450
#extension GL_GOOGLE_include_directive : require
// One 8-bit digit of a stable radix sort, in two launches with a scan between them. A workgroup
// owns a tile of keys, and each of its subgroups a stretch of that. The first launch counts the
// tile's digits. The second finds where each subgroup's keys of each digit begin, and the subgroup
// moves them there in order. Bound by the scattered writes.
#define ARGUMENTS uint count, wide, low_bit, tile_keys, counts_only;
#include "common.glsl"

ARRAY(0, INPUT, uint, 4, keys);
ARRAY(1, INPUT, uint, 4, payloads);
ARRAY(2, OUTPUT, uint, 4, sorted_keys);
ARRAY(3, OUTPUT, uint, 4, sorted_payloads);
ARRAY(4, IN_AND_OUT, uint, 4, counts); // by digit, and then by tile

const uint DIGIT_BITS = 8, DIGITS = 256, MOST_STRETCHES = 8;

shared uint places[MOST_STRETCHES][DIGITS];

uint digit_of(uint i) {
  return AT(keys, (i << given.wide) + given.low_bit / 32) >> given.low_bit % 32 & DIGITS - 1;
}

void move_in_order(uint i) {
  bool inside = i < given.count;
  uint digit = inside ? digit_of(i) : 0;
  uvec4 alike = subgroupBallot(inside);
  [[unroll]] for (uint bit = 0; bit < DIGIT_BITS; bit++) {
    bool set = (digit >> bit & 1) != 0;
    alike &= subgroupBallot(set) ^ (set ? 0 : ~0U);
  }
  uint rank = subgroupBallotExclusiveBitCount(alike), place = places[gl_SubgroupID][digit] + rank;
  subgroupBarrier();
  if (inside && rank + 1 == subgroupBallotBitCount(alike))
    places[gl_SubgroupID][digit] = place + 1;
  subgroupBarrier();
  if (!inside)
    return;
  AT(sorted_payloads, place) = AT(payloads, i);
  AT(sorted_keys, place << given.wide) = AT(keys, i << given.wide);
  if (given.wide != 0)
    AT(sorted_keys, 2 * place + 1) = AT(keys, 2 * i + 1);
}

void main() {
  if (GROUP >= given.groups)
    return;
  uint stretches = THREADS / WIDTH, stretch = given.tile_keys / stretches;
  uint start = GROUP * given.tile_keys + gl_SubgroupID * stretch;
  uint end = min(start + stretch, given.count);
  for (uint digit = LANE; digit < DIGITS; digit += WIDTH)
    places[gl_SubgroupID][digit] = 0;
  barrier();
  for (uint i = start + LANE; i < end; i += WIDTH)
    atomicAdd(places[gl_SubgroupID][digit_of(i)], 1);
  barrier();
  for (uint digit = THREAD; digit < DIGITS; digit += THREADS) {
    uint place = given.counts_only != 0 ? 0 : AT(counts, digit * given.groups + GROUP);
    for (uint other = 0; other < stretches; other++) {
      uint theirs = places[other][digit];
      places[other][digit] = place;
      place += theirs;
    }
    if (given.counts_only != 0)
      AT(counts, digit * given.groups + GROUP) = place;
  }
  barrier();
  // All subgroups take as many rounds as the first, since lavapipe stops them all at any one's
  // barrier.
  uint longest = given.counts_only != 0 ? 0 : min(stretch, given.count - GROUP * given.tile_keys);
  for (uint first = 0; first < longest; first += WIDTH)
    move_in_order(start + first + LANE);
}
