#include "product.h"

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

product start_product(const bench *run, const spargel_matrix *A, spargel_op op,
                      spargel_algorithm algorithm) {
  spargel_matrix_desc m = describe_matrix(A);
  spargel_type type = spargel_type_size(m.value_type) < 4 ? SPARGEL_F32 : m.value_type;
  product p = {run,
               A,
               {.size = sizeof p.options, .op = op, .algorithm = algorithm, .x_type = type},
               NULL,
               random_vector(run, type, op ? m.rows : m.cols, 2),
               random_vector(run, type, op ? m.cols : m.rows, 4)};
  make_plan(&p);
  run_plan(&p);
  return p;
}

void end_product(product *p) {
  drop_plan(p);
  spargel_dense_destroy(p->x);
  spargel_dense_destroy(p->y);
}

double product_seconds(product *p) {
  return median_seconds(p->run, (task){run_plan, p});
}

double planning_seconds(product *p) {
  return median_seconds(p->run, (task){make_plan, p, drop_plan});
}

spargel_plan_info describe_plan(const product *p) {
  spargel_plan_info info = {.size = sizeof info};
  MUST(spargel_plan_describe(p->plan, &info));
  return info;
}

double other_seconds(const product *reference, const spargel_matrix *A,
                     spargel_algorithm algorithm) {
  product p = start_product(reference->run, A, reference->options.op, algorithm);
  require_close(p.run, "another algorithm's product", p.y, reference->y);
  double seconds = product_seconds(&p);
  end_product(&p);
  return seconds;
}
