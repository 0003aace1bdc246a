/* The factors themselves: Q and R, large fronts, new values, and the same bits every time. */
#include "qr.h"

TEST(the_q_of_qr_is_unitary_in_every_op) {
  enum { M = 19 };
  number identity[M * M] = {0};
  for (int i = 0; i < M; i++)
    identity[i * M + i] = 1;
  for (int trial = 0; trial < 4; trial++) {
    spargel_type type = value_types[trial];
    model A = trial % 3 ? of_rank(type, M, 12, 8, 2) : full_rank(type, 11, M, 2);
    factored f = factorize(&A, csr_of(type), NULL);
    double tolerance = 20 * epsilon_of(f.info.factor_type);
    const number *columns = times_q(&f, SPARGEL_OP_NONE, identity, M);
    number products[M * M];
    model Q = new_model(M, M, M * M);
    for (int k = 0; k < M * M; k++) {
      add_entry(&Q, k % M, k / M, columns[k]);
      products[k] = dot(columns + k % M * M, columns + k / M * M, M);
    }
    assert_near(products, identity, M * M, tolerance);
    for (int op = 0; op < 4; op++) {
      const number *b = random_values(type, M);
      model applied = apply_op(&Q, op);
      assert_near(times_q(&f, op, b, 1), sparse_times(&applied, b), M, tolerance);
    }
  }
}

TEST(r_is_the_same_whether_or_not_qr_keeps_q) {
  model A = of_rank(SPARGEL_CF64, 30, 20, 17, 3), R[2];
  spargel_qr_info info[2];
  for (int i = 0; i < 2; i++) {
    factored f = factorize(&A, csr_of(SPARGEL_CF64),
                           SIZED(spargel_qr_options, .flags = i ? SPARGEL_QR_DISCARD_Q : 0));
    spargel_matrix **matrix = new_matrix();
    OK(spargel_qr_r(f.qr, matrix));
    R[i] = download_matrix(*matrix);
    info[i] = f.info;
  }
  assert_near(dense_form(&R[1]), dense_form(&R[0]), 17 * 20, 0);
  assert_true(info[1].peak_bytes < info[0].peak_bytes);
}

/* Fronts are stored in strips of 32 columns, and the kernels change with a front's size. */
TEST(qr_factorizes_dense_blocks_of_every_size_of_front) {
  static const struct {
    int64_t rows, cols, rank;
  } blocks[] = {{33, 33, 33},   {270, 66, 66},   {70, 70, 50},    {40, 70, 40},    {32, 32, 32},
                {31, 1, 1},     {64, 64, 64},    {257, 65, 34},   {65, 97, 64},    {1100, 34, 34},
                {600, 40, 33},  {150, 130, 97},  {130, 130, 130}, {4200, 5, 5},    {256, 31, 31},
                {5000, 70, 70}, {2500, 100, 45}, {256, 128, 128}, {256, 129, 100}, {20, 1700, 20},
                {190, 190, 150}};
  for (int i = 0; i < (keeps_to_small_cases() ? 4 : 2 * COUNT(blocks)); i++) {
    int k = i % COUNT(blocks);
    int64_t rows = blocks[k].rows, cols = blocks[k].cols, rank = blocks[k].rank;
    spargel_type type = value_types[i % 4];
    snprintf(case_in_hand, sizeof case_in_hand, "block %d in %s", k, spargel_type_name(type));
    model A = rank < rows && rank < cols ? of_rank(type, rows, cols, rank, rank)
                                         : full_rank(type, rows, cols, rank);
    factored f = factorize(&A, csr_of(type), SIZED(spargel_qr_options, .flags = SPARGEL_QR_BASIC));
    assert_int_equal(f.info.rank, rank);
    assert_factors(&f);
    assert_solves_optimally(&f, 1 + i % 2);
    release_all();
  }
  case_in_hand[0] = 0;
}

/* The 7-point stencil with random values and a dominant diagonal. */
static model cube(spargel_type type, int side) {
  char path[40];
  snprintf(path, sizeof path, "gallery:poisson3d:%d", side);
  model A = from_gallery(path);
  for (int64_t k = 0; k < A.count; k++)
    A.value[k] = sizable_value(type) * (A.row[k] == A.column[k] ? 16 : 1);
  return A;
}

/* A row for each edge of the cube's grid. Constants are its null space. */
static model gradient(int side) {
  model grid = cube(SPARGEL_F32, side);
  model A = new_model((grid.count - grid.rows) / 2, grid.cols, grid.count);
  for (int64_t k = 0; k < grid.count; k++)
    if (grid.row[k] < grid.column[k]) {
      int64_t edge = A.count / 2;
      add_entry(&A, edge, grid.row[k], -1);
      add_entry(&A, edge, grid.column[k], 1);
    }
  return A;
}

TEST(qr_factorizes_grids_whose_trees_mix_small_and_large_fronts) {
  for (int trial = 0; trial < (keeps_to_small_cases() ? 2 : 8); trial++) {
    spargel_type type = value_types[(trial + trial / 4) % 4];
    int side = keeps_to_small_cases() ? 5 : 11;
    snprintf(case_in_hand, sizeof case_in_hand, "trial %d", trial);
    model A = trial % 2 ? gradient(side) : cube(type, side);
    factored f =
        factorize(&A, csr_of(type),
                  SIZED(spargel_qr_options, .ordering = trial % 3 ? SPARGEL_ORDERING_METIS : 0));
    assert_int_equal(f.info.rank, A.cols - trial % 2);
    assert_true(f.info.fronts > 1 && f.info.r_entries < A.cols * A.cols / 2);
    assert_factors(&f);
    assert_solves_optimally(&f, trial == 2 ? 40 : 2);
    release_all();
  }
  case_in_hand[0] = 0;
}

TEST(qr_refactorizes_with_new_values_as_the_rank_falls_and_rises) {
  for (int trial = 0; trial < (keeps_to_small_cases() ? 2 : 8); trial++) {
    layout how = any_layout();
    spargel_type type = how.value_type;
    model A = trial % 2 ? full_rank(type, 12, 20, 3) : full_rank(type, 20, 12, 3);
    const number *first =
        memcpy(host_memory(A.count, sizeof *first), A.value, (size_t)A.count * sizeof *first);
    factored f = factorize(&A, how, NULL);
    for (int round = 0; round < 3; round++) {
      int64_t lost = round < 2 ? 1 + round : 0;
      for (int64_t k = 0; k < A.count; k++)
        A.value[k] = (trial % 2 ? A.row[k] : A.column[k]) < lost ? 0 : first[k] * (2 << round);
      snprintf(case_in_hand, sizeof case_in_hand, "trial %d, round %d", trial, round);
      refactorize(&f, &A, how);
      assert_int_equal(f.info.rank, 12 - lost);
      assert_factors(&f);
      assert_solves_like_the_reference(&f, SPARGEL_OP_NONE, 1);
      assert_solves_like_the_reference(&f, SPARGEL_OP_CONJUGATE_TRANSPOSE, 1);
    }
    release_all();
  }
  case_in_hand[0] = 0;
}

/* The stages before the first lost column keep their predicted plan, and the others get a new one.
 */
TEST(qr_may_lose_a_column_at_any_depth_of_its_tree) {
  enum { PLACES = 6 };
  spargel_type type = SPARGEL_F32;
  model A = cube(type, keeps_to_small_cases() ? 4 : 7);
  const number *first =
      memcpy(host_memory(A.count, sizeof *first), A.value, (size_t)A.count * sizeof *first);
  factored f = factorize(&A, csr_of(type), SIZED(spargel_qr_options, .flags = SPARGEL_QR_BASIC));
  const int64_t *order = permutation_of(&f);
  int64_t entries = f.info.r_entries;
  for (int place = 0; place <= PLACES; place++) {
    int64_t lost = place < PLACES ? order[place * (A.cols - 1) / (PLACES - 1)] : -1;
    for (int64_t k = 0; k < A.count; k++)
      A.value[k] = A.column[k] == lost ? 0 : first[k];
    refactorize(&f, &A, csr_of(type));
    assert_int_equal(f.info.rank, A.cols - (lost >= 0));
    assert_factors(&f);
  }
  assert_int_equal(f.info.r_entries, entries);
}

TEST(a_qr_factorization_outlives_its_matrix_and_its_context) {
  spargel_context *own;
  spargel_matrix *A;
  spargel_qr **qr = new_qr();
  OK(spargel_context_create(SIZED(spargel_context_options, .backend = backend), &own));
  OK(spargel_matrix_read(own, "gallery:poisson1d:3", NULL, &A));
  OK(spargel_qr_analyze(own, A, NULL, qr));
  spargel_matrix_destroy(A);
  spargel_context_destroy(own);
  spargel_dense *x = wrap_vector(SPARGEL_F64, (number[]){0, -1, 6}, 3);
  OK(spargel_qr_factorize(*qr));
  OK(spargel_qr_solve(*qr, SPARGEL_OP_NONE, x, x, NULL));
  assert_near(download_dense(x), (number[]){1, 2, 4}, 3, 1e-14);
}

/* R's values, then the solutions for b in both orientations. */
static number *outcome(spargel_qr *qr, spargel_context *owner, const model *A, const number *b,
                       int64_t *count) {
  spargel_matrix **matrix = new_matrix();
  OK(spargel_qr_factorize(qr));
  OK(spargel_qr_r(qr, matrix));
  spargel_type type = describe(*matrix).value_type;
  spargel_dense *x = wrap_vector(type, b, A->cols), *y = wrap_vector(type, b, A->rows);
  OK(spargel_qr_solve(qr, SPARGEL_OP_NONE, y, x, NULL));
  OK(spargel_qr_solve(qr, SPARGEL_OP_TRANSPOSE, x, y, NULL));
  OK(spargel_synchronize(owner));
  model R = download_matrix(*matrix);
  *count = R.count + A->rows;
  number *all = memcpy(host_memory(*count, sizeof *all), R.value, (size_t)R.count * sizeof *all);
  memcpy(all + R.count, download_dense(y), (size_t)A->rows * sizeof *all);
  return all;
}

static void assert_repeats(const model *A, spargel_type type, spargel_context *other) {
  spargel_matrix *matrix = wrap_model(A, csr_of(type));
  const number *b = random_values(type, A->rows), *first = NULL;
  int64_t count, first_count = 0;
  spargel_qr **qr = NULL;
  for (int run = 0; run < 3; run++) {
    spargel_context *owner = run < 2 ? context : other;
    if (run != 1)
      OK(spargel_qr_analyze(owner, matrix,
                            SIZED(spargel_qr_options, .ordering = SPARGEL_ORDERING_METIS),
                            qr = new_qr()));
    const number *found = outcome(*qr, owner, A, b, &count);
    first = run ? first : found;
    first_count = run ? first_count : count;
    assert_int_equal(count, first_count);
    for (int64_t k = 0; k < count; k++)
      assert_true(found[k] == first[k]);
  }
}

static model lauchli_blocks(int64_t copies) {
  model A = new_model(3 * copies, 2 * copies, 4 * copies);
  for (int64_t j = 0; j < A.cols; j++) {
    add_entry(&A, j / 2 * 3, j, 1);
    add_entry(&A, j / 2 * 3 + 1 + j % 2, j, sizable_value(SPARGEL_F32));
  }
  return A;
}

TEST(qr_gives_the_same_bits_every_time_and_on_any_number_of_threads) {
  for (int trial = 0; trial < (keeps_to_small_cases() ? 1 : 4); trial++) {
    spargel_context **other = new_context();
    OK(spargel_context_create(
        SIZED(spargel_context_options, .backend = backend, .threads = 1 << trial), other));
    spargel_type type = value_types[trial];
    int side = keeps_to_small_cases() ? 4 : 11;
    /* The last has so many rows and fronts that the analysis uses threads too. */
    model A = trial == 3   ? shuffled(lauchli_blocks(24000))
              : trial == 1 ? gradient(side)
                           : cube(type, side);
    assert_repeats(&A, type, *other);
    release_all();
  }
}
