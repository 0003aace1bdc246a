/* The reference: numbers and matrices on the host, in the plainest form. */
#include <float.h>

#include "harness.h"

const spargel_type value_types[4] = {SPARGEL_F32, SPARGEL_F64, SPARGEL_CF32, SPARGEL_CF64};

static uint64_t random_state;

void seed_random(uint64_t seed) {
  random_state = seed;
}

int64_t random_below(int64_t limit) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)((random_state >> 8 ^ random_state >> 37) % (uint64_t)limit);
}

bool is_complex(spargel_type type) {
  return type == SPARGEL_CF32 || type == SPARGEL_CF64;
}

static bool is_single(spargel_type type) {
  return type == SPARGEL_F32 || type == SPARGEL_CF32;
}

double epsilon_of(spargel_type type) {
  return is_single(type) ? FLT_EPSILON : DBL_EPSILON;
}

/* From -1 to 1, with every bit of the type in use. */
static long double random_part(spargel_type type) {
  int64_t steps = (int64_t)(1 / epsilon_of(type));
  return (long double)(random_below(2 * steps + 1) - steps) / (long double)steps;
}

static number from_parts(long double re, long double im) {
  number value;
  memcpy(&value, (long double[]){re, im}, sizeof value); /* re + im * I would spread a NaN */
  return value;
}

number random_value(spargel_type type) {
  long double re = random_part(type);
  return from_parts(re, is_complex(type) ? random_part(type) : 0);
}

number *random_values(spargel_type type, int64_t count) {
  number *values = host_memory(count, sizeof *values);
  for (int64_t i = 0; i < count; i++)
    values[i] = random_value(type);
  return values;
}

void *encode(spargel_type type, const number *values, int64_t count) {
  void *data = host_memory(count, spargel_type_size(type));
  int parts = is_complex(type) ? 2 : 1;
  for (int64_t i = 0; i < count * parts; i++) {
    long double part = i % parts ? cimagl(values[i / parts]) : creall(values[i / parts]);
    if (is_single(type))
      ((float *)data)[i] = (float)part;
    else
      ((double *)data)[i] = (double)part;
  }
  return data;
}

static long double part_at(spargel_type type, const void *data, int64_t i) {
  return is_single(type) ? ((const float *)data)[i] : ((const double *)data)[i];
}

number *decode(spargel_type type, const void *data, int64_t count) {
  number *values = host_memory(count, sizeof *values);
  for (int64_t i = 0; i < count; i++)
    values[i] = is_complex(type)
                    ? from_parts(part_at(type, data, 2 * i), part_at(type, data, 2 * i + 1))
                    : part_at(type, data, i);
  return values;
}

static void *guarded_array(spargel_type type, const void *data, int64_t count) {
  size_t size = spargel_type_size(type);
  return data ? guarded_copy(data, (size_t)count * size, is_complex(type) ? size / 2 : size) : NULL;
}

spargel_dense *wrap_vector(spargel_type type, const number *values, int64_t count) {
  void *data = guarded_array(type, encode(type, values, count), count);
  spargel_dense **vector = new_dense();
  OK(spargel_dense_wrap(
      context, SIZED(spargel_dense_desc, .type = type, .rows = count, .cols = 1, .values = data),
      vector));
  return *vector;
}

number *download_dense(const spargel_dense *dense) {
  spargel_dense_desc desc = {.size = sizeof desc};
  OK(spargel_dense_describe(dense, &desc));
  void *data = host_memory(desc.rows * desc.cols, spargel_type_size(desc.type));
  OK(spargel_dense_download(context, dense, data));
  return decode(desc.type, data, desc.rows * desc.cols);
}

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
  model T = new_model(A->cols, A->rows, A->count);
  for (int64_t k = 0; k < A->count; k++)
    add_entry(&T, A->column[k], A->row[k],
              op == SPARGEL_OP_TRANSPOSE ? A->value[k] : conjl(A->value[k]));
  return T;
}

number *dense_form(const model *A) {
  number *dense = host_memory(A->rows * A->cols, sizeof *dense);
  for (int64_t k = 0; k < A->count; k++)
    dense[A->row[k] * A->cols + A->column[k]] += A->value[k];
  return dense;
}

layout random_layout(void) {
  layout how = {.format = random_below(2) ? SPARGEL_CSR : SPARGEL_COO};
  how.value_type = value_types[random_below(COUNT(value_types))];
  how.index_type = random_below(2) ? SPARGEL_I32 : SPARGEL_I64;
  how.index_base = (int)random_below(2);
  return how;
}

static void *encode_indices(layout how, const int64_t *indices, int64_t count) {
  void *data = host_memory(count, spargel_type_size(how.index_type));
  for (int64_t i = 0; i < count; i++)
    if (how.index_type == SPARGEL_I32)
      ((int32_t *)data)[i] = (int32_t)indices[i] + how.index_base;
    else
      ((int64_t *)data)[i] = indices[i] + how.index_base;
  return data;
}

static model grouped_by_row(const model *A, int64_t *offsets) {
  model grouped = new_model(A->rows, A->cols, A->count);
  int64_t *filled = host_memory(A->rows, sizeof *filled);
  for (int64_t k = 0; k < A->count; k++)
    offsets[A->row[k] + 1]++;
  for (int64_t row = 0; row < A->rows; row++)
    offsets[row + 1] += offsets[row];
  for (int64_t k = 0; k < A->count; k++) {
    int64_t place = offsets[A->row[k]] + filled[A->row[k]]++;
    grouped.column[place] = A->column[k];
    grouped.value[place] = A->value[k];
  }
  return grouped;
}

spargel_matrix_desc host_desc(const model *A, layout how) {
  spargel_matrix_desc desc = {sizeof desc,    how.format, how.value_type, how.index_type,
                              how.index_base, A->rows,    A->cols,        A->count};
  model stored = *A;
  if (how.format == SPARGEL_COO) {
    desc.row_indices = encode_indices(how, A->row, A->count);
  } else {
    int64_t *offsets = host_memory(A->rows + 1, sizeof *offsets);
    stored = grouped_by_row(A, offsets);
    desc.offsets = encode_indices(how, offsets, A->rows + 1);
  }
  desc.column_indices = encode_indices(how, stored.column, A->count);
  desc.values = encode(how.value_type, stored.value, A->count);
  return desc;
}

spargel_matrix *wrap_model(const model *A, layout how) {
  spargel_matrix_desc desc = host_desc(A, how);
  desc.offsets = guarded_array(how.index_type, desc.offsets, A->rows + 1);
  desc.row_indices = guarded_array(how.index_type, desc.row_indices, A->count);
  desc.column_indices = guarded_array(how.index_type, desc.column_indices, A->count);
  desc.values = guarded_array(how.value_type, desc.values, A->count);
  spargel_matrix **matrix = new_matrix();
  OK(spargel_matrix_wrap(context, &desc, matrix));
  return *matrix;
}

spargel_matrix_desc describe(const spargel_matrix *matrix) {
  spargel_matrix_desc desc = {.size = sizeof desc};
  OK(spargel_matrix_describe(matrix, &desc));
  return desc;
}

static int64_t index_at(const spargel_matrix_desc *desc, const void *data, int64_t i) {
  return (desc->index_type == SPARGEL_I32 ? ((const int32_t *)data)[i]
                                          : ((const int64_t *)data)[i]) -
         desc->index_base;
}

model download_matrix(const spargel_matrix *matrix) {
  spargel_matrix_desc desc = describe(matrix);
  bool csr = desc.format == SPARGEL_CSR;
  void *major = host_memory(csr ? desc.rows + 1 : desc.entries, sizeof(int64_t));
  void *columns = host_memory(desc.entries, sizeof(int64_t));
  void *data = host_memory(desc.entries, spargel_type_size(desc.value_type));
  OK(spargel_matrix_download(context, matrix, csr ? major : NULL, csr ? NULL : major, columns,
                             data));
  if (csr) {
    assert_int_equal(index_at(&desc, major, 0), 0);
    assert_int_equal(index_at(&desc, major, desc.rows), desc.entries);
  }
  const number *values = decode(desc.value_type, data, desc.entries);
  model A = new_model(desc.rows, desc.cols, desc.entries);
  for (int64_t k = 0, row = 0; k < desc.entries; k++) {
    while (csr && index_at(&desc, major, row + 1) <= k)
      row++;
    add_entry(&A, csr ? row : index_at(&desc, major, k), index_at(&desc, columns, k), values[k]);
  }
  return A;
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
