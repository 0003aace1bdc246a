// A function of values (spg_value_function). A thread owns an element. Bound by the arithmetic on
// bits. The shader that includes this defines value_of.
#define ARGUMENTS                                                                                  \
  uint count, to_kind, segments;        /* of y, or 0 if it has no offsets */                      \
  uint kinds[2], places[2], scalars[8]; // a kind of 0 stands for the scalar given here
#include "common.glsl"
#include "kind.glsl"

#include "doubles.glsl"
#include "terms.glsl"

layout(constant_id = 3) const int FUNCTION = 0;
layout(constant_id = 4) const bool IS_COMPLEX = false;

// Where an argument's element k is.
const uint AT_K = 0, AT_POSITION = 1, AT_SEGMENT = 2, AT_ZERO = 3;

// The output may be one of the arguments.
ARRAY(0, writeonly, uint, 4, to_words);
ARRAY(1, writeonly, uint16_t, 2, to_halves);
ARRAY(2, readonly, uint, 4, x_words);
ARRAY(3, readonly, uint, 4, y_words);
ARRAY(4, INPUT, int, 4, x_indices); // positions or offsets
ARRAY(5, INPUT, int, 4, y_indices);

uint word_at(uint slot, uint i) {
  return slot == x_words_slot ? x_words_data[i] : y_words_data[i];
}

#include "element.glsl"
#include "write.glsl"

// ---- What the files of functions are written in, besides doubles.glsl ----

#define SPG_INLINE
#define number uint64_t
#define spargel_function int
#define length_of_parts hypot

const int SPARGEL_FUNCTION_NEGATIVE = 1, SPARGEL_FUNCTION_CONJUGATE = 2, SPARGEL_FUNCTION_REAL = 3,
          SPARGEL_FUNCTION_IMAG = 4, SPARGEL_FUNCTION_ABS = 5, SPARGEL_FUNCTION_SIGN = 6,
          SPARGEL_FUNCTION_RINT = 7, SPARGEL_FUNCTION_FLOOR = 8, SPARGEL_FUNCTION_CEIL = 9,
          SPARGEL_FUNCTION_TRUNC = 10, SPARGEL_FUNCTION_SQRT = 11, SPARGEL_FUNCTION_EXP = 12,
          SPARGEL_FUNCTION_EXPM1 = 13, SPARGEL_FUNCTION_LOG = 14, SPARGEL_FUNCTION_LOG1P = 15,
          SPARGEL_FUNCTION_SIN = 16, SPARGEL_FUNCTION_TAN = 17, SPARGEL_FUNCTION_ARCSIN = 18,
          SPARGEL_FUNCTION_ARCTAN = 19, SPARGEL_FUNCTION_SINH = 20, SPARGEL_FUNCTION_TANH = 21,
          SPARGEL_FUNCTION_ARCSINH = 22, SPARGEL_FUNCTION_ARCTANH = 23, SPARGEL_FUNCTION_ISNAN = 24,
          SPARGEL_FUNCTION_ISINF = 25, SPARGEL_FUNCTION_ADD = 26, SPARGEL_FUNCTION_SUBTRACT = 27,
          SPARGEL_FUNCTION_MULTIPLY = 28, SPARGEL_FUNCTION_DIVIDE = 29,
          SPARGEL_FUNCTION_FLOOR_DIVIDE = 30, SPARGEL_FUNCTION_REMAINDER = 31,
          SPARGEL_FUNCTION_POWER = 32, SPARGEL_FUNCTION_MINIMUM = 33, SPARGEL_FUNCTION_MAXIMUM = 34,
          SPARGEL_FUNCTION_EQUAL = 35, SPARGEL_FUNCTION_NOT_EQUAL = 36, SPARGEL_FUNCTION_LESS = 37,
          SPARGEL_FUNCTION_LESS_EQUAL = 38, SPARGEL_FUNCTION_GREATER = 39,
          SPARGEL_FUNCTION_GREATER_EQUAL = 40, SPARGEL_FUNCTION_WRAP_SIGNED = 41;

struct spg_complex {
  uint64_t re, im;
};

// clang-format off
spg_complex spg_make_complex(uint64_t re, uint64_t im) { return spg_complex(re, im); }
spg_complex from_parts(u64vec2 z) { return spg_complex(z.x, z.y); }
u64vec2 parts_of(spg_complex z) { return u64vec2(z.re, z.im); }
// clang-format on

spg_complex spg_term_product(spg_complex a, spg_complex b) {
  return from_parts(times(parts_of(a), parts_of(b)));
}

spg_complex spg_term_quotient(spg_complex a, spg_complex b) {
  return from_parts(over(parts_of(a), parts_of(b)));
}

#include "../../basic_functions.inc"

// ---- The kernel ----

spg_complex value_of(spg_complex x, spg_complex y);

int position_of(uint argument, int k) {
  uint place = given.places[argument];
  if (place == AT_POSITION)
    return argument == 0 ? AT(x_indices, k) : AT(y_indices, k);
  int segment = 0;
  if (place == AT_SEGMENT)
    BISECT(segment, int(given.segments), AT(y_indices, middle + 1) <= k);
  return place == AT_K ? k : segment;
}

uint64_t given_part(uint i) {
  return packUint2x32(uvec2(given.scalars[2 * i], given.scalars[2 * i + 1]));
}

spg_complex argument_at(uint argument, int k) {
  if (given.kinds[argument] == 0)
    return spg_complex(given_part(2 * argument), given_part(2 * argument + 1));
  int position = position_of(argument, k);
  return from_parts(position < 0
                        ? u64vec2(0)
                        : element(x_words_slot + argument, given.kinds[argument], position));
}

void main() {
  uint k = GROUP * THREADS + THREAD;
  if (k >= given.count)
    return;
  spg_complex value = value_of(argument_at(0, int(k)), argument_at(1, int(k)));
  [[dont_unroll]] for (uint part = 0, parts = part_count(given.to_kind); part < parts; part++)
    write_part(given.to_kind, k * parts + part,
               narrowed(part == 0 ? value.re : value.im, given.to_kind));
}
