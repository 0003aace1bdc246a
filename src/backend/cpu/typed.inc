/* Everything for one combination of types; see kernels.c. */

/* One element of a vector. For real types `im` stays 0, and the compiler drops it. */
typedef struct {
  REAL re, im;
} NAME(number);

SPG_INLINE NAME(number) NAME(narrow)(spg_complex value) {
  return (NAME(number)){(REAL)value.re, PARTS == 2 ? (REAL)value.im : 0};
}

SPG_INLINE NAME(number) NAME(get)(const REAL *vector, int64_t i) {
  return (NAME(number)){vector[PARTS * i], PARTS == 2 ? vector[PARTS * i + 1] : 0};
}

SPG_INLINE void NAME(set)(REAL *vector, int64_t i, NAME(number) value) {
  vector[PARTS * i] = value.re;
  if (PARTS == 2)
    vector[PARTS * i + 1] = value.im;
}

SPG_INLINE NAME(number) NAME(plus)(NAME(number) a, NAME(number) b) {
  return (NAME(number)){a.re + b.re, a.im + b.im};
}

SPG_INLINE NAME(number) NAME(times)(NAME(number) a, NAME(number) b) {
  if (PARTS == 1)
    return (NAME(number)){a.re * b.re, 0};
  return (NAME(number)){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

#include "backend/cpu/csr.inc"

#ifdef WITH_VECTOR_KERNELS
#include "backend/cpu/vector.inc"
#endif

#undef NAME
#undef REAL
#undef VALUE
#undef PARTS
#undef WITH_VECTOR_KERNELS
