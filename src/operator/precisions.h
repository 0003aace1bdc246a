/* A solve works in two precisions. The inner one yields corrections, on the device. The outer one
 * keeps x and judges it by its true residual, in double precision. If the inner type is narrower
 * than x's, that is iterative refinement. The outer precision is on the device too. If that has no
 * double precision, it is emulated there or else is on the host. */
#ifndef SPG_OPERATOR_PRECISIONS_H
#define SPG_OPERATOR_PRECISIONS_H

#include "matrix/sorted.h"

typedef struct {
  spargel_context *device;
  spg_arena outer; /* its context is where the outer precision works */
  spargel_type inner_type;
  spg_array scalars; /* for passes in the outer precision */
  spg_array carrier; /* on the host: room for any array of the inner type that is sent or fetched */

  double scale; /* a power of two; the inner precision works on scale * A */

  /* These are NULL for a system that has no matrix. */
  spargel_matrix *outer_A; /* A, with any repeated entries summed; perhaps as the host sees it */
  spargel_matrix *inner_A; /* A itself, or a copy of scale * A as sorted CSR in the inner type */
} spg_precisions;

static inline bool spg_refines_on_host(const spg_precisions *precisions) {
  return precisions->outer.context != precisions->device;
}

static inline bool spg_device_lacks_double(const spg_precisions *precisions) {
  return !spg_has_feature(precisions->device, SPARGEL_FEATURE_DOUBLE);
}

/* What the precisions are for. */
enum {
  SPG_LASTING = 1, /* A's values may change */
  /* The outer precision only combines and measures vectors, and multiplies them by A, which is CSR.
   * Any device can do that much. */
  SPG_ONLY_RESIDUALS = 2
};

/* Chooses the two precisions, and makes A's view in each. `type` is b's, and no vector is longer
 * than `length`. A is empty for an operator, and `uses` has the flags above.
 * `precisions` starts zeroed, and needs spg_close_precisions whatever this returns. */
spargel_status spg_open_precisions(spargel_context *context, const spg_sorted_view *A,
                                   spargel_type type, int64_t length,
                                   const spargel_solve_options *options, int uses,
                                   spg_precisions *precisions);
void spg_close_precisions(spg_precisions *precisions);

/* Brings outer_A up to date after a change of A's values. */
spargel_status spg_update_precisions(spg_precisions *precisions, const spg_sorted_view *A);

/* Sets the scale, and brings inner_A up to date. It allocates at the first scale other than 1. */
spargel_status spg_scale_inner_matrix(spg_precisions *precisions, const spg_sorted_view *A,
                                      double scale);

/* These copy an array from the outer precision to the device, and back. The device's array has the
 * outer array's type, or one that is no wider than the inner type. */
spargel_status spg_send_in(const spg_precisions *precisions, spg_array outer, spg_array inner);
spargel_status spg_bring_out(const spg_precisions *precisions, spg_array inner, spg_array outer);

#endif
