/* The front kernels for one type. Included with these defined, which it undefines:
 *   NAME(f)   f with a suffix for the type
 *   REAL      one real part
 *   PARTS     1 for real values, 2 for complex
 */
#if PARTS == 2
#define T REAL _Complex
#define CONJUGATE(z) __builtin_complex(__real__(z), -__imag__(z))
#else
#define T REAL
#define CONJUGATE(z) (z)
#endif

/* C's own complex product calls a function, to tell infinities from NaNs. */
static inline T NAME(times)(T a, T b) {
#if PARTS == 2
  return __builtin_complex(__real__ a * __real__ b - __imag__ a * __imag__ b,
                           __real__ a * __imag__ b + __imag__ a * __real__ b);
#else
  return a * b;
#endif
}

/* The sum of conj(a) b. Separate sums let the compiler use vectors. */
static inline T NAME(dot)(const T *a, const T *b, int count) {
  enum { SUMS = 64 / sizeof(T) };
  T sums[SUMS] = {0}, sum = 0;
  int i = 0;
  for (; i + SUMS <= count; i += SUMS)
    for (int k = 0; k < SUMS; k++)
      sums[k] += NAME(times)(CONJUGATE(a[i + k]), b[i + k]);
  for (int k = 0; i > 0 && k < SUMS; k++)
    sum += sums[k];
  for (; i < count; i++)
    sum += NAME(times)(CONJUGATE(a[i]), b[i]);
  return sum;
}

static inline void NAME(subtract_multiple)(T *restrict y, T multiplier, const T *restrict x,
                                           int count) {
  for (int i = 0; i < count; i++)
    y[i] -= NAME(times)(multiplier, x[i]);
}

/* Products are cut into tiles so small that BLAS runs each on the calling thread. */
enum { NAME(TILE) = PARTS == 1 ? 256 : 32 };

#include "backend/cpu/qr_products.inc"

#include "backend/cpu/qr_factorize.inc"
#include "backend/cpu/qr_small.inc"
#include "backend/cpu/qr_solve.inc"

static const spg_cpu_qr_kernels NAME(kernels) = {
    NAME(factorize_small), NAME(factorize_strip), NAME(update_strip), NAME(pack_strip),
    NAME(reflect),         NAME(reflect_adjoint), NAME(solve_r),      NAME(solve_r_adjoint)};

#undef LANES
#undef LANES_AT
#undef LANES_TIMES
#undef T
#undef CONJUGATE
#undef NAME
#undef REAL
#undef PARTS
