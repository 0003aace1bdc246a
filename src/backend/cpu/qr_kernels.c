#include "backend/cpu/qr_kernels.h"

#include <math.h>

#include "backend/cpu/cpu.h"

#ifdef SPG_KERNELS_FOR_AVX2
enum { WIDE_BYTES = 32 };
#else
enum { WIDE_BYTES = 16 };
#endif

#define LOOPS "backend/cpu/qr_fronts.inc"
#include "backend/cpu/front_types.inc"

const spg_cpu_qr_kernels *SPG_CPU_NAME(qr)(spargel_type type) {
  if (spg_is_complex(type))
    return spg_is_double(type) ? &kernels_cf64 : &kernels_cf32;
  return spg_is_double(type) ? &kernels_f64 : &kernels_f32;
}
