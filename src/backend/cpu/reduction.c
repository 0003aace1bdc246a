/* Reductions. Each thread takes whole segments, with an equal share of their values. */
#include "backend/cpu/cpu.h"
#include "backend/reduction_steps.h"

/* Runs of this many values are accumulated in turn, and then the runs pairwise. */
enum { RUN = 128, DEEPEST = 64 };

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
  /* Only its position and the sign of a zero depend on which of equal values is chosen. */
  bool needs_first = job->positions.buffer || best == 0;
  while (needs_first && compared_at(fold, type, job, first) != sign * best)
    first++;
  *found = spg_make_partial(needs_first ? compared_at(fold, type, job, first) : sign * best, 0,
                            (double)first);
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

/* The stack holds a partial result for each bit that is set in the number of runs so far. */
SPG_INLINE spg_partial reduce_range(spg_fold fold, spargel_type type, const spg_reduction *job,
                                    spg_range range) {
  spg_partial stack[DEEPEST];
  for (int64_t runs = 0, depth = 0;; runs++, range.first += RUN) {
    bool is_last = range.end - range.first <= RUN;
    spg_partial total =
        reduce_run(fold, type, job, range.first, is_last ? range.end : range.first + RUN);
    for (int64_t bits = runs; is_last ? depth > 0 : bits & 1; bits >>= 1)
      total = merge(job, stack[--depth], total);
    if (is_last)
      return total;
    stack[depth++] = total;
  }
}

SPG_INLINE void reduce_segments(spg_fold fold, spargel_type type, const spg_reduction *shared,
                                spg_range own) {
  const spg_reduction job = *shared; /* which no store can change, so its tests leave the loops */
  for (int64_t j = own.first; j < own.end; j++)
    spg_finish_segment(fold, &job, j,
                       reduce_range(fold, type, &job, spg_segment_range(&job.segments, j)));
}

SPG_INLINE void reduce_reals(spg_fold fold, const spg_reduction *job, spg_range own) {
  if (job->values.type == SPARGEL_F64)
    reduce_segments(fold, SPARGEL_F64, job, own);
  else
    reduce_segments(fold, SPARGEL_F32, job, own);
}

/* A constant fold and type compile to a quicker loop. */
static void reduce_part(const spg_reduction *job, spg_range own) {
  bool is_usual = spg_has_usual_values(job);
  if (is_usual && job->fold == SPG_FOLD_SUM)
    reduce_reals(SPG_FOLD_SUM, job, own);
  else if (is_usual && job->fold == SPG_FOLD_DOT)
    reduce_reals(SPG_FOLD_DOT, job, own);
  else if (is_usual && job->fold == SPG_FOLD_COUNT)
    reduce_reals(SPG_FOLD_COUNT, job, own);
  else if (is_usual && job->fold == SPG_FOLD_NORM_1)
    reduce_reals(SPG_FOLD_NORM_1, job, own);
  else if (is_usual && job->fold == SPG_FOLD_NORM_2)
    reduce_reals(SPG_FOLD_NORM_2, job, own);
  else if (is_usual && job->fold == SPG_FOLD_EXTREME)
    reduce_reals(SPG_FOLD_EXTREME, job, own);
  else if (is_usual && job->fold == SPG_FOLD_EXTREME_ABS)
    reduce_reals(SPG_FOLD_EXTREME_ABS, job, own);
  else
    reduce_segments(job->fold, SPARGEL_TYPE_DEFAULT, job, own);
}

static spg_range share_of(const spg_segments *segments, int parts, int part) {
  return (spg_range){
      spg_cpu_first_line(segments->starts, segments->base, segments->count, parts, part),
      spg_cpu_first_line(segments->starts, segments->base, segments->count, parts, part + 1)};
}

static spargel_status reduce(spargel_context *context, const spg_reduction *job) {
  int parts = spg_cpu_parts(context, job->segments.total + job->segments.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    reduce_part(job, share_of(&job->segments, parts, part));
  return SPARGEL_OK;
}

static spargel_status normalize(spargel_context *context, const spg_segments *segments,
                                spg_array owners, spg_array partials, spg_array values) {
  int parts = spg_cpu_parts(context, segments->total + segments->count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    spg_range own = share_of(segments, parts, part);
    for (int64_t j = own.first; j < own.end; j++) {
      spg_range range = spg_segment_range(segments, j);
      for (int64_t k = range.first; k < range.end; k++)
        spg_normalize_value(values, k, spg_owner_of(partials, owners, j));
    }
  }
  return SPARGEL_OK;
}

const spg_reduction_ops spg_cpu_reduction_ops = {
    .piece_length = piece_length, .reduce = reduce, .normalize = normalize};
