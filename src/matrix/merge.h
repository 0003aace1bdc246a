/* The union of two patterns, for sums and assignments. */
#ifndef SPG_MERGE_H
#define SPG_MERGE_H

#include "matrix/entries.h"
#include "matrix/rows.h"

/* Where some sorted, unique entries fall among those of a matrix. */
typedef struct {
  spg_array places; /* for each entry, its position in the matrix, or where it would be inserted */
  /* For each entry, how many before it are not in the matrix. A last element has the total. */
  spg_array new_ranks;
  int64_t new_count; /* that total */
} spg_placement;

/* Finds where sorted, unique entries fall in `csr`, a view of sorted CSR or COO. The arrays of
 * `placement` are in `scratch`. Waits. */
spargel_status spg_place_entries(spg_arena *scratch, const spargel_matrix *csr,
                                 const spg_ordered_entries *entries, spg_placement *placement);

typedef struct {
  spargel_matrix csr; /* a view in the matrix's format, without values */
  /* For each entry of the union, its position in the matrix and in the list of entries, or -1 where
   * it is in only the other. */
  spg_array from_matrix, from_entries;
} spg_union;

/* Makes the union of the two patterns, in `scratch`. `placement` comes from spg_place_entries, and
 * its places are changed into positions in the union. */
spargel_status spg_merge(spg_arena *scratch, const spargel_matrix *csr,
                         const spg_ordered_entries *entries, spg_placement *placement,
                         spg_union *both);

#endif
