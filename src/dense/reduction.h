/* Reductions of lines of any length, on any back end. */
#ifndef SPG_DENSE_REDUCTION_H
#define SPG_DENSE_REDUCTION_H

#include "backend/primitives.h"
#include "backend/reduction.h"

/* Returns `count` lines that each have `length` values. */
static inline spg_segments spg_equal_lines(int64_t count, int64_t length) {
  return (spg_segments){.count = count, .longest = length, .total = count * length};
}

/* Checks that the argument `axis` is a spargel_axis. */
spargel_status spg_check_axis(spargel_axis axis);

/* Checks the arguments `reduction` and `options`, and starts `job` from them. A line has `extent`
 * elements, whether stored or not. */
spargel_status spg_begin_reduction(spargel_reduction reduction,
                                   const spargel_reduce_options *options, double extent,
                                   spg_reduction *job);

/* Returns the type that the job's results have in double precision, for values of this type. */
spargel_type spg_reduced_type(const spg_reduction *job, spargel_type type);

/* Runs a job, of which `segments` and `sources` need not be set. Does not wait. */
spargel_status spg_reduce(spg_arena *scratch, spg_reduction job);

/* Replaces the real values of each line with their softmax. Does not wait. */
spargel_status spg_softmax(spg_arena *scratch, spg_segments lines, spg_array values);

#endif
