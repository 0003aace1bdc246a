#include "matrix/build.h"

#include "core/plan.h"
#include "core/sized.h"
#include "matrix/refill.h"

static spargel_status check_flags(uint64_t flags, uint64_t allowed) {
  SPG_REQUIRE(!(flags & SPARGEL_DROP_ZEROS & ~allowed),
              "options->flags has SPARGEL_DROP_ZEROS, which a plan cannot repeat");
  SPG_REQUIRE(!(flags & SPARGEL_IN_PLACE & ~allowed),
              "options->flags has SPARGEL_IN_PLACE, which is for assignments only");
  return spg_check_flags("options", flags,
                         allowed | SPARGEL_COLUMN_MAJOR_BLOCKS | SPARGEL_NO_FINAL_WAIT);
}

spargel_status spg_begin_build(spg_build *job, const spargel_convert_options *options,
                               const spargel_matrix *like, uint64_t allowed) {
  spargel_convert_options *ours = &job->options;
  SPG_TRY(spg_sized_read("options", options, ours, sizeof *ours));
  SPG_TRY(spg_choose_value_type("options->value_type", like->values.type, &ours->value_type));
  SPG_TRY(spg_choose_index_type("options->index_type", SPARGEL_TYPE_DEFAULT, &ours->index_type));
  SPG_TRY(spg_check_conversion("options->value_type", like->values.type, ours->value_type));
  SPG_TRY(spg_check_value_support(job->scratch.context, "options->value_type", ours->value_type));
  SPG_TRY(spg_check_op("options->op", ours->op));
  SPG_TRY(check_flags(ours->flags, allowed));
  bool to_blocks = ours->format == SPARGEL_BSR || ours->format == SPARGEL_BLOCKED_ELL;
  if (to_blocks && ours->block_size == 0 && spg_has_blocks(like))
    ours->block_size = like->block;
  ours->size = sizeof *ours;
  job->index_choice = (spg_index_choice){ours->index_type, like->index_type};
  job->values = like->values;
  job->keeps_map = !(allowed & SPARGEL_DROP_ZEROS);
  SPG_TRY(spg_matrix_new(job->scratch.context, &job->result));
  return spg_set_format(job->result, "options", ours->format, ours->block_size, ours->slice_height,
                        ours->flags);
}

spargel_matrix spg_like_both(const spargel_matrix *A, const spargel_matrix *B) {
  return (spargel_matrix){.format = A->format,
                          .block = A->block,
                          .index_type = spg_wider_index(A->index_type, B->index_type),
                          .values.type = spg_common_type(A->values.type, B->values.type)};
}

spargel_status spg_begin_new(spg_build *job, const spargel_convert_options *options,
                             spargel_type value_type) {
  spargel_matrix like = {.index_type = SPARGEL_I32, .values.type = value_type};
  return spg_begin_build(job, options, &like, SPARGEL_DROP_ZEROS);
}

spargel_status spg_view_of_result(const spg_build *job, int64_t rows, int64_t cols, int64_t entries,
                                  spargel_matrix *view) {
  spargel_format format = job->result->format;
  spargel_matrix least = spg_csr_view(rows, cols, entries, SPARGEL_I32);
  least.context = job->scratch.context;
  least.format = format == SPARGEL_CSR || format == SPARGEL_CSC ? SPARGEL_CSR : SPARGEL_COO;
  SPG_TRY(spg_settle_index_type(job->index_choice, &least));
  *view = spg_csr_view(rows, cols, entries,
                       spg_wider_index(least.index_type, spg_index_type_for(entries)));
  return SPARGEL_OK;
}

static bool is_direct(spg_value_map map) {
  return !spg_array_present(map.positions) && !spg_array_present(map.starts) &&
         !spg_array_present(map.picks) && !map.conjugate;
}

/* Gathers the result's values. If there is a source map, the entries do not repeat, so their own
 * map has only positions or picks, and the two maps can be composed. */
static spargel_status store_values(spg_build *job) {
  spargel_matrix *result = job->result;
  spg_value_map own = job->map;
  if (!is_direct(job->source_map)) {
    job->map = job->source_map;
    job->map.picks = spg_array_present(own.picks) ? own.picks : own.positions;
  }
  job->map.conjugate = spg_conjugates(job->options.op);
  if (is_direct(job->map) && job->values.type == job->options.value_type &&
      spg_arena_owns(&job->scratch, job->values)) {
    result->values = job->values;
    SPG_TRY(spg_arena_move(&job->scratch, &result->arena, job->values));
  } else {
    SPG_TRY(
        spg_arena_alloc(&result->arena, job->options.value_type, result->entries, &result->values));
    SPG_TRY(spg_gather(result->context, job->values, job->map, result->values));
  }
  return job->options.flags & SPARGEL_NO_FINAL_WAIT ? SPARGEL_OK
                                                    : spargel_synchronize(result->context);
}

spargel_status spg_build_entries(spg_build *job, spg_entries *entries) {
  if (spg_transposes(job->options.op))
    spg_transpose_entries(entries);
  if (!job->keeps_map && is_direct(job->source_map) && spg_needs_bands(job, entries))
    return spg_build_in_bands(job, entries);
  SPG_TRY(spg_lay_out(&job->scratch, entries, job->index_choice, job->result, &job->map));
  return store_values(job);
}

static spargel_status adopt(spg_build *job, spg_array array, spg_array *own) {
  spargel_matrix *result = job->result;
  if (array.type != result->index_type || !spg_arena_owns(&job->scratch, array))
    return spg_tabulate(&result->arena, ex_at(array), result->index_type, array.count, own);
  *own = array;
  return spg_arena_move(&job->scratch, &result->arena, array);
}

static bool keeps_layout(const spargel_matrix *result, const spargel_matrix *view,
                         bool by_columns) {
  if (view->format != SPARGEL_COO)
    return result->format == (by_columns ? SPARGEL_CSC : SPARGEL_CSR);
  return result->format == SPARGEL_COO && !by_columns && view->sorted && view->base == 0;
}

spargel_status spg_build_rows(spg_build *job, const spargel_matrix *csr, bool transposed,
                              spg_array positions) {
  spargel_matrix *result = job->result;
  bool by_columns = transposed != spg_transposes(job->options.op);
  bool is_coo = csr->format == SPARGEL_COO;
  if (!keeps_layout(result, csr, by_columns)) {
    spg_entries entries;
    SPG_TRY(spg_list_entries(&job->scratch, csr, &entries));
    entries.positions = positions;
    if (transposed)
      spg_transpose_entries(&entries);
    return spg_build_entries(job, &entries);
  }
  result->rows = by_columns ? csr->cols : csr->rows;
  result->cols = by_columns ? csr->rows : csr->cols;
  result->entries = csr->entries;
  result->sorted = true;
  result->longest_row = is_coo ? -1 : csr->longest_row;
  SPG_TRY(spg_settle_index_type(job->index_choice, result));
  SPG_TRY(is_coo ? adopt(job, csr->row_indices, &result->row_indices)
                 : adopt(job, csr->offsets, &result->offsets));
  SPG_TRY(
      adopt(job, csr->column_indices, by_columns ? &result->row_indices : &result->column_indices));
  job->map = (spg_value_map){.positions = positions};
  return store_values(job);
}

spargel_status spg_plan_refill(spg_build *job, const spargel_matrix *source) {
  SPG_TRY(spg_refill_plan(&job->scratch, source, job->result, job->map, &job->plan));
  job->plan->op = job->options.op;
  return SPARGEL_OK;
}

/* There are usually no zeros, and looking for them costs far less than a copy. */
static spargel_status drop_zeros(spg_build *job) {
  spargel_matrix *full = job->result;
  spg_summary sizes;
  SPG_TRY(
      spg_summarize(full->context, ex_magnitude(full->values, ex_index()), full->entries, &sizes));
  if (sizes.min > 0 || full->entries == 0)
    return SPARGEL_OK;
  job->options.op = SPARGEL_OP_NONE;
  job->options.flags &= SPARGEL_COLUMN_MAJOR_BLOCKS;
  SPG_TRY(spargel_drop_small(full->context, full, 0, &job->options, &job->result));
  spargel_matrix_destroy(full);
  return SPARGEL_OK;
}

spargel_status spg_finish_build(spg_build *job, spargel_status status, spargel_matrix **result,
                                spargel_plan **plan) {
  spg_arena_free(&job->scratch);
  if (status == SPARGEL_OK && job->options.flags & SPARGEL_DROP_ZEROS)
    status = drop_zeros(job);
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
