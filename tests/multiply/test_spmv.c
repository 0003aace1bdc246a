/* The matrix-vector product. */
#include "harness.h"

enum { ONE_CALL = -1, LAST_ALGORITHM = SPARGEL_ALGORITHM_PACKED };

static spargel_scalar scalar_of(number value) {
  return spargel_complex(creal(value), cimag(value));
}

/* `algorithm` may be ONE_CALL. */
static void multiply(int algorithm, spargel_op op, spargel_scalar alpha, const spargel_matrix *A,
                     const spargel_dense *x, spargel_scalar beta, spargel_dense *y) {
  if (algorithm == ONE_CALL) {
    OK(spargel_spmv(context, op, alpha, A, x, beta, y));
    return;
  }
  spargel_dense_desc desc = {.size = sizeof desc}, out = desc;
  spargel_plan **plan = new_plan();
  OK(spargel_dense_describe(x, &desc));
  OK(spargel_dense_describe(y, &out));
  OK(spargel_spmv_plan(context, A,
                       SIZED(spargel_spmv_options, .op = op, .algorithm = algorithm,
                             .x_type = desc.type, .y_type = out.type),
                       plan));
  OK(spargel_spmv_run(*plan, alpha, x, beta, y));
}

static number *filled(number value, int64_t count) {
  number *values = host_memory(count, sizeof *values);
  for (int64_t i = 0; i < count; i++)
    values[i] = value;
  return values;
}

/* Through every algorithm. Where beta is 0, y starts as NaN. */
static void check_mixed(const model *A, layout how, spargel_type x_type, spargel_type type,
                        spargel_op op) {
  spargel_matrix *matrix = wrap_model(A, how);
  model applied = apply_op(A, op);
  const number *x = random_values(x_type, applied.cols);
  spargel_dense *x_vector = wrap_vector(x_type, x, applied.cols);
  for (int algorithm = ONE_CALL; algorithm <= LAST_ALGORITHM; algorithm++) {
    number alpha = random_value(type), beta = random_below(2) ? random_value(type) : 0;
    const number *old_y = beta == 0 ? filled(NAN, applied.rows) : random_values(type, applied.rows);
    spargel_dense *y = wrap_vector(type, old_y, applied.rows);
    multiply(algorithm, op, scalar_of(alpha), matrix, x_vector, scalar_of(beta), y);
    assert_product(&applied, type, alpha, x, beta, old_y, download_dense(y));
  }
}

static void check_products(const model *A, layout how, spargel_type type, spargel_op op) {
  check_mixed(A, how, type, type, op);
}

TEST(spmv_matches_the_dense_reference) {
  for (int trial = 0; trial < random_trials(120); trial++) {
    layout how = for_products(any_layout());
    int64_t rows = random_below(70), cols = random_below(70);
    model A = random_model(how.value_type, rows, cols, random_below(trial % 3 ? 2500 : 60));
    check_products(&A, how, how.value_type, (spargel_op)(trial % 4));
    release_all();
  }
}

TEST(spmv_takes_every_mix_of_types) {
  static const spargel_type mixes[][3] = {
      {SPARGEL_F16, SPARGEL_F16, SPARGEL_F16},      {SPARGEL_F16, SPARGEL_F32, SPARGEL_F32},
      {SPARGEL_F16, SPARGEL_F64, SPARGEL_F64},      {SPARGEL_BF16, SPARGEL_BF16, SPARGEL_BF16},
      {SPARGEL_BF16, SPARGEL_BF16, SPARGEL_F32},    {SPARGEL_BF16, SPARGEL_F32, SPARGEL_F64},
      {SPARGEL_F32, SPARGEL_F64, SPARGEL_F64},      {SPARGEL_F64, SPARGEL_F16, SPARGEL_F32},
      {SPARGEL_CF16, SPARGEL_CF16, SPARGEL_CF16},   {SPARGEL_CF16, SPARGEL_CF64, SPARGEL_CF64},
      {SPARGEL_CBF16, SPARGEL_CBF16, SPARGEL_CF32}, {SPARGEL_CBF16, SPARGEL_F64, SPARGEL_CF64},
      {SPARGEL_CF32, SPARGEL_CF64, SPARGEL_CF64},   {SPARGEL_I8, SPARGEL_I8, SPARGEL_I32},
      {SPARGEL_I8, SPARGEL_I8, SPARGEL_F32},        {SPARGEL_I32, SPARGEL_I32, SPARGEL_I32}};
  for (int trial = 0; trial < 4 * COUNT(mixes); trial++) {
    const spargel_type *types = mixes[trial / 4];
    if (!can_multiply(types[0]) || !can_multiply(types[1]) || !can_multiply(types[2]))
      continue; /* test_errors.c sees that these are refused */
    layout how = for_products(random_layout());
    if (trial % 4 > 0)
      how = (layout){SPARGEL_BSR + trial % 4 - 1, .index_type = how.index_type, .block = 3};
    how.value_type = types[0];
    model A = random_model(types[0], 31, 40, 900);
    check_mixed(&A, how, types[1], types[2],
                trial % 4 ? SPARGEL_OP_CONJUGATE : SPARGEL_OP_CONJUGATE_TRANSPOSE);
    release_all();
  }
}

/* The library's own arrays are aligned, which selects the kernels with wide loads. */
TEST(spmv_is_right_for_every_tuned_block_size) {
  for (int trial = 0; trial < 96; trial += getenv("SPARGEL_TEST_QUICK") ? 5 : 1) {
    spargel_type type = computable(value_types[trial % 4]);
    int64_t b = (int64_t[]){2, 3, 4, 6, 8, 19}[trial / 4 % 6], rows = 30 * b - trial % 3,
            cols = 24 * b;
    int kind = trial / 24;
    layout how = {
        kind == 2 ? SPARGEL_BLOCKED_ELL : SPARGEL_BSR, type, SPARGEL_I32, 0, b, kind == 1};
    model A = random_model(type, rows, cols, trial % 5 ? 700 : 60);
    spargel_convert_options options = options_for(how);
    spargel_matrix **matrix = new_matrix();
    OK(spargel_convert(context, wrap_model(&A, how), &options, matrix, NULL));
    const number *x = random_values(type, cols);
    spargel_dense **aligned = new_dense(), *y = wrap_vector(type, filled(NAN, rows), rows);
    OK(spargel_vector_create(context, type, cols, encode(type, x, cols), aligned));
    OK(spargel_spmv(context, SPARGEL_OP_NONE, spargel_real(1), *matrix,
                    kind == 3 ? wrap_vector(type, x, cols) : *aligned, spargel_real(0), y));
    model summed = download_matrix(*matrix);
    assert_product(&summed, type, 1, x, 0, x, download_dense(y));
    release_all();
  }
}

enum { ROW_SHAPES = 7 };

/* Row lengths that put the ends of tiles and of threads' parts in every kind of place. */
static int64_t row_length(int shape, int64_t row) {
  switch (shape) {
  case 0:
    return 5;
  case 1:
    return 16;
  case 2: /* a power law */
    return 4000 / (1 + random_below(4000)) - 1;
  case 3: /* one row longer than a thread's part */
    return row == 2000 ? 30000 : 1;
  case 4: /* long runs of empty rows, at both ends too */
    return row % 2500 == 2400 ? 9000 : 0;
  case 5: /* long rows next to each other, from the first on */
    return row < 24 ? 900 + 67 * row : 0;
  default:
    return row % 50 == 49 ? random_below(600) : 0;
  }
}

static model shaped_model(spargel_type type, int shape) {
  enum { ROWS = 6000 };
  int64_t *lengths = host_memory(ROWS, sizeof *lengths);
  for (int64_t row = 0; row < ROWS; row++)
    lengths[row] = row_length(shape, row);
  return model_with_row_lengths(type, ROWS, 4001, lengths);
}

TEST(spmv_is_right_for_every_distribution_of_row_lengths) {
  for (int trial = 0; trial < 4 * ROW_SHAPES; trial++) {
    if (getenv("SPARGEL_TEST_QUICK") && trial / ROW_SHAPES != trial % ROW_SHAPES % 4)
      continue; /* each shape still comes in one type */
    layout how = for_products(random_layout());
    how.value_type = computable(value_types[trial / ROW_SHAPES]);
    model A = shaped_model(how.value_type, trial % ROW_SHAPES);
    spargel_op op = (spargel_op)(trial % 3);
    A = apply_op(&A, op); /* so that op(A) has the row lengths */
    check_products(&A, how, how.value_type, op);
    release_all();
  }
}

/* With ones everywhere the sums are exact, so a single lost or repeated entry shows. */
TEST(spmv_counts_each_entry_once_wherever_a_long_row_ends) {
  for (int64_t length = 0; length < 4200; length += length % 64 < 2 || length % 64 > 60 ? 1 : 59) {
    int64_t lengths[] = {length % 3, length, 0, length, 1};
    model A = model_with_row_lengths(SPARGEL_F32, COUNT(lengths), 7, lengths);
    A.value = filled(1, A.count);
    spargel_dense *y = wrap_vector(SPARGEL_F32, filled(NAN, A.rows), A.rows);
    multiply(SPARGEL_ALGORITHM_BALANCED, SPARGEL_OP_NONE, spargel_real(1),
             wrap_model(&A, (layout){SPARGEL_CSR, SPARGEL_F32, SPARGEL_I32, 0}),
             wrap_vector(SPARGEL_F32, filled(1, 7), 7), spargel_real(0), y);
    const number *sums = download_dense(y);
    for (int row = 0; row < A.rows; row++)
      assert_true(sums[row] == lengths[row]);
    release_all();
  }
}

TEST(spmv_takes_a_row_of_a_million_entries) {
  enum { LENGTH = 1 << 20 };
  model A = model_with_row_lengths(SPARGEL_F32, 2, 7, (int64_t[]){LENGTH, 1});
  A.value = filled(1, A.count);
  spargel_matrix *matrix = wrap_model(&A, (layout){SPARGEL_CSR, SPARGEL_F32, SPARGEL_I32, 0});
  for (int algorithm = 0; algorithm <= LAST_ALGORITHM; algorithm++) {
    spargel_dense *y = wrap_vector(SPARGEL_F32, filled(NAN, 2), 2);
    multiply(algorithm, SPARGEL_OP_NONE, spargel_real(1), matrix,
             wrap_vector(SPARGEL_F32, filled(1, 7), 7), spargel_real(0), y);
    assert_true(download_dense(y)[0] == LENGTH);
  }
}

TEST(spmv_gives_the_same_bits_every_time) {
  for (int trial = 0; trial < 6; trial++) {
    layout how = for_products(random_layout());
    spargel_op op = (spargel_op)(trial % 2);
    model shaped = shaped_model(how.value_type, 2 + trial / 2), A = apply_op(&shaped, op);
    spargel_matrix *matrix = wrap_model(&A, how);
    spargel_dense *x =
        wrap_vector(how.value_type, random_values(how.value_type, shaped.cols), shaped.cols);
    spargel_dense *y = wrap_vector(how.value_type, filled(0, shaped.rows), shaped.rows);
    for (int algorithm = 0; algorithm <= LAST_ALGORITHM; algorithm++) {
      multiply(algorithm, op, spargel_real(1), matrix, x, spargel_real(0), y);
      const number *first = download_dense(y);
      for (int again = 0; again < 3; again++) {
        multiply(algorithm, op, spargel_real(1), matrix, x, spargel_real(0), y);
        const number *next = download_dense(y);
        for (int64_t row = 0; row < shaped.rows; row++)
          assert_true(next[row] == first[row]);
      }
    }
    release_all();
  }
}

TEST(spmv_spreads_a_nan_only_to_rows_that_store_its_column) {
  for (int trial = 0; trial < 16; trial++) {
    layout how = for_products(any_layout());
    spargel_op op = (spargel_op)(trial % 3);
    model A = random_model(how.value_type, 300, 300, trial % 2 ? 500 : 4000),
          stored = stored_form(&A, how);
    model applied = apply_op(&stored, op);
    int64_t column = trial % 4 == 0 ? 0 : trial % 4 == 1 ? 299 : random_below(300);
    number *x = random_values(how.value_type, 300);
    x[column] = trial < 8 ? NAN : INFINITY;
    bool *reached = host_memory(300, sizeof *reached);
    for (int64_t k = 0; k < applied.count; k++)
      reached[applied.row[k]] |= applied.column[k] == column;
    spargel_dense *y = wrap_vector(how.value_type, filled(0, 300), 300);
    for (int algorithm = 0; algorithm <= LAST_ALGORITHM; algorithm++) {
      multiply(algorithm, op, spargel_real(1), wrap_model(&A, how),
               wrap_vector(how.value_type, x, 300), spargel_real(0), y);
      const number *result = download_dense(y);
      for (int row = 0; row < 300; row++)
        assert_int_equal(!isfinite(creal(result[row])) || !isfinite(cimag(result[row])),
                         reached[row]);
    }
    release_all();
  }
}

TEST(an_empty_matrix_needs_no_arrays_and_still_applies_beta) {
  static const int64_t shapes[][2] = {{0, 0}, {0, 4}, {4, 0}, {4, 5}};
  spargel_type type = computable(SPARGEL_F64);
  for (int trial = 0; trial < 96; trial++) {
    spargel_format format = (spargel_format)(SPARGEL_CSR + trial / 16);
    spargel_op op = (spargel_op)(trial / 4 % 2);
    int64_t rows = shapes[trial % 4][0], cols = shapes[trial % 4][1], length = op ? cols : rows;
    spargel_matrix **A = new_matrix();
    OK((trial / 8 % 2 ? spargel_matrix_wrap : spargel_matrix_create)(
        context,
        SIZED(spargel_matrix_desc, .format = format, .value_type = type,
              .block_size = format == SPARGEL_BSR || format == SPARGEL_BLOCKED_ELL ? 3 : 0,
              .rows = rows, .cols = cols, .index_base = trial % 3 == 0),
        A));
    spargel_dense *x = wrap_vector(type, filled(NAN, 5), op ? rows : cols);
    for (int algorithm = ONE_CALL; algorithm <= LAST_ALGORITHM; algorithm++) {
      spargel_dense *y = wrap_vector(type, filled(3, length), length);
      multiply(algorithm, op, spargel_real(1), *A, x, spargel_real(2), y);
      const number *result = download_dense(y);
      for (int64_t i = 0; i < length; i++)
        assert_true(result[i] == 6);
    }
  }
}

TEST(a_plan_sees_new_values_and_stored_scalars) {
  for (int trial = 0; trial < 12; trial++) {
    layout how = for_products(any_layout());
    spargel_type type = how.value_type;
    spargel_op op = (spargel_op)(trial % 3);
    model A = random_model(type, 40, 40, 3000);
    spargel_matrix *matrix = wrap_model(&A, how);
    spargel_plan **plan = new_plan();
    OK(spargel_spmv_plan(context, matrix,
                         SIZED(spargel_spmv_options, .op = op, .algorithm = trial % 5), plan));
    for (int round = 0; round < 2; round++) {
      A.value = random_values(type, A.count);
      OK(spargel_matrix_upload_values(context, matrix, host_desc(&A, how).values));
      if (trial % 5 == SPARGEL_ALGORITHM_PACKED)
        OK(spargel_plan_update_values(*plan));
      number alpha = random_value(type), beta = round ? 0 : random_value(type);
      const number *x = random_values(type, 40),
                   *old_y = round ? filled(NAN, 40) : random_values(type, 40);
      spargel_dense *y = wrap_vector(type, old_y, 40);
      OK(spargel_spmv_run(*plan, (spargel_scalar){.stored = wrap_vector(type, &alpha, 1)},
                          wrap_vector(type, x, 40),
                          (spargel_scalar){.re = 9, .stored = wrap_vector(type, &beta, 1)}, y));
      model applied = apply_op(&A, op);
      assert_product(&applied, type, alpha, x, beta, old_y, download_dense(y));
    }
    release_all();
  }
}

static spargel_algorithm chosen_for(int shape, spargel_algorithm asked, uint64_t flags) {
  model A = shaped_model(SPARGEL_F32, shape);
  spargel_matrix_desc desc =
      describe(wrap_model(&A, (layout){SPARGEL_CSR, SPARGEL_F32, SPARGEL_I32, 0}));
  desc.flags = flags;
  spargel_matrix **matrix = new_matrix();
  spargel_plan **plan = new_plan();
  spargel_plan_info info = {.size = sizeof info};
  OK(spargel_matrix_wrap(context, &desc, matrix));
  OK(spargel_spmv_plan(context, *matrix, SIZED(spargel_spmv_options, .algorithm = asked), plan));
  OK(spargel_plan_describe(*plan, &info));
  assert_non_null(strstr(info.description, "in place"));
  return info.algorithm;
}

TEST(the_algorithm_follows_the_row_lengths_or_the_caller) {
  for (uint64_t flags = 0; flags <= SPARGEL_UNCHECKED; flags++) {
    assert_int_equal(chosen_for(0, SPARGEL_ALGORITHM_AUTO, flags),
                     SPARGEL_ALGORITHM_THREAD_PER_ROW);
    assert_int_equal(chosen_for(1, SPARGEL_ALGORITHM_AUTO, flags), SPARGEL_ALGORITHM_LANE_GROUP);
    assert_int_equal(chosen_for(3, SPARGEL_ALGORITHM_AUTO, flags), SPARGEL_ALGORITHM_BALANCED);
  }
  assert_int_equal(chosen_for(3, SPARGEL_ALGORITHM_LANE_GROUP, 0), SPARGEL_ALGORITHM_LANE_GROUP);
}

TEST(spmv_is_right_on_the_real_matrices) {
  static const char *const names[] = {"bcsstk14", "rajat01",     "mbeacxc",
                                      "lp_e226",  "well1850",    "mhd1280b",
                                      "qc324",    "email-Enron", "dlmc_rn50_conv_vd90"};
  if (!real_matrix_path(""))
    SKIP(NO_REAL_MATRICES);
  for (int i = 0; i < COUNT(names); i++) {
    spargel_matrix **read = new_matrix();
    OK(spargel_matrix_read(context, real_matrix_path(names[i]), NULL, read));
    model A = download_matrix(*read);
    layout how = {SPARGEL_CSR, computable(describe(*read).value_type), SPARGEL_I32, 0};
    check_products(&A, how, how.value_type, (spargel_op)(i % 3));
    release_all();
  }
}

/* A CPU takes short rows in chunks, and gives each thread's columns a window of sums. */
TEST(spmv_is_right_for_many_short_rows_of_unequal_lengths) {
  enum { ROWS = 3001 };
  for (int trial = 0; trial < 16; trial += getenv("SPARGEL_TEST_QUICK") ? 5 : 1) {
    layout how = for_products(random_layout());
    how = (layout){SPARGEL_CSR, computable(value_types[trial % 4]), how.index_type, trial / 8};
    int64_t *lengths = host_memory(ROWS, sizeof *lengths);
    for (int64_t row = 0; row < ROWS; row++)
      lengths[row] = random_below(40) ? random_below(2 + row / 70) : random_below(row);
    model A = model_with_row_lengths(how.value_type, ROWS, trial % 3 ? 5000 : 90000, lengths);
    for (int64_t k = 0; trial % 3 == 1 && k < A.count; k++)
      A.column[k] = A.row[k] + 100 + A.column[k] % 50; /* a band, which misses some columns */
    check_products(&A, how, how.value_type, (spargel_op)(trial / 4));
    release_all();
  }
}

/* In single precision, a sum that began with the first entry would lose all the others. */
TEST(a_cpu_sums_a_stored_column_in_double_precision) {
  enum { ROWS = 4096 };
  if (backend != SPARGEL_BACKEND_CPU)
    SKIP("this is for the CPU");
  int64_t *lengths = host_memory(ROWS, sizeof *lengths);
  for (int64_t row = 0; row < ROWS; row++)
    lengths[row] = 1;
  model A = model_with_row_lengths(SPARGEL_F32, ROWS, 1, lengths);
  A.value = filled(1, A.count);
  A.value[0] = 0x1p24 + 2;
  A.value[1] = 0;
  spargel_dense *y = wrap_vector(SPARGEL_F32, filled(NAN, 1), 1);
  multiply(ONE_CALL, SPARGEL_OP_TRANSPOSE, spargel_real(1),
           wrap_model(&A, (layout){SPARGEL_CSR, SPARGEL_F32, SPARGEL_I32, 0}),
           wrap_vector(SPARGEL_F32, filled(1, ROWS), ROWS), spargel_real(0), y);
  assert_true(download_dense(y)[0] == 0x1p24 + ROWS);
}
