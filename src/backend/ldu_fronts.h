/* The dense work of Cholesky, LDL^T and LU, as back ends see it. All three are B = L D U with a
 * diagonal D, where B is the caller's matrix, permuted and scaled. If B is Hermitian then U = L^H,
 * and if it is complex symmetric then U = L^T. The order of the pivots is fixed beforehand, so a
 * factorization never waits for the host. It reports how good those pivots were.
 *
 * A front is a dense square matrix. Its first rows and columns are its pivots. Eliminating them
 * gives its panel, which is their columns of L, and its update matrix, which is added to the
 * parent. An unsymmetric front has a second side: a panel of U^T, stored just as the first is.
 *
 * Two pivots can be marked as a pair, which is a 2 x 2 pivot. It is taken as two 1 x 1 pivots,
 * after a congruence T that makes the first of them large. With [a b*; b c] as the pair's block:
 * - if |a| >= |c| and |a| >= |b| / 2, T is the identity;
 * - or else, if |c| >= |b| / 2, T swaps the two;
 * - or else T adds t times the second row to the first, where t is whichever of 1 and -1 (and of i
 *   and -i, for a Hermitian matrix) gives the largest first pivot.
 * So L has a full 2 x 2 block on its diagonal there, which includes T's inverse. Elsewhere its
 * diagonal is 1. */
#ifndef SPG_LDU_FRONTS_H
#define SPG_LDU_FRONTS_H

#include "core/array.h"

/* A real symmetric matrix counts as Hermitian. */
typedef enum { SPG_LDU_HERMITIAN, SPG_LDU_COMPLEX_SYMMETRIC, SPG_LDU_UNSYMMETRIC } spg_ldu_symmetry;

/* No pair has its first pivot just before a multiple of this, counted within its front. */
enum { SPG_LDU_SMALLEST_TILE = 32 };

/* How a back end stores panels. A panel is cut into strips of `tile` columns. Strip k holds the
 * rows from k * tile on, column-major, and its first `tile` rows are its diagonal tile. */
typedef struct {
  int32_t tile; /* a power of two, at least SPG_LDU_SMALLEST_TILE */
  /* Take a diagonal tile of L, and complete it to a square with columns of the identity. If this is
   * set, the panel holds that square's inverse in the tile's place, so that a substitution is a
   * product. Either way the whole tile is stored, with its zeros and its diagonal. */
  bool inverts;
} spg_ldu_storage;

/* A panel's columns are padded to a multiple of four rows, which aligns them to 16 bytes. */
SPG_INLINE int32_t spg_padded_rows(int32_t rows) {
  return (rows + 3) & ~3;
}

/* The place of an element in strips of this many padded rows. `row` is in the column's diagonal
 * tile or below it. */
SPG_INLINE int64_t spg_strip_place(int32_t padded, int32_t tile, int32_t row, int32_t column) {
  int64_t top = column & -tile;
  return top * (padded - (top - tile) / 2) + (column - top) * (padded - top) + (row - top);
}

/* The elements in the first `columns` columns of those strips. */
SPG_INLINE int64_t spg_strips_size(int32_t padded, int32_t tile, int32_t columns) {
  return spg_strip_place(padded, tile, columns & -tile, columns);
}

typedef struct {
  int64_t panel;     /* its place among the factors; the second side's panel follows the first */
  int64_t first_row; /* in the layout's `rows` and `relatives`, which have size - pivots for it */
  int32_t size, pivots;
  int32_t first_pivot; /* the pivots are the rows of B from this one on */
  int32_t parent;      /* or -1 */
  int32_t first_child, child_count;
} spg_ldu_front;

/* The structure of the factors, on the host. A stage is all the fronts at one depth, and the
 * deepest comes first. A front's children are neighbours, and are added to it in that order. The
 * rows of B are numbered in a postorder of the fronts. */
typedef struct {
  spg_ldu_symmetry symmetry;
  spargel_type type; /* of the factors: f32, f64, cf32 or cf64 */
  spg_ldu_storage storage;
  int32_t order; /* of B */
  int32_t front_count, stage_count;
  const spg_ldu_front *fronts;
  const int32_t *stage_starts; /* among the fronts, of each stage and of one more */

  int64_t row_count;
  const int32_t *rows;      /* for each row of an update matrix, its number in B; these ascend */
  const int32_t *relatives; /* and its number in the parent */
  const bool *pairs;        /* for each row of B, whether it begins a pair; NULL if none does */
  int64_t factor_size;      /* the elements of all panels, which lie in the fronts' order */
} spg_ldu_layout;

SPG_INLINE int spg_side_count(spg_ldu_symmetry symmetry) {
  return symmetry == SPG_LDU_UNSYMMETRIC ? 2 : 1;
}

/* What a factorization found in one matrix. These are the elements of its part of `reports`. */
enum {
  SPG_LDU_PERTURBED, /* the number of pivots that were replaced */
  SPG_LDU_NEGATIVE,  /* the number whose real part is negative */
  /* The bits of an f32: the largest real or imaginary part, in size, of any multiplier in L or U.
   * It is an infinity or a NaN if any multiplier or pivot is. */
  SPG_LDU_GROWTH,
  SPG_LDU_REPORT_SIZE = 4
};

/* The factors of a batch of matrices, which lie end to end in each array. */
typedef struct {
  spg_array panels;  /* factor_size for each */
  spg_array pivots;  /* D, which is real for a Hermitian matrix although it has the factors' type */
  spg_array reports; /* i32 */
  /* A pivot whose parts are both below this in size is replaced with it, with its real part's sign.
   */
  double least_pivot;
} spg_ldu_factors;

/* Right-hand sides, which are overwritten with the solutions. Each matrix of the batch has `count`
 * of them, and all lie end to end. */
typedef struct {
  int64_t count;
  spg_array x;
  spg_array sums;  /* workspace: the layout's row_count elements for each vector */
  bool transposed; /* solve with B^T, which is only asked of an unsymmetric B */
} spg_ldu_vectors;

/* A back end's own plan of the work. */
typedef struct spg_ldu_schedule spg_ldu_schedule;

typedef struct spg_ldu_ops {
  /* Chooses the storage for factors of a type, whose largest front has this size. */
  spg_ldu_storage (*storage)(const spargel_context *context, spargel_type type, int32_t largest);

  /* Plans the work for a batch, on the host alone. The layout has at least one row, and must
   * outlive the schedule. `bytes` gets the device memory that `open` will take. */
  spargel_status (*plan)(spargel_context *context, const spg_ldu_layout *layout, int64_t batch,
                         spg_ldu_schedule **schedule, int64_t *bytes);
  /* Allocates the workspace and copies the plan to the device. Waits. */
  spargel_status (*open)(spg_ldu_schedule *schedule);
  /* Accepts NULL, and a schedule whose `open` failed or was never called. */
  void (*destroy)(spg_ldu_schedule *schedule);

  /* On entry the panels hold B, and zeros elsewhere: its lower triangle on the first side, and the
   * transpose of its strict upper triangle on the second. The reports are zeros. It allocates no
   * device memory, and waits only for the checkpoints of a monitor, as a phase. */
  spargel_status (*factorize)(spg_ldu_schedule *schedule, const spg_ldu_factors *factors);
  /* Does both substitutions. It never waits or allocates, so it can be recorded. */
  spargel_status (*solve)(spg_ldu_schedule *schedule, const spg_ldu_factors *factors,
                          const spg_ldu_vectors *vectors);
} spg_ldu_ops;

#endif
