/* What the analysis of a symmetric pattern chooses, and how it fails. */
#include "fronts.h"

#include "allocator.h"
#include "qr.h"

typedef struct {
  spg_fill fill;
  int32_t last_column;
  int32_t fronts, stages, most_children;
  int64_t stored, rows;
} outcome;

static spargel_context *like_a_gpu(void) {
  return stand_in_context(64, 16, (spg_ldu_storage){64});
}

static spargel_status try_analysis(spargel_context *stand_in, const spg_pattern *A,
                                   const spg_supernode_options *options, outcome *result) {
  spg_pool pool = {0};
  spg_supernodes found;
  spg_ldu_layout laid = {SPG_LDU_UNSYMMETRIC, SPARGEL_F32};
  spg_fill fill;
  *result = (outcome){0};
  spargel_status status = spg_find_supernodes(stand_in, &pool, A, options, &found, &fill);
  if (status == SPARGEL_OK)
    status = spg_lay_out_fronts(stand_in, &pool, A, NULL, &found, &laid, NULL);
  if (status == SPARGEL_OK) {
    *result = (outcome){fill,
                        found.columns[A->rows - 1],
                        laid.front_count,
                        laid.stage_count,
                        .stored = laid.factor_size / 2,
                        .rows = laid.row_count};
    for (int32_t f = 0; f < laid.front_count; f++)
      result->most_children = (int32_t)spg_max(result->most_children, laid.fronts[f].child_count);
  }
  spg_pool_free(&pool);
  return status;
}

static outcome analysis_of(spargel_context *stand_in, const spg_pattern *A,
                           spargel_ordering ordering) {
  outcome result;
  OK(try_analysis(stand_in, A, &(spg_supernode_options){ordering}, &result));
  return result;
}

static void assert_same(const outcome *found, const outcome *expected) {
  assert_true(found->fill.entries == expected->fill.entries && found->stored == expected->stored &&
              found->rows == expected->rows);
}

/* A band whose first `border` rows are full. */
static spg_pattern bordered(int32_t order, int32_t band, int32_t border) {
  model A = new_model(order, order, (int64_t)order * (band + border + 1));
  for (int32_t j = 0; j < order; j++) {
    for (int32_t i = j; i <= j + band && i < order; i++)
      add_entry(&A, i, j, 1);
    for (int32_t i = 0; i < border; i++)
      add_entry(&A, i, j, 1);
  }
  return pattern_of(&A);
}

static spg_pattern generated(const char *name) {
  model A = from_gallery(name);
  return pattern_of(&A);
}

#define ON_THE_HOST                                                                                \
  if (backend != SPARGEL_BACKEND_CPU)                                                              \
  SKIP("the analysis is the host's work")

TEST(dense_rows_are_eliminated_last_under_every_ordering) {
  ON_THE_HOST;
  enum { ORDER = 5000 };
  spg_pattern arrow = bordered(ORDER, 0, 1), banded = bordered(ORDER, 1, 3);
  for (int ordering = 0; spargel_ordering_name(ordering); ordering++) {
    outcome found = analysis_of(like_a_gpu(), &arrow, ordering);
    assert_int_equal(found.fill.entries, 2 * ORDER - 1);
    assert_int_equal(found.last_column, 0);
    assert_true(analysis_of(like_a_gpu(), &banded, ordering).fill.entries < 7 * ORDER);
  }
}

TEST(a_gpu_gets_a_shallow_tree_of_few_fronts_with_few_children) {
  ON_THE_HOST;
  const int32_t shapes[][3] = {{40000, 0, 0}, {40000, 0, 1}, {30000, 1, 0},
                               {8000, 1, 0},  {8000, 2, 2},  {4000, 0, 100}};
  for (int k = 0; k < COUNT(shapes); k++) {
    spg_pattern A = bordered(shapes[k][0], shapes[k][1], shapes[k][2]);
    outcome found = analysis_of(like_a_gpu(), &A, SPARGEL_ORDERING_AUTO);
    assert_in_range(found.stages, 1, 8);
    assert_in_range(found.fronts, 1, A.rows / 10);
    assert_in_range(found.most_children, 0, 32);
    assert_in_range(found.stored, A.rows, 2 * found.fill.entries + 64 * (int64_t)A.rows);
    release_all();
  }
}

TEST(dissection_is_chosen_where_it_would_repay_its_time) {
  ON_THE_HOST;
  spg_pattern plane = generated("gallery:poisson2d:60"), cube = generated("gallery:poisson3d:28");
  spg_pattern chain = bordered(60000, 1, 0), tiny = generated("gallery:poisson2d:5");
  const struct {
    const spg_pattern *A;
    spargel_ordering on_cpu, on_gpu;
  } cases[] = {{&tiny, SPARGEL_ORDERING_AMD, SPARGEL_ORDERING_AMD},
               {&plane, SPARGEL_ORDERING_AMD, SPARGEL_ORDERING_AMD},
               {&chain, SPARGEL_ORDERING_AMD, SPARGEL_ORDERING_DISSECTION},
               {&cube, SPARGEL_ORDERING_DISSECTION, SPARGEL_ORDERING_DISSECTION}};
  for (int k = 0; k < COUNT(cases); k++) {
    assert_int_equal(analysis_of(context, cases[k].A, SPARGEL_ORDERING_AUTO).fill.ordering,
                     cases[k].on_cpu);
    assert_int_equal(analysis_of(like_a_gpu(), cases[k].A, SPARGEL_ORDERING_AUTO).fill.ordering,
                     cases[k].on_gpu);
  }
}

TEST(symmetric_orderings_reduce_fill_and_the_cpu_stores_few_zeros) {
  ON_THE_HOST;
  spg_pattern A = generated("gallery:poisson2d:80");
  int64_t banded = analysis_of(context, &A, SPARGEL_ORDERING_NATURAL).fill.entries;
  assert_int_equal(banded, 80 * 80 * 80 + 79);
  const spargel_ordering reducing[] = {SPARGEL_ORDERING_AMD, SPARGEL_ORDERING_METIS};
  for (int k = 0; k < COUNT(reducing); k++) {
    outcome found = analysis_of(context, &A, reducing[k]);
    assert_true(found.fill.entries < banded / 3 && found.stored < 2 * found.fill.entries);
  }
}

static int cancel_when_due(void *data, const char *task, double done) {
  return --*(int64_t *)data == 0;
}

/* The grid is large enough for AMD to run on a thread of its own. */
TEST(a_symmetric_analysis_can_be_cancelled_and_then_comes_out_the_same) {
  ON_THE_HOST;
  spg_pattern A = generated("gallery:poisson2d:130");
  spargel_context *own = context_with_allocator();
  spg_supernode_options options = {SPARGEL_ORDERING_AMD};
  outcome expected = analysis_of(context, &A, options.ordering), found = {0};
  int64_t *left = host_memory(1, sizeof *left), at = 1;
  for (; *left == 0; at++) {
    *left = at;
    OK(spargel_context_set_monitor(own, cancel_when_due, left, 0));
    spargel_status status = try_analysis(own, &A, &options, &found);
    FAILS(status, *left ? SPARGEL_OK : SPARGEL_CANCELLED, *left ? NULL : "cancelled");
  }
  assert_true(at > 6);
  assert_same(&found, &expected);
}

TEST(every_allocation_of_a_symmetric_analysis_may_fail) {
  ON_THE_HOST;
  spg_pattern A = bordered(300, 2, 1);
  for (int ordering = 0; spargel_ordering_name(ordering); ordering++) {
    spg_supernode_options options = {ordering, .partners = random_partners(A.rows)};
    outcome expected, found = {0};
    OK(try_analysis(like_a_gpu(), &A, &options, &expected));
    for (int64_t allowed = 0, reached = true; reached; allowed++) {
      until_failure = allowed;
      spargel_status status = try_analysis(like_a_gpu(), &A, &options, &found);
      reached = until_failure < 0;
      until_failure = -1;
      FAILS(status, reached ? SPARGEL_OUT_OF_MEMORY : SPARGEL_OK, reached ? "memory" : NULL);
    }
    assert_same(&found, &expected);
  }
}

/* Enough entries for threads, in many small structures that a few entries join. */
static spg_pattern patchwork(void) {
  enum { PIECES = 60, ORDER = 400, JOINS = 100 };
  model A = new_model(PIECES * ORDER, PIECES * ORDER, 30 * PIECES * ORDER + JOINS);
  for (int64_t piece = 0; piece < PIECES; piece++) {
    model part = random_structure(ORDER);
    for (int64_t k = 0; k < part.count; k++)
      add_entry(&A, piece * ORDER + part.row[k], piece * ORDER + part.column[k], 1);
  }
  for (int k = 0; k < JOINS; k++)
    add_entry(&A, random_below(A.rows), random_below(A.rows), 1);
  return pattern_of(&A);
}

typedef struct {
  spg_supernodes found;
  spg_fill fill;
  spg_ldu_layout laid;
  int64_t *places;
  spg_column_tree of_columns;
} whole_analysis;

static whole_analysis analyse_on(int threads, spargel_context *stand_in, spg_pool *pool,
                                 const spg_pattern *A, const spg_supernode_options *options) {
  whole_analysis all = {.laid = {options->partners ? SPG_LDU_HERMITIAN : SPG_LDU_UNSYMMETRIC},
                        .places = host_memory(spg_entry_count(A), sizeof(int64_t))};
  spg_pattern by_column;
  stand_in->threads = threads;
  OK(spg_find_supernodes(stand_in, pool, A, options, &all.found, &all.fill));
  OK(spg_lay_out_fronts(stand_in, pool, A, NULL, &all.found, &all.laid, all.places));
  OK(spg_transpose_on_threads(threads, pool, A, NULL, &by_column));
  OK(spg_order_columns(pool, A, &by_column, options->ordering, options->given, stand_in,
                       &all.of_columns));
  return all;
}

#define SAME(field, count) assert_memory_equal(one.field, many.field, (count) * sizeof *one.field)

/* The other tests compare one thread's analysis with a dense elimination. */
TEST(an_analysis_is_the_same_on_any_number_of_threads) {
  ON_THE_HOST;
  const spargel_ordering orderings[] = {SPARGEL_ORDERING_AMD, SPARGEL_ORDERING_DISSECTION,
                                        SPARGEL_ORDERING_GIVEN};
  for (int trial = 0; trial < 9; trial++) {
    spg_pattern A = trial % 2 ? generated("gallery:poisson2d:125") : patchwork();
    assert_true(spg_threads_for(2, spg_entry_count(&A)) == 2);
    spg_supernode_options options = {orderings[trial % 3], shuffled_order(A.rows),
                                     trial / 3 == 1 ? shuffled_order(A.rows) : NULL,
                                     trial / 3 == 2 ? random_partners(A.rows) : NULL};
    spargel_context *stand_in = random_stand_in();
    spg_pool pool = {0};
    whole_analysis one = analyse_on(1, stand_in, &pool, &A, &options);
    whole_analysis many = analyse_on(2 + 5 * trial, stand_in, &pool, &A, &options);
    assert_true(one.fill.entries == many.fill.entries && one.found.count == many.found.count &&
                one.laid.row_count == many.laid.row_count);
    SAME(found.columns, A.rows);
    SAME(laid.fronts, one.found.count);
    SAME(laid.rows, one.laid.row_count);
    SAME(laid.relatives, one.laid.row_count);
    SAME(places, spg_entry_count(&A));
    SAME(of_columns.order, A.rows);
    SAME(of_columns.parents, A.rows);
    SAME(of_columns.counts, A.rows);
    SAME(of_columns.leftmost, A.rows);
    spg_pool_free(&pool);
    release_all();
  }
}

typedef struct {
  int64_t *rows, *columns, *qr_columns;
  spargel_factor_info info;
  spargel_qr_info qr_info;
} whole_solve;

static whole_solve solve_on(int threads, const model *A, const number *b) {
  spargel_context **own = new_context();
  OK(spargel_context_create(SIZED(spargel_context_options, .backend = backend, .threads = threads),
                            own));
  whole_solve all = {host_memory(A->rows, sizeof(int64_t)), host_memory(A->rows, sizeof(int64_t)),
                     host_memory(A->rows, sizeof(int64_t)), .info.size = sizeof all.info};
  spargel_matrix *matrix = wrap_model(A, csr_of(SPARGEL_F64));
  spargel_dense *given = wrap_vector(SPARGEL_F64, b, A->rows),
                *x = wrap_vector(SPARGEL_F64, b, A->rows);
  spargel_factor **factor = new_factor();
  spargel_qr **qr = new_qr();
  OK(spargel_factor_create(*own, matrix, NULL, factor));
  OK(spargel_factor_solve(*factor, SPARGEL_OP_NONE, given, x, NULL));
  OK(spargel_factor_describe(*factor, 0, &all.info));
  OK(spargel_factor_export(*factor, 0, all.rows, all.columns, NULL, NULL, NULL));
  assert_true(relative_residual(A, b, download_dense(x)) < 1e-10);
  OK(spargel_qr_create(*own, matrix, NULL, qr));
  OK(spargel_qr_solve(*qr, SPARGEL_OP_NONE, given, x, NULL));
  OK(spargel_qr_permutation(*qr, all.qr_columns));
  all.qr_info = describe_qr(*qr);
  assert_true(relative_residual(A, b, download_dense(x)) < 1e-8);
  return all;
}

/* The system is symmetric, and needs a matching and pairs. */
TEST(pivots_and_fronts_are_the_same_on_any_number_of_threads) {
  ON_THE_HOST;
  model A = from_gallery("gallery:control2d:84");
  const number *b = random_values(SPARGEL_F64, A.rows);
  whole_solve one = solve_on(1, &A, b), many = solve_on(7, &A, b);
  assert_true(one.info.pivot_pairs > 0 && one.info.pivot_pairs == many.info.pivot_pairs);
  assert_true(one.info.flops == many.info.flops && one.qr_info.flops == many.qr_info.flops);
  assert_int_equal(many.qr_info.ordering, SPARGEL_ORDERING_DISSECTION);
  SAME(rows, A.rows);
  SAME(columns, A.rows);
  SAME(qr_columns, A.rows);
}
