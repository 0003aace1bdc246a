/* Fills in the triangle that a file with a symmetry leaves out. */
#include <stdlib.h>

#include "core/host.h"
#include "io/market.h"

/* The lower triangle is listed column by column, without its diagonal if skew-symmetric. */
static spargel_status expand_array(const spg_market_header *header, spg_triplets *triplets) {
  int64_t n = header->rows, k = 0;
  void *full = spg_host_alloc(n * n, spargel_type_size(triplets->value_type));
  if (!full)
    return SPARGEL_OUT_OF_MEMORY;
  for (int64_t column = 0; column < n; column++)
    for (int64_t row = column + (header->symmetry == SPARGEL_FILE_SKEW); row < n; row++) {
      spg_complex value = spg_triplet_value(triplets, k++);
      spg_set_value(full, triplets->value_type, row * n + column,
                    spg_mirror_of(header->symmetry, header->parts == 2, value));
      spg_set_value(full, triplets->value_type, column * n + row, value);
    }
  free(triplets->values);
  triplets->values = full;
  triplets->count = triplets->capacity = n * n;
  return SPARGEL_OK;
}

typedef struct {
  int64_t row, column;
} place;

static int compare_places(const void *left, const void *right) {
  const place *a = left, *b = right;
  return spg_compare_places(a->row, a->column, b->row, b->column);
}

/* Entries may lie in either triangle. But if both (i, j) and (j, i) are given, the writer may have
 * meant one value or their sum. */
static spargel_status refuse_mirrored_pairs(const spg_triplets *triplets, int64_t upper_count) {
  place *mirrors = spg_host_alloc(upper_count, sizeof *mirrors), *found = NULL, *next = mirrors;
  if (!mirrors)
    return SPARGEL_OUT_OF_MEMORY;
  for (int64_t k = 0; k < triplets->count; k++)
    if (spg_triplet_row(triplets, k) < spg_triplet_column(triplets, k))
      *next++ = (place){spg_triplet_column(triplets, k), spg_triplet_row(triplets, k)};
  qsort(mirrors, (size_t)upper_count, sizeof *mirrors, compare_places);
  place entry = {0, 0};
  for (int64_t k = 0; k < triplets->count && !found; k++) {
    entry = (place){spg_triplet_row(triplets, k), spg_triplet_column(triplets, k)};
    found = bsearch(&entry, mirrors, (size_t)upper_count, sizeof *mirrors, compare_places);
  }
  bool clash = found != NULL;
  free(mirrors);
  if (clash)
    return SPG_FAIL(SPARGEL_BAD_FILE,
                    "the banner promises one triangle, but the file has both (%" PRId64 ", %" PRId64
                    ") and (%" PRId64 ", %" PRId64 "); if it lists the whole matrix, the banner "
                    "should say \"general\"",
                    entry.row + 1, entry.column + 1, entry.column + 1, entry.row + 1);
  return SPARGEL_OK;
}

static spargel_status expand_entries(const spg_market_header *header, spg_triplets *triplets) {
  int64_t given = triplets->count, upper = 0, lower = 0;
  for (int64_t k = 0; k < given; k++) {
    upper += spg_triplet_row(triplets, k) < spg_triplet_column(triplets, k);
    lower += spg_triplet_row(triplets, k) > spg_triplet_column(triplets, k);
  }
  if (upper > 0 && lower > 0)
    SPG_TRY(refuse_mirrored_pairs(triplets, upper));
  SPG_TRY(spg_triplets_reserve(triplets, given + upper + lower));
  spg_triplets all = *triplets; /* no store can change a copy, so its fields stay in registers */
  for (int64_t k = 0; k < given; k++) {
    int64_t i = spg_triplet_row(&all, k), j = spg_triplet_column(&all, k);
    if (i == j)
      continue;
    spg_set_index(all.row_indices, all.index_type, all.count, j);
    spg_set_index(all.column_indices, all.index_type, all.count, i);
    if (header->symmetry == SPARGEL_FILE_SYMMETRIC && all.value_type == SPARGEL_F64)
      ((double *)all.values)[all.count] = ((const double *)all.values)[k];
    else
      spg_set_value(
          all.values, all.value_type, all.count,
          spg_mirror_of(header->symmetry, header->parts == 2, spg_triplet_value(&all, k)));
    all.count++;
  }
  triplets->count = all.count;
  return SPARGEL_OK;
}

spargel_status spg_expand_symmetry(const spg_market_header *header, spg_triplets *triplets) {
  if (header->symmetry == SPARGEL_FILE_GENERAL)
    return SPARGEL_OK;
  return triplets->is_dense ? expand_array(header, triplets) : expand_entries(header, triplets);
}
