#version 450
#extension GL_GOOGLE_include_directive : require
// The functions of complex values that are not basic.
#include "map.glsl"

#include "../../elementary_functions.inc"

spg_complex value_of(spg_complex x, spg_complex y) {
  return elementary_complex_function(FUNCTION, x, y);
}
