/* Selecting rows and columns. These kernels are optional, since index expressions can do the same
 * more slowly. */
#ifndef SPG_BACKEND_SELECTION_H
#define SPG_BACKEND_SELECTION_H

#include "backend/values.h"

/* Rows whose entries each carry an element of any type. A source without `payload` gives each
 * entry's position instead, into an array of the index type. A target has base 0. */
typedef struct {
  spg_array offsets, columns, payload;
  int base;
} spg_loaded_rows;

/* Entries are marked in groups of this many, with an i32 of bits for each. */
enum { SPG_MARK_GROUP = 32 };

/* Column c becomes table[c], or goes if that is negative. `ranks` has an element for each group,
 * and one more. All but `marks` have the rows' index type. */
typedef struct {
  spg_array table, marks, ranks;
} spg_column_filter;

/* How many entries before a position are marked, once the ranks are scanned. */
SPG_INLINE int64_t spg_marked_before(const spg_column_filter *filter, int64_t position) {
  int64_t group = position / SPG_MARK_GROUP;
  uint32_t below =
      ((const uint32_t *)spg_data(filter->marks))[group] & ((1U << position % SPG_MARK_GROUP) - 1);
#ifdef __CUDA_ARCH__
  int count = __popc(below);
#else
  int count = __builtin_popcount(below);
#endif
  return spg_index_at(spg_data(filter->ranks), filter->ranks.type, group) + count;
}

/* Fills row i of `to`, whose offsets are set, with the entries from position firsts[i] on. */
typedef spargel_status spg_copy_runs_fn(spargel_context *context, const spg_loaded_rows *from,
                                        spg_array firsts, const spg_loaded_rows *to);
/* Sets the marks of the entries that stay, and each group's count of them in `ranks`. */
typedef spargel_status spg_mark_columns_fn(spargel_context *context, const spg_loaded_rows *from,
                                           const spg_column_filter *filter);
/* Once `ranks` is scanned, sets all of `to`, which may have no entries. Without a `table`, the
 * columns stay as they are. If `from` has no payload, `to` need not have one either. */
typedef spargel_status spg_keep_marked_fn(spargel_context *context, const spg_loaded_rows *from,
                                          const spg_column_filter *filter,
                                          const spg_loaded_rows *to);

typedef struct spg_selection_ops {
  spg_copy_runs_fn *copy_runs;
  spg_mark_columns_fn *mark_columns;
  spg_keep_marked_fn *keep_marked;
} spg_selection_ops;

#endif
