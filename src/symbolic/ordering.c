/* Fill-reducing orderings of the columns for QR, and the choice between them. */
#include <math.h>

#include "backend/traits.h"
#include "symbolic/colamd_call.h"
#include "symbolic/graph.h"
#include "symbolic/tree.h"

/* Such a row fills R whatever the order, and would only hide the rest of the graph. */
static bool is_dense(const spg_pattern *by_row, int32_t row) {
  double length = spg_row_length(by_row, row);
  return length * length > 100.0 * by_row->cols;
}

/* The graph of B^H B without its loops. Only counts the edges if `neighbours` is NULL. */
static int64_t list_edges(const spg_pattern *by_row, const spg_pattern *by_column, int32_t *marks,
                          int32_t *starts, int32_t *neighbours) {
  int64_t edges = 0;
  spg_fill_ints(marks, by_row->cols, -1);
  for (int32_t j = 0; j < by_row->cols && edges <= INT32_MAX; j++) {
    marks[j] = j;
    for (int32_t r = by_column->offsets[j]; r < by_column->offsets[j + 1]; r++) {
      int32_t row = by_column->columns[r];
      int32_t end = is_dense(by_row, row) ? 0 : by_row->offsets[row + 1];
      for (int32_t k = by_row->offsets[row]; k < end; k++) {
        int32_t other = by_row->columns[k];
        if (marks[other] != j && neighbours)
          neighbours[edges] = other;
        edges += marks[other] != j;
        marks[other] = j;
      }
    }
    starts[j + 1] = (int32_t)edges;
  }
  return edges;
}

static spargel_status order_by_graph(spargel_context *context, spg_pool *scratch,
                                     const spg_pattern *by_row, const spg_pattern *by_column,
                                     spargel_ordering ordering, int32_t *order) {
  spg_pattern graph = {by_row->cols, by_row->cols};
  int32_t *marks;
  SPG_NEW(scratch, marks, graph.rows);
  SPG_NEW(scratch, graph.offsets, graph.rows + 1);
  int64_t edges = list_edges(by_row, by_column, marks, graph.offsets, NULL);
  if (edges > INT32_MAX)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "the graph of A's columns has too many edges for %s",
                    ordering == SPARGEL_ORDERING_AMD ? "AMD" : "METIS");
  SPG_TRY(spg_checkpoint(context, "ordering", -1));
  SPG_NEW(scratch, graph.columns, edges);
  list_edges(by_row, by_column, marks, graph.offsets, graph.columns);
  return spg_order_graph(context, &graph, NULL, ordering, order);
}

static spargel_status try_ordering(spargel_context *context, spg_pool *pool,
                                   const spg_pattern *by_row, const spg_pattern *by_column,
                                   spargel_ordering ordering, const int32_t *order,
                                   spg_column_tree *tree) {
  if (!spg_is_prescribed(ordering)) {
    int32_t *found;
    SPG_NEW(pool, found, by_row->cols);
    spg_pool scratch = {0};
    spargel_status status =
        ordering == SPARGEL_ORDERING_COLAMD
            ? spg_order_by_colamd(context, by_column, found)
            : order_by_graph(context, &scratch, by_row, by_column, ordering, found);
    spg_pool_free(&scratch);
    SPG_TRY(status);
    order = found;
  }
  SPG_TRY(spg_checkpoint(context, "analysing", -1));
  SPG_TRY(spg_build_column_tree(pool, by_row, by_column, order, tree));
  tree->ordering = ordering;
  return SPARGEL_OK;
}

/* These estimates use fixed rates and no clock, so that the choice is repeatable. */
static double seconds_to_factorize(const spg_device_traits *device, double flops, double height) {
  return flops / device->factorization_rate + height * device->column_seconds;
}

static double seconds_to_dissect(const spg_pattern *by_row) {
  double edges = 0;
  for (int32_t row = 0; row < by_row->rows; row++)
    if (!is_dense(by_row, row))
      edges += pow(spg_row_length(by_row, row), 2);
  return 2e-3 + 2e-7 * fmin(edges, pow(by_row->cols, 2)) + 7e-6 * by_row->cols;
}

spargel_status spg_order_columns(spg_pool *pool, const spg_pattern *by_row,
                                 const spg_pattern *by_column, spargel_ordering ordering,
                                 const int32_t *given, spargel_context *context,
                                 spg_column_tree *tree) {
  const spg_device_traits *device = context->traits;
  if (ordering != SPARGEL_ORDERING_AUTO)
    return try_ordering(context, pool, by_row, by_column, ordering, given, tree);
  SPG_TRY(try_ordering(context, pool, by_row, by_column, SPARGEL_ORDERING_COLAMD, NULL, tree));
  /* On a mesh, dissection saves about half the arithmetic. It can save nearly all the height. */
  if (seconds_to_factorize(device, tree->flops / 2, tree->height) < seconds_to_dissect(by_row))
    return SPARGEL_OK;
  spg_column_tree other;
  spargel_status status =
      try_ordering(context, pool, by_row, by_column, SPARGEL_ORDERING_METIS, NULL, &other);
  if (status == SPARGEL_OK && seconds_to_factorize(device, other.flops, other.height) <
                                  seconds_to_factorize(device, tree->flops, tree->height))
    *tree = other;
  return status == SPARGEL_UNSUPPORTED ? SPARGEL_OK : status;
}
