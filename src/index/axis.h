/* The rows or columns that an spargel_index names, checked and on the device. */
#ifndef SPG_AXIS_H
#define SPG_AXIS_H

#include "backend/primitives.h"

typedef struct {
  int64_t extent, count; /* the size of the matrix along this axis, and the number of indices */
  int64_t start, step;   /* the range, if `list` is absent */
  spg_array list;
  bool ascends; /* each index is greater than the one before */
} spg_axis;

/* Checks `index`, an argument called `name`, against a matrix with `extent` rows or columns, and
 * fills in `axis`. Any list is copied into `arena`. Waits. */
spargel_status spg_read_axis(spg_arena *arena, const char *name, const spargel_index *index,
                             int64_t extent, spg_axis *axis);

/* Like spg_read_axis, for a list whose type and count are already checked. With
 * SPARGEL_INDEX_OUT_OF_RANGE, *fault receives the position of the first bad index. */
spargel_status spg_read_list(spg_arena *arena, const char *name, const spargel_index *list,
                             int64_t extent, spg_axis *axis, int64_t *fault);

/* Reads the arguments `rows` and `cols`, for a `height` x `width` matrix, into axes[0] and
 * axes[1]. */
spargel_status spg_read_axes(spg_arena *arena, const spargel_index *rows, const spargel_index *cols,
                             int64_t height, int64_t width, spg_axis axes[2]);

/* Like spg_read_axes, but also fails unless the two have the same length. */
spargel_status spg_read_points(spg_arena *arena, const spargel_index *rows,
                               const spargel_index *cols, int64_t height, int64_t width,
                               spg_axis axes[2]);

/* Gives `distinct` the indices of `axis` in ascending order, without repeats. `sources` receives
 * the last position in `axis` of each. A range gives ranges. Waits. */
spargel_status spg_distinct(spg_arena *arena, const spg_axis *axis, spg_axis *distinct,
                            spg_axis *sources);

/* Splits a selection into two: `distinct`, as above, and then `places` among those. Waits. */
spargel_status spg_split_axis(spg_arena *arena, const spg_axis *axis, spg_axis *distinct,
                              spg_axis *places);

static inline spg_axis spg_whole_axis(int64_t extent) {
  return (spg_axis){extent, extent, 0, 1, .ascends = true};
}

/* Returns the indices of a range in ascending order. */
static inline spg_axis spg_ascending_range(const spg_axis *range) {
  if (range->ascends)
    return *range;
  return (spg_axis){range->extent, range->count, range->start + (range->count - 1) * range->step,
                    -range->step, .ascends = true};
}

/* Returns whether the axis selects every row or column, in order. */
static inline bool spg_is_whole(const spg_axis *axis) {
  return axis->ascends && axis->count == axis->extent;
}

/* Returns whether the axis is a range with a step of 1. */
static inline bool spg_is_adjacent(const spg_axis *axis) {
  return !spg_array_present(axis->list) && axis->step == 1;
}

/* Returns an expression for the index at `position` of the axis. */
static inline spg_expr spg_axis_at(const spg_axis *axis, spg_expr position) {
  return spg_array_present(axis->list) ? ex_load(axis->list, position)
                                       : ex_plus(ex_times(position, axis->step), axis->start);
}

/* Returns an expression for the position of `index` in the axis, or -1. The axis must ascend. */
spg_expr spg_axis_position(const spg_axis *axis, spg_expr index);

#endif
