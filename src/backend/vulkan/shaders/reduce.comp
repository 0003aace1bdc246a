#version 450
#extension GL_GOOGLE_include_directive : require
// Reduces segments (spg_reduction), as backend/reduction_steps.h does. A group of lanes owns a
// segment. Doubles are held as their bits, so every device has them. Bound by that arithmetic.
#define ARGUMENTS                                                                                  \
  uint lane_bits, segments[5], lines[5];                                                           \
  uint kinds[2], to_kind, flags, extent[2];
#include "common.glsl"
#include "kind.glsl"

#include "doubles.glsl"
#include "segments.glsl"

const uint SUM = 0, DOT = 1, NONZEROS = 2, NORM_1 = 3, NORM_2 = 4, EXTREME = 5, EXTREME_ABS = 6,
           SOFTMAX = 7;
layout(constant_id = 3) const uint FOLD = SUM;

const uint LEAST = 1, SKIPS_NAN = 2, AVERAGES = 4, HAS_SOURCES = 8, HAS_PARTIALS = 16,
           HAS_POSITIONS = 32;

ARRAY(1, INPUT, int, 4, line_starts);
ARRAY(2, readonly, uint, 4, values);
ARRAY(3, readonly, uint, 4, others);
ARRAY(4, INPUT, uint64_t, 8, sources);
ARRAY(5, OUTPUT, uint64_t, 8, partials);
ARRAY(6, writeonly, uint, 4, to_words);
ARRAY(7, writeonly, uint16_t, 2, to_halves);
ARRAY(8, OUTPUT, int, 4, positions);

#include "write.glsl"

// A partial result is as spg_partial, but the position of an extreme is an integer.
const uint64_t NOWHERE = ~0UL, NOT_STORED = 1UL << 32;
const uint64_t LARGE_VALUE = ONE + (300UL << 52), SMALL_VALUE = ONE - (300UL << 52);
const uint64_t SCALE_UP = ONE + (600UL << 52), SCALE_DOWN = ONE - (600UL << 52);

bool has(uint flag) {
  return (given.flags & flag) != 0;
}

bool is_extreme() {
  return FOLD == EXTREME || FOLD == EXTREME_ABS;
}

uint word_at(uint slot, uint i) {
  return slot == values_slot ? values_data[i] : others_data[i];
}

#include "element.glsl"

u64vec3 square_of(u64vec2 value) {
  uint64_t size = max(value.x & ~SIGN, value.y & ~SIGN), square = 0;
  bool large = size > LARGE_VALUE, small = size < SMALL_VALUE;
  [[dont_unroll]] for (uint part = 0; part < part_count(given.kinds[0]); part++) {
    uint64_t near_one = part == 0 ? value.x : value.y;
    if (large || small)
      near_one = product_of(near_one, large ? SCALE_DOWN : SCALE_UP);
    square = sum_of(square, product_of(near_one, near_one));
  }
  return u64vec3(large || small ? 0UL : square, large ? square : 0UL, small ? square : 0UL);
}

// conj(a) * b, from the products of the parts, but for imaginary ones that are zero.
u64vec3 dot_of(u64vec2 a, u64vec2 b) {
  u64vec2 sum = u64vec2(0);
  [[dont_unroll]] for (uint i = 0; i < ((a.y & ~SIGN) == 0 ? 1 : 2); i++) [[dont_unroll]]
    for (uint j = 0; j < ((b.y & ~SIGN) == 0 ? 1 : 2); j++)
      sum[i ^ j] = sum_of(sum[i ^ j], product_of(a[i], b[j]) ^ (i > j ? SIGN : 0UL));
  return u64vec3(sum, 0);
}

u64vec3 partial_at(uint k) {
  if (has(HAS_SOURCES))
    return u64vec3(AT(sources, 3 * k), AT(sources, 3 * k + 1), AT(sources, 3 * k + 2));
  u64vec2 value = element(values_slot, given.kinds[0], k);
  if (FOLD == DOT)
    return dot_of(value, element(others_slot, given.kinds[1], k));
  if (FOLD == NONZEROS)
    return u64vec3(((value.x | value.y) & ~SIGN) != 0 ? ONE : 0UL, 0, 0);
  if (FOLD == NORM_2)
    return square_of(value);
  if (FOLD == SOFTMAX)
    return u64vec3(value.x, is_less(value.x, INFINITE) ? ONE : NOT_A_NUMBER, 0);
  if (FOLD == NORM_1 || FOLD == EXTREME_ABS)
    value = u64vec2(hypot(value.x, value.y), 0);
  return u64vec3(value, is_extreme() ? k : 0);
}

bool prevails(u64vec3 a, u64vec3 b) {
  bool a_is_nan = !are_ordered(a.x, a.y), b_is_nan = !are_ordered(b.x, b.y);
  i64vec2 p = i64vec2(image_of(a.x), image_of(a.y)), q = i64vec2(image_of(b.x), image_of(b.y));
  if (a.z == NOWHERE || b.z == NOWHERE)
    return b.z == NOWHERE;
  if (a_is_nan != b_is_nan)
    return a_is_nan != has(SKIPS_NAN);
  if (a_is_nan || p == q)
    return a.z < b.z;
  return (p.x != q.x ? p.x > q.x : p.y > q.y) != has(LEAST);
}

u64vec3 merged(u64vec3 a, u64vec3 b) {
  if (is_extreme())
    return prevails(a, b) ? a : b;
  if (FOLD == SOFTMAX) {
    bool a_is_higher = image_of(a.x) > image_of(b.x);
    u64vec3 high = a_is_higher ? a : b, low = a_is_higher ? b : a;
    if (a.x != b.x && low.y != 0)
      low.y = product_of(low.y, exp(sum_of(low.x, high.x ^ SIGN)));
    return u64vec3(high.x, sum_of(high.y, low.y), 0);
  }
  [[dont_unroll]] for (uint word = 0; word < (FOLD == NORM_2 ? 3 : 2); word++)
    if (b[word] != 0)
      a[word] = sum_of(a[word], b[word]);
  return a;
}

uint64_t norm_of(u64vec3 squares) {
  uint64_t scale = squares.y != 0 ? SCALE_UP : squares.x != 0 ? ONE : SCALE_DOWN;
  u64vec2 sums = squares.y != 0 ? squares.yx : squares.x != 0 ? squares.xz : squares.zx;
  uint64_t lesser = product_of(product_of(sums.y, SCALE_DOWN), SCALE_DOWN);
  return product_of(sqrt(sum_of(sums.x, lesser)), scale);
}

uint64_t stored_in_line(uint line) {
  return from_integer(given.lines[HAS_STARTS] != 0
                          ? AT(line_starts, line + 1) - AT(line_starts, line)
                          : int(given.lines[LONGEST]));
}

void finish(uint line, u64vec3 total) {
  uint64_t extent = packUint2x32(uvec2(given.extent[0], given.extent[1]));
  if (FOLD == NORM_2)
    total = u64vec3(norm_of(total), 0, 0);
  if (is_extreme() && stored_in_line(line) < extent && prevails(u64vec3(0, 0, NOT_STORED), total))
    total = u64vec3(0, 0, NOWHERE);
  if (is_extreme() && has(HAS_POSITIONS))
    AT(positions, line) = int(uint(total.z));
  [[dont_unroll]] for (uint part = 0, parts = part_count(given.to_kind); part < parts; part++) {
    uint64_t value = part == 0 ? total.x : total.y;
    if (FOLD == SUM && has(AVERAGES))
      value = quotient_of(value, extent != 0 ? extent : stored_in_line(line));
    write_part(given.to_kind, line * parts + part, narrowed(value, given.to_kind));
  }
}

uint64_t from_lane(uint64_t bits, uint distance) {
  return packUint2x32(subgroupShuffleXor(unpackUint2x32(bits), distance));
}

void main() {
  Share own = own_share();
  u64vec3 total = u64vec3(FOLD == SOFTMAX ? SIGN | INFINITE : 0UL, 0, is_extreme() ? NOWHERE : 0UL);
  [[dont_unroll]] for (uint k = own.first; k < own.end; k += own.step)
    total = merged(total, partial_at(k));
  [[dont_unroll]] for (uint distance = own.step / 2; distance > 0; distance /= 2)
    total = merged(total, u64vec3(from_lane(total.x, distance), from_lane(total.y, distance),
                                  from_lane(total.z, distance)));
  if (own.leads && has(HAS_PARTIALS)) [[unroll]]
    for (uint word = 0; word < 3; word++)
      AT(partials, 3 * own.segment + word) = total[word];
  else if (own.leads && FOLD != SOFTMAX)
    finish(own.segment, total);
}
