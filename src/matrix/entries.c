/* Lists the entries of each format. */
#include "matrix/entries.h"

static spg_expr from_zero(const spargel_matrix *A, spg_array indices, spg_expr position) {
  return ex_plus(ex_load(indices, position), -A->base);
}

/* The row, column, block row or slice that holds a position. */
static spg_expr line_of(const spargel_matrix *A, spg_expr position) {
  return ex_segment(A->offsets, ex_plus(position, A->base));
}

static void place_bsr(const spargel_matrix *A, spg_entries *entries) {
  int64_t b = A->block;
  spg_expr block = ex_div(ex_index(), b * b);
  spg_expr slow = ex_mod(ex_div(ex_index(), b), b), fast = ex_mod(ex_index(), b);
  entries->row = ex_add(ex_times(line_of(A, block), b), A->column_major_blocks ? fast : slow);
  entries->column = ex_add(ex_times(from_zero(A, A->column_indices, block), b),
                           A->column_major_blocks ? slow : fast);
}

static void place_blocked_ell(const spargel_matrix *A, spg_entries *entries) {
  int64_t b = A->block, width = spg_max(spg_ell_width(A), 1);
  spg_expr block = ex_add(ex_times(ex_div(ex_index(), width * b * b), width),
                          ex_mod(ex_div(ex_index(), b), width));
  entries->row = ex_div(ex_index(), width * b);
  entries->column =
      ex_add(ex_times(from_zero(A, A->column_indices, block), b), ex_mod(ex_index(), b));
}

spg_entries spg_place_values(const spargel_matrix *A) {
  spg_entries entries = {.rows = A->rows, .cols = A->cols, .count = A->entries};
  entries.row = from_zero(A, A->row_indices, ex_index());
  entries.column = from_zero(A, A->column_indices, ex_index());
  if (A->format == SPARGEL_CSR)
    entries.row = line_of(A, ex_index());
  else if (A->format == SPARGEL_CSC)
    entries.column = line_of(A, ex_index());
  else if (A->format == SPARGEL_SLICED_ELL)
    entries.row = ex_add(ex_times(line_of(A, ex_index()), A->block), ex_mod(ex_index(), A->block));
  else if (A->format == SPARGEL_BSR)
    place_bsr(A, &entries);
  else if (A->format == SPARGEL_BLOCKED_ELL)
    place_blocked_ell(A, &entries);
  return entries;
}

spg_expr spg_lies_inside(const spg_entries *places) {
  spg_expr in_columns =
      ex_and(ex_below(places->column, places->cols), ex_above(places->column, -1));
  return ex_and(ex_below(places->row, places->rows), in_columns);
}

spargel_status spg_list_entries(spg_arena *scratch, const spargel_matrix *matrix,
                                spg_entries *entries) {
  *entries = spg_place_values(matrix);
  if (!spg_has_blocks(matrix) && matrix->format != SPARGEL_SLICED_ELL) {
    entries->sorted = matrix->sorted;
    entries->columns_ascend = matrix->format == SPARGEL_CSC;
    entries->rows_ascend =
        matrix->format == SPARGEL_CSR || (matrix->format == SPARGEL_COO && matrix->sorted);
    return SPARGEL_OK;
  }
  return spg_filter_entries(scratch, spg_lies_inside(entries), entries);
}

static spargel_status keep_selected(spg_arena *scratch, const spg_selection *kept, int64_t extent,
                                    int64_t count, spg_expr *index) {
  spg_array all, selected;
  spargel_type type = spg_index_type_for(extent);
  SPG_TRY(spg_tabulate(scratch, *index, type, count, &all));
  SPG_TRY(spg_tabulate(scratch, ex_load(all, ex_at(kept->list)), type, kept->count, &selected));
  spg_arena_drop(scratch, all);
  *index = ex_at(selected);
  return SPARGEL_OK;
}

spargel_status spg_filter_entries(spg_arena *scratch, spg_expr condition, spg_entries *entries) {
  spg_selection kept;
  SPG_TRY(spg_select(scratch, condition, entries->count, &kept));
  spg_arena_drop(scratch, kept.ranks);
  SPG_TRY(keep_selected(scratch, &kept, entries->rows, entries->count, &entries->row));
  SPG_TRY(keep_selected(scratch, &kept, entries->cols, entries->count, &entries->column));
  entries->count = kept.count;
  if (spg_array_present(entries->positions))
    return spg_tabulate(scratch, ex_load(entries->positions, ex_at(kept.list)),
                        entries->positions.type, kept.count, &entries->positions);
  entries->positions = spg_array_slice(kept.list, 0, kept.count);
  return SPARGEL_OK;
}

void spg_transpose_entries(spg_entries *entries) {
  *entries = (spg_entries){.rows = entries->cols,
                           .cols = entries->rows,
                           .count = entries->count,
                           .row = entries->column,
                           .column = entries->row,
                           .positions = entries->positions,
                           .rows_ascend = entries->columns_ascend,
                           .columns_ascend = entries->rows_ascend,
                           .sorted = entries->sorted};
}
