/* The steps of maps and merges, for the back ends whose buffers are addresses. Compiled as C for
 * the CPU and as device code for CUDA. */
#ifndef SPG_MAPS_STEPS_H
#define SPG_MAPS_STEPS_H

#include "backend/maps.h"
#include "backend/structure_steps.h"

/* ---- What the files of functions are written in, besides <math.h> ---- */

typedef double number;

#define ZERO 0.0
#define HALF 0.5
#define ONE 1.0
#define HALF_PI 0x1.921fb54442d18p0
#define LOG_OF_TWO 0x1.62e42fefa39efp-1
#define NOT_A_NUMBER ((double)NAN)

/* clang-format off */
SPG_INLINE number number_of(int n) { return n; }
SPG_INLINE int integer_of(number x) { return (int)x; }
SPG_INLINE number negated(number x) { return -x; }
SPG_INLINE number plus(number x, number y) { return x + y; }
SPG_INLINE number minus(number x, number y) { return x - y; }
SPG_INLINE number times(number x, number y) { return spg_rounded_product(x, y); }
SPG_INLINE number over(number x, number y) { return x / y; }
SPG_INLINE bool is_equal(number x, number y) { return x == y; }
SPG_INLINE bool is_less(number x, number y) { return x < y; }
SPG_INLINE bool is_at_most(number x, number y) { return x <= y; }
/* clang-format on */

/* For the exponent of a normal number. */
SPG_INLINE number power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  number power;
  memcpy(&power, &bits, sizeof power);
  return power;
}

/* As hypot, which is several times slower and is needed only if the squares leave the range. */
SPG_INLINE number length_of_parts(number x, number y) {
  number sum = times(x, x) + times(y, y);
  return sum > 0x1p-900 && sum < 0x1p900 ? sqrt(sum) : hypot(x, y);
}

/* A power of integers must be exact if it can be, which CUDA's pow does not promise. */
SPG_INLINE number raised_to(number x, number y) {
  if (y >= 0 && y <= 64 && y == trunc(y) && x == trunc(x)) {
    number product = 1, square = x;
    for (int n = (int)y; n > 0; n /= 2, square *= square)
      product *= n % 2 ? square : 1;
    if (fabs(product) < 0x1p53)
      return product;
  }
  return pow(x, y);
}

#include "backend/basic_functions.inc"
#include "backend/elementary_functions.inc"

/* ---- Arguments ---- */

/* Element `position` of the argument's values, which may be missing. */
SPG_INLINE spg_complex spg_argument_at(const spg_argument *argument, int64_t position) {
  if (position < 0)
    return spg_make_complex(0, 0);
  return spg_value_at(spg_data(argument->values), argument->values.type, position);
}

/* ---- Merges ---- */

/* A merge's value for the entries x of A and y of B. One that is missing must be given as zero. In
 * a sum it becomes -0, which leaves every other term as it is. */
SPG_INLINE double spg_merged_real(spargel_function function, bool is_weighted, double alpha,
                                  double beta, bool in_A, double x, bool in_B, double y) {
  if (is_weighted)
    return (in_A ? times(alpha, x) : -0.0) + (in_B ? times(beta, y) : -0.0);
  return basic_function(function, x, y);
}

SPG_INLINE spg_complex spg_merged_complex(spargel_function function, bool is_weighted,
                                          spg_complex alpha, spg_complex beta, bool in_A,
                                          spg_complex x, bool in_B, spg_complex y) {
  spg_complex missing = {-0.0, -0.0};
  if (is_weighted)
    return spg_complex_add(in_A ? spg_term_product(alpha, x) : missing,
                           in_B ? spg_term_product(beta, y) : missing);
  return basic_complex_function(function, x, y);
}

/* The same for any types, from the entries at positions i and j. A negative one is missing. */
SPG_INLINE spg_complex spg_merged_value(const spg_row_merge *merge, int64_t i, int64_t j) {
  spg_complex x = {0, 0}, y = {0, 0};
  spg_complex alpha = spg_coefficient_value(&merge->alpha);
  spg_complex beta = spg_coefficient_value(&merge->beta);
  if (i >= 0)
    x = spg_value_at(spg_data(merge->A.payload), merge->A.payload.type, i);
  if (j >= 0)
    y = spg_value_at(spg_data(merge->B.payload), merge->B.payload.type, j);
  if (!merge->is_complex)
    return as_complex(spg_merged_real(merge->function, merge->is_weighted, alpha.re, beta.re,
                                      i >= 0, x.re, j >= 0, y.re));
  return spg_merged_complex(merge->function, merge->is_weighted, alpha, beta, i >= 0, x, j >= 0, y);
}

#endif
