/* A subgraph in nested dissection, and the two steps that make two of one. */
#ifndef SPG_SYMBOLIC_DISSECT_SUBGRAPH_H
#define SPG_SYMBOLIC_DISSECT_SUBGRAPH_H

#include "symbolic/dissect_leaf.h"
#include "symbolic/dissect_method.h"

typedef struct {
  spg_pool pool;            /* holds its arrays, and the subgraph itself */
  spg_pool coarse_pool;     /* for coarsening, which may run beside the search for levels */
  spg_weighted_graph graph; /* of a leaf, only the number of vertices */
  int32_t *order; /* its run of the result, which lists what its vertices are in the whole graph */
  spg_distances distances;
  spg_weighted_graph coarse;
  int32_t *owners; /* each vertex's in the coarse graph; NULL if it has none */
  bool halves_inherit;
  spg_separator_plan plan;
  spg_separator_costs costs;
  int32_t depth;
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
