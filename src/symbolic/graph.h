/* Graphs, and their orders. A graph is a symmetric pattern with no diagonal, no
 * repeated entries and no sources. Its rows need not be sorted. */
#ifndef SPG_SYMBOLIC_GRAPH_H
#define SPG_SYMBOLIC_GRAPH_H

#include "core/context.h"
#include "symbolic/pattern.h"

/* Lists the vertices in the order of AMD, METIS, DISSECTION or RCM. Only the dissections use their
 * weights, which may be NULL. */
spargel_status spg_order_graph(spargel_context *context, const spg_pattern *graph,
                               const int32_t *weights, spargel_ordering ordering, int32_t *order);

spargel_status spg_order_by_rcm(spargel_context *context, const spg_pattern *graph, int32_t *order);

/* Finds whether dissection is so likely to win, in fill and in its own time, that minimum degree
 * need not be tried. */
spargel_status spg_test_for_large_mesh(int threads, spg_pool *scratch, const spg_pattern *graph,
                                       bool *is_mesh);

/* Whether minimum degree would spend far longer on the graph's hubs than a dissection takes. */
bool spg_has_slow_hubs(const spg_pattern *graph);

/* Whether a factor with these column counts is so small that no slow ordering is worth a trial. */
bool spg_is_lightly_filled(const spg_pattern *graph, const int32_t *counts);

/* The time of a dissection on a typical host. It reads neither a clock nor the number of threads,
 * so that the choice of an ordering is repeatable. */
double spg_seconds_to_dissect(double vertices, double entries);

#endif
