// Numbers with 64 bits of digits and an exponent that never overflows, in integer arithmetic. Each
// operation cuts off its result, but eleven spare bits let a textbook formula give a double to
// within an ulp. Needs bits.glsl.

struct Wide { // digits * 2^(exponent - 63), where the top bit of the digits is set unless they are
              // 0
  bool negative;
  uint64_t digits;
  int exponent;
};

const Wide WIDE_ZERO = Wide(false, 0UL, -(1 << 20)), WIDE_ONE = Wide(false, SIGN, 0),
           WIDE_TWO = Wide(false, SIGN, 1), WIDE_HALF_PI = Wide(false, 0xc90fdaa22168c235UL, 0),
           WIDE_LOG_OF_TWO = Wide(false, 0xb17217f7d1cf79acUL, -1);

Wide normalized(bool negative, uint64_t digits, int exponent) {
  int up = 63 - top_bit(digits | 1);
  return Wide(negative, digits << up, digits == 0 ? WIDE_ZERO.exponent : exponent - up);
}

// An infinity becomes 2^1024.
Wide wide(uint64_t bits) {
  Scaled size = scaled(bits & ~SIGN, BINARY64);
  return normalized(bits >= SIGN, size.digits, size.exponent + 63);
}

Wide wide_integer(int n) {
  return normalized(n < 0, uint64_t(abs(n)), 63);
}

uint64_t to_double(Wide a) {
  return (a.negative ? SIGN : 0UL) |
         rounded(Scaled(shifted_down(a.digits, 2), a.exponent - 61), BINARY64);
}

Wide negated(Wide a) {
  return Wide(!a.negative, a.digits, a.exponent);
}

// a * 2^bits
Wide shifted(Wide a, int bits) {
  return Wide(a.negative, a.digits, a.exponent + bits);
}

bool is_smaller(Wide a, Wide b) {
  return a.exponent != b.exponent ? a.exponent < b.exponent : a.digits < b.digits;
}

Wide plus(Wide a, Wide b) {
  bool swap = is_smaller(a, b);
  Wide large = swap ? b : a, small = swap ? a : b;
  int gap = large.exponent - small.exponent;
  uint64_t aligned = gap > 63 ? 0UL : small.digits >> gap;
  uint64_t digits = a.negative == b.negative ? large.digits + aligned : large.digits - aligned;
  bool carries = a.negative == b.negative && digits < aligned;
  return normalized(large.negative, carries ? SIGN | digits >> 1 : digits,
                    large.exponent + int(carries));
}

Wide minus(Wide a, Wide b) {
  return plus(a, negated(b));
}

// The top half of the product.
uint64_t high_product(uint64_t a, uint64_t b) {
  const uint64_t LOW_HALF = 0xffffffffUL;
  uint64_t first = (a >> 32) * (b & LOW_HALF) + ((a & LOW_HALF) * (b & LOW_HALF) >> 32);
  uint64_t second = (a & LOW_HALF) * (b >> 32) + (first & LOW_HALF);
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

Wide times(Wide a, Wide b) {
  return normalized(a.negative != b.negative, high_product(a.digits, b.digits),
                    a.exponent + b.exponent + 1);
}

// By long division. A zero divisor gives a huge number.
Wide over(Wide a, Wide b) {
  uint64_t rest = a.digits >> 1, divisor = b.digits >> 1, digits = 0;
  [[dont_unroll]] for (int place = 0; place < 64; place++) {
    bool fits = rest >= divisor;
    rest = (fits ? rest - divisor : rest) << 1;
    digits = digits << 1 | (fits ? 1UL : 0UL);
  }
  return normalized(a.negative != b.negative, digits, a.exponent - b.exponent);
}

// For the small divisors of a series.
Wide over_integer(Wide a, int n) {
  return normalized(a.negative, a.digits / uint64_t(n), a.exponent);
}

// Its 61 bits come one by one, and a lower bit remembers a remainder: so it rounds correctly.
Wide root_of(Wide a) {
  uint64_t digits = (a.exponent & 1) == 1 ? a.digits : a.digits >> 1, root = 0, rest = 0;
  [[dont_unroll]] for (int place = 0; place < 61; place++, digits <<= 2) {
    rest = rest << 2 | digits >> 62;
    bool fits = rest > root << 2;
    rest -= fits ? root << 2 | 1 : 0UL;
    root = root << 1 | (fits ? 1UL : 0UL);
  }
  return normalized(false, root << 3 | (rest != 0 ? 1UL : 0UL), a.exponent >> 1);
}

// e^x, or e^x - 1. It takes a multiple of log 2 off x, in two parts so that the first is exact.
Wide exponential(Wide x, bool minus_one) {
  const Wide LOG2_OF_E = Wide(false, 0xb8aa3b295c17f0bcUL, 0);
  const Wide HEAD = Wide(false, 0xb17217f7d1cf0000UL, -1),
             TAIL = Wide(false, 0xf35793c7673007e6UL, -50);
  x = x.exponent > 11 ? Wide(x.negative, SIGN, 12) : x;
  Wide ratio = times(x, LOG2_OF_E), series = WIDE_ONE;
  int size = ratio.exponent < -1 ? 0 : int(((ratio.digits >> (62 - ratio.exponent)) + 1) >> 1);
  int k = x.negative ? -size : size;
  Wide rest = minus(minus(x, times(wide_integer(k), HEAD)), times(wide_integer(k), TAIL));
  [[dont_unroll]] for (int n = 17; n >= 2; n--)
    series = plus(WIDE_ONE, over_integer(times(rest, series), n));
  series = times(rest, series);
  Wide whole = shifted(plus(WIDE_ONE, series), k);
  return !minus_one ? whole : k == 0 ? series : minus(whole, WIDE_ONE);
}

// The inverse tangent, or the hyperbolic one, of a z that is at most 1/2 in size.
Wide inverse_tangent(Wide z, bool hyperbolic) {
  Wide square = times(z, z), series = WIDE_ZERO;
  square.negative = !hyperbolic;
  [[dont_unroll]] for (int n = hyperbolic ? 27 : 63; n >= 1; n -= 2)
    series = plus(over_integer(WIDE_ONE, n), times(square, series));
  return times(z, series);
}

// log(x), where `excess` is x - 1. x is first scaled to lie between 3/4 and 3/2.
Wide logarithm(Wide x, Wide excess) {
  int k = x.exponent + int(x.digits >> 62 == 3);
  x = shifted(x, -k);
  Wide z = over(k == 0 ? excess : minus(x, WIDE_ONE), plus(x, WIDE_ONE));
  return plus(times(wide_integer(k), WIDE_LOG_OF_TWO), shifted(inverse_tangent(z, true), 1));
}

Wide log_of_one_plus(Wide x) {
  return logarithm(plus(WIDE_ONE, x), x);
}

// The angle of the point (x, y), where neither is negative.
Wide angle_of(Wide y, Wide x) {
  bool is_steep = is_smaller(x, y);
  Wide small = is_steep ? x : y, large = is_steep ? y : x;
  bool turns = small.digits != 0 && is_smaller(large, shifted(small, 1));
  Wide z = over(turns ? minus(small, large) : small, turns ? plus(small, large) : large);
  Wide angle = plus(turns ? shifted(WIDE_HALF_PI, -1) : WIDE_ZERO,
                    inverse_tangent(small.digits == 0 ? WIDE_ZERO : z, false));
  return is_steep ? minus(WIDE_HALF_PI, angle) : angle;
}

// 64 bits of 2 / pi. Its first bit after the point is number 64.
uint64_t bits_of_two_over_pi(int first) {
  const uint64_t WORDS[20] = uint64_t[](
      0UL, 0xa2f9836e4e441529UL, 0xfc2757d1f534ddc0UL, 0xdb6295993c439041UL, 0xfe5163abdebbc561UL,
      0xb7246e3a424dd2e0UL, 0x06492eea09d1921cUL, 0xfe1deb1cb129a73eUL, 0xe88235f52ebb4484UL,
      0xe99c7026b45f7e41UL, 0x3991d639835339f4UL, 0x9c845f8bbdf9283bUL, 0x1ff897ffde05980fUL,
      0xef2f118b5a0a6d1fUL, 0x6d367ecf27cb09b7UL, 0x4f463f669e5fea2dUL, 0x7527bac7ebe5f17bUL,
      0x3d0739f78a5292eaUL, 0x6bfb5fb11f8d5d08UL, 0x56033046fc7b6babUL);
  return WORDS[first / 64] << first % 64 | WORDS[first / 64 + 1] >> 1 >> (63 - first % 64);
}

// A finite double's size, less the nearest multiple of pi / 2; `quadrant` is that multiple modulo
// 4. This is Payne and Hanek's method: the product with 2 / pi, from its twos down.
Wide reduced_angle(uint64_t bits, out int quadrant) {
  Scaled x = scaled(bits & ~SIGN, BINARY64);
  quadrant = 0;
  if (x.exponent < -53)
    return wide(bits & ~SIGN);
  uint64_t first = bits_of_two_over_pi(x.exponent + 62),
           second = bits_of_two_over_pi(x.exponent + 126);
  uint64_t carried = high_product(x.digits, bits_of_two_over_pi(x.exponent + 190));
  uint64_t low = x.digits * second + carried;
  uint64_t high = x.digits * first + high_product(x.digits, second) + (low < carried ? 1UL : 0UL);
  quadrant = int((high + (1UL << 61)) >> 62);
  high -= uint64_t(quadrant) << 62;
  bool negative = high >= SIGN;
  Wide fraction = plus(normalized(negative, negative ? ~high : high, 1),
                       normalized(negative, negative ? ~low : low, -63));
  return times(fraction, WIDE_HALF_PI);
}

// sin(angle + quadrant * pi / 2), for a reduced angle.
Wide sine_in(int quadrant, Wide angle) {
  bool is_cosine = (quadrant & 1) == 1;
  Wide square = times(angle, angle), series = WIDE_ONE;
  [[dont_unroll]] for (int n = is_cosine ? 19 : 20; n >= 1; n -= 2)
    series = minus(WIDE_ONE, over_integer(times(square, series), n * (n + 1)));
  series = is_cosine ? series : times(angle, series);
  return (quadrant & 2) == 2 ? negated(series) : series;
}
