/* Fill-reducing orderings, from COLAMD and METIS, and the choice between them. */
#include <colamd.h>
#include <math.h>
#include <metis.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "qr/tree.h"

static spargel_status order_by_colamd(spg_pool *scratch, const spg_pattern *by_column,
                                      int32_t *order) {
  int32_t cols = by_column->rows, entries = spg_entry_count(by_column);
  size_t room = colamd_recommended(entries, by_column->cols, cols);
  if (room == 0 || room > INT32_MAX)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "A has too many entries for COLAMD's 32-bit workspace");
  int *work, *starts, statistics[COLAMD_STATS];
  SPG_NEW(scratch, work, (int64_t)room);
  SPG_NEW(scratch, starts, cols + 1);
  memcpy(work, by_column->columns, (size_t)entries * sizeof *work);
  memcpy(starts, by_column->offsets, ((size_t)cols + 1) * sizeof *starts);
  if (!colamd(by_column->cols, cols, (int)room, work, starts, NULL, statistics))
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "COLAMD failed with status %d", statistics[COLAMD_STATUS]);
  memcpy(order, starts, (size_t)cols * sizeof *order);
  return SPARGEL_OK;
}

/* Such a row fills R whatever the order, and would only hide the rest of the graph. */
static bool is_dense(const spg_pattern *by_row, int32_t row) {
  double length = spg_row_length(by_row, row);
  return length * length > 100.0 * by_row->cols;
}

/* The graph of B^H B without its loops. Only counts the edges if `neighbours` is NULL. */
static int64_t list_edges(const spg_pattern *by_row, const spg_pattern *by_column, int32_t *marks,
                          idx_t *starts, idx_t *neighbours) {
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
    starts[j + 1] = (idx_t)edges;
  }
  return edges;
}

/* METIS seeds the C library's generator and sets handlers for two signals. So calls take turns, and
 * the program's own generator and handlers are put back. */
static int dissect(idx_t count, idx_t *starts, idx_t *neighbours, idx_t *order, idx_t *places) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static int32_t generator[32];
  struct sigaction on_abort, on_termination;
  pthread_mutex_lock(&lock);
  sigaction(SIGABRT, NULL, &on_abort);
  sigaction(SIGTERM, NULL, &on_termination);
  char *their_generator = initstate(1, (char *)generator, sizeof generator);
  int outcome = METIS_NodeND(&count, starts, neighbours, NULL, NULL, order, places);
  setstate(their_generator);
  sigaction(SIGABRT, &on_abort, NULL);
  sigaction(SIGTERM, &on_termination, NULL);
  pthread_mutex_unlock(&lock);
  return outcome;
}

static spargel_status order_by_metis(spg_pool *scratch, const spg_pattern *by_row,
                                     const spg_pattern *by_column, int32_t *order) {
  int32_t cols = by_row->cols, *marks;
  idx_t *starts, *neighbours, *found, *places;
  SPG_NEW(scratch, marks, cols);
  SPG_NEW(scratch, starts, cols + 1);
  SPG_NEW(scratch, found, cols);
  SPG_NEW(scratch, places, cols);
  int64_t edges = list_edges(by_row, by_column, marks, starts, NULL);
  if (edges > INT32_MAX)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "the graph of A's columns has too many edges for METIS");
  SPG_NEW(scratch, neighbours, edges);
  list_edges(by_row, by_column, marks, starts, neighbours);
  int outcome = edges ? dissect(cols, starts, neighbours, found, places) : METIS_OK;
  if (outcome == METIS_ERROR_MEMORY)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of host memory in METIS");
  if (outcome != METIS_OK)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "METIS failed with status %d", outcome);
  for (int32_t j = 0; j < cols; j++)
    order[j] = edges ? (int32_t)found[j] : j;
  return SPARGEL_OK;
}

static spargel_status try_ordering(spg_pool *pool, const spg_pattern *by_row,
                                   const spg_pattern *by_column, spargel_ordering ordering,
                                   const int32_t *order, spg_column_tree *tree) {
  if (ordering == SPARGEL_ORDERING_COLAMD || ordering == SPARGEL_ORDERING_METIS) {
    int32_t *found;
    SPG_NEW(pool, found, by_row->cols);
    spg_pool scratch = {0};
    spargel_status status = ordering == SPARGEL_ORDERING_COLAMD
                                ? order_by_colamd(&scratch, by_column, found)
                                : order_by_metis(&scratch, by_row, by_column, found);
    spg_pool_free(&scratch);
    SPG_TRY(status);
    order = found;
  }
  SPG_TRY(spg_build_column_tree(pool, by_row, by_column, order, tree));
  tree->ordering = ordering;
  return SPARGEL_OK;
}

/* These estimates use fixed rates and no clock, so that the choice is repeatable. They are rounded
 * from an H100 and its host. A GPU also waits a while at each column on the way to the root. */
static double seconds_to_factorize(spargel_backend backend, double flops, double height) {
  return backend == SPARGEL_BACKEND_CUDA     ? flops / 3e12 + height * 1e-5
         : backend == SPARGEL_BACKEND_VULKAN ? flops / 1e12 + height * 3e-5
                                             : flops / 1e11;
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
                                 const int32_t *given, spargel_backend backend,
                                 spg_column_tree *tree) {
  if (ordering != SPARGEL_ORDERING_AUTO)
    return try_ordering(pool, by_row, by_column, ordering, given, tree);
  SPG_TRY(try_ordering(pool, by_row, by_column, SPARGEL_ORDERING_COLAMD, NULL, tree));
  /* On a mesh, dissection saves about half the arithmetic. It can save nearly all the height. */
  if (seconds_to_factorize(backend, tree->flops / 2, tree->height) < seconds_to_dissect(by_row))
    return SPARGEL_OK;
  spg_column_tree other;
  spargel_status status =
      try_ordering(pool, by_row, by_column, SPARGEL_ORDERING_METIS, NULL, &other);
  if (status == SPARGEL_OK && seconds_to_factorize(backend, other.flops, other.height) <
                                  seconds_to_factorize(backend, tree->flops, tree->height))
    *tree = other;
  return status == SPARGEL_UNSUPPORTED ? SPARGEL_OK : status;
}
