/* A plain call of every public function that does work, so that one test can hold them all to a
 * promise. Other tests judge their results. The calls assert nothing, so any thread may make them.
 */
#ifndef TESTS_OPERATIONS_H
#define TESTS_OPERATIONS_H

#include "harness.h"

/* What the calls only read, in f32. */
typedef struct {
  int64_t n;
  spargel_matrix_desc on_host;   /* positive definite, as COO in any order and with repeats */
  spargel_matrix *A, *csr;       /* the same entries */
  const float *values;           /* n * n, on the host */
  spargel_dense *b, *wide_b, *B; /* n; the same in f64; n x n */
  spargel_index list, sorted;    /* of up to three rows */
  const char *file;              /* that holds A */
} inputs;

/* What they write. */
typedef struct {
  const inputs *in;
  spargel_context *context;
  spargel_matrix *copy;          /* of csr */
  spargel_dense *x, *wide_x, *X; /* like b, wide_b and B */
  const char *path;
  int64_t host[256];

  /* NULL until a call makes one. */
  bool has_no_places; /* calls get NULL in place of their addresses */
  spargel_context *other_context;
  spargel_matrix *matrix;
  spargel_dense *dense;
  spargel_plan *plan;
  spargel_solver *solver;
  spargel_qr *qr;
  spargel_factor *factor;
} workbench;

typedef struct operation {
  const char *name;
  spargel_status (*prepare)(workbench *w); /* makes the plan or object that it needs; or NULL */
  spargel_status (*call)(workbench *w);
  bool waits;
  const struct operation *next;
} operation;

extern const operation *operations; /* a list */

/* If not 0, assembly on this thread goes in bands past this many entries (test_bands.c). */
extern _Thread_local int64_t most_to_sort;

/* ---- workbench.c ---- */

/* With about `entries` off the diagonal; or with none at all, if that is negative. */
const inputs *new_inputs(int64_t n, int64_t entries);

/* Ready for op->call. It also names the operation as the case in hand. */
workbench *open_workbench(const operation *op, const inputs *given, spargel_context *owner);
void close_workbench(workbench *w);

/* A checksum of the inputs and of all that was written. With `peek`, it reads the device's memory
 * from the host, without waiting. */
uint32_t fingerprint(const workbench *w, bool peek);

/* The fingerprint after a call on the suite's context. */
uint32_t outcome_of(const operation *op, const inputs *given);

#endif
