/* A peer of Cholesky, LDL^T or LU on the CPU. Its program is direct_peer.c, and a file that defines
 * `the_peer`. */
#ifndef BENCH_DIRECT_PEER_H
#define BENCH_DIRECT_PEER_H

#include "peer_program.h"

typedef struct peer_factors peer_factors;

typedef struct {
  const char *benchmark, *library, *version;
  bool needs_symmetry;
  /* `ordering` lists the columns in order, or is NULL for the peer's own choice. */
  peer_factors *(*analyze)(const host_matrix *A, int32_t *ordering);
  /* Is called many times. Returns why the matrix is not for this peer, or NULL. */
  const char *(*factorize)(peer_factors *f);
  void (*substitute)(peer_factors *f, double *b, double *x); /* without refinement */
  double (*count_entries)(const peer_factors *f);
  void (*destroy)(peer_factors *f);
} direct_peer;

extern const direct_peer the_peer;

#endif
