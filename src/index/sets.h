/* The index sets of a dense extraction, checked and on the device. */
#ifndef SPG_SETS_H
#define SPG_SETS_H

#include "matrix/matrix.h"

typedef struct {
  int64_t count;
  spg_array indices;
  int64_t *firsts, *sizes; /* of each set, on the host; one allocation, with a spare element each */
  spargel_matrix *pattern; /* whose array `indices` may be */
} spg_sets;

/* Reads an argument called `name`, for a side of `extent` rows or columns. `sets` starts zeroed,
 * and needs spg_free_sets whatever this returns. Waits. */
spargel_status spg_read_sets(spg_arena *arena, const char *name, const spargel_sets *given,
                             int64_t extent, spargel_type index_type, spg_sets *sets);

void spg_free_sets(spg_sets *sets);

#endif
