/* In-place SpMV: the automatic choice, each named algorithm, and the transpose. */
#include <math.h>

#include "bench.h"

#ifdef BENCH_WITH_CUDA
#include "peers/cusparse_peer.h"
#endif

typedef struct {
  const bench *run;
  const spargel_matrix *A;
  spargel_spmv_options options;
  spargel_plan *plan;
  spargel_dense *x, *y;
} product;

static void drop_plan(void *data) {
  product *p = data;
  spargel_plan_destroy(p->plan);
  p->plan = NULL;
}

static void make_plan(void *data) {
  product *p = data;
  MUST(spargel_spmv_plan(p->run->context, p->A, &p->options, &p->plan));
}

static void run_plan(void *data) {
  const product *p = data;
  MUST(spargel_spmv_run(p->plan, spargel_real(1), p->x, spargel_real(0), p->y));
}

static product start_product(const bench *run, const spargel_matrix *A, spargel_op op,
                             spargel_algorithm algorithm) {
  spargel_matrix_desc m = describe_matrix(A);
  product p = {run,
               A,
               {.size = sizeof p.options, .op = op, .algorithm = algorithm},
               NULL,
               random_vector(run, m.value_type, op ? m.rows : m.cols, 2),
               random_vector(run, m.value_type, op ? m.cols : m.rows, 4)};
  make_plan(&p);
  run_plan(&p);
  return p;
}

static void end_product(product *p) {
  drop_plan(p);
  spargel_dense_destroy(p->x);
  spargel_dense_destroy(p->y);
}

static double named_seconds(const product *chosen, spargel_algorithm algorithm) {
  product p = start_product(chosen->run, chosen->A, SPARGEL_OP_NONE, algorithm);
  require_close(p.run, "a named algorithm's product", p.y, chosen->y);
  double seconds = median_seconds(p.run, (task){run_plan, &p});
  end_product(&p);
  return seconds;
}

static void add_peer_cells(const product *plain, double seconds, const product *transposed) {
#ifdef BENCH_WITH_CUDA
  const bench *run = plain->run;
  if (run->device.backend != SPARGEL_BACKEND_CUDA)
    return;
  double first =
      cusparse_spmv_seconds(run, PEER_CSR_ALG1, SPARGEL_OP_NONE, plain->A, plain->x, plain->y);
  double second =
      cusparse_spmv_seconds(run, PEER_CSR_ALG2, SPARGEL_OP_NONE, plain->A, plain->x, plain->y);
  number_cell("alg1_us", 1e6 * first);
  number_cell("alg2_us", 1e6 * second);
  number_cell("alg1_transposed_us",
              1e6 * cusparse_spmv_seconds(run, PEER_CSR_ALG1, SPARGEL_OP_TRANSPOSE, plain->A,
                                          transposed->x, transposed->y));
  number_cell("vs_alg2", second / seconds);
  number_cell("vs_fastest", fmin(first, second) / seconds);
#endif
}

static void add_row(const bench *run, const host_matrix *host, const spargel_matrix *A,
                    spargel_type type) {
  static const char *const algorithms[] = {"auto", "thread", "group", "balanced"};
  product p = start_product(run, A, SPARGEL_OP_NONE, SPARGEL_ALGORITHM_AUTO);
  product transposed = start_product(run, A, SPARGEL_OP_TRANSPOSE, SPARGEL_ALGORITHM_AUTO);
  spargel_plan_info info = {.size = sizeof info};
  MUST(spargel_plan_describe(p.plan, &info));
  double seconds = median_seconds(run, (task){run_plan, &p}),
         size = (double)spargel_type_size(type);
  double bytes = (double)(host->entries + host->rows) * (size + 4) + (double)host->cols * size;
  begin_row("spmv");
  text_cell("matrix", host->name);
  text_cell("type", spargel_type_name(type));
  number_cell("rows", (double)host->rows);
  number_cell("entries", (double)host->entries);
  text_cell("chosen", algorithms[info.algorithm]);
  number_cell("us", 1e6 * seconds);
  number_cell("copy_share", bytes / seconds / run->copy_bandwidth);
  number_cell("plan_us", 1e6 * median_seconds(run, (task){make_plan, &p, drop_plan}));
  number_cell("plan_mb", (double)info.bytes / 1e6);
  number_cell("thread_us", 1e6 * named_seconds(&p, SPARGEL_ALGORITHM_THREAD_PER_ROW));
  number_cell("group_us", 1e6 * named_seconds(&p, SPARGEL_ALGORITHM_LANE_GROUP));
  number_cell("balanced_us", 1e6 * named_seconds(&p, SPARGEL_ALGORITHM_BALANCED));
  number_cell("transposed_us", 1e6 * median_seconds(run, (task){run_plan, &transposed}));
  add_peer_cells(&p, seconds, &transposed);
  end_product(&p);
  end_product(&transposed);
}

void bench_spmv(const bench *run, const host_matrix *host) {
  for (const spargel_type *type = run->types; *type; type++) {
    spargel_matrix *A = upload_matrix(run, host, SPARGEL_CSR, *type);
    add_row(run, host, A, *type);
    spargel_matrix_destroy(A);
  }
}
