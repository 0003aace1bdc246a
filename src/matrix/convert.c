/* Assembly and conversion: list the source's entries, lay them out in the new format, then gather
 * the values. The map that the gather uses is all that a refill needs. */
#include "backend/reduction.h"
#include "backend/values.h"
#include "matrix/dense.h"
#include "matrix/transpose.h"

static spargel_status convert(spg_build *job, const spargel_matrix *source,
                              const spargel_convert_options *options, bool with_plan) {
  spg_entries entries;
  SPG_TRY(spg_begin_build(job, options, source, with_plan ? 0 : SPARGEL_DROP_ZEROS));
  if (spg_stays_compressed(job, source)) {
    SPG_TRY(spg_build_compressed(job, source));
  } else {
    SPG_TRY(spg_list_entries(&job->scratch, source, &entries));
    SPG_TRY(spg_build_entries(job, &entries));
  }
  return with_plan ? spg_plan_refill(job, source) : SPARGEL_OK;
}

spargel_status spargel_convert(spargel_context *context, const spargel_matrix *source,
                               const spargel_convert_options *options, spargel_matrix **result,
                               spargel_plan **plan) {
  SPG_TRY(spg_check_matrix(context, "source", source));
  SPG_NOT_NULL(result);
  spg_build job = {.scratch.context = context};
  return spg_finish_build(&job, convert(&job, source, options, plan != NULL), result, plan);
}

spargel_status spg_sorted_csr(spargel_context *context, const spargel_matrix *matrix,
                              spargel_matrix **csr) {
  if (matrix->format != SPARGEL_CSR || !matrix->sorted)
    return spargel_convert(context, matrix, NULL, csr, NULL);
  *csr = spg_matrix_retain(matrix);
  return SPARGEL_OK;
}

/* A NaN is never small. */
static spg_expr is_above(spg_array values, double tolerance) {
  return ex_above(ex_magnitude(values, ex_index()), spg_image_of(tolerance));
}

/* Builds the result from the entries of a view that are kept. A selection without arrays has all.
 */
static spargel_status build_kept(spg_build *job, const spg_rows *rows, const spg_selection *kept) {
  spg_arena *scratch = &job->scratch;
  const spargel_matrix *csr = &rows->csr;
  spargel_type type = csr->index_type;
  spargel_matrix view = spg_csr_view(csr->rows, csr->cols, kept->count, type);
  spg_expr position = ex_through(kept->list, ex_index());
  view.format = csr->format;
  if (csr->format == SPARGEL_COO) {
    spg_expr row = ex_plus(ex_load(csr->row_indices, position), -csr->base);
    SPG_TRY(spg_array_of(scratch, row, type, kept->count, &view.row_indices));
  } else {
    spg_expr start = ex_through(kept->ranks, spg_row_start(csr, ex_index()));
    SPG_TRY(spg_array_of(scratch, start, type, csr->rows + 1, &view.offsets));
    SPG_TRY(spg_longest_row(scratch->context, view.offsets, &view.longest_row));
  }
  spg_arena_drop(scratch, kept->ranks);
  SPG_TRY(
      spg_array_of(scratch, spg_column_at(csr, position), type, kept->count, &view.column_indices));
  spg_array positions =
      spg_array_present(kept->list) ? spg_array_slice(kept->list, 0, kept->count) : kept->list;
  return spg_build_rows(job, &view, rows->transposed, positions);
}

static spargel_status drop_small(spg_build *job, const spargel_matrix *source, double tolerance,
                                 const spargel_convert_options *options) {
  spg_rows rows;
  spg_summary above;
  SPG_TRY(spg_begin_build(job, options, source, SPARGEL_DROP_ZEROS));
  SPG_TRY(spg_open_lines_or_coo(&job->scratch, source, &rows));
  SPG_TRY(spg_take_values(&job->scratch, source->values, source->values.type, &rows));
  job->values = rows.csr.values;
  spg_selection kept = {.count = rows.csr.entries};
  spg_expr condition = is_above(job->values, tolerance);
  SPG_TRY(spg_summarize(job->scratch.context, condition, kept.count, &above));
  if (above.sum < kept.count)
    SPG_TRY(spg_select(&job->scratch, condition, kept.count, &kept));
  return build_kept(job, &rows, &kept);
}

spargel_status spargel_drop_small(spargel_context *context, const spargel_matrix *source,
                                  double tolerance, const spargel_convert_options *options,
                                  spargel_matrix **result) {
  SPG_TRY(spg_check_matrix(context, "source", source));
  SPG_NOT_NULL(result);
  SPG_REQUIRE(tolerance >= 0, "tolerance is %g, but must be 0 or more", tolerance);
  spg_build job = {.scratch.context = context};
  return spg_finish_build(&job, drop_small(&job, source, tolerance, options), result, NULL);
}

/* Keeps the nonzeros of a single line, through the back end's own kernel. */
static spargel_status filter_line(spg_arena *scratch, spg_array values, spg_entries *line) {
  spargel_context *context = scratch->context;
  spg_array list;
  SPG_TRY(spg_arena_alloc(scratch, spg_index_type_for(values.count), values.count, &list));
  SPG_TRY(context->backend->reduction->list_nonzeros(context, values, list, &line->count));
  line->row = ex_const(0);
  line->column = ex_at(list);
  line->positions = spg_array_slice(list, 0, line->count);
  return SPARGEL_OK;
}

static spargel_status from_dense(spg_build *job, const spargel_dense *source,
                                 const spargel_convert_options *options) {
  SPG_TRY(spg_begin_build(job, options,
                          &(spargel_matrix){.values = source->values, .index_type = SPARGEL_I32},
                          SPARGEL_DROP_ZEROS));
  bool by_rows = source->order == SPARGEL_ROW_MAJOR;
  int64_t leading = spg_max(source->leading, 1);
  spg_entries lines = {.rows = by_rows ? source->rows : source->cols,
                       .cols = by_rows ? source->cols : source->rows,
                       .count = source->values.count,
                       .row = ex_div(ex_index(), leading),
                       .column = ex_mod(ex_index(), leading),
                       .rows_ascend = true,
                       .sorted = true};
  if (lines.rows == 1 && lines.count == lines.cols &&
      job->scratch.context->backend->reduction->list_nonzeros)
    SPG_TRY(filter_line(&job->scratch, source->values, &lines));
  else
    SPG_TRY(spg_filter_entries(
        &job->scratch, ex_and(is_above(source->values, 0), ex_below(lines.column, lines.cols)),
        &lines));
  if (!by_rows)
    spg_transpose_entries(&lines);
  return spg_build_entries(job, &lines);
}

spargel_status spargel_from_dense(spargel_context *context, const spargel_dense *source,
                                  const spargel_convert_options *options, spargel_matrix **result) {
  SPG_TRY(spg_check_dense(context, "source", source));
  SPG_NOT_NULL(result);
  spg_build job = {.scratch.context = context};
  return spg_finish_build(&job, from_dense(&job, source, options), result, NULL);
}

static spargel_status to_dense(spg_arena *scratch, const spargel_matrix *source,
                               spargel_dense *result) {
  spg_entries entries;
  spg_ordered_entries ordered;
  spg_value_map map;
  spg_array packed;
  SPG_TRY(spg_list_entries(scratch, source, &entries));
  SPG_TRY(spg_sort_entries(scratch, &entries, &ordered));
  spg_expr slot = result->order == SPARGEL_ROW_MAJOR
                      ? ex_add(ex_times(ordered.row, result->cols), ordered.column)
                      : ex_add(ex_times(ordered.column, result->rows), ordered.row);
  SPG_TRY(spg_map_to_slots(scratch, &ordered, slot, result->rows * result->cols, &map));
  SPG_TRY(spg_arena_alloc(scratch, result->values.type, result->rows * result->cols, &packed));
  SPG_TRY(spg_gather(scratch->context, source->values, map, packed));
  SPG_TRY(spg_dense_assign(scratch->context, packed, result));
  return spargel_synchronize(scratch->context);
}

spargel_status spargel_to_dense(spargel_context *context, const spargel_matrix *source,
                                spargel_dense *result) {
  SPG_TRY(spg_check_matrix(context, "source", source));
  SPG_TRY(spg_check_dense(context, "result", result));
  SPG_TRY(spg_check_conversion("result", source->values.type, result->values.type));
  SPG_REQUIRE(result->rows == source->rows && result->cols == source->cols,
              "result is %" PRId64 " x %" PRId64 ", but source is %" PRId64 " x %" PRId64,
              result->rows, result->cols, source->rows, source->cols);
  spg_arena scratch = {.context = context};
  spargel_status status = to_dense(&scratch, source, result);
  spg_arena_free(&scratch);
  return status;
}
