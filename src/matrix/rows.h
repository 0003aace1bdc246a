/* A matrix of any format, seen as sorted CSR for the length of an operation. Some operations leave
 * COO as sorted COO, since offsets could dwarf its entries; a search then finds each row. */
#ifndef SPG_ROWS_H
#define SPG_ROWS_H

#include "matrix/matrix.h"

typedef struct {
  spargel_matrix csr; /* a view: its arrays are the matrix's own, or in an arena */
  bool transposed;    /* the rows are the matrix's columns */
  bool copied;        /* the pattern is a sorted copy, so the values need `map` */
  spg_value_map map;  /* from the matrix's values to these */
} spg_rows;

/* Returns whether offsets for these rows would cost far more than the entries do. */
static inline bool spg_is_hypersparse(int64_t rows, int64_t entries) {
  return rows > 4 * entries;
}

/* Returns a view of sorted CSR in base 0, with no arrays yet. */
spargel_matrix spg_csr_view(int64_t rows, int64_t cols, int64_t entries, spargel_type index_type);

/* Views A as sorted CSR, without values. If A has another form, its pattern is sorted into
 * `arena`. */
spargel_status spg_open_rows(spg_arena *arena, const spargel_matrix *A, spg_rows *rows);

/* Like spg_open_rows, but sorted CSC is not copied: it is viewed as its transpose. */
spargel_status spg_open_lines(spg_arena *arena, const spargel_matrix *A, spg_rows *rows);

/* These two are like spg_open_rows and spg_open_lines, but they view COO as sorted COO. */
spargel_status spg_open_rows_or_coo(spg_arena *arena, const spargel_matrix *A, spg_rows *rows);
spargel_status spg_open_lines_or_coo(spg_arena *arena, const spargel_matrix *A, spg_rows *rows);

/* Gives the view the matrix's `values` in this type. It shares that array if it can, and otherwise
 * gathers a copy in `arena`. */
spargel_status spg_take_values(spg_arena *arena, spg_array values, spargel_type type,
                               spg_rows *rows);

/* Repeats spg_take_values for new values of the same type. Does not wait or allocate. */
spargel_status spg_retake_values(spargel_context *context, spg_array values, spg_rows *rows);

/* Converts a view of CSR to base 0 and this index type. Arrays of `arena` that it replaces are
 * freed. */
spargel_status spg_rebase(spg_arena *arena, spargel_type index_type, spargel_matrix *csr);

/* Returns an expression for the position of a row's first entry, counted from 0. */
static inline spg_expr spg_row_start(const spargel_matrix *csr, spg_expr row) {
  return csr->format == SPARGEL_COO ? ex_search(csr->row_indices, ex_plus(row, csr->base))
                                    : ex_plus(ex_load(csr->offsets, row), -csr->base);
}

/* Returns an expression that is 1 if entry i of sorted COO is the first of its row. */
static inline spg_expr spg_begins_row(const spargel_matrix *coo) {
  return ex_or(ex_differs_from_previous(coo->row_indices), ex_not(ex_index()));
}

/* Returns an expression for the column of the entry at `position`, counted from 0. */
static inline spg_expr spg_column_at(const spargel_matrix *csr, spg_expr position) {
  return ex_plus(ex_load(csr->column_indices, position), -csr->base);
}

/* Returns an expression for the position of the row's first entry in `column` or after it, or for
 * the row's end if there is none. */
static inline spg_expr spg_seek(const spargel_matrix *csr, spg_expr row, spg_expr column) {
  return ex_search_within(csr->column_indices, ex_plus(column, csr->base), spg_row_start(csr, row),
                          spg_row_start(csr, ex_plus(row, 1)));
}

/* Returns an expression that is 1 if `position`, from spg_seek, holds the entry (row, column). */
static inline spg_expr spg_found(const spargel_matrix *csr, spg_expr row, spg_expr column,
                                 spg_expr position) {
  return ex_and(ex_equal(column, spg_column_at(csr, position)),
                ex_less(position, spg_row_start(csr, ex_plus(row, 1))));
}

#endif
