/* spargel_factor on matrices that are singular, badly scaled or unstable, and on values that become
 * so. */
#include "factor.h"

static void assert_singular(const model *A, spargel_type type, int64_t rank) {
  direct d = factorize_directly(A, csr_of(type), NULL);
  spargel_determinant determinant = {.size = sizeof determinant};
  assert_true(info_of(&d).singular);
  OK(spargel_factor_determinant(d.factor, 0, &determinant));
  assert_true(determinant.log_magnitude == -INFINITY && determinant.sign_re == 0);
  OK(spargel_factor_refactorize(d.factor));
  assert_true(info_of(&d).singular);
  const number *b = random_values(type, A->rows);
  pseudoinverse inverse = pseudoinverse_of(A);
  assert_near(solve_directly(&d, SPARGEL_OP_NONE, b, 1, SPARGEL_SINGULAR),
              least_norm_solution(&inverse, b), A->cols, is_double(type) ? 1e-8 : 1e-2);
  assert_int_equal(info_of(&d).kind, SPARGEL_FACTOR_QR);
  assert_int_equal(info_of(&d).rank, rank);
}

TEST(factor_says_that_a_matrix_of_short_rank_is_singular) {
  for (int trial = 0; trial < random_trials(64); trial++) {
    spargel_type type = value_types[random_below(4)];
    int64_t n = 6 + random_below(40), zero = 1 + random_below(4);
    inertia wanted = {trial % 4 == 1 ? n - zero : (n - zero) / 2, .zero = zero};
    wanted.negative = n - zero - wanted.positive;
    snprintf(case_in_hand, sizeof case_in_hand, "trial %d", trial);
    model A = trial % 2 ? with_inertia(type, wanted, true) : of_rank(type, n, n, n - zero, 4);
    assert_singular(&A, type, n - zero);
    if (trial % 2)
      assert_inertia(factorize_directly(&A, csr_of(type), NULL).factor, 0, wanted);
    release_all();
  }
  model zeros = new_model(3, 3, 0);
  assert_singular(&zeros, SPARGEL_F64, 0);
  assert_inertia(factorize_directly(&zeros, plain, NULL).factor, 0, (inertia){.zero = 3});
  case_in_hand[0] = 0;
}

/* The second is a Markov chain's generator. Neither has a pivot that is zero. */
TEST(factor_says_that_a_matrix_is_singular_to_within_rounding) {
  for (int trial = 0; trial < 6; trial++) {
    model A = neumann(trial < 2 ? 7 : 30);
    double *rates = host_memory(A.rows, sizeof *rates);
    for (int64_t i = 0; i < A.rows; i++)
      rates[i] = trial % 2 ? 0.1 + (double)random_below(100) / 7 : 1;
    scale_model(&A, rates, NULL);
    direct d = factorize_directly(&A, plain,
                                  WITH_OPTIONS(.flags = trial < 4 ? 0 : SPARGEL_MIXED_PRECISION));
    assert_true(info_of(&d).singular);
    if (trial % 2 == 0)
      assert_inertia(d.factor, 0, (inertia){A.rows - 1, 0, 1});
    if (trial < 2)
      assert_singular(&A, SPARGEL_F64, A.rows - 1);
  }
}

TEST(factor_finds_in_a_solve_that_new_values_are_singular) {
  model singular = neumann(12), A = copy_of(&singular);
  A.value[A.count - 1] += 1;
  direct d = factorize_directly(&A, plain, NULL);
  assert_false(info_of(&d).singular);
  change_values(&d, &singular);
  OK(spargel_factor_refactorize(d.factor));
  solve_directly(&d, SPARGEL_OP_NONE, random_values(d.type, A.rows), 1, SPARGEL_SINGULAR);
  change_values(&d, &A);
  OK(spargel_factor_refactorize(d.factor));
  solve_directly(&d, SPARGEL_OP_NONE, random_values(d.type, A.rows), 1, SPARGEL_OK);
  assert_int_equal(info_of(&d).kind, SPARGEL_FACTOR_CHOLESKY);
}

/* Its inverse has entries up to 2^80, but no rounding of its entries makes it singular. */
TEST(factor_does_not_call_a_steep_triangle_singular) {
  model A = bidiagonal(80, 80, -2, 1);
  direct d = factorize_directly(&A, plain, NULL);
  assert_false(info_of(&d).singular);
  assert_determinant(d.factor, 0, &A, 1e-12);
}

static void assert_recovers_each_element(const model *A, const number *x, uint64_t flags,
                                         double tolerance) {
  direct d = factorize_directly(A, plain, WITH_OPTIONS(.flags = flags));
  const number *found = solve_directly(&d, SPARGEL_OP_NONE, sparse_times(A, x), 1, SPARGEL_OK);
  for (int64_t i = 0; i < A->rows; i++)
    assert_near(found + i, x + i, 1, tolerance);
  assert_int_not_equal(info_of(&d).kind, SPARGEL_FACTOR_QR);
}

static number *sizable_values(int64_t count) {
  number *x = host_memory(count, sizeof *x);
  for (int64_t i = 0; i < count; i++)
    x[i] = sizable_value(SPARGEL_F64);
  return x;
}

TEST(factor_does_not_let_penalty_rows_hide_the_others) {
  for (int trial = 0; trial < 6; trial++) {
    model A = neumann(10);
    for (int64_t k = A.count - A.rows; k < A.count; k += 10)
      A.value[k] = trial < 4 ? 1e30 : 1e200;
    A.value[0] *= trial / 2 == 1 ? 0.5 : 1;
    assert_recovers_each_element(&A, sizable_values(A.rows),
                                 trial % 2 ? SPARGEL_MIXED_PRECISION : 0, 1e-11);
  }
}

TEST(factor_solves_whatever_the_scales_of_rows_and_columns) {
  for (int trial = 0; trial < random_trials(400); trial++) {
    model A = trial % 2 ? full_rank(SPARGEL_F64, 40, 40, 4)
                        : with_inertia(SPARGEL_F64, (inertia){25, 15}, true);
    double *rows = host_memory(40, sizeof *rows), *columns = host_memory(40, sizeof *rows);
    number *x = sizable_values(40);
    for (int64_t i = 0; i < 40; i++) {
      rows[i] = trial % 6 == 1 ? 1 : pow(10, (double)(random_below(61) - 30));
      columns[i] = trial % 2 == 0   ? rows[i]
                   : trial % 6 == 3 ? 1
                                    : pow(10, (double)(random_below(61) - 30));
      x[i] /= columns[i];
    }
    scale_model(&A, rows, columns);
    snprintf(case_in_hand, sizeof case_in_hand, "trial %d", trial);
    assert_recovers_each_element(&A, x, trial % 5 > 1 ? 0 : SPARGEL_MIXED_PRECISION, 1e-10);
    release_all();
  }
  case_in_hand[0] = 0;
}

TEST(factor_solves_near_the_ends_of_the_range) {
  static const double scales[][2] = {
      {1e300, 1}, {1e-300, 1}, {1e-300, 1e300}, {1, 1e-300}, {1, 1e306}};
  for (int i = 0; i < COUNT(scales); i++) {
    model A = laplacian(30, scales[i][0]);
    number *x = sizable_values(30);
    for (int64_t k = 0; k < 30; k++)
      x[k] *= scales[i][1];
    assert_recovers_each_element(&A, x, i % 2 ? SPARGEL_MIXED_PRECISION : 0, 1e-11);
  }
  model tiny = laplacian(3, 1e-300);
  direct d = factorize_directly(&tiny, plain, NULL);
  spargel_dense *b = wrap_vector(d.type, (number[]){1e300, 1e300, 1e300}, 3);
  FAILS(spargel_factor_solve(d.factor, SPARGEL_OP_NONE, b, b, NULL), SPARGEL_STAGNATION, "range");
}

TEST(factor_solves_a_saddle_point_system_at_any_viscosity) {
  for (int digits = -20; digits <= 20; digits += 10) {
    model A = saddle_point(60, pow(10, digits));
    number *x = sizable_values(A.rows);
    for (int64_t i = 60; i < A.rows; i++)
      x[i] *= pow(10, digits);
    assert_recovers_each_element(&A, x, 0, 1e-9);
    assert_inertia(factorize_directly(&A, plain, NULL).factor, 0, (inertia){60, 30});
  }
}

/* The velocities are huge, and rounding them leaves the constraints a residual far above b. */
TEST(factor_solves_for_a_given_force_at_a_tiny_viscosity) {
  model unit = saddle_point(60, 1), A = saddle_point(60, 0x1p-70);
  number *b = random_values(SPARGEL_F64, A.rows);
  for (int64_t k = 0; k < A.count; k++)
    if (A.value[k] == 1)
      A.value[k] = unit.value[k] = 0.7;
  memset(b + 60, 0, 30 * sizeof *b);
  direct d = factorize_directly(&A, plain, NULL);
  number *x = solve_directly(&d, SPARGEL_OP_NONE, b, 1, SPARGEL_OK);
  for (int64_t i = 0; i < 60; i++)
    x[i] *= 0x1p-70;
  assert_near(x, dense_solve(A.rows, dense_form(&unit), b), A.rows, 1e-12);
}

TEST(factor_escalates_from_growth_that_partial_pivoting_allows) {
  model A = wilkinson(150);
  direct d = factorize_directly(&A, plain, WITH_OPTIONS(.ordering = SPARGEL_ORDERING_NATURAL));
  const number *b = random_values(d.type, A.rows);
  assert_true(relative_residual(&A, b, solve_directly(&d, SPARGEL_OP_NONE, b, 1, SPARGEL_OK)) <
              1e-13);
  assert_true(info_of(&d).escalations > 0);
}

/* The fourth difference has a condition number of about 1e11 at this order. */
TEST(factor_escalates_to_double_precision_and_keeps_those_factors) {
  enum { N = 1000 };
  model A = new_model(N, N, 5 * N);
  for (int64_t i = 0; i < N; i++)
    for (int64_t j = i > 2 ? i - 2 : 0; j <= i + 2 && j < N; j++)
      add_entry(&A, i, j, (double[]){6, -4, 1}[llabs(i - j)]);
  direct d = factorize_directly(&A, plain, WITH_OPTIONS(.flags = SPARGEL_MIXED_PRECISION));
  assert_inertia(d.factor, 0, (inertia){N});
  OK(spargel_factor_refactorize(d.factor));
  const number *x = sizable_values(N), *b = sparse_times(&A, x);
  assert_true(relative_residual(&A, b, solve_directly(&d, SPARGEL_OP_NONE, b, 1, SPARGEL_OK)) <
              1e-14);
  spargel_factor_info info = info_of(&d);
  assert_int_equal(info.kind, SPARGEL_FACTOR_CHOLESKY);
  assert_int_equal(info.factor_type, SPARGEL_F64);
  assert_int_equal(info.factor_backend,
                   offers(SPARGEL_FEATURE_DOUBLE) ? device.backend : SPARGEL_BACKEND_CPU);
  assert_int_equal(info.escalations, 1);
  spargel_dense *vector = wrap_vector(d.type, b, N);
  OK(spargel_factor_substitute(d.factor, SPARGEL_OP_NONE, vector, vector));
  assert_near(download_dense(vector), x, N, 1e-3);
}

/* A ring of ones has many largest matchings, and elimination in any of them meets exact zeros. */
static model ring(int64_t n, bool is_symmetric) {
  model A = new_model(n, n, 3 * n);
  for (int64_t i = 0; i < n; i++) {
    add_entry(&A, i, i, 1);
    add_entry(&A, i, (i + 1) % n, is_symmetric ? 1 : 2);
    add_entry(&A, (i + 1) % n, i, is_symmetric ? 1 : 0.5);
  }
  return A;
}

TEST(factor_takes_neither_inertia_nor_determinant_from_perturbed_pivots) {
  for (int trial = 0; trial < 4; trial++) {
    model A = ring(trial < 2 ? 20 : 10, trial % 2);
    direct d = factorize_directly(&A, plain, NULL);
    inertia expected = {0};
    for (int64_t k = 0; k < A.rows; k++)
      ++*(1 + 2 * cos(2 * acos(-1) * (double)k / (double)A.rows) > 0 ? &expected.positive
                                                                     : &expected.negative);
    if (trial % 2)
      assert_inertia(d.factor, 0, expected);
    assert_determinant(d.factor, 0, &A, 1e-12);
    assert_solves(&d, SPARGEL_OP_NONE, 1);
    assert_in_range(info_of(&d).pivoting, SPARGEL_PIVOTING_THRESHOLD, SPARGEL_PIVOTING_STRICT);
    assert_int_equal(info_of(&d).perturbed_pivots, 0);
  }
}

TEST(factor_chooses_new_pivots_when_the_old_ones_become_zero) {
  for (int trial = 0; trial < 2; trial++) {
    model A = ring(20, trial), next = copy_of(&A);
    for (int64_t k = 0; k < A.count; k += 3) {
      A.value[k] = 5;
      next.value[k] = 0;
      next.value[k + 1] *= k % 2 ? 0.125 : 1;
      next.value[k + 2] *= k % 2 ? 0.125 : 1;
    }
    direct d = factorize_directly(&A, plain, NULL);
    change_values(&d, &next);
    OK(spargel_factor_refactorize(d.factor));
    assert_int_equal(info_of(&d).pivoting, SPARGEL_PIVOTING_MATCHING);
    assert_int_equal(info_of(&d).escalations, 1);
    assert_solves(&d, SPARGEL_OP_NONE, 1);
  }
}

TEST(factor_renews_only_its_scaling_when_the_values_move_far) {
  model A = full_rank(SPARGEL_F64, 40, 40, 4);
  direct d = factorize_directly(&A, plain, WITH_OPTIONS(.flags = SPARGEL_MIXED_PRECISION));
  for (int digits = -100; digits <= 100; digits += 40) {
    model next = copy_of(&A);
    for (int64_t k = 0; k < A.count; k++)
      next.value[k] *= pow(10, digits);
    change_values(&d, &next);
    OK(spargel_factor_refactorize(d.factor));
    assert_solves(&d, SPARGEL_OP_NONE, 1);
    assert_int_equal(info_of(&d).escalations, 0);
  }
}

TEST(factor_checks_a_solve_that_may_not_refine) {
  model A = dominant(SPARGEL_F64, 40, false);
  direct d = factorize_directly(
      &A, plain, WITH_OPTIONS(.flags = SPARGEL_MIXED_PRECISION, .max_refinements = -1));
  assert_solves(&d, SPARGEL_OP_NONE, 1);
  assert_int_equal(info_of(&d).factor_type, SPARGEL_F64);
}

TEST(factor_of_an_arrow_matrix_is_cheap) {
  int64_t n = keeps_to_small_cases() ? 2000 : 40000;
  model band = laplacian(n, 1), A = new_model(n, n, 5 * n);
  for (int64_t k = 0; k < band.count; k++)
    add_entry(&A, band.row[k], band.column[k], band.value[k] == 2 ? 5 : -1);
  for (int64_t i = 2; i < n; i++) {
    add_entry(&A, 0, i, 1 / (double)n);
    add_entry(&A, i, 0, 1 / (double)n);
  }
  direct d = factorize_directly(&A, plain, WITH_OPTIONS(.memory_limit = 2500 * n));
  const number *b = random_values(d.type, n);
  assert_true(relative_residual(&A, b, solve_directly(&d, SPARGEL_OP_NONE, b, 1, SPARGEL_OK)) <
              1e-14);
  assert_true(info_of(&d).entries <= 5 * n);
}
