#version 450
#extension GL_GOOGLE_include_directive : require
// Each workgroup leaves the least, greatest and sum of expr(i) over its chunks. See expr.glsl.
#define ARGUMENTS uint step_count, count;
#include "common.glsl"
#include "kind.glsl"

#include "expr.glsl"

ARRAY(0, OUTPUT, int64_t, 8, summaries);

shared i64vec3 found[256];

i64vec3 merged(i64vec3 a, i64vec3 b) {
  return i64vec3(min(a.x, b.x), max(a.y, b.y), a.z + b.z);
}

void main() {
  i64vec3 mine = i64vec3(int64_t(~SIGN), int64_t(SIGN), 0);
  for (uint chunk = GROUP; chunk <= (given.count - 1) / (4 * THREADS); chunk += given.groups) {
    uvec4 i = positions_in(chunk);
    i64vec4 values = run(i);
    [[unroll]] for (int item = 0; item < 4; item++)
      mine = i[item] < given.count ? merged(mine, i64vec3(values[item])) : mine;
  }
  found[THREAD] = mine;
  for (uint left = THREADS / 4; left > 0; left /= 4) {
    barrier();
    for (uint quarter = 1; THREAD < left && quarter < 4; quarter++)
      found[THREAD] = merged(found[THREAD], found[THREAD + quarter * left]);
  }
  for (uint field = 0; THREAD == 0 && field < 3; field++)
    AT(summaries, 3 * GROUP + field) = found[0][field];
}
