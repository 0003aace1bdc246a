/* Levels give the best separators of a grid, and coarsening those of most other graphs. Unless the
 * whole graph is plainly a grid, both are tried on it, and its subgraphs go on with the winner. */
#include "symbolic/dissect_subgraph.h"
#include "symbolic/tasks.h"

/* Coarsening gains too little in a smaller subgraph. */
enum { LEAST_TO_COARSEN = 1500, PATIENCE = 40 };

/* Limits on a level's roughness: for it to be a grid's, and to be trusted if levels have won. */
static const double SMOOTH = 0.03, TRUSTED = 0.2;

typedef struct {
  spg_subgraph *part;
  spg_bisection by_levels, by_coarsening;
  bool is_connected;
  double
      roughness; /* the share of the best level's cost that refinement took off; little on a grid */
} contest;

static bool is_balanced(const spg_bisection *bisection) {
  return spg_bisection_cost(bisection->weights) < SPG_UNBALANCED_COST;
}

static spargel_status try_levels(contest *entries) {
  spg_subgraph *part = entries->part;
  spg_bisection *found = &entries->by_levels;
  SPG_NEW(&part->pool, found->sides, part->graph.vertices);
  do {
    SPG_TRY(spg_add_distances(&part->pool, &part->graph, part->device, &part->distances,
                              &entries->is_connected));
    if (!entries->is_connected)
      return spg_share_components(&part->pool, &part->graph, found);
  } while (part->distances.count < 2);
  SPG_TRY(spg_bisect_at_level(&part->graph, &part->distances, found));
  double cost = spg_bisection_cost(found->weights);
  SPG_TRY(spg_refine_separator(&part->graph, PATIENCE, found));
  entries->roughness = is_balanced(found) ? 1 - spg_bisection_cost(found->weights) / cost : 1;
  return SPARGEL_OK;
}

static spargel_status try_coarsening(contest *entries) {
  const spg_subgraph *part = entries->part;
  return spg_bisect_by_coarsening(&part->graph, part->seed, part->threads, &entries->by_coarsening);
}

/* Levels come first, and so stay on the thread that may use the device. */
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
  entries->part->method = entries->roughness < SMOOTH ? SPG_EITHER_WAY : SPG_BY_COARSENING;
  return entries->by_coarsening;
}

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

spargel_status spg_choose_separator(spg_subgraph *part, spg_bisection *best) {
  contest entries = {part};
  bool is_small = part->graph.vertices < LEAST_TO_COARSEN;
  double roughest = is_small ? 1 : part->method == SPG_BY_LEVELS ? TRUSTED : 0;
  if (!is_small && part->method == SPG_EITHER_WAY && may_be_plain_grid(&part->graph))
    roughest = SMOOTH;
  SPG_NEW(&part->pool, entries.by_coarsening.sides, part->graph.vertices);
  if (roughest > 0) {
    SPG_TRY(try_levels(&entries));
    *best = entries.by_levels;
    if (!entries.is_connected)
      return SPARGEL_OK;
    if (entries.roughness < roughest) {
      part->method = SPG_BY_LEVELS;
      return SPARGEL_OK;
    }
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
