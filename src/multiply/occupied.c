#include "multiply/occupied.h"

#include "index/axis.h"
#include "matrix/entries.h"
#include "matrix/rows.h"

static bool has_padding(const spargel_matrix *A) {
  return spg_has_blocks(A) || A->format == SPARGEL_SLICED_ELL;
}

bool spg_has_mostly_empty_rows(const spargel_matrix *A, const spargel_matrix *B) {
  int64_t rows =
      spg_max(A->format == SPARGEL_CSR ? 0 : A->rows, B->format == SPARGEL_CSR ? 0 : B->rows);
  return spg_is_hypersparse(rows, A->entries + B->entries) && !has_padding(A) && !has_padding(B);
}

/* Makes COO in base 0 with A's values, in their order, and with indices of its own. */
static spargel_status list_as_coo(spargel_context *context, const spargel_matrix *A,
                                  spargel_type index_type, spargel_matrix **result) {
  spg_entries places = spg_place_values(A);
  SPG_TRY(spg_matrix_alias(context, A, result));
  spargel_matrix *coo = *result;
  coo->format = SPARGEL_COO;
  coo->index_type = index_type;
  coo->base = 0;
  coo->offsets = (spg_array){0};
  coo->sorted = A->sorted && A->format != SPARGEL_CSC;
  coo->longest_row = -1;
  SPG_TRY(spg_tabulate(&coo->arena, places.row, index_type, A->entries, &coo->row_indices));
  return spg_tabulate(&coo->arena, places.column, index_type, A->entries, &coo->column_indices);
}

/* Replaces each index in two arrays with its rank among all their distinct ones, which it lists. */
static spargel_status renumber(spg_arena *arena, int64_t extent, spg_array first, spg_array second,
                               spg_array *distinct) {
  spargel_context *context = arena->context;
  spg_axis both = {extent, first.count + second.count}, used, ranks;
  spg_expr either =
      ex_where(ex_below(ex_index(), first.count), ex_at(first), ex_near(second, -first.count));
  SPG_TRY(spg_tabulate(arena, either, first.type, both.count, &both.list));
  SPG_TRY(spg_split_axis(arena, &both, &used, &ranks));
  SPG_TRY(spg_evaluate(context, ex_at(ranks.list), first));
  SPG_TRY(spg_evaluate(context, ex_near(ranks.list, first.count), second));
  spg_arena_drop(arena, both.list);
  spg_arena_drop(arena, ranks.list);
  *distinct = used.list;
  return SPARGEL_OK;
}

spargel_status spg_occupy_for_product(spargel_context *context, const spargel_matrix *A,
                                      const spargel_matrix *B, spg_occupied *pair) {
  spargel_type type = spg_wider_index(A->index_type, B->index_type);
  pair->extent = A->rows;
  SPG_TRY(list_as_coo(context, A, type, &pair->A));
  SPG_TRY(list_as_coo(context, B, type, &pair->B));
  spg_arena *arena = &pair->A->arena;
  spg_array inner, rows = pair->A->row_indices;
  SPG_TRY(renumber(arena, A->rows, rows, spg_array_slice(rows, 0, 0), &pair->rows));
  SPG_TRY(renumber(arena, A->cols, pair->A->column_indices, pair->B->row_indices, &inner));
  pair->A->rows = pair->rows.count;
  pair->A->cols = pair->B->rows = inner.count;
  spg_arena_drop(arena, inner);
  return SPARGEL_OK;
}

spargel_status spg_restore_rows(const spg_occupied *pair, const spargel_matrix *small,
                                spargel_matrix **restored) {
  spargel_context *context = pair->A->context;
  SPG_TRY(list_as_coo(context, small, spg_wider_index(small->index_type, pair->A->index_type),
                      restored));
  spg_array rows = (*restored)->row_indices;
  (*restored)->rows = pair->extent;
  return spg_evaluate(context, ex_load(pair->rows, ex_at(rows)), rows);
}

void spg_free_occupied(spg_occupied *pair) {
  spargel_matrix_destroy(pair->A);
  spargel_matrix_destroy(pair->B);
}
