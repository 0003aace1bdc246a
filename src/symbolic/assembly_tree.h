/* The assembly tree of a multifrontal factorization. A front is a dense matrix with some pivot
 * columns, which are a supernode of the elimination tree, and the later columns that their rows
 * reach. A stage is all the fronts at one depth, so their children are exactly the stage before. */
#ifndef SPG_SYMBOLIC_ASSEMBLY_TREE_H
#define SPG_SYMBOLIC_ASSEMBLY_TREE_H

#include "symbolic/tree.h"

typedef struct {
  int32_t cols, pivots;
  int32_t first_node;     /* of the elimination tree; the other pivots follow it */
  int32_t first_column;   /* in the stage's part of the lists of columns */
  int32_t parent;         /* in the next stage, or -1 */
  int32_t child, sibling; /* the first in the stage before, and the next in this one; or -1 */
} spg_front_shape;

/* Where a stage begins among the fronts, and in the lists of columns. */
typedef struct {
  int32_t front;
  int64_t column;
} spg_stage_bounds;

typedef struct {
  int32_t stage_count;      /* the deepest is the first */
  spg_stage_bounds *starts; /* of each stage, and of one more */
  spg_front_shape *fronts;  /* within a stage, those with more columns come first */
  int32_t widest;           /* the most columns in a front */
} spg_assembly_tree;

/* Merges the `nodes` of an elimination tree into fronts, and sorts those into stages. A
 * `shallow` tree has fewer stages, and more zeros. All is allocated in `pool`. */
spargel_status spg_build_assembly_tree(spg_pool *pool, const spg_column_tree *tree, int32_t nodes,
                                       bool shallow, spg_assembly_tree *assembly);

/* Returns SPARGEL_OUT_OF_MEMORY for factors that would have more than this many entries. */
spargel_status spg_fail_with_fill(int64_t entries);

/* The columns of all fronts, end to end, and each list in ascending order. */
typedef struct {
  int32_t *columns;       /* a column's number in the matrix */
  int32_t *relatives;     /* and, unless it is a pivot, its number in the parent */
  int32_t *entry_columns; /* for each entry of the matrix, its column's number in its row's front */
} spg_front_columns;

/* The rows of a matrix in the tree's order, by the fronts in which they are assembled. */
typedef struct {
  const spg_pattern *matrix;
  int32_t first_column;    /* which is node 0 */
  const int32_t *own_rows; /* the first of each front, and of one more */
} spg_assembled_rows;

/* Lists the fronts' columns in `pool`. */
spargel_status spg_list_front_columns(int threads, spg_pool *pool, spg_pool *scratch,
                                      const spg_assembly_tree *assembly,
                                      const spg_assembled_rows *rows, spg_front_columns *all);

#endif
