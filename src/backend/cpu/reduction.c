/* Reductions. Each thread takes whole segments, with an equal share of their values. */
#include "backend/cpu/reduction.h"

/* Runs of this many values are accumulated in turn, and then the runs pairwise. */
enum { RUN = 128, DEEPEST = 64 };

/* A segment of this many values repays the call of a vector loop. Such a loop has 16 sums, so its
 * runs can be longer with as many terms in each. */
enum { LONG_SEGMENT = 64, RUN_IN_LANES = 1024 };

/* Only a segment that is more than a thread's share needs to be cut. */
static int64_t piece_length(const spargel_context *context, int64_t total) {
  int parts = spg_cpu_parts(context, total);
  return spg_max(parts == 1 ? total : total / parts / 4, SPG_CPU_GRAIN);
}

SPG_INLINE double compared_at(spg_fold fold, spargel_type type, const spg_reduction *job,
                              int64_t k) {
  double value = spg_part_at(spg_data(job->values), type, k);
  return fold == SPG_FOLD_EXTREME_ABS ? fabs(value) : value;
}

/* Returns the partial result of a range whose extreme is `best`. Only its position and the sign of
 * a zero depend on which of equal values is chosen. */
SPG_INLINE spg_partial locate(spg_fold fold, spargel_type type, const spg_reduction *job,
                              int64_t first, double best) {
  bool needs_first = job->positions.buffer || best == 0;
  while (needs_first && compared_at(fold, type, job, first) != best)
    first++;
  return spg_make_partial(needs_first ? compared_at(fold, type, job, first) : best, 0,
                          (double)first);
}

/* Finds the extreme of a run of real values, without a branch on any of them. It gives up, and
 * returns false, if they include a NaN. */
SPG_INLINE bool find_extreme(spg_fold fold, spargel_type type, const spg_reduction *job,
                             int64_t first, int64_t end, spg_partial *found) {
  double sign = job->least ? -1 : 1, best = -INFINITY;
  bool has_nan = false;
  for (int64_t k = first; k < end; k++) {
    double value = sign * compared_at(fold, type, job, k);
    best = best > value ? best : value;
    has_nan |= isnan(value);
  }
  if (has_nan || first == end)
    return false;
  *found = locate(fold, type, job, first, sign * best);
  return true;
}

SPG_INLINE spg_partial reduce_run(spg_fold fold, spargel_type type, const spg_reduction *job,
                                  int64_t first, int64_t end) {
  spg_partial total = spg_empty_partial(fold), odd = total;
  if (type && spg_is_extreme(fold) && find_extreme(fold, type, job, first, end, &total))
    return total;
  /* Two chains of additions hide their latency. Short segments overlap each other anyway. */
  if (type && fold <= SPG_FOLD_NORM_1 && end - first == RUN) {
    for (int64_t k = first; k < end; k += 2) {
      total = spg_merge_partials(fold, job, total, spg_element_of(fold, type, job, k));
      odd = spg_merge_partials(fold, job, odd, spg_element_of(fold, type, job, k + 1));
    }
    return spg_merge_partials(fold, job, total, odd);
  }
  for (int64_t k = first; k < end; k++)
    total = spg_merge_partials(fold, job, total, spg_element_of(fold, type, job, k));
  return total;
}

static spg_partial merge(const spg_reduction *job, spg_partial a, spg_partial b) {
  return spg_merge_partials(job->fold, job, a, b);
}

/* The stack holds a partial result for each bit that is set in the number of runs so far. `lanes`,
 * if not NULL, sums the runs. */
SPG_INLINE spg_partial reduce_range(spg_fold fold, spargel_type type, const spg_reduction *job,
                                    const spg_cpu_reduction_kernels *lanes, spg_range range) {
  spg_partial stack[DEEPEST];
  int64_t length = lanes ? RUN_IN_LANES : RUN;
  for (int64_t runs = 0, depth = 0;; runs++, range.first += length) {
    bool is_last = range.end - range.first <= length;
    spg_range run = {range.first, is_last ? range.end : range.first + length};
    spg_partial total = lanes ? spg_make_partial(lanes->sum(spg_data(job->values), run), 0, 0)
                              : reduce_run(fold, type, job, run.first, run.end);
    for (int64_t bits = runs; is_last ? depth > 0 : bits & 1; bits >>= 1)
      total = merge(job, stack[--depth], total);
    if (is_last)
      return total;
    stack[depth++] = total;
  }
}

SPG_INLINE spg_partial reduce_segment(spg_fold fold, spargel_type type, const spg_reduction *job,
                                      const spg_cpu_reduction_kernels *lanes, spg_range range) {
  const void *values = spg_data(job->values);
  if (!type || range.end - range.first < LONG_SEGMENT)
    return type ? reduce_run(fold, type, job, range.first, range.end)
                : reduce_range(fold, type, job, NULL, range);
  if (fold == SPG_FOLD_COUNT)
    return spg_make_partial((double)lanes->count(values, range), 0, 0);
  if (spg_is_extreme(fold)) {
    double best = lanes->extreme(values, range, fold == SPG_FOLD_EXTREME_ABS, job->least);
    if (!isnan(best))
      return locate(fold, type, job, range.first, best);
  }
  return reduce_range(fold, type, job, fold == SPG_FOLD_SUM ? lanes : NULL, range);
}

SPG_INLINE void reduce_segments(spg_fold fold, spargel_type type, const spg_reduction *shared,
                                const spg_cpu_reduction_kernels *lanes, spg_range own) {
  const spg_reduction job = *shared; /* which no store can change, so its tests leave the loops */
  for (int64_t j = own.first; j < own.end; j++)
    spg_finish_segment(
        fold, &job, j,
        reduce_segment(fold, type, &job, lanes, spg_segment_range(&job.segments, j)));
}

SPG_INLINE void reduce_reals(spg_fold fold, const spg_reduction *job,
                             const spg_cpu_reduction_kernels *lanes, spg_range own) {
  if (job->values.type == SPARGEL_F64)
    reduce_segments(fold, SPARGEL_F64, job, lanes, own);
  else
    reduce_segments(fold, SPARGEL_F32, job, lanes, own);
}

static void store_lengths(const spg_segments *segments, spg_range group, double *lengths) {
  const int32_t *starts = segments->starts.type == SPARGEL_I32 ? spg_data(segments->starts) : NULL;
  for (; starts && group.first < group.end; group.first++)
    lengths[group.first] = starts[group.first + 1] - starts[group.first];
  for (; group.first < group.end; group.first++) {
    spg_range range = spg_segment_range(segments, group.first);
    lengths[group.first] = (double)(range.end - range.first);
  }
}

/* Zeros are seldom stored. In a group of segments that has none, each count is a length. */
static void count_reals(const spg_reduction *job, const spg_cpu_reduction_kernels *lanes,
                        spg_range own) {
  enum { GROUP = 256 };
  const spg_segments segments = job->segments;
  bool gives_doubles = !job->partials.buffer && job->results.type == SPARGEL_F64;
  for (; own.first < own.end; own.first += GROUP) {
    spg_range group = {own.first, spg_min(own.first + GROUP, own.end)};
    spg_range all = {spg_segment_range(&segments, group.first).first,
                     spg_segment_range(&segments, group.end - 1).end};
    if (!gives_doubles || all.end - all.first >= (group.end - group.first) * LONG_SEGMENT ||
        lanes->count(spg_data(job->values), all) != all.end - all.first) {
      reduce_reals(SPG_FOLD_COUNT, job, lanes, group);
      continue;
    }
    store_lengths(&segments, group, spg_data(job->results));
  }
}

/* A constant fold and type compile to a quicker loop. */
static void reduce_part(const spg_cpu_kernels *kernels, const spg_reduction *job, spg_range own) {
  const spg_cpu_reduction_kernels *lanes =
      spg_has_usual_values(job) ? kernels->reductions_for(job->values.type) : NULL;
  if (!lanes || job->fold == SPG_FOLD_SOFTMAX)
    reduce_segments(job->fold, SPARGEL_TYPE_DEFAULT, job, NULL, own);
  else if (job->fold == SPG_FOLD_SUM)
    reduce_reals(SPG_FOLD_SUM, job, lanes, own);
  else if (job->fold == SPG_FOLD_DOT)
    reduce_reals(SPG_FOLD_DOT, job, lanes, own);
  else if (job->fold == SPG_FOLD_COUNT)
    count_reals(job, lanes, own);
  else if (job->fold == SPG_FOLD_NORM_1)
    reduce_reals(SPG_FOLD_NORM_1, job, lanes, own);
  else if (job->fold == SPG_FOLD_NORM_2)
    reduce_reals(SPG_FOLD_NORM_2, job, lanes, own);
  else if (job->fold == SPG_FOLD_EXTREME)
    reduce_reals(SPG_FOLD_EXTREME, job, lanes, own);
  else
    reduce_reals(SPG_FOLD_EXTREME_ABS, job, lanes, own);
}

static spargel_status reduce(spargel_context *context, const spg_reduction *job) {
  int parts = spg_cpu_parts(context, job->segments.total + job->segments.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    reduce_part(spg_cpu_state_of(context)->kernels, job,
                spg_cpu_share_of(&job->segments, parts, part));
  return SPARGEL_OK;
}

static spargel_status normalize(spargel_context *context, const spg_segments *segments,
                                spg_array owners, spg_array partials, spg_array values) {
  int parts = spg_cpu_parts(context, segments->total + segments->count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    spg_range own = spg_cpu_share_of(segments, parts, part);
    for (int64_t j = own.first; j < own.end; j++) {
      spg_range range = spg_segment_range(segments, j);
      for (int64_t k = range.first; k < range.end; k++)
        spg_normalize_value(values, k, spg_owner_of(partials, owners, j));
    }
  }
  return SPARGEL_OK;
}

const spg_reduction_ops spg_cpu_reduction_ops = {.piece_length = piece_length,
                                                 .reduce = reduce,
                                                 .normalize = normalize,
                                                 .list_extremes = spg_cpu_list_extremes,
                                                 .list_nonzeros = spg_cpu_list_nonzeros};
