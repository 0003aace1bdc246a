/* Runs a QR factorization and judges what comes of it. */
#include "qr.h"

/* Errors are allowed up to this many units of rounding. */
enum { SLACK = 50 };

#define AT_MOST(value, limit)                                                                      \
  if (!((value) <= (limit)))                                                                       \
  fail_msg("%s is %g, and not at most %g", #value, (double)(value), (double)(limit))

spargel_qr_info describe_qr(const spargel_qr *qr) {
  spargel_qr_info info = {.size = sizeof info};
  OK(spargel_qr_describe(qr, &info));
  return info;
}

factored factorize(const model *A, layout how, const spargel_qr_options *options) {
  spargel_matrix *matrix = wrap_model(A, how);
  spargel_qr **qr = new_qr();
  OK(spargel_qr_create(context, matrix, options, qr));
  return (factored){
      matrix, download_matrix(matrix), options && options->type ? options->type : how.value_type,
      *qr,    describe_qr(*qr),        options && options->flags & SPARGEL_QR_BASIC};
}

void refactorize(factored *f, const model *A, layout how) {
  OK(spargel_matrix_upload_values(context, f->matrix, host_desc(A, how).values));
  OK(spargel_qr_factorize(f->qr));
  f->A = download_matrix(f->matrix);
  f->info = describe_qr(f->qr);
}

int64_t *permutation_of(const factored *f) {
  int64_t *order = host_memory(f->info.cols, sizeof *order);
  bool *seen = host_memory(f->info.cols, sizeof *seen);
  OK(spargel_qr_permutation(f->qr, order));
  for (int64_t k = 0; k < f->info.cols; k++) {
    assert_in_range(order[k], 0, f->info.cols - 1);
    assert_false(seen[order[k]]);
    seen[order[k]] = true;
  }
  return order;
}

static spargel_dense *laid_out(spargel_type type, const number *values, int64_t rows,
                               int64_t columns) {
  spargel_order order = random_below(2);
  return wrap_columns(type, values, rows, columns, order, random_below(3));
}

static spargel_dense *unset(spargel_type type, int64_t rows, int64_t columns) {
  number *values = host_memory(rows * columns, sizeof *values);
  for (int64_t k = 0; k < rows * columns; k++)
    values[k] = NAN;
  return laid_out(type, values, rows, columns);
}

/* The library may measure x before it rounds it to the type. */
static void assert_true_account(const factored *f, const spargel_qr_result *told, residuals is) {
  double noise = 4 * epsilon_of(f->type) * (is.A * is.x + is.b);
  AT_MOST(fabs(told->residual - is.residual), 1e-6 * is.residual + noise);
  AT_MOST(fabs(told->relative_residual * is.b - told->residual), 1e-6 * told->residual);
  AT_MOST(fabs(told->a_norm - is.A), 1e-6 * is.A);
  AT_MOST(fabs(told->b_norm - is.b), 1e-6 * is.b);
  assert_int_equal(told->status, SPARGEL_OK);
  if (isnormal(is.A * noise))
    AT_MOST(fabs(told->normal_residual - is.normal_residual),
            1e-6 * is.normal_residual + 4 * is.A * noise);
  AT_MOST(told->backward_error, is_double(f->type) ? 1e-10 : 1e-4);
}

number *solve_with(const factored *f, spargel_op op, const number *b, int64_t columns) {
  model M = apply_op(&f->A, op);
  spargel_dense *given = laid_out(f->type, b, M.rows, columns),
                *found = unset(f->type, M.cols, columns);
  spargel_qr_result *results = host_memory(columns, sizeof *results);
  results->size = sizeof *results;
  const number *rounded_b = download_columns(given);
  OK(spargel_qr_solve(f->qr, op, given, found, results));
  assert_near(download_columns(given), rounded_b, M.rows * columns, 0);
  number *x = download_columns(found);
  for (int64_t j = 0; j < columns; j++)
    assert_true_account(f, &results[j], residuals_of(&M, rounded_b + j * M.rows, x + j * M.cols));
  return x;
}

number *times_q(const factored *f, spargel_op op, const number *b, int64_t columns) {
  spargel_dense *given = laid_out(f->type, b, f->info.rows, columns);
  spargel_dense *x = random_below(2) ? given : unset(f->type, f->info.rows, columns);
  OK(spargel_qr_apply_q(f->qr, op, given, x));
  return download_columns(x);
}

static bool is_oriented_like_b(const factored *f, spargel_op op) {
  return f->info.adjoint == (op == SPARGEL_OP_TRANSPOSE || op == SPARGEL_OP_CONJUGATE_TRANSPOSE);
}

/* M without the dependent columns, at which x must be zero. */
static model basis_of(const factored *f, const model *M, const number *x, int64_t columns) {
  const int64_t *order = permutation_of(f);
  bool *dependent = host_memory(M->cols, sizeof *dependent);
  for (int64_t k = f->info.rank; k < M->cols; k++) {
    dependent[order[k]] = true;
    for (int64_t j = 0; j < columns; j++)
      assert_true(x[j * M->cols + order[k]] == 0);
  }
  model basis = new_model(M->rows, M->cols, M->count);
  for (int64_t k = 0; k < M->count; k++)
    if (!dependent[M->column[k]])
      add_entry(&basis, M->row[k], M->column[k], M->value[k]);
  return basis;
}

static void assert_least_squares(const factored *f, residuals is) {
  if (is.A > 0)
    AT_MOST(is.normal_residual / is.A, SLACK * epsilon_of(f->type) * (is.A * is.x + is.b));
}

void assert_solutions(const factored *f, spargel_op op, const number *b, const number *x,
                      int64_t columns) {
  model M = apply_op(&f->A, op);
  bool basic = f->basic && is_oriented_like_b(f, op);
  model used = basic ? basis_of(f, &M, x, columns) : M;
  pseudoinverse inverse = pseudoinverse_of(&used);
  assert_int_equal(f->info.rank, inverse.rank);
  for (; columns > 0; columns--, b += M.rows, x += M.cols) {
    number *difference = least_norm_solution(&inverse, b);
    residuals best = residuals_of(&M, b, difference);
    for (int64_t i = 0; i < M.cols; i++)
      difference[i] -= x[i];
    /* Wedin's bound: a residual brings in the condition number a second time. */
    double size = best.A > 0 ? best.x + inverse.condition * (best.residual / best.A) : 0;
    AT_MOST(norm_of(difference, M.cols), SLACK * epsilon_of(f->type) * inverse.condition * size);
    assert_least_squares(f, residuals_of(&M, b, x));
  }
}

void assert_solves_like_the_reference(const factored *f, spargel_op op, int64_t columns) {
  const number *b = random_values(f->type, apply_op(&f->A, op).rows * columns);
  assert_solutions(f, op, b, solve_with(f, op, b, columns), columns);
}

void assert_solves_optimally(const factored *f, int64_t columns) {
  spargel_op like_b = f->info.adjoint ? SPARGEL_OP_CONJUGATE_TRANSPOSE : SPARGEL_OP_NONE;
  spargel_op other = f->info.adjoint ? SPARGEL_OP_NONE : SPARGEL_OP_CONJUGATE_TRANSPOSE;
  model B = apply_op(&f->A, like_b), adjoint = apply_op(&f->A, other);
  number *b = random_values(f->type, B.rows * columns), *x = solve_with(f, like_b, b, columns);
  if (f->basic)
    basis_of(f, &B, x, columns);
  /* A vector in the range of B is the shortest with its image under B^H. */
  number *shortest = host_memory(B.rows * columns, sizeof *shortest),
         *images = host_memory(B.cols * columns, sizeof *images);
  for (int64_t j = 0; j < columns; j++) {
    assert_least_squares(f, residuals_of(&B, b + j * B.rows, x + j * B.cols));
    const number *vector = sparse_times(&B, random_values(f->type, B.cols));
    memcpy(shortest + j * B.rows, vector, (size_t)B.rows * sizeof *vector);
    memcpy(images + j * B.cols, sparse_times(&adjoint, vector), (size_t)B.cols * sizeof *vector);
  }
  assert_near(solve_with(f, other, images, columns), shortest, B.rows * columns,
              4 * SLACK * epsilon_of(f->type));
}

static model checked_r(const factored *f) {
  spargel_matrix **matrix = new_matrix();
  OK(spargel_qr_r(f->qr, matrix));
  spargel_matrix_desc desc = describe(*matrix);
  assert_true(desc.format == SPARGEL_CSR && desc.value_type == f->type);
  assert_true(desc.rows == f->info.rank && desc.cols == f->info.cols);
  if (f->info.dense_rows == 0)
    AT_MOST(desc.entries, f->info.r_entries);
  model R = download_matrix(*matrix);
  int64_t diagonal = 0;
  for (int64_t k = 0; k < R.count; k++) {
    assert_true(R.value[k] != 0 && R.column[k] >= R.row[k]);
    assert_true(k == 0 || R.row[k] > R.row[k - 1] || R.column[k] > R.column[k - 1]);
    diagonal += R.column[k] == R.row[k];
  }
  assert_int_equal(diagonal, R.rows);
  return R;
}

/* diag(scale) B P */
static model factorized_matrix(const factored *f) {
  model B = apply_op(&f->A, f->info.adjoint ? SPARGEL_OP_CONJUGATE_TRANSPOSE : SPARGEL_OP_NONE);
  assert_true(f->info.rows == B.rows && f->info.cols == B.cols);
  double *scale = host_memory(B.rows, sizeof *scale);
  OK(spargel_qr_row_scale(f->qr, scale));
  for (int64_t i = 0; i < B.rows; i++)
    assert_true(f->info.rows_scaled ? scale[i] > 0 : scale[i] == 1);
  int64_t *order = permutation_of(f), *place = host_memory(B.cols, sizeof *place);
  for (int64_t k = 0; k < B.cols; k++)
    place[order[k]] = k;
  model C = new_model(B.rows, B.cols, B.count);
  for (int64_t k = 0; k < B.count; k++)
    add_entry(&C, B.row[k], place[B.column[k]], scale[B.row[k]] * B.value[k]);
  return C;
}

void assert_factors(const factored *f) {
  model C = factorized_matrix(f), R = checked_r(f);
  R.rows = C.rows;
  const double *norms = column_norms(&C);
  number *direction = random_values(f->type, C.cols);
  double weight = norm_of(direction, C.cols);
  for (int64_t j = 0; j < C.cols; j++) /* so that short columns count as much as long ones */
    direction[j] /= norms[j] > 0 ? norms[j] : 1;
  number *difference = sparse_times(&C, direction);
  const number *product = times_q(f, SPARGEL_OP_NONE, sparse_times(&R, direction), 1);
  for (int64_t i = 0; i < C.rows; i++)
    difference[i] -= product[i];
  AT_MOST(norm_of(difference, C.rows),
          SLACK * fmax(epsilon_of(f->type), epsilon_of(f->info.factor_type)) * weight);
}
