/* The congruence that turns a 2 x 2 pivot into two 1 x 1 pivots: see ldu_fronts.h. Compiled as C
 * and as CUDA. */
#ifndef SPG_LDU_PAIRS_H
#define SPG_LDU_PAIRS_H

#include "backend/values.h"

/* The pair's new row i is t[i][0] times its first row plus t[i][1] times its second. Its columns
 * change likewise, with the conjugates if the matrix is Hermitian. */
typedef struct {
  spg_complex t[2][2];
} spg_congruence;

SPG_INLINE double spg_squared_size(spg_complex z) {
  return z.re * z.re + z.im * z.im;
}

/* The first pivot becomes a + c + 2 t b, or its real part if the matrix is Hermitian. */
SPG_INLINE spg_complex spg_pair_multiplier(spg_complex sum, spg_complex b, bool hermitian) {
  if (!hermitian)
    return spg_make_complex(sum.re * b.re + sum.im * b.im < 0 ? -1 : 1, 0);
  if (fabs(b.re) >= fabs(b.im))
    return spg_make_complex((sum.re < 0) == (b.re < 0) ? 1 : -1, 0);
  return spg_make_complex(0, (sum.re < 0) == (b.im < 0) ? -1 : 1);
}

/* The pair's block has a and c on its diagonal, and b below it. */
SPG_INLINE spg_congruence spg_choose_congruence(spg_complex a, spg_complex b, spg_complex c,
                                                bool hermitian) {
  spg_complex one = {1, 0}, zero = {0, 0};
  spg_congruence same = {{{one, zero}, {zero, one}}}, swap = {{{zero, one}, {one, zero}}};
  double first = spg_squared_size(a), second = spg_squared_size(c), least = spg_squared_size(b) / 4;
  if (first >= second && first >= least)
    return same;
  if (second >= least)
    return swap;
  same.t[0][1] = spg_pair_multiplier(spg_make_complex(a.re + c.re, a.im + c.im), b, hermitian);
  return same;
}

#endif
