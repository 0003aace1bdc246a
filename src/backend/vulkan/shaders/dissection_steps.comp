#version 450
#extension GL_GOOGLE_include_directive : require
// The steps of nested dissection that find separators (spg_dissection_step_fn).
#define NO_LEAVES
#include "dissection.glsl"

layout(constant_id = 3) const int STEP = 0;

ARRAY(2, INPUT, int, 4, weights);
ARRAY(3, EXCHANGED, spg_subgraph_record, 128, records);
ARRAY(4, EXCHANGED, int, 4, labels);
ARRAY(5, EXCHANGED, int, 4, distances);
ARRAY(6, EXCHANGED, int, 4, states);
ARRAY(7, EXCHANGED, int, 4, gains);
ARRAY(8, EXCHANGED, int, 4, lists);
ARRAY(9, EXCHANGED, int, 4, owners);
ARRAY(10, EXCHANGED, int, 4, table);

// A barrier for buffers as well as shared memory.
void MEET() {
  groupMemoryBarrier();
  barrier();
}

#include "../../dissection_search.inc"

#include "../../dissection_refine.inc"

#include "../../dissection_split.inc"

void main() {
  if (GROUP >= given.groups)
    return;
  int v = int(GROUP) * MEMBERS + MEMBER;
  if (STEP >= SPG_SEARCH)
    run_for_subgraph(STEP, int(GROUP));
  else if (v < given.vertices)
    run_for_vertex(STEP, v);
}
