// Eigen's row-major product, which it runs on several threads. Eigen has no C interface.
#include <Eigen/SparseCore>

extern "C" {
#include "peers.h"
}

namespace {

template <class Real> struct Product {
  using Vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;
  Eigen::Map<const Eigen::SparseMatrix<Real, Eigen::RowMajor>> A;
  Eigen::Map<Vector> x, y;

  static void run(void *data) {
    auto *self = static_cast<Product *>(data);
    self->y.noalias() = self->A * self->x;
  }
};

template <class Real> double seconds_for(const product *reference, const spargel_matrix_desc &m) {
  spargel_dense *y = random_vector(reference->run, m.value_type, m.rows, 3);
  using Vector = typename Product<Real>::Vector;
  Product<Real> p = {{m.rows, m.cols, m.entries, static_cast<const int *>(m.offsets),
                      static_cast<const int *>(m.column_indices),
                      static_cast<const Real *>(m.values)},
                     Eigen::Map<Vector>(static_cast<Real *>(values_of(reference->x)), m.cols),
                     Eigen::Map<Vector>(static_cast<Real *>(values_of(y)), m.rows)};
  Product<Real>::run(&p);
  require_close(reference->run, "Eigen's product", y, reference->y);
  double seconds = median_seconds(reference->run, {Product<Real>::run, &p, nullptr});
  spargel_dense_destroy(y);
  return seconds;
}

} // namespace

double eigen_spmv_seconds(const product *reference) {
  spargel_matrix_desc m = describe_matrix(reference->A);
  if (reference->run->device.backend != SPARGEL_BACKEND_CPU || !is_plain_real(m.value_type))
    return NAN;
  Eigen::setNbThreads((int)reference->run->device.processors);
  return m.value_type == SPARGEL_F32 ? seconds_for<float>(reference, m)
                                     : seconds_for<double>(reference, m);
}
