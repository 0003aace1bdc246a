#version 450
#extension GL_GOOGLE_include_directive : require
// Counts or lists a long row's columns with a bitmap of a window of them. Subgroups take the rows
// of B in turn, and each window begins at the first column beyond the last. Bound by the reads of
// B.
#define OWN_ARGUMENTS uint lists, window, one_window;
#include "spgemm.glsl"

const int NONE = 0x7fffffff;

shared uint bitmap[4096];
shared uint totals[MOST_SUBGROUPS];
shared int beyond;

void mark(int row, int low) {
  int subgroups = int(THREADS / WIDTH), end = AT(A_offsets, row + 1);
  for (int k = AT(A_offsets, row) + int(gl_SubgroupID); k < end; k += int(THREADS)) {
    ivec2 whole = run_of(k + int(LANE) * subgroups, end), run = whole;
    if (given.one_window == 0)
      run = clipped(whole, low, low + min(int(given.window) - 1, NONE - low));
    if (run.y < whole.y)
      atomicMin(beyond, AT(B_columns, run.y));
    FOR_EACH_RUN(run) {
      ivec2 theirs = subgroupShuffle(run, owner);
      for (int p = theirs.x + int(LANE); p < theirs.y; p += int(WIDTH)) {
        uint place = AT(B_columns, p) - low;
        atomicOr(bitmap[place / 32], 1U << place % 32);
      }
    }
  }
}

// Empties the bitmap, of which a thread owns adjacent words, and gives its count of columns.
uint drain(int low, uint target) {
  uint words = given.window / 32 / THREADS, first = THREAD * words, mine = 0, total = 0;
  for (uint word = first; word < first + words; word++)
    mine += bitCount(bitmap[word]);
  uint place = subgroupExclusiveAdd(mine);
  if (LANE == WIDTH - 1)
    totals[gl_SubgroupID] = place + mine;
  barrier();
  for (uint other = 0; other < THREADS / WIDTH; other++) {
    place += other == gl_SubgroupID ? total : 0;
    total += totals[other];
  }
  for (uint word = first; word < first + words; word++) {
    for (uint bits = given.lists != 0 ? bitmap[word] : 0; bits != 0; bits &= bits - 1)
      AT(C_columns, target + place++) = low + int(32 * word) + findLSB(bits);
    bitmap[word] = 0;
  }
  return total;
}

void main() {
  if (GROUP >= given.groups)
    return;
  int row = own_row();
  uint count = given.lists != 0 ? AT(C_offsets, row) : 0;
  for (uint word = THREAD; word < given.window / 32; word += THREADS)
    bitmap[word] = 0;
  for (int low = 0, next; low != NONE; low = next) {
    if (THREAD == 0)
      beyond = NONE;
    barrier();
    mark(row, low);
    barrier();
    next = beyond;
    count += drain(low, count);
  }
  if (given.lists == 0 && THREAD == 0)
    AT(C_offsets, row) = int(count);
}
