/* Whole solves of A x = A * 1 to 1e-8 in double precision, set-up included, with the matrix's own
 * values and the automatic method. */
#include <string.h>

#include "bench.h"

enum { ITERATION_LIMIT = 20000 };

typedef struct {
  const bench *run;
  spargel_matrix *A;
  spargel_dense *b, *x;
  spargel_solve_options options;
  spargel_solve_result result;
  spargel_status status;
} system_of_equations;

static void solve(void *data) {
  system_of_equations *s = data;
  s->status = spargel_solve(s->run->context, s->A, s->b, s->x, &s->options, &s->result);
}

static void add_row(system_of_equations *s, const char *name, spargel_precond precond) {
  s->options = (spargel_solve_options){
      .size = sizeof s->options, .precond = precond, .max_iterations = ITERATION_LIMIT};
  double seconds = median_seconds(s->run, (task){solve, s});
  if (s->status == SPARGEL_ZERO_PIVOT)
    return;
  if (s->status != SPARGEL_OK && s->status < SPARGEL_ITERATION_LIMIT)
    die("%s: %s", name, spargel_last_error());
  begin_row("solve");
  text_cell("matrix", name);
  text_cell("method", s->result.method == SPARGEL_METHOD_CG ? "cg" : "bicgstab");
  text_cell("precond", precond == SPARGEL_PRECOND_NONE ? "none" : "jacobi");
  text_cell("status", spargel_status_name(s->status));
  number_cell("iterations", (double)s->result.iterations);
  number_cell("residual", s->result.relative_residual);
  number_cell("ms", 1e3 * seconds);
  number_cell("us_per_iteration", 1e6 * seconds / (double)s->result.iterations);
}

void bench_solve(const bench *run, const char *path) {
  system_of_equations s = {.run = run, .result.size = sizeof s.result};
  MUST(spargel_matrix_read(run->context, path, NULL, &s.A));
  spargel_matrix_desc shape = describe_matrix(s.A);
  spargel_read_options options = {.size = sizeof options, .value_type = shape.value_type};
  char ones[64];
  snprintf(ones, sizeof ones, "gallery:ones:%" PRId64, shape.cols);
  MUST(spargel_dense_read(run->context, ones, &options, &s.x));
  MUST(spargel_vector_create(run->context, shape.value_type, shape.rows, NULL, &s.b));
  MUST(
      spargel_spmv(run->context, SPARGEL_OP_NONE, spargel_real(1), s.A, s.x, spargel_real(0), s.b));
  const char *slash = strrchr(path, '/');
  add_row(&s, slash ? slash + 1 : path, SPARGEL_PRECOND_NONE);
  add_row(&s, slash ? slash + 1 : path, SPARGEL_PRECOND_JACOBI);
  spargel_matrix_destroy(s.A);
  spargel_dense_destroy(s.b);
  spargel_dense_destroy(s.x);
}
