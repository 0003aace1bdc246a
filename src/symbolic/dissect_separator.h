/* Vertex separators, and the ways in which nested dissection finds them. */
#ifndef SPG_SYMBOLIC_DISSECT_SEPARATOR_H
#define SPG_SYMBOLIC_DISSECT_SEPARATOR_H

#include "symbolic/dissect_device.h"

/* No edge joins side 0 to side 1. */
enum { SPG_SEPARATOR = 2 };

typedef struct {
  uint8_t *sides; /* of each vertex: 0, 1 or SPG_SEPARATOR */
  int32_t weights[3];
} spg_bisection;

/* Every bisection that leaves over four fifths of the weight on one side costs more than this, and
 * every other one less. */
#define SPG_UNBALANCED_COST 0x1p70

/* The separator's weight, which counts for more the less even the sides are. Only the host
 * computes it, and with no fused operations, so it is repeatable. */
static inline double spg_bisection_cost(const int32_t weights[3]) {
  double a = weights[0], b = weights[1], separator = weights[SPG_SEPARATOR];
  double larger = a > b ? a : b, total = a + b + separator;
  if (5 * larger > 4 * total)
    return SPG_UNBALANCED_COST * (larger + separator / total);
  return (separator + 0.01) * total * total / (4 * a * b + total);
}

static inline bool spg_is_better(const spg_bisection *one, const spg_bisection *other) {
  return spg_bisection_cost(one->weights) < spg_bisection_cost(other->weights);
}

/* Lowers the cost by moving vertices near the separator. A pass gives up after `patience` moves
 * that bring no gain, or later if the separator is large. */
spargel_status spg_refine_separator(const spg_weighted_graph *graph, int patience,
                                    spg_bisection *bisection);

/* Finds a separator of a coarsened graph, and refines it on the way back. The sides must have been
 * allocated. `threads` is as in tasks.h. */
spargel_status spg_bisect_by_coarsening(const spg_weighted_graph *graph, uint64_t seed, int threads,
                                        spg_bisection *bisection);

/* Each vertex's distance from a few others, the latest first. They differ by at most 1 along an
 * edge, which stays true in a subgraph, so each of their levels is a separator there too. */
enum { SPG_DISTANCES = 4 };

typedef struct {
  int count;
  int32_t depth; /* the largest of the latest, which is at least half the diameter */
  int32_t *from[SPG_DISTANCES];
} spg_distances;

/* Adds the distances from a vertex at the graph's rim, in place of the oldest, unless the graph is
 * not connected. `device` may be NULL. */
spargel_status spg_add_distances(spg_pool *pool, const spg_weighted_graph *graph,
                                 spg_device_search *device, spg_distances *distances,
                                 bool *is_connected);

/* Bisects a graph that is not connected, with an empty separator. */
spargel_status spg_share_components(spg_pool *scratch, const spg_weighted_graph *graph,
                                    spg_bisection *bisection);

/* Takes the best level of any distance, or of the difference of the latest two. The graph must be
 * connected. */
spargel_status spg_bisect_at_level(const spg_weighted_graph *graph, const spg_distances *distances,
                                   spg_bisection *bisection);

#endif
