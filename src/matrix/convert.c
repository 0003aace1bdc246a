/* Assembly and conversion: list the source's entries, lay them out in the new format, then gather
 * the values. The map that the gather uses is all that a refill needs. */
#include "backend/element.h"
#include "core/plan.h"
#include "core/sized.h"
#include "matrix/dense.h"
#include "matrix/layout.h"
#include "matrix/refill.h"

typedef struct {
  spg_arena scratch;
  spargel_convert_options options;
  spg_index_choice index_choice;
  spg_entries entries;
  spg_array values; /* the source's */
  spargel_matrix *sorted_source, *result;
  spg_value_map map;
  spargel_plan *plan;
} conversion;

/* `like` gives the defaults: its value type, index type and block size. */
static spargel_status begin(conversion *job, const spargel_convert_options *options,
                            const spargel_matrix *like) {
  spargel_convert_options *ours = &job->options;
  SPG_TRY(spg_sized_read("options", options, ours, sizeof *ours));
  SPG_TRY(spg_choose_value_type("options->value_type", like->values.type, &ours->value_type));
  SPG_TRY(spg_choose_index_type("options->index_type", SPARGEL_TYPE_DEFAULT, &ours->index_type));
  SPG_TRY(spg_check_conversion("options->value_type", like->values.type, ours->value_type));
  SPG_TRY(spg_check_value_support(job->scratch.context, "options->value_type", ours->value_type));
  SPG_TRY(spg_check_op("options->op", ours->op));
  SPG_REQUIRE(!(ours->flags & ~(uint64_t)SPARGEL_COLUMN_MAJOR_BLOCKS),
              "options->flags has an unknown flag");
  bool to_blocks = ours->format == SPARGEL_BSR || ours->format == SPARGEL_BLOCKED_ELL;
  if (to_blocks && ours->block_size == 0 && spg_has_blocks(like))
    ours->block_size = like->block;
  job->index_choice = (spg_index_choice){ours->index_type, like->index_type};
  job->values = like->values;
  SPG_TRY(spg_matrix_new(job->scratch.context, &job->result));
  return spg_set_format(job->result, "options", ours->format, ours->block_size, ours->slice_height,
                        ours->flags);
}

static spargel_status build(conversion *job) {
  spargel_matrix *result = job->result;
  if (spg_transposes(job->options.op))
    spg_transpose_entries(&job->entries);
  SPG_TRY(spg_lay_out(&job->scratch, &job->entries, job->index_choice, result, &job->map));
  job->map.conjugate = spg_conjugates(job->options.op);
  SPG_TRY(
      spg_arena_alloc(&result->arena, job->options.value_type, result->entries, &result->values));
  SPG_TRY(spg_gather(result->context, job->values, job->map, result->values));
  return spargel_synchronize(result->context);
}

static spargel_status finish(conversion *job, spargel_status status, spargel_matrix **result,
                             spargel_plan **plan) {
  spg_arena_free(&job->scratch);
  spargel_matrix_destroy(job->sorted_source);
  if (status != SPARGEL_OK) {
    spargel_plan_destroy(job->plan);
    spargel_matrix_destroy(job->result);
    return status;
  }
  *result = job->result;
  if (plan)
    *plan = job->plan;
  return SPARGEL_OK;
}

static spargel_status convert(conversion *job, const spargel_matrix *source,
                              const spargel_convert_options *options, bool with_plan) {
  SPG_TRY(begin(job, options, source));
  SPG_TRY(spg_list_entries(&job->scratch, source, &job->entries));
  SPG_TRY(build(job));
  if (!with_plan)
    return SPARGEL_OK;
  SPG_TRY(spg_refill_plan(&job->scratch, source, job->result, job->map, &job->plan));
  job->plan->op = job->options.op;
  return SPARGEL_OK;
}

spargel_status spargel_convert(spargel_context *context, const spargel_matrix *source,
                               const spargel_convert_options *options, spargel_matrix **result,
                               spargel_plan **plan) {
  SPG_TRY(spg_check_matrix(context, "source", source));
  SPG_NOT_NULL(result);
  conversion job = {.scratch.context = context};
  return finish(&job, convert(&job, source, options, plan != NULL), result, plan);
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

static spargel_status drop_small(conversion *job, const spargel_matrix *source, double tolerance,
                                 const spargel_convert_options *options) {
  SPG_TRY(begin(job, options, source));
  SPG_TRY(spg_sorted_csr(job->scratch.context, source, &job->sorted_source));
  job->values = job->sorted_source->values;
  SPG_TRY(spg_list_entries(&job->scratch, job->sorted_source, &job->entries));
  SPG_TRY(spg_filter_entries(&job->scratch, is_above(job->values, tolerance), &job->entries));
  return build(job);
}

spargel_status spargel_drop_small(spargel_context *context, const spargel_matrix *source,
                                  double tolerance, const spargel_convert_options *options,
                                  spargel_matrix **result) {
  SPG_TRY(spg_check_matrix(context, "source", source));
  SPG_NOT_NULL(result);
  SPG_REQUIRE(tolerance >= 0, "tolerance is %g, but must be 0 or more", tolerance);
  conversion job = {.scratch.context = context};
  return finish(&job, drop_small(&job, source, tolerance, options), result, NULL);
}

static spargel_status from_dense(conversion *job, const spargel_dense *source,
                                 const spargel_convert_options *options) {
  SPG_TRY(
      begin(job, options, &(spargel_matrix){.values = source->values, .index_type = SPARGEL_I32}));
  bool by_rows = source->order == SPARGEL_ROW_MAJOR;
  int64_t leading = spg_max(source->leading, 1);
  spg_entries *lines = &job->entries;
  *lines = (spg_entries){.rows = by_rows ? source->rows : source->cols,
                         .cols = by_rows ? source->cols : source->rows,
                         .count = source->values.count,
                         .row = ex_div(ex_index(), leading),
                         .column = ex_mod(ex_index(), leading),
                         .rows_ascend = true,
                         .sorted = true};
  SPG_TRY(spg_filter_entries(
      &job->scratch, ex_and(is_above(source->values, 0), ex_below(lines->column, lines->cols)),
      lines));
  if (!by_rows)
    spg_transpose_entries(lines);
  return build(job);
}

spargel_status spargel_from_dense(spargel_context *context, const spargel_dense *source,
                                  const spargel_convert_options *options, spargel_matrix **result) {
  SPG_TRY(spg_check_dense(context, "source", source));
  SPG_NOT_NULL(result);
  conversion job = {.scratch.context = context};
  return finish(&job, from_dense(&job, source, options), result, NULL);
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
