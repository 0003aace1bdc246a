// The arithmetic that factorizations need beyond numbers.cuh: on scalars, and on the tensor cores.
#ifndef SPG_CUDA_FRONT_NUMBERS_CUH
#define SPG_CUDA_FRONT_NUMBERS_CUH

#include "backend/cuda/numbers.cuh"

template <class T> SPG_DEVICE T conjugate(T value) {
  return conjugate_if(true, value);
}

template <class T> SPG_DEVICE T from_real(typename Traits<T>::Real value) {
  return T{value};
}

template <class T> SPG_DEVICE typename Traits<T>::Real real_part(T value) {
  if constexpr (Traits<T>::complex)
    return value.re;
  else
    return value;
}

// The divisor's square must not underflow.
template <class T> SPG_DEVICE T reciprocal(T value) {
  if constexpr (Traits<T>::complex)
    return conjugate(value) * from_real<T>(1 / real_part(conjugate(value) * value));
  else
    return 1 / value;
}

template <class T> SPG_DEVICE T from_lane(T value, int lane) {
  return by_parts(value, [=](auto part) { return __shfl_sync(ALL_LANES, part, lane); });
}

// sum + a b, in fused multiply-adds.
template <class T> SPG_DEVICE T add_product(T sum, T a, T b) {
  if constexpr (Traits<T>::complex)
    return {fma(-a.im, b.im, fma(a.re, b.re, sum.re)), fma(a.im, b.re, fma(a.re, b.im, sum.im))};
  else
    return fma(a, b, sum);
}

template <class T> __device__ constexpr bool has_tensor_product() {
#if __CUDA_ARCH__ >= 800
  return sizeof(typename Traits<T>::Real) == sizeof(double);
#else
  return false;
#endif
}

// Two 8 x 8 squares, one above the other, plus the product of 16 x 4 and 4 x 8 operands. Lane 4 g +
// t has element (g, t) of each half of the first, and (t, g) of the second.
SPG_DEVICE void add_tensor_product(double &upper0, double &upper1, double &lower0, double &lower1,
                                   double upper, double lower, double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(upper0), "+d"(upper1), "+d"(lower0), "+d"(lower1)
      : "d"(upper), "d"(lower), "d"(b));
#elif __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};\n"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
      : "+d"(upper0), "+d"(upper1), "+d"(lower0), "+d"(lower1)
      : "d"(upper), "d"(lower), "d"(b));
#endif
}

SPG_DEVICE void add_tensor_product(Complex<double> &u0, Complex<double> &u1, Complex<double> &l0,
                                   Complex<double> &l1, Complex<double> upper,
                                   Complex<double> lower, Complex<double> b) {
  add_tensor_product(u0.re, u1.re, l0.re, l1.re, upper.re, lower.re, b.re);
  add_tensor_product(u0.im, u1.im, l0.im, l1.im, upper.re, lower.re, b.im);
  add_tensor_product(u0.re, u1.re, l0.re, l1.re, upper.im, lower.im, -b.im);
  add_tensor_product(u0.im, u1.im, l0.im, l1.im, upper.im, lower.im, b.re);
}

#endif
