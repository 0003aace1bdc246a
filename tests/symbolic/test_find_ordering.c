/* The public orderings, against a symbolic elimination of the dense pattern. */
#include "fronts.h"
#include "qr.h"

/* The lower triangle of A + A^T or of A^H A, in a new order, column-major. */
static bool *ordered_pattern(const model *A, const int64_t *order, bool by_columns) {
  int64_t n = A->cols, *places = host_memory(n, sizeof *places);
  bool *L = host_memory(n * n, sizeof *L), *is_listed = host_memory(n, sizeof *is_listed);
  for (int64_t k = 0; k < n; k++) {
    assert_in_range(order[k], 0, n - 1);
    assert_false(is_listed[order[k]]);
    is_listed[order[k]] = true;
    places[order[k]] = k;
  }
  for (int64_t k = 0; k < A->count; k++)
    for (int64_t l = 0; l < (by_columns ? A->count : 1); l++) {
      int64_t i = places[A->column[k]], j = places[by_columns ? A->column[l] : A->row[k]];
      L[spg_min(i, j) * n + spg_max(i, j)] |= !by_columns || A->row[k] == A->row[l];
    }
  return L;
}

static void check_prediction(bool *L, int64_t n, const spargel_ordering_info *info) {
  int64_t bandwidth = 0, entries = 0, flops = 0;
  for (int64_t k = 0; k < n * n; k++)
    bandwidth = spg_max(bandwidth, L[k] ? k % n - k / n : 0);
  for (int64_t k = 0; k < n; k++) {
    int64_t length = 1;
    for (int64_t j = k + 1; j < n; j++) {
      length += L[k * n + j];
      for (int64_t i = j + 1; L[k * n + j] && i < n; i++)
        L[j * n + i] |= L[k * n + i];
    }
    entries += length;
    flops += length * length;
  }
  assert_int_equal(info->bandwidth, bandwidth);
  assert_int_equal(info->entries, entries);
  assert_true(info->flops == (double)flops);
}

TEST(every_ordering_of_every_format_predicts_its_band_and_factor) {
  for (int trial = 0; trial < random_trials(160); trial++) {
    int32_t n = trial < 16 ? trial / 8 : 2 + (int32_t)random_below(70);
    layout how = any_layout();
    model given = trial % 3 || n < 2 ? random_structure(n)
                                     : random_model(SPARGEL_F32, 1 + random_below(90), n, 2L * n);
    model A = stored_form(&given, how);
    spargel_ordering_options *options = SIZED(spargel_ordering_options, .ordering = trial % 8,
                                              .flags = random_below(3) ? 0 : SPARGEL_COLUMNS_ALONE);
    if (options->ordering == SPARGEL_ORDERING_GIVEN)
      options->permutation = random_permutation(n);
    int64_t *order = host_memory(n, sizeof *order);
    spargel_ordering_info info = {.size = sizeof info};
    OK(spargel_find_ordering(context, wrap_model(&given, how), options, order, &info));
    assert_int_equal(info.by_columns,
                     A.rows != n || options->flags || options->ordering == SPARGEL_ORDERING_COLAMD);
    assert_true(options->ordering ? info.ordering == options->ordering : info.ordering != 0);
    for (int32_t k = 0; spg_is_prescribed(info.ordering) && k < n; k++)
      assert_int_equal(order[k], options->permutation ? options->permutation[k] : k);
    check_prediction(ordered_pattern(&A, order, info.by_columns), n, &info);
    release_all();
  }
}

TEST(a_refused_ordering_names_its_fault_and_writes_nothing) {
  model entries = random_structure(3);
  spargel_matrix *A = wrap_model(&entries, csr_of(SPARGEL_F32));
  int64_t order[] = {7, 7, 7};
  FAILS(spargel_find_ordering(context, NULL, NULL, order, NULL), SPARGEL_INVALID_ARGUMENT,
        "A is NULL");
  FAILS(spargel_find_ordering(context, A, NULL, NULL, NULL), SPARGEL_INVALID_ARGUMENT,
        "permutation is NULL");
  FAILS(spargel_find_ordering(context, A, NULL, order, &(spargel_ordering_info){0}),
        SPARGEL_INVALID_ARGUMENT, "info");
  const struct {
    spargel_ordering_options *options;
    const char *fault;
  } cases[] = {{SIZED(spargel_ordering_options, .ordering = 99), "ordering is 99"},
               {SIZED(spargel_ordering_options, .flags = 2), "flags"},
               {SIZED(spargel_ordering_options, .ordering = SPARGEL_ORDERING_GIVEN), "is NULL"},
               {SIZED(spargel_ordering_options, .permutation = order), "permutation[0] is 7"}};
  for (int k = 0; k < COUNT(cases); k++)
    FAILS(spargel_find_ordering(context, A, cases[k].options, order, NULL),
          SPARGEL_INVALID_ARGUMENT, cases[k].fault);
  assert_true(order[0] == 7 && order[1] == 7 && order[2] == 7);
}

/* A complete tree whose nodes have two unknowns each. Some order adds no fill to it. */
static model tree_of_blocks(int32_t nodes, int32_t children) {
  model A = new_model(2L * nodes, 2L * nodes, 6L * nodes);
  for (int32_t v = 0; v < 2 * nodes; v++) {
    add_entry(&A, v, v ^ 1, 1);
    for (int32_t k = 0; v >= 2 && k < 2; k++)
      add_entry(&A, v, (v / 2 - 1) / children * 2 + k, 1);
  }
  return A;
}

static model ring_with_shortcuts(int32_t vertices, int32_t shortcuts) {
  enum { WIDTH = 3 };
  model A = new_model(vertices, vertices, (int64_t)WIDTH * vertices + shortcuts);
  for (int32_t v = 0; v < vertices; v++)
    for (int32_t step = 1; step <= WIDTH; step++)
      add_entry(&A, v, (v + step) % vertices, 1);
  for (int32_t k = 0; k < shortcuts; k++)
    add_entry(&A, random_below(vertices), random_below(vertices), 1);
  return A;
}

static spargel_ordering_info ordered_by(const model *A, spargel_ordering ordering) {
  spargel_ordering_info info = {.size = sizeof info};
  OK(spargel_find_ordering(context, wrap_model(A, csr_of(SPARGEL_F32)),
                           SIZED(spargel_ordering_options, .ordering = ordering),
                           host_memory(A->cols, sizeof(int64_t)), &info));
  return info;
}

TEST(trees_of_blocks_and_rings_with_shortcuts_are_not_taken_for_meshes) {
  if (backend != SPARGEL_BACKEND_CPU)
    SKIP("a GPU may prefer a shallower tree to less fill");
  for (int32_t children = 2; children <= 3; children++) {
    model tree = tree_of_blocks(30000, children);
    assert_int_equal(ordered_by(&tree, SPARGEL_ORDERING_AUTO).entries, 3 + 7 * (30000 - 1));
  }
  model ring = ring_with_shortcuts(100000, 3000);
  assert_true(ordered_by(&ring, SPARGEL_ORDERING_AUTO).entries <
              ordered_by(&ring, SPARGEL_ORDERING_METIS).entries * 6 / 5);
}

/* Each run of vertices begins with its hubs, which all the others join. The edges are entries or
 * rows. */
static model edges_to_hubs(int32_t runs, int32_t length, int32_t hubs, bool as_rows) {
  int64_t vertices = (int64_t)runs * length, edges = (int64_t)runs * (length - hubs) * hubs;
  model A = new_model(as_rows ? edges : vertices, vertices, 2 * edges);
  for (int64_t v = 0, edge = 0; v < vertices; v++)
    for (int32_t hub = 0; v % length >= hubs && hub < hubs; hub++, edge++) {
      add_entry(&A, as_rows ? edge : v, v - v % length + hub, 1);
      if (as_rows)
        add_entry(&A, edge, v, 1);
    }
  return A;
}

/* The hubs are just too small to be dense. Ordered last, two leave 3 entries a column. */
TEST(hubs_that_slow_minimum_degree_are_dissected_unless_that_fills) {
  enum { RUNS = 30, LENGTH = 2000, VERTICES = RUNS * LENGTH };
  for (int as_rows = 0; as_rows < 2; as_rows++) {
    model stars = edges_to_hubs(RUNS, LENGTH, 1, as_rows);
    spargel_ordering_info found = ordered_by(&stars, SPARGEL_ORDERING_AUTO);
    assert_int_equal(found.ordering, SPARGEL_ORDERING_DISSECTION);
    assert_int_equal(found.entries, 2 * VERTICES - RUNS);
    model pairs = edges_to_hubs(RUNS, LENGTH, 2, as_rows);
    assert_in_range(ordered_by(&pairs, SPARGEL_ORDERING_AUTO).entries, 0, 3 * VERTICES);
  }
}
