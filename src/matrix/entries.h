/* A matrix as a list of entries, whatever its format, and that list put in order. */
#ifndef SPG_ENTRIES_H
#define SPG_ENTRIES_H

#include "matrix/matrix.h"

/* Entry i is at (row(i), column(i)), counted from 0. */
typedef struct {
  int64_t rows, cols, count;
  spg_expr row, column;
  bool rows_ascend; /* known to be grouped by row, in order */
  bool sorted;      /* known to be in order and without repeats */
} spg_entries;

/* The entries of op(matrix); the values are the matrix's, in the same order. */
spg_entries spg_entries_of(const spargel_matrix *matrix, spargel_op op);

/* Entries in order of rows. Entry i has the value that `values` gives for i. */
typedef struct {
  int64_t count;
  spg_expr row, column;
  spg_expr row_start; /* the first entry in row i or after it */
  spg_value_map values;
} spg_ordered_entries;

/* These put the arrays that the result refers to into `scratch`. The first sorts by row and column
 * and merges repeats, and waits. The second only groups by row, and keeps the order within one. */
spargel_status spg_sort_entries(spg_arena *scratch, const spg_entries *entries,
                                spg_ordered_entries *ordered);
spargel_status spg_group_entries(spg_arena *scratch, const spg_entries *entries,
                                 spg_ordered_entries *ordered);

#endif
