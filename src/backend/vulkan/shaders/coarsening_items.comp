#version 450
#extension GL_GOOGLE_include_directive : require
// The steps of multigrid's set-up in which a group of lanes takes an item by itself.
#define WRITTEN IN_AND_OUT
#include "coarsening.glsl"

layout(constant_id = 3) const int STEP = 0;

void main() {
  if (GROUP >= given.groups)
    return;
  uint lanes = uint(LANES), item = GROUP * (THREADS / lanes) + THREAD / lanes;
  bool exists = item < uint(given.items);
  run_for_item(0, STEP, exists ? int(item) : given.items - 1, int(THREAD % lanes), exists);
}
