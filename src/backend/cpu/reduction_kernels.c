/* The typed loops of reductions. */
#include "backend/cpu/reduction.h"

#ifdef SPG_KERNELS_FOR_AVX2
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

/* A loop has this many vectors in flight, which hides the latency of each step. */
enum { CHAINS = 4 };

#define NAME(f) f##_f32
#define REAL float
#define BITS int32_t
#include "backend/cpu/reduction.inc"

#define NAME(f) f##_f64
#define REAL double
#define BITS int64_t
#include "backend/cpu/reduction.inc"

const spg_cpu_reduction_kernels *SPG_CPU_NAME(reductions)(spargel_type type) {
  return type == SPARGEL_F32 ? &reductions_f32 : &reductions_f64;
}
