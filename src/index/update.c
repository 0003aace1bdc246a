/* Everything that can fail comes before the first write, since that may be to A itself. */
#include "index/update.h"

#include "index/part.h"
#include "matrix/merge.h"

/* Sorts the entries and gathers their values: in the result's type, or in double precision if they
 * are to be added. */
static spargel_status put_in_order(spg_update *job, bool transposed, spg_ordered_entries *ordered,
                                   spg_array *values) {
  spg_arena *scratch = &job->build.scratch;
  if (transposed)
    spg_transpose_entries(&job->entries);
  SPG_TRY(spg_sort_entries(scratch, &job->entries, ordered));
  spg_value_map map = ordered->values;
  if (!job->adds && spg_array_present(map.starts)) {
    spg_expr last = ex_load(map.positions, ex_plus(ex_near(map.starts, 1), -1));
    map = (spg_value_map){0};
    SPG_TRY(spg_tabulate(scratch, last, ordered->values.positions.type, ordered->count,
                         &map.positions));
  }
  spargel_type type = job->build.options.value_type;
  SPG_TRY(
      spg_arena_alloc(scratch, job->adds ? spg_double_type(type) : type, ordered->count, values));
  return spg_gather(scratch->context, job->values, map, *values);
}

/* Finds the positions of A's entries in the selected rows and columns, and makes a zero for
 * each. */
static spargel_status find_cleared(spg_update *job, const spg_rows *lines, spg_part *cleared,
                                   spg_array *zeros) {
  spg_arena *scratch = &job->build.scratch;
  spg_axis rows = job->axes[lines->transposed], places;
  *cleared = (spg_part){lines->csr};
  SPG_TRY(spg_skip_empty_rows(scratch, &lines->csr, &rows, &places));
  SPG_TRY(spg_take_submatrix(scratch, &rows, &job->axes[!lines->transposed], cleared));
  SPG_TRY(spg_arena_alloc(scratch, lines->csr.values.type, cleared->csr.entries, zeros));
  return spg_zero(scratch->context, *zeros);
}

static spargel_status write_values(spg_update *job, const spg_rows *lines, spg_array places,
                                   spg_array values) {
  spargel_context *context = job->build.scratch.context;
  spg_array target = lines->csr.values;
  if (job->clears) {
    spg_part cleared;
    spg_array zeros;
    SPG_TRY(find_cleared(job, lines, &cleared, &zeros));
    SPG_TRY(
        spg_scatter(context, zeros, ex_through(cleared.payload, ex_index()), zeros.count, target));
  }
  if (job->adds) {
    spg_term added = spg_plain_term(values, (spg_array){0});
    SPG_TRY(spg_arena_alloc(&job->build.scratch, target.type, values.count, &values));
    SPG_TRY(spg_combine_values(context, spg_plain_term(target, places), added, false, values));
  }
  return spg_scatter(context, values, ex_at(places), values.count, target);
}

static bool may_stay_in_place(const spg_update *job, const spg_rows *lines) {
  const spargel_convert_options *options = &job->build.options;
  return (options->flags & (SPARGEL_IN_PLACE | SPARGEL_DROP_ZEROS)) == SPARGEL_IN_PLACE &&
         !lines->copied && job->A->format != SPARGEL_COO &&
         options->value_type == job->A->values.type && options->op == SPARGEL_OP_NONE &&
         (!options->format || options->format == job->A->format) &&
         (!options->index_type || options->index_type == job->A->index_type);
}

/* Replaces the view with a copy that has room for the new entries, as zeros. */
static spargel_status grow(spg_update *job, const spg_ordered_entries *ordered,
                           spg_placement *placement, spg_rows *lines) {
  spg_arena *scratch = &job->build.scratch;
  spg_value_map map = lines->map;
  spg_union both;
  SPG_TRY(spg_merge(scratch, &lines->csr, ordered, placement, &both));
  spg_arena_drop(scratch, both.from_entries);
  *(lines->copied ? &map.picks : &map.positions) = both.from_matrix;
  lines->csr = both.csr;
  SPG_TRY(spg_arena_alloc(scratch, job->build.options.value_type, both.csr.entries,
                          &lines->csr.values));
  SPG_TRY(spg_gather(scratch->context, job->A->values, map, lines->csr.values));
  spg_arena_drop(scratch, both.from_matrix);
  return SPARGEL_OK;
}

spargel_status spg_apply_update(spg_update *job) {
  spg_build *build = &job->build;
  spg_rows lines;
  spg_ordered_entries ordered;
  spg_placement placement;
  spg_array values;
  SPG_TRY(spg_open_lines_or_coo(&build->scratch, job->A, &lines));
  SPG_TRY(put_in_order(job, lines.transposed, &ordered, &values));
  SPG_TRY(spg_place_entries(&build->scratch, &lines.csr, &ordered, &placement));
  if (placement.new_count == 0 && may_stay_in_place(job, &lines)) {
    lines.csr.values = job->A->values;
    SPG_TRY(write_values(job, &lines, placement.places, values));
    spargel_matrix_destroy(build->result);
    build->result = NULL;
    return spargel_synchronize(build->scratch.context);
  }
  SPG_TRY(grow(job, &ordered, &placement, &lines));
  SPG_TRY(write_values(job, &lines, placement.places, values));
  build->values = lines.csr.values;
  spg_array rows = lines.csr.format == SPARGEL_COO ? lines.csr.row_indices : lines.csr.offsets;
  spg_arena_keep(&build->scratch, (spg_array[]){rows, lines.csr.column_indices, lines.csr.values},
                 3);
  return spg_build_rows(build, &lines.csr, lines.transposed, (spg_array){0});
}
