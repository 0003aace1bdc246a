/* Solutions of least norm from factors that lack full rank. */
#ifndef SPG_QR_LEAST_NORM_H
#define SPG_QR_LEAST_NORM_H

#include "qr/refine.h"

/* As spg_solve_refined with B^H, but for any b. `a_norm` is scaled as the products are. */
spargel_status spg_solve_least_norm(const spg_factors *F, double a_norm, int64_t count, spg_array b,
                                    spg_array x, int64_t *refinements);

#endif
