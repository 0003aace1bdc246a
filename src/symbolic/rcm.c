/* Reverse Cuthill-McKee. Each component is searched breadth first from a pseudo-peripheral vertex
 * (George and Liu, 1979), with each vertex's new neighbours in order of degree. */
#include <stdlib.h>

#include "symbolic/graph.h"

enum { MOST_SEARCHES = 8, STEPS_A_CHECKPOINT = 1 << 22 };

typedef struct {
  spargel_context *context;
  const spg_pattern *graph;
  bool *is_seen;
  int64_t *keys; /* room for one vertex's neighbours */
  int64_t steps; /* since the last checkpoint */
} searcher;

typedef struct {
  int32_t reached, depth;
  int32_t last_level; /* its place in the queue */
} levels;

/* The degree, with ties broken by number. */
static int64_t key_of(const spg_pattern *graph, int32_t vertex) {
  return (int64_t)spg_row_length(graph, vertex) << 32 | vertex;
}

static int compare_keys(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* Appends a vertex's new neighbours, and returns how many there are. */
static int32_t visit(searcher *job, int32_t vertex, int32_t *tail) {
  const spg_pattern *graph = job->graph;
  int32_t count = 0;
  for (int32_t k = graph->offsets[vertex]; k < graph->offsets[vertex + 1]; k++)
    if (!job->is_seen[graph->columns[k]]) {
      job->is_seen[graph->columns[k]] = true;
      job->keys[count++] = key_of(graph, graph->columns[k]);
    }
  if (count > 1)
    qsort(job->keys, count, sizeof *job->keys, compare_keys);
  for (int32_t k = 0; k < count; k++)
    tail[k] = (int32_t)(job->keys[k] & INT32_MAX);
  job->steps += 1 + spg_row_length(graph, vertex);
  return count;
}

static spargel_status search(searcher *job, int32_t start, int32_t *queue, levels *found) {
  for (int32_t k = 0; k < found->reached; k++)
    job->is_seen[queue[k]] = false;
  *found = (levels){.reached = 1};
  job->is_seen[queue[0] = start] = true;
  for (int32_t next = 0; next < found->reached; found->depth++) {
    found->last_level = next;
    for (int32_t end = found->reached; next < end; next++)
      found->reached += visit(job, queue[next], queue + found->reached);
    if (job->steps >= STEPS_A_CHECKPOINT) {
      SPG_TRY(spg_checkpoint(job->context, "ordering", -1));
      job->steps = 0;
    }
  }
  return SPARGEL_OK;
}

static int32_t least_degree(const spg_pattern *graph, const int32_t *vertices, int32_t count) {
  int64_t least = INT64_MAX;
  for (int32_t k = 0; k < count; k++)
    least = spg_min(least, key_of(graph, vertices[k]));
  return (int32_t)(least & INT32_MAX);
}

/* Starts again from the far end for as long as that gives more levels. */
static spargel_status order_component(searcher *job, int32_t vertex, int32_t *queue,
                                      levels *found) {
  SPG_TRY(search(job, vertex, queue, found));
  for (int32_t searches = 1, depth = 0; searches < MOST_SEARCHES && found->depth > depth;
       searches++) {
    depth = found->depth;
    vertex =
        least_degree(job->graph, queue + found->last_level, found->reached - found->last_level);
    SPG_TRY(search(job, vertex, queue, found));
  }
  return SPARGEL_OK;
}

static spargel_status order_all(searcher *job, spg_pool *scratch, int32_t *order) {
  int32_t count = job->graph->rows;
  SPG_NEW(scratch, job->is_seen, count);
  SPG_NEW(scratch, job->keys, spg_greatest_length(1, job->graph));
  for (int32_t v = 0, listed = 0; v < count; v++) {
    levels found = {0};
    if (!job->is_seen[v])
      SPG_TRY(order_component(job, v, order + listed, &found));
    listed += found.reached;
  }
  for (int32_t k = 0; k < count / 2; k++) {
    int32_t vertex = order[k];
    order[k] = order[count - 1 - k];
    order[count - 1 - k] = vertex;
  }
  return SPARGEL_OK;
}

spargel_status spg_order_by_rcm(spargel_context *context, const spg_pattern *graph,
                                int32_t *order) {
  spg_pool scratch = {0};
  spargel_status status = order_all(&(searcher){context, graph}, &scratch, order);
  spg_pool_free(&scratch);
  return status;
}
