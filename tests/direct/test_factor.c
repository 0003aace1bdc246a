/* spargel_factor on matrices that need nothing special: its kinds, operands and refactorization. */
#include "allocator.h"
#include "factor.h"

typedef struct {
  model A;
  spargel_factor_kind kind;
} problem;

enum { FAMILIES = 5 };

static problem problem_of(int family, spargel_type type, int64_t n) {
  if (family == 0)
    return (problem){with_inertia(type, (inertia){n}, false), SPARGEL_FACTOR_CHOLESKY};
  if (family == 1 || (family == 2 && !is_complex(type)))
    return (problem){with_inertia(type, (inertia){n / 2, n - n / 2}, family == 1),
                     SPARGEL_FACTOR_LDL};
  if (family == 2)
    return (problem){complex_symmetric(type, n), SPARGEL_FACTOR_LDL};
  return (problem){family == 3 ? dominant(type, n, false) : full_rank(type, n, n, 4),
                   SPARGEL_FACTOR_LU};
}

TEST(factor_picks_the_kind_and_solves_with_every_op) {
  for (int trial = 0; trial < random_trials(160); trial++) {
    layout how = any_layout();
    how.value_type = value_types[random_below(4)];
    problem p = problem_of(trial % FAMILIES, how.value_type, 8 + random_below(70));
    snprintf(case_in_hand, sizeof case_in_hand, "trial %d", trial);
    direct d = factorize_directly(&p.A, how,
                                  WITH_OPTIONS(.flags = trial % 3 ? 0 : SPARGEL_MIXED_PRECISION));
    assert_solves(&d, (spargel_op)random_below(4), 1 + random_below(4));
    assert_solves(&d, (spargel_op)random_below(4), 1);
    spargel_factor_info info = info_of(&d);
    assert_int_equal(info.kind, p.kind);
    assert_int_equal(info.rank, p.A.rows);
    assert_false(info.singular);
    assert_true(info.entries >= p.A.rows && info.stored_entries >= info.entries && info.flops > 0);
    double tolerance = 1e4 * epsilon_of(d.type);
    assert_determinant(d.factor, 0, &p.A, tolerance);
    assert_export(d.factor, 0, &p.A, tolerance);
    release_all();
  }
  case_in_hand[0] = 0;
}

TEST(factor_takes_narrow_values_and_a_wider_type) {
  for (int i = 0; i < 2 * COUNT(narrow_types); i++) {
    layout how = random_layout();
    how.value_type = narrow_types[i / 2];
    model A = with_inertia(how.value_type, (inertia){12, 9}, true);
    spargel_type wide = is_complex(how.value_type) ? SPARGEL_CF64 : SPARGEL_F64;
    direct d = factorize_directly(&A, how, WITH_OPTIONS(.type = i % 2 ? wide : 0));
    assert_solves(&d, SPARGEL_OP_NONE, 2);
    assert_inertia(d.factor, 0, (inertia){12, 9});
  }
}

TEST(factor_gives_the_kind_the_ordering_and_the_pivoting_that_are_asked_for) {
  model A = dominant(SPARGEL_F64, 50, true);
  for (spargel_factor_kind kind = 1; spargel_factor_kind_name(kind); kind++) {
    direct d = factorize_directly(&A, plain, WITH_OPTIONS(.kind = kind));
    assert_solves(&d, SPARGEL_OP_TRANSPOSE, 2);
    assert_int_equal(info_of(&d).kind, kind);
  }
  for (spargel_ordering ordering = 1; spargel_ordering_name(ordering); ordering++) {
    const int64_t *given = ordering == SPARGEL_ORDERING_GIVEN ? random_permutation(A.rows) : NULL;
    direct d =
        factorize_directly(&A, plain, WITH_OPTIONS(.ordering = ordering, .permutation = given));
    assert_solves(&d, SPARGEL_OP_NONE, 1);
    assert_int_equal(info_of(&d).ordering,
                     ordering == SPARGEL_ORDERING_COLAMD ? SPARGEL_ORDERING_AMD : ordering);
  }
  A = full_rank(SPARGEL_F64, 40, 40, 4);
  for (spargel_pivoting pivoting = 0; spargel_pivoting_name(pivoting); pivoting++) {
    direct d = factorize_directly(&A, plain, WITH_OPTIONS(.pivoting = pivoting));
    assert_solves(&d, SPARGEL_OP_NONE, 1);
    spargel_factor_info info = info_of(&d);
    assert_int_equal(info.pivoting,
                     pivoting >= SPARGEL_PIVOTING_THRESHOLD ? pivoting : SPARGEL_PIVOTING_MATCHING);
    assert_int_equal(info.escalations, pivoting == SPARGEL_PIVOTING_DIAGONAL);
  }
}

TEST(factor_counts_the_entries_of_a_tridiagonal_matrix_before_it_has_factors) {
  model A = laplacian(100, 1);
  for (int lu = 0; lu < 2; lu++) {
    spargel_factor **factor = new_factor();
    OK(spargel_factor_analyze(
        context, wrap_model(&A, plain),
        WITH_OPTIONS(.kind = lu ? SPARGEL_FACTOR_LU : 0, .ordering = SPARGEL_ORDERING_NATURAL),
        factor));
    spargel_factor_info before = describe_item(*factor, 0);
    assert_int_equal(before.kind, lu ? SPARGEL_FACTOR_LU : SPARGEL_FACTOR_CHOLESKY);
    assert_int_equal(before.entries, lu ? 298 : 199);
    assert_int_equal(before.rank, -1);
    OK(spargel_factor_factorize(*factor));
    spargel_factor_info after = describe_item(*factor, 0);
    assert_int_equal(after.entries, before.entries);
    assert_int_equal(after.peak_bytes, before.peak_bytes);
  }
}

TEST(factor_chooses_again_for_values_that_changed_after_the_analysis) {
  model A = laplacian(20, 1), next = copy_of(&A);
  direct d = {wrap_model(&A, plain), A, plain, SPARGEL_F64};
  spargel_factor **factor = new_factor();
  OK(spargel_factor_analyze(context, d.matrix, NULL, factor));
  d.factor = *factor;
  next.value[1] = 3;
  change_values(&d, &next);
  OK(spargel_factor_factorize(d.factor));
  assert_int_equal(info_of(&d).kind, SPARGEL_FACTOR_LU);
  assert_solves(&d, SPARGEL_OP_NONE, 1);
}

TEST(factor_solves_rectangular_systems_by_qr) {
  for (int tall = 0; tall < 2; tall++) {
    model A = full_rank(SPARGEL_CF64, tall ? 40 : 25, tall ? 25 : 40, 4);
    direct d = factorize_directly(&A, csr_of(SPARGEL_CF64), NULL);
    const number *b = random_values(d.type, A.rows);
    pseudoinverse inverse = pseudoinverse_of(&A);
    assert_near(solve_directly(&d, SPARGEL_OP_NONE, b, 1, SPARGEL_OK),
                least_norm_solution(&inverse, b), A.cols, 1e-10);
    assert_int_equal(info_of(&d).kind, SPARGEL_FACTOR_QR);
    assert_int_equal(info_of(&d).rank, 25);
  }
}

TEST(factor_takes_orders_of_zero_and_one_and_no_columns) {
  for (int n = 0; n < 2; n++) {
    model A = small(n, (double[]){-4});
    direct d = factorize_directly(&A, plain, NULL);
    OK(spargel_factor_refactorize(d.factor));
    assert_solves(&d, SPARGEL_OP_NONE, 2);
    assert_solves(&d, SPARGEL_OP_NONE, 0);
    assert_inertia(d.factor, 0, (inertia){0, n});
    assert_determinant(d.factor, 0, &A, 1e-15);
    assert_export(d.factor, 0, &A, 0);
  }
}

TEST(factor_solves_with_zeros_and_with_more_columns_than_it_takes_at_once) {
  model A = dominant(SPARGEL_F64, 10, false);
  direct d = factorize_directly(&A, plain, NULL);
  assert_solves(&d, SPARGEL_OP_NONE, 300);
  number *b = random_values(d.type, 30);
  memset(b + 10, 0, 10 * sizeof *b);
  assert_true(norm_of(solve_directly(&d, SPARGEL_OP_NONE, b, 3, SPARGEL_OK) + 10, 10) == 0);
  assert_int_equal(info_of(&d).escalations, 0);
}

TEST(factor_substitutes_without_refinement) {
  for (int trial = 0; trial < random_trials(80); trial++) {
    spargel_type type = value_types[random_below(4)];
    spargel_op op = (spargel_op)random_below(4);
    int64_t n = 5 + random_below(40), columns = 1 + random_below(3);
    model A = problem_of(trial % FAMILIES, type, n).A, turned = apply_op(&A, op);
    direct d = factorize_directly(&A, csr_of(type),
                                  WITH_OPTIONS(.kind = trial % 7 == 6 ? SPARGEL_FACTOR_QR : 0));
    const number *b = random_values(type, n * columns);
    spargel_dense *given =
        wrap_columns(type, b, n, columns, (spargel_order)random_below(2), random_below(2));
    spargel_dense *x = trial % 3 ? wrap_columns(type, b, n, columns, (spargel_order)random_below(2),
                                                random_below(2))
                                 : given;
    OK(spargel_factor_substitute(d.factor, op, given, x));
    spargel_factor_info info = info_of(&d);
    double error = fmax(epsilon_of(type), epsilon_of(info.factor_type) * fmax(info.growth, 1));
    snprintf(case_in_hand, sizeof case_in_hand, "trial %d, growth %g", trial, info.growth);
    for (int64_t j = 0; j < columns; j++)
      assert_near(download_columns(x) + j * n, dense_solve(n, dense_form(&turned), b + j * n), n,
                  1000 * error);
    release_all();
  }
  case_in_hand[0] = 0;
}

TEST(factor_refactorizes_and_substitutes_without_allocating) {
  spargel_context *counted = context_with_allocator();
  for (int family = 0; family < FAMILIES; family++) {
    model A = problem_of(family, SPARGEL_CF32, 40).A;
    spargel_factor **factor = new_factor();
    spargel_dense *x = wrap_vector(SPARGEL_CF32, random_values(SPARGEL_CF32, 40), 40);
    OK(spargel_factor_create(
        counted, wrap_model(&A, (layout){SPARGEL_COO, SPARGEL_CF32, SPARGEL_I32}), NULL, factor));
    OK(spargel_factor_substitute(*factor, SPARGEL_OP_NONE, x, x));
    int64_t before = allocations;
    OK(spargel_factor_refactorize(*factor));
    OK(spargel_factor_substitute(*factor, SPARGEL_OP_CONJUGATE_TRANSPOSE, x, x));
    OK(spargel_synchronize(counted));
    assert_int_equal(allocations, before);
    spargel_factor_destroy(*factor);
    *factor = NULL;
  }
}

TEST(factor_follows_new_values_only_when_it_is_refactorized) {
  for (int trial = 0; trial < random_trials(40); trial++) {
    layout how = random_layout();
    how.value_type = value_types[random_below(4)];
    model A = problem_of(trial % FAMILIES, how.value_type, 40).A, next = copy_of(&A);
    double *scales = host_memory(A.rows, sizeof *scales);
    for (int64_t i = 0; i < A.rows; i++)
      scales[i] = (double)(1 + random_below(2));
    scale_model(&next, scales, scales);
    direct d = factorize_directly(&A, how, NULL);
    int64_t escalations = info_of(&d).escalations;
    change_values(&d, &next);
    d.A = A;
    assert_solves(&d, SPARGEL_OP_TRANSPOSE, 1);
    d.A = next;
    OK(trial % 4 ? spargel_factor_refactorize(d.factor) : spargel_factor_factorize(d.factor));
    assert_solves(&d, SPARGEL_OP_TRANSPOSE, 2);
    assert_solves(&d, SPARGEL_OP_NONE, 1);
    assert_int_equal(info_of(&d).escalations, escalations);
    release_all();
  }
}

TEST(factor_allows_for_rounding_in_symmetry_but_not_for_heavy_rows) {
  const double cases[][9] = {{4, 1, 0, 1 + 0x1p-50, 4, 1, 0, 1, 4},
                             {4, 1, 1e-17, 1, 4, 1, -3e-17, 1, 4},
                             {4, 1, 0, 1 + 1e-9, 4, 1, 0, 1, 4},
                             {1e30, 1, 0, 2, 4, 1, 0, 1, 4}};
  for (int i = 0; i < COUNT(cases); i++) {
    model A = small(3, cases[i]);
    direct d = factorize_directly(&A, plain, NULL);
    OK(spargel_factor_refactorize(d.factor));
    assert_solves(&d, SPARGEL_OP_TRANSPOSE, 1);
    assert_int_equal(info_of(&d).kind, i < 2 ? SPARGEL_FACTOR_CHOLESKY : SPARGEL_FACTOR_LU);
    assert_int_equal(info_of(&d).escalations, 0);
    for (int64_t k = 0; i < 2 && k < A.count; k++) {
      if (A.row[k] == A.column[k])
        continue;
      model broken = copy_of(&A);
      broken.value[k] += 1e-6;
      change_values(&d, &broken);
      OK(spargel_factor_refactorize(d.factor));
      assert_int_equal(info_of(&d).kind, SPARGEL_FACTOR_LU);
      change_values(&d, &A);
      OK(spargel_factor_factorize(d.factor));
    }
  }
}

TEST(factor_preconditions_with_its_own_factors_or_those_of_a_nearby_matrix) {
  for (int family = 0; family < FAMILIES; family++) {
    model A = problem_of(family, SPARGEL_F64, 60).A, near = copy_of(&A);
    const number *b = random_values(SPARGEL_F64, A.rows);
    solution own = solve(&A, b, SIZED(spargel_solve_options, .precond = SPARGEL_PRECOND_DIRECT));
    OK(own.status);
    assert_true(own.residual <= 1e-8 && own.result.iterations <= 6);
    for (int64_t k = 0; k < near.count; k++)
      near.value[k] *= near.row[k] == near.column[k] ? 1.001 : 1;
    direct d =
        factorize_directly(&near, plain, WITH_OPTIONS(.kind = family == 3 ? SPARGEL_FACTOR_QR : 0));
    uint64_t flags = family % 2 ? SPARGEL_MIXED_PRECISION : 0;
    solution stale =
        solve(&A, b, SIZED(spargel_solve_options, .flags = flags, .factorization = d.factor));
    OK(stale.status);
    assert_int_equal(stale.result.precond, SPARGEL_PRECOND_DIRECT);
    assert_true(stale.residual <= 1e-8 && stale.result.iterations <= 12);
  }
}

TEST(factor_outlives_its_handle_in_a_solver_and_may_have_another_context) {
  model A = laplacian(50, 1e40);
  spargel_matrix *matrix = wrap_model(&A, plain);
  spargel_context **other = new_context();
  spargel_solver **solver = new_solver();
  spargel_factor *factor;
  OK(spargel_context_create(
      SIZED(spargel_context_options, .backend = backend, .device = device.device), other));
  OK(spargel_factor_create(*other, matrix, NULL, &factor));
  OK(spargel_solver_create(
      context, matrix,
      SIZED(spargel_solve_options, .flags = SPARGEL_MIXED_PRECISION, .factorization = factor),
      solver));
  spargel_factor_destroy(factor);
  const number *b = random_values(SPARGEL_F64, A.rows);
  spargel_dense *x = wrap_vector(SPARGEL_F64, b, A.rows);
  spargel_solve_result result = {.size = sizeof result};
  OK(spargel_solver_run(*solver, x, x, NULL, &result));
  assert_true(relative_residual(&A, b, download_dense(x)) <= 1e-8 && result.iterations <= 8);
}
