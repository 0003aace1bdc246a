#include "direct/ldu/true_matrix.h"

#include "dense/passes.h"

int64_t spg_true_matrix_bytes(const spg_ldu *F) {
  enum { INDEX = 4, PLAN = 1024 };
  int64_t value = (int64_t)spargel_type_size(F->type);
  int64_t wide = (int64_t)spargel_type_size(spg_double_type(F->type));
  int64_t side = spg_entry_count(&F->A->by_row) * INT64_C(2) * INDEX +
                 (F->layout.order + INT64_C(1)) * (3 * INDEX + 8 + SPG_WEIGHINGS * wide);
  return F->items * (2 * side + spg_entry_count(&F->A->by_row) * (value + wide)) + 2 * PLAN;
}

spargel_status spg_update_true_values(spg_true_matrix *A) {
  A->arena.context = A->precisions->outer.context;
  if (!spg_refines_on_host(A->precisions)) {
    A->values = A->device_values;
  } else if (!A->is_current) {
    SPG_TRY(spg_provide(&A->arena, A->device_values.type, A->device_values.count, &A->values));
    SPG_TRY(spg_bring_out(A->precisions, A->device_values, A->values));
  }
  A->is_current = true;
  return SPARGEL_OK;
}

static bool can_share_pattern(const spg_true_matrix *A) {
  const spargel_matrix *pattern = A->device_pattern;
  return pattern->context == A->arena.context && pattern->index_type == SPARGEL_I32 &&
         pattern->base == 0;
}

static spargel_status open_matrix(const spg_true_matrix *A, const spg_ldu *F, bool transposed,
                                  spg_oriented_matrix *side) {
  const spg_pattern *pattern = transposed ? &F->A->by_column : &F->A->by_row;
  int64_t entries = spg_entry_count(pattern), order = pattern->rows;
  SPG_TRY(spg_matrix_new(A->arena.context, &side->csr));
  spargel_matrix *csr = side->csr;
  SPG_TRY(spg_set_format(csr, "A", SPARGEL_CSR, 0, 0, 0));
  csr->index_type = SPARGEL_I32;
  csr->rows = csr->cols = F->items * order;
  csr->entries = F->items * entries;
  csr->sorted = true;
  csr->values = A->values;
  for (int32_t i = 0; i < order; i++)
    csr->longest_row = spg_max(csr->longest_row, spg_row_length(pattern, i));
  if (!transposed && F->items == 1 && can_share_pattern(A)) {
    csr->offsets = A->device_pattern->offsets;
    csr->column_indices = A->device_pattern->column_indices;
    return SPARGEL_OK;
  }
  SPG_TRY(spg_upload_stacked(&csr->arena, pattern->offsets, order + 1,
                             (spg_stacking){F->items, entries, true}, &csr->offsets));
  SPG_TRY(spg_upload_stacked(&csr->arena, pattern->columns, entries,
                             (spg_stacking){F->items, order}, &csr->column_indices));
  if (!transposed)
    return SPARGEL_OK;
  SPG_TRY(spg_upload_stacked(&csr->arena, pattern->sources, entries,
                             (spg_stacking){F->items, entries}, &side->sources));
  return spg_arena_alloc(&csr->arena, A->values.type, csr->entries, &csr->values);
}

static spargel_status open_side(const spg_true_matrix *A, const spg_ldu *F, bool transposed,
                                spg_oriented_matrix *side) {
  spargel_type wide = spg_double_type(F->type);
  SPG_TRY(open_matrix(A, F, transposed, side));
  spg_arena *arena = &side->csr->arena;
  int64_t rows = F->items * F->layout.order;
  for (int i = 0; i < SPG_WEIGHINGS; i++)
    SPG_TRY(spg_arena_alloc(arena, wide, rows, &side->row_sums[i]));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_F64, rows, &side->column_scale));
  spg_pool scratch = {0};
  const double *scale = spg_scale_of_axis(&scratch, F, !transposed);
  spargel_status status =
      scale ? spg_upload_repeated(A->arena.context, scale, F->layout.order, side->column_scale)
            : SPARGEL_OUT_OF_MEMORY;
  spg_pool_free(&scratch);
  SPG_TRY(status);
  spargel_spmv_options options = {.size = sizeof options, .x_type = wide};
  return spargel_spmv_plan(A->arena.context, side->csr, &options, &side->product);
}

static void close_side(spg_oriented_matrix *side) {
  spargel_plan_destroy(side->product);
  spargel_matrix_destroy(side->csr);
  *side = (spg_oriented_matrix){0};
}

static spargel_status sum_sizes(const spargel_matrix *csr, spg_array terms, spg_array sums) {
  return spg_gather(csr->context, terms, (spg_value_map){.starts = csr->offsets, .absolute = true},
                    sums);
}

spargel_status spg_sum_term_sizes(const spg_oriented_matrix *side, spg_array x, spg_array sums) {
  const spargel_matrix *csr = side->csr;
  SPG_TRY(spg_combine_values(csr->context, spg_plain_term(csr->values, (spg_array){0}),
                             spg_plain_term(x, csr->column_indices), true, side->terms));
  return sum_sizes(csr, side->terms, sums);
}

static spargel_status update_side(spg_true_matrix *A, const spg_ldu *F, bool transposed,
                                  spg_oriented_matrix *side) {
  if (!side->csr)
    SPG_TRY(open_side(A, F, transposed, side));
  if (transposed)
    SPG_TRY(
        spg_gather(A->arena.context, A->values, (spg_value_map){side->sources}, side->csr->values));
  SPG_TRY(spargel_plan_update_values(side->product));
  SPG_TRY(spg_provide(&A->arena, spg_double_type(F->type), side->csr->entries, &A->terms));
  side->terms = A->terms;
  SPG_TRY(spg_sum_term_sizes(side, side->column_scale, side->row_sums[SPG_SCALED_COLUMNS]));
  return sum_sizes(side->csr, side->csr->values, side->row_sums[SPG_GIVEN_COLUMNS]);
}

spargel_status spg_update_true_side(spg_true_matrix *A, const spg_ldu *F, bool transposed) {
  spg_oriented_matrix *side = &A->sides[transposed];
  SPG_TRY(spg_update_true_values(A));
  spargel_status status = side->is_current ? SPARGEL_OK : update_side(A, F, transposed, side);
  side->is_current = true;
  if (status != SPARGEL_OK)
    close_side(side);
  return status;
}

void spg_release_true_matrix(spg_true_matrix *A) {
  close_side(&A->sides[0]);
  close_side(&A->sides[1]);
  spg_arena_free(&A->arena);
  *A = (spg_true_matrix){A->precisions, A->device_values, A->device_pattern};
}
