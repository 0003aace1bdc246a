/* Instantiates the typed loops. They use the compiler's vector types, so one source gives NEON,
 * SSE2 and AVX2 code; the build compiles this file once for each instruction set.
 *
 * A typed file is included with these defined, and undefines them:
 *   NAME(f)   f with a suffix for the types
 *   REAL      the real type of the vectors and the arithmetic
 *   VALUE     the real type that the matrix stores
 *   PARTS     1 for real values, 2 for complex
 */
#include "backend/cpu/kernels.h"
#include "backend/element.h"

enum { LANES = 4 };

/* An output may be one of the inputs, which would stop the loop from being vectorized. */
#ifdef __clang__
#define SPG_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define SPG_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

#define REAL float
#define VALUE float
#define PARTS 1
#define NAME(f) f##_f32
#define WITH_VECTOR_KERNELS
#include "backend/cpu/typed.inc"

#define REAL double
#define VALUE double
#define PARTS 1
#define NAME(f) f##_f64
#define WITH_VECTOR_KERNELS
#include "backend/cpu/typed.inc"

#define REAL float
#define VALUE float
#define PARTS 2
#define NAME(f) f##_cf32
#define WITH_VECTOR_KERNELS
#include "backend/cpu/typed.inc"

#define REAL double
#define VALUE double
#define PARTS 2
#define NAME(f) f##_cf64
#define WITH_VECTOR_KERNELS
#include "backend/cpu/typed.inc"

#define REAL double
#define VALUE float
#define PARTS 1
#define NAME(f) f##_f32_f64
#include "backend/cpu/typed.inc"

#define REAL double
#define VALUE float
#define PARTS 2
#define NAME(f) f##_cf32_cf64
#include "backend/cpu/typed.inc"

static const spg_cpu_vector_kernels *vectors_for(spargel_type type) {
  static const spg_cpu_vector_kernels *const kernels[] = {[SPARGEL_F32] = &vectors_f32,
                                                          [SPARGEL_F64] = &vectors_f64,
                                                          [SPARGEL_CF32] = &vectors_cf32,
                                                          [SPARGEL_CF64] = &vectors_cf64};
  return kernels[type];
}

static const spg_cpu_csr_kernels *csr_for(spargel_type value_type, spargel_type vector_type) {
  switch (value_type) {
  case SPARGEL_F32:
    return vector_type == value_type ? &csr_f32 : &csr_f32_f64;
  case SPARGEL_CF32:
    return vector_type == value_type ? &csr_cf32 : &csr_cf32_cf64;
  case SPARGEL_F64:
    return &csr_f64;
  default:
    return &csr_cf64;
  }
}

#if defined(SPG_KERNELS_FOR_AVX2)
const spg_cpu_kernels spg_cpu_kernels_avx2 = {"AVX2", vectors_for, csr_for};
#elif defined(__ARM_NEON)
const spg_cpu_kernels spg_cpu_kernels_baseline = {"NEON", vectors_for, csr_for};
#else
const spg_cpu_kernels spg_cpu_kernels_baseline = {"baseline", vectors_for, csr_for};
#endif
