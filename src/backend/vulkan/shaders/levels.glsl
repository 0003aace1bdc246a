// The main function of a shader that goes through rows level by level (spg_levels). A launch has
// one level, or else one workgroup for each column. The shader defines LEVEL_ARGUMENTS, includes
// this in place of common.glsl, and defines take_level. Its own arrays are numbered from 2.
#define ARGUMENTS                                                                                  \
  int first_level, end_level, groups_a_column;                                                     \
  LEVEL_ARGUMENTS
#include "common.glsl"
#include "number.glsl"

ARRAY(0, INPUT, int, 4, order);
ARRAY(1, INPUT, int, 4, level_starts);

// For the places from `first` up to `end`. This is thread `thread` of the column's `threads`.
void take_level(int column, int first, int end, int thread, int threads);

void main() {
  if (GROUP >= given.groups)
    return;
  int thread = int(GROUP % given.groups_a_column * THREADS + THREAD);
  [[dont_unroll]] for (int level = given.first_level; level < given.end_level; level++) {
    take_level(int(GROUP) / given.groups_a_column, AT(level_starts, level),
               AT(level_starts, level + 1), thread, given.groups_a_column * int(THREADS));
    memoryBarrierBuffer();
    barrier();
  }
}
