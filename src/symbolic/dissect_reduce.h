/* Shrinks a graph in ways that cost no fill. */
#ifndef SPG_SYMBOLIC_DISSECT_REDUCE_H
#define SPG_SYMBOLIC_DISSECT_REDUCE_H

#include "symbolic/coarsen.h"

/* Merges indistinguishable vertices, and leaves out those with at most one neighbour. If that would
 * save little, `reduced` is the graph itself and merged->owners is NULL. */
spargel_status spg_reduce_graph(spg_pool *pool, const spg_weighted_graph *graph, int threads,
                                spg_aggregates *merged, spg_weighted_graph *reduced);

/* Turns an order of the reduced graph into one of all `vertices`, in place. */
spargel_status spg_expand_order(spg_pool *scratch, const spg_aggregates *merged, int32_t vertices,
                                int32_t *order);

#endif
