/* A conversion's map, kept as a plan. */
#ifndef SPG_REFILL_H
#define SPG_REFILL_H

#include "matrix/matrix.h"

/* What a plan can check about a matrix without reading its pattern. */
typedef struct {
  spargel_format format;
  spargel_type value_type;
  int64_t rows, cols, values;
} spg_outline;

spg_outline spg_outline_of(const spargel_matrix *matrix);

/* Checks an argument called `name`. */
spargel_status spg_check_outline(const spargel_context *context, const char *name,
                                 const spargel_matrix *matrix, spg_outline planned);

spargel_status spg_move_map(spg_arena *from, spg_arena *to, spg_value_map map);

/* Takes the map's arrays out of `scratch`. *plan is for the caller to destroy even on failure. */
spargel_status spg_refill_plan(spg_arena *scratch, const spargel_matrix *source,
                               const spargel_matrix *result, spg_value_map map,
                               spargel_plan **plan);

#endif
