#include "symbolic/dissect_method.h"

/* Coarsening gains too little in a smaller subgraph. */
enum { LEAST_TO_COARSEN = 1500 };

enum { PATIENCE_ON_A_GRID = 3 }; /* where moves at a loss gain little */

static bool has_low_degree(const spg_weighted_graph *graph, int32_t v) {
  enum { MOST_DEGREE = 12 };
  bool is_low = spg_degree(graph, v) <= MOST_DEGREE;
  for (int32_t k = graph->offsets[v]; is_low && k < graph->offsets[v + 1]; k++)
    is_low = spg_degree(graph, graph->neighbours[k]) <= MOST_DEGREE;
  return is_low;
}

static bool is_in_a_triangle(const spg_weighted_graph *graph, int32_t v) {
  const int32_t *offsets = graph->offsets, *neighbours = graph->neighbours;
  for (int32_t k = offsets[v]; k < offsets[v + 1]; k++)
    for (int32_t far = offsets[neighbours[k]]; far < offsets[neighbours[k] + 1]; far++)
      for (int32_t other = offsets[v]; other < k; other++)
        if (neighbours[far] == neighbours[other])
          return true;
  return false;
}

/* A grid that joins each point only to its nearest has low degrees and no triangles. Its levels are
 * the sparsest cuts in any direction, which is not so with diagonal edges. */
static bool may_be_plain_grid(const spg_weighted_graph *graph) {
  enum { SAMPLES = 32 };
  for (int sample = 0; sample < SAMPLES; sample++) {
    int32_t v = (int32_t)(spg_scramble((uint64_t)sample + 1) % (uint64_t)graph->vertices);
    if (!has_low_degree(graph, v) || is_in_a_triangle(graph, v))
      return false;
  }
  return true;
}

spg_separator_plan spg_plan_whole(const spg_weighted_graph *whole) {
  if (whole->vertices < LEAST_TO_COARSEN)
    return (spg_separator_plan){SPG_BY_LEVELS, SPG_PATIENCE};
  return (spg_separator_plan){may_be_plain_grid(whole) ? SPG_BY_LEVELS_IF_SMOOTH : SPG_EITHER_WAY,
                              SPG_PATIENCE};
}

/* Refinement takes next to nothing off a level of a grid. */
static bool is_smooth(const spg_separator_costs *found) {
  return found->is_connected && found->level_cost < SPG_UNBALANCED_COST &&
         found->level_cost - found->costs[SPG_BY_LEVELS] < found->level_cost / 32;
}

spg_separator_method spg_settle_method(const spg_separator_costs *found) {
  if (!found->is_connected)
    return SPG_BY_LEVELS_IF_SMOOTH;
  return is_smooth(found) ? SPG_BY_LEVELS : SPG_EITHER_WAY;
}

spg_separator_method spg_winning_method(spg_separator_method tried,
                                        const spg_separator_costs *found) {
  if (tried != SPG_EITHER_WAY)
    return tried == SPG_BY_COARSENING ? tried : SPG_BY_LEVELS;
  return found->is_connected && found->costs[SPG_BY_COARSENING] < found->costs[SPG_BY_LEVELS]
             ? SPG_BY_COARSENING
             : SPG_BY_LEVELS;
}

/* A smooth level can lose by chance, and a rough one win, so then both are tried again. So they are
 * if coarsening finds no balance, since only levels are sure to cut something off. */
static spg_separator_method next_method(spg_separator_method tried,
                                        const spg_separator_costs *found, int32_t vertices) {
  if (tried == SPG_BY_LEVELS || vertices < LEAST_TO_COARSEN)
    return SPG_BY_LEVELS;
  if (tried == SPG_BY_LEVELS_IF_SMOOTH)
    return tried;
  if (spg_winning_method(tried, found) == SPG_BY_LEVELS)
    return is_smooth(found) ? SPG_BY_LEVELS : SPG_EITHER_WAY;
  bool has_failed = found->costs[SPG_BY_COARSENING] >= SPG_UNBALANCED_COST;
  return has_failed || (tried == SPG_EITHER_WAY && is_smooth(found)) ? SPG_EITHER_WAY
                                                                     : SPG_BY_COARSENING;
}

spg_separator_plan spg_plan_half(const spg_separator_plan *parent, const spg_separator_costs *found,
                                 int side, int32_t vertices) {
  spg_separator_method method = next_method(parent->method, found, vertices);
  bool is_grid = method == SPG_BY_LEVELS && is_smooth(found);
  return (spg_separator_plan){method, is_grid ? PATIENCE_ON_A_GRID : SPG_PATIENCE,
                              spg_scramble(parent->seed + 1 + (uint64_t)side)};
}
