/* Identities, diagonals, Kronecker products, new shapes and sorted indices. */
#include "table.h"

static const spargel_status INVALID = SPARGEL_INVALID_ARGUMENT;

static bool on_diagonal(const table *T, int64_t k, int64_t step, int64_t *i, int64_t *j) {
  *i = step + (k < 0 ? -k : 0);
  *j = *i + k;
  return *i < T->rows && *j < T->cols;
}

/* Sets diagonal k of the table to random values, or all to one, and returns them as a vector. */
static spargel_dense *fill_diagonal(table *T, int64_t k, spargel_type type) {
  number *values = host_memory(T->rows + 1, sizeof *values);
  bool one_for_all = !random_below(3);
  int64_t length = 0, i, j;
  values[0] = whole_value(type);
  for (; on_diagonal(T, k, length, &i, &j); length++) {
    values[length] = one_for_all ? values[0] : whole_value(type);
    *at(T, i, j) = (cell){values[length], true};
  }
  return wrap_vector(type, values, one_for_all ? 1 : length);
}

static spargel_convert_options options_or_drop(bool is_complex_result) {
  spargel_convert_options options = random_options(is_complex_result);
  options.flags |= random_below(4) ? 0 : SPARGEL_DROP_ZEROS;
  return options;
}

TEST(an_identity_has_ones_on_just_its_diagonal) {
  for (int trial = 0; trial < random_trials(160); trial++, release_all()) {
    table expected = new_table(random_below(30), random_below(12));
    int64_t k = random_below(40) - 25, i, j;
    for (int64_t step = 0; on_diagonal(&expected, k, step, &i, &j); step++)
      *at(&expected, i, j) = (cell){1, true};
    spargel_convert_options options = random_options(false);
    spargel_matrix **result = new_matrix();
    OK(spargel_identity(context, expected.rows, expected.cols, k, &options, result));
    assert_table(*result, &expected, &options);
  }
  for (int side = 0; side < 2; side++) {
    spargel_matrix **result = new_matrix();
    OK(spargel_identity(context, 3, 3, side ? INT64_MAX : INT64_MIN, NULL, result));
    assert_true(describe(*result).entries == 0 && describe(*result).value_type == SPARGEL_F64);
  }
}

TEST(diagonals_in_any_order_and_of_any_types_make_their_matrix) {
  enum { MOST = 7 };
  for (int trial = 0; trial < random_trials(240); trial++, release_all()) {
    table expected = new_table(random_below(30), random_below(trial % 2 ? 30 : 4));
    int64_t count = random_below(MOST + 1), diagonals[MOST], k = -35;
    const spargel_dense *values[MOST];
    bool any_complex = false;
    for (int64_t j = 0; j < count; j++) {
      int64_t other = random_below(j + 1);
      diagonals[j] = k += 1 + random_below(20);
      int64_t moved = diagonals[other];
      diagonals[other] = k;
      diagonals[j] = moved;
    }
    for (int64_t j = 0; j < count; j++) {
      spargel_type type = table_layout().value_type;
      any_complex |= is_complex(type);
      values[j] = fill_diagonal(&expected, diagonals[j], type);
    }
    spargel_convert_options options = options_or_drop(any_complex);
    spargel_matrix **result = new_matrix();
    OK(spargel_from_diagonals(context, expected.rows, expected.cols, count, diagonals, values,
                              &options, result));
    assert_table(*result, &expected, &options);
  }
}

TEST(setting_a_diagonal_leaves_the_rest) {
  for (int trial = 0; trial < random_trials(160); trial++, release_all()) {
    sample A = random_sample(random_below(15), random_below(15), table_layout());
    int64_t k = random_below(25) - 12;
    spargel_dense *values = fill_diagonal(&A.cells, k, A.how.value_type);
    spargel_convert_options options = options_or_drop(is_complex(A.how.value_type));
    spargel_matrix **result = new_matrix();
    OK(spargel_set_diagonal(context, A.matrix, k, values, &options, result));
    assert_table(*result, &A.cells, &options);
  }
}

TEST(a_stored_diagonal_is_set_in_place) {
  const spargel_convert_options *in_place =
      SIZED(spargel_convert_options, .flags = SPARGEL_IN_PLACE);
  spargel_matrix **A = new_matrix(), **result = new_matrix();
  table expected = new_table(5, 7);
  OK(spargel_identity(context, 5, 7, 3, NULL, A));
  OK(spargel_set_diagonal(context, *A, 3, fill_diagonal(&expected, 3, SPARGEL_F32), in_place,
                          result));
  assert_null(*result);
  assert_table(*A, &expected, NULL);
}

/* Adds the Kronecker product of A and B to the table. */
static void add_kron(table *sum, const table *A, const table *B) {
  for (int64_t i = 0; i < sum->rows; i++)
    for (int64_t j = 0; j < sum->cols; j++) {
      const cell *a = at(A, i / B->rows, j / B->cols), *b = at(B, i % B->rows, j % B->cols);
      if (a->stored && b->stored)
        *at(sum, i, j) = (cell){at(sum, i, j)->value + a->value * b->value, true};
    }
}

static table identity_table(int64_t n) {
  table T = new_table(n, n);
  for (int64_t i = 0; i < n; i++)
    *at(&T, i, i) = (cell){1, true};
  return T;
}

TEST(kronecker_products_and_sums_of_any_formats_match_their_definitions) {
  for (int trial = 0; trial < random_trials(320); trial++, release_all()) {
    bool sums = trial % 2;
    int64_t m = random_below(8), n = random_below(8);
    sample A = random_sample(m, sums ? m : random_below(8), any_layout());
    sample B = random_sample(n, sums ? n : random_below(8), table_layout());
    table expected = new_table(m * n, A.cells.cols * B.cells.cols);
    table I_m = identity_table(m), I_n = identity_table(n);
    add_kron(&expected, sums ? &I_n : &A.cells, sums ? &A.cells : &B.cells);
    if (sums)
      add_kron(&expected, &B.cells, &I_m);
    spargel_convert_options options =
        options_or_drop(is_complex(A.how.value_type) || is_complex(B.how.value_type));
    spargel_matrix **result = new_matrix();
    OK((sums ? spargel_kron_sum : spargel_kron)(context, A.matrix, B.matrix, &options, result));
    assert_table(*result, &expected, &options);
  }
}

TEST(a_reshaped_matrix_has_its_elements_in_either_order) {
  for (int trial = 0; trial < random_trials(240); trial++, release_all()) {
    int64_t a = random_below(5), b = 1 + random_below(4), c = 1 + random_below(4),
            d = 1 + trial % 3;
    sample A = random_sample(a * b, c * d, table_layout());
    table expected = trial % 2 ? new_table(a * c, b * d) : new_table(d, a * b * c);
    spargel_order order = (spargel_order)random_below(2);
    for (int64_t k = 0; k < expected.rows * expected.cols; k++)
      if (order == SPARGEL_ROW_MAJOR)
        expected.cells[k] = A.cells.cells[k];
      else
        *at(&expected, k % expected.rows, k / expected.rows) =
            *at(&A.cells, k % A.cells.rows, k / A.cells.rows);
    spargel_convert_options options = options_or_drop(is_complex(A.how.value_type));
    spargel_matrix **result = new_matrix();
    OK(spargel_reshape(context, A.matrix, expected.rows, expected.cols, order, &options, result));
    assert_table(*result, &expected, &options);
  }
}

TEST(a_resized_matrix_keeps_its_top_left_corner) {
  for (int trial = 0; trial < random_trials(160); trial++, release_all()) {
    sample A = random_sample(random_below(12), random_below(12), table_layout());
    table expected = new_table(random_below(16), random_below(16));
    for (int64_t i = 0; i < expected.rows && i < A.cells.rows; i++)
      for (int64_t j = 0; j < expected.cols && j < A.cells.cols; j++)
        *at(&expected, i, j) = *at(&A.cells, i, j);
    spargel_convert_options options = options_or_drop(is_complex(A.how.value_type));
    spargel_matrix **result = new_matrix();
    OK(spargel_resize(context, A.matrix, expected.rows, expected.cols, &options, result));
    assert_table(*result, &expected, &options);
  }
}

/* Where an entry belongs in a sorted matrix: by its line, and then by its index along that. */
static int64_t rank_of(const model *A, int64_t k, layout how) {
  int64_t block = how.format == SPARGEL_BSR ? how.block : 1;
  return how.format == SPARGEL_CSC ? A->column[k] * A->rows + A->row[k]
                                   : A->row[k] / block * A->cols + A->column[k] / block;
}

/* An insertion sort, which is stable. Returns whether anything moved. */
static bool sort_model(model *A, layout how) {
  bool moved = false;
  for (int64_t next = 1; next < A->count; next++)
    for (int64_t k = next; k > 0 && rank_of(A, k - 1, how) > rank_of(A, k, how); k--) {
      int64_t row = A->row[k], column = A->column[k];
      number value = A->value[k];
      A->row[k] = A->row[k - 1], A->column[k] = A->column[k - 1], A->value[k] = A->value[k - 1];
      A->row[k - 1] = row, A->column[k - 1] = column, A->value[k - 1] = value;
      moved = true;
    }
  return moved;
}

TEST(sorting_indices_keeps_repeated_entries_apart_and_in_their_order) {
  for (int trial = 0; trial < random_trials(240); trial++, release_all()) {
    layout how = any_layout();
    model given = random_model(how.value_type, 1 + random_below(9), 1 + random_below(9),
                               random_below(trial % 2 ? 4 : 60));
    spargel_matrix *A = wrap_model(&given, how), **sorted = new_matrix(), **again = new_matrix();
    if (how.format > SPARGEL_BSR) {
      FAILS(spargel_sort_indices(context, A, sorted), SPARGEL_UNSUPPORTED, "ELL");
      continue;
    }
    model expected = download_matrix(A);
    OK(spargel_sort_indices(context, A, sorted));
    assert_int_equal(*sorted != NULL, sort_model(&expected, how));
    if (!*sorted)
      continue;
    model found = download_matrix(*sorted);
    spargel_matrix_desc desc = describe(*sorted), checked = {.size = sizeof checked};
    assert_true(desc.format == how.format && desc.index_base == 0 && found.count == expected.count);
    for (int64_t k = 0; k < found.count; k++)
      assert_true(found.row[k] == expected.row[k] && found.column[k] == expected.column[k] &&
                  found.value[k] == expected.value[k]);
    OK(spargel_sort_indices(context, *sorted, again));
    assert_null(*again);
    OK(spargel_matrix_wrap(context, &desc, again));
    OK(spargel_matrix_describe(*again, &checked));
    assert_int_equal(desc.flags, checked.flags);
  }
}

TEST(a_constructor_names_a_bad_argument) {
  spargel_matrix *wide = random_sample(2, 3, plain).matrix, **result = new_matrix();
  spargel_matrix *square = random_sample(2, 2, plain).matrix;
  const spargel_dense *two = wrap_vector(SPARGEL_F32, (number[]){1, 2}, 2);
  const spargel_dense *pair[] = {two, two}, *gap[] = {two, NULL};
  const spargel_dense *complex_one = wrap_vector(SPARGEL_CF32, (number[]){I}, 1);
  FAILS(spargel_identity(context, -1, 2, 0, NULL, result), INVALID, "rows");
  FAILS(spargel_random(context, 2, -1, 0, 0, NULL, result), INVALID, "cols");
  FAILS(spargel_random(context, 2, 3, 7, 0, NULL, result), INVALID, "entries is 7");
  FAILS(spargel_random(context, 2, 0, 1, 0, NULL, result), INVALID, "only 2 x 0");
  FAILS(spargel_from_diagonals(context, 3, 3, 2, (int64_t[]){1, 1}, pair, NULL, result), INVALID,
        "names 1 more than once");
  FAILS(spargel_from_diagonals(context, 3, 3, 2, (int64_t[]){1, 0}, pair, NULL, result), INVALID,
        "values[1] is 2 x 1, but must be a vector of length 3");
  FAILS(spargel_from_diagonals(context, 3, 3, 2, (int64_t[]){1, -1}, gap, NULL, result), INVALID,
        "values[1] is NULL");
  FAILS(spargel_from_diagonals(context, 3, 3, 2, NULL, pair, NULL, result), INVALID, "diagonals");
  FAILS(spargel_from_diagonals(context, 3, 3, 1, (int64_t[]){0}, &complex_one,
                               SIZED(spargel_convert_options, .value_type = SPARGEL_F32), result),
        SPARGEL_TYPE_MISMATCH, "value_type");
  FAILS(spargel_set_diagonal(context, wide, 2, two, NULL, result), INVALID, "length 1");
  FAILS(spargel_kron_sum(context, square, wide, NULL, result), INVALID, "B is 2 x 3");
  FAILS(spargel_kron(context, square, NULL, NULL, result), INVALID, "B is NULL");
  FAILS(spargel_reshape(context, wide, 4, 2, SPARGEL_ROW_MAJOR, NULL, result), INVALID,
        "6 elements, which do not make a 4 x 2");
  FAILS(spargel_reshape(context, wide, 3, 2, 2, NULL, result), INVALID, "order is 2");
  FAILS(spargel_resize(context, wide, 2, INT64_MAX, NULL, result), INVALID, "cols");
  assert_null(*result);
}

TEST(a_result_too_large_for_its_indices_says_so_before_it_takes_memory) {
  const spargel_status OVERFLOWS = SPARGEL_OVERFLOW;
  const spargel_convert_options *narrow = SIZED(spargel_convert_options, .index_type = SPARGEL_I32);
  const spargel_convert_options *coo = SIZED(spargel_convert_options, .format = SPARGEL_COO);
  const int64_t huge = INT64_C(1) << 45;
  spargel_matrix **large = new_matrix(), **full = new_matrix(), **result = new_matrix();
  OK(spargel_random(context, INT32_MAX, INT32_MAX, 3, 0, coo, large));
  OK(spargel_random(context, 250, 250, 50000, 0, NULL, full));
  FAILS(spargel_identity(context, huge, huge, 0, narrow, result), OVERFLOWS, "i32");
  FAILS(spargel_random(context, INT32_MAX, INT32_MAX, huge, 0, narrow, result), OVERFLOWS, "i32");
  FAILS(spargel_kron(context, *full, *full, narrow, result), OVERFLOWS, "i32");
  FAILS(spargel_kron(context, *large, *full, narrow, result), OVERFLOWS, "i32");
  FAILS(spargel_kron(context, *large, *large, coo, result), OVERFLOWS, "more than 2^56");
  FAILS(spargel_kron_sum(context, *large, *large, coo, result), OVERFLOWS, "more than 2^56");
  FAILS(spargel_resize(context, *full, 2, huge, narrow, result), OVERFLOWS, "i32");
  assert_null(*result);
  if (!offers(SPARGEL_FEATURE_WIDE_INDICES))
    return;
  OK(spargel_resize(context, *large, huge, huge, coo, result));
  assert_int_equal(describe(*result).index_type, SPARGEL_I64);
  FAILS(spargel_reshape(context, *result, huge / 2, huge * 2, SPARGEL_ROW_MAJOR, coo, new_matrix()),
        OVERFLOWS, "2^63");
}
