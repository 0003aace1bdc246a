#version 450
#extension GL_GOOGLE_include_directive : require
// Counts or lists a row's columns with a hash table in shared memory. The workgroup is one
// subgroup. Bound by that memory's latency.
#define OWN_ARGUMENTS uint lists;
#include "spgemm.glsl"

layout(constant_id = 3) const uint CAPACITY = 512;
layout(constant_id = 4) const uint SLOTS = 1024; // more than CAPACITY + WIDTH

const int EMPTY = -1;

shared int table[SLOTS];
shared int found[CAPACITY];

// True if the column was not there.
bool insert(int column) {
  uint slot = uint(column) * 0x9e3779b1U >> (32 - findMSB(SLOTS));
  int there;
  while (there = atomicCompSwap(table[slot], EMPTY, column), there != EMPTY && there != column)
    slot = (slot + 1) % SLOTS;
  return there == EMPTY;
}

// Stops once it is past the capacity.
uint find_columns(int row) {
  uint count = 0;
  int end = AT(A_offsets, row + 1);
  for (int k = AT(A_offsets, row); k < end && count <= CAPACITY; k += int(WIDTH)) {
    ivec2 run = run_of(k + int(LANE), end);
    FOR_EACH_RUN(run) {
      ivec2 theirs = subgroupShuffle(run, owner);
      for (int start = theirs.x; start < theirs.y && count <= CAPACITY; start += int(WIDTH)) {
        int p = start + int(LANE), column = p < theirs.y ? AT(B_columns, p) : EMPTY;
        uvec4 news = subgroupBallot(column != EMPTY && insert(column));
        uint place = count + subgroupBallotExclusiveBitCount(news);
        if (given.lists != 0 && subgroupBallotBitExtract(news, LANE))
          found[place] = column;
        count += subgroupBallotBitCount(news);
      }
    }
  }
  return count;
}

// A bitonic network whose comparisons all point one way, so that the list needs no padding.
void sort_found(uint count) {
  for (uint half_size = 1; half_size < count; half_size *= 2)
    for (uint gap = half_size; gap > 0; gap /= 2) {
      barrier();
      for (uint pair = LANE, low; low = 2 * pair - (pair & (gap - 1)), low < count; pair += WIDTH) {
        uint high = gap == half_size ? low ^ (2 * gap - 1) : low + gap;
        if (high < count) {
          int a = found[low], b = found[high];
          found[low] = min(a, b);
          found[high] = max(a, b);
        }
      }
    }
  barrier();
}

void main() {
  if (GROUP >= given.groups)
    return;
  int row = own_row();
  for (uint slot = LANE; slot < SLOTS; slot += WIDTH)
    table[slot] = EMPTY;
  barrier();
  uint count = find_columns(row);
  if (given.lists == 0) {
    if (LANE == 0)
      AT(C_offsets, row) = count <= CAPACITY ? int(count) : -1;
    return;
  }
  sort_found(count);
  for (uint j = LANE; j < count; j += WIDTH)
    AT(C_columns, AT(C_offsets, row) + j) = found[j];
}
