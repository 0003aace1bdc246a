/* Other libraries on the same device and data, each at its best and with its set-up outside the
 * clock. Every function checks the peer's result against Spargel's, and gives NaN if the peer is
 * not in this build, runs on another device, or does not offer the case. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include <math.h>

#include "../product.h"

typedef enum { PEER_FIRST, PEER_SECOND } peer_algorithm;

#ifdef BENCH_WITH_CUDA
double time_with_events(const bench *run, task work, int repeats);

/* `A` has the entries of the reference's matrix. CSR has ALG1 and ALG2; BSR has the generic call
 * and bsrmv; sliced ELL has only a first algorithm. */
double cusparse_spmv_seconds(const product *reference, const spargel_matrix *A,
                             peer_algorithm algorithm);

/* From COO without repeats to CSR. */
double cusparse_assembly_seconds(const bench *run, const spargel_matrix *coo,
                                 const spargel_matrix *expected);
#else
#define cusparse_spmv_seconds(...) NAN
#define cusparse_assembly_seconds(...) NAN
#endif

#ifdef BENCH_WITH_MKL
double mkl_spmv_seconds(const product *reference);
#else
#define mkl_spmv_seconds(...) NAN
#endif

#ifdef BENCH_WITH_EIGEN
double eigen_spmv_seconds(const product *reference);
#else
#define eigen_spmv_seconds(...) NAN
#endif

static inline bool is_plain_real(spargel_type type) {
  return type == SPARGEL_F32 || type == SPARGEL_F64;
}

#endif
