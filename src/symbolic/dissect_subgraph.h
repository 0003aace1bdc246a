/* A subgraph in nested dissection, and the two steps that make two of one. */
#ifndef SPG_SYMBOLIC_DISSECT_SUBGRAPH_H
#define SPG_SYMBOLIC_DISSECT_SUBGRAPH_H

#include "symbolic/dissect_leaf.h"
#include "symbolic/dissect_separator.h"

/* The way of finding separators that served its ancestors best. */
typedef enum { SPG_EITHER_WAY, SPG_BY_LEVELS, SPG_BY_COARSENING } spg_separator_method;

typedef struct {
  spg_pool pool;            /* holds its arrays, and the subgraph itself */
  spg_weighted_graph graph; /* of a leaf, only the number of vertices */
  int32_t *order; /* its run of the result, which lists what its vertices are in the whole graph */
  spg_distances distances;
  spg_separator_method method;
  spg_device_search *device; /* NULL, except in the whole graph */
  uint64_t seed;
  int threads; /* as in tasks.h */
} spg_subgraph;

/* Copies the struct, and gives the copy a pool of its own. */
spargel_status spg_new_subgraph(const spg_subgraph *model, spg_subgraph **made);

void spg_free_subgraph(spg_subgraph *part);

/* Finds a separator, in the subgraph's pool. */
spargel_status spg_choose_separator(spg_subgraph *part, spg_bisection *best);

/* Moves the separator to the end of the subgraph's run, and makes a subgraph of each side. The
 * caller frees those that were made, even after a failure. */
spargel_status spg_split_subgraph(spg_subgraph *whole, const spg_bisection *bisection,
                                  spg_subgraph *halves[2]);

#endif
