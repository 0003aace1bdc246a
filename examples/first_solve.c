/* Solves a Poisson problem on the best device present. */
#include <spargel.h>
#include <stdio.h>

int main(void) {
  spargel_context *context = NULL;
  spargel_matrix *A = NULL;
  spargel_dense *b = NULL, *x = NULL;
  spargel_solve_result result = {.size = sizeof result};
  int failed = spargel_context_create(NULL, &context) ||
               spargel_matrix_read(context, "gallery:poisson2d:100", NULL, &A) ||
               spargel_dense_read(context, "gallery:ones:10000", NULL, &b) ||
               spargel_vector_create(context, SPARGEL_F64, 10000, NULL, &x) ||
               spargel_solve(context, A, b, x, NULL, &result);
  if (failed)
    fprintf(stderr, "%s\n", spargel_last_error());
  else
    printf("%d iterations, residual %.1e\n", (int)result.iterations, result.relative_residual);
  spargel_dense_destroy(x);
  spargel_dense_destroy(b);
  spargel_matrix_destroy(A);
  spargel_context_destroy(context);
  return failed;
}
