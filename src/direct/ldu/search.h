/* The dense part of spg_search_pivots: one front, and the choice of pivots within it. */
#ifndef SPG_LDU_SEARCH_H
#define SPG_LDU_SEARCH_H

#include "direct/ldu/pivots.h"

typedef enum { SPG_PLAIN_PIVOT, SPG_PAIR_BEGINS, SPG_ZERO_PIVOT } spg_pivot_kind;

/* A fully summed row and column, by their numbers in the starting order. */
typedef struct {
  int32_t row, column;
  spg_pivot_kind kind;
} spg_candidate;

/* Its first rows and columns are those that its children delayed, and then come its own pivots.
 * Together they are the fully summed ones. Elimination moves the pivots that pass to the start. */
typedef struct {
  int32_t size, summed, inherited;
  int32_t eliminated, negative;
  spg_candidate *candidates; /* `summed` of them */
  /* Column-major, with only the lower triangle in use if it is symmetric, and followed by
   * spg_spare_columns more columns. After elimination it begins with the update matrix. */
  double *values;
} spg_dense_front;

typedef struct {
  const spg_search_options *options;
  int parts; /* of a value: 2 if it is complex */
  /* If this is not NULL, its threads share the front and its monitor hears of the share `done`. */
  spargel_context *context;
  double done;
} spg_front_job;

#define SPG_SEARCH_TASK "searching for stable pivots"

int32_t spg_spare_columns(const spg_dense_front *front);

/* Eliminates every pivot that passes the threshold test. A column of zeros counts as eliminated if
 * the front is symmetric, and is left otherwise. Fails only if it is cancelled. */
spargel_status spg_eliminate_front(const spg_front_job *job, spg_dense_front *front);

#endif
