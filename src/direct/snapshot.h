/* A copy of the values that were factorized, so that the caller may change A meanwhile. */
#ifndef SPG_DIRECT_SNAPSHOT_H
#define SPG_DIRECT_SNAPSHOT_H

#include "matrix/matrix.h"

typedef struct {
  spargel_matrix *source; /* in any format; perhaps a batch with one pattern */
  spargel_matrix *csr;    /* the first item, as sorted CSR; its arena holds the rest */
  spg_array values;       /* of all the items, end to end */
  spg_value_map map;      /* from the source's values to those */
} spg_snapshot;

/* Makes room for values of `type`. `snapshot` starts zeroed, and needs spg_close_snapshot whatever
 * this returns. Waits. */
spargel_status spg_open_snapshot(spargel_context *context, const spargel_matrix *A,
                                 spargel_type type, spg_snapshot *snapshot);
void spg_close_snapshot(spg_snapshot *snapshot);

/* Copies the values that A has now. It does not wait or allocate. */
spargel_status spg_take_snapshot(const spg_snapshot *snapshot);

/* Does the same, and tells whether the first item's values are as they were. Waits. */
spargel_status spg_retake_snapshot(const spg_snapshot *snapshot, bool *is_same);

static inline spg_array spg_values_of_items(const spg_snapshot *snapshot, int64_t first,
                                            int64_t count) {
  int64_t entries = snapshot->csr->entries;
  return spg_array_slice(snapshot->values, first * entries, count * entries);
}

#endif
