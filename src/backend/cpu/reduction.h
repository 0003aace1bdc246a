/* What the CPU's reductions share. */
#ifndef SPG_CPU_REDUCTION_H
#define SPG_CPU_REDUCTION_H

#include "backend/cpu/kernels.h"
#include "backend/reduction_steps.h"

/* Vector loops over a range of values, for f32 and f64 only. */
typedef struct spg_cpu_reduction_kernels {
  double (*sum)(const void *values, spg_range range);
  int64_t (*count)(const void *values, spg_range range); /* of those that are not zero */
  /* Requires 32 values or more, and returns NaN if any is one. The sign of a zero is not defined.
   */
  double (*extreme)(const void *values, spg_range range, bool absolute, bool least);
} spg_cpu_reduction_kernels;

/* Returns the whole segments that a part takes. */
static inline spg_range spg_cpu_share_of(const spg_segments *segments, int parts, int part) {
  return (spg_range){
      spg_cpu_first_line(segments->starts, segments->base, segments->count, parts, part),
      spg_cpu_first_line(segments->starts, segments->base, segments->count, parts, part + 1)};
}

spg_list_extremes_fn spg_cpu_list_extremes;
spg_list_nonzeros_fn spg_cpu_list_nonzeros;

#endif
