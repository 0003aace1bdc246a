#include "multiply/new_values.h"

#include "multiply/functions.h"

static bool has_lines(const spargel_matrix *pattern) {
  return pattern->format == SPARGEL_CSR || pattern->format == SPARGEL_CSC;
}

static bool has_layout_of(const spg_build *job, const spargel_matrix *pattern) {
  const spargel_matrix *result = job->result;
  spg_index_choice choice = job->index_choice;
  return result->format == pattern->format && result->block == pattern->block &&
         result->column_major_blocks == pattern->column_major_blocks &&
         job->options.op == SPARGEL_OP_NONE &&
         (choice.asked ? choice.asked : choice.inherited) == pattern->index_type;
}

static spargel_status copy_indices(spargel_matrix *result, spg_array from, spg_array *to) {
  if (!spg_array_present(from))
    return SPARGEL_OK;
  SPG_TRY(spg_arena_alloc(&result->arena, from.type, from.count, to));
  return spg_copy(result->context, from, *to);
}

static spargel_status copy_pattern(spargel_matrix *result, const spargel_matrix *pattern) {
  spg_describe_like(result, pattern);
  SPG_TRY(copy_indices(result, pattern->offsets, &result->offsets));
  SPG_TRY(copy_indices(result, pattern->row_indices, &result->row_indices));
  return copy_indices(result, pattern->column_indices, &result->column_indices);
}

static spargel_status keep_pattern(spg_build *job, const spargel_matrix *pattern,
                                   spg_array values) {
  spargel_matrix *result = job->result;
  bool is_view = !pattern->context; /* whose arrays the result may be able to take over */
  job->values = values;
  if (job->options.flags & SPARGEL_AS_STORED || (!is_view && has_layout_of(job, pattern))) {
    if (!spg_share_pattern(result, pattern))
      SPG_TRY(copy_pattern(result, pattern));
    result->values = values;
    SPG_TRY(spg_arena_move(&job->scratch, &result->arena, values));
    return job->options.flags & SPARGEL_NO_FINAL_WAIT ? SPARGEL_OK
                                                      : spargel_synchronize(result->context);
  }
  if (has_lines(pattern)) {
    spg_rows lines;
    SPG_TRY(spg_open_lines(&job->scratch, pattern, &lines));
    return spg_build_rows(job, &lines.csr, lines.transposed, (spg_array){0});
  }
  spg_entries entries;
  SPG_TRY(spg_list_entries(&job->scratch, pattern, &entries));
  return spg_build_entries(job, &entries);
}

/* Whether zeros are to go, and the back end has kernels for that. Otherwise spg_finish_build looks
 * for them. */
static bool filters_natively(const spg_build *job, const spargel_matrix *pattern) {
  return job->options.flags & SPARGEL_DROP_ZEROS && job->scratch.context->backend->selection &&
         has_lines(pattern) && pattern->entries > 0;
}

static spargel_status fill_with_ones(spg_build *job, spg_array values) {
  spg_value_function ones = {SPARGEL_FUNCTION_COPY, .x.scalar.value.re = 1};
  return spg_map_values(job->scratch.context, &ones, values);
}

/* Builds from the `count` entries that are marked. Without `values`, each is 1. */
static spargel_status keep_marked(spg_build *job, const spargel_matrix *pattern,
                                  const spg_column_filter *nonzeros, int64_t count,
                                  spg_array values) {
  spargel_context *context = job->scratch.context;
  spg_rows lines;
  spg_loaded_rows kept;
  SPG_TRY(spg_open_lines(&job->scratch, pattern, &lines));
  SPG_TRY(spg_alloc_rows(&job->scratch, lines.csr.rows, count, pattern->index_type,
                         job->options.value_type, &kept));
  job->values = kept.payload;
  if (!spg_array_present(values)) {
    SPG_TRY(fill_with_ones(job, job->values));
    kept.payload = values;
  }
  spg_loaded_rows all = {lines.csr.offsets, lines.csr.column_indices, values};
  SPG_TRY(context->backend->selection->keep_marked(context, &all, nonzeros, &kept));
  spg_arena_drop(&job->scratch, values);
  spargel_matrix csr = spg_csr_view(lines.csr.rows, lines.csr.cols, count, pattern->index_type);
  csr.offsets = kept.offsets;
  csr.column_indices = kept.columns;
  return spg_build_rows(job, &csr, lines.transposed, (spg_array){0});
}

/* Computes `map` into `to`, which may be absent, and builds from the entries where it is not zero.
 * Those have these `values`, or are 1 if that is absent. */
static spargel_status filter(spg_build *job, const spargel_matrix *pattern,
                             const spg_value_function *map, spg_array to, spg_array values) {
  spargel_context *context = job->scratch.context;
  spg_column_filter nonzeros;
  int64_t count;
  job->options.flags &= ~(uint64_t)SPARGEL_DROP_ZEROS;
  SPG_TRY(spg_alloc_marks(&job->scratch, pattern->entries, pattern->index_type, &nonzeros));
  SPG_TRY(context->backend->maps->map_values(context, map, pattern->entries, to, &nonzeros));
  SPG_TRY(spg_count_marks(context, &nonzeros, &count));
  if (count < pattern->entries)
    return keep_marked(job, pattern, &nonzeros, count, values);
  if (!spg_array_present(values)) {
    SPG_TRY(spg_arena_alloc(&job->scratch, job->options.value_type, count, &values));
    SPG_TRY(fill_with_ones(job, values));
  }
  return keep_pattern(job, pattern, values);
}

spargel_status spg_build_with_values(spg_build *job, const spargel_matrix *pattern,
                                     spg_array values) {
  spg_value_function same = {
      SPARGEL_FUNCTION_COPY, {values}, .is_complex = spg_is_complex(values.type)};
  return filters_natively(job, pattern) ? filter(job, pattern, &same, (spg_array){0}, values)
                                        : keep_pattern(job, pattern, values);
}

/* A predicate needs no values for the entries that go. Any other function can mark its zeros as it
 * runs, unless rounding may add to them. */
spargel_status spg_build_mapped(spg_build *job, const spargel_matrix *pattern,
                                const spg_value_function *map) {
  spg_array values = {0};
  bool filters = filters_natively(job, pattern);
  if (filters && spg_is_predicate(map->function))
    return filter(job, pattern, map, values, values);
  SPG_TRY(spg_arena_alloc(&job->scratch, job->options.value_type, pattern->entries, &values));
  if (filters && spg_is_double(values.type))
    return filter(job, pattern, map, values, values);
  SPG_TRY(spg_map_values(job->scratch.context, map, values));
  return spg_build_with_values(job, pattern, values);
}
