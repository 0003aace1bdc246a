#include "symbolic/coarsen.h"

#include <stdlib.h>

#include "symbolic/tasks.h"

/* ---- Aggregation ---- */

typedef struct {
  const spg_weighted_graph *graph;
  const spg_aggregation *rule;
  spg_aggregates *found;
  int32_t *weights;  /* of each aggregate */
  int32_t *overflow; /* for none and then for each, 1 + the latest begun in its place; or 0 */
} aggregator;

static void add_member(aggregator *job, int32_t aggregate, int32_t v) {
  job->found->owners[v] = aggregate;
  job->weights[aggregate] += job->graph->weights[v];
}

static bool has_room(const aggregator *job, int32_t aggregate, int32_t v) {
  return job->graph->weights[v] <= job->rule->most_weight - job->weights[aggregate];
}

/* Returns the free neighbour with the heaviest edge for its weight that fits in `room`, or -1. */
static int32_t best_free_neighbour(const aggregator *job, int32_t v, int32_t room) {
  const spg_weighted_graph *graph = job->graph;
  int32_t best = -1;
  int64_t best_joint = 0, best_weight = 1;
  for (int32_t k = graph->offsets[v]; k < graph->offsets[v + 1]; k++) {
    int32_t u = graph->neighbours[k];
    int64_t joint = graph->edge_weights[k], weight = graph->weights[u];
    if ((job->found->owners[u] < 0) & (weight <= room) &
        (joint * best_weight > best_joint * weight)) {
      best = u;
      best_joint = joint;
      best_weight = weight;
    }
  }
  return best;
}

/* These two add free vertices to the aggregate that v has begun, and return its members' number. */
static int32_t gather_by_weight(aggregator *job, int32_t v, int32_t aggregate) {
  int32_t members = 1;
  for (int32_t u; members < job->rule->members; members++) {
    if ((u = best_free_neighbour(job, v, job->rule->most_weight - job->weights[aggregate])) < 0)
      break;
    add_member(job, aggregate, u);
  }
  return members;
}

static int32_t gather_nearest(aggregator *job, int32_t v, int32_t aggregate) {
  const int32_t *offsets = job->graph->offsets, *neighbours = job->graph->neighbours;
  const int32_t *owners = job->found->owners;
  int32_t queue[SPG_MOST_MEMBERS], members = 1;
  queue[0] = v;
  for (int32_t next = 0; next < members; next++)
    for (int32_t k = offsets[queue[next]], end = offsets[queue[next] + 1]; k < end; k++)
      if (owners[neighbours[k]] < 0 && has_room(job, aggregate, neighbours[k])) {
        add_member(job, aggregate, queue[members++] = neighbours[k]);
        if (members >= job->rule->members)
          return members;
      }
  return members;
}

/* Returns the neighbouring aggregate with the heaviest edge for its weight, or -1. */
static int32_t closest_aggregate(const aggregator *job, int32_t v) {
  const spg_weighted_graph *graph = job->graph;
  int32_t best = -1;
  int64_t best_joint = 0, best_weight = 1;
  for (int32_t k = graph->offsets[v]; k < graph->offsets[v + 1]; k++) {
    int32_t aggregate = job->found->owners[graph->neighbours[k]];
    int64_t joint = graph->edge_weights ? graph->edge_weights[k] : 1;
    if (aggregate >= 0 && joint * best_weight > best_joint * job->weights[aggregate]) {
      best = aggregate;
      best_joint = joint;
      best_weight = job->weights[aggregate];
    }
  }
  return best;
}

/* The vertices that find a hub's aggregate full are grouped with each other, as are those with no
 * neighbours. Otherwise a star would hardly shrink. */
static void place_vertex(aggregator *job, int32_t v) {
  int32_t own = job->found->count;
  add_member(job, own, v);
  int32_t members =
      job->graph->edge_weights ? gather_by_weight(job, v, own) : gather_nearest(job, v, own);
  int32_t host = members > 1 ? -1 : closest_aggregate(job, v);
  if (host >= 0 ? !has_room(job, host, v) : spg_degree(job->graph, v) == 0) {
    int32_t *overflow = &job->overflow[host + 1];
    host = *overflow > 0 && has_room(job, *overflow - 1, v) ? *overflow - 1 : -1;
    *overflow = host < 0 ? own + 1 : *overflow;
  }
  if (host < 0) {
    job->found->count++;
    return;
  }
  job->weights[own] = 0;
  add_member(job, host, v);
}

/* The neighbours of a hub have little in common, so it stays alone, in an aggregate that is full.
 */
static void set_hubs_apart(aggregator *job) {
  const spg_weighted_graph *graph = job->graph;
  for (int32_t v = 0; v < graph->vertices; v++)
    if ((int64_t)spg_degree(graph, v) * graph->vertices > INT64_C(2) * spg_edge_ends(graph)) {
      job->found->owners[v] = job->found->count;
      job->weights[job->found->count++] = job->rule->most_weight;
    }
}

spargel_status spg_aggregate(spg_pool *pool, const spg_weighted_graph *graph,
                             const spg_aggregation *rule, spg_aggregates *found) {
  aggregator job = {graph, rule, found};
  *found = (spg_aggregates){0};
  SPG_NEW(pool, found->owners, graph->vertices);
  SPG_NEW(pool, job.weights, graph->vertices);
  SPG_NEW(pool, job.overflow, graph->vertices + INT64_C(1));
  spg_fill_ints(found->owners, graph->vertices, -1);
  set_hubs_apart(&job);
  int32_t v = (int32_t)(spg_scramble(rule->seed) % (uint64_t)spg_max(graph->vertices, 1));
  for (int32_t visited = 0; visited < graph->vertices; visited++) {
    if (found->owners[v] < 0)
      place_vertex(&job, v);
    v = v + 1 < graph->vertices ? v + 1 : 0;
  }
  return SPARGEL_OK;
}

/* ---- Contraction ---- */

enum { AHEAD = 4 };

enum { MOST_PARTS = 16 }; /* since each has a sum for every aggregate */

typedef struct {
  int32_t neighbour, weight;
} edge;

/* Each part of the aggregates lists its edges from where they would begin if none merged, and
 * copies them to the coarse graph once all are counted. */
typedef struct {
  const spg_weighted_graph *graph;
  const int32_t *owners;
  int32_t *starts, *members; /* of each aggregate */
  int32_t *bounds;           /* the degrees of the members of all earlier aggregates */
  edge *edges;
  int parts;
  uint32_t *sums; /* for each part, of the edges to aggregate -1 and to each other one */
  spg_weighted_graph *coarse;
} contractor;

static void list_members(contractor *job) {
  const spg_weighted_graph *graph = job->graph;
  spg_weighted_graph *coarse = job->coarse;
  for (int32_t v = 0; v < graph->vertices; v++) {
    int32_t aggregate = job->owners[v];
    if (aggregate < 0)
      continue;
    job->starts[aggregate]++;
    job->bounds[aggregate + 1] += spg_degree(graph, v);
    coarse->weights[aggregate] += graph->weights[v];
  }
  for (int32_t aggregate = 0; aggregate < coarse->vertices; aggregate++) {
    job->starts[aggregate + 1] += job->starts[aggregate];
    job->bounds[aggregate + 1] += job->bounds[aggregate];
    coarse->total_weight += coarse->weights[aggregate];
  }
  for (int32_t v = graph->vertices - 1; v >= 0; v--)
    if (job->owners[v] >= 0)
      job->members[--job->starts[job->owners[v]]] = v;
}

static int32_t first_of_part(const contractor *job, int part) {
  return (int32_t)spg_part_start(job->coarse->vertices, job->parts, part);
}

static spargel_status merge_edges(void *data, int part) {
  const contractor *job = data;
  const int32_t *offsets = job->graph->offsets, *neighbours = job->graph->neighbours;
  const int32_t *edge_weights = job->graph->edge_weights, *owners = job->owners;
  edge *restrict listed = job->edges;
  uint32_t *restrict sums = job->sums + (size_t)part * (job->coarse->vertices + 1) + 1;
  int32_t first = first_of_part(job, part), last = first_of_part(job, part + 1);
  for (int32_t own = first, end = job->bounds[first]; own < last; own++) {
    int32_t begin = end;
    sums[own] = sums[-1] = 1; /* so that these are never listed */
    for (int32_t m = job->starts[own]; m < job->starts[own + 1]; m++) {
      /* The members may lie far apart in memory. */
      __builtin_prefetch(offsets + job->members[m + 2 * AHEAD]);
      __builtin_prefetch(neighbours + offsets[job->members[m + AHEAD]]);
      for (int32_t v = job->members[m], k = offsets[v], stop = offsets[v + 1]; k < stop; k++) {
        int32_t other = owners[neighbours[k]];
        if (sums[other] == 0)
          listed[end++].neighbour = other;
        sums[other] += edge_weights ? (uint32_t)edge_weights[k] : 1;
      }
    }
    sums[own] = 0;
    for (int32_t k = begin; k < end; k++) {
      listed[k].weight = (int32_t)sums[listed[k].neighbour];
      sums[listed[k].neighbour] = 0;
    }
    job->coarse->offsets[own + 1] = end - begin;
  }
  return SPARGEL_OK;
}

static spargel_status copy_edges(void *data, int part) {
  const contractor *job = data;
  const spg_weighted_graph *coarse = job->coarse;
  int32_t first = first_of_part(job, part), last = first_of_part(job, part + 1);
  const edge *from = job->edges + job->bounds[first];
  for (int32_t k = coarse->offsets[first], end = coarse->offsets[last]; k < end; k++, from++) {
    coarse->neighbours[k] = from->neighbour;
    coarse->edge_weights[k] = from->weight;
  }
  return SPARGEL_OK;
}

static spargel_status contract(spg_pool *pool, spg_pool *scratch, contractor *job) {
  spg_weighted_graph *coarse = job->coarse;
  SPG_NEW(pool, coarse->offsets, coarse->vertices + INT64_C(1));
  SPG_NEW(pool, coarse->weights, coarse->vertices);
  SPG_NEW(scratch, job->starts, coarse->vertices + INT64_C(1));
  SPG_NEW(scratch, job->bounds, coarse->vertices + INT64_C(1));
  SPG_NEW(scratch, job->members, job->graph->vertices + INT64_C(2) * AHEAD);
  SPG_NEW(scratch, job->sums, job->parts * (coarse->vertices + INT64_C(1)));
  list_members(job);
  SPG_TRY(spg_run_tasks(job->parts, job->parts, merge_edges, job));
  for (int32_t aggregate = 0; aggregate < coarse->vertices; aggregate++)
    coarse->offsets[aggregate + 1] += coarse->offsets[aggregate];
  SPG_NEW(pool, coarse->neighbours, spg_edge_ends(coarse));
  SPG_NEW(pool, coarse->edge_weights, spg_edge_ends(coarse));
  return spg_run_tasks(job->parts, job->parts, copy_edges, job);
}

spargel_status spg_contract(spg_pool *pool, const spg_weighted_graph *graph,
                            const spg_aggregates *aggregates, int threads,
                            spg_weighted_graph *coarse) {
  int most = spg_part_count((int)spg_min(threads, MOST_PARTS), aggregates->count, 1);
  *coarse = (spg_weighted_graph){aggregates->count};
  contractor job = {graph, aggregates->owners, .parts = spg_task_count(most, spg_edge_ends(graph)),
                    .coarse = coarse};
  /* Most of these are never touched, so they are not zeroed. */
  if (!(job.edges = spg_host_resize(NULL, spg_edge_ends(graph), sizeof *job.edges)))
    return SPARGEL_OUT_OF_MEMORY;
  spg_pool scratch = {0};
  spargel_status status = contract(pool, &scratch, &job);
  free(job.edges);
  spg_pool_free(&scratch);
  return status;
}
