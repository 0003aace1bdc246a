/* The time of one CG iteration: the difference between a long and a short solve, which leaves the
 * set-up out. Both use a plan that was told to expect many products. */
#include "bench.h"

enum { FEW = 40, MANY = 200 };

static void solve(void *data) {
  system_of_equations *s = data;
  spargel_status status = spargel_solve(s->run->context, s->A, s->b, s->x, &s->options, &s->result);
  if (status != SPARGEL_ITERATION_LIMIT || s->result.restarts > 0)
    die("iteration needs a system on which CG runs for %d iterations: %s", MANY,
        status ? spargel_last_error() : "it is solved sooner");
}

static double iteration_seconds(const bench *run, const char *path, spargel_type type,
                                spargel_precond precond) {
  system_of_equations s = load_system(run, path, type);
  spargel_spmv_options hint = {.size = sizeof hint, .expected_products = 1000000};
  s.options.method = SPARGEL_METHOD_CG;
  s.options.precond = precond;
  s.options.rtol = 1e-30;
  MUST(spargel_spmv_plan(run->context, s.A, &hint, &s.options.plan));
  s.options.max_iterations = FEW;
  double few = median_seconds(run, (task){solve, &s});
  s.options.max_iterations = MANY;
  double many = median_seconds(run, (task){solve, &s});
  spargel_plan_destroy(s.options.plan);
  free_system(&s);
  return (many - few) / (MANY - FEW);
}

void bench_iteration(const bench *run, const char *path) {
  for (const spargel_type *type = run->types; *type; type++)
    for (int precond = SPARGEL_PRECOND_NONE; precond <= SPARGEL_PRECOND_JACOBI; precond++) {
      double seconds = iteration_seconds(run, path, *type, precond);
      begin_row("iteration");
      text_cell("matrix", path);
      text_cell("type", spargel_type_name(*type));
      text_cell("precond", precond == SPARGEL_PRECOND_NONE ? "none" : "jacobi");
      number_cell("us", 1e6 * seconds);
      if (!run->twin)
        continue;
      double cuda = iteration_seconds(run->twin, path, *type, precond);
      number_cell("cuda_us", 1e6 * cuda);
      number_cell("over_cuda", seconds / cuda);
    }
}
