/* The square systems of the direct benchmarks, and how their solutions are judged. */
#ifndef BENCH_DIRECT_PROBLEMS_H
#define BENCH_DIRECT_PROBLEMS_H

#include "bench.h"

typedef struct {
  const bench *run;
  char name[PATH_BYTES];
  spargel_type type;
  int64_t size;
  spargel_matrix_desc host; /* A in CSR, with its values widened to cf64 */
  spargel_matrix *A;
  spargel_dense *b, *x;
} direct_problem;

/* Gives the problem its matrix's own values, and a b from -1 to 1. A complex matrix gets the
 * complex type of this precision. A name of direct_suite is scaled by --scale. Returns false, with
 * nothing to free, if the matrix is not square. */
bool load_direct_problem(const bench *run, const char *name, spargel_type type, direct_problem *p);
void free_direct_problem(direct_problem *p);

/* Returns the types that the command line names, or else f64. */
choices direct_types(const bench *run);

typedef struct {
  double residual; /* |b - A x| / |b| */
  bool is_stable;  /* whether the backward error is as small as x's type allows */
} accuracy;

/* Judges a solution on the host, with none of the library's arithmetic. */
accuracy accuracy_of(const direct_problem *p, const spargel_dense *solution);

/* The time of each stage. "Whole" is the analysis, the first factorization and the first solve. */
typedef struct {
  double analysis, first, whole, refactorization, sweeps, solve;
} direct_seconds;

/* Calls `trial`, which times the analysis, the first factorization and the whole, and sets those to
 * their medians. It is called --repeats times, or fewer if that would take seconds. Returns false
 * if a trial does. */
bool time_trials(const bench *run, bool (*trial)(void *data, direct_seconds *), void *data,
                 direct_seconds *seconds);

#endif
