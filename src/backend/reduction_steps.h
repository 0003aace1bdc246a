/* The arithmetic of reductions. Compiled as C for the CPU and as device code for CUDA, and followed
 * by shaders/reduce.comp. Each function takes the fold apart from the job, so that a kernel can
 * make it a constant. */
#ifndef SPG_REDUCTION_STEPS_H
#define SPG_REDUCTION_STEPS_H

#include "backend/reduction.h"
#include "backend/values.h"

/* What has been accumulated so far:
 *   a sum or a dot   x + iy
 *   a 2-norm         the squares of medium, large and small values, summed apart (Blue's method)
 *   an extreme       x + iy, and its position z, which is -1 while there is none
 *   a softmax        the greatest value x, and the sum y of exp(value - x) */
typedef struct {
  double x, y, z;
} spg_partial;

/* Values beyond the first of these, or below its inverse, are scaled by the second for squaring. */
#define SPG_LARGE_VALUE 0x1p300
#define SPG_SQUARING_SCALE 0x1p600

SPG_INLINE spg_partial spg_make_partial(double x, double y, double z) {
  spg_partial partial = {x, y, z};
  return partial;
}

/* Returns whether the job reads values in f32 alone or in f64 alone, which have kernels of their
 * own. */
static inline bool spg_has_usual_values(const spg_reduction *job) {
  spargel_type type = job->values.type;
  return !job->sources.buffer && (type == SPARGEL_F32 || type == SPARGEL_F64) &&
         (job->fold != SPG_FOLD_DOT || job->others.type == type);
}

SPG_INLINE spg_range spg_segment_range(const spg_segments *segments, int64_t j) {
  const void *starts = spg_data(segments->starts);
  spg_range range = {j * segments->longest, (j + 1) * segments->longest};
  range.end = range.end < segments->total ? range.end : segments->total;
  if (starts) {
    range.first = spg_index_at(starts, segments->starts.type, j) - segments->base;
    range.end = spg_index_at(starts, segments->starts.type, j + 1) - segments->base;
  }
  return range;
}

SPG_INLINE spg_partial spg_empty_partial(spg_fold fold) {
  return spg_make_partial(fold == SPG_FOLD_SOFTMAX ? -(double)INFINITY : 0, 0,
                          spg_is_extreme(fold) ? -1 : 0);
}

SPG_INLINE double spg_modulus(spg_complex value) {
  return value.im == 0 ? fabs(value.re) : hypot(value.re, value.im);
}

SPG_INLINE spg_partial spg_square_of(spg_complex value) {
  double size = value.im == 0 ? fabs(value.re) : fmax(fabs(value.re), fabs(value.im));
  bool large = size > SPG_LARGE_VALUE, small = size < 1 / SPG_LARGE_VALUE;
  double scale = large ? 1 / SPG_SQUARING_SCALE : small ? SPG_SQUARING_SCALE : 1;
  double re = value.re * scale, im = value.im * scale;
  double square = value.im == 0 ? re * re : re * re + im * im;
  return spg_make_partial(large || small ? 0 : square, large ? square : 0, small ? square : 0);
}

/* Returns conj(a) * b. A real operand only scales the other, so that an infinity breeds no NaN. */
SPG_INLINE spg_partial spg_dot_of(spg_complex a, spg_complex b) {
  return spg_make_partial(a.im == 0 || b.im == 0 ? a.re * b.re : a.re * b.re + a.im * b.im,
                          (b.im == 0 ? 0 : a.re * b.im) - (a.im == 0 ? 0 : a.im * b.re), 0);
}

/* Returns the partial result of one value alone. Only a dot uses `other`. */
SPG_INLINE spg_partial spg_partial_of(spg_fold fold, spg_complex value, spg_complex other,
                                      int64_t position) {
  switch (fold) {
  case SPG_FOLD_SUM:
    return spg_make_partial(value.re, value.im, 0);
  case SPG_FOLD_DOT:
    return spg_dot_of(value, other);
  case SPG_FOLD_COUNT:
    return spg_make_partial(value.re != 0 || value.im != 0, 0, 0);
  case SPG_FOLD_NORM_1:
    return spg_make_partial(spg_modulus(value), 0, 0);
  case SPG_FOLD_NORM_2:
    return spg_square_of(value);
  case SPG_FOLD_EXTREME:
    return spg_make_partial(value.re, value.im, (double)position);
  case SPG_FOLD_EXTREME_ABS:
    return spg_make_partial(spg_modulus(value), 0, (double)position);
  default:
    return spg_make_partial(value.re, value.re < (double)INFINITY ? 1 : (double)NAN, 0);
  }
}

/* Returns the partial result of the job's element k. `type` is that of its values if they are the
 * usual ones, and otherwise the default. */
SPG_INLINE spg_partial spg_element_of(spg_fold fold, spargel_type type, const spg_reduction *job,
                                      int64_t k) {
  if (!type && job->sources.buffer)
    return ((const spg_partial *)spg_data(job->sources))[k];
  spg_complex value = spg_value_at(spg_data(job->values), type ? type : job->values.type, k);
  spg_complex other = fold == SPG_FOLD_DOT
                          ? spg_value_at(spg_data(job->others), type ? type : job->others.type, k)
                          : value;
  return spg_partial_of(fold, value, other, k);
}

/* Returns whether a is to be chosen rather than b. */
SPG_INLINE bool spg_prevails(const spg_reduction *job, spg_partial a, spg_partial b) {
  bool a_is_nan = isnan(a.x) || isnan(a.y), b_is_nan = isnan(b.x) || isnan(b.y);
  if (a.z < 0 || b.z < 0)
    return b.z < 0;
  if (a_is_nan != b_is_nan)
    return a_is_nan != job->skips_nan;
  if (a_is_nan || (a.x == b.x && a.y == b.y))
    return a.z < b.z;
  return (a.x != b.x ? a.x > b.x : a.y > b.y) != job->least;
}

/* The order of a and b does not matter. */
SPG_INLINE spg_partial spg_merge_partials(spg_fold fold, const spg_reduction *job, spg_partial a,
                                          spg_partial b) {
  if (spg_is_extreme(fold))
    return spg_prevails(job, a, b) ? a : b;
  if (fold != SPG_FOLD_SOFTMAX)
    return spg_make_partial(a.x + b.x, a.y + b.y, a.z + b.z);
  spg_partial high = a.x > b.x ? a : b, low = a.x > b.x ? b : a;
  return spg_make_partial(high.x, high.y + (a.x == b.x ? low.y : low.y * exp(low.x - high.x)), 0);
}

/* A sum that is scaled down twice vanishes only if it is negligible. */
SPG_INLINE double spg_norm_of(spg_partial squares) {
  const double down = 1 / SPG_SQUARING_SCALE;
  if (squares.y != 0)
    return sqrt(squares.y + squares.x * down * down) * SPG_SQUARING_SCALE;
  return squares.x != 0 ? sqrt(squares.x + squares.z * down * down) : sqrt(squares.z) * down;
}

SPG_INLINE double spg_stored_in_line(const spg_reduction *job, int64_t line) {
  spg_range range = spg_segment_range(&job->lines, line);
  return (double)(range.end - range.first);
}

/* Writes what the job asks for, given all that segment j has accumulated. */
SPG_INLINE void spg_finish_segment(spg_fold fold, const spg_reduction *job, int64_t j,
                                   spg_partial total) {
  if (job->partials.buffer) {
    ((spg_partial *)spg_data(job->partials))[j] = total;
    return;
  }
  if (fold == SPG_FOLD_NORM_2) {
    total = spg_make_partial(spg_norm_of(total), 0, 0);
  } else if (fold == SPG_FOLD_SUM && job->averages) {
    double count = job->extent > 0 ? job->extent : spg_stored_in_line(job, j);
    total = spg_make_partial(total.x / count, total.y / count, 0);
  } else if (spg_is_extreme(fold)) {
    spg_partial zero = {0, 0, (double)INFINITY}; /* it loses a tie with a stored zero */
    if (spg_stored_in_line(job, j) < job->extent && spg_prevails(job, zero, total))
      total = spg_make_partial(0, 0, -1);
    if (job->positions.buffer)
      spg_set_index(spg_data(job->positions), job->positions.type, j, (int64_t)total.z);
  }
  spg_set_value(spg_data(job->results), job->results.type, j, spg_make_complex(total.x, total.y));
}

/* Returns the partial result of the line in which segment j lies. */
SPG_INLINE spg_partial spg_owner_of(spg_array partials, spg_array owners, int64_t j) {
  int64_t line = owners.buffer ? spg_index_at(spg_data(owners), owners.type, j) : j;
  return ((const spg_partial *)spg_data(partials))[line];
}

SPG_INLINE void spg_normalize_value(spg_array values, int64_t k, spg_partial line) {
  void *data = spg_data(values);
  spg_set_part(data, values.type, k, exp(spg_part_at(data, values.type, k) - line.x) / line.y);
}

#endif
