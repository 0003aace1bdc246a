/* Elimination trees (Liu 1986), and the counts of a factor's lines (Gilbert, Li, Ng and Peyton
 * 2001), in nearly linear time. */
#include "symbolic/tree.h"

/* The pattern of a tree: B for the tree of B^H B, or else a graph, which is its own transpose. */
typedef struct {
  const spg_pattern *by_row, *by_column;
  bool is_graph;
} tree_source;

/* A row of B joins all its columns, but linking each to the one before gives the same tree. A row
 * of a graph only joins its own vertex to the later ones. */
static spargel_status find_parents(spg_pool *scratch, const tree_source *source,
                                   const int32_t *order, int32_t *parents) {
  const spg_pattern *by_column = source->by_column;
  int32_t *latest, *shortcuts;
  SPG_NEW(scratch, latest, by_column->cols);
  SPG_NEW(scratch, shortcuts, by_column->rows);
  spg_fill_ints(latest, by_column->cols, -1);
  for (int32_t j = 0; j < by_column->rows; j++) {
    parents[j] = -1;
    shortcuts[j] = j;
    for (int32_t k = by_column->offsets[order[j]]; k < by_column->offsets[order[j] + 1]; k++) {
      int32_t row = by_column->columns[k];
      for (int32_t node = latest[row]; node >= 0 && node != j;) {
        int32_t above = shortcuts[node];
        shortcuts[node] = j;
        if (above == node)
          parents[node] = j;
        node = above == node ? j : above;
      }
      if (!source->is_graph)
        latest[row] = j;
    }
    if (source->is_graph)
      latest[order[j]] = j;
  }
  return SPARGEL_OK;
}

spargel_status spg_postorder(spg_pool *scratch, const int32_t *parents, int32_t count,
                             int32_t *places, int32_t *new_parents) {
  int32_t *sizes, *ends, roots_end = count;
  SPG_NEW(scratch, sizes, count);
  SPG_NEW(scratch, ends, count);
  for (int32_t j = 0; j < count; j++) {
    sizes[j]++;
    if (parents[j] >= 0)
      sizes[parents[j]] += sizes[j];
  }
  for (int32_t j = count - 1; j >= 0; j--) {
    int32_t *end = parents[j] < 0 ? &roots_end : &ends[parents[j]];
    places[j] = ends[j] = *end - 1;
    *end -= sizes[j];
    new_parents[places[j]] = parents[j] < 0 ? -1 : places[parents[j]];
  }
  return SPARGEL_OK;
}

/* Finds the first node of each subtree. */
static void find_firsts(const int32_t *parents, int32_t count, int32_t *firsts) {
  for (int32_t j = 0; j < count; j++)
    firsts[j] = j;
  for (int32_t j = 0; j < count; j++)
    if (parents[j] >= 0)
      firsts[parents[j]] = (int32_t)spg_min(firsts[parents[j]], firsts[j]);
}

static int32_t find_set(int32_t *links, int32_t node) {
  while (links[node] != node)
    node = links[node] = links[links[node]];
  return node;
}

/* Column i of R is a subtree, whose leaves are among the first nodes of the rows that hold i. A
 * node's count is the number of such subtrees that it lies in: the sum, over its descendants, of 1
 * for each leaf, less 1 where two leaves' paths meet and above each subtree's root. */
static spargel_status count_entries(spg_pool *scratch, const spg_pattern *by_row,
                                    const int32_t *nodes, spg_column_tree *tree) {
  int32_t count = by_row->cols, *starts, *rows, *firsts, *links, *last_leaves;
  int32_t *counts = tree->counts;
  SPG_NEW(scratch, rows, by_row->rows);
  SPG_NEW(scratch, firsts, count);
  SPG_NEW(scratch, links, count);
  SPG_NEW(scratch, last_leaves, count);
  SPG_TRY(spg_group_by_key(scratch, tree->leftmost, by_row->rows, count + 1, &starts, rows));
  find_firsts(tree->parents, count, firsts);
  for (int32_t j = 0; j < count; j++) {
    links[j] = j;
    last_leaves[j] = -1;
    counts[j] = firsts[j] == j;
  }
  for (int32_t j = 0; j < count; j++) {
    for (int32_t r = starts[j]; r < starts[j + 1]; r++)
      for (int32_t k = by_row->offsets[rows[r]]; k < by_row->offsets[rows[r] + 1]; k++) {
        int32_t i = nodes[by_row->columns[k]], before = last_leaves[i];
        if (i <= j || before >= firsts[j])
          continue;
        last_leaves[i] = j;
        counts[j]++;
        if (before >= 0)
          counts[find_set(links, before)]--;
      }
    if (tree->parents[j] >= 0)
      links[j] = tree->parents[j];
  }
  for (int32_t j = 0; j < count; j++)
    if (tree->parents[j] >= 0)
      counts[tree->parents[j]] += counts[j] - 1;
  return SPARGEL_OK;
}

/* As if each column were a front that passed on no more rows than columns. */
static spargel_status estimate_work(spg_pool *scratch, const spg_pattern *by_row,
                                    spg_column_tree *tree) {
  int32_t *rows, *heights;
  SPG_NEW(scratch, rows, by_row->cols + 1);
  SPG_NEW(scratch, heights, by_row->cols);
  for (int32_t i = 0; i < by_row->rows; i++)
    rows[tree->leftmost[i]]++;
  for (int32_t j = 0; j < by_row->cols; j++) {
    int32_t parent = tree->parents[j], height = heights[j] + 1;
    tree->flops += 4.0 * rows[j] * tree->counts[j];
    tree->height = (int32_t)spg_max(tree->height, height);
    if (parent < 0)
      continue;
    rows[parent] += (int32_t)spg_max(spg_min(rows[j], tree->counts[j]) - 1, 0);
    heights[parent] = (int32_t)spg_max(heights[parent], height);
  }
  return SPARGEL_OK;
}

static void find_leftmost(const spg_pattern *by_row, const int32_t *nodes, int32_t *leftmost) {
  for (int32_t i = 0; i < by_row->rows; i++) {
    leftmost[i] = by_row->cols;
    for (int32_t k = by_row->offsets[i]; k < by_row->offsets[i + 1]; k++)
      leftmost[i] = (int32_t)spg_min(leftmost[i], nodes[by_row->columns[k]]);
  }
}

static spargel_status fill_tree(spg_pool *scratch, const tree_source *source, const int32_t *order,
                                spg_column_tree *tree) {
  int32_t count = source->by_row->cols, *parents, *nodes;
  SPG_NEW(scratch, parents, count);
  SPG_NEW(scratch, nodes, count);
  SPG_TRY(find_parents(scratch, source, order, parents));
  SPG_TRY(spg_postorder(scratch, parents, count, nodes, tree->parents));
  for (int32_t j = 0; j < count; j++)
    tree->order[nodes[j]] = order[j];
  spg_invert_order(tree->order, count, nodes);
  if (source->is_graph)
    spg_invert_order(tree->order, count, tree->leftmost);
  else
    find_leftmost(source->by_row, nodes, tree->leftmost);
  SPG_TRY(count_entries(scratch, source->by_row, nodes, tree));
  return source->is_graph ? SPARGEL_OK : estimate_work(scratch, source->by_row, tree);
}

static spargel_status build(spg_pool *pool, const tree_source *source, const int32_t *order,
                            spg_column_tree *tree) {
  *tree = (spg_column_tree){0};
  SPG_NEW(pool, tree->order, source->by_row->cols);
  SPG_NEW(pool, tree->parents, source->by_row->cols);
  SPG_NEW(pool, tree->counts, source->by_row->cols);
  SPG_NEW(pool, tree->leftmost, source->by_row->rows);
  spg_pool scratch = {0};
  spargel_status status = fill_tree(&scratch, source, order, tree);
  spg_pool_free(&scratch);
  return status;
}

spargel_status spg_build_column_tree(spg_pool *pool, const spg_pattern *by_row,
                                     const spg_pattern *by_column, const int32_t *order,
                                     spg_column_tree *tree) {
  return build(pool, &(tree_source){by_row, by_column}, order, tree);
}

spargel_status spg_build_graph_tree(spg_pool *pool, const spg_pattern *graph, const int32_t *order,
                                    spg_column_tree *tree) {
  return build(pool, &(tree_source){graph, graph, true}, order, tree);
}
