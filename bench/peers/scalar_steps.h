/* The kernels that a Krylov method needs beside cuSPARSE and cuBLAS. All are in double precision.
 */
#ifndef BENCH_SCALAR_STEPS_H
#define BENCH_SCALAR_STEPS_H

#include <stdbool.h>

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A real scalar is the first part of one of these. */
typedef struct {
  double2 one, zero, rho, new_rho, r_norm, numerator, denominator;
  double2 alpha, minus_alpha, beta, omega, minus_omega;
} peer_scalars;

typedef enum {
  FIND_ALPHA,        /* rho / denominator */
  FIND_OMEGA,        /* numerator / denominator */
  FIND_CG_BETA,      /* new_rho / rho, which then becomes rho */
  FIND_BICGSTAB_BETA /* the same, times alpha / omega */
} peer_step;

void launch_scalar_step(cudaStream_t stream, peer_step step, peer_scalars *scalars);

/* y = x + beta * y. cuBLAS would take two passes. */
void launch_xpby(cudaStream_t stream, bool is_complex, int n, const void *x, const double2 *beta,
                 void *y);

/* out = a * b */
void launch_multiply(cudaStream_t stream, bool is_complex, int n, const void *a, const void *b,
                     void *out);

void launch_invert_diagonal(cudaStream_t stream, bool is_complex, int n, const int *offsets,
                            const int *columns, const void *values, void *out);

#ifdef __cplusplus
}
#endif

#endif
