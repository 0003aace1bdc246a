/* Whole solves of A x = A * 1 to 1e-8 in double precision, set-up included, with the matrix's own
 * values and the automatic method. */
#include <math.h>
#include <string.h>

#include "bench.h"

enum { ITERATION_LIMIT = 20000 };

/* On the CPU, so that every device gets the same bits, and one without double precision gets them
 * at all. */
static spargel_dense *row_sums(const bench *run, const char *path, spargel_read_options options) {
  spargel_context *host;
  spargel_matrix *A;
  spargel_dense *x, *b;
  MUST(spargel_context_create(
      &(spargel_context_options){sizeof(spargel_context_options), SPARGEL_BACKEND_CPU}, &host));
  MUST(spargel_matrix_read(host, path, &options, &A));
  spargel_matrix_desc shape = describe_matrix(A);
  char ones[64];
  snprintf(ones, sizeof ones, "gallery:ones:%" PRId64, shape.cols);
  options.value_type = shape.value_type;
  MUST(spargel_dense_read(host, ones, &options, &x));
  MUST(spargel_vector_create(host, shape.value_type, shape.rows, NULL, &b));
  MUST(spargel_spmv(host, SPARGEL_OP_NONE, spargel_real(1), A, x, spargel_real(0), b));
  spargel_dense *sums = copy_vector(host, b, run->context);
  spargel_dense_destroy(b);
  spargel_dense_destroy(x);
  spargel_matrix_destroy(A);
  spargel_context_destroy(host);
  return sums;
}

system_of_equations load_system(const bench *run, const char *path, spargel_type type) {
  spargel_read_options options = {.size = sizeof options, .value_type = type};
  system_of_equations s = {.run = run,
                           .b = row_sums(run, path, options),
                           .options.size = sizeof s.options,
                           .result.size = sizeof s.result};
  MUST(spargel_matrix_read(run->context, path, &options, &s.A));
  spargel_matrix_desc shape = describe_matrix(s.A);
  MUST(spargel_vector_create(run->context, shape.value_type, shape.cols, NULL, &s.x));
  return s;
}

void free_system(system_of_equations *s) {
  spargel_matrix_destroy(s->A);
  spargel_dense_destroy(s->b);
  spargel_dense_destroy(s->x);
}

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

static const char *name_in(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

void bench_solve(const bench *run, const char *path) {
  system_of_equations s = load_system(run, path, SPARGEL_TYPE_DEFAULT);
  add_row(&s, name_in(path), SPARGEL_PRECOND_NONE);
  add_row(&s, name_in(path), SPARGEL_PRECOND_JACOBI);
  free_system(&s);
}

void bench_mixed(const bench *run, const char *path) {
  system_of_equations s = load_system(run, path, SPARGEL_TYPE_DEFAULT);
  s.options.max_iterations = ITERATION_LIMIT;
  double plain = median_seconds(run, (task){solve, &s});
  MUST(s.status);
  begin_row("mixed");
  text_cell("matrix", name_in(path));
  number_cell("plain_iterations", (double)s.result.iterations);
  number_cell("plain_ms", 1e3 * plain);
  s.options.flags = SPARGEL_MIXED_PRECISION;
  double seconds = median_seconds(run, (task){solve, &s});
  text_cell("status", spargel_status_name(s.status));
  number_cell("iterations", (double)s.result.iterations);
  number_cell("ms", 1e3 * seconds);
  number_cell("vs_plain", s.status == SPARGEL_OK ? plain / seconds : NAN);
  free_system(&s);
}
