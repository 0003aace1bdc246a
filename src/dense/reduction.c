/* A line that is too long for the kernels is reduced in pieces, and then the pieces likewise. That
 * spreads it over the device, and keeps the rounding error of a sum small. */
#include "dense/reduction.h"

#include "core/sized.h"

spargel_status spg_check_axis(spargel_axis axis) {
  SPG_REQUIRE(axis == SPARGEL_WHOLE || axis == SPARGEL_EACH_ROW || axis == SPARGEL_EACH_COLUMN,
              "axis is %d, which names no axis", (int)axis);
  return SPARGEL_OK;
}

spargel_status spg_begin_reduction(spargel_reduction reduction,
                                   const spargel_reduce_options *options, double extent,
                                   spg_reduction *job) {
  static const spg_reduction jobs[] = {
      [SPARGEL_REDUCE_SUM] = {SPG_FOLD_SUM},
      [SPARGEL_REDUCE_MEAN] = {SPG_FOLD_SUM, .averages = true},
      [SPARGEL_REDUCE_COUNT] = {SPG_FOLD_COUNT},
      [SPARGEL_REDUCE_NORM_1] = {SPG_FOLD_NORM_1},
      [SPARGEL_REDUCE_NORM_2] = {SPG_FOLD_NORM_2},
      [SPARGEL_REDUCE_MIN] = {SPG_FOLD_EXTREME, .least = true},
      [SPARGEL_REDUCE_MAX] = {SPG_FOLD_EXTREME},
      [SPARGEL_REDUCE_MIN_ABS] = {SPG_FOLD_EXTREME_ABS, .least = true},
      [SPARGEL_REDUCE_MAX_ABS] = {SPG_FOLD_EXTREME_ABS}};
  spargel_reduce_options ours;
  SPG_REQUIRE((size_t)reduction < sizeof jobs / sizeof *jobs,
              "reduction is %d, which names no reduction", (int)reduction);
  SPG_TRY(spg_sized_read("options", options, &ours, sizeof ours));
  SPG_TRY(spg_check_flags("options", ours.flags, SPARGEL_STORED_ONLY | SPARGEL_SKIP_NAN));
  *job = jobs[reduction];
  job->skips_nan = ours.flags & SPARGEL_SKIP_NAN;
  job->extent = ours.flags & SPARGEL_STORED_ONLY ? 0 : extent;
  SPG_REQUIRE(!job->skips_nan || spg_is_extreme(job->fold),
              "options->flags has SPARGEL_SKIP_NAN, which is for a minimum or a maximum only");
  return SPARGEL_OK;
}

spargel_type spg_reduced_type(const spg_reduction *job, spargel_type type) {
  return job->fold == SPG_FOLD_SUM || job->fold == SPG_FOLD_EXTREME ? spg_double_type(type)
                                                                    : SPARGEL_F64;
}

typedef struct {
  spg_segments pieces; /* of the values */
  spg_segments groups; /* of the pieces: one for each segment that was cut */
  spg_array owners;    /* the group of each piece; absent if there is only one group */
} cut;

/* Counting the pieces would mean a wait, so there are as many as there could be. The spare ones are
 * empty, and belong to no group. */
static spargel_status cut_segments(spg_arena *scratch, spg_segments all, int64_t length,
                                   cut *made) {
  int64_t most = all.count == 1 ? spg_divide_up(all.total, length) : all.count + all.total / length;
  *made = (cut){{.count = most, .longest = length, .total = all.total},
                {.count = all.count, .longest = spg_divide_up(all.longest, length), .total = most}};
  if (all.count == 1)
    return SPARGEL_OK;
  spargel_type type = spg_index_type_for(spg_max(most, all.total));
  spg_array *firsts = &made->groups.starts;
  if (!spg_array_present(all.starts))
    SPG_TRY(
        spg_tabulate(scratch, ex_times(ex_index(), all.longest), type, all.count + 1, &all.starts));
  SPG_TRY(spg_offsets_of(scratch, ex_div(ex_plus(ex_length(all.starts), length - 1), length), type,
                         all.count, firsts));
  SPG_TRY(spg_tabulate(scratch, ex_segment(*firsts, ex_index()), type, most + 1, &made->owners));
  spg_expr owner = ex_at(made->owners);
  spg_expr within = ex_times(ex_sub(ex_index(), ex_load(*firsts, owner)), length);
  spg_expr start = ex_plus(ex_add(within, ex_load(all.starts, owner)), -all.base);
  return spg_tabulate(scratch, ex_min(start, ex_const(all.total)), type, most + 1,
                      &made->pieces.starts);
}

static spargel_status allocate_partials(spg_arena *scratch, int64_t count, spg_array *partials) {
  return spg_arena_alloc(scratch, SPARGEL_F64, SPG_PARTIAL_WORDS * count, partials);
}

/* `first` receives the cut of the lines themselves, if they need one. */
static spargel_status reduce_in_levels(spg_arena *scratch, spg_reduction job, cut *first) {
  spargel_context *context = scratch->context;
  const spg_reduction_ops *ops = context->backend->reduction;
  int64_t length = ops->piece_length ? ops->piece_length(context, job.lines.total) : SPG_GPU_PIECE;
  for (job.segments = job.lines; job.segments.longest > length;) {
    spg_reduction level = job;
    cut made;
    SPG_TRY(cut_segments(scratch, job.segments, length, &made));
    SPG_TRY(allocate_partials(scratch, made.pieces.count, &level.partials));
    level.segments = made.pieces;
    SPG_TRY(ops->reduce(context, &level));
    if (!spg_array_present(job.sources))
      *first = made;
    spg_arena_drop(scratch, job.sources);
    job.sources = level.partials;
    job.segments = made.groups;
  }
  return ops->reduce(context, &job);
}

spargel_status spg_reduce(spg_arena *scratch, spg_reduction job) {
  return job.lines.count ? reduce_in_levels(scratch, job, &(cut){0}) : SPARGEL_OK;
}

spargel_status spg_softmax(spg_arena *scratch, spg_segments lines, spg_array values) {
  spg_reduction job = {SPG_FOLD_SOFTMAX, .lines = lines, .values = values};
  cut made = {.pieces = lines};
  if (values.count == 0)
    return SPARGEL_OK;
  SPG_TRY(allocate_partials(scratch, lines.count, &job.partials));
  SPG_TRY(reduce_in_levels(scratch, job, &made));
  if (made.groups.count == 1)
    SPG_TRY(spg_tabulate(scratch, ex_const(0), SPARGEL_I32, made.pieces.count, &made.owners));
  return scratch->context->backend->reduction->normalize(scratch->context, &made.pieces,
                                                         made.owners, job.partials, values);
}
