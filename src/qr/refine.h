/* Products and refined solves on the outer side, in double precision and in B's own order. They are
 * with op(B) / 2^spg_exponent_of(F), whose entries are as near 1 as one factor can bring them. */
#ifndef SPG_QR_REFINE_H
#define SPG_QR_REFINE_H

#include "qr/factors.h"

enum { SPG_QR_MOST_COLUMNS = 32 };

static inline int spg_exponent_of(const spg_factors *F) {
  return F->copy.axes[0].exponent + F->copy.axes[1].exponent;
}

static inline int64_t spg_equation_count(const spg_factors *F, bool adjoint) {
  return adjoint ? F->B.by_row.cols : F->B.by_row.rows;
}

/* Vector j of those that lie end to end. */
static inline spg_array spg_nth_vector(spg_array all, int64_t length, int64_t j) {
  return spg_array_slice(all, j * length, length);
}

/* y = op(B) x. `spare` is as long as x and y together. */
spargel_status spg_multiply_by_b(const spg_factors *F, bool adjoint, spg_array x, spg_array spare,
                                 spg_array y);

/* Solves for `count` vectors, at most SPG_QR_MOST_COLUMNS, and counts each one's refinements. */
spargel_status spg_solve_refined(const spg_factors *F, bool adjoint, int64_t count, spg_array b,
                                 spg_array x, int64_t *refinements);

#endif
