/* One of Spargel's planned products, with its vectors. */
#ifndef BENCH_PRODUCT_H
#define BENCH_PRODUCT_H

#include "bench.h"

typedef struct {
  const bench *run;
  const spargel_matrix *A;
  spargel_spmv_options options;
  spargel_plan *plan;
  spargel_dense *x, *y;
} product;

/* Plans it and runs it once. The vectors have the matrix's type, or f32 if that is narrower. */
product start_product(const bench *run, const spargel_matrix *A, spargel_op op,
                      spargel_algorithm algorithm);
void end_product(product *p);

double product_seconds(product *p);
double planning_seconds(product *p);
spargel_plan_info describe_plan(const product *p);

/* Times another way to the same result as `reference`, after checking it. */
double other_seconds(const product *reference, const spargel_matrix *A,
                     spargel_algorithm algorithm);

#endif
