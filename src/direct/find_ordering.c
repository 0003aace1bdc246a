/* The orderings as a public function. */
#include "core/sized.h"
#include "direct/arguments.h"
#include "direct/host_copy.h"
#include "direct/snapshot.h"
#include "matrix/batch.h"
#include "symbolic/adjacency.h"
#include "symbolic/graph.h"
#include "symbolic/supernodes.h"

typedef struct {
  spargel_context *context;
  spargel_ordering_options options;
  bool by_columns;
  spg_pool pool;
  spg_snapshot snapshot;
  spg_host_matrix A;
  const int32_t *order;
  spg_column_tree tree; /* of that order, or of one with the same fill */
} orderer;

static spargel_status read_options(const spargel_matrix *A, orderer *job) {
  spargel_ordering_options *options = &job->options;
  SPG_TRY(spg_check_flags("options", options->flags, SPARGEL_COLUMNS_ALONE));
  SPG_TRY(spg_read_ordering(options->permutation, &options->ordering));
  SPG_REQUIRE(!spg_has_patterns(A) || A->batch == 1,
              "A is a batch whose items have their own patterns, but an ordering is for one");
  job->by_columns = A->rows != A->cols || (options->flags & SPARGEL_COLUMNS_ALONE) ||
                    options->ordering == SPARGEL_ORDERING_COLAMD;
  SPG_TRY(spg_check_count("rows", A->rows));
  return spg_check_count("columns", A->cols);
}

static spargel_status reduce_fill(orderer *job) {
  const spg_host_matrix *A = &job->A;
  spg_supernode_options options = {job->options.ordering, .by_column = &A->by_column};
  SPG_TRY(job->by_columns
              ? spg_order_columns(&job->pool, &A->by_row, &A->by_column, options.ordering, NULL,
                                  job->context, &job->tree)
              : spg_order_symmetric(job->context, &job->pool, &A->by_row, &options, &job->tree));
  job->order = job->tree.order;
  job->options.ordering = job->tree.ordering;
  return SPARGEL_OK;
}

/* A band, or the caller's own order, must not be rearranged to suit its tree. */
static spargel_status follow_exactly(orderer *job, bool counts_fill) {
  const spg_pattern *by_row = &job->A.by_row, *by_column = &job->A.by_column;
  spargel_context *context = job->context;
  bool is_prescribed = spg_is_prescribed(job->options.ordering);
  spg_pattern graph;
  if (!job->by_columns)
    SPG_TRY(
        spg_graph_of_sum(context, &job->pool, &(spg_matched_pattern){by_row, by_column}, &graph));
  else if (!is_prescribed)
    SPG_TRY(spg_graph_of_columns(context, &job->pool, by_row, by_column, &graph));
  if (is_prescribed) {
    SPG_TRY(spg_read_permutation(&job->pool, job->options.permutation, by_row->cols, &job->order));
  } else {
    int32_t *order;
    SPG_NEW(&job->pool, order, by_row->cols);
    SPG_TRY(spg_order_by_rcm(context, &graph, order));
    job->order = order;
  }
  if (!counts_fill)
    return SPARGEL_OK;
  return job->by_columns
             ? spg_build_column_tree(context->threads, &job->pool, by_row, by_column, job->order,
                                     &job->tree)
             : spg_build_graph_tree(context->threads, &job->pool, &graph, job->order, &job->tree);
}

/* Returns the greatest distance between two columns of a row, or else from its own column. */
static int64_t reach_of_row(const orderer *job, const int32_t *places, int32_t row) {
  const spg_pattern *A = &job->A.by_row;
  int64_t least = A->cols, most = 0;
  for (int32_t k = A->offsets[row]; k < A->offsets[row + 1]; k++) {
    least = spg_min(least, places[A->columns[k]]);
    most = spg_max(most, places[A->columns[k]]);
  }
  return job->by_columns ? most - least : spg_max(most - places[row], places[row] - least);
}

static spargel_status describe(orderer *job, spargel_ordering_info *theirs) {
  const spg_pattern *A = &job->A.by_row;
  spargel_ordering_info info = {sizeof info, job->options.ordering, job->by_columns};
  int32_t *places;
  SPG_NEW(&job->pool, places, A->cols);
  spg_invert_order(job->order, A->cols, places);
  for (int32_t i = 0; i < A->rows; i++)
    info.bandwidth = spg_max(info.bandwidth, reach_of_row(job, places, i));
  for (int32_t node = 0; node < A->cols; node++) {
    info.entries += job->tree.counts[node];
    info.flops += (double)job->tree.counts[node] * job->tree.counts[node];
  }
  return spg_sized_write("info", theirs, &info, sizeof info);
}

static spargel_status order(orderer *job, const spargel_matrix *A, int64_t *permutation,
                            spargel_ordering_info *info) {
  spargel_ordering ordering = job->options.ordering;
  SPG_TRY(spg_open_snapshot(job->context, A, A->values.type, &job->snapshot));
  SPG_TRY(spg_fetch_pattern(job->context, &job->pool, job->snapshot.csr, A->values.type, &job->A));
  SPG_TRY(spg_is_prescribed(ordering) || ordering == SPARGEL_ORDERING_RCM
              ? follow_exactly(job, info != NULL)
              : reduce_fill(job));
  if (info)
    SPG_TRY(describe(job, info));
  for (int64_t k = 0; k < A->cols; k++)
    permutation[k] = job->order[k];
  return SPARGEL_OK;
}

spargel_status spargel_find_ordering(spargel_context *context, const spargel_matrix *A,
                                     const spargel_ordering_options *options, int64_t *permutation,
                                     spargel_ordering_info *info) {
  SPG_TRY(spg_check_matrix_batch(context, "A", A));
  SPG_REQUIRE(permutation || A->cols == 0, "permutation is NULL");
  if (info)
    SPG_TRY(spg_sized_check("info", info));
  orderer job = {context};
  SPG_TRY(spg_sized_read("options", options, &job.options, sizeof job.options));
  SPG_TRY(read_options(A, &job));
  spargel_status status = order(&job, A, permutation, info);
  spg_close_snapshot(&job.snapshot);
  spg_pool_free(&job.pool);
  return status;
}
