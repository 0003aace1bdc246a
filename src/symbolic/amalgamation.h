/* Relaxed supernodes for Cholesky, LDL^T and LU. Merging fronts stores some zeros, and saves the
 * fixed cost of a front, the copy of its update matrix, and levels of the tree. */
#ifndef SPG_SYMBOLIC_AMALGAMATION_H
#define SPG_SYMBOLIC_AMALGAMATION_H

#include "backend/traits.h"
#include "symbolic/tree.h"

/* The supernodes are in a postorder. */
typedef struct {
  int32_t count;
  int32_t *owners;  /* the supernode of each node of the elimination tree */
  int32_t *parents; /* -1 for a root */
  double seconds;   /* that a factorization and a solve are predicted to take */
} spg_amalgamation;

/* Merges the `nodes` of a graph's tree, in `pool`. A node that begins a pair stays with the next,
 * which is its parent and has the same rows. */
spargel_status spg_amalgamate(const spargel_context *context, spg_pool *pool,
                              const spg_column_tree *tree, int32_t nodes, const bool *pairs,
                              spg_amalgamation *merged);

#endif
