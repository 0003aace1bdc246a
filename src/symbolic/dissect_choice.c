/* Finds a subgraph's separator on the host, by the methods of dissect_method.h. */
#include "symbolic/dissect_subgraph.h"
#include "symbolic/tasks.h"

typedef struct {
  spg_subgraph *part;
  spg_bisection found[2]; /* by method */
} contest;

static spargel_status try_levels(contest *entries) {
  spg_subgraph *part = entries->part;
  spg_bisection *found = &entries->found[SPG_BY_LEVELS];
  SPG_NEW(&part->pool, found->sides, part->graph.vertices);
  do {
    SPG_TRY(
        spg_add_distances(&part->pool, &part->graph, &part->distances, &part->costs.is_connected));
    if (!part->costs.is_connected)
      return spg_share_components(&part->pool, &part->graph, part->order, part->depth, found);
  } while (part->distances.count < 2);
  SPG_TRY(spg_bisect_at_level(&part->graph, &part->distances, found));
  part->costs.level_cost = spg_bisection_cost(found->weights);
  SPG_TRY(spg_refine_separator(&part->graph, part->order, part->plan.patience, found));
  part->costs.costs[SPG_BY_LEVELS] = spg_bisection_cost(found->weights);
  return SPARGEL_OK;
}

static spargel_status try_coarsening(contest *entries) {
  spg_subgraph *part = entries->part;
  spg_bisection *found = &entries->found[SPG_BY_COARSENING];
  if (!part->owners) {
    SPG_TRY(spg_coarsen_subgraph(&part->coarse_pool, &part->graph, part->plan.seed, part->threads,
                                 &part->owners, &part->coarse));
    part->halves_inherit = spg_is_heritable(&part->graph, &part->coarse);
  }
  uint8_t *coarse_sides, *sides;
  SPG_NEW(&part->coarse_pool, coarse_sides, part->coarse.vertices);
  SPG_NEW(&part->coarse_pool, sides, part->graph.vertices);
  found->sides = coarse_sides;
  SPG_TRY(spg_bisect_coarse(&part->coarse, part->graph.vertices, part->plan.seed, part->threads,
                            found));
  for (int32_t v = 0; v < part->graph.vertices; v++)
    sides[v] = coarse_sides[part->owners[v]];
  found->sides = sides;
  SPG_TRY(spg_refine_separator(&part->graph, part->order, SPG_PATIENCE, found));
  part->costs.costs[SPG_BY_COARSENING] = spg_bisection_cost(found->weights);
  return SPARGEL_OK;
}

static spargel_status try_method(void *entries, int method) {
  return method == SPG_BY_LEVELS ? try_levels(entries) : try_coarsening(entries);
}

spargel_status spg_choose_separator(spg_subgraph *part, spg_bisection *best) {
  contest entries = {part};
  if (part->plan.method == SPG_BY_LEVELS_IF_SMOOTH) {
    SPG_TRY(try_levels(&entries));
    part->plan.method = spg_settle_method(&part->costs);
    if (part->plan.method == SPG_EITHER_WAY)
      SPG_TRY(try_coarsening(&entries));
  } else if (part->plan.method == SPG_EITHER_WAY) {
    SPG_TRY(spg_run_tasks(part->threads, 2, try_method, &entries));
  } else {
    SPG_TRY(try_method(&entries, part->plan.method));
  }
  *best = entries.found[spg_winning_method(part->plan.method, &part->costs)];
  return SPARGEL_OK;
}
