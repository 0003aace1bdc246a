/* A matrix as a list of entries, whatever its format, and that list put in order. */
#ifndef SPG_ENTRIES_H
#define SPG_ENTRIES_H

#include "matrix/matrix.h"

/* Entry i is at (row(i), column(i)), counted from 0. */
typedef struct {
  int64_t rows, cols, count;
  spg_expr row, column;
  spg_array positions; /* if present, entry i has the matrix's value number positions[i] */
  bool rows_ascend, columns_ascend; /* known to be grouped that way, in order */
  bool sorted; /* known to be in order within those groups, and without repeats */
} spg_entries;

/* The place of each of a matrix's values. That of padding lies outside the matrix. */
spg_entries spg_place_values(const spargel_matrix *A);

/* Whether place i is that of an entry. */
spg_expr spg_lies_inside(const spg_entries *places);

/* The entries of a matrix, without its padding. They may refer to arrays in `scratch`. */
spargel_status spg_list_entries(spg_arena *scratch, const spargel_matrix *matrix,
                                spg_entries *entries);

/* Keeps the entries i for which condition(i) is 1. Waits. */
spargel_status spg_filter_entries(spg_arena *scratch, spg_expr condition, spg_entries *entries);

void spg_transpose_entries(spg_entries *entries);

/* Entries in order of rows. Entry i has the value that `values` gives for i. */
typedef struct {
  int64_t count;
  spg_expr row, column;
  spg_expr row_start; /* the first entry in row i or after it */
  spg_value_map values;
} spg_ordered_entries;

/* The most entries that the device has room to sort at once, beside a source and a result. */
int64_t spg_most_to_sort(const spargel_context *context);

/* These put the arrays that the result refers to into `scratch`. The first sorts by row and column
 * and merges repeats, and waits. The second only groups by row, and keeps the order within one. */
spargel_status spg_sort_entries(spg_arena *scratch, const spg_entries *entries,
                                spg_ordered_entries *ordered);
spargel_status spg_group_entries(spg_arena *scratch, const spg_entries *entries,
                                 spg_ordered_entries *ordered);

#endif
