// Vulkan lets a root or a quotient be a few ulps off, and a GPU errs to one side for like
// arguments. Along a chain of like columns that adds up, until refinement cannot mend factors in
// single precision. A step of Newton's method removes the bias; `precise` keeps it from being
// cancelled.
#if DOUBLE
#define rounded_root sqrt
#define rounded_quotient quotient
#else

// For a > 0.
float rounded_root(float a) {
  precise float inverse = inversesqrt(a), root = a * inverse;
  return fma(fma(-root, root, a), inverse / 2, root);
}

#if COMPLEX
vec2 rounded_quotient(vec2 a, vec2 b) {
  vec2 inverse = quotient(vec2(1, 0), b), q = times(a, inverse);
  return q + times(fma(-q.xx, b, fma(vec2(q.y, -q.y), b.yx, a)), inverse);
}
#else
float rounded_quotient(float a, float b) {
  precise float inverse = 1 / b, q = a * inverse;
  return fma(fma(-q, b, a), inverse, q);
}
#endif
#endif
