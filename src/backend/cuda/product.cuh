// What all matrix-vector kernels share: the operands, and the final update of y.
#ifndef SPG_CUDA_PRODUCT_CUH
#define SPG_CUDA_PRODUCT_CUH

#include "backend/cuda/launch.cuh"

template <class T> struct Coefficient {
  T value;
  const T *stored;

  explicit Coefficient(const spg_coefficient &given)
      : value(from_scalar<T>(given.value)), stored(data_of<const T>(given.stored)) {}

  SPG_DEVICE T get() const {
    return stored ? load(stored) : value;
  }
};

template <class T> struct Operands {
  const T *x; // shifted by the index base, so that stored columns index it
  T *y;
  Coefficient<T> alpha, beta;

  Operands(const spg_spmv_operands &given, int base)
      : x(data_of<const T>(given.x) - base), y(data_of<T>(given.y)), alpha(given.alpha),
        beta(given.beta) {}

  SPG_DEVICE void update(int64_t row, T sum) const {
    T result = alpha.get() * sum, factor = beta.get();
    y[row] = is_zero(factor) ? result : result + factor * y[row];
  }
};

#endif
