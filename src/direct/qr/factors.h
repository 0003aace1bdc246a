/* The factorization of one matrix B, which is A or its adjoint. What is factorized is B with its
 * rows and columns permuted and scaled. */
#ifndef SPG_QR_FACTORS_H
#define SPG_QR_FACTORS_H

#include <math.h>

#include "direct/memory.h"
#include "direct/qr/schedule.h"
#include "direct/qr/update.h"
#include "direct/scaled_copy.h"
#include "operator/triangle.h"

/* The factors are in the inner precision, and solutions are refined in the outer one. */
typedef struct spg_qr_settings {
  spg_precisions precisions;
  spargel_type type; /* of b and x */
  uint64_t flags;
  double tolerance, damping; /* as the caller gave them */
  int64_t max_refinements, memory_limit;
  /* The same, with factors in the outer precision, and where that is. It owns nothing. */
  const struct spg_qr_settings *in_double;
} spg_qr_settings;

/* A supposed null vector v, with random elements from 1/2 to 1 in size at the dependent columns. */
typedef struct {
  double norm, residual;  /* |v| and |B v| */
  double growth;          /* about its largest element */
  double growth_as_given; /* about the most that it could be with B's columns unscaled */
} spg_null_test;

/* The device's arrays. Those of all stages lie end to end, except for the factors. */
typedef struct {
  spg_arena arena;
  spg_array fronts, strips, slots, columns, relatives;
  spg_pool pool;
  spg_array *factors;
} spg_stored_stages;

typedef struct {
  const spg_qr_settings *settings;
  spg_host_matrix B;
  spg_analysis_options options;

  spg_pool pool;
  spg_scaling scaling;
  spg_analysis analysis;
  spg_schedule schedule;
  bool analysed, factorized, rows_scaled;
  bool predicted;     /* the schedule is as the analysis foresaw it */
  int64_t rank_bound; /* the rank that it foresaw, which no values can exceed */
  int64_t peak_bytes;
  int32_t *deferred; /* what options.deferred points to, with room for every column */

  /* What the search for the rank found. */
  double smallest;   /* an estimate of the least singular value of the independent columns */
  bool badly_scaled; /* rows are so unequal that a norm sees only the heavy ones */
  spg_line_sizes lines;
  int scaled_row_bits; /* see spg_scaled_row_bits; -1 until it is needed */
  bool has_null_test;
  spg_null_test null_test;
  double *null_sizes; /* of that vector's element at each column of B */
  bool rank_in_doubt;
  bool hides_rank; /* scaled rows would give a higher one */

  spg_scaled_copy copy;
  /* If there are singletons: solves with their rows above the identity, and with the adjoint. */
  spg_substitution triangles[2];
  spg_stored_stages stored;
  spg_update update;
  int32_t *r_slots; /* for each place of a column, the slot of its row of R; -1 if it has none */
} spg_factors;

/* Analyses B. `F` starts with its first three fields, and needs spg_close_factors whatever this
 * returns. */
spargel_status spg_open_factors(spg_factors *F);
void spg_close_factors(spg_factors *F);

/* The same, but it leaves the analysis to the first attempt. */
spargel_status spg_prepare_factors(spg_factors *F);

/* Finds the rank and factorizes, with the values that B has now. It may change F->settings to those
 * in double precision. */
spargel_status spg_factorize(spg_factors *F);
void spg_drop_factors(spg_factors *F);

/* ---- What spg_factorize chooses among ---- */

spargel_status spg_attempt(spg_factors *F, spg_scaling_kind kind, double tolerance);
double spg_first_tolerance(const spg_factors *F);
double spg_default_tolerance(const spg_factors *F);

/* The part of an attempt that leaves out any dense rows. */
spargel_status spg_factorize_fronts(spg_factors *F, spg_scaling_kind kind, double tolerance);

/* Has later attempts keep dense rows out of the fronts, or not. */
void spg_set_splitting(spg_factors *F, spg_splitting splitting);

/* Has later attempts take these columns of B last, and the first of them last of all. */
spargel_status spg_defer_columns(spg_factors *F, const int32_t *columns, int32_t count);
void spg_forget_deferred(spg_factors *F);

static inline spg_scaling_kind spg_first_scaling(const spg_factors *F) {
  return F->settings->flags & SPARGEL_QR_NO_SCALING ? SPG_SCALE_AS_ONE : SPG_SCALE_COLUMNS;
}

/* ---- Memory and rank ---- */

/* Counts the peak anew, from the schedule as it stands, and holds it against the limit. */
spargel_status spg_check_fit(spg_factors *F);

static inline spargel_context *spg_device_of(const spg_factors *F) {
  return F->settings->precisions.device;
}

static inline spg_memory_budget spg_budget_of(const spg_factors *F) {
  return (spg_memory_budget){spg_device_of(F), F->settings->memory_limit};
}

/* Returns the settings for a second factorization in double precision, in the room that F leaves.
 */
spg_qr_settings spg_settings_beside(const spg_factors *F);

/* How many vectors there is room to solve for together. */
int64_t spg_columns_at_a_time(const spg_factors *F);

/* The exponent of the scale of the column at this place. */
static inline int spg_exponent_at(const spg_factors *F, int64_t place) {
  return F->scaling.columns[F->analysis.column_order[place]];
}

/* The norm of B's longest row or column, in the scaled copy's units. */
static inline double spg_scaled_a_norm(const spg_factors *F) {
  return ldexp(F->lines.longest, -spg_exponent_of(&F->copy));
}

static inline bool spg_has_full_rank(const spg_factors *F) {
  return F->schedule.rank == F->B.by_row.cols;
}

static inline bool spg_is_invertible(const spg_factors *F) {
  return spg_has_full_rank(F) && F->schedule.rank == F->B.by_row.rows;
}

static inline bool spg_in_double(const spg_factors *F) {
  return spg_is_double(F->settings->precisions.inner_type);
}

/* Whether the factors are less precise than x is to be. */
static inline bool spg_is_mixed(const spg_factors *F) {
  return spg_is_double(F->settings->type) && !spg_in_double(F);
}

/* Makes F->triangles, from the scaled copy's values on the host. `scratch` must last until the next
 * wait. */
spargel_status spg_plan_singletons(spg_factors *F, spg_pool *scratch, const double *scaled);

/* ---- The stages on the device ---- */

/* The first needs the second whatever it returns. */
spargel_status spg_factorize_stages(spg_factors *F);
void spg_free_stages(spg_stored_stages *stored);

/* Without its slots until all stages are factorized. */
spg_stage spg_stage_of(const spg_factors *F, int32_t stage);

/* The largest workspace among the even stages, or the odd ones. */
int64_t spg_largest_workspace(const spg_schedule *schedule, int parity);

#endif
