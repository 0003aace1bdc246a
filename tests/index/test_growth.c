/* What selections and hypersparse matrices cost. A hypersparse matrix here is a small one whose
 * rows and columns are spread far apart, so that a table of the small one judges the result. */
#include "allocator.h"
#include "table.h"

enum { N = 12, FEW_BYTES = 1 << 18 };

static const spargel_convert_options as_coo = {.size = sizeof as_coo, .format = SPARGEL_COO};

/* It is odd, so that a range with a step of 2 meets every second line of the table. */
static int64_t spacing(void) {
  return offers(SPARGEL_FEATURE_WIDE_INDICES) ? (INT64_C(1) << 40) + 1 : 80000001;
}

static sample spread_sample(void) {
  layout how = {SPARGEL_COO, SPARGEL_F32, computable(SPARGEL_I64), (int)random_below(2)};
  model entries = whole_model(SPARGEL_F32, N, N, random_below(40));
  sample small = sample_of(&entries, how, random_below(2));
  entries = download_matrix(small.matrix);
  entries.rows = entries.cols = N * spacing();
  for (int64_t k = 0; k < entries.count; k++) {
    entries.row[k] *= spacing();
    entries.column[k] *= spacing();
  }
  return (sample){how, wrap_model(&entries, how), small.cells};
}

/* The matrix must be the table, spread out by these steps, and sorted. */
static void assert_spread(const spargel_matrix *matrix, const table *expected, int64_t row_step,
                          int64_t column_step) {
  model found = download_matrix(matrix);
  int64_t k = 0;
  for (int64_t i = 0; i < expected->rows; i++)
    for (int64_t j = 0; j < expected->cols; j++)
      if (at(expected, i, j)->stored) {
        assert_true(k < found.count && found.row[k] == i * row_step &&
                    found.column[k] == j * column_step);
        assert_true(found.value[k++] == at(expected, i, j)->value);
      }
  assert_int_equal(found.count, k);
  assert_in_range(peak_bytes, 0, FEW_BYTES);
}

static spargel_context *counting(void) {
  spargel_context *counted = context_with_allocator();
  peak_bytes = 0;
  return counted;
}

/* An index of the spread matrix: a list, or a range that takes the empty lines between too. `step`
 * receives the distance between the named lines in a selection. */
static choice spread_choice(int64_t *step) {
  if (random_below(3) == 0) {
    choice small = random_list(N, random_below(N));
    int64_t *far = host_memory(small.count, sizeof *far);
    for (int64_t k = 0; k < small.count; k++)
      far[k] = small.named[k] * spacing();
    small.index = list_of(far, small.count, N * spacing()).index;
    *step = 1;
    return small;
  }
  int64_t first = random_below(N), sign = random_below(2) ? 1 : -1, stride = 1 + random_below(2);
  int64_t count = 1 + random_below(1 + (sign > 0 ? N - 1 - first : first) / stride);
  choice made = {spargel_range(first * spacing(), (count - 1) * spacing() + 1, sign * stride),
                 count, host_memory(count, sizeof(int64_t))};
  for (int64_t k = 0; k < count; k++)
    made.named[k] = first + k * sign * stride;
  *step = spacing();
  return made;
}

static bool names(const choice *axis, int64_t index) {
  for (int64_t k = 0; k < axis->count; k++)
    if (axis->named[k] == index)
      return true;
  return false;
}

TEST(selecting_and_clearing_parts_of_a_hypersparse_matrix_costs_its_entries) {
  for (int trial = 0; trial < random_trials(160); trial++, release_all()) {
    sample A = spread_sample();
    int64_t row_step, column_step;
    choice rows = spread_choice(&row_step), cols = spread_choice(&column_step);
    spargel_matrix **part = new_matrix(), **cleared = new_matrix();
    spargel_plan **plan = random_below(2) ? new_plan() : NULL;
    spargel_context *counted = counting();
    OK(spargel_select(counted, A.matrix, &rows.index, &cols.index, &as_coo, part, plan));
    table expected = new_table(rows.count, cols.count);
    for (int64_t k = 0; k < rows.count * cols.count; k++)
      expected.cells[k] = *at(&A.cells, rows.named[k / cols.count], cols.named[k % cols.count]);
    if (plan)
      OK(spargel_refill(*plan, A.matrix, *part));
    OK(spargel_synchronize(counted));
    assert_spread(*part, &expected, row_step, column_step);
    OK(spargel_assign_scalar(counted, A.matrix, &rows.index, &cols.index, spargel_real(0), &as_coo,
                             cleared));
    for (int64_t k = 0; k < N * N; k++)
      A.cells.cells[k].value *= !(names(&rows, k / N) && names(&cols, k % N));
    assert_spread(*cleared, &A.cells, spacing(), spacing());
  }
}

TEST(points_and_blocks_of_a_hypersparse_matrix_cost_its_entries) {
  enum { POINTS = 9 };
  for (int trial = 0; trial < random_trials(24); trial++, release_all()) {
    sample A = spread_sample();
    int64_t i[POINTS], j[POINTS];
    float block[POINTS][POINTS];
    for (int k = 0; k < POINTS; k++)
      i[k] = random_below(N) * spacing(), j[k] = random_below(N) * spacing();
    choice rows = list_of(i, POINTS, N * spacing()), cols = list_of(j, POINTS, N * spacing());
    spargel_dense *values = wrap_vector(SPARGEL_F32, random_values(SPARGEL_F32, POINTS), POINTS);
    spargel_sets sets[] = {{sizeof *sets, 1, (int64_t[]){0, POINTS}, i, SPARGEL_I64},
                           {sizeof *sets, 1, (int64_t[]){0, POINTS}, j, SPARGEL_I64}};
    spargel_matrix **added = new_matrix();
    spargel_context *counted = counting();
    OK(spargel_extract(counted, A.matrix, sets, sets + 1, NULL, block, sizeof block));
    OK(spargel_get_points(counted, A.matrix, &rows.index, &cols.index, values));
    const number *found = download_dense(values);
    for (int k = 0; k < POINTS * POINTS; k++)
      assert_true(block[k / POINTS][k % POINTS] ==
                  at(&A.cells, i[k / POINTS] / spacing(), j[k % POINTS] / spacing())->value);
    for (int k = 0; k < POINTS; k++)
      assert_true(found[k] == block[k][k]);
    OK(spargel_add_points(counted, A.matrix, &rows.index, &cols.index,
                          wrap_vector(SPARGEL_F32, (number[]){1}, 1), &as_coo, added));
    for (int k = 0; k < POINTS; k++) {
      cell *own = at(&A.cells, i[k] / spacing(), j[k] / spacing());
      *own = (cell){own->value + 1, true};
    }
    assert_spread(*added, &A.cells, spacing(), spacing());
  }
}

typedef enum { BAND, DROP, STACK, ASSIGN, SUM, ELEMENTS, PRODUCT, KINDS } kind;

static spargel_status compute(spargel_context *on, kind which, spargel_matrix *A,
                              const spargel_matrix *B, spargel_matrix **result) {
  switch (which) {
  case BAND:
    return spargel_select_band(on, A, INT64_MIN, 0, &as_coo, result, NULL);
  case DROP:
    return spargel_drop_small(on, A, 1, &as_coo, result);
  case STACK:
    return spargel_concatenate(on, 2, 1, (const spargel_matrix *[]){A, B}, &as_coo, result);
  case ASSIGN:
    return spargel_assign(on, A, NULL, NULL, B, &as_coo, result);
  case SUM:
    return spargel_add(on, spargel_real(1), A, spargel_real(1), B, &as_coo, result);
  case ELEMENTS:
    return spargel_multiply_elements(on, A, B, &as_coo, result);
  default:
    return spargel_spgemm(on, A, B, &as_coo, result, NULL);
  }
}

static cell product_at(const table *A, const table *B, int64_t i, int64_t j) {
  cell sum = {0};
  for (int64_t k = 0; k < N; k++)
    if (at(A, i, k)->stored && at(B, k, j)->stored)
      sum = (cell){sum.value + at(A, i, k)->value * at(B, k, j)->value, true};
  return sum;
}

static cell expected_at(kind which, const table *A, const table *B, int64_t i, int64_t j) {
  cell a = *at(A, i % N, j), b = *at(B, i % N, j);
  switch (which) {
  case BAND:
    return j <= i ? a : (cell){0};
  case DROP:
    return cabs(a.value) > 1 ? a : (cell){0};
  case STACK:
    return i < N ? a : b;
  case ASSIGN:
    return (cell){b.value, a.stored || b.stored};
  case SUM:
    return (cell){a.value + b.value, a.stored || b.stored};
  case ELEMENTS:
    return (cell){a.value * b.value, a.stored && b.stored};
  default:
    return product_at(A, B, i, j);
  }
}

TEST(whole_hypersparse_matrices_combine_at_the_cost_of_their_entries) {
  for (int trial = 0; trial < random_trials(16) * KINDS; trial++, release_all()) {
    kind which = trial % KINDS;
    sample A = spread_sample(), B = spread_sample();
    spargel_matrix **result = new_matrix();
    snprintf(case_in_hand, sizeof case_in_hand, "kind %d", which);
    OK(compute(counting(), which, A.matrix, B.matrix, result));
    table expected = new_table(which == STACK ? 2 * N : N, N);
    for (int64_t k = 0; k < expected.rows * N; k++)
      expected.cells[k] = expected_at(which, &A.cells, &B.cells, k / N, k % N);
    assert_spread(*result, &expected, spacing(), spacing());
  }
  *case_in_hand = 0;
}

TEST(a_hypersparse_product_is_repeated_for_new_values_and_has_its_symmetry) {
  sample A = spread_sample();
  spargel_matrix **transpose = new_matrix(), **gram = new_matrix();
  spargel_plan **plan = new_plan();
  spargel_context *counted = counting();
  uint64_t symmetry;
  OK(spargel_convert(
      counted, A.matrix,
      SIZED(spargel_convert_options, .format = SPARGEL_COO, .op = SPARGEL_OP_TRANSPOSE), transpose,
      NULL));
  OK(spargel_spgemm(counted, A.matrix, *transpose, &as_coo, gram, plan));
  OK(spargel_scale(counted, spargel_real(2), NULL, *transpose, NULL));
  OK(spargel_spgemm_run(*plan, A.matrix, *transpose, *gram));
  OK(spargel_matrix_symmetry(counted, *gram, &symmetry));
  assert_true(symmetry & SPARGEL_SYMMETRIC);
  table twice = new_table(N, N), expected = new_table(N, N);
  for (int64_t k = 0; k < N * N; k++) {
    twice.cells[k] = *at(&A.cells, k % N, k / N);
    twice.cells[k].value *= 2;
  }
  for (int64_t k = 0; k < N * N; k++)
    expected.cells[k] = product_at(&A.cells, &twice, k / N, k % N);
  assert_spread(*gram, &expected, spacing(), spacing());
}

/* Whole copies of the hub would take 32 MB. */
TEST(selecting_a_little_of_a_long_row_many_times_takes_little_memory) {
  enum { LENGTH = 20000, COPIES = 200 };
  model hub = new_model(2, LENGTH, LENGTH);
  for (int64_t j = 0; j < LENGTH; j++)
    add_entry(&hub, 1, j, (double)j);
  choice rows = random_list(2, COPIES);
  const choice columns[] = {{spargel_range(3, 4, 1), 4, (int64_t[]){3, 4, 5, 6}},
                            {spargel_range(9, 3, 7000), 3, (int64_t[]){9, 7009, 14009}},
                            {spargel_range(9, 3, -2), 3, (int64_t[]){9, 7, 5}},
                            list_of((int64_t[]){1, 50, LENGTH - 1}, 3, LENGTH),
                            list_of((int64_t[]){LENGTH - 1, 2, 2, 0}, 4, LENGTH)};
  for (spargel_format format = SPARGEL_CSR; format <= SPARGEL_COO; format++) {
    spargel_matrix *A = wrap_model(&hub, (layout){format, SPARGEL_F32, SPARGEL_I32});
    for (const choice *cols = columns; cols < columns + COUNT(columns); cols++) {
      spargel_matrix *part;
      OK(spargel_select(counting(), A, &rows.index, &cols->index, NULL, &part, NULL));
      assert_in_range(peak_bytes, 0, 8 * LENGTH / 2);
      table expected = new_table(COPIES, cols->count);
      for (int64_t k = 0; k < COPIES * cols->count; k++)
        if (rows.named[k / cols->count] == 1)
          expected.cells[k] = (cell){(double)cols->named[k % cols->count], true};
      assert_table(part, &expected, NULL);
      spargel_matrix_destroy(part);
    }
  }
}
