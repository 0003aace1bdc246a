/* Where a diagonal lies in a matrix. */
#ifndef SPG_DIAGONALS_H
#define SPG_DIAGONALS_H

#include "core/types.h"

typedef struct {
  int64_t row, column; /* of its first element */
  int64_t length;
} spg_diagonal;

/* Returns the elements (i, i + k) of a `rows` x `cols` matrix. There may be none, for any k. */
static inline spg_diagonal spg_find_diagonal(int64_t rows, int64_t cols, int64_t k) {
  k = spg_min(spg_max(k, -rows), cols);
  int64_t row = spg_max(-k, 0), column = spg_max(k, 0);
  return (spg_diagonal){row, column, spg_min(rows - row, cols - column)};
}

#endif
