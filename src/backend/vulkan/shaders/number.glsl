// The type of the arithmetic: T, made of `real`. A shader that includes this is compiled once for
// each setting of DOUBLE and COMPLEX.
#if DOUBLE
#define real double
#define pair dvec2
const uint REAL_BYTES = 8;
#else
#define real float
#define pair vec2
const uint REAL_BYTES = 4;
#endif

#include "complex.glsl"

// Arrays hold `real`, since a complex value is aligned only like its parts.
#if COMPLEX
#define T pair
#define LOAD(name, i) T(AT(name, 2 * (i)), AT(name, 2 * (i) + 1))
#define STORE(name, i, value) AT(name, 2 * (i)) = (value).x, AT(name, 2 * (i) + 1) = (value).y
#else
#define T real
#define LOAD(name, i) AT(name, i)
#define STORE(name, i, value) AT(name, i) = (value)

T times(T a, T b) {
  return a * b;
}

T quotient(T a, T b) {
  return a / b;
}

T conjugate(T a) {
  return a;
}

real size_of(T a) {
  return abs(a);
}
#endif

// Each aligned run of `lanes` lanes gets its total. The whole subgroup must call it.
T sum_lanes(T sum, uint lanes) {
  [[unroll]] for (uint distance = WIDTH / 2; distance > 0; distance /= 2)
    if (distance < lanes)
      sum += subgroupShuffleXor(sum, distance);
  return sum;
}
