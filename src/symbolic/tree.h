/* Column orderings, and the elimination tree that one leads to. */
#ifndef SPG_SYMBOLIC_TREE_H
#define SPG_SYMBOLIC_TREE_H

#include "core/context.h"
#include "symbolic/pattern.h"

/* Whether an ordering is the caller's own, and not one that the library finds. */
static inline bool spg_is_prescribed(spargel_ordering ordering) {
  return ordering == SPARGEL_ORDERING_NATURAL || ordering == SPARGEL_ORDERING_GIVEN;
}

/* The tree of B^H B, which is never formed. A node is a column's place in a postorder. */
typedef struct {
  spargel_ordering ordering;
  int32_t *order;    /* the column at each node */
  int32_t *parents;  /* -1 for a root */
  int32_t *counts;   /* of the node's row of R */
  int32_t *firsts;   /* the first node of its subtree */
  int32_t *leftmost; /* for each row of B, its first node; one past the last if it is empty */
  int32_t height;
  double flops; /* a rough count, to compare orderings by */
} spg_column_tree;

/* Builds the tree of `order` in `pool`. It is the same for any number of threads. */
spargel_status spg_build_column_tree(int threads, spg_pool *pool, const spg_pattern *by_row,
                                     const spg_pattern *by_column, const int32_t *order,
                                     spg_column_tree *tree);

/* The same for the Cholesky factor of a graph's matrix. The height and flops are left at 0. */
spargel_status spg_build_graph_tree(int threads, spg_pool *pool, const spg_pattern *graph,
                                    const int32_t *order, spg_column_tree *tree);

/* Finds each node's place in a postorder, where a subtree is a run that ends with its root, and the
 * parent at each place. A parent must come after its children. Siblings keep their order. */
spargel_status spg_postorder(spg_pool *scratch, const int32_t *parents, int32_t count,
                             int32_t *places, int32_t *new_parents);

/* Orders the columns and builds their tree. `given` serves the natural ordering too. */
spargel_status spg_order_columns(spg_pool *pool, const spg_pattern *by_row,
                                 const spg_pattern *by_column, spargel_ordering ordering,
                                 const int32_t *given, spargel_context *context,
                                 spg_column_tree *tree);

#endif
