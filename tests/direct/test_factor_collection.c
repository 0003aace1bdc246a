/* Direct solves with the public matrices, for b = A x. Each prints a line. */
#include "factor.h"

typedef struct {
  const char *name;
  uint64_t flags;
  double tolerance; /* on the relative residual */
} problem;

static spargel_factor_info check_problem(problem given, spargel_status expected) {
  spargel_matrix **matrix = new_matrix();
  spargel_factor **factor = new_factor();
  spargel_factor_info info = {.size = sizeof info};
  spargel_factor_result result = {.size = sizeof result};
  snprintf(case_in_hand, sizeof case_in_hand, "%s", given.name);
  OK(spargel_matrix_read(context, real_matrix_path(given.name), NULL, matrix));
  OK(spargel_factor_create(context, *matrix, SIZED(spargel_factor_options, .flags = given.flags),
                           factor));
  OK(spargel_factor_describe(*factor, 0, &info));
  bool was_singular = info.singular;
  model A = download_matrix(*matrix);
  spargel_type type = describe(*matrix).value_type;
  const number *b = sparse_times(&A, random_values(type, A.cols));
  spargel_dense *x = wrap_vector(type, host_memory(A.cols, sizeof *b), A.cols);
  spargel_status status =
      spargel_factor_solve(*factor, SPARGEL_OP_NONE, wrap_vector(type, b, A.rows), x, &result);
  OK(spargel_factor_describe(*factor, 0, &info));
  double residual = relative_residual(&A, b, download_dense(x));
  print_message("%-22s %-8s %-9s %-4s on %-6s perturbed %-4" PRId64
                " growth %-7.1e steps %-2" PRId64 " residual %.1e %s\n",
                given.name, spargel_factor_kind_name(info.kind),
                spargel_pivoting_name(info.pivoting), spargel_type_name(info.factor_type),
                spargel_backend_name(info.factor_backend), info.perturbed_pivots, info.growth,
                result.refinements, residual, spargel_status_name(status));
  assert_int_equal(status, expected);
  assert_int_equal(was_singular, expected == SPARGEL_SINGULAR);
  assert_true(residual <= given.tolerance);
  release_all();
  case_in_hand[0] = 0;
  return info;
}

static void check_nonsingular(const char *const *names, int count) {
  int by_qr = 0;
  for (int i = 0; i < count; i++)
    by_qr += check_problem((problem){names[i], 0, 1e-12}, SPARGEL_OK).kind == SPARGEL_FACTOR_QR;
  assert_true(10 * by_qr <= count);
}

#define NEEDS_MATRICES(are_large)                                                                  \
  if (!real_matrix_path(""))                                                                       \
    SKIP(NO_REAL_MATRICES);                                                                        \
  if ((are_large) && keeps_to_small_cases())                                                       \
  SKIP("the matrices are too large for a quick run")

TEST(factor_collection_solves_small_matrices) {
  static const char *const names[] = {"1138_bus",     "bcsstk14",        "orsirr_1",
                                      "sherman5",     "west0479",        "plskz362",
                                      "young1c",      "mhd1280b",        "qc324",
                                      "hard/nnc1374", "hard/bips98_606", "hard/acopf_activsg200"};
  NEEDS_MATRICES(false);
  check_nonsingular(names, COUNT(names));
}

TEST(factor_collection_solves_medium_matrices) {
  static const char *const names[] = {"bcsstk13", "bcsstk16",    "s3rmt3m3",       "Dubcova1",
                                      "add20",    "bayer10",     "conf5_0-4x4-10", "ex40",
                                      "epb3",     "hard/bloweya"};
  NEEDS_MATRICES(true);
  check_nonsingular(names, COUNT(names));
}

TEST(factor_collection_solves_large_matrices) {
  static const char *const names[] = {"hard/apache1", "hard/rail_79841_neg", "hard/bratu3d",
                                      "hard/cont300_kkt", "hard/cvxqp3_kkt"};
  NEEDS_MATRICES(true);
  check_nonsingular(names, COUNT(names));
}

TEST(factor_collection_says_which_are_singular) {
  static const char *const names[] = {"mbeacxc", "rajat01", "hard/stokes64", "hard/coater2"};
  NEEDS_MATRICES(true);
  for (int i = 0; i < COUNT(names); i++)
    check_problem((problem){names[i], 0, 1e-10}, SPARGEL_SINGULAR);
}

/* The items differ by up to 1%, so none should need pivots of its own. */
TEST(factor_collection_solves_a_batch_of_power_flow_systems) {
  NEEDS_MATRICES(false);
  spargel_matrix **read = new_matrix(), **matrix = new_matrix();
  spargel_factor **factor = new_factor();
  spargel_dense **x = new_dense();
  OK(spargel_matrix_read(context, real_matrix_path("hard/acopf_activsg200"), NULL, read));
  model A = download_matrix(*read);
  int64_t items = keeps_to_small_cases() ? 3 : 40, n = A.rows;
  spargel_matrix_desc desc = host_desc(&A, plain);
  double *values = host_memory(items * A.count, sizeof *values),
         *b = host_memory(items * n, sizeof *b);
  const number *unit_b = sparse_times(&A, random_values(SPARGEL_F64, n));
  for (int64_t item = 0; item < items; item++) {
    double scale = 1 + 0.01 * (double)item / (double)items;
    for (int64_t k = 0; k < A.count; k++)
      values[item * A.count + k] = scale * ((const double *)desc.values)[k];
    for (int64_t i = 0; i < n; i++)
      b[item * n + i] = scale * creal(unit_b[i]);
  }
  desc.values = values;
  desc.batch = items;
  OK(spargel_matrix_create(context, &desc, matrix));
  OK(spargel_dense_create(
      context, SIZED(spargel_dense_desc, .rows = n, .cols = 1, .values = b, .batch = items), x));
  OK(spargel_factor_create(context, *matrix, NULL, factor));
  OK(spargel_factor_refactorize(*factor));
  OK(spargel_factor_solve(*factor, SPARGEL_OP_NONE, *x, *x, NULL));
  OK(spargel_dense_download(context, *x, b));
  for (int64_t item = 0; item < items; item++) {
    assert_true(relative_residual(&A, unit_b, decode(SPARGEL_F64, b + item * n, n)) <= 1e-12);
    assert_int_equal(describe_item(*factor, item).escalations,
                     describe_item(*factor, 0).escalations);
  }
}

/* A device without double precision takes this path whatever the flags. */
TEST(factor_collection_reaches_ten_digits_from_single_precision) {
  static const char *const names[] = {"hard/apache1", "hard/bratu3d", "epb3"};
  NEEDS_MATRICES(true);
  for (int i = 0; i < COUNT(names); i++) {
    problem given = {names[i], SPARGEL_MIXED_PRECISION, 1e-10};
    assert_int_equal(check_problem(given, SPARGEL_OK).factor_type, SPARGEL_F32);
  }
}
