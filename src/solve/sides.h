/* A solve has two sides. The inner one iterates on the device and yields corrections; the outer one
 * keeps x and judges it by its true residual, in double precision. They are one and the same unless
 * the device has no double precision. Then the outer side is the host, and the inner one works in
 * single precision, which is iterative refinement. */
#ifndef SPG_SIDES_H
#define SPG_SIDES_H

#include "matrix/matrix.h"

typedef struct {
  spargel_context *device;
  spg_arena outer;         /* its context is the outer side's */
  spargel_matrix *outer_A; /* A itself, or as the host sees it */
  spargel_matrix *inner_A; /* A itself, or scale * A as sorted CSR in single precision */
  double scale, largest;   /* a power of two; and, with two sides, about the largest value of A */
  spargel_type inner_type;
  spg_array carrier, correction; /* on the host: a vector of the inner type, and one of b's */
} spg_sides;

static inline bool spg_has_two_sides(const spg_sides *sides) {
  return sides->outer.context != sides->device;
}

/* `sorted` is A as sorted CSR. Unless `may_rescale`, the inner side takes A itself if it can. */
spargel_status spg_open_sides(spargel_context *context, const spargel_matrix *A,
                              const spargel_matrix *sorted, spargel_type type, bool may_rescale,
                              spg_sides *sides);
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
