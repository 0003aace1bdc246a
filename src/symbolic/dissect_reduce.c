/* Neighbours are indistinguishable if they have the same other neighbours, like the unknowns of one
 * node of a mesh (Ashcraft 1995). Only hashes are compared, since a wrong merge gives a valid order
 * too. */
#include "symbolic/dissect_reduce.h"

#include "symbolic/tasks.h"

typedef struct {
  const spg_weighted_graph *graph;
  int parts;
  uint32_t *hashes;
  int32_t *twins; /* the first vertex that is indistinguishable from each */
  int32_t kept;   /* the vertices that are their own twins, and have several neighbours */
  bool has_isolated;
} reducer;

static int32_t first_of_part(const reducer *job, int part) {
  return (int32_t)spg_part_start(job->graph->vertices, job->parts, part);
}

static inline uint32_t hash_of(int32_t v) {
  uint64_t product = (v + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
  return (uint32_t)(product >> 32) * (uint32_t)(product | 1);
}

static spargel_status hash_neighbourhoods(void *data, int part) {
  const reducer *job = data;
  const spg_weighted_graph *graph = job->graph;
  for (int32_t v = first_of_part(job, part), end = first_of_part(job, part + 1); v < end; v++) {
    uint32_t hash = hash_of(v);
    for (int32_t k = graph->offsets[v]; k < graph->offsets[v + 1]; k++)
      hash += hash_of(graph->neighbours[k]);
    job->hashes[v] = hash;
  }
  return SPARGEL_OK;
}

static spargel_status find_twins(void *data, int part) {
  reducer *job = data;
  const spg_weighted_graph *graph = job->graph;
  int32_t kept = 0, isolated = 0;
  for (int32_t v = first_of_part(job, part), end = first_of_part(job, part + 1); v < end; v++) {
    int32_t twin = v;
    for (int32_t k = graph->offsets[v]; k < graph->offsets[v + 1]; k++)
      if (job->hashes[graph->neighbours[k]] == job->hashes[v] && graph->neighbours[k] < twin)
        twin = graph->neighbours[k];
    job->twins[v] = twin;
    kept += twin == v && spg_degree(graph, v) > 1;
    isolated += spg_degree(graph, v) == 0;
  }
  __atomic_fetch_add(&job->kept, kept, __ATOMIC_RELAXED);
  if (isolated > 0)
    __atomic_store_n(&job->has_isolated, true, __ATOMIC_RELAXED);
  return SPARGEL_OK;
}

spargel_status spg_reduce_graph(spg_pool *pool, const spg_weighted_graph *graph, int threads,
                                spg_aggregates *merged, spg_weighted_graph *reduced) {
  reducer job = {graph, spg_task_count(threads, spg_edge_ends(graph))};
  SPG_NEW(pool, job.hashes, graph->vertices);
  SPG_NEW(pool, job.twins, graph->vertices);
  SPG_TRY(spg_run_tasks(threads, job.parts, hash_neighbourhoods, &job));
  SPG_TRY(spg_run_tasks(threads, job.parts, find_twins, &job));
  /* Even one isolated vertex would cost a whole depth, at which few threads have work. */
  if (!job.has_isolated && job.kept > graph->vertices - graph->vertices / 16) {
    *merged = (spg_aggregates){graph->vertices};
    *reduced = *graph;
    return SPARGEL_OK;
  }
  *merged = (spg_aggregates){0, job.twins};
  for (int32_t v = 0; v < graph->vertices; v++)
    if (spg_degree(graph, v) <= 1)
      merged->owners[v] = -1;
    else
      merged->owners[v] = job.twins[v] == v ? merged->count++ : merged->owners[job.twins[v]];
  SPG_TRY(spg_contract(pool, graph, merged, threads, reduced));
  reduced->edge_weights = NULL;
  return SPARGEL_OK;
}

spargel_status spg_expand_order(spg_pool *scratch, const spg_aggregates *merged, int32_t vertices,
                                int32_t *order) {
  if (!merged->owners)
    return SPARGEL_OK;
  int32_t *places, *keys, *starts;
  SPG_NEW(scratch, places, merged->count);
  SPG_NEW(scratch, keys, vertices);
  spg_invert_order(order, merged->count, places);
  for (int32_t v = 0; v < vertices; v++)
    keys[v] = merged->owners[v] < 0 ? 0 : places[merged->owners[v]] + 1;
  return spg_group_by_key(scratch, keys, vertices, merged->count + 1, &starts, order);
}
