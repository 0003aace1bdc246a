/* Coarsening a graph: its vertices are grouped into aggregates, and each becomes one vertex. */
#ifndef SPG_SYMBOLIC_COARSEN_H
#define SPG_SYMBOLIC_COARSEN_H

#include "symbolic/pattern.h"

/* A graph as graph.h defines it, with positive weights. */
typedef struct {
  int32_t vertices;
  int32_t *offsets, *neighbours;
  int32_t *weights;
  int32_t *edge_weights; /* NULL if all are 1 */
  int32_t total_weight;  /* of the vertices */
} spg_weighted_graph;

static inline int32_t spg_degree(const spg_weighted_graph *graph, int32_t v) {
  return graph->offsets[v + 1] - graph->offsets[v];
}

static inline int32_t spg_edge_ends(const spg_weighted_graph *graph) {
  return graph->offsets[graph->vertices];
}

/* A number that looks random, and differs for each key (the finalizer of SplitMix64). */
static inline uint64_t spg_scramble(uint64_t key) {
  key = (key ^ key >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  key = (key ^ key >> 27) * UINT64_C(0x94d049bb133111eb);
  return key ^ key >> 31;
}

typedef struct {
  int32_t count;
  int32_t *owners; /* each vertex's aggregate, or -1 to leave it out */
} spg_aggregates;

enum { SPG_MOST_MEMBERS = 32 };

typedef struct {
  int32_t members;     /* that an aggregate begins with, if it can: 2 to SPG_MOST_MEMBERS */
  int32_t most_weight; /* of an aggregate with several members */
  uint64_t seed;
} spg_aggregation;

/* Groups vertices that heavy edges join, or that hang on the same neighbour. A vertex with over
 * twice the mean degree stays alone. */
spargel_status spg_aggregate(spg_pool *pool, const spg_weighted_graph *graph,
                             const spg_aggregation *rule, spg_aggregates *found);

/* Builds the graph of the aggregates, whose weights are sums. `threads` is as in tasks.h, and does
 * not change the result. */
spargel_status spg_contract(spg_pool *pool, const spg_weighted_graph *graph,
                            const spg_aggregates *aggregates, int threads,
                            spg_weighted_graph *coarse);

#endif
