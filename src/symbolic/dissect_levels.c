/* Separators from the levels of breadth-first searches (George and Liu 1978). They are cheap, and
 * on a grid they run diagonally, which takes fewer vertices than a plane does. */
#include <stdlib.h>
#include <string.h>

#include "symbolic/dissect_separator.h"

enum { UNREACHED = -1, AHEAD = 8 };

/* Lists in `queue` what it reaches, and returns how many that is. */
static int32_t search(const spg_weighted_graph *graph, int32_t start, int32_t *restrict distances,
                      int32_t *restrict queue) {
  const int32_t *offsets = graph->offsets, *neighbours = graph->neighbours;
  int32_t end = 1;
  queue[0] = start;
  distances[start] = 0;
  for (int32_t next = 0; next < end; next++) {
    /* The vertices of a level lie far apart in memory. */
    if (next + 2 * AHEAD < end) {
      __builtin_prefetch(offsets + queue[next + 2 * AHEAD]);
      __builtin_prefetch(distances + queue[next + AHEAD]);
      __builtin_prefetch(neighbours + offsets[queue[next + AHEAD]]);
      __builtin_prefetch(neighbours + offsets[queue[next + AHEAD] + 1]);
    }
    int32_t v = queue[next], further = distances[v] + 1;
    for (int32_t k = offsets[v], stop = offsets[v + 1]; k < stop; k++)
      if (distances[neighbours[k]] == UNREACHED)
        distances[queue[end++] = neighbours[k]] = further;
  }
  return end;
}

/* The farthest vertex, and of those the one with the fewest neighbours, which is often a corner. */
static int32_t find_rim(const spg_weighted_graph *graph, const int32_t *distances) {
  int32_t best = 0;
  int64_t best_key = INT64_MIN;
  for (int32_t v = 0; v < graph->vertices; v++) {
    int64_t key = (distances ? (int64_t)distances[v] << 32 : 0) -
                  spg_min(spg_degree(graph, v), SPG_RIM_DEGREE);
    if (key > best_key) {
      best = v;
      best_key = key;
    }
  }
  return best;
}

spargel_status spg_share_components(spg_pool *scratch, const spg_weighted_graph *graph,
                                    const int32_t *labels, int32_t depth,
                                    spg_bisection *bisection) {
  int32_t *components, *queue, heavy = -1;
  SPG_NEW(scratch, components, graph->vertices);
  SPG_NEW(scratch, queue, graph->vertices);
  spg_fill_ints(components, graph->vertices, UNREACHED);
  for (int32_t v = 0; v < graph->vertices; v++) {
    if (components[v] != UNREACHED)
      continue;
    int32_t reached = search(graph, v, components, queue), weight = 0;
    for (int32_t k = 0; k < reached; k++) {
      components[queue[k]] = labels[v];
      weight += graph->weights[queue[k]];
    }
    heavy = weight > graph->total_weight / 2 ? labels[v] : heavy;
  }
  memset(bisection->weights, 0, sizeof bisection->weights);
  for (int32_t v = 0; v < graph->vertices; v++) {
    bisection->sides[v] = (uint8_t)spg_side_of_component(components[v], heavy, depth);
    bisection->weights[bisection->sides[v]] += graph->weights[v];
  }
  return SPARGEL_OK;
}

spargel_status spg_add_distances(spg_pool *pool, const spg_weighted_graph *graph,
                                 spg_distances *distances, bool *is_connected) {
  int32_t *found, start = find_rim(graph, distances->count ? distances->from[0] : NULL);
  SPG_NEW(pool, found, graph->vertices);
  int32_t *queue = spg_host_resize(NULL, graph->vertices, sizeof *queue);
  if (!queue)
    return SPARGEL_OUT_OF_MEMORY;
  spg_fill_ints(found, graph->vertices, UNREACHED);
  *is_connected = search(graph, start, found, queue) == graph->vertices;
  if (*is_connected) {
    distances->count = (int)spg_min(distances->count + 1, SPG_DISTANCES);
    distances->depth = found[queue[graph->vertices - 1]];
    memmove(distances->from + 1, distances->from, (SPG_DISTANCES - 1) * sizeof found);
    distances->from[0] = found;
  }
  free(queue);
  return SPARGEL_OK;
}

/* A level of the first distance, or of half its difference from the second if there is one. */
typedef struct {
  const int32_t *first, *second;
  int32_t level;
  int32_t weights[3];
} cut;

static inline int32_t height_of(const cut *at, int32_t v) {
  return at->second ? (at->first[v] - at->second[v]) >> 1 : at->first[v];
}

/* `levels` is zero, and is left so. Its middle is the first vertex's height, and no other is more
 * than `span` from that. */
static void find_best_level(const spg_weighted_graph *graph, int32_t *restrict levels, int32_t span,
                            cut *at) {
  int64_t shift = (int64_t)span - height_of(at, 0), level = span;
  for (int32_t v = 0; v < graph->vertices; v++)
    levels[height_of(at, v) + shift] += graph->weights[v];
  while (level > 0 && levels[level - 1] > 0)
    level--;
  int32_t weights[3] = {0, graph->total_weight, 0};
  for (int64_t least = INT64_MAX; weights[1] > 0; level++) {
    weights[0] += weights[SPG_SEPARATOR];
    weights[1] -= weights[SPG_SEPARATOR] = levels[level];
    levels[level] = 0;
    int64_t cost = spg_bisection_cost(weights);
    if (cost < least) {
      least = cost;
      at->level = (int32_t)(level - shift);
      memcpy(at->weights, weights, sizeof weights);
    }
  }
}

spargel_status spg_bisect_at_level(const spg_weighted_graph *graph, const spg_distances *distances,
                                   spg_bisection *bisection) {
  int32_t span = (int32_t)spg_min(INT64_C(2) * distances->depth, graph->vertices);
  int32_t *levels = spg_host_alloc(INT64_C(2) * span + 1, sizeof *levels);
  if (!levels)
    return SPARGEL_OUT_OF_MEMORY;
  cut best = {distances->from[0], distances->from[1]};
  find_best_level(graph, levels, span, &best);
  for (int k = 0; k < distances->count; k++) {
    cut other = {distances->from[k]};
    find_best_level(graph, levels, span, &other);
    if (spg_bisection_cost(other.weights) <= spg_bisection_cost(best.weights))
      best = other;
  }
  free(levels);
  for (int32_t v = 0; v < graph->vertices; v++) {
    int32_t height = height_of(&best, v);
    bisection->sides[v] = (uint8_t)((height > best.level) + SPG_SEPARATOR * (height == best.level));
  }
  memcpy(bisection->weights, best.weights, sizeof best.weights);
  return SPARGEL_OK;
}
