/* The factors of a batch of matrices in one order of pivots, on one device. Entry (k, l) of B is
 * entry (orders[0][k], orders[1][l]) of the scaled A. */
#ifndef SPG_LDU_FACTORS_H
#define SPG_LDU_FACTORS_H

#include "direct/ldu/layout.h"
#include "direct/ldu/symmetry.h"

/* A's rows or its columns. `places` is the inverse of `order`, and `scale` is in A's order. */
typedef struct {
  spg_array order, places, scale;
} spg_ldu_axis;

/* The workspace of sweeps.c. Its tables suit the operands of the latest substitution. */
typedef struct {
  spg_arena arena;
  int64_t capacity; /* in vectors for each item */
  spg_array work, sums, staged;
  spg_array sources, equations, results, unknowns;
  spg_vectors b, x;
  bool transposed;
} spg_sweeps;

typedef struct {
  /* The owner sets these first, with the layout's symmetry and type, and zeroes the rest. */
  spargel_context *device;
  const spg_host_matrix *A; /* only its pattern is read */
  spargel_type type;        /* of A's values */
  int64_t items;
  spg_ldu_layout layout;

  spg_pool pool, until_open;
  int32_t *orders[2];
  spg_scaling scaling;
  int64_t scale_spreads[2]; /* the bits by which the rows' scales differ, and the columns' */
  int64_t *host_places;
  spg_ldu_schedule *schedule;
  struct {
    int64_t entries, pairs; /* the first counts L's in the fronts, with their zeros */
    double flops;
  } work;
  int64_t bytes; /* on the device, without the workspace of substitutions */

  bool is_open;
  spg_arena arena;
  spg_ldu_factors factors;
  /* One array holds the panels and then the reports, so that one call zeroes them. */
  spg_array storage, reports;
  spg_array places, entry_scales, scaled; /* for each entry of each item */
  spg_ldu_axis axes[2];
  spg_symmetry_check check;
  int32_t *host_reports;
  spg_sweeps sweeps;
} spg_ldu;

typedef struct {
  int64_t perturbed, negative;
  double growth;      /* not finite if any value or multiplier is not */
  bool is_asymmetric; /* the item lacks the symmetry of the factors */
} spg_ldu_report;

/* Makes factors like `model` that have no values, and plans them on the host. */
spargel_status spg_plan_ldu(const spg_ldu *model, const spg_supernodes *order, spg_ldu **F);

/* Accepts NULL. */
void spg_destroy_ldu(spg_ldu *F);

/* Allocates the device's arrays, unless they are there, and loads a scaling and the check of a
 * symmetry. After a failure, F can only be destroyed. Waits. */
spargel_status spg_open_ldu(spg_ldu *F, const spg_scaling *scaling, const spg_symmetry *symmetry);

/* Returns the multipliers of A's rows (axis 0) or columns, on the host; or NULL if out of memory.
 */
double *spg_scale_of_axis(spg_pool *pool, const spg_ldu *F, int axis);

/* Factorizes the items' values, which lie end to end on the device. Waits once, for the reports. */
spargel_status spg_compute_ldu(spg_ldu *F, spg_array values, double least_pivot);

spg_ldu_report spg_report_of(const spg_ldu *F, int64_t item);

/* ---- sweeps.c ---- */

/* Returns the bytes of workspace for one more right-hand side for each item. */
int64_t spg_sweep_bytes(const spg_ldu *F);

/* Sets x to op(A)^-1 b as the factors have it. The vectors are on F's device and of any type, and
 * may be the same. It allocates only for more columns than before, and does not wait. */
spargel_status spg_sweep(spg_ldu *F, spargel_op op, const spg_vectors *b, const spg_vectors *x);

/* Frees the workspace. */
void spg_close_sweeps(spg_ldu *F);

#endif
