/* The reference: matrices on the host, in the plainest form. */
#include "harness.h"

model new_model(int64_t rows, int64_t cols, int64_t capacity) {
  return (model){rows,
                 cols,
                 0,
                 capacity,
                 host_memory(capacity, sizeof(int64_t)),
                 host_memory(capacity, sizeof(int64_t)),
                 host_memory(capacity, sizeof(number))};
}

void add_entry(model *A, int64_t row, int64_t column, number value) {
  assert_true(A->count < A->capacity);
  A->row[A->count] = row;
  A->column[A->count] = column;
  A->value[A->count++] = value;
}

model random_model(spargel_type type, int64_t rows, int64_t cols, int64_t count) {
  model A = new_model(rows, cols, count);
  for (int64_t k = 0; k < count && rows > 0 && cols > 0; k++) {
    int64_t row = random_below(rows), column = random_below(cols);
    add_entry(&A, row, column, random_below(20) ? random_value(type) : 0);
  }
  return A;
}

model model_with_row_lengths(spargel_type type, int64_t rows, int64_t cols,
                             const int64_t *lengths) {
  int64_t count = 0;
  for (int64_t row = 0; row < rows; row++)
    count += lengths[row];
  model A = new_model(rows, cols, count);
  for (int64_t row = 0; row < rows; row++)
    for (int64_t k = 0; k < lengths[row]; k++) {
      int64_t column = random_below(cols);
      add_entry(&A, row, column, random_value(type));
    }
  return A;
}

model apply_op(const model *A, spargel_op op) {
  if (op == SPARGEL_OP_NONE)
    return *A;
  bool transposes = op != SPARGEL_OP_CONJUGATE;
  model T = new_model(transposes ? A->cols : A->rows, transposes ? A->rows : A->cols, A->count);
  for (int64_t k = 0; k < A->count; k++)
    add_entry(&T, transposes ? A->column[k] : A->row[k], transposes ? A->row[k] : A->column[k],
              op == SPARGEL_OP_TRANSPOSE ? A->value[k] : conjl(A->value[k]));
  return T;
}

number *dense_form(const model *A) {
  number *dense = host_memory(A->rows * A->cols, sizeof *dense);
  for (int64_t k = 0; k < A->count; k++)
    dense[A->row[k] * A->cols + A->column[k]] += A->value[k];
  return dense;
}

/* Through the dense matrix where that is small enough, and entry by entry otherwise. */
number *model_times(const model *A, const number *x) {
  number *y = host_memory(A->rows, sizeof *y);
  if (A->rows * A->cols > 40000) {
    for (int64_t k = 0; k < A->count; k++)
      y[A->row[k]] += A->value[k] * x[A->column[k]];
    return y;
  }
  const number *dense = dense_form(A);
  for (int64_t row = 0; row < A->rows; row++)
    for (int64_t column = 0; column < A->cols; column++)
      y[row] += dense[row * A->cols + column] * x[column];
  return y;
}

static long double size_of(number value) {
  return fabsl(creall(value)) + fabsl(cimagl(value));
}

void assert_product(const model *A, spargel_type type, number alpha, const number *x, number beta,
                    const number *old_y, const number *y) {
  const number *product = model_times(A, x);
  long double *sizes = host_memory(A->rows, sizeof *sizes);
  for (int64_t k = 0; k < A->count; k++)
    sizes[A->row[k]] += size_of(A->value[k]) * size_of(x[A->column[k]]);
  for (int64_t row = 0; row < A->rows; row++) {
    number kept = beta == 0 ? 0 : beta * old_y[row], expected = alpha * product[row] + kept;
    /* Errors of random sign stay far below the worst case, which would hide a lost entry. */
    long double allowed = 8 * epsilon_of(type) * (size_of(alpha) * sizes[row] + size_of(kept));
    if (!(size_of(y[row] - expected) <= allowed))
      fail_msg("row %" PRId64 " of %" PRId64 " is %Lg%+Lgi, not %Lg%+Lgi", row, A->rows,
               creall(y[row]), cimagl(y[row]), creall(expected), cimagl(expected));
  }
}

double relative_residual(const model *A, const number *b, const number *x) {
  const number *product = model_times(A, x);
  long double residual = 0, norm = 0;
  for (int64_t row = 0; row < A->rows; row++) {
    residual = hypotl(residual, cabsl(b[row] - product[row]));
    norm = hypotl(norm, cabsl(b[row]));
  }
  return (double)(residual / norm);
}
