/* What spargel_factor refuses, and how it fails. */
#include "allocator.h"
#include "factor.h"

static spargel_status create(const model *A, const spargel_factor_options *options) {
  return spargel_factor_create(context, wrap_model(A, plain), options, new_factor());
}

#define REFUSED(call, words) FAILS(call, SPARGEL_INVALID_ARGUMENT, words)

TEST(factor_refuses_bad_options) {
  model A = laplacian(3, 1), tall = full_rank(SPARGEL_F64, 5, 3, 2);
  REFUSED(create(&A, WITH_OPTIONS(.kind = 9)), "options->kind is 9");
  REFUSED(create(&A, WITH_OPTIONS(.pivoting = 9)), "options->pivoting is 9");
  REFUSED(create(&A, WITH_OPTIONS(.ordering = 9)), "options->ordering is 9");
  REFUSED(create(&A, WITH_OPTIONS(.flags = SPARGEL_QR_BASIC)), "flags");
  REFUSED(create(&A, WITH_OPTIONS(.memory_limit = -1)), "memory_limit");
  REFUSED(create(&A, WITH_OPTIONS(.permutation = (int64_t[]){0, 1, 1})), "repeats column 1");
  REFUSED(create(&tall, WITH_OPTIONS(.kind = SPARGEL_FACTOR_LU)), "square");
  FAILS(create(&A, WITH_OPTIONS(.type = SPARGEL_F32)), SPARGEL_TYPE_MISMATCH, "options->type");
}

TEST(factor_refuses_a_kind_that_does_not_suit_the_values) {
  model definite = small(2, (double[]){2, 1, 1, 2}),
        unsymmetric = small(2, (double[]){2, 1, 0.5, 2});
  model others[] = {small(2, (double[]){2, 3, 3, 2}), small(2, (double[]){-2, 1, 1, 2}),
                    small(2, (double[]){1, 9, 9, 1}), small(2, (double[]){1, 1, 1, 1}), neumann(9)};
  const spargel_factor_options *cholesky = WITH_OPTIONS(.kind = SPARGEL_FACTOR_CHOLESKY);
  REFUSED(create(&unsymmetric, cholesky), "symmetric");
  REFUSED(create(&unsymmetric, WITH_OPTIONS(.kind = SPARGEL_FACTOR_LDL)), "symmetric");
  for (int i = 0; i < COUNT(others); i++) {
    FAILS(create(&others[i], cholesky), SPARGEL_NOT_POSITIVE_DEFINITE, "positive definite");
    if (others[i].rows > 2)
      continue;
    direct d = factorize_directly(&definite, plain, cholesky);
    change_values(&d, &others[i]);
    FAILS(spargel_factor_refactorize(d.factor), SPARGEL_NOT_POSITIVE_DEFINITE, "positive definite");
  }
  direct d = factorize_directly(&definite, plain, cholesky);
  change_values(&d, &unsymmetric);
  REFUSED(spargel_factor_refactorize(d.factor), "symmetric");
}

TEST(factor_notices_any_value_that_is_not_finite_and_recovers) {
  for (int is_symmetric = 0; is_symmetric < 2; is_symmetric++) {
    model A = laplacian(4, 1);
    A.value[1] *= is_symmetric ? 1 : 0.5;
    direct d = factorize_directly(&A, plain, NULL);
    spargel_dense *b = wrap_vector(d.type, (number[]){1, 2, INFINITY, 4}, 4);
    FAILS(spargel_factor_solve(d.factor, SPARGEL_OP_NONE, b, b, NULL), SPARGEL_NOT_FINITE, "row 2");
    assert_true(download_dense(b)[0] == 1);
    for (int64_t k = 0; k < 2 * A.count; k++) {
      model bad = copy_of(&A);
      bad.value[k / 2] = k % 2 ? NAN : INFINITY;
      change_values(&d, &bad);
      FAILS(spargel_factor_refactorize(d.factor), SPARGEL_NOT_FINITE, "A has a NaN");
      REFUSED(spargel_factor_solve(d.factor, SPARGEL_OP_NONE, b, b, NULL), "no factors");
      assert_int_equal(info_of(&d).rank, -1);
      change_values(&d, &A);
      OK(spargel_factor_refactorize(d.factor));
    }
    assert_solves(&d, SPARGEL_OP_NONE, 1);
  }
}

TEST(factor_refuses_queries_and_uses_that_have_no_meaning) {
  model A = dominant(SPARGEL_F64, 9, false), other = laplacian(5, 1);
  int64_t count;
  direct lu = factorize_directly(&A, plain, NULL);
  direct qr = factorize_directly(&A, plain, WITH_OPTIONS(.kind = SPARGEL_FACTOR_QR));
  REFUSED(spargel_factor_inertia(lu.factor, 0, &count, &count, &count), "Hermitian");
  REFUSED(spargel_factor_determinant(qr.factor, 0, SIZED(spargel_determinant, )), "QR");
  REFUSED(spargel_factor_export(lu.factor, 1, NULL, NULL, NULL, NULL, NULL), "item is 1");
  const number *b = random_values(SPARGEL_F64, 9);
  REFUSED(solve(&other, b, SIZED(spargel_solve_options, .factorization = lu.factor)).status,
          "9 x 9");
  REFUSED(solve(&A, b,
                SIZED(spargel_solve_options, .precond = SPARGEL_PRECOND_ILU0,
                      .factorization = lu.factor))
              .status,
          "options->factorization");
}

TEST(factor_keeps_to_its_prediction_of_memory_and_refuses_less_before_any_work) {
  spargel_context *counted = context_with_allocator();
  for (int trial = 0; trial < 3; trial++) {
    model A = trial == 2 ? saddle_point(600, 1) : from_gallery("gallery:poisson2d:30");
    spargel_factor_options options = {.size = sizeof options,
                                      .kind = trial == 1 ? SPARGEL_FACTOR_LU : 0};
    spargel_matrix *matrix = wrap_model(&A, plain);
    spargel_dense *x = wrap_columns(SPARGEL_F64, random_values(SPARGEL_F64, 9 * A.rows), A.rows, 9,
                                    SPARGEL_ROW_MAJOR, 1);
    spargel_factor *factor;
    OK(spargel_factor_analyze(counted, matrix, &options, &factor));
    int64_t predicted = describe_item(factor, 0).peak_bytes;
    spargel_factor_destroy(factor);

    char size[32];
    snprintf(size, sizeof size, "%" PRId64 " bytes", predicted);
    options.memory_limit = predicted - 1;
    OK(spargel_factor_analyze(counted, matrix, &options, &factor));
    int64_t before = allocations;
    FAILS(spargel_factor_factorize(factor), SPARGEL_OUT_OF_MEMORY, size);
    assert_int_equal(allocations, before);
    spargel_factor_destroy(factor);

    options.memory_limit = predicted;
    peak_bytes = live_bytes;
    OK(spargel_factor_create(counted, matrix, &options, &factor));
    OK(spargel_factor_solve(factor, SPARGEL_OP_TRANSPOSE, x, x, NULL));
    spargel_factor_destroy(factor);
    assert_in_range(peak_bytes, predicted / 3, predicted);
  }
}

TEST(factor_says_singular_also_when_qr_does_not_fit) {
  model A = neumann(20);
  int64_t enough = describe_item(factorize_directly(&A, plain, NULL).factor, 0).peak_bytes;
  direct d = factorize_directly(&A, plain, WITH_OPTIONS(.memory_limit = enough));
  const number *b = sparse_times(&A, random_values(d.type, A.rows));
  const number *x = solve_directly(&d, SPARGEL_OP_NONE, b, 1, SPARGEL_SINGULAR);
  assert_int_not_equal(info_of(&d).kind, SPARGEL_FACTOR_QR);
  assert_true(relative_residual(&A, b, x) < 1e-10);
}

static int count_down(void *data, const char *task, double done) {
  return (*(int64_t *)data)-- == 0;
}

/* The solve must escalate, since it may not refine what single precision gives. */
TEST(factor_is_usable_after_an_escalation_that_failed_or_was_cancelled) {
  spargel_context *counted = context_with_allocator();
  model A = laplacian(6, 1);
  const number *b = random_values(SPARGEL_F64, 6);
  for (int cancels = 0; cancels < 2; cancels++) {
    bool reached = true;
    for (int64_t allowed = 0; reached; allowed += 1 + (keeps_to_small_cases() ? allowed / 4 : 0)) {
      spargel_factor *factor;
      spargel_dense *x = wrap_vector(SPARGEL_F64, b, 6);
      OK(spargel_factor_create(
          counted, wrap_model(&A, plain),
          WITH_OPTIONS(.flags = SPARGEL_MIXED_PRECISION, .max_refinements = -1), &factor));
      int64_t checkpoints = allowed;
      OK(spargel_context_set_monitor(counted, cancels ? count_down : NULL, &checkpoints, 0));
      until_failure = cancels ? -1 : allowed;
      spargel_status status = spargel_factor_solve(factor, SPARGEL_OP_NONE, x, x, NULL);
      reached = cancels ? checkpoints < 0 : until_failure < 0;
      until_failure = -1;
      OK(spargel_context_set_monitor(counted, NULL, NULL, 0));
      if (status != SPARGEL_OK) {
        FAILS(status, cancels ? SPARGEL_CANCELLED : SPARGEL_OUT_OF_MEMORY, NULL);
        OK(spargel_factor_solve(factor, SPARGEL_OP_NONE, x, x, NULL));
      }
      assert_true(relative_residual(&A, b, download_dense(x)) < 1e-13);
      spargel_factor_destroy(factor);
      assert_int_equal(live_blocks, 0);
    }
  }
}
