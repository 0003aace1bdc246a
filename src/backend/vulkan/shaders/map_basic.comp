#version 450
#extension GL_GOOGLE_include_directive : require
// The basic functions of real and complex values.
#include "map.glsl"

spg_complex value_of(spg_complex x, spg_complex y) {
  if (IS_COMPLEX)
    return basic_complex_function(FUNCTION, x, y);
  return as_complex(basic_function(FUNCTION, x.re, y.re));
}
