/* Lays out sorted entries in each format. */
#ifndef SPG_LAYOUT_H
#define SPG_LAYOUT_H

#include "matrix/entries.h"

/* The index type that the caller asked for, if any, and the one to use otherwise if it is enough.
 */
typedef struct {
  spargel_type asked, inherited;
} spg_index_choice;

/* Sets the index type of `result`, whose format, shape and count of entries are set. */
spargel_status spg_settle_index_type(spg_index_choice choice, spargel_matrix *result);

/* Sets the shape, offsets and indices of `result`, whose format is set, and gives the map from the
 * source's values to its own. The map's arrays are in `scratch`. */
spargel_status spg_lay_out(spg_arena *scratch, const spg_entries *entries, spg_index_choice choice,
                           spargel_matrix *result, spg_value_map *map);

/* Extends the map of `ordered` to an array of `slots` values, where entry i goes to slot(i) and the
 * rest are zeros. */
spargel_status spg_map_to_slots(spg_arena *scratch, const spg_ordered_entries *ordered,
                                spg_expr slot, int64_t slots, spg_value_map *map);

#endif
