/* Maps in every format and form. test_functions.c judges the value of each function. */
#include "allocator.h"
#include "table.h"

#define F(name) SPARGEL_FUNCTION_##name
#define FORM(...) SIZED(spargel_convert_options, __VA_ARGS__)

/* Their values for small whole numbers are exact in every type. The last is for real values. */
static const spargel_function of_two[] = {F(SUBTRACT),  F(MULTIPLY), F(MAXIMUM),
                                          F(NOT_EQUAL), F(LESS),     F(REMAINDER)};

static spargel_function random_function(bool is_complex_operand) {
  return of_two[random_below(COUNT(of_two) - is_complex_operand)];
}

static number value_of(spargel_function function, number x, number y) {
  bool less = creal(x) != creal(y) ? creal(x) < creal(y) : cimag(x) < cimag(y);
  switch (function) {
  case F(SUBTRACT):
    return x - y;
  case F(MULTIPLY):
    return x * y;
  case F(MAXIMUM):
    return less ? y : x;
  case F(REMAINDER):
    return creal(x) - creal(y) * floor(creal(x) / creal(y));
  default:
    return function == F(LESS) ? less : x != y;
  }
}

static number operand_for(spargel_function function, spargel_type type) {
  return function == F(REMAINDER) ? (random_below(2) ? 2 : -2) : whole_value(type);
}

static spargel_convert_options any_options(bool is_complex_result, layout of_operand) {
  spargel_convert_options options = random_options(is_complex_result);
  if (!random_below(3))
    options = options_for((layout){of_operand.format, .index_type = of_operand.index_type,
                                   .block = of_operand.block,
                                   .column_major_blocks = of_operand.column_major_blocks});
  options.flags |= random_below(3) ? 0 : SPARGEL_DROP_ZEROS;
  return options;
}

/* Half own their arrays, and so can share them. */
static sample owned_or_wrapped(sample A) {
  spargel_matrix_desc desc = describe(A.matrix);
  spargel_matrix **copy = new_matrix();
  if (random_below(2)) {
    OK(spargel_matrix_create(context, &desc, copy));
    A.matrix = *copy;
  }
  return A;
}

/* It has a full row and runs of empty ones, and more entries than one thread or block takes. */
static sample large_sample(layout how) {
  enum { ROWS = 48, COLS = 2500 };
  int64_t lengths[ROWS];
  for (int row = 0; row < ROWS; row++)
    lengths[row] = row % 24 < 4 || row > ROWS - 3 ? 0 : random_below(row % 3 ? COLS : 4);
  lengths[10 + random_below(30)] = COLS;
  model A = model_with_row_lengths(how.value_type, ROWS, COLS, lengths);
  for (int64_t k = 0; k < A.count; k++)
    A.value[k] = whole_value(how.value_type);
  return sample_of(&A, how, true);
}

static layout large_layout(int trial) {
  const spargel_type types[] = {SPARGEL_F64, SPARGEL_F32, SPARGEL_F64, SPARGEL_CF64};
  return (layout){trial % 3 == 2 ? SPARGEL_CSC : SPARGEL_CSR, types[trial % 4],
                  trial % 5 == 2 ? computable(SPARGEL_I64) : SPARGEL_I32};
}

enum { LARGE_TRIALS = 12 };

static sample sample_for(int trial, int64_t rows, int64_t cols) {
  return owned_or_wrapped(trial < 0 ? large_sample(large_layout(-trial - 1))
                                    : random_sample(rows, cols, table_layout()));
}

TEST(maps_with_a_scalar_match_the_reference_in_every_format) {
  for (int trial = -random_trials(LARGE_TRIALS); trial < random_trials(300);
       trial++, release_all()) {
    sample A = sample_for(trial, random_below(20), random_below(20));
    spargel_type type = A.how.value_type;
    spargel_function function = random_function(is_complex(type));
    number y = operand_for(function, type);
    spargel_scalar operand = {creal(y), cimag(y), trial % 2 ? wrap_vector(type, &y, 1) : NULL};
    spargel_convert_options options = any_options(is_complex(type), A.how);
    spargel_matrix **result = new_matrix();
    OK(spargel_map(context, function, A.matrix, 1, &operand, &options, result));
    for (cell *c = A.cells.cells; c < A.cells.cells + A.cells.rows * A.cells.cols; c++)
      c->value = c->stored ? value_of(function, c->value, y) : 0;
    assert_table(*result, &A.cells, &options);
  }
}

/* A guarded dense object with gaps between its lines, or with none. */
static spargel_dense *dense_operand(spargel_function function, spargel_type type, int64_t rows,
                                    int64_t cols, table *cells) {
  bool by_rows = random_below(2);
  int64_t leading = (by_rows ? cols : rows) + (random_below(4) ? 0 : 2);
  int64_t count = leading * (by_rows ? rows : cols);
  number *values = host_memory(count + 1, sizeof *values);
  *cells = new_table(rows, cols);
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < cols; j++)
      at(cells, i, j)->value = values[by_rows ? i * leading + j : j * leading + i] =
          operand_for(function, type);
  spargel_dense **dense = new_dense();
  OK(spargel_dense_wrap(context,
                        SIZED(spargel_dense_desc, type,
                              by_rows ? SPARGEL_ROW_MAJOR : SPARGEL_COLUMN_MAJOR, rows, cols,
                              leading, guarded_array(type, encode(type, values, count), count)),
                        dense));
  return *dense;
}

TEST(maps_with_a_dense_operand_broadcast_it_in_every_format) {
  for (int trial = -random_trials(LARGE_TRIALS); trial < random_trials(300);
       trial++, release_all()) {
    sample A = sample_for(trial, random_below(20), random_below(20));
    spargel_type type = value_types[random_below(trial < 0 ? 2 : 4)];
    bool has_complex = is_complex(type) || is_complex(A.how.value_type), by_row = random_below(2);
    int64_t rows = by_row ? A.cells.rows : 1;
    int64_t cols = (trial < 0 ? !by_row : random_below(2)) ? A.cells.cols : 1;
    spargel_function function = random_function(has_complex);
    spargel_convert_options options = any_options(has_complex, A.how);
    spargel_matrix **result = new_matrix();
    table Y;
    OK(spargel_map_with_dense(context, function, A.matrix,
                              dense_operand(function, type, rows, cols, &Y), &options, result));
    for (int64_t i = 0; i < A.cells.rows; i++)
      for (int64_t j = 0; j < A.cells.cols; j++) {
        cell *c = at(&A.cells, i, j);
        c->value = c->stored ? value_of(function, c->value, at(&Y, i % rows, j % cols)->value) : 0;
      }
    assert_table(*result, &A.cells, &options);
  }
}

/* Other values at the same places, but perhaps with the last entry moved to the last element. */
static sample on_the_pattern_of(const sample *A, bool moves) {
  model B = download_matrix(A->matrix);
  for (int64_t k = 0; k < B.count; k++)
    B.value[k] = whole_value(A->how.value_type);
  if (moves && B.count > 0)
    B.column[B.count - 1] = B.cols - 1;
  return owned_or_wrapped(sample_of(&B, A->how, true));
}

/* The operations are a function, a sum with coefficients, a plain difference and a product. */
static void check_pair(const sample *A, const sample *B, int operation) {
  bool has_complex = is_complex(A->how.value_type) || is_complex(B->how.value_type);
  spargel_function function = operation ? F(MULTIPLY) : random_function(true);
  spargel_convert_options options = any_options(has_complex, A->how);
  double alpha = operation == 1 ? 2 : 1;
  spargel_matrix **result = new_matrix();
  OK(operation == 0   ? spargel_map_pair(context, function, A->matrix, B->matrix, &options, result)
     : operation == 3 ? spargel_multiply_elements(context, A->matrix, B->matrix, &options, result)
                      : spargel_add(context, spargel_real(alpha), A->matrix, spargel_real(-1),
                                    B->matrix, &options, result));
  table expected = new_table(A->cells.rows, A->cells.cols);
  for (int64_t k = 0; k < expected.rows * expected.cols; k++) {
    cell a = A->cells.cells[k], b = B->cells.cells[k];
    expected.cells[k] =
        (cell){operation % 3 ? alpha * a.value - b.value : value_of(function, a.value, b.value),
               operation == 3 ? a.stored && b.stored : a.stored || b.stored};
  }
  assert_table(*result, &expected, &options);
}

TEST(pairs_match_the_reference_whether_or_not_their_patterns_are_equal) {
  for (int trial = -random_trials(LARGE_TRIALS); trial < random_trials(200);
       trial++, release_all()) {
    int64_t rows = random_below(20), cols = random_below(20);
    sample A = sample_for(trial, rows, cols), B = sample_for(trial, rows, cols);
    sample alike = on_the_pattern_of(&A, !random_below(3));
    for (int operation = 0; operation < 4; operation++)
      check_pair(&A, operation == (trial & 3) || !random_below(3) ? &B : &alike, operation);
    check_pair(&A, &A, trial & 3);
  }
}

TEST(a_pair_of_any_patterns_takes_a_function_that_is_not_basic) {
  model x = new_model(1, 3, 2), y = new_model(1, 3, 2);
  add_entry(&x, 0, 0, 2);
  add_entry(&x, 0, 1, 3);
  add_entry(&y, 0, 1, 4);
  add_entry(&y, 0, 2, 5);
  spargel_matrix **result = new_matrix();
  OK(spargel_map_pair(context, F(POWER), wrap_model(&x, plain), wrap_model(&y, plain), NULL,
                      result));
  model powers = download_matrix(*result);
  assert_true(powers.count == 3 && powers.value[0] == 1 && powers.value[1] == 81 &&
              powers.value[2] == 0);
}

TEST(values_that_round_to_zero_are_dropped_too) {
  model x = new_model(1, 3, 2), y = new_model(1, 3, 2);
  add_entry(&x, 0, 0, 1e-60);
  add_entry(&x, 0, 1, NAN);
  add_entry(&y, 0, 2, 1e-60);
  spargel_matrix *A = wrap_model(&x, plain), **result = new_matrix(), **sum = new_matrix();
  spargel_convert_options *form = FORM(.value_type = SPARGEL_F32, .flags = SPARGEL_DROP_ZEROS);
  OK(spargel_map(context, F(ABS), A, 0, NULL, form, result));
  OK(spargel_add(context, spargel_real(1), A, spargel_real(1), wrap_model(&y, plain), form, sum));
  assert_true(describe(*result).entries == 1 && download_matrix(*result).column[0] == 1);
  assert_true(describe(*sum).entries == 1 && download_matrix(*sum).column[0] == 1);
}

TEST(values_can_be_mapped_as_they_are_stored) {
  for (int trial = 0; trial < random_trials(80); trial++, release_all()) {
    sample A = sample_for(trial, random_below(20), random_below(20));
    spargel_matrix **result = new_matrix();
    OK(spargel_map(context, F(SUBTRACT), A.matrix, 1, (spargel_scalar[]){spargel_real(1)},
                   FORM(.flags = SPARGEL_AS_STORED), result));
    spargel_matrix_desc own = describe(A.matrix), made = describe(*result);
    assert_true(made.format == own.format && made.flags == own.flags &&
                made.index_base == own.index_base && made.entries == own.entries);
    model before = download_matrix(A.matrix), after = download_matrix(*result);
    assert_int_equal(after.count, before.count);
    for (int64_t k = 0; k < before.count; k++)
      assert_true(after.row[k] == before.row[k] && after.column[k] == before.column[k] &&
                  after.value[k] == before.value[k] - 1);
  }
}

TEST(a_result_shares_the_indices_of_its_operand_and_outlives_it) {
  sample given = large_sample(plain);
  spargel_matrix_desc desc = describe(given.matrix);
  spargel_context *counted = context_with_allocator();
  spargel_matrix *A, *B, *C;
  OK(spargel_matrix_create(counted, &desc, &A));
  int64_t with_one = live_bytes;
  peak_bytes = live_bytes;
  OK(spargel_map(counted, F(NEGATIVE), A, 0, NULL, NULL, &B));
  assert_int_equal(peak_bytes, with_one + desc.entries * (int64_t)sizeof(double));
  assert_ptr_equal(describe(B).column_indices, describe(A).column_indices);
  spargel_matrix_destroy(A);
  OK(spargel_add(counted, spargel_real(1), B, spargel_real(-2), B, NULL, &C));
  spargel_matrix_destroy(B);
  assert_int_equal(live_bytes, with_one);
  assert_table(C, &given.cells, NULL);
  spargel_matrix_destroy(C);
  assert_int_equal(live_bytes, 0);

  /* The caller may free arrays that were wrapped. */
  spargel_matrix **copy = new_matrix();
  OK(spargel_map(context, F(COPY), given.matrix, 0, NULL, NULL, copy));
  assert_ptr_not_equal(describe(*copy).column_indices, desc.column_indices);
}

TEST(maps_of_hypersparse_coo_cost_their_entries) {
  const int64_t n = INT32_MAX;
  const layout how = {SPARGEL_COO, SPARGEL_F64, SPARGEL_I32};
  model x = new_model(n, n, 3), y = new_model(n, n, 2);
  add_entry(&x, n - 1, 3, -2);
  add_entry(&x, 5, n - 1, 1);
  add_entry(&x, n - 1, 3, -1);
  add_entry(&y, 7, 7, 4);
  add_entry(&y, n - 1, 3, -5);
  spargel_matrix *A = wrap_model(&x, how), *B = wrap_model(&y, how);
  spargel_matrix **sizes = new_matrix(), **least = new_matrix(), **product = new_matrix();
  spargel_convert_options *form = FORM(SPARGEL_COO, .flags = SPARGEL_DROP_ZEROS);
  spargel_context *counted = context_with_allocator();
  peak_bytes = 0;
  OK(spargel_map(counted, F(ABS), A, 0, NULL, form, sizes));
  OK(spargel_map_pair(counted, F(MINIMUM), A, B, form, least));
  OK(spargel_multiply_elements(counted, A, B, form, product));
  assert_true(peak_bytes < 1 << 20);
  const model found[] = {download_matrix(*sizes), download_matrix(*least),
                         download_matrix(*product)};
  const double last_values[] = {3, -5, 15};
  for (int i = 0; i < COUNT(found); i++) {
    int64_t last = found[i].count - 1;
    assert_true(last == (i == 0) && found[i].row[last] == n - 1 && found[i].column[last] == 3 &&
                found[i].value[last] == last_values[i]);
  }
}

static spargel_matrix *small_matrix(spargel_type type) {
  return random_sample(2, 3, (layout){SPARGEL_CSR, type, SPARGEL_I32}).matrix;
}

TEST(the_default_type_of_a_map_holds_its_values) {
  const struct {
    spargel_type given;
    spargel_function function;
    int count;
    spargel_scalar y;
    spargel_type expected;
  } cases[] = {{SPARGEL_CF32, F(ABS), 0, {0}, SPARGEL_F32},
               {SPARGEL_CF64, F(EQUAL), 1, {0, 1}, SPARGEL_F64},
               {SPARGEL_F16, F(MULTIPLY), 1, {0.1}, SPARGEL_F16},
               {SPARGEL_F32, F(MULTIPLY), 1, {0, 1}, SPARGEL_CF32},
               {SPARGEL_I32, F(MULTIPLY), 1, {2}, SPARGEL_I32},
               {SPARGEL_I32, F(MULTIPLY), 1, {0.5}, SPARGEL_F64},
               {SPARGEL_I32, F(DIVIDE), 1, {2}, SPARGEL_F64}};
  for (int i = 0; i < COUNT(cases); i++) {
    spargel_matrix **result = new_matrix();
    OK(spargel_map(context, cases[i].function, small_matrix(cases[i].given), cases[i].count,
                   &cases[i].y, NULL, result));
    assert_int_equal(describe(*result).value_type, cases[i].expected);
  }
}

TEST(maps_name_what_they_refuse) {
  spargel_matrix *A = small_matrix(SPARGEL_F64), *Z = small_matrix(SPARGEL_CF32);
  spargel_matrix **result = new_matrix();
  const spargel_scalar half = spargel_real(0.5), i = spargel_complex(0, 1);
  const spargel_status invalid = SPARGEL_INVALID_ARGUMENT;
  assert_string_equal(spargel_function_name(F(LESS_EQUAL)), "less_equal");
  assert_null(spargel_function_name(F(CLIP) + 1));
  FAILS(spargel_map(context, F(CLIP) + 1, A, 0, NULL, NULL, result), invalid, "names no function");
  FAILS(spargel_map(context, F(POWER), A, 0, NULL, NULL, result), invalid, "takes one operand");
  FAILS(spargel_map(context, F(POWER), A, 1, NULL, NULL, result), invalid, "operands is NULL");
  FAILS(spargel_map(context, F(ROUND), A, 1, &half, NULL, result), invalid, "must be an integer");
  FAILS(spargel_map(context, F(ABS), A, 0, NULL, FORM(SPARGEL_CSC, .flags = SPARGEL_AS_STORED),
                    result),
        invalid, "only the value type");
  FAILS(spargel_map(context, F(FLOOR), Z, 0, NULL, NULL, result), SPARGEL_TYPE_MISMATCH,
        "floor, which is not defined for complex");
  FAILS(spargel_map(context, F(MULTIPLY), A, 1, &i, FORM(.value_type = SPARGEL_F64), result),
        SPARGEL_TYPE_MISMATCH, "options->value_type");
  FAILS(spargel_map_pair(context, F(ABS), A, A, NULL, result), invalid, "takes no operand");
  FAILS(spargel_map_pair(context, F(ROUND), A, A, NULL, result), invalid, "only scalar operands");
  FAILS(spargel_map_pair(context, F(ADD), A, A, FORM(.flags = SPARGEL_AS_STORED), result), invalid,
        "flags");
  FAILS(spargel_map_pair(context, F(ADD), A, random_sample(3, 2, plain).matrix, NULL, result),
        invalid, "but B is 3 x 2");
  FAILS(spargel_map_with_dense(context, F(ADD), A, wrap_vector(SPARGEL_F64, (number[]){1, 2, 3}, 3),
                               NULL, result),
        invalid, "Y is 3 x 1");
  assert_null(*result);
}
