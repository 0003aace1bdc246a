/* The rows or columns that an spargel_index names, checked and on the device. */
#ifndef SPG_AXIS_H
#define SPG_AXIS_H

#include "backend/primitives.h"

typedef struct {
  int64_t extent, count;
  int64_t start, step; /* if there is no list */
  spg_array list;
  bool ascends; /* strictly */
} spg_axis;

/* Reads an argument called `name`, for a side of `extent` rows or columns. Waits. */
spargel_status spg_read_axis(spg_arena *arena, const char *name, const spargel_index *index,
                             int64_t extent, spg_axis *axis);

/* The same for a list alone. For SPARGEL_INDEX_OUT_OF_RANGE, it also gives the position. */
spargel_status spg_read_list(spg_arena *arena, const char *name, const spargel_index *list,
                             int64_t extent, spg_axis *axis, int64_t *fault);

/* Reads the arguments `rows` and `cols` of a matrix with this shape. The second also checks that
 * they have the same length. */
spargel_status spg_read_axes(spg_arena *arena, const spargel_index *rows, const spargel_index *cols,
                             int64_t height, int64_t width, spg_axis axes[2]);
spargel_status spg_read_points(spg_arena *arena, const spargel_index *rows,
                               const spargel_index *cols, int64_t height, int64_t width,
                               spg_axis axes[2]);

/* The distinct indices in ascending order. `sources` gives, for each, the last position that has
 * it, and is absent if those are in order already. Waits. */
spargel_status spg_distinct(spg_arena *arena, const spg_axis *axis, spg_axis *distinct,
                            spg_array *sources);

static inline spg_axis spg_whole_axis(int64_t extent) {
  return (spg_axis){extent, extent, 0, 1, .ascends = true};
}

static inline bool spg_is_whole(const spg_axis *axis) {
  return axis->ascends && axis->count == axis->extent;
}

static inline spg_expr spg_axis_at(const spg_axis *axis, spg_expr position) {
  return spg_array_present(axis->list) ? ex_load(axis->list, position)
                                       : ex_plus(ex_times(position, axis->step), axis->start);
}

/* For an axis that ascends: the position at which it has this index, or -1. */
spg_expr spg_axis_position(const spg_axis *axis, spg_expr index);

#endif
