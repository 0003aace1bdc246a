/* A batch of copies of one system, refactorized and solved together, against one at a time. Both
 * ways share one analysis, which is outside the clock. */
#include <math.h>
#include <string.h>

#include "direct_problems.h"

enum { COPIES = 1000 };

const char *const direct_batch_suite[] = {"gallery:control2d:20", NULL};

typedef struct {
  spargel_factor *factor;
  spargel_dense *b, *x;
} batch;

static void refactorize(void *data) {
  const batch *systems = data;
  MUST(spargel_factor_refactorize(systems->factor));
}

static void solve(void *data) {
  const batch *systems = data;
  MUST(spargel_factor_solve(systems->factor, SPARGEL_OP_NONE, systems->b, systems->x, NULL));
}

/* Returns `count` copies of the first `bytes` of `one`, which it takes over. */
static void *repeated(void *one, size_t bytes, int64_t count) {
  char *all = allocate(count, bytes);
  for (int64_t i = 0; i < count; i++)
    memcpy(all + (size_t)i * bytes, one, bytes);
  free(one);
  return all;
}

static batch make_batch(const direct_problem *p, int64_t count) {
  spargel_context *context = p->run->context;
  size_t size = spargel_type_size(p->type);
  spargel_matrix_desc desc = p->host;
  spargel_dense_desc vectors = {sizeof vectors, p->type, .rows = p->size, .cols = 1,
                                .batch = count};
  void *values = allocate(desc.entries, size), *b = allocate(p->size, size);
  MUST(spargel_matrix_download(context, p->A, NULL, NULL, NULL, values));
  MUST(spargel_dense_download(context, p->b, b));
  desc.value_type = p->type;
  desc.values = repeated(values, (size_t)desc.entries * size, count);
  desc.batch = count;
  desc.offset_stride = desc.index_stride = desc.value_stride = 0;

  batch made;
  spargel_matrix *A;
  MUST(spargel_matrix_create(context, &desc, &A));
  MUST(spargel_dense_create(context, &vectors, &made.x));
  vectors.values = repeated(b, (size_t)p->size * size, count);
  MUST(spargel_dense_create(context, &vectors, &made.b));
  MUST(spargel_factor_create(context, A, NULL, &made.factor));
  spargel_matrix_destroy(A);
  free(desc.values);
  free(vectors.values);
  return made;
}

/* Checks the first and the last solution. */
static void check_batch(const direct_problem *p, const batch *systems, int64_t count) {
  size_t bytes = (size_t)p->size * spargel_type_size(p->type);
  char *x = allocate(count, bytes);
  MUST(spargel_dense_download(p->run->context, systems->x, x));
  for (int end = 0; end < 2; end++) {
    MUST(spargel_dense_upload(p->run->context, p->x, x + (end ? (size_t)count - 1 : 0) * bytes));
    if (!accuracy_of(p, p->x).is_stable)
      report_fault("%s: a solution in a batch of %" PRId64 " is inaccurate", p->name, count);
  }
  free(x);
}

static direct_seconds time_batch(const direct_problem *p, int64_t count) {
  batch systems = make_batch(p, count);
  direct_seconds seconds = {0};
  solve(&systems); /* which may escalate */
  seconds.refactorization = median_seconds(p->run, (task){refactorize, &systems});
  seconds.solve = median_seconds(p->run, (task){solve, &systems});
  check_batch(p, &systems, count);
  spargel_factor_destroy(systems.factor);
  spargel_dense_destroy(systems.b);
  spargel_dense_destroy(systems.x);
  return seconds;
}

static void measure(const direct_problem *p) {
  double count = fmax(round(COPIES * p->run->scale), 2);
  direct_seconds one = time_batch(p, 1), all = time_batch(p, (int64_t)count);
  begin_row("direct-batch");
  text_cell("matrix", p->name);
  text_cell("type", spargel_type_name(p->type));
  number_cell("copies", count);
  number_cell("refactor_ms", 1e3 * all.refactorization);
  number_cell("solve_ms", 1e3 * all.solve);
  number_cell("singly_refactor_ms", 1e3 * count * one.refactorization);
  number_cell("singly_solve_ms", 1e3 * count * one.solve);
  number_cell("vs_singly_refactor", count * one.refactorization / all.refactorization);
  number_cell("vs_singly",
              count * (one.refactorization + one.solve) / (all.refactorization + all.solve));
}

void bench_direct_batch(const bench *run, const char *name) {
  choices types = direct_types(run);
  direct_problem p;
  for (int i = 0; i < types.count && load_direct_problem(run, name, types.items[i], &p); i++) {
    measure(&p);
    free_direct_problem(&p);
  }
}
