/* cuDSS at its defaults, with its threading layer for GNU OpenMP. A build that found its header
 * loads its library at run time, if that is there. */
#ifndef BENCH_CUDSS_PEER_H
#define BENCH_CUDSS_PEER_H

#include "../direct_problems.h"

typedef struct {
  direct_seconds seconds; /* its solve is the two sweeps, with no check */
  double entries, residual;
  double difference; /* the relative distance of its x from Spargel's */
} peer_direct;

#ifdef BENCH_WITH_CUDSS

/* Returns whether this run has cuDSS as a peer. If not, the others do nothing. */
bool has_cudss(const bench *run);

/* These tell cuDSS of the definiteness that Spargel's `kind` shows. For the second, the problem's x
 * must be Spargel's solution. Its figures are NaN if cuDSS reports a failure. */
void warm_up_cudss(const direct_problem *p, spargel_factor_kind kind);
peer_direct time_cudss(const direct_problem *p, spargel_factor_kind kind);

/* Appends the member "cudss", if it was loaded, to a JSON object that already has a member. */
void write_cudss_version(FILE *json);
#else
#define has_cudss(...) false
#define warm_up_cudss(...) ((void)0)
#define time_cudss(...) ((peer_direct){0})
#define write_cudss_version(...) ((void)0)
#endif

#endif
