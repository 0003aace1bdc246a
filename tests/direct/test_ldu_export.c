/* The export of factors, from panels that are filled here as ldu_fronts.h describes them. */
#include "core/arena.h"
#include "direct/ldu/export.h"

#include "fronts.h"

/* B = L D U. The sides are L and U^T, dense and by rows. */
typedef struct {
  spg_ldu_layout laid;
  number *sides[2], *pivots;
} dense_factors;

/* About a quarter of the places in the panels get an entry. */
static number *random_side(const spg_ldu_layout *laid) {
  int32_t n = laid->order;
  number *L = host_memory((int64_t)n * n, sizeof *L);
  for (const spg_ldu_front *front = laid->fronts; front < laid->fronts + laid->front_count; front++)
    for (int32_t j = 0, k = front->first_pivot; j < front->pivots; j++, k++)
      for (int32_t i = j; i < front->size; i++)
        if (i == j || random_below(4) == 0)
          L[spg_front_row(laid, front, i) * n + k] = i == j ? 1 : random_value(laid->type) / 4;
  for (int32_t k = 0; laid->pairs && k < n; k++)
    if (laid->pairs[k]) {
      L[k * n + k] = random_value(laid->type) / 2;
      L[k * n + k + 1] = L[(k + 1) * n + k] = 1;
      L[(k + 1) * n + k + 1] = random_below(2) ? 0 : random_value(laid->type) / 2;
    }
  return L;
}

/* Gauss-Jordan elimination. Only a pair's rows need to be swapped. */
static number *inverse_of(number *tile, int32_t size) {
  number *inverse = host_memory((int64_t)size * size, sizeof *inverse);
  for (int32_t k = 0; k < size; k++)
    inverse[k * size + k] = 1;
  for (int32_t k = 0; k < size; k++) {
    int32_t from = k + (k + 1 < size && tile[k * size + k + 1] != 0);
    number pivot = tile[from * size + k];
    for (int32_t j = 0; j < 2 * size; j++) {
      number *column = j < size ? tile + j : inverse + j - size, moved = column[from * size];
      column[from * size] = column[k * size];
      column[k * size] = moved / pivot;
    }
    for (int32_t i = 0; i < size; i++) {
      number multiplier = i == k ? 0 : tile[i * size + k];
      for (int32_t j = 0; j < size; j++) {
        tile[i * size + j] -= multiplier * tile[k * size + j];
        inverse[i * size + j] -= multiplier * inverse[k * size + j];
      }
    }
  }
  return inverse;
}

static void store_strip(const dense_factors *F, const spg_ldu_front *front, int side, int32_t top,
                        number *panels) {
  const spg_ldu_layout *laid = &F->laid;
  int32_t size = (int32_t)spg_min(laid->storage.tile, front->size - top);
  int32_t width = (int32_t)spg_min(size, front->pivots - top);
  const number *columns = F->sides[side] + front->first_pivot + top;
  number *tile = host_memory((int64_t)size * size, sizeof *tile);
  for (int32_t i = 0; i < size; i++)
    for (int32_t j = 0; j < size; j++)
      tile[i * size + j] =
          j < width ? columns[spg_front_row(laid, front, top + i) * laid->order + j] : i == j;
  if (laid->storage.inverts)
    tile = inverse_of(tile, size);
  for (int32_t j = 0; j < width; j++) {
    number *column = panels + counted_place(laid, front, side, top, top + j);
    for (int32_t i = 0; top + i < front->size; i++)
      column[i] = i < size ? tile[i * size + j]
                           : columns[spg_front_row(laid, front, top + i) * laid->order + j];
  }
}

static spg_array on_device(spg_arena *arena, spargel_type type, const number *values,
                           int64_t count) {
  spg_array array;
  OK(spg_arena_alloc(arena, type, count, &array));
  OK(spg_upload(context, array, encode(type, values, count)));
  return array;
}

static spg_array stored_panels(spg_arena *arena, const dense_factors *F) {
  const spg_ldu_layout *laid = &F->laid;
  number *panels = host_memory(laid->factor_size, sizeof *panels);
  for (const spg_ldu_front *front = laid->fronts; front < laid->fronts + laid->front_count; front++)
    for (int side = 0; side < spg_side_count(laid->symmetry); side++)
      for (int32_t top = 0; top < front->pivots; top += laid->storage.tile)
        store_strip(F, front, side, top, panels);
  return on_device(arena, laid->type, panels, laid->factor_size);
}

static void choose_factors(dense_factors *F) {
  int32_t n = F->laid.order;
  bool is_hermitian = F->laid.symmetry == SPG_LDU_HERMITIAN;
  F->sides[0] = random_side(&F->laid);
  F->sides[1] = random_side(&F->laid);
  for (int32_t k = 0; F->laid.symmetry != SPG_LDU_UNSYMMETRIC && k < n * n; k++)
    F->sides[1][k] = is_hermitian ? conj(F->sides[0][k]) : F->sides[0][k];
  F->pivots = random_values(F->laid.type, n);
  for (int32_t k = 0; is_hermitian && k < n; k++)
    F->pivots[k] = creal(F->pivots[k]);
}

/* Checks that it is sorted, stores no zero and has the shape of L (-1), D (0) or U (1). */
static number *checked_factor(const spargel_matrix *matrix, int shape, const bool *pairs) {
  model entries = download_matrix(matrix);
  for (int64_t k = 0; k < entries.count; k++) {
    int64_t i = entries.row[k], j = entries.column[k];
    bool is_in_pair = llabs(i - j) == 1 && pairs && pairs[spg_min(i, j)];
    assert_true(k == 0 || i > entries.row[k - 1] || j > entries.column[k - 1]);
    assert_true(entries.value[k] != 0);
    assert_true(i == j || (shape ? (j - i) * shape > 0 && !is_in_pair : is_in_pair));
  }
  number *dense = dense_form(&entries);
  for (int64_t i = 0; shape && i < entries.rows; i++)
    assert_true(dense[i * entries.rows + i] == 1);
  return dense;
}

static void check_product(const dense_factors *F, const spg_ldu_source *source, const number *L,
                          const number *D, const number *U) {
  int32_t n = F->laid.order;
  for (int32_t i = 0; i < n; i++)
    for (int32_t j = 0; j < n; j++) {
      number expected = 0, found = 0;
      for (int32_t k = 0; k <= spg_min(spg_min(i, j) + 1, n - 1); k++) {
        expected += F->sides[0][i * n + k] * F->pivots[k] * F->sides[1][j * n + k];
        for (int32_t m = k - (k > 0); m <= k + (k + 1 < n); m++)
          found += L[i * n + k] * D[k * n + m] * U[m * n + j];
      }
      int exponent = source->scaling->rows[source->supernodes->rows[i]] +
                     source->scaling->columns[source->supernodes->columns[j]];
      assert_true(cabs(found * ldexp(1, -exponent) - expected) < 200 * epsilon_of(F->laid.type));
    }
}

static int32_t *random_exponents(int32_t count) {
  int32_t *exponents = host_memory(count, sizeof *exponents);
  for (int32_t k = 0; k < count; k++)
    exponents[k] = (int32_t)random_below(21) - 10;
  return exponents;
}

TEST(exported_factors_multiply_to_the_unscaled_matrix) {
  int64_t entries = 0, spurious = 0;
  for (int trial = 0; trial < random_trials(96); trial++) {
    int32_t n = trial < 2 ? trial : (int32_t)random_below(130);
    model structure = random_structure(n);
    spg_pattern A = pattern_of(&structure);
    dense_factors F = {{(spg_ldu_symmetry)(trial % 3), value_types[trial % 4]}};
    bool is_symmetric = F.laid.symmetry != SPG_LDU_UNSYMMETRIC;
    spg_supernode_options options = {SPARGEL_ORDERING_GIVEN, shuffled_order(n)};
    options.matched_rows = is_symmetric ? NULL : shuffled_order(n);
    options.partners = is_symmetric && random_below(2) ? random_partners(n) : NULL;
    spargel_context *stand_in = random_stand_in();
    spg_pool pool = {0};
    spg_supernodes found;
    OK(spg_find_supernodes(stand_in, &pool, &A, &options, &found, &(spg_fill){0}));
    OK(spg_lay_out_fronts(stand_in, &pool, &A, NULL, &found, &F.laid, NULL));
    choose_factors(&F);
    spg_scaling scaling = {random_exponents(n)};
    scaling.columns = is_symmetric ? scaling.rows : random_exponents(n);
    spg_arena arena = {context};
    spg_ldu_source source = {&F.laid,
                             &found,
                             &scaling,
                             stored_panels(&arena, &F),
                             on_device(&arena, F.laid.type, F.pivots, n),
                             context};
    spargel_type type = trial % 5 ? F.laid.type : spg_double_type(F.laid.type);
    spargel_matrix **lower = new_matrix(), **diagonal = new_matrix(), **upper = new_matrix();
    OK(spg_export_ldu(context, &source, type, lower, diagonal, NULL));
    OK(spg_export_ldu(context, &source, type, NULL, NULL, upper));
    assert_int_equal(describe(*lower).value_type, type);
    number *L = checked_factor(*lower, -1, F.laid.pairs);
    check_product(&F, &source, L, checked_factor(*diagonal, 0, F.laid.pairs),
                  checked_factor(*upper, 1, F.laid.pairs));
    for (int32_t k = 0; !F.laid.pairs && k < n * n; k++) {
      entries += F.sides[0][k] != 0;
      spurious += F.sides[0][k] == 0 && L[k] != 0;
    }
    spg_arena_free(&arena);
    spg_pool_free(&pool);
    release_all();
  }
  assert_true(spurious <= entries / 100); /* the inverse of a tile's inverse keeps its zeros */
}
