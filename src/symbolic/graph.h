/* Graphs, and their fill-reducing orders. A graph is a symmetric pattern with no diagonal, no
 * repeated entries and no sources. Its rows need not be sorted. */
#ifndef SPG_SYMBOLIC_GRAPH_H
#define SPG_SYMBOLIC_GRAPH_H

#include "core/context.h"
#include "symbolic/pattern.h"

typedef struct {
  int32_t vertices;
  /* The vertex of each row and of each column, or -1 to leave it out. Several may share one. A NULL
   * array is the identity. */
  const int32_t *rows, *columns;
  const int32_t *partners; /* NULL, or for each vertex one more neighbour or -1 */
} spg_vertex_map;

/* Builds in `pool` the graph in which each entry of A joins its row's vertex to its column's. */
spargel_status spg_build_graph(spg_pool *pool, const spg_pattern *A, const spg_vertex_map *map,
                               spg_pattern *graph);

/* Lists the vertices in the order of AMD or METIS. Only METIS uses their weights, which
 * may be NULL. */
spargel_status spg_order_graph(spargel_context *context, const spg_pattern *graph,
                               const int32_t *weights, spargel_ordering ordering, int32_t *order);

/* The levels of a breadth-first search from one end of a component. */
typedef struct {
  int32_t reached; /* vertices */
  int32_t depth, widest;
} spg_levels;

spargel_status spg_find_levels(spg_pool *scratch, const spg_pattern *graph, int32_t vertex,
                               spg_levels *levels);

#endif
