/* The rows of each front's update matrix. */
#ifndef SPG_LDU_UPDATE_ROWS_H
#define SPG_LDU_UPDATE_ROWS_H

#include "backend/ldu_fronts.h"
#include "core/context.h"
#include "symbolic/pattern.h"

/* Entry (k, l) of B is entry (rows[k], columns[l]) of A. */
typedef struct {
  spg_pattern by_row, by_column; /* of A */
  const int32_t *rows, *columns;
  /* Their inverses. The second is NULL if only B's lower triangle counts. */
  int32_t *row_places, *column_places;
} spg_permuted_pattern;

typedef struct {
  int32_t **rows, *lengths; /* for each front; its rows ascend */
  spg_pool pool;
  int part_count;
  struct spg_row_lister *parts;
} spg_update_rows;

/* Of the layout's fronts, only the pivots and the tree are read. `postorder` lists them by their
 * pivots. `lists` starts zeroed, and needs spg_free_update_rows whatever this returns. */
spargel_status spg_list_update_rows(spargel_context *context, const spg_permuted_pattern *B,
                                    const spg_ldu_layout *layout, const int32_t *postorder,
                                    spg_update_rows *lists);
void spg_free_update_rows(spg_update_rows *lists);

#endif
