/* The operands of the calls in operations.c. */
#include <zlib.h>

#include "operations.h"

/* Symmetric, with a dominant diagonal. */
static model definite(int64_t n, int64_t entries) {
  model A = new_model(n, n, n + entries);
  for (int64_t k = 0; n > 0 && k < entries / 2; k++) {
    int64_t i = random_below(n), j = random_below(n);
    number value = (number)random_below(8) / 8;
    add_entry(&A, i, j, value);
    add_entry(&A, j, i, value);
  }
  for (int64_t i = 0; i < n; i++)
    add_entry(&A, i, i, (number)(20 + i));
  return A;
}

static spargel_status make_dense(spargel_type type, int64_t rows, int64_t cols, const void *values,
                                 spargel_dense **dense) {
  return spargel_dense_create(
      context,
      SIZED(spargel_dense_desc, .type = type, .rows = rows, .cols = cols, .values = (void *)values),
      dense);
}

const inputs *new_inputs(int64_t n, int64_t entries) {
  static const int32_t shuffled[] = {3, 1, 1}, ascending[] = {1, 3, 4};
  model A = entries < 0 ? new_model(n, n, 0) : definite(n, entries);
  layout how = {SPARGEL_COO, SPARGEL_F32, SPARGEL_I32};
  const number *values = random_values(SPARGEL_F32, n * n);
  inputs *in = host_memory(1, sizeof *in);
  spargel_matrix **csr = new_matrix();
  spargel_dense **B = new_dense();
  *in = (inputs){.n = n,
                 .on_host = host_desc(&A, how),
                 .A = wrap_model(&A, how),
                 .values = n ? encode(SPARGEL_F32, values, n * n) : NULL,
                 .b = wrap_vector(SPARGEL_F32, values, n),
                 .wide_b = wrap_vector(SPARGEL_F64, values, n),
                 .list = spargel_list(n ? shuffled : NULL, n ? 3 : 0),
                 .sorted = spargel_list(n ? ascending : NULL, n ? 3 : 0),
                 .file = temporary_path("given.mtx")};
  OK(spargel_convert(context, in->A, NULL, csr, NULL));
  OK(make_dense(SPARGEL_F32, n, n, in->values, B));
  OK(spargel_matrix_write(context, *csr, in->file));
  in->csr = *csr;
  in->B = *B;
  return in;
}

workbench *open_workbench(const operation *op, const inputs *given, spargel_context *owner) {
  static int opened;
  char name[32];
  snprintf(name, sizeof name, "%d.mtx.gz", opened++);
  snprintf(case_in_hand, sizeof case_in_hand, "%s, with %" PRId64 " rows", op->name, given->n);
  workbench *w = host_memory(1, sizeof *w);
  *w = (workbench){given, owner, .path = temporary_path(name)};
  spargel_matrix_desc csr = describe(given->csr);
  csr.flags |= SPARGEL_UNCHECKED; /* for speed */
  OK(spargel_matrix_create(context, &csr, &w->copy));
  OK(make_dense(SPARGEL_F32, given->n, 1, NULL, &w->x));
  OK(make_dense(SPARGEL_F64, given->n, 1, NULL, &w->wide_x));
  OK(make_dense(SPARGEL_F32, given->n, given->n, NULL, &w->X));
  if (op->prepare)
    OK(op->prepare(w));
  return w;
}

void close_workbench(workbench *w) {
  OK(spargel_synchronize(w->context));
  spargel_qr_destroy(w->qr);
  spargel_factor_destroy(w->factor);
  spargel_solver_destroy(w->solver);
  spargel_plan_destroy(w->plan);
  spargel_matrix_destroy(w->matrix);
  spargel_matrix_destroy(w->copy);
  spargel_dense_destroy(w->dense);
  spargel_dense_destroy(w->x);
  spargel_dense_destroy(w->wide_x);
  spargel_dense_destroy(w->X);
  spargel_context_destroy(w->other_context);
}

/* ---- Fingerprints ---- */

enum { MOST_BYTES = 1 << 13 }; /* in one array */

static uint32_t mix(uint32_t sum, const void *data, size_t bytes) {
  return bytes ? (uint32_t)crc32(sum, data, (unsigned)bytes) : sum;
}

static uint32_t mix_dense(uint32_t sum, const spargel_dense *dense, bool peek) {
  spargel_dense_desc desc = {.size = sizeof desc};
  char values[MOST_BYTES];
  OK(spargel_dense_describe(dense, &desc));
  size_t bytes = (size_t)(desc.rows * desc.cols) * spargel_type_size(desc.type);
  assert_true(bytes <= MOST_BYTES);
  if (!peek)
    OK(spargel_dense_download(context, dense, values));
  return mix(sum, peek ? desc.values : values, bytes);
}

/* A peek sees only the values; they are written last. */
static uint32_t mix_matrix(uint32_t sum, const spargel_matrix *matrix, bool peek) {
  spargel_matrix_desc desc = describe(matrix);
  char arrays[4][MOST_BYTES] = {{0}};
  size_t bytes = (size_t)desc.entries * spargel_type_size(desc.value_type);
  assert_true(bytes <= MOST_BYTES);
  if (peek)
    return mix(sum, desc.values, bytes);
  OK(spargel_matrix_download(context, matrix, desc.offsets ? arrays[0] : NULL,
                             desc.row_indices ? arrays[1] : NULL,
                             desc.column_indices ? arrays[2] : NULL, arrays[3]));
  return mix(sum, arrays, sizeof arrays);
}

static uint32_t mix_file(uint32_t sum, const char *path) {
  char text[MOST_BYTES];
  gzFile file = gzopen(path, "rb");
  for (int length; file && (length = gzread(file, text, sizeof text)) > 0;)
    sum = mix(sum, text, (size_t)length);
  gzclose(file);
  return sum;
}

uint32_t fingerprint(const workbench *w, bool peek) {
  const spargel_matrix *matrices[] = {w->in->A, w->in->csr, w->copy, w->matrix};
  const spargel_dense *dense[] = {w->in->b,  w->in->wide_b, w->in->B, w->x,
                                  w->wide_x, w->X,          w->dense};
  const bool made[] = {w->other_context, w->matrix, w->dense, w->plan, w->solver, w->qr, w->factor};
  uint32_t sum = mix(mix(0, made, sizeof made), w->host, sizeof w->host);
  if (!peek)
    OK(spargel_synchronize(w->context));
  for (int i = 0; i < COUNT(matrices); i++)
    sum = matrices[i] ? mix_matrix(sum, matrices[i], peek) : sum;
  for (int i = 0; i < COUNT(dense); i++)
    sum = dense[i] ? mix_dense(sum, dense[i], peek) : sum;
  return mix_file(sum, w->path);
}

uint32_t outcome_of(const operation *op, const inputs *given) {
  workbench *w = open_workbench(op, given, context);
  OK(op->call(w));
  uint32_t sum = fingerprint(w, false);
  close_workbench(w);
  return sum;
}
