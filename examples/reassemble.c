/* A finite-element pattern: a bar held at one end and pulled at the other. The triplets are
 * assembled once, and each new stiffness is one refill. */
#include <spargel.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 100, TRIPLETS = 4 * NODES - 3 };

static void check(spargel_status status) {
  if (status != SPARGEL_OK) {
    fprintf(stderr, "%s\n", spargel_last_error());
    exit(1);
  }
}

/* Element e joins nodes e - 1 and e; node -1 is the wall. Neighbours overlap, and are summed. */
static void list_triplets(double stiffness, int32_t *rows, int32_t *columns, double *values) {
  int k = 0;
  for (int element = 0; element < NODES; element++)
    for (int i = element > 0 ? element - 1 : 0; i <= element; i++)
      for (int j = element > 0 ? element - 1 : 0; j <= element; j++, k++) {
        rows[k] = i;
        columns[k] = j;
        values[k] = i == j ? stiffness : -stiffness;
      }
}

int main(void) {
  int32_t rows[TRIPLETS], columns[TRIPLETS];
  double values[TRIPLETS], force[NODES] = {[NODES - 1] = 1}, shift[NODES];
  list_triplets(1, rows, columns, values);
  spargel_matrix_desc desc = {.size = sizeof desc,
                              .format = SPARGEL_COO,
                              .rows = NODES,
                              .cols = NODES,
                              .entries = TRIPLETS,
                              .row_indices = rows,
                              .column_indices = columns,
                              .values = values};
  spargel_context *context;
  spargel_matrix *triplets, *A;
  spargel_plan *assembly;
  spargel_dense *b, *x;
  check(spargel_context_create(NULL, &context));
  check(spargel_matrix_create(context, &desc, &triplets));
  check(spargel_convert(context, triplets, NULL, &A, &assembly));
  check(spargel_vector_create(context, SPARGEL_F64, NODES, force, &b));
  check(spargel_vector_create(context, SPARGEL_F64, NODES, NULL, &x));

  for (int stiffness = 1; stiffness <= 4; stiffness *= 2) {
    list_triplets(stiffness, rows, columns, values);
    check(spargel_matrix_upload_values(context, triplets, values));
    check(spargel_refill(assembly, triplets, A));
    check(spargel_solve(context, A, b, x, NULL, NULL));
    check(spargel_dense_download(context, x, shift));
    printf("stiffness %d: the end moves by %.3f\n", stiffness, shift[NODES - 1]);
  }

  spargel_dense_destroy(x);
  spargel_dense_destroy(b);
  spargel_plan_destroy(assembly);
  spargel_matrix_destroy(A);
  spargel_matrix_destroy(triplets);
  spargel_context_destroy(context);
  return 0;
}
