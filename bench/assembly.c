/* Shuffled COO to CSR in f64, and the same pattern again with new values. Spargel's time includes
 * checking the indices, looking for repeats, and allocating the result. */
#include "peers/peers.h"

typedef struct {
  const bench *run;
  spargel_matrix *coo, *csr;
  spargel_plan *plan;
} assembly;

static spargel_matrix *shuffled(const bench *run, const host_matrix *A) {
  int32_t *rows = allocate(A->entries, sizeof *rows),
          *columns = allocate(A->entries, sizeof *columns);
  for (int32_t row = 0; row < A->rows; row++)
    for (int64_t k = A->offsets[row]; k < A->offsets[row + 1]; k++) {
      uint64_t other = random_bits(5, (uint64_t)k) % (uint64_t)(k + 1);
      rows[k] = rows[other];
      columns[k] = columns[other];
      rows[other] = row;
      columns[other] = A->columns[k];
    }
  spargel_matrix_desc desc = {.size = sizeof desc,
                              .format = SPARGEL_COO,
                              .rows = A->rows,
                              .cols = A->cols,
                              .entries = A->entries,
                              .row_indices = rows,
                              .column_indices = columns,
                              .values = A->values};
  spargel_matrix *coo;
  MUST(spargel_matrix_create(run->context, &desc, &coo));
  free(rows);
  free(columns);
  return coo;
}

static void drop_result(void *data) {
  assembly *a = data;
  spargel_matrix_destroy(a->csr);
  a->csr = NULL;
}

static void assemble(void *data) {
  assembly *a = data;
  spargel_matrix_desc desc = describe_matrix(a->coo);
  spargel_matrix *wrapped;
  MUST(spargel_matrix_wrap(a->run->context, &desc, &wrapped));
  MUST(spargel_convert(a->run->context, wrapped, NULL, &a->csr, NULL));
  spargel_matrix_destroy(wrapped);
}

static void refill(void *data) {
  const assembly *a = data;
  MUST(spargel_refill(a->plan, a->coo, a->csr));
}

void bench_assembly(const bench *run, const host_matrix *A) {
  assembly a = {run, shuffled(run, A)};
  double seconds = median_seconds(run, (task){assemble, &a, drop_result});
  begin_row("assembly");
  text_cell("matrix", A->name);
  number_cell("entries", (double)A->entries);
  number_cell("ms", 1e3 * seconds);
  if (run->device.backend == SPARGEL_BACKEND_CUDA) {
    double peer = cusparse_assembly_seconds(run, a.coo, a.csr);
    number_cell("cusparse_ms", 1e3 * peer);
    number_cell("vs_cusparse", peer / seconds);
  }
  drop_result(&a);
  MUST(spargel_convert(run->context, a.coo, NULL, &a.csr, &a.plan));
  number_cell("refill_ms", 1e3 * median_seconds(run, (task){refill, &a}));
  spargel_plan_destroy(a.plan);
  drop_result(&a);
  spargel_matrix_destroy(a.coo);
}
