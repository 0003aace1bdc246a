/* The graphs (see graph.h) that the orderings take, built in `pool` on the context's threads. They
 * fail with SPARGEL_UNSUPPORTED for 2^31 or more entries. No pattern may repeat an entry. */
#ifndef SPG_SYMBOLIC_ADJACENCY_H
#define SPG_SYMBOLIC_ADJACENCY_H

#include "core/context.h"
#include "symbolic/pattern.h"

/* A line with this many of `order` entries would join most fronts under any ordering, and would
 * cost that ordering quadratic time. */
static inline bool spg_is_dense(int64_t length, int32_t order) {
  return length * length > INT64_C(100) * order;
}

/* A square matrix M, whose row j is row matched_rows[j] of A. */
typedef struct {
  const spg_pattern *by_row, *by_column; /* of A */
  const int32_t *matched_rows;           /* NULL for the identity */
  const int32_t *partners;               /* NULL, or for each vertex one more neighbour or -1 */
} spg_matched_pattern;

/* The graph of M + M^T. */
spargel_status spg_graph_of_sum(spargel_context *context, spg_pool *pool,
                                const spg_matched_pattern *M, spg_pattern *graph);

/* The graph of B^H B, without B's dense rows. */
spargel_status spg_graph_of_columns(spargel_context *context, spg_pool *pool,
                                    const spg_pattern *by_row, const spg_pattern *by_column,
                                    spg_pattern *graph);

/* Returns the number of terms in that product, which bounds its entries. */
int64_t spg_products_in_rows(int threads, const spg_pattern *by_row);

/* New vertex v is old vertex members[v], together with its partner if it has one. */
typedef struct {
  int32_t count;
  const int32_t *vertices; /* the new vertex of each old one, or -1 to leave it out */
  const int32_t *members, *partners;
} spg_contraction;

spargel_status spg_graph_of_pairs(spargel_context *context, spg_pool *pool,
                                  const spg_pattern *whole, const spg_contraction *how,
                                  spg_pattern *graph);

#endif
