/* A conversion's map, kept as a plan. */
#ifndef SPG_REFILL_H
#define SPG_REFILL_H

#include "matrix/planned.h"

spargel_status spg_move_map(spg_arena *from, spg_arena *to, spg_value_map map);

/* Takes the map's arrays out of `scratch`. *plan is for the caller to destroy even on failure. */
spargel_status spg_refill_plan(spg_arena *scratch, const spargel_matrix *source,
                               const spargel_matrix *result, spg_value_map map,
                               spargel_plan **plan);

#endif
