/* What QR refuses, and that it still works afterwards. */
#include "qr.h"

#define REFUSES(call, words) FAILS(call, SPARGEL_INVALID_ARGUMENT, words)

static spargel_dense *ones(spargel_type type, int64_t rows, int64_t cols) {
  number *values = host_memory(rows * cols, sizeof *values);
  for (int64_t k = 0; k < rows * cols; k++)
    values[k] = 1;
  return wrap_columns(type, values, rows, cols, SPARGEL_COLUMN_MAJOR, 0);
}

static spargel_status analyze(const spargel_matrix *A, spargel_qr_options options) {
  spargel_qr **qr = new_qr();
  options.size = sizeof options;
  spargel_status status = spargel_qr_analyze(context, A, &options, qr);
  assert_true(!*qr == (status != SPARGEL_OK));
  return status;
}

TEST(qr_refuses_null_arguments) {
  model A = laplacian(3, 1);
  factored f = factorize(&A, plain, NULL);
  spargel_dense *x = ones(SPARGEL_F64, 3, 1);
  REFUSES(spargel_qr_analyze(NULL, f.matrix, NULL, new_qr()), "context is NULL");
  REFUSES(spargel_qr_analyze(context, NULL, NULL, new_qr()), "A is NULL");
  REFUSES(spargel_qr_analyze(context, f.matrix, NULL, NULL), "is NULL");
  REFUSES(spargel_qr_create(context, NULL, NULL, new_qr()), "A is NULL");
  REFUSES(spargel_qr_create(context, f.matrix, NULL, NULL), "is NULL");
  REFUSES(spargel_qr_factorize(NULL), "qr is NULL");
  REFUSES(spargel_qr_describe(NULL, SIZED(spargel_qr_info)), "qr is NULL");
  REFUSES(spargel_qr_describe(f.qr, NULL), "info is NULL");
  REFUSES(spargel_qr_solve(NULL, 0, x, x, NULL), "qr is NULL");
  REFUSES(spargel_qr_solve(f.qr, 0, NULL, x, NULL), "b is NULL");
  REFUSES(spargel_qr_solve(f.qr, 0, x, NULL, NULL), "x is NULL");
  REFUSES(spargel_qr_apply_q(NULL, 0, x, x), "qr is NULL");
  REFUSES(spargel_qr_apply_q(f.qr, 0, NULL, x), "b is NULL");
  REFUSES(spargel_qr_apply_q(f.qr, 0, x, NULL), "x is NULL");
  REFUSES(spargel_qr_r(NULL, new_matrix()), "qr is NULL");
  REFUSES(spargel_qr_r(f.qr, NULL), "is NULL");
  REFUSES(spargel_qr_permutation(NULL, (int64_t[3]){0}), "qr is NULL");
  REFUSES(spargel_qr_permutation(f.qr, NULL), "permutation is NULL");
  REFUSES(spargel_qr_row_scale(NULL, (double[3]){0}), "qr is NULL");
  REFUSES(spargel_qr_row_scale(f.qr, NULL), "scale is NULL");
  spargel_qr_destroy(NULL);
}

TEST(qr_refuses_bad_options_and_permutations) {
  typedef spargel_qr_options options;
  model entries = laplacian(3, 1);
  spargel_matrix *A = wrap_model(&entries, plain);
  REFUSES(spargel_qr_analyze(context, A, &(options){0}, new_qr()), "size");
  REFUSES(analyze(A, (options){.ordering = 99}), "ordering");
  REFUSES(analyze(A, (options){.flags = SPARGEL_MULTICOLOR}), "flag");
  REFUSES(analyze(A, (options){.tolerance = NAN}), "tolerance");
  REFUSES(analyze(A, (options){.memory_limit = -1}), "memory_limit");
  REFUSES(analyze(A, (options){.ordering = SPARGEL_ORDERING_GIVEN}), "permutation");
  REFUSES(analyze(A, (options){.ordering = SPARGEL_ORDERING_METIS,
                               .permutation = (int64_t[]){0, 1, 2}}),
          "permutation");
  static const int64_t bad[][3] = {
      {0, 1, 1}, {0, 1, 3}, {0, 1, -1}, {0, 1, (INT64_C(1) << 32) + 2}};
  for (int i = 0; i < COUNT(bad); i++)
    REFUSES(analyze(A, (options){.permutation = bad[i]}), "permutation[2]");
}

TEST(qr_refuses_types_that_do_not_go_together) {
  typedef spargel_qr_options options;
  model A = laplacian(3, 1);
  factored f = factorize(&A, plain, NULL);
  FAILS(analyze(f.matrix, (options){.type = SPARGEL_F32}), SPARGEL_TYPE_MISMATCH, "f32");
  FAILS(analyze(f.matrix, (options){.type = SPARGEL_CF64}), SPARGEL_TYPE_MISMATCH, "cf64");
  FAILS(analyze(wrap_model(&A, csr_of(SPARGEL_F16)), (options){.type = SPARGEL_F16}),
        SPARGEL_TYPE_MISMATCH, "f16");
  FAILS(analyze(wrap_model(&A, csr_of(SPARGEL_I32)), (options){0}), SPARGEL_TYPE_MISMATCH, "i32");
  spargel_dense *right = ones(SPARGEL_F64, 3, 1), *wrong = ones(SPARGEL_F32, 3, 1);
  FAILS(spargel_qr_solve(f.qr, 0, wrong, right, NULL), SPARGEL_TYPE_MISMATCH, "f32");
  FAILS(spargel_qr_solve(f.qr, 0, right, wrong, NULL), SPARGEL_TYPE_MISMATCH, "f32");
  FAILS(spargel_qr_apply_q(f.qr, 0, wrong, wrong), SPARGEL_TYPE_MISMATCH, "f32");
}

TEST(qr_refuses_operands_of_the_wrong_shape) {
  const spargel_type type = SPARGEL_F64;
  model A = full_rank(type, 5, 3, 2);
  factored f = factorize(&A, plain, NULL);
  spargel_dense *b = ones(type, 5, 1), *x = ones(type, 3, 1);
  REFUSES(spargel_qr_solve(f.qr, 0, ones(type, 4, 1), x, NULL), "5 rows");
  REFUSES(spargel_qr_solve(f.qr, 0, b, ones(type, 4, 1), NULL), "3 rows");
  REFUSES(spargel_qr_solve(f.qr, SPARGEL_OP_TRANSPOSE, b, x, NULL), "3 rows");
  REFUSES(spargel_qr_solve(f.qr, 0, b, ones(type, 3, 2), NULL), "columns");
  REFUSES(spargel_qr_solve(f.qr, 4, b, x, NULL), "op");
  REFUSES(spargel_qr_solve(f.qr, 0, b, x, &(spargel_qr_result){0}), "size");
  REFUSES(spargel_qr_describe(f.qr, &(spargel_qr_info){0}), "size");
  REFUSES(spargel_qr_apply_q(f.qr, 0, b, x), "5 rows");
  REFUSES(spargel_qr_apply_q(f.qr, 4, b, b), "op");

  spargel_dense_desc desc = {.size = sizeof desc};
  spargel_dense **inside = new_dense(), **batch = new_dense();
  OK(spargel_dense_describe(b, &desc));
  OK(spargel_dense_wrap(
      context, SIZED(spargel_dense_desc, .rows = 3, .cols = 1, .values = desc.values), inside));
  REFUSES(spargel_qr_solve(f.qr, 0, b, *inside, NULL), "overlap");
  OK(spargel_dense_create(context, SIZED(spargel_dense_desc, .rows = 5, .cols = 1, .batch = 2),
                          batch));
  REFUSES(spargel_qr_solve(f.qr, 0, *batch, x, NULL), "batch");
  assert_near(download_dense(x), (number[]){1, 1, 1}, 3, 0);
  assert_solves_like_the_reference(&f, SPARGEL_OP_NONE, 1);
}

TEST(qr_refuses_a_matrix_beyond_its_indices) {
  model A = new_model(INT32_MAX - 100, 2, 0);
  FAILS(analyze(wrap_model(&A, (layout){SPARGEL_CSC, SPARGEL_F32, SPARGEL_I32}),
                (spargel_qr_options){0}),
        SPARGEL_UNSUPPORTED, NULL);
}

static void assert_has_no_factors(spargel_qr *qr) {
  spargel_dense *x = ones(SPARGEL_F64, 3, 1);
  assert_int_equal(describe_qr(qr).rank, -1);
  REFUSES(spargel_qr_solve(qr, 0, x, x, NULL), "factor");
  REFUSES(spargel_qr_apply_q(qr, 0, x, x), "factor");
  REFUSES(spargel_qr_r(qr, new_matrix()), "factor");
}

TEST(qr_says_when_it_has_no_factors_or_no_q) {
  model A = laplacian(3, 1);
  factored f = factorize(&A, plain, SIZED(spargel_qr_options, .flags = SPARGEL_QR_DISCARD_Q));
  spargel_dense *x = ones(SPARGEL_F64, 3, 1);
  REFUSES(spargel_qr_apply_q(f.qr, 0, x, x), "DISCARD_Q");
  spargel_qr **qr = new_qr();
  OK(spargel_qr_analyze(context, f.matrix, NULL, qr));
  assert_has_no_factors(*qr);
}

TEST(qr_names_a_value_of_a_that_is_not_finite_and_recovers) {
  model good = laplacian(3, 1), bad = laplacian(3, 1);
  factored f = factorize(&good, plain, NULL);
  for (int i = 0; i < 2; i++) {
    bad.value[5] = i ? -INFINITY : NAN;
    OK(spargel_matrix_upload_values(context, f.matrix, host_desc(&bad, plain).values));
    FAILS(spargel_qr_factorize(f.qr), SPARGEL_NOT_FINITE, "row 2 and column 1");
    assert_has_no_factors(f.qr);
    FAILS(analyze(f.matrix, (spargel_qr_options){0}), SPARGEL_NOT_FINITE, "row 2 and column 1");
    refactorize(&f, &good, plain);
    assert_solves_like_the_reference(&f, SPARGEL_OP_NONE, 1);
  }
  model wide = new_model(2, 4, 1); /* the position is A's, not B's */
  add_entry(&wide, 1, 3, NAN);
  FAILS(analyze(wrap_model(&wide, csr_of(SPARGEL_CF32)), (spargel_qr_options){0}),
        SPARGEL_NOT_FINITE, "row 1 and column 3");
}

TEST(qr_leaves_x_alone_if_any_column_of_b_is_not_finite) {
  enum { N = 4, COLUMNS = 70 };
  for (int i = 0; i < COUNT(value_types); i++) {
    spargel_type type = value_types[i];
    model A = laplacian(N, 1);
    factored f = factorize(&A, csr_of(type), NULL);
    number *b = random_values(type, N * COLUMNS);
    b[N * COLUMNS - 2] = i % 2 ? INFINITY : NAN;
    spargel_dense *given = wrap_columns(type, b, N, COLUMNS, i / 2, 1), *x = ones(type, N, COLUMNS);
    const number *before = download_dense(x);
    FAILS(spargel_qr_solve(f.qr, SPARGEL_OP_NONE, given, x, NULL), SPARGEL_NOT_FINITE,
          "row 2 and column 69");
    assert_near(download_dense(x), before, N * COLUMNS, 0);
    FAILS(spargel_qr_apply_q(f.qr, SPARGEL_OP_NONE, given, x), SPARGEL_NOT_FINITE,
          "row 2 and column 69");
  }
}
