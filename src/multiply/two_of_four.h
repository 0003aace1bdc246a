/* 2:4 sparsity, for the library's own use. */
#ifndef SPG_TWO_OF_FOUR_H
#define SPG_TWO_OF_FOUR_H

#include "matrix/entries.h"

/* spargel_check_two_of_four, of entries that spg_sort_entries gave. Waits. */
spargel_status spg_find_crowded_group(spg_arena *scratch, const spg_ordered_entries *sorted,
                                      int64_t *row, int64_t *column);

#endif
