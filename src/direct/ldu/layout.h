/* From an order of elimination to the fronts that a back end factorizes. */
#ifndef SPG_LDU_LAYOUT_H
#define SPG_LDU_LAYOUT_H

#include "backend/ldu_fronts.h"
#include "symbolic/supernodes.h"

/* Lays out a front for each supernode, in `pool`, with the storage that the context's back end
 * chooses. The layout's symmetry and type must be set, and the rest is filled in.
 *
 * Unless it is NULL, `places` has an element for each entry of A, in the order of A's columns
 * array. It receives the entry's place among the panels, or -1 for one above the diagonal of a
 * symmetric B.
 *
 * `by_column` is A's transpose, whose sources are places in that array; or NULL if the caller does
 * not have it. */
spargel_status spg_lay_out_fronts(spargel_context *context, spg_pool *pool, const spg_pattern *A,
                                  const spg_pattern *by_column, const spg_supernodes *supernodes,
                                  spg_ldu_layout *layout, int64_t *places);

/* The elements of one side of a front's panel. */
static inline int64_t spg_side_size(const spg_ldu_layout *layout, const spg_ldu_front *front) {
  return spg_strips_size(spg_padded_rows(front->size), layout->storage.tile, front->pivots);
}

/* Returns the number in B of one of a front's rows. */
static inline int32_t spg_front_row(const spg_ldu_layout *layout, const spg_ldu_front *front,
                                    int32_t row) {
  return row < front->pivots ? front->first_pivot + row
                             : layout->rows[front->first_row + row - front->pivots];
}

/* Returns the number within a front of one of its rows. */
static inline int32_t spg_find_front_row(const spg_ldu_layout *layout, const spg_ldu_front *front,
                                         int32_t row) {
  if (row - front->first_pivot < front->pivots)
    return row - front->first_pivot;
  const int32_t *rows = layout->rows + front->first_row;
  int32_t low = 0;
  for (int32_t length = front->size - front->pivots; length > 1; length -= length / 2)
    low += rows[low + length / 2] <= row ? length / 2 : 0;
  return front->pivots + low;
}

#endif
