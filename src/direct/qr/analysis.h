/* What the host works out once for a pattern: the order of the rows and columns, and the fronts.
 *
 * The singletons come first, in both orders, and are R's first rows as they stand. Then come the
 * rows of each front in turn, sorted by their first column; the empty rows; and last any
 * dense rows, which no front has. */
#ifndef SPG_QR_ANALYSIS_H
#define SPG_QR_ANALYSIS_H

#include "backend/qr_fronts.h"
#include "direct/scaling.h"
#include "symbolic/tree.h"

/* Where a stage begins in the analysis' arrays. */
typedef struct {
  int32_t front, strip;
  int64_t column;
} spg_stage_start;

typedef struct {
  spg_pool pool;
  spargel_ordering ordering;
  int32_t singletons, dense_rows;
  int32_t *row_order, *column_order; /* B's row or column at each place */
  spg_pattern permuted;

  int32_t stage_count;     /* the deepest is the first */
  spg_stage_start *starts; /* of each stage, and of one more */
  spg_front *fronts;       /* a schedule sets their rows and ranks */
  int32_t *own_rows;       /* where each front's rows of `permuted` begin, and the last one's end */
  int32_t *columns, *relatives; /* see spg_stage */
  int32_t *entry_columns;       /* for each entry of `permuted`, its column in its front */
} spg_analysis;

/* Whether dense rows are kept out of the fronts. */
typedef enum { SPG_SPLIT_IF_IT_PAYS, SPG_SPLIT_ALWAYS, SPG_SPLIT_NEVER } spg_splitting;

typedef struct {
  spargel_ordering ordering;
  const int32_t *given; /* for a natural or given ordering */
  double tolerance;
  spargel_context *context;
  const int32_t *deferred; /* columns that come last, in this order, whatever the ordering */
  int32_t deferred_count;
  bool may_dissect; /* if they would fill R in the ordering that is named */
  spg_splitting splitting;
} spg_analysis_options;

/* `analysis` starts zeroed, and its pool needs freeing whatever this returns. */
spargel_status spg_analyse_columns(const spg_host_matrix *B, const spg_scaling *scaling,
                                   const spg_analysis_options *options, spg_analysis *analysis);

/* Whether every singleton is still above the tolerance, with the values that B has now. */
bool spg_singletons_hold(const spg_host_matrix *B, const spg_scaling *scaling, double tolerance,
                         const spg_analysis *analysis);

#endif
