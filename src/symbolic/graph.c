#include "symbolic/graph.h"

#include <string.h>

#include "symbolic/amd_call.h"
#include "symbolic/metis_call.h"

/* Advances the cursors of both ends of an edge, and lists it there unless `lists` is NULL. */
static inline void join(int32_t v, int32_t u, int64_t *cursors, int32_t *lists) {
  if (u < 0 || u == v)
    return;
  if (lists) {
    lists[cursors[v]] = u;
    lists[cursors[u]] = v;
  }
  cursors[v]++;
  cursors[u]++;
}

static void list_edges(const spg_pattern *A, const spg_vertex_map *map, int64_t *cursors,
                       int32_t *lists) {
  for (int32_t i = 0; i < A->rows; i++) {
    int32_t v = spg_through(map->rows, i);
    for (int32_t k = A->offsets[i]; v >= 0 && k < A->offsets[i + 1]; k++)
      join(v, spg_through(map->columns, A->columns[k]), cursors, lists);
  }
  for (int32_t v = 0; map->partners && v < map->vertices; v++)
    join(v, map->partners[v], cursors, lists);
}

/* Closes up the lists in place, and returns their new length. */
static int64_t drop_repeats(const int64_t *ends, int32_t *lists, int32_t *marks,
                            spg_pattern *graph) {
  int64_t kept = 0, k = 0;
  spg_fill_ints(marks, graph->rows, -1);
  for (int32_t v = 0; v < graph->rows; v++) {
    for (; k < ends[v]; k++) {
      int32_t u = lists[kept] = lists[k];
      kept += marks[u] != v;
      marks[u] = v;
    }
    graph->offsets[v + 1] = (int32_t)kept;
  }
  return kept;
}

static spargel_status build_graph(spg_pool *pool, spg_pool *scratch, const spg_pattern *A,
                                  const spg_vertex_map *map, spg_pattern *graph) {
  int64_t *cursors;
  int32_t *lists, *marks;
  *graph = (spg_pattern){map->vertices, map->vertices};
  SPG_NEW(pool, graph->offsets, map->vertices + INT64_C(1));
  SPG_NEW(scratch, cursors, map->vertices + INT64_C(1));
  SPG_NEW(scratch, marks, map->vertices);
  list_edges(A, map, cursors + 1, NULL);
  for (int32_t v = 0; v < map->vertices; v++)
    cursors[v + 1] += cursors[v];
  SPG_NEW(scratch, lists, cursors[map->vertices]);
  list_edges(A, map, cursors, lists);
  int64_t entries = drop_repeats(cursors, lists, marks, graph);
  if (entries > INT32_MAX)
    return SPG_FAIL(SPARGEL_UNSUPPORTED,
                    "A + A^T has %" PRId64 " entries, which are too many for the orderings",
                    entries);
  SPG_NEW(pool, graph->columns, entries);
  memcpy(graph->columns, lists, (size_t)entries * sizeof *lists);
  return SPARGEL_OK;
}

spargel_status spg_build_graph(spg_pool *pool, const spg_pattern *A, const spg_vertex_map *map,
                               spg_pattern *graph) {
  spg_pool scratch = {0};
  spargel_status status = build_graph(pool, &scratch, A, map, graph);
  spg_pool_free(&scratch);
  return status;
}

/* METIS may have been built with wider integers. */
static spargel_status order_by_metis(spargel_context *context, spg_pool *scratch,
                                     const spg_pattern *graph, const int32_t *weights,
                                     int32_t *order) {
  idx_t *starts, *neighbours, *sizes = NULL, *found, *places;
  SPG_NEW(scratch, starts, graph->rows + INT64_C(1));
  SPG_NEW(scratch, neighbours, spg_entry_count(graph));
  SPG_NEW(scratch, found, graph->rows);
  SPG_NEW(scratch, places, graph->rows);
  for (int32_t v = 0; v < graph->rows; v++)
    starts[v + 1] = graph->offsets[v + 1];
  for (int32_t k = 0; k < spg_entry_count(graph); k++)
    neighbours[k] = graph->columns[k];
  if (weights)
    SPG_NEW(scratch, sizes, graph->rows);
  for (int32_t v = 0; weights && v < graph->rows; v++)
    sizes[v] = weights[v];
  SPG_TRY(spg_call_metis(context, graph->rows, starts, neighbours, sizes, found, places));
  for (int32_t v = 0; v < graph->rows; v++)
    order[v] = (int32_t)found[v];
  return SPARGEL_OK;
}

spargel_status spg_order_graph(spargel_context *context, const spg_pattern *graph,
                               const int32_t *weights, spargel_ordering ordering, int32_t *order) {
  if (spg_entry_count(graph) == 0) {
    for (int32_t v = 0; v < graph->rows; v++)
      order[v] = v;
    return SPARGEL_OK;
  }
  if (ordering == SPARGEL_ORDERING_AMD)
    return spg_order_by_amd(context, graph, order);
  spg_pool scratch = {0};
  spargel_status status = order_by_metis(context, &scratch, graph, weights, order);
  spg_pool_free(&scratch);
  return status;
}

/* The search starts from queue[0], and marks what it reaches by toggling `marks`. */
static spg_levels search(const spg_pattern *graph, int32_t *queue, bool *marks) {
  spg_levels levels = {.reached = 1};
  bool seen = marks[queue[0]] = !marks[queue[0]];
  for (int32_t next = 0; next < levels.reached; levels.depth++) {
    levels.widest = (int32_t)spg_max(levels.widest, levels.reached - next);
    for (int32_t end = levels.reached; next < end; next++)
      for (int32_t k = graph->offsets[queue[next]]; k < graph->offsets[queue[next] + 1]; k++)
        if (marks[graph->columns[k]] != seen) {
          marks[graph->columns[k]] = seen;
          queue[levels.reached++] = graph->columns[k];
        }
  }
  return levels;
}

spargel_status spg_find_levels(spg_pool *scratch, const spg_pattern *graph, int32_t vertex,
                               spg_levels *levels) {
  int32_t *queue;
  bool *marks;
  SPG_NEW(scratch, queue, graph->rows);
  SPG_NEW(scratch, marks, graph->rows);
  queue[0] = vertex;
  *levels = search(graph, queue, marks);
  queue[0] = queue[levels->reached - 1];
  *levels = search(graph, queue, marks);
  return SPARGEL_OK;
}
