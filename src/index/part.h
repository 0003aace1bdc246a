/* Narrows sorted CSR or COO down to some of its rows and columns, as CSR. Each step counts, scans
 * and fills. */
#ifndef SPG_PART_H
#define SPG_PART_H

#include "index/axis.h"
#include "matrix/rows.h"

/* A submatrix that is being selected. The payload of an entry is its value, or its position in the
 * whole matrix; while `payload` is absent, each entry's payload is its own position. Each step
 * below replaces the part with one in base 0, and frees the arrays that an earlier step made in
 * `scratch`. */
typedef struct {
  spargel_matrix csr; /* a view */
  spg_array payload;
  bool is_new; /* a step has made the arrays */
} spg_part;

/* Keeps the given rows, and of row i, the columns from first(i) up to end(i), which keep their
 * numbers. Two searches in each row find them, and read few of its entries. Waits. */
spargel_status spg_take_spans(spg_arena *scratch, const spg_axis *rows, spg_expr first,
                              spg_expr end, spg_part *part);

/* Keeps the given rows, which may be in any order and repeat; and the given columns, which must
 * ascend and are renumbered from 0. Workspace beyond the result is bounded by the distinct rows'
 * entries. Waits. */
spargel_status spg_take_submatrix(spg_arena *scratch, const spg_axis *rows, const spg_axis *cols,
                                  spg_part *part);

/* Finds the number of entries in the given rows, where a row counts each time that it is named.
 * Waits. */
spargel_status spg_count_in_rows(spargel_context *context, const spargel_matrix *csr,
                                 const spg_axis *rows, int64_t *count);

/* If the view is COO and `rows` is a range with far more rows than it has entries, replaces the
 * range with a list of its rows that are not empty. `places` receives their positions in the range,
 * or else is the whole of it. Waits. */
spargel_status spg_skip_empty_rows(spg_arena *scratch, const spargel_matrix *view, spg_axis *rows,
                                   spg_axis *places);

/* Returns whether a lookup table with an element for each column of the matrix is cheap compared
 * with the rest of the work. */
static inline bool spg_lookup_table_is_cheap(const spg_axis *cols, int64_t entries) {
  return cols->extent <= 8 * (entries + cols->list.count);
}

#endif
