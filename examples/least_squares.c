/* Finds the heights of four points from five measured differences. Those fix the heights only up to
 * a constant, so the matrix has rank 3. */
#include <spargel.h>
#include <stdio.h>

int main(void) {
  int32_t offsets[] = {0, 2, 4, 6, 8, 10}, points[] = {0, 1, 1, 2, 2, 3, 0, 2, 1, 3};
  double signs[] = {-1, 1, -1, 1, -1, 1, -1, 1, -1, 1};
  double rises[] = {1.0, 2.1, 2.9, 3.0, 5.2}, heights[4];
  spargel_matrix_desc desc = {.size = sizeof desc,
                              .rows = 5,
                              .cols = 4,
                              .entries = 10,
                              .offsets = offsets,
                              .column_indices = points,
                              .values = signs};
  spargel_context *context = NULL;
  spargel_matrix *A = NULL;
  spargel_dense *b = NULL, *x = NULL;
  spargel_qr *qr = NULL;
  spargel_qr_info info = {.size = sizeof info};
  spargel_qr_result result = {.size = sizeof result};
  int failed = spargel_context_create(NULL, &context) ||
               spargel_matrix_create(context, &desc, &A) ||
               spargel_vector_create(context, SPARGEL_F64, 5, rises, &b) ||
               spargel_vector_create(context, SPARGEL_F64, 4, NULL, &x) ||
               spargel_qr_create(context, A, NULL, &qr) || spargel_qr_describe(qr, &info) ||
               spargel_qr_solve(qr, SPARGEL_OP_NONE, b, x, &result) ||
               spargel_dense_download(context, x, heights);
  if (failed)
    fprintf(stderr, "%s\n", spargel_last_error());
  else
    printf("rank %d, total rise %.2f, residual %.3f\n", (int)info.rank, heights[3] - heights[0],
           result.residual);
  spargel_qr_destroy(qr);
  spargel_dense_destroy(x);
  spargel_dense_destroy(b);
  spargel_matrix_destroy(A);
  spargel_context_destroy(context);
  return failed;
}
