#version 450
#extension GL_GOOGLE_include_directive : require
// The other functions of real values. A driver takes long to compile all functions in one shader.
#include "map.glsl"

#include "../../elementary_functions.inc"

spg_complex value_of(spg_complex x, spg_complex y) {
  return as_complex(elementary_function(FUNCTION, x.re, y.re));
}
