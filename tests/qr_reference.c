/* Least squares on the host: residuals, and the pseudoinverse by Gram-Schmidt. */
#include "qr.h"

static long double squared(number value) {
  return creall(value) * creall(value) + cimagl(value) * cimagl(value);
}

/* Squares may leave the range where long double is only double. */
long double norm_of(const number *x, int64_t count) {
  long double largest = 0, sum = 0;
  for (int64_t i = 0; i < count; i++) {
    long double size = fabsl(creall(x[i])) + fabsl(cimagl(x[i]));
    largest = size > largest ? size : largest;
  }
  for (int64_t i = 0; i < count; i++)
    sum += squared(largest > 0 ? x[i] / largest : x[i]);
  return largest * sqrtl(sum);
}

/* A must have no repeated entries. */
long double *column_norms(const model *A) {
  long double *norms = host_memory(A->cols, sizeof *norms);
  for (int64_t k = 0; k < A->count; k++)
    norms[A->column[k]] = hypotl(norms[A->column[k]], cabsl(A->value[k]));
  return norms;
}

long double longest_line(const model *A) {
  model T = {A->cols, A->rows, A->count, A->capacity, A->column, A->row, A->value};
  const long double *columns = column_norms(A), *rows = column_norms(&T);
  long double longest = 0;
  for (int64_t i = 0; i < A->cols + A->rows; i++)
    longest = fmaxl(longest, i < A->cols ? columns[i] : rows[i - A->cols]);
  return longest;
}

number *sparse_times(const model *A, const number *x) {
  number *y = host_memory(A->rows, sizeof *y);
  for (int64_t k = 0; k < A->count; k++)
    y[A->row[k]] += A->value[k] * x[A->column[k]];
  return y;
}

residuals residuals_of(const model *A, const number *b, const number *x) {
  number *r = sparse_times(A, x), *normal = host_memory(A->cols, sizeof *normal);
  for (int64_t i = 0; i < A->rows; i++)
    r[i] = b[i] - r[i];
  for (int64_t k = 0; k < A->count; k++)
    normal[A->column[k]] += conjl(A->value[k]) * r[A->row[k]];
  return (residuals){longest_line(A), norm_of(x, A->cols), norm_of(b, A->rows), norm_of(r, A->rows),
                     norm_of(normal, A->cols)};
}

static void take_out(const number *unit, number *vector, int64_t length, int64_t stride) {
  number share = dot(unit, vector, length);
  for (int64_t i = 0; i < stride && share != 0; i++)
    vector[i] -= share * unit[i];
}

/* Makes the first `length` elements of the vectors orthonormal, longest first, and takes the rest
 * of each along. Returns how many are longer than `least`. */
static int64_t orthonormalize(number *vectors, int64_t count, int64_t length, int64_t stride,
                              long double least) {
  for (int64_t k = 0; k < count; k++) {
    number *next = vectors + k * stride, *best = next;
    long double longest = 0;
    for (number *other = next; other < vectors + count * stride; other += stride) {
      long double norm = norm_of(other, length);
      best = norm > longest ? other : best;
      longest = fmaxl(norm, longest);
    }
    if (longest <= least)
      return k;
    for (int64_t i = 0; i < stride; i++) {
      number kept = next[i];
      next[i] = best[i];
      best[i] = kept;
    }
    for (int64_t j = 0; j < k; j++) /* a second time, for what rounding left */
      take_out(vectors + j * stride, next, length, stride);
    long double norm = norm_of(next, length);
    for (int64_t i = 0; i < stride; i++)
      next[i] /= norm;
    for (int64_t j = k + 1; j < count; j++)
      take_out(next, vectors + j * stride, length, stride);
  }
  return count;
}

/* With Z a basis of the range of A^H, orthonormalizing A Z gives Q, and turns Z into W. */
pseudoinverse pseudoinverse_of(const model *A) {
  int64_t m = A->rows, n = A->cols;
  long double size = longest_line(A), inverse_size = 0;
  model conjugate = apply_op(A, SPARGEL_OP_CONJUGATE);
  number *Z = dense_form(&conjugate);
  int64_t rank = orthonormalize(Z, m, n, n, 1e-14L * size);
  number *vectors = host_memory(rank * (m + n), sizeof *vectors);
  for (int64_t k = 0; k < rank; k++) {
    memcpy(vectors + k * (m + n), sparse_times(A, Z + k * n), (size_t)m * sizeof *Z);
    memcpy(vectors + k * (m + n) + m, Z + k * n, (size_t)n * sizeof *Z);
  }
  assert_int_equal(orthonormalize(vectors, rank, m, m + n, 0), rank);
  for (int64_t k = 0; k < rank; k++)
    inverse_size = fmaxl(inverse_size, norm_of(vectors + k * (m + n) + m, n));
  return (pseudoinverse){m, n, rank, vectors, size * inverse_size};
}

number *least_norm_solution(const pseudoinverse *inverse, const number *b) {
  number *x = host_memory(inverse->cols, sizeof *x);
  for (int64_t k = 0; k < inverse->rank; k++) {
    const number *q = inverse->vectors + k * (inverse->rows + inverse->cols);
    number share = dot(q, b, inverse->rows);
    for (int64_t j = 0; j < inverse->cols; j++)
      x[j] += share * q[inverse->rows + j];
  }
  return x;
}
