#version 450
#extension GL_GOOGLE_include_directive : require
// out[i] = expr(i). See expr.glsl.
#define ARGUMENTS uint step_count, count, wide;
#include "common.glsl"
#include "kind.glsl"

#include "expr.glsl"

ARRAY(0, writeonly, uint, 4, out_words);

void main() {
  if (GROUP >= given.groups)
    return;
  uvec4 i = positions_in(GROUP);
  i64vec4 values = run(i);
  [[unroll]] for (int item = 0; item < 4; item++) {
    if (i[item] < given.count)
      AT(out_words, i[item] << given.wide) = uint(values[item]);
    if (i[item] < given.count && given.wide != 0)
      AT(out_words, 2 * i[item] + 1) = uint(values[item] >> 32);
  }
}
