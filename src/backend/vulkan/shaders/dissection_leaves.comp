#version 450
#extension GL_GOOGLE_include_directive : require
// The step of nested dissection that orders the leaves. It is a shader of its own, since it takes
// nearly all the shared memory.
#define ONLY_LEAVES
#include "dissection.glsl"

ARRAY(10, IN_AND_OUT, int, 4, table);
ARRAY(11, IN_AND_OUT, int, 4, order);

#include "../../dissection_leaf.inc"

void main() {
  if (GROUP < given.groups)
    order_leaf(int(GROUP));
}
