/* The steps of spg_match_pivots. They work on the logarithms of the entries' sizes, in fixed point,
 * so that sums are exact and ties are ties. */
#ifndef SPG_LDU_MATCHING_H
#define SPG_LDU_MATCHING_H

#include "core/context.h"
#include "symbolic/pattern.h"

enum { SPG_COST_OF_A_BIT = 64, SPG_NO_ENTRY = INT32_MAX };

/* The entries of a square matrix that are not zero, by column. One of size 2^-b costs b bits. */
typedef struct {
  int32_t order;
  int32_t *offsets, *rows, *costs;
  int threads; /* for a pass over them; 0 means 1 */
} spg_cost_graph;

/* Returns SPG_NO_ENTRY for a zero. It reads the whole column. */
static inline int32_t spg_cost_at(const spg_cost_graph *graph, int32_t row, int32_t column) {
  for (int32_t k = graph->offsets[column]; k < graph->offsets[column + 1]; k++)
    if (graph->rows[k] == row)
      return graph->costs[k];
  return SPG_NO_ENTRY;
}

/* Returns SPG_NO_ENTRY for an empty column. */
static inline int32_t spg_least_cost(const spg_cost_graph *graph, int32_t column) {
  int32_t least = SPG_NO_ENTRY;
  for (int32_t k = graph->offsets[column]; k < graph->offsets[column + 1]; k++)
    least = graph->costs[k] < least ? graph->costs[k] : least;
  return least;
}

/* A matching and its dual variables. No entry costs less than its row's and its column's duals
 * together, and a matched one costs just that. */
typedef struct {
  int32_t *row_of, *column_of; /* -1 for a column or row that is not matched */
  int64_t *row_duals, *column_duals;
  int32_t size;
} spg_assignment;

/* Finds a largest matching, in `pool`. If it is perfect, it has the least cost, and the rows' duals
 * are the greatest that are not positive. */
spargel_status spg_assign(spargel_context *context, spg_pool *pool, const spg_cost_graph *graph,
                          spg_assignment *assignment);

/* Splits the cycles of a permutation into 1 x 1 and 2 x 2 pivots of a symmetric matrix, and sets
 * each column's partner, or -1. A diagonal entry is poor if it costs more than `poor`. */
spargel_status spg_pair_pivots(spg_pool *scratch, const spg_cost_graph *graph,
                               const int32_t *row_of, int32_t poor, int32_t *partners);

#endif
