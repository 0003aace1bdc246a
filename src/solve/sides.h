/* A solve has two sides. The inner one iterates on the device and yields corrections; the outer one
 * keeps x and judges it by its true residual, in double precision. If the inner one works in a
 * narrower type than x's, that is iterative refinement. The outer side is on the device too, unless
 * that has no double precision. */
#ifndef SPG_SIDES_H
#define SPG_SIDES_H

#include "matrix/matrix.h"

typedef struct {
  spargel_context *device;
  spg_arena outer;         /* its context is the outer side's */
  spargel_matrix *outer_A; /* A itself, or as the host sees it */
  spargel_matrix *inner_A; /* A itself, or scale * A as sorted CSR in single precision */
  double scale,
      largest; /* a power of two; and, if the inner side is narrow, about the largest value of A */
  spargel_type inner_type;
  spg_array carrier, correction; /* outer vectors of the inner type and of b's, where needed */
} spg_sides;

static inline bool spg_refines_on_host(const spg_sides *sides) {
  return sides->outer.context != sides->device;
}

/* `sorted` is A as sorted CSR, and `type` is b's. */
spargel_status spg_open_sides(spargel_context *context, const spargel_matrix *A,
                              const spargel_matrix *sorted, spargel_type type,
                              const spargel_solve_options *options, spg_sides *sides);
void spg_close_sides(spg_sides *sides);

/* An array of the device as the outer side can read it. The device must have finished writing it.
 */
spargel_status spg_outer_view(spg_sides *sides, spg_array array, spg_array *view);

/* Copies a vector of the outer side into one of the device, of the same type or the inner one. */
spargel_status spg_send_in(const spg_sides *sides, spg_array outer, spg_array inner);

/* Gives the values of an inner vector in b's type, in an array that the outer side may overwrite.
 */
spargel_status spg_bring_out(const spg_sides *sides, spg_array inner, spg_array *outer);

#endif
