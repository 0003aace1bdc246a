/* Assembly, conversion, refills, and questions about a matrix. */
#include "harness.h"

static spargel_matrix *converted(const spargel_matrix *source,
                                 const spargel_convert_options *options, spargel_plan **plan) {
  spargel_matrix **result = new_matrix();
  OK(spargel_convert(context, source, options, result, plan));
  return *result;
}

/* The result must store exactly the places that the model names, zeros included, in order. */
static void assert_assembled(const model *expected, const spargel_matrix *matrix) {
  model A = download_matrix(matrix);
  assert_int_equal(A.rows, expected->rows);
  assert_int_equal(A.cols, expected->cols);
  const number *sums = dense_form(expected);
  int *repeats = host_memory(A.rows * A.cols, sizeof *repeats);
  for (int64_t k = 0; k < expected->count; k++)
    repeats[expected->row[k] * A.cols + expected->column[k]]++;
  int64_t k = 0;
  double epsilon = epsilon_of(describe(matrix).value_type);
  for (int64_t place = 0; place < A.rows * A.cols; place++) {
    if (!repeats[place])
      continue;
    assert_true(k < A.count);
    assert_int_equal(A.row[k] * A.cols + A.column[k], place);
    assert_true(cabsl(A.value[k++] - sums[place]) <= 2 * epsilon * repeats[place]);
  }
  assert_int_equal(k, A.count);
  assert_true(describe(matrix).flags & SPARGEL_SORTED);
}

static void check_random_conversion(int64_t rows, int64_t cols, int64_t count) {
  layout from = random_layout(), to = random_layout();
  if (is_complex(from.value_type) && !is_complex(to.value_type))
    to.value_type = from.value_type;
  spargel_op op = (spargel_op)random_below(3);
  model A = random_model(from.value_type, rows, cols, count), expected = apply_op(&A, op);
  spargel_matrix *result =
      converted(wrap_model(&A, from),
                SIZED(spargel_convert_options, .format = to.format, .op = op,
                      .value_type = to.value_type, .index_type = to.index_type),
                NULL);
  assert_assembled(&expected, result);
  assert_int_equal(describe(result).format, to.format);
  assert_int_equal(describe(result).value_type, to.value_type);
  assert_int_equal(describe(result).index_type, to.index_type);
  /* A sorted source takes another path. */
  assert_assembled(&expected,
                   converted(result, SIZED(spargel_convert_options, .format = from.format), NULL));
  release_all();
}

TEST(assembly_matches_the_dense_reference) {
  for (int trial = 0; trial < 150; trial++) {
    int64_t rows = random_below(40), cols = random_below(40);
    check_random_conversion(rows, cols, random_below(trial % 2 ? 20 : 600));
  }
}

TEST(assembly_of_many_entries_uses_every_part) {
  for (int trial = 0; trial < 4; trial++)
    check_random_conversion(700 + trial, 513, 60000);
}

TEST(assembly_sums_long_runs_of_repeats) {
  for (int trial = 0; trial < 4; trial++)
    check_random_conversion(1 + trial, 3, 5000);
}

TEST(assembly_handles_shapes_too_large_for_one_key) {
  const int64_t far = (INT64_C(1) << 55) + 3;
  const int64_t rows[] = {999, 4, 999, 4, 4}, columns[] = {far, far - 1, far, 0, far};
  const int64_t sorted_rows[] = {4, 4, 4, 999}, sorted_columns[] = {0, far - 1, far, far};
  const double sums[] = {8, 2, 16, 5};
  model A = new_model(1000, far + 1, 5);
  for (int k = 0; k < 5; k++)
    add_entry(&A, rows[k], columns[k], 1 << k);
  model result = download_matrix(
      converted(wrap_model(&A, (layout){SPARGEL_COO, SPARGEL_F64, SPARGEL_I64, 0}), NULL, NULL));
  assert_int_equal(result.count, 4);
  assert_memory_equal(result.row, sorted_rows, sizeof sorted_rows);
  assert_memory_equal(result.column, sorted_columns, sizeof sorted_columns);
  for (int k = 0; k < 4; k++)
    assert_true(result.value[k] == sums[k]);
}

TEST(conversion_refuses_indices_that_are_too_narrow) {
  model A = new_model(2, INT64_C(1) << 33, 1);
  add_entry(&A, 1, INT64_C(1) << 32, 1);
  spargel_matrix *wide = wrap_model(&A, (layout){SPARGEL_COO, SPARGEL_F32, SPARGEL_I64, 0});
  FAILS(spargel_convert(context, wide, SIZED(spargel_convert_options, .index_type = SPARGEL_I32),
                        new_matrix(), NULL),
        SPARGEL_OVERFLOW, "8589934592");
  assert_int_equal(download_matrix(converted(wide, NULL, NULL)).column[0], INT64_C(1) << 32);
}

TEST(refill_gives_the_same_bits_as_a_new_assembly) {
  for (int trial = 0; trial < 24; trial++) {
    layout how = random_layout();
    spargel_convert_options options = {.size = sizeof options, .op = (spargel_op)(trial % 3)};
    model A = random_model(how.value_type, 30, trial % 2 ? 20 : 3000, trial < 2 ? 0 : 200);
    spargel_matrix *source = wrap_model(&A, how);
    spargel_plan **plan = new_plan();
    spargel_matrix *result = converted(source, &options, plan);

    A.value = random_values(how.value_type, A.count);
    OK(spargel_matrix_upload_values(context, source, host_desc(&A, how).values));
    OK(spargel_refill(*plan, source, result));
    model expected = apply_op(&A, options.op);
    assert_assembled(&expected, result);
    model refilled = download_matrix(result),
          fresh = download_matrix(converted(source, &options, NULL));
    for (int64_t k = 0; k < fresh.count; k++)
      assert_true(refilled.value[k] == fresh.value[k]);
    release_all();
  }
}

TEST(created_matrices_own_a_copy_in_the_given_order) {
  for (int trial = 0; trial < 12; trial++) {
    layout how = random_layout();
    how.format = SPARGEL_COO;
    model A = random_model(how.value_type, 9, 7, 30);
    spargel_matrix_desc desc = host_desc(&A, how);
    spargel_matrix **matrix = new_matrix();
    OK(spargel_matrix_create(context, &desc, matrix));
    memset(desc.values, 0, (size_t)A.count * spargel_type_size(how.value_type));
    model stored = download_matrix(*matrix);
    for (int64_t k = 0; k < A.count; k++)
      assert_true(stored.row[k] == A.row[k] && stored.column[k] == A.column[k] &&
                  stored.value[k] == A.value[k]);
  }
}

TEST(checks_tell_sorted_from_unsorted) {
  for (int trial = 0; trial < 200; trial++) {
    layout how = random_layout();
    model A = random_model(how.value_type, 3, 4, random_below(5));
    spargel_matrix *matrix = wrap_model(&A, how);
    model stored = download_matrix(matrix);
    bool sorted = true;
    for (int64_t k = 1; k < stored.count; k++)
      sorted = sorted &&
               stored.row[k - 1] * 4 + stored.column[k - 1] < stored.row[k] * 4 + stored.column[k];
    assert_int_equal((describe(matrix).flags & SPARGEL_SORTED) != 0, sorted);
    release_all();
  }
}

static int symmetry_of(const model *A) {
  const number *dense = dense_form(A);
  int64_t n = A->rows;
  bool *stored = host_memory(n * n, sizeof *stored);
  for (int64_t k = 0; k < A->count; k++)
    stored[A->row[k] * n + A->column[k]] = true;
  int broken = 0;
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < n; j++) {
      number own = dense[i * n + j], mirror = dense[j * n + i];
      broken |= (stored[i * n + j] != stored[j * n + i] ? SPARGEL_SYMMETRIC_PATTERN : 0) |
                (own != mirror ? SPARGEL_SYMMETRIC : 0) |
                (own != -mirror ? SPARGEL_SKEW_SYMMETRIC : 0) |
                (own != conjl(mirror) ? SPARGEL_HERMITIAN : 0);
    }
  return 15 & ~broken;
}

TEST(symmetry_matches_the_dense_reference) {
  int seen = 0;
  for (int trial = 0; trial < 80; trial++) {
    layout how = random_layout();
    model A = new_model(12, 12, 41);
    for (int pair = 0; pair < 20; pair++) {
      int64_t i = random_below(12), j = random_below(12);
      number value =
          (number)random_below(9) + (is_complex(how.value_type) ? (number)random_below(9) * I : 0);
      add_entry(&A, i, j, value);
      add_entry(&A, j, i,
                trial % 4 == 0   ? value
                : trial % 4 == 1 ? -value
                : trial % 4 == 2 ? conjl(value)
                                 : 1);
    }
    if (trial % 5 == 0)
      add_entry(&A, 3, 8, trial % 2);
    int symmetry;
    OK(spargel_matrix_symmetry(context, wrap_model(&A, how), &symmetry));
    assert_int_equal(symmetry, symmetry_of(&A));
    seen |= symmetry;
    release_all();
  }
  assert_int_equal(seen, 15);
}

TEST(dense_objects_keep_their_order_and_gaps) {
  for (int trial = 0; trial < 8; trial++) {
    spargel_type type = value_types[trial % 4];
    spargel_order order = trial < 4 ? SPARGEL_COLUMN_MAJOR : SPARGEL_ROW_MAJOR;
    int64_t length = order == SPARGEL_COLUMN_MAJOR ? 3 : 5, lines = 8 - length,
            leading = length + 2;
    number *before = random_values(type, lines * leading), *fresh = random_values(type, 15);
    spargel_dense *whole = wrap_vector(type, before, lines * leading), **view = new_dense();
    spargel_dense_desc desc = {.size = sizeof desc};
    OK(spargel_dense_describe(whole, &desc));
    desc = (spargel_dense_desc){sizeof desc, type, order, 3, 5, leading, desc.values};
    OK(spargel_dense_wrap(context, &desc, view));
    OK(spargel_dense_upload(context, *view, encode(type, fresh, 15)));
    const number *after = download_dense(whole), *packed = download_dense(*view);
    for (int64_t i = 0; i < lines * leading; i++)
      assert_true(after[i] ==
                  (i % leading < length ? fresh[i / leading * length + i % leading] : before[i]));
    for (int i = 0; i < 15; i++)
      assert_true(packed[i] == fresh[i]);
  }
}
