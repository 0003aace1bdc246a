/* The loops over one front of B = L D U, for each type. Rows and columns are numbered within the
 * front, and a strip is named by `top`, its first row and column. */
#ifndef SPG_CPU_LDU_KERNELS_H
#define SPG_CPU_LDU_KERNELS_H

#include "backend/cpu/blas.h"
#include "backend/cpu/kernels.h"
#include "backend/ldu_fronts.h"

/* Every vector register's count of elements divides this. */
enum { SPG_CPU_MOST_LANES = 16 };

static inline int32_t spg_cpu_whole_lanes(int32_t rows) {
  return (rows + SPG_CPU_MOST_LANES - 1) & -SPG_CPU_MOST_LANES;
}

/* One side of an update matrix is a lower triangle, in strips of SPG_CPU_MOST_LANES columns. Those
 * of a large one are padded to whole registers. */
static inline int32_t spg_cpu_update_rows(const spg_ldu_front *front) {
  int32_t rows = front->size - front->pivots;
  return rows < SPG_CPU_MOST_LANES ? rows : spg_cpu_whole_lanes(rows);
}

static inline int64_t spg_cpu_update_size(const spg_ldu_front *front) {
  return spg_strips_size(spg_cpu_update_rows(front), SPG_CPU_MOST_LANES,
                         front->size - front->pivots);
}

/* The pivots and the other rows each begin a register. */
static inline int64_t spg_cpu_packed_rows(const spg_ldu_front *front) {
  return spg_cpu_whole_lanes(front->pivots) + spg_cpu_whole_lanes(front->size - front->pivots);
}

/* The strip that is being eliminated is packed, as both L and L D for each side. These are the
 * elements of all that, with three for each pivot that describe its inverse. */
static inline int64_t spg_cpu_packs_size(const spg_ldu_layout *layout, const spg_ldu_front *front) {
  int32_t width = (int32_t)spg_min(front->pivots, layout->storage.tile);
  return 3 * spg_cpu_whole_lanes(width) +
         2 * spg_side_count(layout->symmetry) * width * spg_cpu_packed_rows(front);
}

static inline bool spg_cpu_is_worth_blas(const spg_ldu_front *front) {
  return front->pivots >= 32 && front->size >= 192;
}

/* Places in the shared workspace, or complemented, in that of the thread that has the front. */
typedef struct {
  int64_t update, packs;
} spg_cpu_ldu_places;

typedef struct {
  int32_t perturbed, negative;
  uint32_t growth;
} spg_cpu_ldu_report;

/* One thread's view of the work on one matrix. */
typedef struct {
  const spg_ldu_layout *layout;
  const struct spg_cpu_ldu_kernels *kernels;
  void *panels, *pivots;
  int64_t element_size;

  /* For a factorization. */
  const spg_cpu_ldu_places *places;
  void *shared, *own;
  double least_pivot;
  spg_gemm_fn *gemm;
  spg_cpu_ldu_report report; /* of what this thread has met */

  /* For a solve. */
  void *x, *sums;
  int64_t count;
  bool transposed;
} spg_cpu_ldu_job;

/* The side that the back substitution reads. The forward one reads side `transposed`. */
static inline int spg_cpu_back_side(const spg_cpu_ldu_job *job) {
  return job->layout->symmetry == SPG_LDU_UNSYMMETRIC && !job->transposed;
}

/* Rows or columns from `first` up to `end`. They are all pivots, or none is. */
typedef struct {
  int32_t first, end;
} spg_cpu_range;

typedef struct spg_cpu_ldu_kernels {
  bool wants_blas; /* for large products, since these kernels' registers are narrow */
  void (*subtract_product)(int m, int n, int k, const void *a, int a_leading, const void *b,
                           int b_leading, void *c, int c_leading);

  /* Adds the children's update matrices to these columns. */
  void (*extend_add)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, spg_cpu_range columns);
  /* Three steps eliminate a strip. A range begins a multiple of SPG_CPU_MOST_LANES after the first
   * pivot, or after the first row that is none. The first strip overwrites the update matrix. */
  void (*factorize_tile)(spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top);
  void (*eliminate_rows)(spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top,
                         spg_cpu_range rows);
  void (*update)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top,
                 spg_cpu_range rows, spg_cpu_range columns);

  /* The forward substitution begins by adding the children's sums to the front's part of x and to
   * its own sums. Then each strip solves with its tile, and is subtracted from the rows below. */
  void (*add_sums)(const spg_cpu_ldu_job *job, const spg_ldu_front *front);
  void (*solve_tile)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top);
  void (*subtract_columns)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top,
                           spg_cpu_range rows);
  /* The back substitution begins by dividing by D, and gathering the ancestors' x into the sums.
   * The columns whose dots are subtracted lie in one strip. */
  void (*divide_and_gather)(const spg_cpu_ldu_job *job, const spg_ldu_front *front);
  void (*subtract_dots)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, spg_cpu_range rows,
                        spg_cpu_range columns);
  void (*solve_tile_back)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int32_t top);
} spg_cpu_ldu_kernels;

static inline spg_cpu_range spg_cpu_strip_at(const spg_ldu_layout *layout,
                                             const spg_ldu_front *front, int32_t top) {
  return (spg_cpu_range){top, (int32_t)spg_min((int64_t)top + layout->storage.tile, front->pivots)};
}

#endif
