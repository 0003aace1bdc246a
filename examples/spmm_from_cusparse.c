/* A cusparseSpMM program, ported: C = A B + C, twice. docs/from-cusparse.md has the original. The
 * library allocates the arrays, so this runs on any device; memory from cudaMalloc would go through
 * spargel_matrix_wrap and spargel_dense_wrap, with the same descriptors. */
#include <spargel.h>
#include <stdio.h>

int main(void) {
  int32_t offsets[] = {0, 2, 3, 5}, columns[] = {0, 2, 1, 0, 3};
  float values[] = {1, 2, 3, 4, 5}, b[] = {1, 2, 3, 4, 5, 6, 7, 8}, c[6] = {0};
  spargel_matrix_desc csr = {.size = sizeof csr,
                             .format = SPARGEL_CSR,
                             .value_type = SPARGEL_F32,
                             .rows = 3,
                             .cols = 4,
                             .entries = 5,
                             .offsets = offsets,
                             .column_indices = columns,
                             .values = values};
  spargel_dense_desc b_desc = {.size = sizeof b_desc,
                               .type = SPARGEL_F32,
                               .order = SPARGEL_ROW_MAJOR,
                               .rows = 4,
                               .cols = 2,
                               .values = b};
  spargel_dense_desc c_desc = b_desc;
  c_desc.rows = 3;
  c_desc.values = c;

  spargel_context *context = NULL;
  spargel_matrix *A = NULL;
  spargel_dense *B = NULL, *C = NULL;
  spargel_plan *plan = NULL;
  int failed = spargel_context_create(NULL, &context) || spargel_matrix_create(context, &csr, &A) ||
               spargel_dense_create(context, &b_desc, &B) ||
               spargel_dense_create(context, &c_desc, &C) ||
               spargel_spmm_plan(context, A, B, C, NULL, &plan);
  for (int round = 0; round < 2 && !failed; round++)
    failed = spargel_spmm_run(plan, spargel_real(1), A, B, spargel_real(1), C);
  failed = failed || spargel_dense_download(context, C, c);
  if (failed)
    fprintf(stderr, "%s\n", spargel_last_error());
  for (int row = 0; row < 3 && !failed; row++)
    printf("%g %g\n", c[2 * row], c[2 * row + 1]);

  spargel_plan_destroy(plan);
  spargel_dense_destroy(C);
  spargel_dense_destroy(B);
  spargel_matrix_destroy(A);
  spargel_context_destroy(context);
  return failed;
}
