/* Counts the eigenvalues of a chain of five springs that lie below each of three shifts, and solves
 * each shifted system. The pattern is analysed once. */
#include <spargel.h>
#include <stdio.h>

enum { N = 5, ENTRIES = 3 * N - 2 };

static const int32_t offsets[] = {0, 2, 5, 8, 11, 13};
static const int32_t columns[] = {0, 1, 0, 1, 2, 1, 2, 3, 2, 3, 4, 3, 4};

static int try_shift(spargel_context *context, spargel_matrix *A, spargel_factor *factor,
                     const spargel_dense *b, spargel_dense *x, double shift) {
  double values[ENTRIES], solution[N];
  int64_t above, below, equal;
  spargel_factor_info info = {.size = sizeof info};
  for (int k = 0; k < ENTRIES; k++)
    values[k] = k % 3 == 0 ? 2 - shift : -1;
  int failed =
      spargel_matrix_upload_values(context, A, values) || spargel_factor_refactorize(factor) ||
      spargel_factor_solve(factor, SPARGEL_OP_NONE, b, x, NULL) ||
      spargel_factor_inertia(factor, 0, &above, &below, &equal) ||
      spargel_factor_describe(factor, 0, &info) || spargel_dense_download(context, x, solution);
  if (!failed)
    printf("shift %.1f: %s, %d below, x[0] = %.3f\n", shift, spargel_factor_kind_name(info.kind),
           (int)below, solution[0]);
  return failed;
}

int main(void) {
  double values[ENTRIES] = {2, -1, -1, 2, -1, -1, 2, -1, -1, 2, -1, -1, 2};
  spargel_matrix_desc desc = {.size = sizeof desc,
                              .rows = N,
                              .cols = N,
                              .entries = ENTRIES,
                              .offsets = offsets,
                              .column_indices = columns,
                              .values = values};
  spargel_context *context = NULL;
  spargel_matrix *A = NULL;
  spargel_dense *b = NULL, *x = NULL;
  spargel_factor *factor = NULL;
  int failed = spargel_context_create(NULL, &context) ||
               spargel_matrix_create(context, &desc, &A) ||
               spargel_vector_create(context, SPARGEL_F64, N, (double[N]){1, 1, 1, 1, 1}, &b) ||
               spargel_vector_create(context, SPARGEL_F64, N, NULL, &x) ||
               spargel_factor_analyze(context, A, NULL, &factor);
  for (int step = 0; step < 3 && !failed; step++)
    failed = try_shift(context, A, factor, b, x, 1.2 * step);
  if (failed)
    fprintf(stderr, "%s\n", spargel_last_error());
  spargel_factor_destroy(factor);
  spargel_dense_destroy(x);
  spargel_dense_destroy(b);
  spargel_matrix_destroy(A);
  spargel_context_destroy(context);
  return failed;
}
