/* A matrix of any format, seen as sorted CSR for the length of an operation. */
#ifndef SPG_ROWS_H
#define SPG_ROWS_H

#include "matrix/matrix.h"

typedef struct {
  spargel_matrix csr; /* a view: its arrays are the matrix's own, or in an arena */
  bool transposed;    /* the rows are the matrix's columns */
  bool copied;        /* the entries are not in the matrix's own places */
  spg_value_map map;  /* from the matrix's values to these */
} spg_rows;

/* A view with base 0 and no arrays yet. */
spargel_matrix spg_csr_view(int64_t rows, int64_t cols, int64_t entries, spargel_type index_type);

/* These two give only the pattern. The second takes sorted CSC as it is, and so transposed. */
spargel_status spg_open_rows(spg_arena *arena, const spargel_matrix *A, spg_rows *rows);
spargel_status spg_open_lines(spg_arena *arena, const spargel_matrix *A, spg_rows *rows);

/* Sets the view's values from the matrix's, which it shares if it can. */
spargel_status spg_take_values(spg_arena *arena, spg_array values, spargel_type type,
                               spg_rows *rows);

/* Does that again for other values of the same type. Does not wait or allocate. */
spargel_status spg_retake_values(spargel_context *context, spg_array values, spg_rows *rows);

/* Gives a view base 0 and this index type. Arrays of `arena` that are replaced are freed. */
spargel_status spg_rebase(spg_arena *arena, spargel_type index_type, spargel_matrix *csr);

/* The position of a row's first entry, and an entry's column, counted from 0. */
static inline spg_expr spg_row_start(const spargel_matrix *csr, spg_expr row) {
  return ex_plus(ex_load(csr->offsets, row), -csr->base);
}

static inline spg_expr spg_column_at(const spargel_matrix *csr, spg_expr position) {
  return ex_plus(ex_load(csr->column_indices, position), -csr->base);
}

/* The position of a row's first entry in this column or after it; or else the row's end. */
static inline spg_expr spg_seek(const spargel_matrix *csr, spg_expr row, spg_expr column) {
  return ex_search_within(csr->column_indices, ex_plus(column, csr->base), spg_row_start(csr, row),
                          spg_row_start(csr, ex_plus(row, 1)));
}

/* Whether the position that spg_seek gave is that of the entry itself. */
static inline spg_expr spg_found(const spargel_matrix *csr, spg_expr row, spg_expr column,
                                 spg_expr position) {
  return ex_and(ex_equal(column, spg_column_at(csr, position)),
                ex_less(position, spg_row_start(csr, ex_plus(row, 1))));
}

#endif
