#include "symbolic/assembly_tree.h"

#include "symbolic/line_set.h"

/* In postorder. */
typedef struct {
  int32_t count;
  int32_t *firsts; /* each one's first node, and the number of nodes */
  int32_t *cols, *parents, *depths;
} supernodes;

/* Small fronts cost more to set up than to factorize, so they may hold more zeros. */
static bool worth_merging(double pivots, double cols, double zeros, bool saves_a_stage) {
  double share = zeros / (pivots * (cols - (pivots - 1) / 2));
  if (saves_a_stage)
    return pivots <= 16 || share <= (pivots <= 32 ? 0.7 : pivots <= 128 ? 0.4 : 0.1);
  return pivots <= 4 || share <= (pivots <= 16 ? 0.5 : pivots <= 64 ? 0.1 : 0.03);
}

/* From the roots down, each exact supernode joins the run after it if that holds its parent.
 * Only a large subtree is likely to be on the longest path. */
static void mark_first_nodes(const spg_column_tree *tree, int32_t nodes, bool shallow,
                             bool *is_first) {
  enum { LARGE_SUBTREE = 128 };
  int32_t run_end = 0;
  double cols = 0, zeros = 0;
  for (int32_t end = nodes, first = 0; end > 0; end = first) {
    first = end - 1;
    while (first > 0 && tree->parents[first - 1] == first &&
           tree->counts[first - 1] == tree->counts[first] + 1)
      first--;
    double pivots = end - first, more = pivots * (pivots + cols - tree->counts[first]);
    int32_t parent = tree->parents[end - 1];
    is_first[first] = true;
    if (parent >= 0 && parent < run_end &&
        worth_merging(run_end - first, cols + pivots, zeros + more,
                      shallow && end - tree->firsts[end - 1] >= LARGE_SUBTREE)) {
      is_first[end] = false;
      cols += pivots;
      zeros += more;
    } else {
      run_end = end;
      cols = tree->counts[first];
      zeros = 0;
    }
  }
}

static spargel_status find_supernodes(spg_pool *pool, const spg_column_tree *tree, int32_t nodes,
                                      bool shallow, int32_t *owners, supernodes *found) {
  bool *is_first;
  SPG_NEW(pool, is_first, nodes);
  SPG_NEW(pool, found->firsts, nodes + 1);
  mark_first_nodes(tree, nodes, shallow, is_first);
  for (int32_t node = 0; node < nodes; node++) {
    if (is_first[node])
      found->firsts[found->count++] = node;
    owners[node] = found->count - 1;
  }
  found->firsts[found->count] = nodes;
  SPG_NEW(pool, found->cols, found->count);
  SPG_NEW(pool, found->parents, found->count);
  SPG_NEW(pool, found->depths, found->count);
  for (int32_t s = found->count - 1; s >= 0; s--) {
    int32_t last = found->firsts[s + 1] - 1, parent = tree->parents[last];
    found->cols[s] = last - found->firsts[s] + tree->counts[last];
    found->parents[s] = parent < 0 ? -1 : owners[parent];
    found->depths[s] = parent < 0 ? 0 : found->depths[owners[parent]] + 1;
  }
  return SPARGEL_OK;
}

/* The deepest come first, and among those of one depth the widest. */
static spargel_status sort_into_stages(spg_pool *pool, const supernodes *found,
                                       spg_assembly_tree *assembly, int32_t *order) {
  int32_t *keys, *by_width, *starts;
  SPG_NEW(pool, keys, found->count);
  SPG_NEW(pool, by_width, found->count);
  for (int32_t s = 0; s < found->count; s++) {
    assembly->widest = (int32_t)spg_max(assembly->widest, found->cols[s]);
    assembly->stage_count = (int32_t)spg_max(assembly->stage_count, found->depths[s] + 1);
  }
  for (int32_t s = 0; s < found->count; s++)
    keys[s] = assembly->widest - found->cols[s];
  SPG_TRY(spg_group_by_key(pool, keys, found->count, assembly->widest, &starts, by_width));
  for (int32_t i = 0; i < found->count; i++)
    keys[i] = assembly->stage_count - 1 - found->depths[by_width[i]];
  SPG_TRY(spg_group_by_key(pool, keys, found->count, assembly->stage_count, &starts, order));
  for (int32_t i = 0; i < found->count; i++)
    order[i] = by_width[order[i]];
  SPG_NEW(pool, assembly->starts, assembly->stage_count + 1);
  for (int32_t stage = 0; stage <= assembly->stage_count; stage++)
    assembly->starts[stage].front = starts[stage];
  return SPARGEL_OK;
}

spargel_status spg_fail_with_fill(int64_t entries) {
  return SPG_FAIL(
      SPARGEL_OUT_OF_MEMORY,
      "out of memory: with this ordering, the factors need more than %" PRId64 " entries", entries);
}

static spargel_status lay_out_stage(const supernodes *found, const int32_t *order,
                                    const int32_t *places, spg_stage_bounds *start,
                                    spg_front_shape *fronts) {
  int64_t columns = 0;
  for (int32_t f = start[0].front; f < start[1].front; f++) {
    int32_t s = order[f], parent = found->parents[s];
    fronts[f] = (spg_front_shape){.cols = found->cols[s],
                                  .pivots = found->firsts[s + 1] - found->firsts[s],
                                  .first_node = found->firsts[s],
                                  .first_column = (int32_t)columns,
                                  .parent = parent < 0 ? -1 : places[parent] - start[1].front,
                                  .child = -1,
                                  .sibling = -1};
    columns += fronts[f].cols;
  }
  start[1].column = start[0].column + columns;
  return columns > INT32_MAX ? spg_fail_with_fill(start[1].column) : SPARGEL_OK;
}

static void link_children(const spg_stage_bounds *start, spg_front_shape *fronts) {
  for (int32_t f = start[1].front - 1; f >= start[0].front; f--) {
    spg_front_shape *parent = &fronts[start[1].front + fronts[f].parent];
    fronts[f].sibling = parent->child;
    parent->child = f - start[0].front;
  }
}

spargel_status spg_build_assembly_tree(spg_pool *pool, const spg_column_tree *tree, int32_t nodes,
                                       bool shallow, spg_assembly_tree *assembly) {
  supernodes found = {0};
  int32_t *order, *places, *owners;
  SPG_NEW(pool, owners, nodes);
  *assembly = (spg_assembly_tree){0};
  SPG_TRY(find_supernodes(pool, tree, nodes, shallow, owners, &found));
  SPG_NEW(pool, order, found.count);
  SPG_NEW(pool, places, found.count);
  SPG_NEW(pool, assembly->fronts, found.count);
  SPG_TRY(sort_into_stages(pool, &found, assembly, order));
  spg_invert_order(order, found.count, places);
  for (int32_t stage = 0; stage < assembly->stage_count; stage++)
    SPG_TRY(lay_out_stage(&found, order, places, &assembly->starts[stage], assembly->fronts));
  for (int32_t stage = 0; stage + 1 < assembly->stage_count; stage++)
    link_children(&assembly->starts[stage], assembly->fronts);
  return SPARGEL_OK;
}

typedef struct {
  const spg_assembly_tree *assembly;
  spg_assembled_rows rows;
  spg_front_columns all;
  spg_line_set *sets;
  spg_line_table *tables;
} column_lister;

/* Where the columns that a child passes on begin, in the lists. */
static int64_t passed_on(const spg_stage_bounds *before, const spg_front_shape *child) {
  return before->column + child->first_column + child->pivots;
}

/* A front has its pivots, and the later columns of its own rows and of its children. */
static void list_front(const column_lister *job, const spg_stage_bounds *start, int32_t f,
                       spg_line_set *set, spg_line_table table) {
  const spg_front_shape *front = &job->assembly->fronts[f];
  const spg_stage_bounds *before = start - (front->child >= 0);
  const spg_front_shape *children = job->assembly->fronts + before->front;
  const spg_pattern *matrix = job->rows.matrix;
  int32_t *columns = job->all.columns + start->column + front->first_column;
  int32_t first_pivot = job->rows.first_column + front->first_node;
  int32_t first = matrix->offsets[job->rows.own_rows[f]];
  int32_t end = matrix->offsets[job->rows.own_rows[f + 1]], least = first_pivot + front->pivots;
  spg_add_lines(set, matrix->columns + first, end - first, NULL, least);
  for (int32_t c = front->child; c >= 0; c = children[c].sibling)
    spg_add_lines(set, job->all.columns + passed_on(before, &children[c]),
                  children[c].cols - children[c].pivots, NULL, least);
  for (int32_t j = 0; j < front->pivots; j++)
    columns[j] = first_pivot + j;
  spg_take_lines(set, columns + front->pivots);
  spg_index_lines(table, columns, front->cols, 0);
  for (int32_t k = first; k < end; k++)
    job->all.entry_columns[k] = spg_place_of_line(table, matrix->columns[k]);
  for (int32_t c = front->child; c >= 0; c = children[c].sibling)
    for (int64_t k = passed_on(before, &children[c]),
                 stop = k + children[c].cols - children[c].pivots;
         k < stop; k++)
      job->all.relatives[k] = spg_place_of_line(table, job->all.columns[k]);
}

/* The widest fronts come first, so the parts take turns. */
static void list_stage(const column_lister *job, const spg_stage_bounds *start, int threads) {
  enum { TURNS = 16 };
  threads = spg_threads_for(threads, 8 * (start[1].column - start[0].column));
  int parts = spg_parts_for(threads, INT32_MAX);
  int64_t turn = (start[1].front - start[0].front) / (TURNS * parts) + 1;
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int part = 0; part < parts; part++) {
    spg_line_set set = job->sets[part];
    for (int64_t first = start[0].front + part * turn; first < start[1].front;
         first += parts * turn)
      for (int32_t f = (int32_t)first; f < spg_min(first + turn, start[1].front); f++)
        list_front(job, start, f, &set, job->tables[part]);
  }
}

spargel_status spg_list_front_columns(int threads, spg_pool *pool, spg_pool *scratch,
                                      const spg_assembly_tree *assembly,
                                      const spg_assembled_rows *rows, spg_front_columns *all) {
  const spg_stage_bounds *end = &assembly->starts[assembly->stage_count];
  SPG_NEW(pool, all->columns, end->column);
  SPG_NEW(pool, all->relatives, end->column);
  SPG_NEW(pool, all->entry_columns, spg_entry_count(rows->matrix));
  column_lister job = {assembly, *rows, *all};
  int parts = spg_parts_for(threads, INT32_MAX);
  SPG_TRY(spg_new_line_sets(scratch, parts, rows->matrix->cols, &job.sets));
  SPG_TRY(spg_new_line_tables(scratch, parts, rows->matrix->cols, assembly->widest, &job.tables));
  for (const spg_stage_bounds *start = assembly->starts; start < end; start++)
    list_stage(&job, start, threads);
  return SPARGEL_OK;
}
