/* Multiplies with a program's own one-based CSR arrays, with no copy. They are host arrays, so this
 * names the CPU; a CUDA context wraps memory from cudaMalloc in the same way. */
#include <spargel.h>
#include <stdio.h>

int main(void) {
  int32_t offsets[] = {1, 3, 4}, columns[] = {1, 3, 2};
  float values[] = {1, 2, 3}, in[] = {1, 10, 100}, out[2];
  spargel_context_options cpu = {.size = sizeof cpu, .backend = SPARGEL_BACKEND_CPU};
  spargel_matrix_desc csr = {.size = sizeof csr,
                             .value_type = SPARGEL_F32,
                             .index_base = 1,
                             .rows = 2,
                             .cols = 3,
                             .entries = 3,
                             .offsets = offsets,
                             .column_indices = columns,
                             .values = values};
  spargel_dense_desc x_desc = {
      .size = sizeof x_desc, .type = SPARGEL_F32, .rows = 3, .cols = 1, .values = in};
  spargel_dense_desc y_desc = {
      .size = sizeof y_desc, .type = SPARGEL_F32, .rows = 2, .cols = 1, .values = out};

  spargel_context *context = NULL;
  spargel_matrix *A = NULL;
  spargel_dense *x = NULL, *y = NULL;
  spargel_plan *plan = NULL;
  int failed = spargel_context_create(&cpu, &context) || spargel_matrix_wrap(context, &csr, &A) ||
               spargel_dense_wrap(context, &x_desc, &x) ||
               spargel_dense_wrap(context, &y_desc, &y) ||
               spargel_spmv_plan(context, A, NULL, &plan);
  for (int round = 0; round < 2 && !failed; round++) {
    failed = spargel_spmv_run(plan, spargel_real(1), x, spargel_real(0), y) ||
             spargel_synchronize(context);
    if (!failed)
      printf("y = %g %g\n", out[0], out[1]);
    values[2] = -3; /* the plan reads these very arrays */
  }
  if (failed)
    fprintf(stderr, "%s\n", spargel_last_error());

  spargel_plan_destroy(plan);
  spargel_dense_destroy(y);
  spargel_dense_destroy(x);
  spargel_matrix_destroy(A);
  spargel_context_destroy(context);
  return failed;
}
