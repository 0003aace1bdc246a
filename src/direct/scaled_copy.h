/* A matrix B with its rows and columns permuted and scaled, in the outer precision. Fronts are
 * filled from it, and residuals are computed with it. Products and solves are with op(B) /
 * 2^exponent, whose entries are as near 1 as a single scale can bring them. */
#ifndef SPG_DIRECT_SCALED_COPY_H
#define SPG_DIRECT_SCALED_COPY_H

#include "core/arena.h"
#include "direct/scaling.h"
#include "multiply/in_place_product.h"

/* B's rows or columns. The one at place i is number order[i] of B, times scale[i] and divided by
 * 2^exponent, which keeps the scales near 1. */
typedef struct {
  spg_array order, places, scale, inverse_scale;
  int exponent;
} spg_scaled_axis;

/* Each pair is for the matrix and for its adjoint. */
typedef struct {
  spg_arena arena;
  spargel_matrix *matrix;
  spg_in_place_product products[2];
  spg_scaled_axis axes[2]; /* of the equations */
} spg_scaled_copy;

/* What a scaled copy is made from. `permuted` is B's pattern in the two orders. */
typedef struct {
  const spg_host_matrix *B;
  const spg_scaling *scaling;
  const spg_pattern *permuted;
  const int32_t *row_order, *column_order;
} spg_scaled_source;

/* Makes the copy on `context`, which has double precision. `values` gets its values on the host,
 * in `scratch`, which must last until the next wait. `copy` starts zeroed, and needs
 * spg_close_scaled_copy whatever this returns. */
spargel_status spg_open_scaled_copy(spargel_context *context, const spg_scaled_source *source,
                                    spg_pool *scratch, double **values, spg_scaled_copy *copy);
void spg_close_scaled_copy(spg_scaled_copy *copy);

/* Makes an array with the contents of `from`, which must last until the next wait. */
spargel_status spg_queue_store(spg_arena *arena, spargel_type type, int64_t count, const void *from,
                               spg_array *array);

static inline int spg_exponent_of(const spg_scaled_copy *copy) {
  return copy->axes[0].exponent + copy->axes[1].exponent;
}

static inline int64_t spg_equation_count(const spg_scaled_copy *copy, bool adjoint) {
  return copy->axes[adjoint].order.count;
}

/* y = alpha op(copy) x + beta y, for vectors in the copy's order. */
spargel_status spg_multiply_by_copy(const spg_scaled_copy *copy, bool adjoint, double alpha,
                                    spg_array x, double beta, spg_array y);

/* y = op(B) x / 2^exponent, for vectors in B's order. `spare` is as long as x and y together. */
spargel_status spg_multiply_by_b(const spg_scaled_copy *copy, bool adjoint, spg_array x,
                                 spg_array spare, spg_array y);

/* These take a vector from B's order to the copy's, or back, and multiply it by `scale`, which is
 * one of the axis' two arrays. */
spargel_status spg_permute_in(const spg_scaled_copy *copy, const spg_scaled_axis *axis,
                              spg_array scale, spg_array from, spg_array to);
spargel_status spg_permute_out(const spg_scaled_copy *copy, const spg_scaled_axis *axis,
                               spg_array scale, double multiplier, spg_array from, spg_array to);

#endif
