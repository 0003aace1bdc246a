/* Tools for the tests of spargel_factor. */
#ifndef TESTS_FACTOR_H
#define TESTS_FACTOR_H

#include "qr.h"

#define WITH_OPTIONS(...) SIZED(spargel_factor_options, __VA_ARGS__)

/* ---- Matrices (factor_matrices.c) ---- */

typedef struct {
  int64_t positive, negative, zero;
} inertia;

/* A Hermitian matrix with this inertia, exact in every type. If `has_pairs`, some of its positive
 * and negative eigenvalues come from 2 x 2 blocks with a zero diagonal. */
model with_inertia(spargel_type type, inertia wanted, bool has_pairs);

/* Equal to its transpose, and not Hermitian. */
model complex_symmetric(spargel_type type, int64_t n);

/* The Laplacian of a square grid with uneven weights, whose rows sum to zero but for rounding. */
model neumann(int64_t side);

/* [[viscosity K, B^T], [B, 0]] with `n` velocities and half as many constraints. */
model saddle_point(int64_t n, double viscosity);

/* Has ones on its diagonal and in its last column, and -1 below the diagonal. Elimination in its
 * own order doubles the last column at every step. */
model wilkinson(int64_t n);

model copy_of(const model *A);

/* Multiplies row i by rows[i] and column j by columns[j], in place. Either may be NULL. */
void scale_model(model *A, const double *rows, const double *columns);

/* ---- Running and judging (factor_checks.c) ---- */

typedef struct {
  spargel_matrix *matrix;
  model A;
  layout how;
  spargel_type type;
  spargel_factor *factor;
} direct;

spargel_factor_info describe_item(const spargel_factor *factor, int64_t item);

static inline spargel_factor_info info_of(const direct *d) {
  return describe_item(d->factor, 0);
}

/* `options` may be NULL. */
direct factorize_directly(const model *A, layout how, const spargel_factor_options *options);

/* Gives the matrix the values of A, which has the same triplets, and does no more. */
void change_values(direct *d, const model *A);

/* The solve must return `status`, and its account of the residuals must be true. The columns of b
 * and of the result lie one after another; on the device they have a random layout. */
number *solve_directly(const direct *d, spargel_op op, const number *b, int64_t columns,
                       spargel_status status);

/* For a well-conditioned A: the solutions must be those of dense elimination. */
void assert_solves(const direct *d, spargel_op op, int64_t columns);

void assert_inertia(spargel_factor *factor, int64_t item, inertia expected);

/* The determinant must be that of dense elimination with partial pivoting. */
void assert_determinant(spargel_factor *factor, int64_t item, const model *A, double tolerance);

/* The exported factors must be triangular, and their product the permuted A. */
void assert_export(spargel_factor *factor, int64_t item, const model *A, double tolerance);

#endif
