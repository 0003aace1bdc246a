/* Diagonals, and transposition between sorted CSR and CSC. */
#include "harness.h"

static spargel_matrix *converted(const spargel_matrix *A, spargel_convert_options options,
                                 spargel_plan **plan) {
  spargel_matrix **result = new_matrix();
  OK(spargel_convert(context, A, &options, result, plan));
  return *result;
}

static void check_diagonal(const model *A, const spargel_matrix *matrix, int64_t offset) {
  const number *dense = dense_form(A);
  number *expected = host_memory(A->rows, sizeof *expected);
  int64_t length = 0;
  for (int64_t row = 0; row < A->rows; row++)
    if (offset >= -row && offset < A->cols - row)
      expected[length++] = dense[row * A->cols + row + offset];
  spargel_plan **plan = new_plan();
  spargel_dense *diagonal = wrap_vector(SPARGEL_CF64, random_values(SPARGEL_CF64, length), length);
  OK(spargel_diagonal_plan(context, matrix, offset, plan));
  OK(spargel_diagonal_run(*plan, diagonal));
  const number *found = download_dense(diagonal);
  for (int64_t i = 0; i < length; i++)
    assert_true(found[i] == expected[i]);
}

/* Its values are whole, so that repeated entries add up exactly. */
static model whole_model(spargel_type type, int64_t rows, int64_t cols, int64_t count) {
  model A = random_model(type, rows, cols, count);
  for (int64_t k = 0; k < A.count; k++)
    A.value[k] = number_from(round(50 * creal(A.value[k])), round(50 * cimag(A.value[k])));
  return A;
}

TEST(any_diagonal_of_any_format_is_found) {
  for (int trial = 0; trial < random_trials(240); trial++) {
    layout how = any_layout();
    model A = whole_model(how.value_type, random_below(20), random_below(20), random_below(200));
    spargel_matrix *matrix = wrap_model(&A, how);
    if (trial % 3) { /* in order, and then in base 1 as well */
      model sorted = download_matrix(converted(matrix, options_for(how), NULL));
      matrix = how.block ? matrix : wrap_model(&sorted, how);
    }
    check_diagonal(&A, matrix, random_below(25) - 12);
    check_diagonal(&A, matrix, trial % 2 ? 0 : trial % 4 ? INT64_MIN : INT64_MAX);
    release_all();
  }
}

TEST(a_diagonal_plan_reads_the_latest_values_and_checks_its_output) {
  model A = new_model(2, 3, 2);
  add_entry(&A, 0, 1, 1);
  add_entry(&A, 1, 2, 2);
  spargel_matrix *matrix = wrap_model(&A, (layout){SPARGEL_CSR, SPARGEL_CF64, SPARGEL_I32});
  spargel_dense *diagonal = wrap_vector(SPARGEL_CF32, (number[]){0, 0}, 2);
  spargel_plan **plan = new_plan();
  OK(spargel_diagonal_plan(context, matrix, 1, plan));
  OK(spargel_matrix_upload_values(context, matrix, (number[]){5, I}));
  OK(spargel_diagonal_run(*plan, diagonal));
  assert_true(download_dense(diagonal)[0] == 5 && download_dense(diagonal)[1] == I);
  FAILS(spargel_diagonal_run(*plan, wrap_vector(SPARGEL_CF32, (number[]){0}, 1)),
        SPARGEL_INVALID_ARGUMENT, "of length 2");
  FAILS(spargel_diagonal_run(*plan, wrap_vector(SPARGEL_F64, (number[]){0, 0}, 2)),
        SPARGEL_TYPE_MISMATCH, "diagonal");
}

typedef enum { UNSYMMETRIC, SYMMETRIC, ALL_BUT_ONE_MIRRORED } pattern_kind;

/* Row by row, with a full row and column, and a run of empty rows. Each value names its place. */
static model patterned(int64_t rows, int64_t cols, pattern_kind kind, bool complex_values) {
  bool *stored = host_memory(rows * cols, sizeof *stored);
  model A = new_model(rows, cols, rows * cols);
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < cols; j++) {
      bool is_left_out = (i > rows / 2 && i < rows * 3 / 4) || (j > rows / 2 && j < rows * 3 / 4);
      bool *own = &stored[i * cols + j];
      *own = kind != UNSYMMETRIC && j < i ? stored[j * cols + i]
                                          : !is_left_out && (i == 1 || j == 1 || !random_below(5));
      if (*own && !(kind == ALL_BUT_ONE_MIRRORED && i == rows - 1 && j == 1))
        add_entry(&A, i, j, number_from((double)(i * cols + j + 1), complex_values));
    }
  return A;
}

static void check_entries(const spargel_matrix *found, const model *expected) {
  model listed = download_matrix(found);
  const number *dense = dense_form(expected);
  bool by_rows = describe(found).format == SPARGEL_CSR;
  assert_true(listed.rows == expected->rows && listed.cols == expected->cols);
  assert_int_equal(listed.count, expected->count);
  for (int64_t k = 0, previous = -1; k < listed.count; k++) {
    int64_t i = listed.row[k], j = listed.column[k];
    int64_t place = by_rows ? i * listed.cols + j : j * listed.rows + i;
    assert_true(place > previous && listed.value[k] == dense[i * listed.cols + j]);
    previous = place;
  }
}

TEST(sorted_rows_and_columns_are_transposed_whatever_their_pattern) {
  for (int trial = 0; trial < random_trials(144); trial++) {
    pattern_kind kind = (pattern_kind)(trial % 3);
    layout how = random_layout();
    how.format = random_below(2) ? SPARGEL_CSR : SPARGEL_CSC;
    int64_t rows = 1 + random_below(trial % 4 || keeps_to_small_cases() ? 12 : 600);
    int64_t cols = kind == UNSYMMETRIC && trial % 2 ? 1 + random_below(2 * rows) : rows;
    model A = patterned(rows, cols, kind, is_complex(how.value_type));
    spargel_matrix *source = wrap_model(&A, how);
    assert_true(describe(source).flags & SPARGEL_SORTED);
    spargel_convert_options options = {sizeof options, random_below(2) ? SPARGEL_CSR : SPARGEL_CSC,
                                       .op = (spargel_op)random_below(4)};
    if (random_below(4) == 0) {
      options.value_type = SPARGEL_CF64;
      options.index_type = SPARGEL_I32;
    }
    spargel_plan **plan = random_below(3) ? NULL : new_plan();
    spargel_matrix *result = converted(source, options, plan);
    model expected = apply_op(&A, options.op);
    check_entries(result, &expected);
    for (int64_t k = 0; plan && k < A.count; k++)
      A.value[k] *= 2;
    if (plan) {
      OK(spargel_refill(*plan, wrap_model(&A, how), result));
      expected = apply_op(&A, options.op);
      check_entries(result, &expected);
    }
    release_all();
  }
}
