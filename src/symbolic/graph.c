#include "symbolic/graph.h"

#include <math.h>

#include "symbolic/adjacency.h"
#include "symbolic/amd_call.h"
#include "symbolic/coarsen.h"
#include "symbolic/dissect.h"
#include "symbolic/metis_call.h"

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
  if (ordering == SPARGEL_ORDERING_DISSECTION)
    return spg_dissect(context, graph, weights, false, order);
  if (ordering == SPARGEL_ORDERING_RCM)
    return spg_order_by_rcm(context, graph, order);
  spg_pool scratch = {0};
  spargel_status status = order_by_metis(context, &scratch, graph, weights, order);
  spg_pool_free(&scratch);
  return status;
}

/* Circuits and other networks have hubs, or else are mostly chains and trees, which minimum degree
 * eliminates with no fill. The squares of the degrees show hubs. */
static bool has_mesh_degrees(int threads, const spg_pattern *graph) {
  int64_t squares = 0, junctions = 0;
#pragma omp parallel for reduction(+ : squares, junctions)                                         \
    num_threads(spg_team_size(spg_threads_for(threads, graph->rows)))
  for (int32_t v = 0; v < graph->rows; v++) {
    int64_t degree = spg_row_length(graph, v);
    squares += degree * degree;
    junctions += degree >= 4;
  }
  double mean = (double)spg_entry_count(graph) / graph->rows;
  return 3 * junctions >= graph->rows && (double)squares <= 2 * mean * mean * graph->rows;
}

/* Searches from a random vertex until it has reached `limit` of them, which is the queue's size. In
 * d dimensions, level r holds about d / r of the ball that it completes. */
static bool grows_like_a_mesh(const spg_pattern *graph, uint8_t sample, int32_t limit,
                              uint8_t *marks, int32_t *queue) {
  static const double MOST_DIMENSIONS = 3.5;
  int32_t reached = 1, inner = 0, radius = 0;
  marks[queue[0] = (int32_t)(spg_scramble(sample) % (uint64_t)graph->rows)] = sample;
  for (int32_t next = 0; inner < reached && reached < limit; radius++)
    for (inner = reached; next < inner; next++)
      for (int32_t k = graph->offsets[queue[next]]; k < graph->offsets[queue[next] + 1]; k++) {
        int32_t v = graph->columns[k];
        if (marks[v] == sample)
          continue;
        marks[v] = sample;
        if (reached < limit)
          queue[reached] = v;
        reached++;
      }
  return (double)radius * (reached - inner) <= MOST_DIMENSIONS * reached;
}

/* Trees of blocks and meshes with shortcuts have a mesh's degrees, but their balls grow
 * exponentially, and minimum degree often wins by far. Two samples of three decide. */
spargel_status spg_test_for_large_mesh(int threads, spg_pool *scratch, const spg_pattern *graph,
                                       bool *is_mesh) {
  enum { FEW_ENTRIES = 50000 }; /* which minimum degree orders as well, and sooner */
  enum { LARGEST_BALL = 1 << 15 };
  *is_mesh = spg_entry_count(graph) >= FEW_ENTRIES && has_mesh_degrees(threads, graph);
  if (!*is_mesh)
    return SPARGEL_OK;
  int32_t limit = (int32_t)spg_min(graph->rows / 16 + 1, LARGEST_BALL), *queue;
  uint8_t *marks;
  SPG_NEW(scratch, marks, graph->rows);
  SPG_NEW(scratch, queue, limit);
  *is_mesh = grows_like_a_mesh(graph, 1, limit, marks, queue);
  if (*is_mesh != grows_like_a_mesh(graph, 2, limit, marks, queue))
    *is_mesh = grows_like_a_mesh(graph, 3, limit, marks, queue);
  return SPARGEL_OK;
}

/* Minimum degree reads a hub's whole list whenever it eliminates a neighbour, unless the hub is so
 * dense that it is set aside. */
bool spg_has_slow_hubs(const spg_pattern *graph) {
  enum { TIMES_THE_MEAN = 32, TIMES_A_DISSECTION = 4 };
  static const double SECONDS_A_READ = 2e-9, NOTICEABLE_SECONDS = 0.1;
  double entries = spg_entry_count(graph), seconds = 0;
  double least_degree = TIMES_THE_MEAN * entries / fmax(graph->rows, 1);
  for (int32_t v = 0; v < graph->rows; v++) {
    int32_t degree = spg_row_length(graph, v);
    if (degree > least_degree && !spg_is_dense(degree, graph->rows))
      seconds += SECONDS_A_READ * degree * degree;
  }
  double bearable = TIMES_A_DISSECTION * spg_seconds_to_dissect(graph->rows, entries);
  return seconds > fmax(bearable, NOTICEABLE_SECONDS);
}

bool spg_is_lightly_filled(const spg_pattern *graph, const int32_t *counts) {
  int64_t entries = 0;
  for (int32_t node = 0; node < graph->rows; node++)
    entries += counts[node];
  return entries <= 2 * ((int64_t)graph->rows + spg_entry_count(graph));
}

double spg_seconds_to_dissect(double vertices, double entries) {
  double speedup = fmin(fmax(vertices / 4000, 1), 5);
  return 2e-5 + (5e-7 * vertices + 1.2e-7 * entries) / speedup;
}
