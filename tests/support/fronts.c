#include "backend/backend.h"
#include "backend/traits.h"

#include "fronts.h"
#include "qr.h"

static spg_ldu_storage stand_in_storage;

static spg_ldu_storage give_storage(const spargel_context *asked, spargel_type type,
                                    int32_t largest) {
  return stand_in_storage;
}

spargel_context *stand_in_context(int32_t tile, int32_t most_children, spg_ldu_storage storage) {
  static const spg_ldu_ops ops = {.storage = give_storage};
  static spg_device_traits traits;
  static spg_backend table;
  static spargel_context stand_in;
  stand_in_storage = storage;
  traits = *context->traits;
  if (tile)
    traits.fronts = (spg_front_traits){5e-14, 2e-11, 2e-8, 2e-5, 2e-7, 20, tile, most_children};
  table = *context->backend;
  table.ldu = &ops;
  stand_in = *context;
  stand_in.backend = &table;
  stand_in.traits = &traits;
  return &stand_in;
}

spargel_context *random_stand_in(void) {
  const int32_t tiles[] = {0, 0, 4, 8, 64};
  int32_t tile = tiles[random_below(COUNT(tiles))], most_children = 2 * (int32_t)random_below(3);
  spg_ldu_storage storage = {.tile = 32 << random_below(2)};
  storage.inverts = random_below(2);
  return stand_in_context(tile, most_children, storage);
}

static int compare_keys(const void *a, const void *b) {
  int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
  return (first > second) - (first < second);
}

spg_pattern pattern_of(const model *A) {
  spg_pattern pattern = {(int32_t)A->rows, (int32_t)A->cols};
  pattern.offsets = host_memory(A->rows + 1, sizeof(int32_t));
  pattern.columns = host_memory(A->count, sizeof(int32_t));
  int64_t *keys = host_memory(A->count, sizeof *keys);
  for (int64_t k = 0; k < A->count; k++)
    keys[k] = A->row[k] * A->cols + A->column[k];
  qsort(keys, (size_t)A->count, sizeof *keys, compare_keys);
  for (int64_t k = 0, kept = 0; k < A->count; k++)
    if (k == 0 || keys[k] != keys[k - 1]) {
      pattern.columns[kept++] = (int32_t)(keys[k] % A->cols);
      pattern.offsets[keys[k] / A->cols + 1]++;
    }
  for (int32_t i = 0; i < pattern.rows; i++)
    pattern.offsets[i + 1] += pattern.offsets[i];
  return pattern;
}

model random_structure(int32_t order) {
  enum { BAND, GRID, FOREST, SCATTERED, KINDS };
  int64_t kind = random_below(KINDS), width = 1 + random_below(12);
  int64_t full = random_below(2) ? 0 : random_below(random_below(3) ? 4 : 12);
  model A = new_model(order, order, 30 * (int64_t)order);
  for (int32_t i = 0; i < order; i++) {
    if (random_below(8))
      add_entry(&A, i, i, 1);
    for (int64_t step = 1; step <= width && step <= i; step++)
      if (kind == BAND || (kind == GRID && (step == 1 || step == width)))
        add_entry(&A, i, i - step, 1);
    if (kind == FOREST && i > 0 && random_below(4))
      add_entry(&A, random_below(width > 6 ? i : 1 + i / 40), i, 1);
    for (int64_t k = 0; kind == SCATTERED && k < width / 4; k++)
      add_entry(&A, i, random_below(order), 1);
    for (int64_t k = 0; k < full; k++)
      add_entry(&A, k * order / 12, i, 1);
  }
  return A;
}

int32_t *shuffled_order(int32_t count) {
  int32_t *order = host_memory(count, sizeof *order);
  const int64_t *wide = random_permutation(count);
  for (int32_t i = 0; i < count; i++)
    order[i] = (int32_t)wide[i];
  return order;
}

int32_t *random_partners(int32_t count) {
  int32_t *order = shuffled_order(count), *partners = host_memory(count, sizeof *partners);
  spg_fill_ints(partners, count, -1);
  for (int32_t k = 0; k + 1 < count; k += 2)
    if (random_below(2)) {
      partners[order[k]] = order[k + 1];
      partners[order[k + 1]] = order[k];
    }
  return partners;
}

int64_t counted_place(const spg_ldu_layout *fronts, const spg_ldu_front *front, int side,
                      int32_t row, int32_t column) {
  int32_t tile = fronts->storage.tile, padded = (front->size + 3) / 4 * 4;
  int64_t place = front->panel + row - column / tile * tile;
  for (int32_t j = 0; j < front->pivots; j++)
    place += (int64_t)(side + (j < column)) * (padded - j / tile * tile);
  return place;
}
