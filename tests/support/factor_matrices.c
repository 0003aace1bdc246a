/* Matrices whose inertia, or whose difficulty, is known. */
#include "factor.h"

model copy_of(const model *A) {
  model copy = new_model(A->rows, A->cols, A->capacity);
  for (int64_t k = 0; k < A->count; k++)
    add_entry(&copy, A->row[k], A->column[k], A->value[k]);
  return copy;
}

void scale_model(model *A, const double *rows, const double *columns) {
  for (int64_t k = 0; k < A->count; k++)
    A->value[k] *= (rows ? rows[A->row[k]] : 1) * (columns ? columns[A->column[k]] : 1);
}

static model in_random_order(const number *dense, int64_t n) {
  const int64_t *order = random_permutation(n);
  model A = new_model(n, n, n * n);
  for (int64_t k = 0; k < n * n; k++)
    if (dense[k] != 0)
      add_entry(&A, order[k / n], order[k % n], dense[k]);
  return A;
}

/* Each line of the second half gains multiples of two of the first, which keeps the inertia. */
model with_inertia(spargel_type type, inertia wanted, bool has_pairs) {
  int64_t n = wanted.positive + wanted.negative + wanted.zero;
  int64_t fewer = wanted.positive < wanted.negative ? wanted.positive : wanted.negative;
  int64_t pairs = has_pairs ? (fewer + 1) / 2 : 0, i = 0;
  number *dense = host_memory(n * n, sizeof *dense), turn = is_complex(type) ? I : 1;
  for (; i < 2 * pairs; i += 2) {
    dense[i * n + i + 1] = (number)(1 + i % 3) * turn;
    dense[(i + 1) * n + i] = conj(dense[i * n + i + 1]);
  }
  for (int64_t k = 0; i < n - wanted.zero; i++, k++)
    dense[i * n + i] = (number)(1 + k % 4) * (k < wanted.positive - pairs ? 1 : -1);
  for (int64_t line = n - n / 2; line < n; line++)
    for (int term = 0; term < 2; term++) {
      int64_t source = random_below(n - n / 2);
      number multiplier = term ? 0.5 * turn : -0.5;
      for (int64_t k = 0; k < n; k++)
        dense[line * n + k] += multiplier * dense[source * n + k];
      for (int64_t k = 0; k < n; k++)
        dense[k * n + line] += conj(multiplier) * dense[k * n + source];
    }
  return in_random_order(dense, n);
}

model complex_symmetric(spargel_type type, int64_t n) {
  number *dense = host_memory(n * n, sizeof *dense);
  for (int64_t k = 0; k < 2 * n; k++) {
    int64_t i = random_below(n), j = random_below(n);
    dense[i * n + j] = dense[j * n + i] = random_value(type) / 8;
  }
  /* Every third line has a zero diagonal, and a large entry beside it. */
  for (int64_t i = 0; i < n; i++)
    dense[i * n + i] = i % 3 == 2 ? 0 : number_from(1, 2);
  for (int64_t i = 2; i < n; i += 3)
    dense[i * n + i - 1] = dense[(i - 1) * n + i] = number_from(3, -1);
  return in_random_order(dense, n);
}

model neumann(int64_t side) {
  int64_t n = side * side;
  model A = new_model(n, n, 5 * n);
  double *sums = host_memory(n, sizeof *sums);
  for (int64_t k = 0; k < 2 * n; k++) {
    int64_t i = k / 2, j = k % 2 ? i + side : i + 1;
    double weight = 1 + creal(random_value(SPARGEL_F64)) / 3;
    if (j >= n || (k % 2 == 0 && j % side == 0))
      continue;
    add_entry(&A, i, j, -weight);
    add_entry(&A, j, i, -weight);
    sums[i] += weight;
    sums[j] += weight;
  }
  for (int64_t i = 0; i < n; i++)
    add_entry(&A, i, i, sums[i]);
  return A;
}

model saddle_point(int64_t n, double viscosity) {
  model K = laplacian(n, viscosity), A = new_model(n + n / 2, n + n / 2, 6 * n);
  for (int64_t k = 0; k < K.count; k++)
    add_entry(&A, K.row[k], K.column[k], K.value[k]);
  for (int64_t i = 0; i < n / 2 * 2; i++) {
    add_entry(&A, n + i / 2, i, i % 2 ? -1 : 1);
    add_entry(&A, i, n + i / 2, i % 2 ? -1 : 1);
  }
  return A;
}

model wilkinson(int64_t n) {
  model A = new_model(n, n, n * n);
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < n; j++)
      if (j <= i || j == n - 1)
        add_entry(&A, i, j, j < i ? -1 : 1);
  return A;
}
