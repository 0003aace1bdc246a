/* Random sketches of what the factors hold only implicitly, from which columns are chosen. */
#ifndef SPG_QR_SKETCH_H
#define SPG_QR_SKETCH_H

#include "direct/qr/factors.h"

/* A matrix with a row for each column of B, times `width` random vectors with elements of size 1.
 * So its rows have about the lengths of the matrix's, and the same angles between them. */
typedef struct {
  int32_t rows, width;
  int parts;      /* of a value: 2 if it is complex */
  double *values; /* by rows */
} spg_sketch;

static inline double *spg_sketch_row(const spg_sketch *sketch, int32_t row) {
  return sketch->values + (int64_t)row * sketch->width * sketch->parts;
}

spargel_status spg_open_sketch(spg_pool *pool, const spg_factors *F, int32_t width,
                               spg_sketch *sketch);

/* These fill the values of a sketch: of R11's inverse, whose row j has a length of 1 over column
 * j's distance from the rest of the basis; and of the coefficients that give the dependent columns
 * in terms of the basis. The rows of dependent columns are zero. Coefficients `as_given` are those
 * of spg_coefficient_as_given. */
spargel_status spg_sketch_inverse(const spg_factors *F, const spg_sketch *sketch);
spargel_status spg_sketch_coefficients(const spg_factors *F, bool as_given,
                                       const spg_sketch *sketch);

/* Gives each dependent column's row its exact coefficients for some columns of the basis, as many
 * as the sketch is wide. The other rows are zero. */
spargel_status spg_find_coefficients(const spg_factors *F, const int32_t *columns, bool as_given,
                                     const spg_sketch *sketch);

#endif
