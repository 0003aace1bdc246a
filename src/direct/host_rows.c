#include "direct/host_rows.h"

spargel_status spg_begin_rows(spg_pool *pool, int64_t rows, int64_t cols, spargel_type type,
                              spg_host_rows *made) {
  *made = (spg_host_rows){rows, cols, type};
  SPG_NEW(pool, made->starts, rows + 1);
  SPG_NEW(pool, made->ends, rows);
  return SPARGEL_OK;
}

spargel_status spg_make_room_in_rows(spg_pool *pool, spg_host_rows *made) {
  for (int64_t i = 0; i < made->rows; i++) {
    made->starts[i + 1] += made->starts[i];
    made->ends[i] = made->starts[i];
  }
  int64_t room = made->starts[made->rows];
  made->index_type = spg_index_type_for(room);
  int64_t index_size = (int64_t)spargel_type_size(made->index_type);
  SPG_NEW(pool, made->offsets, (made->rows + 1) * index_size);
  SPG_NEW(pool, made->columns, room * index_size);
  SPG_NEW(pool, made->values, room * (int64_t)spargel_type_size(made->type));
  return SPARGEL_OK;
}

void spg_append_to_row(spg_host_rows *made, int64_t row, int64_t column, spg_complex value,
                       int exponent) {
  int64_t *end = &made->ends[row];
  spg_set_index(made->columns, made->index_type, *end, column);
  spg_set_value(made->values, made->type, *end,
                spg_make_complex(ldexp(value.re, exponent), ldexp(value.im, exponent)));
  spg_complex rounded = spg_value_at(made->values, made->type, *end);
  *end += rounded.re != 0 || rounded.im != 0;
}

/* Closes the gaps that zeros left, and gives the count of entries. */
static int64_t close_gaps(const spg_host_rows *made) {
  size_t index = spargel_type_size(made->index_type), value = spargel_type_size(made->type);
  size_t entries = 0;
  for (int64_t i = 0; i < made->rows; i++) {
    size_t start = (size_t)made->starts[i], length = (size_t)made->ends[i] - start;
    memmove(made->columns + entries * index, made->columns + start * index, length * index);
    memmove(made->values + entries * value, made->values + start * value, length * value);
    entries += length;
    spg_set_index(made->offsets, made->index_type, i + 1, (int64_t)entries);
  }
  return (int64_t)entries;
}

spargel_status spg_finish_rows(spargel_context *context, spg_host_rows *made,
                               spargel_matrix **matrix) {
  spargel_matrix_desc desc = {.size = sizeof desc,
                              .format = SPARGEL_CSR,
                              .value_type = made->type,
                              .index_type = made->index_type,
                              .rows = made->rows,
                              .cols = made->cols,
                              .entries = close_gaps(made),
                              .offsets = made->offsets,
                              .column_indices = made->columns,
                              .values = made->values};
  return spargel_matrix_create(context, &desc, matrix);
}
