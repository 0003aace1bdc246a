/* A matrix whose values follow each other line by line, for the length of a reduction. A line is a
 * row, a column, or the whole matrix. */
#ifndef SPG_GROUPED_H
#define SPG_GROUPED_H

#include "dense/reduction.h"
#include "matrix/matrix.h"

/* What an operation needs of the values within a line. Each includes the one before. */
typedef enum { SPG_REPEATS_ALLOWED, SPG_NO_REPEATS, SPG_ROW_BY_ROW } spg_line_order;

typedef struct {
  spargel_matrix *matrix; /* the original, or a converted copy */
  spg_segments lines;     /* of its values */
} spg_grouped;

static inline int64_t spg_lines_along(spargel_axis axis, int64_t rows, int64_t cols) {
  return axis == SPARGEL_EACH_ROW ? rows : axis == SPARGEL_EACH_COLUMN ? cols : 1;
}

/* Returns the number of elements in each line. That of a whole matrix may not fit an integer. */
static inline double spg_extent_along(spargel_axis axis, int64_t rows, int64_t cols) {
  return (double)(axis == SPARGEL_EACH_ROW ? 1 : rows) *
         (double)(axis == SPARGEL_EACH_COLUMN ? 1 : cols);
}

/* Returns whether A's own values are grouped so. */
bool spg_is_grouped(const spargel_matrix *A, spargel_axis axis, spg_line_order order);

/* Describes the lines of a matrix that is grouped. Waits if its longest row is not known. */
spargel_status spg_find_lines(spargel_context *context, const spargel_matrix *A, spargel_axis axis,
                              spg_segments *lines);

/* Groups A, by conversion if need be. `grouped` must start zeroed, and the caller must destroy its
 * matrix even after a failure. */
spargel_status spg_open_grouped(spargel_context *context, const spargel_matrix *A,
                                spargel_axis axis, spg_line_order order, spg_grouped *grouped);

/* Describes just the lines that have entries, from the line of each of `total` grouped values.
 * Waits. */
spargel_status spg_find_occupied_lines(spg_arena *scratch, spg_expr line, int64_t total,
                                       spg_segments *lines);

/* Like spg_open_grouped for rows or columns, but it leaves out the empty ones. The matrix is sorted
 * COO, and for columns it is the transpose of A. */
spargel_status spg_open_occupied(spg_arena *scratch, const spargel_matrix *A, spargel_axis axis,
                                 spg_grouped *grouped);

#endif
