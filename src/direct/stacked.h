/* A batch of matrices with one pattern is treated as one block diagonal matrix, so that it takes as
 * few launches as a single one. Here are its index arrays, and the vectors that go with it. */
#ifndef SPG_DIRECT_STACKED_H
#define SPG_DIRECT_STACKED_H

#include "backend/primitives.h"

/* Each item's indices are those of the item before plus `step`, but a negative one stays. */
typedef struct {
  int64_t items, step;
  bool are_offsets; /* an item's last element is the next one's first */
} spg_stacking;

/* Replaces one item's index array, which is in `arena` or absent, with that of all the items. */
spargel_status spg_stack_indices(spg_arena *arena, spg_stacking how, spg_array *indices);

/* Does the same, starting from `count` indices on the host. Waits. */
spargel_status spg_upload_stacked(spg_arena *arena, const int32_t *one, int64_t count,
                                  spg_stacking how, spg_array *indices);

/* Fills `to` with copies of `count` elements on the host. Waits. */
spargel_status spg_upload_repeated(spargel_context *context, const void *one, int64_t count,
                                   spg_array to);

/* Each of `items` matrices has `count` vectors of this length. The strides are in elements. */
typedef struct {
  spg_array values;
  int64_t length, count, items;
  int64_t row_stride, column_stride, item_stride;
} spg_vectors;

static inline int64_t spg_element_count(const spg_vectors *v) {
  return v->length * v->count * v->items;
}

/* Returns vectors of the same shape that begin `values`, as the columns of the stacked system. */
spg_vectors spg_stacked_like(const spg_vectors *v, spg_array values);

/* These return a view of some of the columns, and of one item. */
spg_vectors spg_some_columns(spg_vectors v, int64_t first, int64_t count);
spg_vectors spg_one_item(spg_vectors v, int64_t item);

/* Returns whether each element has the same place in both. */
bool spg_same_layout(const spg_vectors *a, const spg_vectors *b);

/* Returns the place in `to` of element i of `from`, which has the same shape and no gaps. If it is
 * present, `rows` gives the row in `to` for each row in `from`. */
spg_expr spg_place_in(const spg_vectors *to, const spg_vectors *from, spg_array rows);

/* Returns the coordinate of element i along a dimension, in vectors that have no gaps. */
static inline spg_expr ex_coordinate(int64_t stride, int64_t extent) {
  return ex_mod(ex_div(ex_index(), spg_max(stride, 1)), spg_max(extent, 1));
}

#endif
