/* The union of two patterns, for sums and assignments. */
#ifndef SPG_MERGE_H
#define SPG_MERGE_H

#include "matrix/entries.h"
#include "matrix/rows.h"

/* Where some sorted, unique entries fall among those of a matrix. */
typedef struct {
  spg_array places;    /* of each: its position, or the one before which it belongs */
  spg_array new_ranks; /* how many before each, and in all, are not in the matrix */
  int64_t new_count;
} spg_placement;

/* Waits. */
spargel_status spg_place_entries(spg_arena *scratch, const spargel_matrix *csr,
                                 const spg_ordered_entries *entries, spg_placement *placement);

typedef struct {
  spargel_matrix csr; /* a view, without values */
  /* For each of its entries, that of the matrix and that of the others, or -1. */
  spg_array from_matrix, from_entries;
} spg_union;

/* Also changes the places into positions in the union. */
spargel_status spg_merge(spg_arena *scratch, const spargel_matrix *csr,
                         const spg_ordered_entries *entries, spg_placement *placement,
                         spg_union *both);

#endif
