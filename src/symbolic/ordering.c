/* Fill-reducing orderings of the columns for QR, and the choice between them. */
#include <math.h>

#include "backend/traits.h"
#include "symbolic/adjacency.h"
#include "symbolic/colamd_call.h"
#include "symbolic/graph.h"
#include "symbolic/tree.h"

typedef struct {
  spargel_context *context;
  spg_pool *pool, scratch;
  const spg_pattern *by_row, *by_column;
  spg_pattern graph; /* of B^H B, once an ordering has needed it */
} column_orderer;

static spargel_status provide_graph(column_orderer *job) {
  spg_pattern graph = job->graph;
  if (!graph.offsets)
    SPG_TRY(spg_graph_of_columns(job->context, &job->scratch, job->by_row, job->by_column, &graph));
  job->graph = graph;
  return SPARGEL_OK;
}

static spargel_status find_order(column_orderer *job, spargel_ordering ordering, int32_t *order) {
  SPG_TRY(spg_checkpoint(job->context, "ordering", -1));
  if (ordering == SPARGEL_ORDERING_COLAMD)
    return spg_order_by_colamd(job->context, job->by_column, order);
  SPG_TRY(provide_graph(job));
  return spg_order_graph(job->context, &job->graph, NULL, ordering, order);
}

static spargel_status try_ordering(column_orderer *job, spargel_ordering ordering,
                                   const int32_t *order, spg_column_tree *tree) {
  if (!spg_is_prescribed(ordering)) {
    int32_t *found;
    SPG_NEW(&job->scratch, found, job->by_row->cols);
    SPG_TRY(find_order(job, ordering, found));
    order = found;
  }
  SPG_TRY(spg_checkpoint(job->context, "analysing", -1));
  SPG_TRY(spg_build_column_tree(job->context->threads, job->pool, job->by_row, job->by_column,
                                order, tree));
  tree->ordering = ordering;
  return SPARGEL_OK;
}

/* This uses fixed rates and no clock, so that the choice is repeatable. */
static double seconds_to_factorize(const spg_device_traits *device, double flops, double height) {
  return flops / device->factorization_rate + height * device->column_seconds;
}

/* Replaces `tree` if this ordering's is cheaper. */
static spargel_status try_another(column_orderer *job, spargel_ordering ordering,
                                  spg_column_tree *tree) {
  const spg_device_traits *device = job->context->traits;
  spg_column_tree other;
  spargel_status status = try_ordering(job, ordering, NULL, &other);
  if (status == SPARGEL_OK && seconds_to_factorize(device, other.flops, other.height) <
                                  seconds_to_factorize(device, tree->flops, tree->height))
    *tree = other;
  return status == SPARGEL_UNSUPPORTED ? SPARGEL_OK : status;
}

static spargel_status dissect_first(column_orderer *job, spg_column_tree *tree) {
  SPG_TRY(try_ordering(job, SPARGEL_ORDERING_DISSECTION, NULL, tree));
  if (spg_is_lightly_filled(&job->graph, tree->counts))
    return SPARGEL_OK;
  return try_another(job, SPARGEL_ORDERING_COLAMD, tree);
}

/* COLAMD needs no graph, so it is the quicker until there are columns enough for many threads. Then
 * the graph is worth a look, unless long rows would make it slow to build. */
static spargel_status choose_ordering(column_orderer *job, spg_column_tree *tree) {
  enum { SHORT_ROW = 100, MANY_COLUMNS = 20000, LOW_TREE = 64 };
  const spg_device_traits *device = job->context->traits;
  int64_t products = spg_products_in_rows(job->context->threads, job->by_row);
  double cols = job->by_row->cols;
  if (cols >= MANY_COLUMNS && products <= INT32_MAX &&
      products <= SHORT_ROW * (int64_t)spg_entry_count(job->by_row)) {
    bool is_mesh;
    SPG_TRY(provide_graph(job));
    SPG_TRY(spg_test_for_large_mesh(job->context->threads, &job->scratch, &job->graph, &is_mesh));
    if (is_mesh)
      return try_ordering(job, SPARGEL_ORDERING_DISSECTION, NULL, tree);
    if (spg_has_slow_hubs(&job->graph))
      return dissect_first(job, tree);
  }
  SPG_TRY(try_ordering(job, SPARGEL_ORDERING_COLAMD, NULL, tree));
  /* Dissection may save half the arithmetic, and the height beyond what a few fronts would have. */
  double entries =
      job->graph.offsets ? spg_entry_count(&job->graph) : fmin((double)products, cols * cols);
  if (seconds_to_factorize(device, tree->flops / 2, fmax(tree->height - LOW_TREE, 0)) <
      spg_seconds_to_dissect(cols, entries))
    return SPARGEL_OK;
  return try_another(job, SPARGEL_ORDERING_DISSECTION, tree);
}

spargel_status spg_order_columns(spg_pool *pool, const spg_pattern *by_row,
                                 const spg_pattern *by_column, spargel_ordering ordering,
                                 const int32_t *given, spargel_context *context,
                                 spg_column_tree *tree) {
  column_orderer job = {context, pool, .by_row = by_row, .by_column = by_column};
  spargel_status status = ordering == SPARGEL_ORDERING_AUTO
                              ? choose_ordering(&job, tree)
                              : try_ordering(&job, ordering, given, tree);
  spg_pool_free(&job.scratch);
  return status;
}
