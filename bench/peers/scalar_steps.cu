#include "scalar_steps.h"

#include <cuComplex.h>

namespace {

constexpr int THREADS = 256;

__device__ double times(double a, double b) {
  return a * b;
}

__device__ double2 times(double2 a, double2 b) {
  return cuCmul(a, b);
}

__device__ double plus(double a, double b) {
  return a + b;
}

__device__ double2 plus(double2 a, double2 b) {
  return cuCadd(a, b);
}

__device__ double inverse(double a) {
  return 1 / a;
}

__device__ double2 inverse(double2 a) {
  return cuCdiv({1, 0}, a);
}

__device__ double2 over(double2 a, double2 b) {
  return a.y == 0 && b.y == 0 ? double2{a.x / b.x, 0} : cuCdiv(a, b);
}

__global__ void scalar_step(peer_step step, peer_scalars *s) {
  if (step == FIND_ALPHA) {
    s->alpha = over(s->rho, s->denominator);
    s->minus_alpha = {-s->alpha.x, -s->alpha.y};
  } else if (step == FIND_OMEGA) {
    s->omega = over(s->numerator, s->denominator);
    s->minus_omega = {-s->omega.x, -s->omega.y};
  } else {
    double2 ratio = over(s->new_rho, s->rho);
    s->beta = step == FIND_CG_BETA ? ratio : times(ratio, over(s->alpha, s->omega));
    s->rho = s->new_rho;
  }
}

template <class T> __global__ void xpby(int n, const void *x, const void *beta, void *y) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n)
    ((T *)y)[i] = plus(((const T *)x)[i], times(*(const T *)beta, ((T *)y)[i]));
}

template <class T> __global__ void multiply(int n, const void *a, const void *b, void *out) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n)
    ((T *)out)[i] = times(((const T *)a)[i], ((const T *)b)[i]);
}

template <class T>
__global__ void invert_diagonal(int n, const int *offsets, const int *columns, const void *values,
                                void *out) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  for (int k = i < n ? offsets[i] : 0; i < n && k < offsets[i + 1]; k++)
    if (columns[k] == i)
      ((T *)out)[i] = inverse(((const T *)values)[k]);
}

template <class Kernel, class... Arguments>
void for_each_element(Kernel kernel, cudaStream_t stream, int n, Arguments... arguments) {
  kernel<<<(n + THREADS - 1) / THREADS, THREADS, 0, stream>>>(n, arguments...);
}

} // namespace

void launch_scalar_step(cudaStream_t stream, peer_step step, peer_scalars *scalars) {
  scalar_step<<<1, 1, 0, stream>>>(step, scalars);
}

void launch_xpby(cudaStream_t stream, bool is_complex, int n, const void *x, const double2 *beta,
                 void *y) {
  for_each_element(is_complex ? xpby<double2> : xpby<double>, stream, n, x, beta, y);
}

void launch_multiply(cudaStream_t stream, bool is_complex, int n, const void *a, const void *b,
                     void *out) {
  for_each_element(is_complex ? multiply<double2> : multiply<double>, stream, n, a, b, out);
}

void launch_invert_diagonal(cudaStream_t stream, bool is_complex, int n, const int *offsets,
                            const int *columns, const void *values, void *out) {
  for_each_element(is_complex ? invert_diagonal<double2> : invert_diagonal<double>, stream, n,
                   offsets, columns, values, out);
}
