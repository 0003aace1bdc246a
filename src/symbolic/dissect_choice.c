/* Levels give the best separators of a grid, and coarsening those of most other graphs. Both are
 * tried on the whole graph, and its subgraphs go on with the one that won. */
#include "symbolic/dissect_subgraph.h"
#include "symbolic/tasks.h"

/* Coarsening gains too little in a smaller subgraph. */
enum { LEAST_TO_COARSEN = 1500, PATIENCE = 40 };

typedef struct {
  spg_subgraph *part;
  spg_bisection by_levels, by_coarsening;
  bool is_connected;
  bool is_regular; /* refinement could hardly improve the best level, as on a grid */
} contest;

static bool is_balanced(const spg_bisection *bisection) {
  return spg_bisection_cost(bisection->weights) < SPG_UNBALANCED_COST;
}

static spargel_status try_levels(contest *entries) {
  spg_subgraph *part = entries->part;
  spg_bisection *found = &entries->by_levels;
  SPG_NEW(&part->pool, found->sides, part->graph.vertices);
  do {
    SPG_TRY(spg_add_distances(&part->pool, &part->graph, &part->distances, found,
                              &entries->is_connected));
    if (!entries->is_connected)
      return SPARGEL_OK;
  } while (part->distances.count < 2);
  SPG_TRY(spg_bisect_at_level(&part->graph, &part->distances, found));
  double cost = spg_bisection_cost(found->weights);
  SPG_TRY(spg_refine_separator(&part->graph, PATIENCE, found));
  entries->is_regular = is_balanced(found) && spg_bisection_cost(found->weights) > 0.97 * cost;
  return SPARGEL_OK;
}

static spargel_status try_coarsening(contest *entries) {
  const spg_subgraph *part = entries->part;
  return spg_bisect_by_coarsening(&part->graph, part->seed, part->threads, &entries->by_coarsening);
}

static spargel_status try_either(void *entries, int which) {
  return which == 0 ? try_levels(entries) : try_coarsening(entries);
}

/* A level of a grid can lose by chance, so the next depth tries levels again. */
static spg_bisection name_winner(const contest *entries) {
  if (!entries->is_connected)
    return entries->by_levels;
  if (!spg_is_better(&entries->by_coarsening, &entries->by_levels)) {
    entries->part->method = SPG_BY_LEVELS;
    return entries->by_levels;
  }
  entries->part->method = entries->is_regular ? SPG_EITHER_WAY : SPG_BY_COARSENING;
  return entries->by_coarsening;
}

spargel_status spg_choose_separator(spg_subgraph *part, spg_bisection *best) {
  contest entries = {part};
  bool is_small = part->graph.vertices < LEAST_TO_COARSEN;
  SPG_NEW(&part->pool, entries.by_coarsening.sides, part->graph.vertices);
  if (is_small || part->method == SPG_BY_LEVELS) {
    SPG_TRY(try_levels(&entries));
    *best = entries.by_levels;
    if (!entries.is_connected || entries.is_regular || (is_small && is_balanced(best)))
      return SPARGEL_OK;
    SPG_TRY(try_coarsening(&entries));
  } else if (part->method == SPG_BY_COARSENING) {
    SPG_TRY(try_coarsening(&entries));
    *best = entries.by_coarsening;
    return SPARGEL_OK;
  } else {
    SPG_TRY(spg_run_tasks(part->threads, 2, try_either, &entries));
  }
  *best = name_winner(&entries);
  return SPARGEL_OK;
}
