/* cholmod-bench: CHOLMOD's supernodal Cholesky, which is under the GPL. */
#include <string.h>

#include <cholmod.h>

#include "direct_peer.h"

const char program_name[] = "cholmod-bench";

struct peer_factors {
  cholmod_common common;
  cholmod_sparse *A;
  cholmod_factor *L;
  cholmod_dense *x, *workspaces[2];
};

static void check(const peer_factors *f) {
  if (f->common.status < CHOLMOD_OK)
    die("CHOLMOD failed with status %d", f->common.status);
}

/* A's rows are also its columns. Only the upper triangle is copied, which it prefers. */
static peer_factors *analyze(const host_matrix *A, int32_t *ordering) {
  peer_factors *f = allocate(1, sizeof *f);
  cholmod_l_start(&f->common);
  f->common.print = 0;
  f->common.supernodal = CHOLMOD_SUPERNODAL;
  f->common.quick_return_if_not_posdef = true;
  f->A = cholmod_l_allocate_sparse(A->rows, A->rows, A->entries, true, true, 1, CHOLMOD_REAL,
                                   &f->common);
  check(f);
  SuiteSparse_long *starts = f->A->p, *rows = f->A->i, count = 0;
  SuiteSparse_long *given = ordering ? allocate(A->rows, sizeof *given) : NULL;
  for (int64_t j = 0; j < A->rows; j++) {
    starts[j] = count;
    for (int32_t k = A->offsets[j]; k < A->offsets[j + 1] && A->columns[k] <= j; k++) {
      ((double *)f->A->x)[count] = A->values[k];
      rows[count++] = A->columns[k];
    }
    if (given)
      given[j] = ordering[j];
  }
  starts[A->rows] = count;
  if (given) {
    f->common.nmethods = 1;
    f->common.method[0].ordering = CHOLMOD_GIVEN;
  }
  f->L = cholmod_l_analyze_p(f->A, given, NULL, 0, &f->common);
  check(f);
  free(given);
  return f;
}

static const char *factorize(peer_factors *f) {
  cholmod_l_factorize(f->A, f->L, &f->common);
  check(f);
  return f->common.status == CHOLMOD_NOT_POSDEF ? "it is not positive definite" : NULL;
}

static void substitute(peer_factors *f, double *b, double *x) {
  size_t n = f->A->nrow;
  cholmod_dense given = {.nrow = n, .ncol = 1, .nzmax = n, .d = n, .x = b, .xtype = CHOLMOD_REAL};
  cholmod_l_solve2(CHOLMOD_A, f->L, &given, NULL, &f->x, NULL, &f->workspaces[0], &f->workspaces[1],
                   &f->common);
  check(f);
  memcpy(x, f->x->x, n * sizeof *x);
}

static double count_entries(const peer_factors *f) {
  return f->common.lnz;
}

static void destroy(peer_factors *f) {
  for (int i = 0; i < 3; i++)
    cholmod_l_free_dense(i < 2 ? &f->workspaces[i] : &f->x, &f->common);
  cholmod_l_free_factor(&f->L, &f->common);
  cholmod_l_free_sparse(&f->A, &f->common);
  cholmod_l_finish(&f->common);
  free(f);
}

const direct_peer the_peer = {
    "direct-cholmod",
    "cholmod",
    VERSION_OF(CHOLMOD_MAIN_VERSION, CHOLMOD_SUB_VERSION, CHOLMOD_SUBSUB_VERSION),
    true,
    analyze,
    factorize,
    substitute,
    count_entries,
    destroy};
