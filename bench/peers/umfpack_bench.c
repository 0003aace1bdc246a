/* umfpack-bench: UMFPACK's LU, which is under the GPL. It reads A's rows as columns, so it
 * factorizes the transpose. */
#include <umfpack.h>

#include "direct_peer.h"

const char program_name[] = "umfpack-bench";

struct peer_factors {
  double control[UMFPACK_CONTROL], info[UMFPACK_INFO];
  SuiteSparse_long *starts, *rows;
  const double *values;
  void *symbolic, *numeric;
};

static SuiteSparse_long checked(SuiteSparse_long status) {
  if (status < 0)
    die("UMFPACK failed with status %d", (int)status);
  return status;
}

static SuiteSparse_long *widened(const int32_t *narrow, int64_t count) {
  SuiteSparse_long *wide = allocate(count, sizeof *wide);
  for (int64_t k = 0; k < count; k++)
    wide[k] = narrow[k];
  return wide;
}

/* Only its symmetric strategy keeps to a given order, and prefers pivots on the diagonal. */
static peer_factors *analyze(const host_matrix *A, int32_t *ordering) {
  peer_factors *f = allocate(1, sizeof *f);
  SuiteSparse_long *given = ordering ? widened(ordering, A->rows) : NULL;
  *f = (peer_factors){.starts = widened(A->offsets, A->rows + 1),
                      .rows = widened(A->columns, A->entries),
                      .values = A->values};
  umfpack_dl_defaults(f->control);
  f->control[UMFPACK_IRSTEP] = 0;
  if (given)
    f->control[UMFPACK_STRATEGY] = UMFPACK_STRATEGY_SYMMETRIC;
  checked(umfpack_dl_qsymbolic(A->rows, A->rows, f->starts, f->rows, f->values, given, &f->symbolic,
                               f->control, f->info));
  free(given);
  return f;
}

static const char *factorize(peer_factors *f) {
  umfpack_dl_free_numeric(&f->numeric);
  SuiteSparse_long status = checked(umfpack_dl_numeric(f->starts, f->rows, f->values, f->symbolic,
                                                       &f->numeric, f->control, f->info));
  return status == UMFPACK_WARNING_singular_matrix ? "it is singular" : NULL;
}

static void substitute(peer_factors *f, double *b, double *x) {
  checked(umfpack_dl_solve(UMFPACK_At, f->starts, f->rows, f->values, x, b, f->numeric, f->control,
                           NULL));
}

static double count_entries(const peer_factors *f) {
  return f->info[UMFPACK_LNZ] + f->info[UMFPACK_UNZ] - f->info[UMFPACK_NROW];
}

static void destroy(peer_factors *f) {
  umfpack_dl_free_numeric(&f->numeric);
  umfpack_dl_free_symbolic(&f->symbolic);
  free(f->starts);
  free(f->rows);
  free(f);
}

const direct_peer the_peer = {
    "direct-umfpack",
    "umfpack",
    VERSION_OF(UMFPACK_MAIN_VERSION, UMFPACK_SUB_VERSION, UMFPACK_SUBSUB_VERSION),
    false,
    analyze,
    factorize,
    substitute,
    count_entries,
    destroy};
