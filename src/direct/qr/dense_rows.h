/* Which rows to keep out of the fronts. A row with l entries puts at least l^2 / 2 into R. */
#ifndef SPG_QR_DENSE_ROWS_H
#define SPG_QR_DENSE_ROWS_H

#include "symbolic/tree.h"

typedef struct {
  int32_t count;
  bool unseen;    /* the orderings ignore one of them, so their order suits the sparse rows */
  int32_t *order; /* if there are any: all the rows, with those last */
} spg_dense_rows;

/* Finds the dense ones among these rows of B, if they are few. */
spargel_status spg_find_dense_rows(int threads, spg_pool *scratch, const spg_pattern *B,
                                   const int32_t *rows, int32_t count, spg_dense_rows *dense);

/* Whether it saves most of the work to factorize the sparse rows, with this tree, and to update the
 * factors for the others. */
bool spg_pays_to_split(const spg_pattern *B, int32_t dense_rows, int32_t nodes,
                       const spg_column_tree *whole, const spg_column_tree *sparse);

#endif
