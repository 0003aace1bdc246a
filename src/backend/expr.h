/* Index maps: integer expressions in a position i, which the structure primitives evaluate for
 * every i of a range. They let an algorithm be written once, with no kernel of its own:
 *
 *   ex_sub(ex_load(offsets, ex_plus(ex_index(), 1)), ex_at(offsets))     the length of row i
 *
 * An expression is a short program for a stack machine. Arithmetic is 64-bit and wraps. Every part
 * is evaluated for every i, so a load outside its array is allowed, and gives 0.
 */
#ifndef SPG_EXPR_H
#define SPG_EXPR_H

#include "core/array.h"

enum { SPG_EXPR_STEPS = 56, SPG_EXPR_ARRAYS = 8, SPG_EXPR_DEPTH = 5 };

typedef enum {
  /* These push a value. */
  SPG_EX_INDEX,    /* i + the step's constant */
  SPG_EX_CONSTANT, /* the step's constant */
  /* These replace a position with what the step's array holds there. */
  SPG_EX_LOAD,
  SPG_EX_REAL,
  SPG_EX_IMAG,
  SPG_EX_MAGNITUDE,
  /* These combine two values. The second may be the step's constant. */
  SPG_EX_ADD,
  SPG_EX_SUB,
  SPG_EX_MUL,
  SPG_EX_DIV,
  SPG_EX_MOD,
  SPG_EX_SHL,
  SPG_EX_SHR,
  SPG_EX_AND,
  SPG_EX_OR,
  SPG_EX_XOR,
  SPG_EX_MIN,
  SPG_EX_MAX,
  SPG_EX_LESS,
  SPG_EX_EQUAL,
  SPG_EX_DIFFER,
  /* These combine three. */
  SPG_EX_WHERE,
  SPG_EX_SEARCH
} spg_expr_op;

typedef struct {
  int64_t constant;
  uint8_t op;     /* an spg_expr_op */
  uint8_t array;  /* which of the expression's arrays */
  bool immediate; /* the second operand is `constant`, not on the stack */
} spg_expr_step;

typedef struct {
  spg_expr_step steps[SPG_EXPR_STEPS];
  spg_array arrays[SPG_EXPR_ARRAYS];
  int step_count, array_count;
  int depth; /* of the stack; above SPG_EXPR_DEPTH if the expression outgrew any limit */
} spg_expr;

spg_expr spg_expr_leaf(spg_expr_op op, int64_t constant);
spg_expr spg_expr_lookup(spg_expr_op op, spg_array array, spg_expr position);
spg_expr spg_expr_binary(spg_expr_op op, spg_expr a, spg_expr b);
spg_expr spg_expr_ternary(spg_expr_op op, spg_array array, spg_expr a, spg_expr b, spg_expr c);

/* The "image" of a double is an integer with the same order, sign and zero, so that expressions
 * can compare values. Those of infinities and NaNs are SPG_IMAGE_INFINITY or more in size. */
#define SPG_IMAGE_INFINITY (INT64_C(0x7ff) << 52)

/* Of the positive double with this image: the power of two at or below it, but at least -1023. */
static inline int spg_image_exponent(int64_t image) {
  return (int)(image >> 52) - 1023;
}

/* clang-format off */
static inline spg_expr ex_index(void) { return spg_expr_leaf(SPG_EX_INDEX, 0); }
static inline spg_expr ex_const(int64_t c) { return spg_expr_leaf(SPG_EX_CONSTANT, c); }

/* An element of an index array: at a position, or at i. */
static inline spg_expr ex_load(spg_array a, spg_expr p) { return spg_expr_lookup(SPG_EX_LOAD, a, p); }
static inline spg_expr ex_at(spg_array a) { return ex_load(a, ex_index()); }

/* The image of the real part, or of the absolute value, of an element of a value array. */
static inline spg_expr ex_real(spg_array a, spg_expr p) { return spg_expr_lookup(SPG_EX_REAL, a, p); }
static inline spg_expr ex_magnitude(spg_array a, spg_expr p) { return spg_expr_lookup(SPG_EX_MAGNITUDE, a, p); }

static inline spg_expr ex_add(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_ADD, a, b); }
static inline spg_expr ex_sub(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_SUB, a, b); }
static inline spg_expr ex_mul(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_MUL, a, b); }
static inline spg_expr ex_and(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_AND, a, b); }
static inline spg_expr ex_or(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_OR, a, b); }
static inline spg_expr ex_xor(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_XOR, a, b); }
static inline spg_expr ex_min(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_MIN, a, b); }
static inline spg_expr ex_max(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_MAX, a, b); }

/* Comparisons give 0 or 1. */
static inline spg_expr ex_less(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_LESS, a, b); }
static inline spg_expr ex_equal(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_EQUAL, a, b); }
static inline spg_expr ex_differ(spg_expr a, spg_expr b) { return spg_expr_binary(SPG_EX_DIFFER, a, b); }

/* With a constant. Division truncates, and its divisor must be positive. */
static inline spg_expr ex_plus(spg_expr a, int64_t c) { return ex_add(a, ex_const(c)); }
static inline spg_expr ex_times(spg_expr a, int64_t c) { return ex_mul(a, ex_const(c)); }
static inline spg_expr ex_div(spg_expr a, int64_t c) { return spg_expr_binary(SPG_EX_DIV, a, ex_const(c)); }
static inline spg_expr ex_mod(spg_expr a, int64_t c) { return spg_expr_binary(SPG_EX_MOD, a, ex_const(c)); }
static inline spg_expr ex_shl(spg_expr a, int bits) { return spg_expr_binary(SPG_EX_SHL, a, ex_const(bits)); }
static inline spg_expr ex_shr(spg_expr a, int bits) { return spg_expr_binary(SPG_EX_SHR, a, ex_const(bits)); }
static inline spg_expr ex_low_bits(spg_expr a, int bits) { return ex_and(a, ex_const((INT64_C(1) << bits) - 1)); }
static inline spg_expr ex_below(spg_expr a, int64_t c) { return ex_less(a, ex_const(c)); }
static inline spg_expr ex_not(spg_expr a) { return ex_equal(a, ex_const(0)); }
static inline spg_expr ex_above(spg_expr a, int64_t c) { return ex_not(ex_below(a, c + 1)); }
/* clang-format on */

/* The image of a positive double over 2^bits. Where that would be subnormal, it is too small. */
static inline spg_expr ex_image_scaled_down(spg_expr image, int bits) {
  return ex_plus(image, -((int64_t)bits << 52));
}

/* What the expression gives at i + shift. */
static inline spg_expr ex_shifted(spg_expr expr, int64_t shift) {
  for (int i = 0; i < expr.step_count; i++)
    if (expr.steps[i].op == SPG_EX_INDEX)
      expr.steps[i].constant += shift;
  return expr;
}

/* a / b, where a b below 1 counts as 1. */
static inline spg_expr ex_quotient(spg_expr a, spg_expr b) {
  return spg_expr_binary(SPG_EX_DIV, a, ex_max(b, ex_const(1)));
}

/* The element of an index array at i + shift. */
static inline spg_expr ex_near(spg_array array, int64_t shift) {
  return ex_load(array, ex_plus(ex_index(), shift));
}

static inline spg_expr ex_differs_from_previous(spg_array array) {
  return ex_differ(ex_at(array), ex_near(array, -1));
}

/* offsets[i + 1] - offsets[i] */
static inline spg_expr ex_length(spg_array offsets) {
  return ex_sub(ex_near(offsets, 1), ex_at(offsets));
}

/* positions[p], or p itself if the array is absent. */
static inline spg_expr ex_through(spg_array positions, spg_expr p) {
  return spg_array_present(positions) ? ex_load(positions, p) : p;
}

static inline spg_expr ex_where(spg_expr condition, spg_expr then, spg_expr otherwise) {
  spg_array none = {NULL, 0, 0, SPARGEL_TYPE_DEFAULT};
  return spg_expr_ternary(SPG_EX_WHERE, none, condition, then, otherwise);
}

/* The first position from `first` up to `last` where the sorted array holds `key` or more; `last`
 * if there is none. */
static inline spg_expr ex_search_within(spg_array sorted, spg_expr key, spg_expr first,
                                        spg_expr last) {
  return spg_expr_ternary(SPG_EX_SEARCH, sorted, key, first, last);
}

static inline spg_expr ex_search(spg_array sorted, spg_expr key) {
  return ex_search_within(sorted, key, ex_const(0), ex_const(sorted.count));
}

/* The segment s with offsets[s] <= position < offsets[s + 1]. */
static inline spg_expr ex_segment(spg_array offsets, spg_expr position) {
  return ex_plus(ex_search(offsets, ex_plus(position, 1)), -1);
}

#endif
