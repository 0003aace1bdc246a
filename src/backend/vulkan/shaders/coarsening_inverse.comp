#version 450
#extension GL_GOOGLE_include_directive : require
// One workgroup inverts the matrix of multigrid's last level.
#define WRITTEN EXCHANGED
#include "coarsening.glsl"

void main() {
  if (GROUP < given.groups)
    invert_matrix(0, int(THREAD), int(THREADS));
}
