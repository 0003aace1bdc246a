/* What the analysis for QR decides and predicts: orderings, singletons, entries and memory. */
#include "qr.h"

static spargel_qr *analyze(const model *A, const spargel_qr_options *options) {
  spargel_qr **qr = new_qr();
  OK(spargel_qr_analyze(context, wrap_model(A, plain), options, qr));
  return *qr;
}

static int64_t entries_with(const model *A, spargel_ordering ordering, const int64_t *permutation) {
  const spargel_qr *qr =
      analyze(A, SIZED(spargel_qr_options, .ordering = ordering, .permutation = permutation));
  return describe_qr(qr).r_entries;
}

TEST(qr_solves_with_every_ordering) {
  for (int trial = 0; trial < (keeps_to_small_cases() ? 6 : 18); trial++) {
    spargel_type type = value_types[trial % 4];
    int kind = (trial + trial / 6) % 3, choice = trial % 6;
    model A = kind == 0   ? full_rank(type, 30, 20, 2)
              : kind == 1 ? full_rank(type, 20, 30, 2)
                          : of_rank(type, 20, 20, 16, 2);
    bool given = choice >= SPARGEL_ORDERING_GIVEN; /* the last leaves the ordering at AUTO */
    factored f = factorize(&A, csr_of(type),
                           SIZED(spargel_qr_options, .ordering = choice % 5,
                                 .permutation = given ? random_permutation(20) : NULL));
    assert_int_equal(f.info.ordering, given    ? SPARGEL_ORDERING_GIVEN
                                      : choice ? choice
                                               : SPARGEL_ORDERING_COLAMD);
    assert_factors(&f);
    assert_solves_like_the_reference(&f, SPARGEL_OP_NONE, 1);
    release_all();
  }
}

TEST(qr_orderings_reduce_fill_and_a_given_one_is_followed) {
  model grid = from_gallery("gallery:poisson2d:30");
  int64_t banded = entries_with(&grid, SPARGEL_ORDERING_NATURAL, NULL);
  int64_t *order = random_permutation(grid.cols), fewest = INT64_MAX;
  for (int64_t k = 0; k < grid.count; k++)
    grid.column[k] = order[grid.column[k]];
  assert_true(entries_with(&grid, SPARGEL_ORDERING_NATURAL, NULL) > 2 * banded);
  assert_int_equal(entries_with(&grid, SPARGEL_ORDERING_GIVEN, order), banded);
  assert_true(entries_with(&grid, SPARGEL_ORDERING_AMD, NULL) < banded);
  for (int ordering = SPARGEL_ORDERING_AUTO; ordering <= SPARGEL_ORDERING_METIS; ordering++) {
    int64_t entries = entries_with(&grid, ordering, NULL);
    assert_true(entries < banded);
    fewest = entries < fewest ? entries : fewest;
  }
  assert_true(fewest > grid.count / 2);
}

/* METIS seeds and draws from the C library's generator. */
TEST(qr_orderings_leave_the_callers_random_numbers_alone) {
#ifndef __GLIBC__
  SKIP("only glibc can save the state of rand");
#endif
  model grid = from_gallery("gallery:poisson2d:20");
  spargel_matrix *matrix = wrap_model(&grid, plain);
  const spargel_qr_options *options = SIZED(spargel_qr_options, .ordering = SPARGEL_ORDERING_METIS);
  OK(spargel_qr_analyze(context, matrix, options, new_qr())); /* a driver may draw as it compiles */
  srand(7);
  int expected = rand();
  srand(7);
  OK(spargel_qr_analyze(context, matrix, options, new_qr()));
  assert_int_equal(rand(), expected);
}

/* The first `singletons` rows are upper triangular, and the other rows a dense block. Entry k is
 * the diagonal of row k. */
static model triangle_above_block(spargel_type type, int64_t n, int64_t singletons) {
  model A = new_model(n, n, n * n);
  for (int64_t i = 0; i < n; i++)
    add_entry(&A, i, i, 16 * sizable_value(type));
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = i < singletons ? i : singletons; j < n; j++)
      if (j != i && (i >= singletons || j == i + 1 || random_below(6) == 0))
        add_entry(&A, i, j, sizable_value(type));
  return A;
}

TEST(qr_takes_the_singletons_of_permuted_triangles_without_fill) {
  enum { N = 24 };
  for (int trial = 0; trial < (keeps_to_small_cases() ? 4 : 16); trial++) {
    spargel_type type = value_types[(trial + trial / 4) % 4];
    int64_t singletons = trial % 4 == 3 ? 10 : N;
    model A = triangle_above_block(type, N, singletons);
    A = trial % 4 == 1 ? apply_op(&A, SPARGEL_OP_TRANSPOSE) : trial % 4 ? shuffled(A) : A;
    factored f = factorize(&A, csr_of(type), NULL);
    assert_true(f.info.singletons == singletons && f.info.rank == N);
    spargel_matrix **R = new_matrix();
    OK(spargel_qr_r(f.qr, R));
    assert_int_equal(describe(*R).entries, A.count - (N - singletons) * (N - singletons - 1) / 2);
    assert_factors(&f);
    assert_solves_like_the_reference(&f, SPARGEL_OP_NONE, 2);
    assert_solves_like_the_reference(&f, SPARGEL_OP_CONJUGATE_TRANSPOSE, 2);
    release_all();
  }
}

TEST(a_qr_singleton_may_become_zero_and_come_back) {
  enum { N = 12 };
  for (int trial = 0; trial < (keeps_to_small_cases() ? 2 : 8); trial++) {
    spargel_type type = value_types[(trial + trial / 4) % 4];
    model A = shuffled(triangle_above_block(type, N, trial % 2 ? 6 : N));
    int64_t entry = trial % 3;
    number kept = A.value[entry];
    factored f = factorize(&A, csr_of(type), NULL);
    for (int round = 0; round < 2; round++) {
      A.value[entry] = round ? kept : 0;
      refactorize(&f, &A, csr_of(type));
      assert_int_equal(f.info.rank, N - 1 + round);
      assert_factors(&f);
      assert_solves_like_the_reference(&f, SPARGEL_OP_NONE, 1);
      assert_solves_like_the_reference(&f, SPARGEL_OP_TRANSPOSE, 1);
    }
    release_all();
  }
}

TEST(the_qr_analysis_predicts_the_factors_of_a_matrix_of_full_rank) {
  for (int trial = 0; trial < 3; trial++) {
    model A = trial ? full_rank(SPARGEL_F64, 60, 20 + 25 * trial, 3)
                    : from_gallery("gallery:poisson2d:9");
    spargel_qr *qr = analyze(&A, NULL);
    spargel_qr_info predicted = describe_qr(qr);
    OK(spargel_qr_factorize(qr));
    spargel_qr_info actual = describe_qr(qr);
    assert_true(predicted.rank == -1 && actual.rank == actual.cols);
    assert_in_range(predicted.fronts, 1, actual.cols);
    assert_int_equal(actual.r_entries, predicted.r_entries);
    assert_int_equal(actual.q_entries, predicted.q_entries);
    assert_true(fabs(actual.flops / predicted.flops - 1) < 0.01);
    assert_in_range(actual.peak_bytes, 4 * (actual.r_entries + actual.q_entries),
                    predicted.peak_bytes);
  }
}

TEST(the_qr_analysis_counts_a_dense_matrix_as_the_textbook_does) {
  enum { M = 300, N = 100 };
  model A = full_rank(SPARGEL_F32, M, N, N);
  spargel_qr_info real = describe_qr(analyze(&A, NULL));
  spargel_qr **qr = new_qr();
  OK(spargel_qr_analyze(context, wrap_model(&A, csr_of(SPARGEL_CF64)), NULL, qr));
  assert_true(real.fronts == 1 && real.singletons == 0);
  assert_int_equal(real.r_entries, N * (N + 1) / 2);
  assert_in_range(real.q_entries, M * N - N * (N + 1) / 2, M * N);
  assert_true(fabs(real.flops / (2.0 * N * N * (M - N / 3.0)) - 1) < 0.1);
  assert_true(fabs(describe_qr(*qr).flops / real.flops - 4) < 0.1);
}

TEST(qr_refuses_to_pass_its_memory_limit_and_names_the_size) {
  model A = from_gallery("gallery:poisson2d:9");
  int64_t peak = describe_qr(analyze(&A, NULL)).peak_bytes;
  char size[32];
  snprintf(size, sizeof size, "%" PRId64, peak);
  spargel_qr_options *options = SIZED(spargel_qr_options, .memory_limit = peak - 1);
  spargel_qr *qr = analyze(&A, options), **refused = new_qr();
  FAILS(spargel_qr_factorize(qr), SPARGEL_OUT_OF_MEMORY, size);
  assert_int_equal(describe_qr(qr).rank, -1);
  FAILS(spargel_qr_create(context, wrap_model(&A, plain), options, refused), SPARGEL_OUT_OF_MEMORY,
        size);
  assert_null(*refused);
  options->memory_limit = peak;
  assert_int_equal(factorize(&A, plain, options).info.rank, A.cols);
}

/* Each column of zeros passes one more row on than the analysis foresaw. */
TEST(qr_keeps_to_its_memory_limit_when_dependent_columns_take_more) {
  model A = from_gallery("gallery:poisson2d:20");
  for (int64_t k = 0; k < A.count; k++)
    A.value[k] *= A.column[k] % 2;
  int64_t predicted = describe_qr(analyze(&A, NULL)).peak_bytes;
  assert_true(factorize(&A, plain, NULL).info.peak_bytes > predicted);
  FAILS(spargel_qr_factorize(analyze(&A, SIZED(spargel_qr_options, .memory_limit = predicted))),
        SPARGEL_OUT_OF_MEMORY, "memory_limit");
}

/* A dense first column makes R a full triangle: 2^35 entries here. */
TEST(qr_refuses_factors_that_the_device_cannot_hold) {
  enum { N = 1 << 18 };
  if (keeps_to_small_cases())
    SKIP("the matrix is large");
  if (device.memory_bytes > INT64_C(8) * N * N / 2)
    SKIP("the device is too large");
  model A = lauchli(N, 1);
  for (int64_t k = 0; k < A.count; k++)
    if (A.row[k] == 0 && A.column[k] > 0) {
      A.row[k] = A.column[k] + 1;
      A.column[k] = 0;
    }
  spargel_qr *qr = analyze(&A, SIZED(spargel_qr_options, .ordering = SPARGEL_ORDERING_NATURAL));
  assert_true(describe_qr(qr).r_entries >= (int64_t)N * (N + 1) / 2);
  FAILS(spargel_qr_factorize(qr), SPARGEL_OUT_OF_MEMORY, "memory");
}

TEST(qr_splits_off_a_dense_row_and_still_gives_q_and_r) {
  enum { N = 600 };
  for (int trial = 0; trial < (keeps_to_small_cases() ? 1 : 4); trial++) {
    model A = lauchli(N, 2);
    spargel_qr_info predicted = describe_qr(analyze(&A, NULL));
    assert_int_equal(predicted.dense_rows, 1);
    assert_int_equal(predicted.r_entries, N);
    factored f = factorize(&A, csr_of(value_types[trial]), NULL);
    assert_int_equal(f.info.dense_rows, 1);
    assert_int_equal(f.info.rank, N);
    assert_solves_optimally(&f, 3);
    assert_factors(&f);
    release_all();
  }
}

TEST(qr_refuses_a_damping_that_is_negative_or_not_finite) {
  model A = lauchli(3, 1);
  factored f = factorize(&A, plain, NULL);
  const double dampings[] = {-1, NAN, INFINITY};
  spargel_qr *qr;
  for (int i = 0; i < 3; i++)
    FAILS(spargel_qr_analyze(context, f.matrix, SIZED(spargel_qr_options, .damping = dampings[i]),
                             &qr),
          SPARGEL_INVALID_ARGUMENT, "damping");
}
