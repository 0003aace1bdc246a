/* The functions that are not basic; basic_functions.inc says how they are written. The complex ones
 * follow Kahan's "Branch Cuts for Complex Elementary Functions", and treat zeros, infinities and
 * NaNs as annex G of the C standard does. */
// NOLINTBEGIN(misc-use-anonymous-namespace): C and GLSL have no namespaces

SPG_INLINE bool is_finite(number x) {
  return !isnan(x) && !isinf(x);
}

SPG_INLINE number halved(number x) {
  return times(x, HALF);
}

SPG_INLINE number doubled(number x) {
  return plus(x, x);
}

SPG_INLINE number squared(number x) {
  return times(x, x);
}

/* Both come from the exact remainder of fmod, so that they agree with each other. */
SPG_INLINE number floored_division(number x, number y, bool gives_remainder) {
  number rest = fmod(x, y);
  bool overshoots = !is_zero(rest) && is_less(rest, ZERO) != is_less(y, ZERO);
  if (gives_remainder)
    return is_zero(rest) ? copysign(ZERO, y) : overshoots ? plus(rest, y) : rest;
  number ratio = over(x, y), quotient = minus(over(minus(x, rest), y), truth(overshoots));
  number below = floor(quotient);
  if (is_zero(y) || is_zero(quotient))
    return is_zero(y) ? ratio : copysign(ZERO, ratio);
  return plus(below, truth(is_less(HALF, minus(quotient, below))));
}

/* Adding a zero also takes the sign off a negative zero, which no integer has. */
SPG_INLINE number wrapped(number x, number modulus, bool is_signed) {
  number whole = is_finite(x) ? trunc(x) : ZERO;
  number rest = is_less(fabs(whole), modulus) ? whole : fmod(whole, modulus);
  number least = is_signed ? negated(halved(modulus)) : ZERO;
  return plus(rest, is_less(rest, least)                     ? modulus
                    : is_at_most(plus(least, modulus), rest) ? negated(modulus)
                                                             : ZERO);
}

SPG_INLINE number elementary_function(spargel_function function, number x, number y) {
  switch (function) {
  case SPARGEL_FUNCTION_SQRT:
    return sqrt(x);
  case SPARGEL_FUNCTION_EXP:
    return exp(x);
  case SPARGEL_FUNCTION_EXPM1:
    return expm1(x);
  case SPARGEL_FUNCTION_LOG:
    return log(x);
  case SPARGEL_FUNCTION_LOG1P:
    return log1p(x);
  case SPARGEL_FUNCTION_SIN:
    return sin(x);
  case SPARGEL_FUNCTION_TAN:
    return tan(x);
  case SPARGEL_FUNCTION_ARCSIN:
    return asin(x);
  case SPARGEL_FUNCTION_ARCTAN:
    return atan2(x, ONE);
  case SPARGEL_FUNCTION_SINH:
    return sinh(x);
  case SPARGEL_FUNCTION_TANH:
    return tanh(x);
  case SPARGEL_FUNCTION_ARCSINH:
    return asinh(x);
  case SPARGEL_FUNCTION_ARCTANH:
    return atanh(x);
  case SPARGEL_FUNCTION_FLOOR_DIVIDE:
  case SPARGEL_FUNCTION_REMAINDER:
    return floored_division(x, y, function == SPARGEL_FUNCTION_REMAINDER);
  case SPARGEL_FUNCTION_POWER:
    return raised_to(x, y);
  default:
    return wrapped(x, y, function == SPARGEL_FUNCTION_WRAP_SIGNED);
  }
}

/* ---- Complex values ---- */

SPG_INLINE bool has_part_above(spg_complex z, int exponent) {
  return is_less(power_of_two(exponent), fabs(z.re)) || is_less(power_of_two(exponent), fabs(z.im));
}

/* An even power of two that keeps the size of z from overflowing or being subnormal. */
SPG_INLINE int safe_exponent(spg_complex z) {
  return has_part_above(z, 1000) ? -4 : has_part_above(z, -900) ? 0 : 200;
}

SPG_INLINE spg_complex complex_sqrt(spg_complex z) {
  if (isinf(z.im))
    return spg_make_complex(fabs(z.im), z.im);
  if (is_zero(z.re) && is_zero(z.im))
    return spg_make_complex(ZERO, z.im);
  int exponent = safe_exponent(z);
  number x = times(fabs(z.re), power_of_two(exponent)), y = times(z.im, power_of_two(exponent));
  number large = times(sqrt(halved(plus(x, hypot(x, y)))), power_of_two(-exponent / 2));
  number small = over(z.im, doubled(large));
  return is_less(z.re, ZERO) ? spg_make_complex(fabs(small), copysign(large, z.im))
                             : spg_make_complex(large, small);
}

/* (cos y, sin y) * scale * e^x. Three steps keep e^x from overflowing where a product does not. */
SPG_INLINE spg_complex rotated_exp(number x, number y, number scale) {
  bool is_large = is_less(power_of_two(9), x) && !isinf(x);
  number step = is_large ? exp(power_of_two(9)) : ONE;
  number rest = times(exp(is_large ? minus(x, power_of_two(10)) : x), scale);
  return spg_make_complex(times(times(times(cos(y), step), rest), step),
                          is_zero(y) ? y : times(times(times(sin(y), step), rest), step));
}

SPG_INLINE spg_complex complex_exp(spg_complex z) {
  if (isinf(z.re) && !is_finite(z.im))
    return is_less(z.re, ZERO) ? spg_make_complex(ZERO, copysign(ZERO, z.im))
                               : spg_make_complex(z.re, NOT_A_NUMBER);
  return rotated_exp(z.re, z.im, ONE);
}

SPG_INLINE spg_complex complex_expm1(spg_complex z) {
  number versine = doubled(squared(sin(halved(z.im))));
  return spg_make_complex(minus(times(expm1(z.re), cos(z.im)), versine),
                          times(exp(z.re), sin(z.im)));
}

SPG_INLINE number log_of_size(spg_complex z) {
  int exponent = safe_exponent(z);
  number scale = power_of_two(exponent);
  return minus(log(hypot(times(z.re, scale), times(z.im, scale))),
               times(number_of(exponent), LOG_OF_TWO));
}

/* log(z), where `excess` is z.re - 1. Near 1 that has digits which the size of z would lose. */
SPG_INLINE spg_complex complex_log(spg_complex z, number excess) {
  bool is_near_one = is_less(fabs(excess), HALF) && is_less(fabs(z.im), HALF);
  number re = is_near_one ? halved(log1p(plus(times(excess, plus(z.re, ONE)), squared(z.im))))
                          : log_of_size(z);
  return spg_make_complex(re, atan2(z.im, z.re));
}

SPG_INLINE spg_complex complex_sinh(spg_complex z) {
  if (!is_finite(z.im))
    return spg_make_complex(is_zero(z.re) ? z.re
                            : isinf(z.re) ? fabs(z.re)
                                          : NOT_A_NUMBER,
                            NOT_A_NUMBER);
  if (!is_less(power_of_two(9), fabs(z.re)))
    return spg_make_complex(times(sinh(z.re), cos(z.im)),
                            is_zero(z.im) ? z.im : times(cosh(z.re), sin(z.im)));
  spg_complex w = rotated_exp(fabs(z.re), z.im, HALF);
  return spg_make_complex(is_less(z.re, ZERO) ? negated(w.re) : w.re, w.im);
}

SPG_INLINE spg_complex complex_tanh(spg_complex z) {
  if (!is_finite(z.im))
    return isinf(z.re) ? spg_make_complex(copysign(ONE, z.re), copysign(ZERO, z.im))
                       : spg_make_complex(is_zero(z.re) ? z.re : NOT_A_NUMBER, NOT_A_NUMBER);
  number t = tan(z.im), beta = plus(ONE, squared(t));
  if (is_less(power_of_two(5), fabs(z.re))) {
    number decay = doubled(exp(negated(fabs(z.re))));
    return spg_make_complex(copysign(ONE, z.re), times(times(over(t, beta), decay), decay));
  }
  number s = sinh(z.re), below = plus(ONE, times(beta, squared(s)));
  return spg_make_complex(over(times(times(beta, sqrt(plus(ONE, squared(s)))), s), below),
                          is_zero(z.im) ? z.im : over(t, below));
}

SPG_INLINE spg_complex complex_arcsin(spg_complex z) {
  if (has_nan(z) || has_part_above(z, 30))
    return spg_make_complex(is_zero(z.re) ? z.re : atan2(z.re, fabs(z.im)),
                            copysign(plus(log_of_size(z), LOG_OF_TWO), z.im));
  spg_complex a = complex_sqrt(spg_make_complex(minus(ONE, z.re), negated(z.im)));
  spg_complex b = complex_sqrt(spg_make_complex(plus(ONE, z.re), z.im));
  return spg_make_complex(atan2(z.re, minus(times(a.re, b.re), times(a.im, b.im))),
                          asinh(minus(times(a.re, b.im), times(a.im, b.re))));
}

SPG_INLINE spg_complex complex_arctanh(spg_complex z) {
  number x = fabs(z.re), y = fabs(z.im), gap = minus(ONE, x), re, im;
  if (isinf(x) || isinf(y) || (is_zero(x) && isnan(y))) {
    re = ZERO;
    im = isnan(y) ? y : HALF_PI;
  } else if (has_part_above(z, 500)) {
    number size = hypot(halved(x), halved(y));
    re = over(halved(halved(over(x, size))), size);
    im = has_nan(z) ? size : HALF_PI;
  } else if (is_zero(gap) && is_less(y, power_of_two(-500))) {
    re = halved(minus(LOG_OF_TWO, log(y)));
    im = is_zero(y) ? y : halved(HALF_PI);
  } else {
    re = halved(halved(log1p(over(doubled(doubled(x)), plus(squared(gap), squared(y))))));
    im = halved(atan2(doubled(y), minus(times(gap, plus(ONE, x)), squared(y))));
  }
  return spg_make_complex(copysign(re, z.re), copysign(im, z.im));
}

/* Small whole powers come from repeated squaring, which is exact if it can be. */
SPG_INLINE spg_complex complex_power(spg_complex z, spg_complex power) {
  if (are_equal(power, as_complex(ZERO)))
    return as_complex(ONE);
  if (are_equal(z, as_complex(ZERO)))
    return is_less(ZERO, power.re) ? as_complex(ZERO)
                                   : spg_make_complex(NOT_A_NUMBER, NOT_A_NUMBER);
  if (!are_equal(power, as_complex(trunc(power.re))) || !is_less(fabs(power.re), number_of(100)))
    return complex_exp(spg_term_product(power, complex_log(z, minus(z.re, ONE))));
  spg_complex product = z;
  bool has_begun = false;
  for (int n = integer_of(fabs(power.re)); n > 0; n /= 2) {
    if (n % 2 == 1)
      product = has_begun ? complex_product(product, z) : z;
    has_begun = has_begun || n % 2 == 1;
    z = complex_product(z, z);
  }
  return is_less(power.re, ZERO) ? complex_quotient(as_complex(ONE), product) : product;
}

/* Each of these functions is odd and commutes with conjugation. So exchanging the parts of both the
 * argument and the value turns a hyperbolic function into its circular one, and the reverse. */
SPG_INLINE spg_complex exchanged_if(bool exchanges, spg_complex z) {
  return exchanges ? spg_make_complex(z.im, z.re) : z;
}

SPG_INLINE spg_complex elementary_complex_function(spargel_function function, spg_complex x,
                                                   spg_complex y) {
  bool exchanges = function == SPARGEL_FUNCTION_SIN || function == SPARGEL_FUNCTION_TAN ||
                   function == SPARGEL_FUNCTION_ARCSINH || function == SPARGEL_FUNCTION_ARCTAN;
  bool adds_one = function == SPARGEL_FUNCTION_LOG1P;
  spg_complex z = exchanged_if(exchanges, x);
  switch (function) {
  case SPARGEL_FUNCTION_SQRT:
    return complex_sqrt(z);
  case SPARGEL_FUNCTION_EXP:
    return complex_exp(z);
  case SPARGEL_FUNCTION_EXPM1:
    return complex_expm1(z);
  case SPARGEL_FUNCTION_LOG:
  case SPARGEL_FUNCTION_LOG1P:
    return complex_log(spg_make_complex(adds_one ? plus(z.re, ONE) : z.re, z.im),
                       adds_one ? z.re : minus(z.re, ONE));
  case SPARGEL_FUNCTION_SIN:
  case SPARGEL_FUNCTION_SINH:
    return exchanged_if(exchanges, complex_sinh(z));
  case SPARGEL_FUNCTION_TAN:
  case SPARGEL_FUNCTION_TANH:
    return exchanged_if(exchanges, complex_tanh(z));
  case SPARGEL_FUNCTION_ARCSIN:
  case SPARGEL_FUNCTION_ARCSINH:
    return exchanged_if(exchanges, complex_arcsin(z));
  case SPARGEL_FUNCTION_ARCTAN:
  case SPARGEL_FUNCTION_ARCTANH:
    return exchanged_if(exchanges, complex_arctanh(z));
  default:
    return complex_power(z, y);
  }
}
// NOLINTEND(misc-use-anonymous-namespace)
