/* A conversion's map, kept as a plan. */
#ifndef SPG_REFILL_H
#define SPG_REFILL_H

#include "matrix/matrix.h"

/* Takes the map's arrays out of `scratch`. *plan is for the caller to destroy even on failure. */
spargel_status spg_refill_plan(spg_arena *scratch, const spargel_matrix *source,
                               const spargel_matrix *result, spg_value_map map,
                               spargel_plan **plan);

#endif
