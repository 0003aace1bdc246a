/* A factor for the caller, which is assembled by rows on the host and then made a matrix. */
#ifndef SPG_DIRECT_HOST_ROWS_H
#define SPG_DIRECT_HOST_ROWS_H

#include "backend/values.h"
#include "symbolic/pattern.h"

typedef struct {
  int64_t rows, cols;
  spargel_type type, index_type;
  int64_t *starts, *ends; /* of each row's room, and of its entries so far */
  char *offsets, *columns, *values;
} spg_host_rows;

/* Begins a matrix in `pool`. Its maker then sets starts[i + 1] to the most entries in row i. */
spargel_status spg_begin_rows(spg_pool *pool, int64_t rows, int64_t cols, spargel_type type,
                              spg_host_rows *made);

spargel_status spg_make_room_in_rows(spg_pool *pool, spg_host_rows *made);

/* Adds `value` times 2^exponent at the end of a row, unless that rounds to zero. */
void spg_append_to_row(spg_host_rows *made, int64_t row, int64_t column, spg_complex value,
                       int exponent);

/* Makes the CSR matrix. Waits. */
spargel_status spg_finish_rows(spargel_context *context, spg_host_rows *made,
                               spargel_matrix **matrix);

#endif
