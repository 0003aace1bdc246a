// Arithmetic and the functions of <math.h> for the bits of a double, on any device. Those that IEEE
// 754 rounds correctly are rounded correctly here. Needs bits.glsl.
#include "wide.glsl"

const uint64_t ZERO = 0UL, HALF = ONE - (1UL << 52), NOT_A_NUMBER = INFINITE | QUIET,
               HALF_PI = 0x3ff921fb54442d18UL, LOG_OF_TWO = 0x3fe62e42fefa39efUL;

// clang-format off
uint64_t number_of(int n) { return from_integer(n); }
int integer_of(uint64_t x) { return to_integer(x); }
uint64_t power_of_two(int exponent) { return uint64_t(exponent + 1023) << 52; }
uint64_t negated(uint64_t x) { return x ^ SIGN; }
uint64_t fabs(uint64_t x) { return x & ~SIGN; }
uint64_t copysign(uint64_t x, uint64_t y) { return x & ~SIGN | y & SIGN; }
uint64_t plus(uint64_t x, uint64_t y) { return sum_of(x, y); }
uint64_t minus(uint64_t x, uint64_t y) { return sum_of(x, y ^ SIGN); }
uint64_t times(uint64_t x, uint64_t y) { return product_of(x, y); }
uint64_t over(uint64_t x, uint64_t y) { return quotient_of(x, y); }
bool isnan(uint64_t x) { return fabs(x) > INFINITE; }
bool isinf(uint64_t x) { return fabs(x) == INFINITE; }
bool are_ordered(uint64_t x, uint64_t y) { return max(fabs(x), fabs(y)) <= INFINITE; }
bool is_equal(uint64_t x, uint64_t y) { return are_ordered(x, y) && image_of(x) == image_of(y); }
bool is_less(uint64_t x, uint64_t y) { return are_ordered(x, y) && image_of(x) < image_of(y); }
bool is_at_most(uint64_t x, uint64_t y) { return are_ordered(x, y) && image_of(x) <= image_of(y); }
// clang-format on

uint64_t trunc(uint64_t x) {
  int exponent = int(fabs(x) >> 52) - 1023;
  return exponent < 0 ? x & SIGN : x & (~0UL << max(52 - exponent, 0));
}

uint64_t floor(uint64_t x) {
  return is_less(x, trunc(x)) ? minus(trunc(x), ONE) : trunc(x);
}

uint64_t ceil(uint64_t x) {
  return negated(floor(negated(x)));
}

uint64_t rint(uint64_t x) {
  uint64_t whole = power_of_two(52);
  return fabs(x) >= whole ? x : copysign(minus(plus(fabs(x), whole), whole), x);
}

uint64_t hypot(uint64_t x, uint64_t y) {
  return isinf(x) || isinf(y) ? INFINITE : length_of(x, y);
}

uint64_t fmod(uint64_t x, uint64_t y) {
  if (fabs(x) >= INFINITE || isnan(y) || fabs(y) == 0)
    return NOT_A_NUMBER;
  if (fabs(x) < fabs(y))
    return x;
  Wide a = wide(x), b = wide(y);
  uint64_t rest = a.digits >> 1, divisor = b.digits >> 1;
  [[dont_unroll]] for (int place = a.exponent; place >= b.exponent; place--)
    rest = (rest >= divisor ? rest - divisor : rest) << 1;
  return to_double(normalized(a.negative, rest, b.exponent));
}

uint64_t sqrt(uint64_t x) {
  return fabs(x) == 0 || x == INFINITE ? x
         : x > INFINITE                ? NOT_A_NUMBER
                                       : to_double(root_of(wide(x)));
}

// The value of an odd function at x, from its value at |x|.
uint64_t odd(uint64_t x, Wide value) {
  return isnan(x) ? x : to_double(value) ^ (x & SIGN);
}

uint64_t exp(uint64_t x) {
  return isnan(x) ? x : to_double(exponential(wide(x), false));
}

uint64_t expm1(uint64_t x) {
  return isnan(x) || fabs(x) == 0 ? x : to_double(exponential(wide(x), true));
}

uint64_t log(uint64_t x) {
  if (fabs(x) == 0 || x >= INFINITE)
    return fabs(x) == 0 ? SIGN | INFINITE : x == INFINITE ? x : NOT_A_NUMBER;
  return x == ONE ? ZERO : to_double(logarithm(wide(x), minus(wide(x), WIDE_ONE)));
}

uint64_t log1p(uint64_t x) {
  if (fabs(x) == 0 || x == INFINITE)
    return x;
  if (!is_less(negated(ONE), x))
    return x == negated(ONE) ? SIGN | INFINITE : NOT_A_NUMBER;
  return to_double(log_of_one_plus(wide(x)));
}

uint64_t sin(uint64_t x) {
  int quadrant;
  Wide angle = reduced_angle(min(fabs(x), INFINITE - 1), quadrant);
  return isinf(x) ? NOT_A_NUMBER : odd(x, sine_in(quadrant, angle));
}

uint64_t cos(uint64_t x) {
  int quadrant;
  Wide angle = reduced_angle(min(fabs(x), INFINITE - 1), quadrant);
  return fabs(x) >= INFINITE ? NOT_A_NUMBER : to_double(sine_in(quadrant + 1, angle));
}

uint64_t tan(uint64_t x) {
  int quadrant;
  Wide angle = reduced_angle(min(fabs(x), INFINITE - 1), quadrant);
  return isinf(x) ? NOT_A_NUMBER
                  : odd(x, over(sine_in(quadrant, angle), sine_in(quadrant + 1, angle)));
}

// An infinity lies further from every finite number than 2^1024 does.
Wide far_if_infinite(uint64_t x) {
  return shifted(wide(fabs(x)), isinf(x) ? 1 << 12 : 0);
}

uint64_t atan2(uint64_t y, uint64_t x) {
  Wide angle = angle_of(far_if_infinite(y), far_if_infinite(x));
  return isnan(x) ? x : odd(y, x >= SIGN ? minus(shifted(WIDE_HALF_PI, 1), angle) : angle);
}

uint64_t asin(uint64_t x) {
  Wide a = wide(fabs(x)), cosine = root_of(times(minus(WIDE_ONE, a), plus(WIDE_ONE, a)));
  return fabs(x) > ONE ? NOT_A_NUMBER : odd(x, angle_of(a, cosine));
}

uint64_t sinh(uint64_t x) {
  Wide excess = exponential(wide(fabs(x)), true);
  return odd(x, shifted(plus(excess, over(excess, plus(excess, WIDE_ONE))), -1));
}

uint64_t cosh(uint64_t x) {
  Wide power = exponential(wide(x), false);
  return isnan(x) ? x : to_double(shifted(plus(power, over(WIDE_ONE, power)), -1));
}

uint64_t tanh(uint64_t x) {
  Wide excess = exponential(shifted(wide(fabs(x)), 1), true);
  return odd(x, over(excess, plus(excess, WIDE_TWO)));
}

uint64_t asinh(uint64_t x) {
  Wide a = wide(fabs(x)), square = times(a, a);
  Wide excess = plus(a, over(square, plus(WIDE_ONE, root_of(plus(WIDE_ONE, square)))));
  return isinf(x) ? x : odd(x, log_of_one_plus(excess));
}

uint64_t atanh(uint64_t x) {
  if (fabs(x) >= ONE)
    return fabs(x) == ONE ? copysign(INFINITE, x) : NOT_A_NUMBER;
  Wide a = wide(fabs(x));
  return odd(x, shifted(log_of_one_plus(over(shifted(a, 1), minus(WIDE_ONE, a))), -1));
}

// |x|^y for a finite x that is not zero. Repeated squaring is exact if it can be.
Wide power_of_size(Wide x, uint64_t y) {
  if (y != trunc(y) || fabs(y) > power_of_two(11))
    return exponential(times(wide(y), logarithm(x, minus(x, WIDE_ONE))), false);
  Wide product = WIDE_ONE;
  [[dont_unroll]] for (int n = integer_of(fabs(y)); n > 0; n /= 2, x = times(x, x))
    product = n % 2 == 1 ? times(product, x) : product;
  return y >= SIGN ? over(WIDE_ONE, product) : product;
}

// As pow.
uint64_t raised_to(uint64_t x, uint64_t y) {
  bool is_whole = y == trunc(y), is_odd = is_whole && times(y, HALF) != trunc(times(y, HALF));
  uint64_t sign = is_odd ? x & SIGN : 0UL;
  if (fabs(y) == 0 || x == ONE)
    return ONE;
  if (!are_ordered(x, y) || (!is_whole && is_less(x, ZERO) && !isinf(x)))
    return NOT_A_NUMBER;
  if (fabs(x) == 0 || isinf(x))
    return sign | (isinf(x) == (y < SIGN) ? INFINITE : ZERO);
  return sign | (fabs(x) == ONE ? ONE : to_double(power_of_size(wide(fabs(x)), y)));
}
