/* C = A * B, row by row (Gustavson), in three passes: count each row's columns, list them in order,
 * and sum the values. Only the last is repeated for new values. No pass stores the scalar products,
 * and every accumulator has a fixed size, so the workspace is a few numbers for each row. */
#ifndef SPG_SPGEMM_H
#define SPG_SPGEMM_H

#include "core/array.h"

/* Sorted CSR with base 0. */
typedef struct {
  spg_array offsets, columns, values;
} spg_sorted_rows;

/* All three have one index type and one value type. A and B have entries. */
typedef struct {
  int64_t rows, cols; /* of C */
  spg_sorted_rows A, B, C;
  int64_t longest_row; /* of C, once its rows are counted */
} spg_spgemm;

/* Rows of C that one launch takes: list[i], or i itself, for i below `count`. */
typedef struct {
  spg_array list;
  int64_t count;
  int capacity; /* the most columns that any may hold in fast memory */
} spg_row_group;

/* For GPUs. A long row is cut into pieces, and is listed once for each. */
typedef struct {
  spg_row_group short_rows, pieces;
  spg_array piece_numbers; /* within the row; absent if all are 0 */
} spg_spgemm_schedule;

#endif
