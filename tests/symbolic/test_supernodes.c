/* Supernodes and their layout, against a symbolic elimination of the dense pattern. */
#include "fronts.h"

static const spargel_ordering orderings[] = {SPARGEL_ORDERING_DISSECTION, SPARGEL_ORDERING_RCM,
                                             SPARGEL_ORDERING_AUTO,       SPARGEL_ORDERING_AMD,
                                             SPARGEL_ORDERING_COLAMD,     SPARGEL_ORDERING_METIS,
                                             SPARGEL_ORDERING_NATURAL,    SPARGEL_ORDERING_GIVEN};

static int32_t *inverse_of(const int32_t *order, int32_t count) {
  int32_t *places = host_memory(count, sizeof *places);
  spg_fill_ints(places, count, -1);
  for (int32_t k = 0; k < count; k++) {
    assert_in_range(order[k], 0, count - 1);
    assert_int_equal(places[order[k]], -1);
    places[order[k]] = k;
  }
  return places;
}

/* Element j * order + i says whether B or its transpose has an entry at row i of column j. */
static bool *permuted_pattern(const spg_pattern *A, const spg_supernodes *found, bool mirrored) {
  int32_t n = A->rows, *rows = inverse_of(found->rows, n), *columns = inverse_of(found->columns, n);
  bool *B = host_memory((int64_t)n * n, sizeof *B);
  for (int32_t i = 0; i < n; i++)
    for (int32_t k = A->offsets[i]; k < A->offsets[i + 1]; k++) {
      B[columns[A->columns[k]] * n + rows[i]] = true;
      B[rows[i] * n + columns[A->columns[k]]] |= mirrored;
    }
  return B;
}

/* A pair's columns get the same rows. */
static void eliminate(bool *L, int32_t n, const bool *pairs) {
  for (int32_t k = 0; k < n; k++) {
    for (int32_t i = k + 1; pairs && pairs[k] && i < n; i++)
      L[k * n + i] |= L[(k + 1) * n + i] || i == k + 1;
    for (int32_t j = k + 1; j < n; j++)
      for (int32_t i = j + 1; L[k * n + j] && i < n; i++)
        L[j * n + i] |= L[k * n + i];
  }
}

static void check_fill(const bool *L, int32_t n, const spg_fill *fill) {
  int64_t entries = n, multiplications = 0;
  for (int32_t j = 0; j < n; j++) {
    int64_t below = 0;
    for (int32_t i = j + 1; i < n; i++)
      below += L[j * n + i];
    entries += below;
    multiplications += below + below * (below + 1) / 2;
  }
  assert_int_equal(fill->entries, entries);
  assert_true(fill->multiplications == (double)multiplications);
}

static void check_tree(const spg_supernodes *found, const bool *L) {
  int32_t n = found->order, *lowest = host_memory(found->count, sizeof *lowest);
  int32_t *sizes = host_memory(found->count, sizeof *sizes);
  assert_int_equal(found->firsts[0], 0);
  assert_int_equal(found->firsts[found->count], n);
  for (int32_t s = 0; s < found->count; s++)
    lowest[s] = s;
  for (int32_t s = 0; s < found->count; s++) {
    int32_t parent = found->parents[s];
    assert_true(found->firsts[s] < found->firsts[s + 1]);
    assert_int_equal(++sizes[s], s - lowest[s] + 1);
    if (parent >= 0) {
      assert_in_range(parent, s + 1, found->count - 1);
      sizes[parent] += sizes[s];
      lowest[parent] = (int32_t)spg_min(lowest[parent], lowest[s]);
    }
    for (int32_t i = found->firsts[s]; i < found->firsts[s + 1]; i++)
      for (int32_t j = 0; j < found->firsts[lowest[s]]; j++)
        assert_false(L[j * n + i]);
  }
}

static void check_pivots(const spg_supernodes *found, const spg_supernode_options *options) {
  for (int32_t s = 0; s < found->count; s++)
    for (int32_t k = found->firsts[s]; k < found->firsts[s + 1]; k++) {
      int32_t column = found->columns[k];
      int32_t partner = options->partners ? options->partners[column] : -1;
      assert_int_equal(found->rows[k], spg_through(options->matched_rows, column));
      assert_int_equal(found->pairs && found->pairs[k], partner >= 0);
      if (partner < 0)
        continue;
      k++;
      assert_true(k < found->firsts[s + 1] && (k - found->firsts[s]) % 32 != 0);
      assert_int_equal(found->columns[k], partner);
      assert_false(found->pairs[k]);
    }
}

static void check_stages(const spg_ldu_layout *laid) {
  assert_int_equal(laid->stage_starts[0], 0);
  assert_int_equal(laid->stage_starts[laid->stage_count], laid->front_count);
  int32_t children = 0;
  for (int32_t stage = 0; stage < laid->stage_count; stage++) {
    const int32_t *start = &laid->stage_starts[stage];
    assert_true(start[0] < start[1]);
    for (int32_t f = start[0]; f < start[1]; f++) {
      const spg_ldu_front *front = &laid->fronts[f];
      if (stage + 1 < laid->stage_count)
        assert_in_range(front->parent, start[1], start[2] - 1);
      else
        assert_int_equal(front->parent, -1);
      assert_int_equal(front->first_child, children);
      for (int32_t c = 0; c < front->child_count; c++)
        assert_int_equal(laid->fronts[children++].parent, f);
    }
    assert_int_equal(children, start[0]);
  }
}

/* A front has exactly the rows of its pivots' entries and of its children. Each front's rows are
 * added to B in its parent's first column. */
static void check_rows(const spg_ldu_layout *laid, const spg_ldu_front *front, bool *B) {
  int32_t n = laid->order, local = front->pivots, end = front->first_pivot + front->pivots;
  for (int32_t i = end; i < n; i++) {
    bool is_needed = false;
    for (int32_t j = front->first_pivot; j < end; j++)
      is_needed |= B[j * n + i];
    if (!is_needed)
      continue;
    assert_true(local < front->size && front->parent >= 0);
    const spg_ldu_front *parent = &laid->fronts[front->parent];
    int32_t relative = laid->relatives[front->first_row + local - front->pivots];
    assert_in_range(relative, 0, parent->size - 1);
    assert_int_equal(spg_front_row(laid, front, local++), i);
    assert_int_equal(spg_front_row(laid, parent, relative), i);
    B[parent->first_pivot * n + i] = true;
  }
  assert_int_equal(local, front->size);
}

static void check_places(const spg_pattern *A, const spg_supernodes *found,
                         const spg_ldu_layout *laid, const int32_t *owners, const int64_t *places) {
  int32_t n = A->rows, *rows = inverse_of(found->rows, n), *columns = inverse_of(found->columns, n);
  for (int32_t i = 0; i < n; i++)
    for (int32_t k = A->offsets[i]; k < A->offsets[i + 1]; k++) {
      int32_t row = rows[i], column = columns[A->columns[k]], local = 0;
      if (row < column && laid->symmetry != SPG_LDU_UNSYMMETRIC) {
        assert_int_equal(places[k], -1);
        continue;
      }
      int32_t pivot = (int32_t)spg_min(row, column);
      const spg_ldu_front *front = &laid->fronts[owners[pivot]];
      while (spg_front_row(laid, front, local) != spg_max(row, column))
        local++;
      assert_int_equal(places[k],
                       counted_place(laid, front, row < column, local, pivot - front->first_pivot));
    }
}

/* Returns the number of fronts. */
static int32_t check_layout(spargel_context *stand_in, const spg_pattern *A,
                            const spg_supernodes *found) {
  spg_pool pool = {0};
  spg_ldu_layout laid = {(spg_ldu_symmetry)random_below(3), SPARGEL_F64};
  int64_t *places = host_memory(spg_entry_count(A), sizeof *places), panel = 0, rows = 0;
  OK(spg_lay_out_fronts(stand_in, &pool, A, NULL, found, &laid, places));
  check_stages(&laid);
  bool *B = permuted_pattern(A, found, laid.symmetry == SPG_LDU_UNSYMMETRIC);
  int32_t *owners = host_memory(A->rows, sizeof *owners), pivots = 0;
  for (int32_t f = 0; f < laid.front_count; f++) {
    const spg_ldu_front *front = &laid.fronts[f];
    assert_true(front->panel == panel && front->first_row == rows);
    check_rows(&laid, front, B);
    for (int32_t j = 0, k = front->first_pivot; j < front->pivots; j++, k++) {
      bool is_pair = laid.pairs && laid.pairs[k];
      assert_int_equal(is_pair, found->pairs && found->pairs[k]);
      assert_false(is_pair && (j % 32 == 31 || j + 1 == front->pivots));
      owners[k] = f;
    }
    panel = counted_place(&laid, front, spg_side_count(laid.symmetry), 0, 0);
    rows += front->size - front->pivots;
    pivots += front->pivots;
  }
  assert_true(laid.factor_size == panel && laid.row_count == rows && pivots == A->rows);
  check_places(A, found, &laid, owners, places);
  spg_pool_free(&pool);
  return laid.front_count;
}

TEST(supernodes_and_layouts_match_a_dense_symbolic_elimination) {
  for (int trial = 0; trial < random_trials(600); trial++) {
    int32_t n = trial < 6 ? trial / 2 : (int32_t)random_below(trial % 5 ? 200 : 32);
    model entries = random_structure(n);
    spg_pattern A = pattern_of(&entries);
    spg_supernode_options options = {orderings[trial % COUNT(orderings)]};
    if (options.ordering == SPARGEL_ORDERING_GIVEN)
      options.given = shuffled_order(n);
    int64_t pivoting = random_below(3);
    options.matched_rows = pivoting == 1 ? shuffled_order(n) : NULL;
    options.partners = pivoting == 2 ? random_partners(n) : NULL;
    snprintf(case_in_hand, sizeof case_in_hand, "trial %d", trial);
    spargel_context *stand_in = random_stand_in();
    spg_pool pool = {0};
    spg_supernodes found;
    spg_fill fill;
    OK(spg_find_supernodes(stand_in, &pool, &A, &options, &found, &fill));
    bool is_colamd = options.ordering == SPARGEL_ORDERING_COLAMD;
    assert_int_not_equal(fill.ordering, SPARGEL_ORDERING_AUTO);
    if (options.ordering != SPARGEL_ORDERING_AUTO)
      assert_int_equal(fill.ordering, is_colamd ? SPARGEL_ORDERING_AMD : options.ordering);
    bool *L = permuted_pattern(&A, &found, true);
    eliminate(L, n, found.pairs);
    check_tree(&found, L);
    check_pivots(&found, &options);
    if (!found.pairs || n <= 32) /* keeping a pair within a tile may reorder a supernode */
      check_fill(L, n, &fill);
    assert_int_equal(check_layout(stand_in, &A, &found), found.count);
    spg_pool_free(&pool);
    release_all();
  }
  case_in_hand[0] = 0;
}

/* As a search for pivots might leave them. */
TEST(a_layout_splits_supernodes_whose_pairs_straddle_a_tile) {
  int splits = 0;
  for (int trial = 0; trial < random_trials(160); trial++) {
    int32_t n = 40 + (int32_t)random_below(160);
    model entries = random_structure(n);
    spg_pattern A = pattern_of(&entries);
    spargel_context *stand_in = random_stand_in();
    spg_pool pool = {0};
    spg_supernodes found;
    OK(spg_find_supernodes(stand_in, &pool, &A,
                           &(spg_supernode_options){SPARGEL_ORDERING_GIVEN, shuffled_order(n)},
                           &found, &(spg_fill){0}));
    found.pairs = host_memory(n, sizeof *found.pairs);
    for (int32_t s = 0; s < found.count; s++)
      for (int32_t k = found.firsts[s]; k + 1 < found.firsts[s + 1]; k++) {
        int32_t other = k + (int32_t)random_below(found.firsts[s + 1] - k), row = found.rows[other];
        found.rows[other] = found.rows[k];
        found.rows[k] = row;
        if (random_below(3))
          found.pairs[k++] = true;
      }
    splits += check_layout(stand_in, &A, &found) - found.count;
    spg_pool_free(&pool);
    release_all();
  }
  assert_true(splits > 0);
}
