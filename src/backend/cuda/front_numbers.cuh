// The scalar arithmetic that factorizations need beyond numbers.cuh.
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

#endif
