#include "direct/snapshot.h"

#include "direct/arguments.h"
#include "direct/stacked.h"
#include "matrix/batch.h"
#include "matrix/refill.h"

static spargel_status sort_pattern(spg_arena *scratch, spg_snapshot *snapshot) {
  const spargel_matrix *A = snapshot->source;
  spargel_matrix *csr = snapshot->csr;
  spg_entries entries;
  spg_ordered_entries ordered;
  SPG_TRY(spg_list_entries(scratch, A, &entries));
  SPG_TRY(spg_sort_entries(scratch, &entries, &ordered));
  SPG_TRY(spg_check_count("entries", ordered.count));
  csr->entries = ordered.count;
  SPG_TRY(spg_tabulate(&csr->arena, ordered.row_start, SPARGEL_I32, A->rows + 1, &csr->offsets));
  SPG_TRY(
      spg_tabulate(&csr->arena, ordered.column, SPARGEL_I32, csr->entries, &csr->column_indices));
  snapshot->map = ordered.values;
  return spg_move_map(scratch, &csr->arena, snapshot->map);
}

static spargel_status find_pattern(spargel_context *context, spg_snapshot *snapshot) {
  const spargel_matrix *A = snapshot->source;
  if (A->format == SPARGEL_CSR && A->sorted)
    return spg_matrix_alias(context, A, &snapshot->csr);
  SPG_TRY(spg_matrix_new(context, &snapshot->csr));
  spargel_matrix *csr = snapshot->csr;
  SPG_TRY(spg_set_format(csr, "A", SPARGEL_CSR, 0, 0, 0));
  csr->index_type = SPARGEL_I32;
  csr->rows = A->rows;
  csr->cols = A->cols;
  csr->sorted = true;
  spg_arena scratch = {.context = context};
  spargel_status status = sort_pattern(&scratch, snapshot);
  spg_arena_free(&scratch);
  return status;
}

static spargel_status stack_map(spg_snapshot *snapshot) {
  const spargel_matrix *A = snapshot->source;
  spg_arena *arena = &snapshot->csr->arena;
  spg_value_map *map = &snapshot->map;
  if (!spg_array_present(map->positions) && A->value_stride != snapshot->csr->entries)
    SPG_TRY(spg_tabulate(arena, ex_index(), SPARGEL_I32, A->entries, &map->positions));
  SPG_TRY(
      spg_stack_indices(arena, (spg_stacking){A->batch, map->positions.count, true}, &map->starts));
  return spg_stack_indices(arena, (spg_stacking){A->batch, A->value_stride}, &map->positions);
}

spargel_status spg_open_snapshot(spargel_context *context, const spargel_matrix *A,
                                 spargel_type type, spg_snapshot *snapshot) {
  snapshot->source = spg_matrix_retain(A);
  SPG_TRY(find_pattern(context, snapshot));
  spargel_matrix *csr = snapshot->csr;
  csr->batch = 1;
  SPG_TRY(spg_check_count("entries", A->batch * csr->entries));
  if (A->batch > 1)
    SPG_TRY(stack_map(snapshot));
  SPG_TRY(spg_arena_alloc(&csr->arena, type, A->batch * csr->entries, &snapshot->values));
  csr->values = spg_values_of_items(snapshot, 0, 1);
  return SPARGEL_OK;
}

void spg_close_snapshot(spg_snapshot *snapshot) {
  spargel_matrix_destroy(snapshot->csr);
  spargel_matrix_destroy(snapshot->source);
}

spargel_status spg_take_snapshot(const spg_snapshot *snapshot) {
  return spg_gather(snapshot->csr->context, spg_all_values(snapshot->source), snapshot->map,
                    snapshot->values);
}

static spg_expr parts_differ(spg_expr_op part, spg_array one, spg_array other) {
  return ex_differ(spg_expr_lookup(part, one, ex_index()),
                   spg_expr_lookup(part, other, ex_index()));
}

static spargel_status retake(spg_arena *scratch, const spg_snapshot *snapshot, bool *is_same) {
  spg_array now = snapshot->csr->values, before;
  SPG_TRY(spg_arena_alloc(scratch, now.type, now.count, &before));
  SPG_TRY(spg_copy(scratch->context, now, before));
  SPG_TRY(spg_take_snapshot(snapshot));
  spg_expr differs = parts_differ(SPG_EX_REAL, before, now);
  if (spg_is_complex(now.type))
    differs = ex_or(differs, parts_differ(SPG_EX_IMAG, before, now));
  spg_summary changes;
  SPG_TRY(spg_summarize(scratch->context, differs, now.count, &changes));
  *is_same = changes.max == 0;
  return SPARGEL_OK;
}

spargel_status spg_retake_snapshot(const spg_snapshot *snapshot, bool *is_same) {
  spg_arena scratch = {.context = snapshot->csr->context};
  spargel_status status = retake(&scratch, snapshot, is_same);
  spg_arena_free(&scratch);
  return status;
}
