/* Q and the inverse of R, applied on the device to vectors in the factors' type and order. */
#ifndef SPG_QR_SUBSTITUTION_H
#define SPG_QR_SUBSTITUTION_H

#include "direct/qr/factors.h"

/* `count` may be lowered after they are opened. */
typedef struct {
  const spg_factors *F;
  int64_t count;
  spg_array by_row, by_column, sums[2];
  spg_array coefficients; /* for the update */
} spg_qr_vectors;

spargel_status spg_open_qr_vectors(spg_arena *arena, const spg_factors *F, int64_t count,
                                   spg_qr_vectors *vectors);

static inline spg_array spg_by_row(const spg_qr_vectors *vectors, int64_t j) {
  int64_t rows = vectors->F->B.by_row.rows;
  return spg_array_slice(vectors->by_row, j * rows, rows);
}

static inline spg_array spg_by_column(const spg_qr_vectors *vectors, int64_t j) {
  int64_t cols = vectors->F->B.by_row.cols;
  return spg_array_slice(vectors->by_column, j * cols, cols);
}

/* by_row becomes Q or Q^H times itself. */
spargel_status spg_reflect(const spg_qr_vectors *vectors, bool adjoint);

/* by_column = R^-1 by_row, with zeros at the dependent columns. Spoils by_row. */
spargel_status spg_divide_by_r(const spg_qr_vectors *vectors);

/* by_row = R^-H by_column, with zeros in the rows that R lacks. Spoils by_column. */
spargel_status spg_divide_by_r_adjoint(const spg_qr_vectors *vectors);

#endif
