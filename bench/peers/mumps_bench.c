/* mumps-bench: the LDL^T of MUMPS, which is under the CeCILL-C licence. This is its library without
 * MPI. Its controls and results have the numbers that its manual gives them. */
#include <string.h>

#include <dmumps_c.h>

#include "direct_peer.h"

#define ICNTL(number) icntl[(number) - 1]
#define INFOG(number) infog[(number) - 1]

const char program_name[] = "mumps-bench";

enum { START = -1, FINISH = -2, ANALYZE = 1, FACTORIZE = 2, SOLVE = 3 };
enum { WORLD = -987654, GENERAL_SYMMETRIC = 2, GIVEN_ORDERING = 1 };
enum { TOO_FEW_INTEGERS = -8, TOO_FEW_REALS = -9, SINGULAR = -10 };

struct peer_factors {
  DMUMPS_STRUC_C mumps;
};

static int try_job(peer_factors *f, int job) {
  f->mumps.job = job;
  dmumps_c(&f->mumps);
  return f->mumps.INFOG(1);
}

static void check(int status) {
  if (status < 0)
    die("MUMPS failed with status %d", status);
}

/* It takes the triplets of one triangle, and each column's place in the order, counted from 1. */
static peer_factors *analyze(const host_matrix *A, int32_t *ordering) {
  peer_factors *f = allocate(1, sizeof *f);
  DMUMPS_STRUC_C *m = &f->mumps;
  *m = (DMUMPS_STRUC_C){.sym = GENERAL_SYMMETRIC, .par = 1, .comm_fortran = WORLD};
  check(try_job(f, START));
  m->ICNTL(1) = m->ICNTL(2) = m->ICNTL(3) = m->ICNTL(4) = 0; /* no messages */
  m->n = (MUMPS_INT)A->rows;
  m->irn = allocate(A->entries, sizeof *m->irn);
  m->jcn = allocate(A->entries, sizeof *m->jcn);
  m->a = allocate(A->entries, sizeof *m->a);
  m->perm_in = allocate(A->rows, sizeof *m->perm_in);
  m->nnz = 0;
  for (int32_t row = 0; row < A->rows; row++) {
    for (int32_t k = A->offsets[row]; k < A->offsets[row + 1] && A->columns[k] <= row; k++) {
      m->irn[m->nnz] = row + 1;
      m->jcn[m->nnz] = A->columns[k] + 1;
      m->a[m->nnz++] = A->values[k];
    }
    if (ordering)
      m->perm_in[ordering[row]] = row + 1;
  }
  if (ordering)
    m->ICNTL(7) = GIVEN_ORDERING;
  check(try_job(f, ANALYZE));
  return f;
}

/* Delayed pivots may need more room than it allowed for. That room then stays. */
static const char *factorize(peer_factors *f) {
  int status;
  while (((status = try_job(f, FACTORIZE)) == TOO_FEW_INTEGERS || status == TOO_FEW_REALS) &&
         f->mumps.ICNTL(14) < 1 << 20)
    f->mumps.ICNTL(14) *= 2;
  if (status == SINGULAR)
    return "it is singular";
  check(status);
  return NULL;
}

static void substitute(peer_factors *f, double *b, double *x) {
  f->mumps.rhs = memcpy(x, b, (size_t)f->mumps.n * sizeof *x);
  check(try_job(f, SOLVE));
}

/* A negative count is in millions. */
static double count_entries(const peer_factors *f) {
  return f->mumps.INFOG(29) < 0 ? -1e6 * f->mumps.INFOG(29) : f->mumps.INFOG(29);
}

static void destroy(peer_factors *f) {
  void *given[] = {f->mumps.irn, f->mumps.jcn, f->mumps.a, f->mumps.perm_in};
  check(try_job(f, FINISH));
  for (int i = 0; i < 4; i++)
    free(given[i]);
  free(f);
}

const direct_peer the_peer = {"direct-mumps", "mumps",    MUMPS_VERSION, true,   analyze,
                              factorize,      substitute, count_entries, destroy};
