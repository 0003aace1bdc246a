/* Levels give the best separators of a grid, and coarsening those of most other graphs. Unless the
 * whole graph is plainly a grid, both are tried on it, and its subgraphs go on with the winner. The
 * host and the device both follow this. */
#ifndef SPG_SYMBOLIC_DISSECT_METHOD_H
#define SPG_SYMBOLIC_DISSECT_METHOD_H

#include "symbolic/dissect_separator.h"

typedef enum {
  SPG_BY_LEVELS,
  SPG_BY_COARSENING,
  SPG_EITHER_WAY,
  SPG_BY_LEVELS_IF_SMOOTH /* and otherwise either way; for a graph that may be a plain grid */
} spg_separator_method;

/* What the methods that were tried have found. */
typedef struct {
  bool is_connected;  /* if levels find that it is not, they share out the components, and win */
  int64_t level_cost; /* before refinement */
  int64_t costs[2];   /* after it, by method */
} spg_separator_costs;

/* How a subgraph's separator is to be found. */
typedef struct {
  spg_separator_method method;
  int patience; /* of the refinement of its level */
  uint64_t seed;
} spg_separator_plan;

spg_separator_plan spg_plan_whole(const spg_weighted_graph *whole);

/* Settles SPG_BY_LEVELS_IF_SMOOTH, once levels have been tried. Components leave it open. */
spg_separator_method spg_settle_method(const spg_separator_costs *found);

/* Returns SPG_BY_LEVELS or SPG_BY_COARSENING. */
spg_separator_method spg_winning_method(spg_separator_method tried,
                                        const spg_separator_costs *found);

spg_separator_plan spg_plan_half(const spg_separator_plan *parent, const spg_separator_costs *found,
                                 int side, int32_t vertices);

#endif
