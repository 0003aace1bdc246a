/* Runs a spargel_factor, and judges it by dense elimination. */
#include "factor.h"

spargel_factor_info describe_item(const spargel_factor *factor, int64_t item) {
  spargel_factor_info info = {.size = sizeof info};
  OK(spargel_factor_describe(factor, item, &info));
  return info;
}

direct factorize_directly(const model *A, layout how, const spargel_factor_options *options) {
  spargel_factor **factor = new_factor();
  spargel_matrix *matrix = wrap_model(A, how);
  OK(spargel_factor_create(context, matrix, options, factor));
  spargel_type own = is_double(how.value_type)    ? how.value_type
                     : is_complex(how.value_type) ? SPARGEL_CF32
                                                  : SPARGEL_F32;
  return (direct){matrix, *A, how, options && options->type ? options->type : own, *factor};
}

void change_values(direct *d, const model *A) {
  OK(spargel_matrix_upload_values(context, d->matrix, host_desc(A, d->how).values));
  d->A = *A;
}

static spargel_dense *wrap_anyhow(spargel_type type, const number *values, int64_t rows,
                                  int64_t cols) {
  return wrap_columns(type, values, rows, cols, (spargel_order)random_below(2), random_below(3));
}

number *solve_directly(const direct *d, spargel_op op, const number *b, int64_t columns,
                       spargel_status status) {
  model A = apply_op(&d->A, op);
  spargel_dense *given = wrap_anyhow(d->type, b, A.rows, columns);
  const number *old_x = random_values(d->type, A.cols * columns);
  spargel_dense *found = A.rows == A.cols && random_below(3) == 0
                             ? given
                             : wrap_anyhow(d->type, old_x, A.cols, columns);
  spargel_factor_result *results = host_memory(columns, sizeof *results);
  results->size = sizeof *results;
  b = download_columns(given);
  FAILS(spargel_factor_solve(d->factor, op, given, found, results), status, NULL);
  number *x = download_columns(found);
  for (int64_t j = 0; j < columns; j++) {
    const number *own_b = b + j * A.rows, *own_x = x + j * A.cols;
    double residual = norm_of(residual_vector(&A, own_b, own_x), A.rows), sizes = 0;
    for (int64_t k = 0; k < A.count; k++)
      sizes = hypot(sizes, cabs(A.value[k] * own_x[A.column[k]]));
    assert_int_equal(results[j].status, status);
    assert_true(fabs(results[j].b_norm - norm_of(own_b, A.rows)) <= 1e-12 * results[j].b_norm);
    assert_true(fabs(results[j].residual - residual) <=
                8 * epsilon_of(d->type) * (sizes + results[j].b_norm));
  }
  return x;
}

void assert_solves(const direct *d, spargel_op op, int64_t columns) {
  model A = apply_op(&d->A, op);
  const number *b = random_values(d->type, A.rows * columns), *dense = dense_form(&A);
  const number *x = solve_directly(d, op, b, columns, SPARGEL_OK);
  for (int64_t j = 0; j < columns; j++)
    assert_near(x + j * A.rows, dense_solve(A.rows, dense, b + j * A.rows), A.rows,
                1000 * epsilon_of(d->type));
}

void assert_inertia(spargel_factor *factor, int64_t item, inertia expected) {
  inertia found;
  OK(spargel_factor_inertia(factor, item, &found.positive, &found.negative, &found.zero));
  assert_int_equal(found.positive, expected.positive);
  assert_int_equal(found.negative, expected.negative);
  assert_int_equal(found.zero, expected.zero);
}

/* Returns the logarithm of the determinant, whose imaginary part is its angle. */
static number log_determinant(const model *A) {
  int64_t n = A->rows;
  number *a = dense_form(A), sum = 0;
  for (int64_t k = 0; k < n; k++) {
    int64_t best = k;
    for (int64_t i = k; i < n; i++)
      best = cabs(a[i * n + k]) > cabs(a[best * n + k]) ? i : best;
    for (int64_t j = k; best != k && j < n; j++) {
      number kept = a[k * n + j];
      a[k * n + j] = a[best * n + j];
      a[best * n + j] = -kept;
    }
    sum += clog(a[k * n + k]);
    for (int64_t i = k + 1; i < n; i++)
      for (int64_t j = k + 1; a[i * n + k] != 0 && j < n; j++)
        a[i * n + j] -= a[i * n + k] / a[k * n + k] * a[k * n + j];
  }
  return sum;
}

void assert_determinant(spargel_factor *factor, int64_t item, const model *A, double tolerance) {
  spargel_determinant found = {.size = sizeof found};
  number expected = log_determinant(A);
  OK(spargel_factor_determinant(factor, item, &found));
  double angle_error = cabs(number_from(found.sign_re, found.sign_im) - cexp(cimag(expected) * I));
  if (!(fabs(found.log_magnitude - creal(expected)) <= tolerance && angle_error <= tolerance))
    fail_msg("the logarithm is %.17g and not %.17g, and the sign is off by %g", found.log_magnitude,
             creal(expected), angle_error);
}

static model unit_triangle(const spargel_matrix *matrix, int side) {
  model T = download_matrix(matrix);
  int64_t ones = 0;
  for (int64_t k = 0; k < T.count; k++) {
    assert_true(side * (T.row[k] - T.column[k]) >= 0);
    ones += T.row[k] == T.column[k] && T.value[k] == 1;
  }
  assert_int_equal(ones, T.rows);
  return T;
}

void assert_export(spargel_factor *factor, int64_t item, const model *A, double tolerance) {
  int64_t n = A->rows, *rows = host_memory(n, sizeof *rows),
          *columns = host_memory(n, sizeof *rows);
  spargel_matrix **lower = new_matrix(), **middle = new_matrix(), **upper = new_matrix();
  OK(spargel_factor_export(factor, item, rows, columns, lower, middle, upper));
  model L = unit_triangle(*lower, 1), D = download_matrix(*middle), U = unit_triangle(*upper, -1);
  const number *x = random_values(SPARGEL_F64, n), *y = sparse_times(A, x);
  number *in = host_memory(n, sizeof *in), *out = host_memory(n, sizeof *out);
  for (int64_t k = 0; k < n; k++) {
    in[k] = x[columns[k]];
    out[k] = y[rows[k]];
  }
  assert_near(sparse_times(&L, sparse_times(&D, sparse_times(&U, in))), out, n, tolerance);
}
