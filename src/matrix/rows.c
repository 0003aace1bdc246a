#include "matrix/rows.h"

#include "matrix/layout.h"
#include "matrix/refill.h"

spargel_matrix spg_csr_view(int64_t rows, int64_t cols, int64_t entries, spargel_type index_type) {
  return (spargel_matrix){.format = SPARGEL_CSR,
                          .index_type = index_type,
                          .rows = rows,
                          .cols = cols,
                          .entries = entries,
                          .block = 1,
                          .sorted = true,
                          .longest_row = -1};
}

/* Returns a view of A's own pattern. A must be sorted CSR or COO; or sorted CSC, which is viewed as
 * its transpose. */
static spargel_matrix view_of(const spargel_matrix *A) {
  bool plain = A->format != SPARGEL_CSC;
  spargel_matrix csr =
      spg_csr_view(spg_line_count(A), plain ? A->cols : A->rows, A->entries, A->index_type);
  csr.base = A->base;
  csr.longest_row = A->longest_row;
  csr.offsets = A->offsets;
  csr.column_indices = plain ? A->column_indices : A->row_indices;
  if (A->format == SPARGEL_COO) {
    csr.format = SPARGEL_COO;
    csr.row_indices = A->row_indices;
  }
  return csr;
}

static spargel_status sort_into(spg_arena *scratch, const spargel_matrix *A, spargel_matrix *sorted,
                                spg_arena *arena, spg_rows *rows) {
  spg_entries entries;
  SPG_TRY(spg_list_entries(scratch, A, &entries));
  SPG_TRY(spg_lay_out(scratch, &entries, (spg_index_choice){.inherited = A->index_type}, sorted,
                      &rows->map));
  rows->csr = view_of(sorted);
  SPG_TRY(spg_arena_move(&sorted->arena, arena,
                         sorted->format == SPARGEL_COO ? sorted->row_indices : sorted->offsets));
  SPG_TRY(spg_arena_move(&sorted->arena, arena, sorted->column_indices));
  return spg_move_map(scratch, arena, rows->map);
}

static spargel_status open_as(spg_arena *arena, const spargel_matrix *A, spargel_format format,
                              spg_rows *rows) {
  if (A->format == format && A->sorted) {
    *rows = (spg_rows){view_of(A)};
    return SPARGEL_OK;
  }
  *rows = (spg_rows){.copied = true};
  spg_arena scratch = {.context = arena->context};
  spargel_matrix sorted = spg_csr_view(0, 0, 0, A->index_type);
  sorted.format = format;
  sorted.context = sorted.arena.context = arena->context;
  spargel_status status = sort_into(&scratch, A, &sorted, arena, rows);
  spg_arena_free(&sorted.arena);
  spg_arena_free(&scratch);
  return status;
}

spargel_status spg_open_rows(spg_arena *arena, const spargel_matrix *A, spg_rows *rows) {
  return open_as(arena, A, SPARGEL_CSR, rows);
}

spargel_status spg_open_lines(spg_arena *arena, const spargel_matrix *A, spg_rows *rows) {
  if (A->format != SPARGEL_CSC || !A->sorted)
    return spg_open_rows(arena, A, rows);
  *rows = (spg_rows){view_of(A), .transposed = true};
  return SPARGEL_OK;
}

/* A view's index type must also hold its positions. */
static bool stays_coo(const spargel_matrix *A) {
  return A->format == SPARGEL_COO && (A->index_type == SPARGEL_I64 || A->entries <= INT32_MAX);
}

spargel_status spg_open_rows_or_coo(spg_arena *arena, const spargel_matrix *A, spg_rows *rows) {
  return open_as(arena, A, stays_coo(A) ? SPARGEL_COO : SPARGEL_CSR, rows);
}

spargel_status spg_open_lines_or_coo(spg_arena *arena, const spargel_matrix *A, spg_rows *rows) {
  return (stays_coo(A) ? spg_open_rows_or_coo : spg_open_lines)(arena, A, rows);
}

spargel_status spg_take_values(spg_arena *arena, spg_array values, spargel_type type,
                               spg_rows *rows) {
  rows->csr.values = values;
  if (rows->copied || type != values.type)
    SPG_TRY(spg_arena_alloc(arena, type, rows->csr.entries, &rows->csr.values));
  return spg_retake_values(arena->context, values, rows);
}

spargel_status spg_retake_values(spargel_context *context, spg_array values, spg_rows *rows) {
  if (rows->copied || rows->csr.values.type != values.type)
    return spg_gather(context, values, rows->map, rows->csr.values);
  rows->csr.values = values;
  return SPARGEL_OK;
}

static spargel_status rebase_array(spg_arena *arena, int base, spargel_type type,
                                   spg_array *array) {
  spg_array old = *array;
  if (base == 0 && old.type == type)
    return SPARGEL_OK;
  SPG_TRY(spg_tabulate(arena, ex_plus(ex_at(old), -base), type, old.count, array));
  spg_arena_drop(arena, old);
  return SPARGEL_OK;
}

spargel_status spg_rebase(spg_arena *arena, spargel_type index_type, spargel_matrix *csr) {
  SPG_TRY(rebase_array(arena, csr->base, index_type, &csr->offsets));
  SPG_TRY(rebase_array(arena, csr->base, index_type, &csr->column_indices));
  csr->base = 0;
  csr->index_type = index_type;
  return SPARGEL_OK;
}
