/* A vertex of the graph is a column, or a pair of them, with its matched rows. */
#include "symbolic/supernodes.h"

#include <math.h>

#include "backend/ldu_fronts.h"
#include "symbolic/amalgamation.h"
#include "symbolic/graph.h"

typedef struct {
  spargel_context *context;
  const spg_supernode_options *options;
  spg_pool scratch;
  spg_pattern graph;
  int32_t *columns, *weights; /* each vertex's first column, and how many it has */
  /* The graph without its dense vertices; and the other vertices, followed by those. */
  spg_pattern sparse;
  int32_t *sparse_first;
} analyser;

/* An ordering, and what it leads to. */
typedef struct {
  spg_column_tree tree;
  spg_amalgamation merged;
} candidate;

static int32_t partner_of(const analyser *job, int32_t column) {
  return job->options->partners ? job->options->partners[column] : -1;
}

/* The vertices are numbered in the caller's order, if there is one. */
static spargel_status build_graph(analyser *job, const spg_pattern *A) {
  const spg_supernode_options *options = job->options;
  const int32_t *given = spg_is_prescribed(options->ordering) ? options->given : NULL;
  int32_t *of_rows, *of_columns, count = 0;
  SPG_NEW(&job->scratch, of_rows, A->rows);
  SPG_NEW(&job->scratch, of_columns, A->cols);
  SPG_NEW(&job->scratch, job->columns, A->cols);
  SPG_NEW(&job->scratch, job->weights, A->cols);
  spg_fill_ints(of_columns, A->cols, -1);
  for (int32_t k = 0; k < A->cols; k++) {
    int32_t column = spg_through(given, k), partner = partner_of(job, column);
    int32_t vertex = partner >= 0 && of_columns[partner] >= 0 ? of_columns[partner] : count++;
    if (job->weights[vertex]++ == 0)
      job->columns[vertex] = column;
    of_columns[column] = of_rows[spg_through(options->matched_rows, column)] = vertex;
  }
  return spg_build_graph(&job->scratch, A, &(spg_vertex_map){count, of_rows, of_columns},
                         &job->graph);
}

/* Such a vertex would join most fronts anyway, and costs an ordering quadratic time. */
static bool is_dense(const spg_pattern *graph, int32_t vertex) {
  double degree = spg_row_length(graph, vertex);
  return degree * degree > 100.0 * graph->rows;
}

static spargel_status set_dense_aside(analyser *job) {
  int32_t vertices = job->graph.rows, *places, sparse = 0;
  SPG_NEW(&job->scratch, job->sparse_first, vertices);
  SPG_NEW(&job->scratch, places, vertices);
  for (int32_t v = 0; v < vertices; v++)
    sparse += !is_dense(&job->graph, v);
  for (int32_t v = 0, early = 0, late = sparse; v < vertices; v++) {
    places[v] = is_dense(&job->graph, v) ? -1 : early;
    job->sparse_first[places[v] < 0 ? late++ : early++] = v;
  }
  job->sparse = job->graph;
  if (sparse == vertices || spg_is_prescribed(job->options->ordering))
    return SPARGEL_OK;
  return spg_build_graph(&job->scratch, &job->graph, &(spg_vertex_map){sparse, places, places},
                         &job->sparse);
}

static spargel_status try_ordering(analyser *job, spargel_ordering ordering, candidate *result) {
  int32_t vertices = job->graph.rows, *order = job->sparse_first;
  if (!spg_is_prescribed(ordering)) {
    SPG_NEW(&job->scratch, order, vertices);
    SPG_TRY(spg_checkpoint(job->context, "ordering", -1));
    SPG_TRY(spg_order_graph(job->context, &job->sparse, ordering, order));
    for (int32_t k = 0; k < vertices; k++)
      order[k] = job->sparse_first[k < job->sparse.rows ? order[k] : k];
  }
  SPG_TRY(spg_checkpoint(job->context, "analysing", -1));
  SPG_TRY(spg_build_graph_tree(&job->scratch, &job->graph, job->weights, order, &result->tree));
  result->tree.ordering = ordering;
  SPG_TRY(spg_checkpoint(job->context, "analysing", -1));
  return spg_amalgamate(&job->scratch, &job->context->traits->fronts, &result->tree, vertices,
                        job->weights, &result->merged);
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

static spg_fill count_fill(const analyser *job, const spg_column_tree *tree) {
  spg_fill fill = {tree->ordering};
  for (int32_t node = 0; node < job->graph.rows; node++)
    for (int32_t k = 0; k < job->weights[tree->order[node]]; k++) {
      int64_t count = tree->counts[node] - k;
      fill.entries += count;
      fill.multiplications += (double)(count - 1) * (double)(count + 2) / 2;
    }
  return fill;
}

/* A pair that would straddle the edge of a tile has an odd number of single pivots before it in
 * that tile. The last of those moves behind it. */
static void align_pairs(const int32_t *weights, int32_t *vertices, int32_t count) {
  for (int32_t i = 0, pivots = 0; i < count; pivots += weights[vertices[i++]]) {
    if (weights[vertices[i]] == 1 || (pivots + 1) % SPG_LDU_SMALLEST_TILE != 0)
      continue;
    int32_t single = i - 1;
    while (weights[vertices[single]] == 2)
      single--;
    int32_t moved = vertices[single];
    for (int32_t k = single; k < i; k++)
      vertices[k] = vertices[k + 1];
    vertices[i] = moved;
    pivots++; /* the pair is now among those before i */
  }
}

static int32_t append_pivots(const analyser *job, int32_t vertex, int32_t pivot,
                             spg_supernodes *found) {
  int32_t column = job->columns[vertex];
  if (job->weights[vertex] == 2)
    found->pairs[pivot] = true;
  for (int32_t k = 0; k < job->weights[vertex]; k++, column = partner_of(job, column)) {
    found->columns[pivot] = column;
    found->rows[pivot++] = spg_through(job->options->matched_rows, column);
  }
  return pivot;
}

static spargel_status list_pivots(analyser *job, spg_pool *pool, const candidate *chosen,
                                  spg_supernodes *found) {
  int32_t count = job->graph.rows, *vertices, *starts;
  found->count = chosen->merged.count;
  SPG_NEW(pool, found->rows, found->order);
  SPG_NEW(pool, found->columns, found->order);
  if (count < found->order)
    SPG_NEW(pool, found->pairs, found->order);
  SPG_NEW(pool, found->firsts, found->count + INT64_C(1));
  SPG_NEW(pool, found->parents, found->count);
  SPG_NEW(&job->scratch, vertices, count);
  SPG_TRY(spg_group_by_key(&job->scratch, chosen->merged.owners, count, found->count, &starts,
                           vertices));
  for (int32_t i = 0; i < count; i++)
    vertices[i] = chosen->tree.order[vertices[i]];
  for (int32_t s = 0, pivot = 0; s < found->count; s++) {
    align_pairs(job->weights, vertices + starts[s], starts[s + 1] - starts[s]);
    for (int32_t i = starts[s]; i < starts[s + 1]; i++)
      pivot = append_pivots(job, vertices[i], pivot, found);
    found->firsts[s + 1] = pivot;
    found->parents[s] = chosen->merged.parents[s];
  }
  return SPARGEL_OK;
}

static spargel_status analyse(analyser *job, spg_pool *pool, const spg_pattern *A,
                              spg_supernodes *found, spg_fill *fill) {
  spargel_ordering ordering = job->options->ordering;
  candidate chosen;
  SPG_TRY(build_graph(job, A));
  SPG_TRY(set_dense_aside(job));
  SPG_TRY(ordering == SPARGEL_ORDERING_AUTO ? choose_ordering(job, &chosen)
                                            : try_ordering(job, ordering, &chosen));
  *fill = count_fill(job, &chosen.tree);
  *found = (spg_supernodes){.order = A->cols};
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
