/* Elimination trees (Liu 1986), and the counts of a factor's lines (Gilbert, Li, Ng and Peyton
 * 2001), in nearly linear time. A row of B joins all its columns, but joining each to the first
 * gives the same factor.
 *
 * Each thread takes a run of the order. A fill-reducing order keeps subtrees together, so few nodes
 * have a subtree that begins before their run. One thread then finishes those. */
#include "symbolic/tree.h"

/* The pattern is B for the tree of B^H B, or else a graph, which is its own transpose. */
typedef struct {
  const spg_pattern *by_row, *by_column;
  bool is_graph;
  int threads, runs;
  int32_t count;
  const int32_t *order;
  int32_t *places;   /* of the columns in that order */
  int32_t *leftmost; /* the place of each row's first column; a graph's row has its own */
  int32_t *links;    /* from a node to an ancestor */
} tree_builder;

static int32_t run_start(const tree_builder *job, int run) {
  return (int32_t)spg_part_start(job->count, job->runs, run);
}

/* ---- Parents ---- */

/* The links of a node without a parent so far. An OPEN one has its whole subtree. */
enum { OPEN = -1, WAITING = -2 };

static int32_t find_root(int32_t *links, int32_t node) {
  for (int32_t above; (above = links[node]) >= 0; node = above)
    if (links[above] >= 0) /* this halves the path */
      above = links[node] = links[above];
  return node;
}

/* Makes j the parent of the whole subtrees that it touches. It must wait if it touches another, or
 * a node before `first`. */
static void adopt_subtrees(const tree_builder *job, int32_t first, int32_t j, int32_t *parents) {
  const spg_pattern *by_column = job->by_column;
  const int32_t *row = by_column->columns + by_column->offsets[job->order[j]];
  int32_t *links = job->links, state = links[j] = OPEN;
  for (const int32_t *end = row + spg_row_length(by_column, job->order[j]); row < end; row++) {
    int32_t node = job->leftmost[*row];
    if (node >= j)
      continue;
    if (node < first || links[node = find_root(links, node)] == WAITING)
      state = WAITING;
    else if (node != j)
      parents[node] = links[node] = j;
  }
  links[j] = state;
}

/* Each round joins a few runs into one, and takes the nodes that still wait. */
static void find_parents(const tree_builder *job, int32_t *parents) {
  enum { JOINED = 4 };
  for (int width = 1; width < JOINED * job->runs; width *= JOINED) {
#pragma omp parallel for num_threads(spg_team_size(width < job->runs ? job->threads : 1))
    for (int run = 0; run < job->runs; run += width) {
      int32_t first = run_start(job, run),
              end = run_start(job, (int)spg_min(run + width, job->runs));
      if (width == 1)
        spg_fill_ints(parents + first, end - first, -1);
      for (int32_t j = first; j < end; j++)
        if (width == 1 || job->links[j] == WAITING)
          adopt_subtrees(job, first, j, parents);
    }
  }
}

/* Sets each node's place, and the first place of its subtree. */
static void place_subtrees(const int32_t *parents, int32_t count, int32_t *places,
                           int32_t *firsts) {
  int32_t roots_end = count, *below = firsts; /* a node's descendants, until it has its place */
  for (int32_t j = 0; j < count; j++)
    if (parents[j] >= 0)
      below[parents[j]] += below[j] + 1;
  for (int32_t j = count - 1; j >= 0; j--) {
    int32_t *end = parents[j] < 0 ? &roots_end : &firsts[parents[j]];
    places[j] = *end - 1;
    *end -= below[j] + 1;
    firsts[j] = places[j];
  }
}

spargel_status spg_postorder(spg_pool *scratch, const int32_t *parents, int32_t count,
                             int32_t *places, int32_t *new_parents) {
  int32_t *firsts;
  SPG_NEW(scratch, firsts, count);
  place_subtrees(parents, count, places, firsts);
  for (int32_t j = 0; j < count; j++)
    new_parents[places[j]] = parents[j] < 0 ? -1 : places[parents[j]];
  return SPARGEL_OK;
}

/* The first column of a row of B is a descendant of the others, so it stays first. */
static spargel_status renumber(spg_pool *scratch, tree_builder *job, const int32_t *parents,
                               spg_column_tree *tree) {
  int32_t *nodes = job->links, *firsts;
  SPG_NEW(scratch, firsts, job->count);
  place_subtrees(parents, job->count, nodes, firsts);
#pragma omp parallel for num_threads(spg_team_size(job->threads))
  for (int32_t j = 0; j < job->count; j++) {
    tree->order[nodes[j]] = job->order[j];
    tree->parents[nodes[j]] = parents[j] < 0 ? -1 : nodes[parents[j]];
    tree->firsts[nodes[j]] = firsts[j];
    job->places[job->order[j]] = nodes[j];
  }
  job->order = tree->order;
  if (job->is_graph)
    return SPARGEL_OK;
#pragma omp parallel for num_threads(spg_team_size(job->threads))
  for (int32_t i = 0; i < job->by_row->rows; i++)
    if (job->leftmost[i] < job->count)
      job->leftmost[i] = nodes[job->leftmost[i]];
  return SPARGEL_OK;
}

/* ---- Counts ----
 * Column i of R is a subtree, whose leaves are among the first nodes of the rows that hold i. A
 * node's count is the number of such subtrees that it lies in: the sum, over its descendants, of 1
 * for each leaf, less 1 where two leaves' paths meet and above each subtree's root. */

/* A top node's subtree begins before its run. Only those are reached from other runs, so they are
 * numbered apart, and each run keeps a record for each of them. */
typedef struct {
  int32_t leaf;     /* one more than its column's latest leaf in the run */
  int32_t meetings; /* of paths from the run, at the node */
} top_record;

/* A run's first leaf of a top node's column. */
typedef struct {
  int32_t column, leaf;
} first_leaf;

typedef struct {
  int32_t first, end;
  int32_t *leaves; /* as in a record, for the columns of the run's own nodes */
  const int32_t *top_numbers;
  top_record *records;
  first_leaf *first_leaves;
  int32_t first_leaf_count, last_meeting;
} run_counter;

static int32_t *latest_leaf(const run_counter *run, int32_t i) {
  return i < run->end ? &run->leaves[i] : &run->records[run->top_numbers[i]].leaf;
}

/* Returns the first ancestor of `node` that is not before j. No later call may have a smaller j. */
static int32_t find_meeting(int32_t *links, int32_t node, int32_t j) {
  for (int32_t above; node < j; node = above)
    if ((above = links[node]) < j)
      above = links[node] = links[above];
  return node;
}

static void count_row(const tree_builder *job, const spg_column_tree *tree, run_counter *run,
                      int32_t row, int32_t j) {
  const int32_t *column = job->by_row->columns + job->by_row->offsets[row];
  int32_t first = tree->firsts[j], leaves = 0;
  for (const int32_t *end = column + spg_row_length(job->by_row, row); column < end; column++) {
    int32_t i = job->places[*column], before = i > j ? *latest_leaf(run, i) - 1 : j;
    if (before >= first)
      continue;
    *latest_leaf(run, i) = j + 1;
    leaves++;
    if (before >= 0) {
      int32_t meeting = find_meeting(job->links, before, j);
      run->last_meeting = (int32_t)spg_max(run->last_meeting, meeting);
      if (meeting < run->end)
        tree->counts[meeting]--;
      else
        run->records[run->top_numbers[meeting]].meetings++;
    } else if (i >= run->end || tree->firsts[i] < run->first) {
      run->first_leaves[run->first_leaf_count++] = (first_leaf){i, j};
    }
  }
  tree->counts[j] += leaves;
}

static void count_run(const tree_builder *job, const spg_column_tree *tree, run_counter *run) {
  const spg_pattern *by_column = job->by_column;
  for (int32_t j = run->first; j < run->end; j++) {
    int32_t column = tree->order[j];
    job->links[j] = tree->parents[j];
    tree->counts[j] += tree->firsts[j] == j;
    if (job->is_graph)
      count_row(job, tree, run, column, j);
    else
      for (int32_t k = by_column->offsets[column]; k < by_column->offsets[column + 1]; k++)
        if (job->leftmost[by_column->columns[k]] == j)
          count_row(job, tree, run, by_column->columns[k], j);
  }
}

/* Subtracts the meetings that a run could not: those after it, and those of each column's first
 * leaf in it with the last before it. `latest` has those for the top nodes, as in a record. */
static void join_run(const spg_column_tree *tree, const run_counter *run, int32_t *links,
                     int32_t *latest) {
  for (int32_t node = run->end - 1; run->first < run->end && node < run->last_meeting;) {
    node = tree->parents[node];
    tree->counts[node] -= run->records[run->top_numbers[node]].meetings;
  }
  for (int32_t k = 0; k < run->first_leaf_count; k++) {
    first_leaf first = run->first_leaves[k];
    int32_t *before = &latest[run->top_numbers[first.column]];
    if (*before)
      tree->counts[find_meeting(links, *before - 1, first.leaf)]--;
    *before = *latest_leaf(run, first.column);
  }
}

/* Returns how many there are. */
static int32_t number_top_nodes(const tree_builder *job, const int32_t *firsts, int32_t *numbers) {
  int32_t count = 0;
  for (int run = 1; run < job->runs; run++)
    for (int32_t first = run_start(job, run), end = run_start(job, run + 1), j = first; j < end;
         j++)
      if (firsts[j] < first)
        numbers[j] = count++;
  return count;
}

static spargel_status count_entries(spg_pool *scratch, const tree_builder *job,
                                    const spg_column_tree *tree, int32_t *top_numbers) {
  int64_t count = job->count, tops = number_top_nodes(job, tree->firsts, top_numbers);
  run_counter *runs;
  top_record *records;
  first_leaf *first_leaves;
  int32_t *leaves, *latest, *links;
  SPG_NEW(scratch, runs, job->runs);
  SPG_NEW(scratch, records, job->runs * tops);
  SPG_NEW(scratch, first_leaves, job->runs * tops);
  SPG_NEW(scratch, leaves, count);
  SPG_NEW(scratch, latest, tops);
  SPG_NEW(scratch, links, tops ? count : 0);
#pragma omp parallel for num_threads(spg_team_size(job->threads))
  for (int r = 0; r < job->runs; r++) {
    run_counter run = {run_start(job, r), run_start(job, r + 1), leaves,
                       top_numbers,       records + r * tops,    first_leaves + r * tops};
    count_run(job, tree, &run);
    for (int32_t j = run.first; tops && j < run.end; j++)
      links[j] = tree->parents[j];
    runs[r] = run;
  }
  for (int r = 0; r < job->runs; r++)
    join_run(tree, &runs[r], links, latest);
  for (int32_t j = 0; j < count; j++)
    if (tree->parents[j] >= 0)
      tree->counts[tree->parents[j]] += tree->counts[j] - 1;
  return SPARGEL_OK;
}

/* ---- The whole tree ---- */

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

static void find_leftmost(const tree_builder *job) {
  const spg_pattern *by_row = job->by_row;
#pragma omp parallel for num_threads(spg_team_size(job->threads))
  for (int32_t i = 0; i < by_row->rows; i++) {
    int64_t least = by_row->cols;
    for (int32_t k = by_row->offsets[i]; k < by_row->offsets[i + 1]; k++)
      least = spg_min(least, job->places[by_row->columns[k]]);
    job->leftmost[i] = (int32_t)least;
  }
}

static spargel_status fill_tree(spg_pool *scratch, tree_builder *job, spg_column_tree *tree) {
  int32_t *parents;
  job->places = job->leftmost = tree->leftmost;
  if (!job->is_graph)
    SPG_NEW(scratch, job->places, job->count);
  SPG_NEW(scratch, parents, job->count);
  SPG_NEW(scratch, job->links, job->count);
  spg_invert_on_threads(job->threads, job->order, job->count, job->places);
  if (!job->is_graph)
    find_leftmost(job);
  find_parents(job, parents);
  SPG_TRY(renumber(scratch, job, parents, tree));
  SPG_TRY(count_entries(scratch, job, tree, parents)); /* which are free by now */
  return job->is_graph ? SPARGEL_OK : estimate_work(scratch, job->by_row, tree);
}

static spargel_status build(spg_pool *pool, tree_builder job, spg_column_tree *tree) {
  job.count = job.by_row->cols;
  job.threads = spg_threads_for(job.threads, spg_entry_count(job.by_row));
  job.runs = spg_parts_for(job.threads, spg_entry_count(job.by_row));
  *tree = (spg_column_tree){0};
  SPG_NEW(pool, tree->order, job.count);
  SPG_NEW(pool, tree->parents, job.count);
  SPG_NEW(pool, tree->counts, job.count);
  SPG_NEW(pool, tree->firsts, job.count);
  SPG_NEW(pool, tree->leftmost, job.by_row->rows);
  spg_pool scratch = {0};
  spargel_status status = fill_tree(&scratch, &job, tree);
  spg_pool_free(&scratch);
  return status;
}

spargel_status spg_build_column_tree(int threads, spg_pool *pool, const spg_pattern *by_row,
                                     const spg_pattern *by_column, const int32_t *order,
                                     spg_column_tree *tree) {
  return build(pool, (tree_builder){by_row, by_column, false, threads, .order = order}, tree);
}

spargel_status spg_build_graph_tree(int threads, spg_pool *pool, const spg_pattern *graph,
                                    const int32_t *order, spg_column_tree *tree) {
  return build(pool, (tree_builder){graph, graph, true, threads, .order = order}, tree);
}
