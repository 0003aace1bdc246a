/* The list of types that the CPU has kernels for. typed.inc is included with these defined:
 *   NAME(f)   f with a suffix for the matrix's type and the arithmetic's
 *   VALUE     one real part, as the matrix stores it
 *   REAL      one real part of the vectors and the arithmetic
 *   PARTS     1 for real values, 2 for complex
 *   WIDEN     a function from VALUE to float, where a cast will not do
 */

#define NAME(f) f##_f32_f32
#define VALUE float
#define REAL float
#define PARTS 1
#define WITH_VECTOR_KERNELS
#include "backend/cpu/typed.inc"

#define NAME(f) f##_f64_f64
#define VALUE double
#define REAL double
#define PARTS 1
#define WITH_VECTOR_KERNELS
#include "backend/cpu/typed.inc"

#define NAME(f) f##_f16_f32
#define VALUE uint16_t
#define REAL float
#define PARTS 1
#define WIDEN spg_from_f16
#include "backend/cpu/typed.inc"

#define NAME(f) f##_bf16_f32
#define VALUE uint16_t
#define REAL float
#define PARTS 1
#define WIDEN spg_from_bf16
#include "backend/cpu/typed.inc"

#define NAME(f) f##_f16_f64
#define VALUE uint16_t
#define REAL double
#define PARTS 1
#define WIDEN spg_from_f16
#include "backend/cpu/typed.inc"

#define NAME(f) f##_bf16_f64
#define VALUE uint16_t
#define REAL double
#define PARTS 1
#define WIDEN spg_from_bf16
#include "backend/cpu/typed.inc"

#define NAME(f) f##_f32_f64
#define VALUE float
#define REAL double
#define PARTS 1
#include "backend/cpu/typed.inc"

#define NAME(f) f##_i8_f32
#define VALUE int8_t
#define REAL float
#define PARTS 1
#include "backend/cpu/typed.inc"

#define NAME(f) f##_i8_i32
#define VALUE int8_t
#define REAL int32_t
#define PARTS 1
#include "backend/cpu/typed.inc"

#define NAME(f) f##_i32_i32
#define VALUE int32_t
#define REAL int32_t
#define PARTS 1
#define WITH_MATRIX_KERNELS
#include "backend/cpu/typed.inc"

#define NAME(f) f##_cf32_cf32
#define VALUE float
#define REAL float
#define PARTS 2
#define WITH_VECTOR_KERNELS
#include "backend/cpu/typed.inc"

#define NAME(f) f##_cf64_cf64
#define VALUE double
#define REAL double
#define PARTS 2
#define WITH_VECTOR_KERNELS
#include "backend/cpu/typed.inc"

#define NAME(f) f##_cf16_cf32
#define VALUE uint16_t
#define REAL float
#define PARTS 2
#define WIDEN spg_from_f16
#include "backend/cpu/typed.inc"

#define NAME(f) f##_cbf16_cf32
#define VALUE uint16_t
#define REAL float
#define PARTS 2
#define WIDEN spg_from_bf16
#include "backend/cpu/typed.inc"

#define NAME(f) f##_cf16_cf64
#define VALUE uint16_t
#define REAL double
#define PARTS 2
#define WIDEN spg_from_f16
#include "backend/cpu/typed.inc"

#define NAME(f) f##_cbf16_cf64
#define VALUE uint16_t
#define REAL double
#define PARTS 2
#define WIDEN spg_from_bf16
#include "backend/cpu/typed.inc"

#define NAME(f) f##_cf32_cf64
#define VALUE float
#define REAL double
#define PARTS 2
#include "backend/cpu/typed.inc"

static const struct {
  spargel_type value_type, vector_type;
  const spg_cpu_product_kernels *kernels;
} product_kernels[] = {
    {SPARGEL_F32, SPARGEL_F32, &products_f32_f32},
    {SPARGEL_F64, SPARGEL_F64, &products_f64_f64},
    {SPARGEL_F16, SPARGEL_F32, &products_f16_f32},
    {SPARGEL_BF16, SPARGEL_F32, &products_bf16_f32},
    {SPARGEL_F16, SPARGEL_F64, &products_f16_f64},
    {SPARGEL_BF16, SPARGEL_F64, &products_bf16_f64},
    {SPARGEL_F32, SPARGEL_F64, &products_f32_f64},
    {SPARGEL_I8, SPARGEL_F32, &products_i8_f32},
    {SPARGEL_I8, SPARGEL_I32, &products_i8_i32},
    {SPARGEL_I32, SPARGEL_I32, &products_i32_i32},
    {SPARGEL_CF32, SPARGEL_CF32, &products_cf32_cf32},
    {SPARGEL_CF64, SPARGEL_CF64, &products_cf64_cf64},
    {SPARGEL_CF16, SPARGEL_CF32, &products_cf16_cf32},
    {SPARGEL_CBF16, SPARGEL_CF32, &products_cbf16_cf32},
    {SPARGEL_CF16, SPARGEL_CF64, &products_cf16_cf64},
    {SPARGEL_CBF16, SPARGEL_CF64, &products_cbf16_cf64},
    {SPARGEL_CF32, SPARGEL_CF64, &products_cf32_cf64},
};
