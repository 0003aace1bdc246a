#version 450
#extension GL_GOOGLE_include_directive : require
// to[expr(i)] = from[i], or i itself. See expr.glsl.
#define ARGUMENTS uint step_count, count, kind, has_source;
#include "common.glsl"
#include "parts.glsl"

#include "expr.glsl"

void main() {
  if (GROUP >= given.groups)
    return;
  uvec4 i = positions_in(GROUP);
  i64vec4 targets = run(i);
  [[dont_unroll]] for (int item = 0; item < 4; item++, i = i.yzwx, targets = targets.yzwx) {
    if (i.x >= given.count || targets.x < 0)
      continue;
    if (given.has_source != 0)
      move_element(given.kind, int(i.x), uint(targets.x));
    else
      write_part(given.kind, uint(targets.x), uint64_t(i.x));
  }
}
