/* Vertex separators, and the ways in which the host finds them. */
#ifndef SPG_SYMBOLIC_DISSECT_SEPARATOR_H
#define SPG_SYMBOLIC_DISSECT_SEPARATOR_H

#include "symbolic/coarsen.h"

#include "backend/dissection_rules.h"

typedef struct {
  uint8_t *sides; /* of each vertex: 0, 1 or SPG_SEPARATOR */
  int32_t weights[3];
} spg_bisection;

static inline int64_t spg_bisection_cost(const int32_t weights[3]) {
  return spg_cost_of(weights[0], weights[1], weights[SPG_SEPARATOR]);
}

static inline bool spg_is_better(const spg_bisection *one, const spg_bisection *other) {
  return spg_bisection_cost(one->weights) < spg_bisection_cost(other->weights);
}

/* Lowers the cost by moving vertices near the separator. A pass ends after `patience` rounds with
 * no gain. `labels` are what the vertices are in the whole graph, or NULL in a coarse graph. */
spargel_status spg_refine_separator(const spg_weighted_graph *graph, const int32_t *labels,
                                    int patience, spg_bisection *bisection);

/* Groups the vertices of a subgraph that has inherited no coarse graph. `threads` is as in tasks.h.
 */
spargel_status spg_coarsen_subgraph(spg_pool *pool, const spg_weighted_graph *graph, uint64_t seed,
                                    int threads, int32_t **owners, spg_weighted_graph *coarse);

/* In a mesh most edges vanish within the groups, and one coarse graph serves all the depths below.
 * In other graphs the separators tear most groups apart. */
static inline bool spg_is_heritable(const spg_weighted_graph *graph,
                                    const spg_weighted_graph *coarse) {
  return spg_edge_ends(coarse) <= spg_edge_ends(graph) / 3;
}

/* The coarse graph of a half has those vertices of its parent's that have weight in the half, which
 * is weights[v]. Those become the vertices' numbers in the half, or -1. */
spargel_status spg_restrict_coarse(spg_pool *pool, const spg_weighted_graph *parent,
                                   int32_t *weights, spg_weighted_graph *half);

/* Finds a separator of a coarse graph that stands for `fine_vertices`, by coarsening it further and
 * refining on the way back. The sides must have been allocated. */
spargel_status spg_bisect_coarse(const spg_weighted_graph *coarse, int32_t fine_vertices,
                                 uint64_t seed, int threads, spg_bisection *bisection);

/* Each vertex's distance from a few others, the latest first. They differ by at most 1 along an
 * edge, which stays true in a subgraph, so each of their levels is a separator there too. */
typedef struct {
  int count;
  int32_t depth; /* the largest of the latest, which is at least half the diameter */
  int32_t *from[SPG_DISTANCES];
} spg_distances;

/* Adds the distances from a vertex at the graph's rim, in place of the oldest, unless the graph is
 * not connected. */
spargel_status spg_add_distances(spg_pool *pool, const spg_weighted_graph *graph,
                                 spg_distances *distances, bool *is_connected);

/* Bisects a graph that is not connected, with an empty separator. `depth` is the graph's in the
 * dissection. */
spargel_status spg_share_components(spg_pool *scratch, const spg_weighted_graph *graph,
                                    const int32_t *labels, int32_t depth, spg_bisection *bisection);

/* Takes the best level of any distance, or of the difference of the latest two. The graph must be
 * connected, and have two distances. */
spargel_status spg_bisect_at_level(const spg_weighted_graph *graph, const spg_distances *distances,
                                   spg_bisection *bisection);

#endif
