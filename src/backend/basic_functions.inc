/* The basic functions of spargel_function. This file and elementary_functions.inc are compiled as
 * C, as CUDA and as GLSL, so that every back end treats zeros, infinities and NaNs alike. A shader
 * keeps a double as its bits, so all arithmetic on a `number` is written as calls, which
 * maps_steps.h and shaders/doubles.glsl define. */
// NOLINTBEGIN(misc-use-anonymous-namespace): C and GLSL have no namespaces

SPG_INLINE number truth(bool holds) {
  return holds ? ONE : ZERO;
}

SPG_INLINE bool is_zero(number x) {
  return is_equal(x, ZERO);
}

SPG_INLINE number basic_function(spargel_function function, number x, number y) {
  switch (function) {
  case SPARGEL_FUNCTION_NEGATIVE:
    return negated(x);
  case SPARGEL_FUNCTION_IMAG:
    return ZERO;
  case SPARGEL_FUNCTION_ABS:
    return fabs(x);
  case SPARGEL_FUNCTION_SIGN:
    return isnan(x) ? x : is_zero(x) ? ZERO : copysign(ONE, x);
  case SPARGEL_FUNCTION_RINT:
    return rint(x);
  case SPARGEL_FUNCTION_FLOOR:
    return floor(x);
  case SPARGEL_FUNCTION_CEIL:
    return ceil(x);
  case SPARGEL_FUNCTION_TRUNC:
    return trunc(x);
  case SPARGEL_FUNCTION_ISNAN:
    return truth(isnan(x));
  case SPARGEL_FUNCTION_ISINF:
    return truth(isinf(x));
  case SPARGEL_FUNCTION_ADD:
    return plus(x, y);
  case SPARGEL_FUNCTION_SUBTRACT:
    return minus(x, y);
  case SPARGEL_FUNCTION_MULTIPLY:
    return times(x, y);
  case SPARGEL_FUNCTION_DIVIDE:
    return over(x, y);
  case SPARGEL_FUNCTION_MINIMUM:
    return is_less(x, y) || isnan(x) ? x : y;
  case SPARGEL_FUNCTION_MAXIMUM:
    return is_less(y, x) || isnan(x) ? x : y;
  case SPARGEL_FUNCTION_EQUAL:
    return truth(is_equal(x, y));
  case SPARGEL_FUNCTION_NOT_EQUAL:
    return truth(!is_equal(x, y));
  case SPARGEL_FUNCTION_LESS:
    return truth(is_less(x, y));
  case SPARGEL_FUNCTION_LESS_EQUAL:
    return truth(is_at_most(x, y));
  case SPARGEL_FUNCTION_GREATER:
    return truth(is_less(y, x));
  case SPARGEL_FUNCTION_GREATER_EQUAL:
    return truth(is_at_most(y, x));
  default:
    return x;
  }
}

SPG_INLINE spg_complex as_complex(number x) {
  return spg_make_complex(x, ZERO);
}

SPG_INLINE bool has_nan(spg_complex z) {
  return isnan(z.re) || isnan(z.im);
}

SPG_INLINE bool are_equal(spg_complex a, spg_complex b) {
  return is_equal(a.re, b.re) && is_equal(a.im, b.im);
}

SPG_INLINE bool precedes(spg_complex a, spg_complex b) {
  return is_equal(a.re, b.re) ? is_less(a.im, b.im)
                              : is_less(a.re, b.re) && !isnan(a.im) && !isnan(b.im);
}

/* The plain formulas give a zero part its sign, which chooses the side of a branch cut. Where they
 * give a NaN, a real operand only scales the other's parts. */

SPG_INLINE spg_complex complex_product(spg_complex a, spg_complex b) {
  spg_complex plain = spg_make_complex(minus(times(a.re, b.re), times(a.im, b.im)),
                                       plus(times(a.im, b.re), times(a.re, b.im)));
  return has_nan(plain) ? spg_term_product(a, b) : plain;
}

SPG_INLINE spg_complex complex_quotient(spg_complex a, spg_complex b) {
  if (!is_zero(b.im) || is_zero(b.re) || has_nan(a) || isinf(a.re) || isinf(a.im))
    return spg_term_quotient(a, b);
  number ratio = times(b.im, copysign(ONE, b.re));
  return spg_make_complex(over(plus(a.re, times(a.im, ratio)), b.re),
                          over(minus(a.im, times(a.re, ratio)), b.re));
}

/* The direction of a value with one infinite part is that part's. */
SPG_INLINE spg_complex complex_sign(spg_complex z) {
  if (isinf(z.re) ? !isinf(z.im) : isinf(z.im))
    return spg_make_complex(isinf(z.re) ? copysign(ONE, z.re) : ZERO,
                            isinf(z.im) ? copysign(ONE, z.im) : ZERO);
  /* The size itself could overflow, or be subnormal and so inexact. */
  number largest = is_less(fabs(z.re), fabs(z.im)) ? fabs(z.im) : fabs(z.re);
  number scale = power_of_two(is_less(largest, power_of_two(-900))  ? 200
                              : is_less(power_of_two(900), largest) ? -1
                                                                    : 0);
  number re = times(z.re, scale), im = times(z.im, scale), size = hypot(re, im);
  return is_zero(size) ? as_complex(ZERO) : spg_make_complex(over(re, size), over(im, size));
}

SPG_INLINE spg_complex basic_complex_function(spargel_function function, spg_complex x,
                                              spg_complex y) {
  switch (function) {
  case SPARGEL_FUNCTION_NEGATIVE:
    return spg_make_complex(negated(x.re), negated(x.im));
  case SPARGEL_FUNCTION_CONJUGATE:
    return spg_make_complex(x.re, negated(x.im));
  case SPARGEL_FUNCTION_REAL:
    return as_complex(x.re);
  case SPARGEL_FUNCTION_IMAG:
    return as_complex(x.im);
  case SPARGEL_FUNCTION_ABS:
    return as_complex(length_of_parts(x.re, x.im));
  case SPARGEL_FUNCTION_SIGN:
    return complex_sign(x);
  case SPARGEL_FUNCTION_RINT:
    return spg_make_complex(rint(x.re), rint(x.im));
  case SPARGEL_FUNCTION_ISNAN:
    return as_complex(truth(has_nan(x)));
  case SPARGEL_FUNCTION_ISINF:
    return as_complex(truth(isinf(x.re) || isinf(x.im)));
  case SPARGEL_FUNCTION_ADD:
    return spg_make_complex(plus(x.re, y.re), plus(x.im, y.im));
  case SPARGEL_FUNCTION_SUBTRACT:
    return spg_make_complex(minus(x.re, y.re), minus(x.im, y.im));
  case SPARGEL_FUNCTION_MULTIPLY:
    return complex_product(x, y);
  case SPARGEL_FUNCTION_DIVIDE:
    return complex_quotient(x, y);
  case SPARGEL_FUNCTION_MINIMUM:
    return has_nan(x) || precedes(x, y) || are_equal(x, y) ? x : y;
  case SPARGEL_FUNCTION_MAXIMUM:
    return has_nan(x) || precedes(y, x) || are_equal(x, y) ? x : y;
  case SPARGEL_FUNCTION_EQUAL:
    return as_complex(truth(are_equal(x, y)));
  case SPARGEL_FUNCTION_NOT_EQUAL:
    return as_complex(truth(!are_equal(x, y)));
  case SPARGEL_FUNCTION_LESS:
    return as_complex(truth(precedes(x, y)));
  case SPARGEL_FUNCTION_LESS_EQUAL:
    return as_complex(truth(precedes(x, y) || are_equal(x, y)));
  case SPARGEL_FUNCTION_GREATER:
    return as_complex(truth(precedes(y, x)));
  case SPARGEL_FUNCTION_GREATER_EQUAL:
    return as_complex(truth(precedes(y, x) || are_equal(x, y)));
  default:
    return x;
  }
}
// NOLINTEND(misc-use-anonymous-namespace)
