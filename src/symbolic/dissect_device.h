/* The first searches of a dissection cross the whole graph, and a host would do them on one thread
 * while the others wait. A GPU does each level in one launch. */
#ifndef SPG_SYMBOLIC_DISSECT_DEVICE_H
#define SPG_SYMBOLIC_DISSECT_DEVICE_H

#include "backend/breadth_first.h"
#include "core/arena.h"
#include "symbolic/coarsen.h"

/* Start one as `{.arena = {.context = context}}`, and free its arena. It serves one graph, which
 * the first search uploads, and only the thread of the caller's call. */
typedef struct {
  spg_arena arena;
  spg_breadth_first arrays;
  spg_array levels[2];
  bool has_given_up, has_failed;
} spg_device_search;

typedef struct {
  int32_t reached; /* vertices */
  int32_t depth;   /* the largest distance */
} spg_reach;

/* Fills in each vertex's distance from `start`, or -1 if there is no path. But where the host would
 * be quicker, it leaves them alone and reaches no vertex. Waits. */
spargel_status spg_search_on_device(spg_device_search *search, const spg_weighted_graph *graph,
                                    int32_t start, int32_t *distances, spg_reach *reach);

#endif
