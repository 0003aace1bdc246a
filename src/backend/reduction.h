/* Reductions of consecutive values, in double precision. Algorithms call them through
 * dense/reduction.h, which cuts long segments into pieces. */
#ifndef SPG_BACKEND_REDUCTION_H
#define SPG_BACKEND_REDUCTION_H

#include "backend/operands.h"

/* What a reduction accumulates. shaders/reduce.comp repeats these numbers. */
typedef enum {
  SPG_FOLD_SUM,
  SPG_FOLD_DOT,
  SPG_FOLD_COUNT,
  SPG_FOLD_NORM_1,
  SPG_FOLD_NORM_2,
  SPG_FOLD_EXTREME,
  SPG_FOLD_EXTREME_ABS,
  SPG_FOLD_SOFTMAX /* it has only partial results, which `normalize` reads */
} spg_fold;

SPG_INLINE bool spg_is_extreme(spg_fold fold) {
  return fold == SPG_FOLD_EXTREME || fold == SPG_FOLD_EXTREME_ABS;
}

/* A partial result is this many elements of an f64 array, which only its back end can read. */
enum { SPG_PARTIAL_WORDS = 3 };

/* A GPU gives a segment at most a warp, so a longer one would leave the rest of it waiting. */
enum { SPG_GPU_PIECE = 256 };

/* `count` segments that follow each other, with `total` elements in all. Segment j begins at
 * starts[j] - base, or without `starts` at j * longest. */
typedef struct {
  spg_array starts;
  int base;
  int64_t count, longest, total;
} spg_segments;

typedef struct {
  spg_fold fold;
  bool least, skips_nan; /* for an extreme */
  bool averages;         /* a sum is divided by the number of elements */

  /* Each line gives a result. It has `extent` elements, of which those that are not stored are
   * zeros; or if that is 0, only the stored ones. */
  spg_segments lines;
  double extent;

  /* A launch reduces `segments`: of `sources`, the partial results of an earlier launch, if those
   * are present; and otherwise of `values`, which a dot multiplies by `others`. */
  spg_segments segments;
  spg_array values, others, sources;

  /* If `partials` is present, it gets each segment's partial result. Otherwise the segments are the
   * lines, and `results` gets their results. `positions` may be present for an extreme, and gets
   * its place in `values`, or -1 if it is not stored. */
  spg_array partials, results, positions;
} spg_reduction;

/* Returns the base-2 logarithm of the lanes that share a segment on a GPU: enough that each lane
 * has a few elements of a typical segment, and at most 64 of the longest. */
static inline int spg_lane_bits(const spg_segments *segments, int most_lanes) {
  int64_t lanes = spg_max(spg_divide_up(segments->total, 6 * segments->count),
                          spg_divide_up(segments->longest, 64));
  return spg_bits_for(spg_min(lanes, most_lanes));
}

/* Returns the length of the longest segment that the kernels should get, out of `total` values. */
typedef int64_t spg_piece_length_fn(const spargel_context *context, int64_t total);
/* The segments and the device alone fix the order of each sum. */
typedef spargel_status spg_reduce_fn(spargel_context *context, const spg_reduction *job);
/* Replaces the real `values` of segment j with their softmax. `partials` holds SPG_FOLD_SOFTMAX of
 * each line, and segment j lies in line owners[j], or without `owners` is line j. */
typedef spargel_status spg_normalize_fn(spargel_context *context, const spg_segments *segments,
                                        spg_array owners, spg_array partials, spg_array values);

/* These two are optional. Each writes ascending positions to the start of `list`, which has room
 * for all the values, and sets `count` to their number. Both wait.
 *
 * The first lists the k most extreme values of each of the job's lines: NaNs come first, and of
 * equal values the earlier. `workspace` has an i64 for each value. */
typedef spargel_status spg_list_extremes_fn(spargel_context *context, const spg_reduction *job,
                                            int64_t k, spg_array workspace, spg_array list,
                                            int64_t *count);
typedef spargel_status spg_list_nonzeros_fn(spargel_context *context, spg_array values,
                                            spg_array list, int64_t *count);

typedef struct spg_reduction_ops {
  spg_piece_length_fn *piece_length; /* NULL for SPG_GPU_PIECE */
  spg_reduce_fn *reduce;
  spg_normalize_fn *normalize;
  spg_list_extremes_fn *list_extremes;
  spg_list_nonzeros_fn *list_nonzeros;
} spg_reduction_ops;

#endif
