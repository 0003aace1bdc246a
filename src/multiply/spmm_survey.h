/* What a sample of a pattern says about the reads of B. Each function takes CSR, and waits. */
#ifndef SPG_SPMM_SURVEY_H
#define SPG_SPMM_SURVEY_H

#include "backend/primitives.h"
#include "backend/spmm.h"

/* Each is a share of the entries. */
typedef struct {
  /* [n]: those whose column is in no earlier row of their bundle, if bundles have n rows */
  double unshared[SPG_MOST_BUNDLED_ROWS + 1];
  double scattered; /* those in a wide row that have no column nearby in the row before */
} spg_column_survey;

/* Requires sorted rows, and entries. A row is wide if it spans more than `span` columns. */
spargel_status spg_survey_columns(spg_arena *scratch, const spg_sparse_batch *A, int64_t span,
                                  spg_column_survey *survey);

/* Finds only that survey's share of scattered entries. */
spargel_status spg_share_scattered(spargel_context *context, const spg_sparse_batch *A,
                                   int64_t span, double *share);

/* Whether most rows' first and last columns are just after those of the row before. */
spargel_status spg_is_stencil(spargel_context *context, const spg_sparse_batch *A, bool *is);

#endif
