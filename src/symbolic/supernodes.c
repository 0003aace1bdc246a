/* A vertex of the graph is a column with its matched row. The orderings see a smaller graph, in
 * which a pair is one vertex and the dense ones are left out. */
#include "symbolic/supernodes.h"

#include <math.h>

#include "backend/ldu_fronts.h"
#include "symbolic/amalgamation.h"
#include "symbolic/graph.h"

typedef struct {
  spargel_context *context;
  const spg_supernode_options *options;
  spg_pool scratch;
  spg_pattern graph, sparse;
  int32_t *columns; /* the first of each vertex of `sparse`, and then of those left out */
  int32_t *weights; /* the number of columns of each of those; NULL without pairs */
} analyser;

/* An ordering, and what it leads to. */
typedef struct {
  spg_column_tree tree;
  bool *pairs; /* whether each node begins one */
  spg_amalgamation merged;
} candidate;

static int32_t partner_of(const analyser *job, int32_t column) {
  return job->options->partners ? job->options->partners[column] : -1;
}

static spargel_status build_graph(analyser *job, const spg_pattern *A) {
  const spg_supernode_options *options = job->options;
  int32_t *of_rows = NULL;
  if (options->matched_rows) {
    SPG_NEW(&job->scratch, of_rows, A->rows);
    spg_invert_order(options->matched_rows, A->rows, of_rows);
  }
  spg_vertex_map map = {A->cols, of_rows, .partners = options->partners};
  return spg_build_graph(&job->scratch, A, &map, &job->graph);
}

/* Such a column would join most fronts anyway, and costs an ordering quadratic time. */
static bool is_dense(const analyser *job, int32_t column) {
  int32_t partner = partner_of(job, column);
  double degree = fmax(spg_row_length(&job->graph, column),
                       partner < 0 ? 0 : spg_row_length(&job->graph, partner));
  return degree * degree > 100.0 * job->graph.rows;
}

/* Numbers the sparse or the dense columns from `count` on, in the caller's order if there is one.
 * Returns the new count. */
static int32_t number_vertices(analyser *job, bool dense, int32_t count, int32_t *vertices) {
  const int32_t *given = spg_is_prescribed(job->options->ordering) ? job->options->given : NULL;
  for (int32_t k = 0; k < job->graph.rows; k++) {
    int32_t column = spg_through(given, k), partner = partner_of(job, column);
    if (vertices[column] >= 0 || is_dense(job, column) != dense)
      continue;
    if (partner >= 0)
      vertices[partner] = count;
    if (job->weights)
      job->weights[count] = partner < 0 ? 1 : 2;
    vertices[column] = count;
    job->columns[count++] = column;
  }
  return count;
}

static spargel_status shrink_graph(analyser *job) {
  int32_t columns = job->graph.rows, *vertices;
  SPG_NEW(&job->scratch, job->columns, columns);
  SPG_NEW(&job->scratch, vertices, columns);
  if (job->options->partners)
    SPG_NEW(&job->scratch, job->weights, columns);
  spg_fill_ints(vertices, columns, -1);
  spg_vertex_map map = {number_vertices(job, false, 0, vertices), vertices, vertices};
  job->sparse = job->graph;
  if (map.vertices < columns && !spg_is_prescribed(job->options->ordering))
    SPG_TRY(spg_build_graph(&job->scratch, &job->graph, &map, &job->sparse));
  number_vertices(job, true, map.vertices, vertices);
  return SPARGEL_OK;
}

static spargel_status order_columns(analyser *job, spargel_ordering ordering, int32_t *order) {
  int32_t ordered = spg_is_prescribed(ordering) ? 0 : job->sparse.rows, *vertices;
  SPG_NEW(&job->scratch, vertices, ordered);
  SPG_TRY(spg_checkpoint(job->context, "ordering", -1));
  if (ordered > 0)
    SPG_TRY(spg_order_graph(job->context, &job->sparse, job->weights, ordering, vertices));
  for (int32_t v = 0, k = 0; k < job->graph.rows; v++) {
    int32_t column = order[k++] = job->columns[v < ordered ? vertices[v] : v];
    if (partner_of(job, column) >= 0)
      order[k++] = partner_of(job, column);
  }
  return SPARGEL_OK;
}

/* A pair's first column is the last child of its second, and is given all the second's rows. */
static void mark_pairs(const analyser *job, candidate *result) {
  for (int32_t node = 0; node < job->graph.rows; node++)
    if (partner_of(job, result->tree.order[node]) >= 0) {
      result->pairs[node] = true;
      result->tree.counts[node] = result->tree.counts[node + 1] + 1;
      node++;
    }
}

static spargel_status try_ordering(analyser *job, spargel_ordering ordering, candidate *result) {
  int32_t columns = job->graph.rows, *order;
  SPG_NEW(&job->scratch, order, columns);
  SPG_NEW(&job->scratch, result->pairs, columns);
  SPG_TRY(order_columns(job, ordering, order));
  SPG_TRY(spg_checkpoint(job->context, "analysing", -1));
  SPG_TRY(spg_build_graph_tree(&job->scratch, &job->graph, order, &result->tree));
  result->tree.ordering = ordering;
  mark_pairs(job, result);
  SPG_TRY(spg_checkpoint(job->context, "analysing", -1));
  return spg_amalgamate(&job->scratch, &job->context->traits->fronts, &result->tree, columns,
                        result->pairs, &result->merged);
}

/* These estimates use fixed rates and no clock, so that the choice is repeatable. */
static bool repays_dissection(const analyser *job, double seconds_saved) {
  double seconds = 1e-4 + 5e-6 * job->sparse.rows + 2e-7 * spg_entry_count(&job->sparse);
  return seconds_saved * job->context->traits->fronts.expected_uses > seconds;
}

/* On a large mesh dissection wins, so AMD need not be tried. A mesh has no hubs, and a
 * search of it has many levels. The widest is about as large as the first separator. */
static spargel_status is_mesh_to_dissect(analyser *job, bool *is_mesh) {
  enum { LEAST_VERTICES = 20000, HUB_RATIO = 5 };
  const spg_pattern *graph = &job->sparse;
  int32_t hub = 0;
  *is_mesh = false;
  if (graph->rows < LEAST_VERTICES)
    return SPARGEL_OK;
  for (int32_t v = 0; v < graph->rows; v++)
    hub = spg_row_length(graph, v) > spg_row_length(graph, hub) ? v : hub;
  double mean_degree = (double)spg_entry_count(graph) / graph->rows;
  if (spg_row_length(graph, hub) > HUB_RATIO * mean_degree)
    return SPARGEL_OK;
  spg_levels levels;
  SPG_TRY(spg_find_levels(&job->scratch, graph, hub, &levels));
  const spg_front_traits *device = &job->context->traits->fronts;
  double saved = 5 * pow(levels.widest, 3) * device->flop_seconds +
                 ((double)levels.widest + levels.depth) * device->pivot_seconds;
  *is_mesh = levels.reached >= 0.9 * graph->rows && levels.depth >= 0.75 * cbrt(graph->rows) &&
             repays_dissection(job, saved);
  return SPARGEL_OK;
}

/* Dissection may halve the time, but not below that of a shallow tree of small fronts. */
static bool is_worth_trying_dissection(const analyser *job, double seconds) {
  const spg_front_traits *device = &job->context->traits->fronts;
  double levels = log2(job->graph.rows + 1.0) / 4;
  double least = levels * (device->level_seconds + device->tile * device->pivot_seconds / 2);
  return spg_entry_count(&job->sparse) > 0 && seconds / 2 > least &&
         repays_dissection(job, seconds / 2);
}

static spargel_status choose_ordering(analyser *job, candidate *best) {
  bool is_mesh;
  SPG_TRY(is_mesh_to_dissect(job, &is_mesh));
  if (is_mesh) {
    spargel_status status = try_ordering(job, SPARGEL_ORDERING_METIS, best);
    return status == SPARGEL_UNSUPPORTED ? try_ordering(job, SPARGEL_ORDERING_AMD, best) : status;
  }
  SPG_TRY(try_ordering(job, SPARGEL_ORDERING_AMD, best));
  if (!is_worth_trying_dissection(job, best->merged.seconds))
    return SPARGEL_OK;
  candidate other;
  spargel_status status = try_ordering(job, SPARGEL_ORDERING_METIS, &other);
  if (status == SPARGEL_OK && other.merged.seconds < best->merged.seconds)
    *best = other;
  return status == SPARGEL_UNSUPPORTED ? SPARGEL_OK : status;
}

static spg_fill count_fill(const spg_column_tree *tree, int32_t nodes) {
  spg_fill fill = {tree->ordering};
  for (int32_t node = 0; node < nodes; node++) {
    fill.entries += tree->counts[node];
    fill.multiplications += (tree->counts[node] - 1.0) * (tree->counts[node] + 2.0) / 2;
  }
  return fill;
}

/* A pair that would straddle the edge of a tile has an odd number of single pivots before it in
 * that tile. The last of those moves behind it. */
static void align_pairs(const bool *pairs, int32_t *nodes, int32_t count) {
  for (int64_t edge = SPG_LDU_SMALLEST_TILE; edge < count; edge += SPG_LDU_SMALLEST_TILE) {
    if (!pairs[nodes[edge - 1]])
      continue;
    int64_t single = edge - 2;
    while (single > 0 && pairs[nodes[single - 1]])
      single -= 2;
    int32_t moved = nodes[single];
    for (int64_t k = single; k < edge; k++)
      nodes[k] = nodes[k + 1];
    nodes[edge] = moved;
  }
}

static spargel_status list_pivots(const analyser *job, spg_pool *pool, const candidate *chosen,
                                  spg_supernodes *found) {
  *found = (spg_supernodes){job->graph.rows, .count = chosen->merged.count};
  SPG_NEW(pool, found->rows, found->order);
  SPG_NEW(pool, found->columns, found->order);
  SPG_NEW(pool, found->parents, found->count);
  int32_t *nodes = found->columns;
  SPG_TRY(spg_group_by_key(pool, chosen->merged.owners, found->order, found->count, &found->firsts,
                           nodes));
  for (int32_t s = 0; s < found->count; s++) {
    align_pairs(chosen->pairs, nodes + found->firsts[s], found->firsts[s + 1] - found->firsts[s]);
    found->parents[s] = chosen->merged.parents[s];
  }
  for (int32_t k = 0; k < found->order; k++) {
    if (chosen->pairs[nodes[k]]) {
      if (!found->pairs)
        SPG_NEW(pool, found->pairs, found->order);
      found->pairs[k] = true;
    }
    found->columns[k] = chosen->tree.order[nodes[k]];
    found->rows[k] = spg_through(job->options->matched_rows, found->columns[k]);
  }
  return SPARGEL_OK;
}

static spargel_status analyse(analyser *job, spg_pool *pool, const spg_pattern *A,
                              spg_supernodes *found, spg_fill *fill) {
  spargel_ordering ordering = job->options->ordering;
  if (ordering == SPARGEL_ORDERING_COLAMD)
    ordering = SPARGEL_ORDERING_AMD;
  candidate chosen;
  SPG_TRY(build_graph(job, A));
  SPG_TRY(shrink_graph(job));
  SPG_TRY(ordering == SPARGEL_ORDERING_AUTO ? choose_ordering(job, &chosen)
                                            : try_ordering(job, ordering, &chosen));
  *fill = count_fill(&chosen.tree, A->cols);
  return list_pivots(job, pool, &chosen, found);
}

spargel_status spg_find_supernodes(spargel_context *context, spg_pool *pool, const spg_pattern *A,
                                   const spg_supernode_options *options, spg_supernodes *found,
                                   spg_fill *fill) {
  analyser job = {context, options};
  spargel_status status = analyse(&job, pool, A, found, fill);
  spg_pool_free(&job.scratch);
  return status;
}
