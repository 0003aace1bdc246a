/* The small subgraphs at which nested dissection stops. */
#ifndef SPG_SYMBOLIC_DISSECT_LEAF_H
#define SPG_SYMBOLIC_DISSECT_LEAF_H

#include "symbolic/dissect_separator.h"

/* Reorders a few of a graph's vertices, given that their other neighbours come after them. */
spargel_status spg_order_leaf(const spg_weighted_graph *graph, int32_t *vertices, int32_t count);

#endif
