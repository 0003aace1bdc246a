/* cuSPARSE on the same device, stream and arrays as Spargel, with its set-up outside the clock. */
#ifndef BENCH_CUSPARSE_H
#define BENCH_CUSPARSE_H

#include "../bench.h"

double time_with_events(const bench *run, task work, int repeats);

typedef enum { PEER_CSR_ALG1, PEER_CSR_ALG2 } peer_algorithm;

/* Seconds for y = op(A) x, after checking the result against `expected`. */
double cusparse_spmv_seconds(const bench *run, peer_algorithm algorithm, spargel_op op,
                             const spargel_matrix *A, const spargel_dense *x,
                             const spargel_dense *expected);

/* Seconds for COO without repeats to CSR, after checking the result against `expected`. */
double cusparse_assembly_seconds(const bench *run, const spargel_matrix *coo,
                                 const spargel_matrix *expected);

#endif
