/* Assembly and conversion: order the entries, lay out the new pattern, then gather the values. The
 * map that the gather uses is all that a refill needs. */
#include <stdio.h>

#include "core/plan.h"
#include "core/sized.h"
#include "matrix/entries.h"

/* What a refill can check about a matrix without reading its pattern. */
typedef struct {
  spargel_format format;
  spargel_type value_type;
  int64_t rows, cols, values;
} outline;

typedef struct {
  spargel_plan base;
  outline source, result;
  spg_value_map map;
} refill_plan;

static const spg_plan_kind refill_kind = {"spargel_convert", sizeof(refill_plan), NULL};

static outline outline_of(const spargel_matrix *matrix) {
  return (outline){matrix->format, matrix->values.type, matrix->rows, matrix->cols,
                   matrix->values.count};
}

static spargel_status read_options(const spargel_matrix *source,
                                   const spargel_convert_options *options,
                                   spargel_convert_options *ours) {
  SPG_TRY(spg_sized_read("options", options, ours, sizeof *ours));
  SPG_TRY(spg_choose_format("options->format", &ours->format));
  SPG_TRY(spg_choose_value_type("options->value_type", source->values.type, &ours->value_type));
  SPG_TRY(spg_choose_index_type("options->index_type", SPARGEL_TYPE_DEFAULT, &ours->index_type));
  if (spg_is_complex(source->values.type) && !spg_is_complex(ours->value_type))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "options->value_type is %s, but the source is complex",
                    spargel_type_name(ours->value_type));
  return spg_check_op("options->op", ours->op);
}

static spargel_status set_index_type(spargel_matrix *result, spargel_type asked,
                                     spargel_type inherited) {
  bool needs_wide = spg_largest_index(result) > INT32_MAX;
  if (needs_wide && asked == SPARGEL_I32)
    return SPG_FAIL(SPARGEL_OVERFLOW, "options->index_type is i32, which cannot hold %" PRId64,
                    spg_largest_index(result));
  result->index_type = asked ? asked : needs_wide ? SPARGEL_I64 : inherited;
  return SPARGEL_OK;
}

static spargel_status lay_out_pattern(const spg_ordered_entries *ordered, spargel_matrix *result) {
  spg_arena *arena = &result->arena;
  spargel_type type = result->index_type;
  SPG_TRY(spg_tabulate(arena, ordered->column, type, ordered->count, &result->column_indices));
  if (result->format == SPARGEL_COO)
    return spg_tabulate(arena, ordered->row, type, ordered->count, &result->row_indices);
  SPG_TRY(spg_tabulate(arena, ordered->row_start, type, result->rows + 1, &result->offsets));
  return spg_longest_row(result->context, result->offsets, &result->longest_row);
}

static spargel_status fill_result(spg_arena *scratch, const spargel_matrix *source,
                                  const spargel_convert_options *options, spargel_matrix *result,
                                  spg_value_map *map) {
  spg_entries entries = spg_entries_of(source, options->op);
  spg_ordered_entries ordered;
  SPG_TRY(spg_sort_entries(scratch, &entries, &ordered));
  result->format = options->format;
  result->rows = entries.rows;
  result->cols = entries.cols;
  result->entries = ordered.count;
  result->sorted = true;
  SPG_TRY(set_index_type(result, options->index_type, source->index_type));
  SPG_TRY(lay_out_pattern(&ordered, result));

  *map = ordered.values;
  map->conjugate = options->op == SPARGEL_OP_CONJUGATE_TRANSPOSE;
  SPG_TRY(spg_arena_alloc(&result->arena, options->value_type, ordered.count, &result->values));
  SPG_TRY(spg_gather(result->context, source->values, *map, result->values));
  return spargel_synchronize(result->context);
}

static spargel_status fill_plan(spg_arena *scratch, const spargel_matrix *source,
                                const spargel_matrix *result, spg_value_map map,
                                refill_plan *plan) {
  plan->source = outline_of(source);
  plan->result = outline_of(result);
  plan->map = map;
  snprintf(plan->base.description, sizeof plan->base.description,
           "refill of %" PRId64 " values from %" PRId64, result->values.count,
           source->values.count);
  SPG_TRY(spg_arena_move(scratch, &plan->base.arena, map.positions));
  return spg_arena_move(scratch, &plan->base.arena, map.starts);
}

static spargel_status convert(spg_arena *scratch, const spargel_matrix *source,
                              const spargel_convert_options *options, spargel_matrix **result,
                              spargel_plan **plan) {
  spg_value_map map;
  SPG_TRY(spg_matrix_new(scratch->context, result));
  SPG_TRY(fill_result(scratch, source, options, *result, &map));
  if (!plan)
    return SPARGEL_OK;
  SPG_TRY(spg_plan_create(scratch->context, &refill_kind, plan));
  (*plan)->op = options->op;
  return fill_plan(scratch, source, *result, map, (refill_plan *)*plan);
}

spargel_status spargel_convert(spargel_context *context, const spargel_matrix *source,
                               const spargel_convert_options *options, spargel_matrix **result,
                               spargel_plan **plan) {
  SPG_TRY(spg_check_matrix(context, "source", source));
  SPG_NOT_NULL(result);
  spargel_convert_options ours;
  SPG_TRY(read_options(source, options, &ours));

  spg_arena scratch = {.context = context};
  spargel_matrix *new_matrix = NULL;
  spargel_plan *new_plan = NULL;
  spargel_status status = convert(&scratch, source, &ours, &new_matrix, plan ? &new_plan : NULL);
  spg_arena_free(&scratch);
  if (status != SPARGEL_OK) {
    spargel_plan_destroy(new_plan);
    spargel_matrix_destroy(new_matrix);
    return status;
  }
  *result = new_matrix;
  if (plan)
    *plan = new_plan;
  return SPARGEL_OK;
}

static spargel_status check_outline(const spargel_context *context, const char *name,
                                    const spargel_matrix *matrix, outline planned) {
  SPG_TRY(spg_check_matrix(context, name, matrix));
  outline given = outline_of(matrix);
  if (given.value_type != planned.value_type)
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "%s has type %s, but the plan was made for %s", name,
                    spargel_type_name(given.value_type), spargel_type_name(planned.value_type));
  SPG_REQUIRE(given.format == planned.format, "%s is not in the format that the plan was made for",
              name);
  SPG_REQUIRE(
      given.rows == planned.rows && given.cols == planned.cols && given.values == planned.values,
      "%s is %" PRId64 " x %" PRId64 " with %" PRId64 " values, but the plan was made for "
      "%" PRId64 " x %" PRId64 " with %" PRId64,
      name, given.rows, given.cols, given.values, planned.rows, planned.cols, planned.values);
  return SPARGEL_OK;
}

spargel_status spargel_refill(spargel_plan *plan, const spargel_matrix *source,
                              spargel_matrix *result) {
  SPG_TRY(spg_check_plan(plan, &refill_kind));
  const refill_plan *refill = (const refill_plan *)plan;
  spargel_context *context = plan->arena.context;
  SPG_TRY(check_outline(context, "source", source, refill->source));
  SPG_TRY(check_outline(context, "result", result, refill->result));
  SPG_REQUIRE(!spg_arrays_overlap(context, source->values, result->values),
              "the values of source and result overlap");
  return spg_gather(context, source->values, refill->map, result->values);
}

spargel_status spg_sorted_csr(spargel_context *context, const spargel_matrix *matrix,
                              spargel_matrix **csr) {
  if (matrix->format != SPARGEL_CSR || !matrix->sorted)
    return spargel_convert(context, matrix, NULL, csr, NULL);
  *csr = spg_matrix_retain(matrix);
  return SPARGEL_OK;
}
