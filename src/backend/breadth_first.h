/* Breadth-first search of a large graph. This kernel is optional, since a host thread finds the
 * same distances more slowly. */
#ifndef SPG_BACKEND_BREADTH_FIRST_H
#define SPG_BACKEND_BREADTH_FIRST_H

#include "core/context.h"

/* All the arrays are of i32. */
typedef struct {
  spg_array offsets, neighbours;
  spg_array distances; /* -1 where the search has not been */
  spg_array widths;    /* how many vertices each of a run of levels has */
  int lane_bits;       /* 2^lane_bits neighbouring threads share a vertex's edges */
} spg_breadth_first;

/* `level` lists widths[step] vertices. Gives `distance` to those of their neighbours that have
 * none, lists them in `next` in any order, and counts them in widths[step + 1], which was 0. */
typedef spargel_status spg_expand_level_fn(spargel_context *context,
                                           const spg_breadth_first *search, spg_array level,
                                           spg_array next, int step, int32_t distance);

typedef struct spg_breadth_first_ops {
  spg_expand_level_fn *expand_level;
  /* A host thread visits this many edges in the time of a launch. */
  int64_t launch_edges;
} spg_breadth_first_ops;

#endif
