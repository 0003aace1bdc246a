// Eigen's row-major product, which it runs on several threads, and its CG. It has no C interface.
#include <Eigen/IterativeLinearSolvers>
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

// Both triangles of a row-major matrix make it use its threads.
template <class Preconditioner> struct Solve {
  using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper, Preconditioner> cg;
  Eigen::Map<Eigen::VectorXd> b, x;

  static void run(void *data) {
    auto *self = static_cast<Solve *>(data);
    self->x = self->cg.solve(self->b);
  }
};

template <class Preconditioner>
double iteration_seconds(const system_of_equations *s, const spargel_matrix_desc &m, int checked) {
  constexpr int MORE = 100;
  using Job = Solve<Preconditioner>;
  spargel_dense *x = random_vector(s->run, m.value_type, m.rows, 3);
  Eigen::Map<const typename Job::Matrix> A(
      m.rows, m.cols, m.entries, static_cast<const int *>(m.offsets),
      static_cast<const int *>(m.column_indices), static_cast<const double *>(m.values));
  Job job = {{},
             {static_cast<double *>(values_of(s->b)), m.rows},
             {static_cast<double *>(values_of(x)), m.rows}};
  job.cg.compute(A).setTolerance(0).setMaxIterations(checked);
  double few = median_seconds(s->run, {Job::run, &job, nullptr});
  if (!(relative_distance(s->run, x, s->x) < 1e-6))
    die("Eigen's CG took other steps");
  job.cg.setMaxIterations(checked + MORE);
  double many = median_seconds(s->run, {Job::run, &job, nullptr});
  spargel_dense_destroy(x);
  return (many - few) / MORE;
}

} // namespace

double eigen_iteration_seconds(const system_of_equations *s, int checked) {
  spargel_matrix_desc m = describe_matrix(s->A);
  if (s->run->device.backend != SPARGEL_BACKEND_CPU || m.value_type != SPARGEL_F64 ||
      s->options.method != SPARGEL_METHOD_CG)
    return NAN;
  Eigen::setNbThreads((int)s->run->device.processors);
  return s->options.precond == SPARGEL_PRECOND_JACOBI
             ? iteration_seconds<Eigen::DiagonalPreconditioner<double>>(s, m, checked)
             : iteration_seconds<Eigen::IdentityPreconditioner>(s, m, checked);
}

double eigen_spmv_seconds(const product *reference) {
  spargel_matrix_desc m = describe_matrix(reference->A);
  if (reference->run->device.backend != SPARGEL_BACKEND_CPU || !is_plain_real(m.value_type))
    return NAN;
  Eigen::setNbThreads((int)reference->run->device.processors);
  return m.value_type == SPARGEL_F32 ? seconds_for<float>(reference, m)
                                     : seconds_for<double>(reference, m);
}
