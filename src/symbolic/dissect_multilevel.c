/* Multilevel vertex separators (Hendrickson and Rothberg 1998; Karypis and Kumar 1998). */
#include <string.h>

#include "symbolic/dissect_separator.h"
#include "symbolic/tasks.h"

enum { COARSEST = 64, MOST_TRIALS = 8 };

typedef struct {
  uint64_t seed;
  int threads;
  int trials;             /* independent ones, of which the best goes on */
  int32_t trial_vertices; /* they begin once the graph is this small */
} effort;

/* Side 0 grows breadth first until it weighs as much as side 1. The queue is the separator. */
static spargel_status grow_side(spg_pool *scratch, const spg_weighted_graph *graph, uint64_t seed,
                                spg_bisection *bisection) {
  int32_t *queue, *weights = bisection->weights, next = 0, end = 0;
  int32_t start = (int32_t)(spg_scramble(seed) % (uint64_t)graph->vertices);
  uint8_t *sides = bisection->sides;
  SPG_NEW(scratch, queue, graph->vertices);
  memset(sides, 1, (size_t)graph->vertices);
  weights[0] = weights[SPG_SEPARATOR] = 0;
  weights[1] = graph->total_weight;
  while (weights[0] < weights[1]) {
    const int32_t *reached = &start;
    int32_t count = 1;
    if (next < end) {
      int32_t v = queue[next++];
      sides[v] = 0;
      weights[0] += graph->weights[v];
      weights[SPG_SEPARATOR] -= graph->weights[v];
      reached = graph->neighbours + graph->offsets[v];
      count = spg_degree(graph, v);
    } else {
      while (sides[start] != 1)
        start = (start + 1) % graph->vertices;
    }
    for (int32_t k = 0; k < count; k++)
      if (sides[reached[k]] == 1) {
        sides[queue[end++] = reached[k]] = SPG_SEPARATOR;
        weights[1] -= graph->weights[reached[k]];
        weights[SPG_SEPARATOR] += graph->weights[reached[k]];
      }
  }
  return SPARGEL_OK;
}

static spargel_status bisect(const spg_weighted_graph *graph, effort plan,
                             spg_bisection *bisection);

typedef struct {
  const spg_weighted_graph *graph;
  uint64_t seed;
  spg_bisection found[MOST_TRIALS];
} trial_set;

static spargel_status run_trial(void *data, int trial) {
  trial_set *set = data;
  effort plan = {spg_scramble(set->seed + (uint64_t)trial), 1, 1};
  return bisect(set->graph, plan, &set->found[trial]);
}

static spargel_status take_best_trial(spg_pool *scratch, const spg_weighted_graph *graph,
                                      effort plan, spg_bisection *bisection) {
  trial_set set = {graph, plan.seed};
  for (int trial = 0; trial < plan.trials; trial++)
    SPG_NEW(scratch, set.found[trial].sides, graph->vertices);
  int threads = spg_task_count(plan.threads, INT64_C(64) * spg_edge_ends(graph));
  SPG_TRY(spg_run_tasks(threads, plan.trials, run_trial, &set));
  const spg_bisection *best = set.found;
  for (int trial = 1; trial < plan.trials; trial++)
    best = spg_is_better(&set.found[trial], best) ? &set.found[trial] : best;
  memcpy(bisection->sides, best->sides, (size_t)graph->vertices);
  memcpy(bisection->weights, best->weights, sizeof best->weights);
  return SPARGEL_OK;
}

/* NOLINTBEGIN(misc-no-recursion): each coarser graph has at most four fifths of the vertices */
static spargel_status project_from(spg_pool *scratch, const spg_weighted_graph *graph,
                                   const spg_aggregates *aggregates, effort plan,
                                   spg_bisection *bisection) {
  spg_weighted_graph coarse;
  spg_bisection found;
  SPG_TRY(spg_contract(scratch, graph, aggregates, plan.threads, &coarse));
  SPG_NEW(scratch, found.sides, coarse.vertices);
  plan.seed = spg_scramble(plan.seed + 1);
  SPG_TRY(bisect(&coarse, plan, &found));
  for (int32_t v = 0; v < graph->vertices; v++)
    bisection->sides[v] = found.sides[aggregates->owners[v]];
  memcpy(bisection->weights, found.weights, sizeof found.weights);
  return SPARGEL_OK;
}

/* Large aggregates save most of the time that pairs would take, for a few percent of fill. */
static spg_aggregation rule_for(const spg_weighted_graph *graph, uint64_t seed) {
  int64_t members = graph->edge_weights ? 4 : 12, total = graph->total_weight;
  int64_t usual = spg_min(members * (total / graph->vertices + 1), total / COARSEST + 1);
  return (spg_aggregation){(int32_t)members, (int32_t)(2 * usual), seed};
}

static spargel_status bisect_in(spg_pool *scratch, const spg_weighted_graph *graph, effort plan,
                                spg_bisection *bisection) {
  spg_aggregates aggregates = {0};
  spg_aggregation rule = rule_for(graph, plan.seed);
  if (graph->vertices > COARSEST && (plan.trials == 1 || graph->vertices > plan.trial_vertices))
    SPG_TRY(spg_aggregate(scratch, graph, &rule, &aggregates));
  if (aggregates.owners && aggregates.count < 0.8 * graph->vertices)
    SPG_TRY(project_from(scratch, graph, &aggregates, plan, bisection));
  else if (plan.trials > 1)
    return take_best_trial(scratch, graph, plan, bisection);
  else
    SPG_TRY(grow_side(scratch, graph, plan.seed, bisection));
  return spg_refine_separator(graph, NULL, SPG_PATIENCE, bisection);
}

static spargel_status bisect(const spg_weighted_graph *graph, effort plan,
                             spg_bisection *bisection) {
  spg_pool scratch = {0};
  spargel_status status = bisect_in(&scratch, graph, plan, bisection);
  spg_pool_free(&scratch);
  return status;
}
/* NOLINTEND(misc-no-recursion) */

spargel_status spg_bisect_coarse(const spg_weighted_graph *coarse, int32_t fine_vertices,
                                 uint64_t seed, int threads, spg_bisection *bisection) {
  effort plan = {seed, threads, (int)spg_min(2 + fine_vertices / 8000, MOST_TRIALS),
                 fine_vertices / 16};
  return bisect(coarse, plan, bisection);
}

spargel_status spg_coarsen_subgraph(spg_pool *pool, const spg_weighted_graph *graph, uint64_t seed,
                                    int threads, int32_t **owners, spg_weighted_graph *coarse) {
  spg_aggregates aggregates;
  spg_aggregation rule = rule_for(graph, seed);
  SPG_TRY(spg_aggregate(pool, graph, &rule, &aggregates));
  *owners = aggregates.owners;
  return spg_contract(pool, graph, &aggregates, threads, coarse);
}

/* An edge stays although the fine edges that it stands for may have gone. */
spargel_status spg_restrict_coarse(spg_pool *pool, const spg_weighted_graph *parent,
                                   int32_t *weights, spg_weighted_graph *half) {
  int32_t *numbers = weights, most_ends = 0;
  *half = (spg_weighted_graph){0};
  SPG_NEW(pool, half->weights, parent->vertices);
  for (int32_t v = 0; v < parent->vertices; v++) {
    half->total_weight += half->weights[half->vertices] = weights[v];
    most_ends += weights[v] > 0 ? spg_degree(parent, v) : 0;
    numbers[v] = weights[v] > 0 ? half->vertices++ : -1;
  }
  SPG_NEW(pool, half->offsets, half->vertices + INT64_C(1));
  SPG_NEW(pool, half->neighbours, most_ends);
  SPG_NEW(pool, half->edge_weights, most_ends);
  for (int32_t v = 0, end = 0; v < parent->vertices; v++) {
    if (numbers[v] < 0)
      continue;
    for (int32_t k = parent->offsets[v]; k < parent->offsets[v + 1]; k++) {
      half->neighbours[end] = numbers[parent->neighbours[k]];
      half->edge_weights[end] = parent->edge_weights[k];
      end += half->neighbours[end] >= 0;
    }
    half->offsets[numbers[v] + 1] = end;
  }
  return SPARGEL_OK;
}
