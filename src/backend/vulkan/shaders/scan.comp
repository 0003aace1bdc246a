#version 450
#extension GL_GOOGLE_include_directive : require
// An exclusive scan in two launches. A workgroup owns a stretch of the array, and a thread ITEMS
// adjacent elements of each chunk. The first launch leaves each stretch's total; the second adds up
// the totals before its stretch, and goes on from there. Bound by memory.
#define ARGUMENTS uint count, wide, stretch, totals_only;
#include "common.glsl"

ARRAY(0, IN_AND_OUT, uint, 4, words);
ARRAY(1, IN_AND_OUT, uint64_t, 8, totals);

const uint ITEMS = 8;

shared uint64_t subgroup_totals[MOST_SUBGROUPS];

uint64_t element(uint i) {
  if (i >= given.count)
    return 0UL;
  return packUint2x32(
      uvec2(AT(words, i << given.wide), given.wide != 0 ? AT(words, 2 * i + 1) : 0));
}

// Gives the sum of `mine` over the threads before this one, and its total over all.
uint64_t sum_before(uint64_t mine, out uint64_t total) {
  // In three pieces, so that no carry is lost.
  uvec3 pieces = subgroupExclusiveAdd(uvec3(mine & 0xffff, mine >> 16 & 0xffff, mine >> 32));
  uint64_t before = pieces.x + (uint64_t(pieces.y) << 16) + (uint64_t(pieces.z) << 32);
  barrier();
  if (LANE == WIDTH - 1)
    subgroup_totals[gl_SubgroupID] = before + mine;
  barrier();
  total = 0;
  for (uint other = 0; other < THREADS / WIDTH; other++) {
    before += other == gl_SubgroupID ? total : 0UL;
    total += subgroup_totals[other];
  }
  return before;
}

void main() {
  uint start = GROUP * given.stretch, end = min(start + given.stretch, given.count);
  uint64_t mine = 0, carried;
  if (given.totals_only != 0) {
    for (uint i = start + THREAD; i < end; i += THREADS)
      mine += element(i);
  } else {
    for (uint other = THREAD; other < GROUP; other += THREADS)
      mine += AT(totals, other);
  }
  sum_before(mine, carried);
  if (given.totals_only != 0) {
    if (THREAD == 0)
      AT(totals, GROUP) = carried;
    return;
  }
  for (uint chunk = start; chunk < end; chunk += ITEMS * THREADS) {
    uint first = chunk + THREAD * ITEMS;
    uint64_t before[ITEMS], total;
    mine = 0;
    [[unroll]] for (uint item = 0; item < ITEMS; item++) {
      before[item] = mine;
      mine += element(first + item);
    }
    uint64_t base = carried + sum_before(mine, total);
    carried += total;
    [[unroll]] for (uint item = 0; item < ITEMS; item++) {
      uvec2 sum = unpackUint2x32(base + before[item]);
      if (first + item < end)
        AT(words, (first + item) << given.wide) = sum.x;
      if (first + item < end && given.wide != 0)
        AT(words, 2 * (first + item) + 1) = sum.y;
    }
  }
}
