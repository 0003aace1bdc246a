#include "matrix/grouped.h"

static spargel_format format_for(spargel_axis axis) {
  return axis == SPARGEL_EACH_ROW      ? SPARGEL_CSR
         : axis == SPARGEL_EACH_COLUMN ? SPARGEL_CSC
                                       : SPARGEL_COO;
}

static bool may_have_padding(const spargel_matrix *A) {
  return A->format == SPARGEL_SLICED_ELL || A->format == SPARGEL_BLOCKED_ELL ||
         A->rows % A->block != 0 || A->cols % A->block != 0;
}

bool spg_is_grouped(const spargel_matrix *A, spargel_axis axis, spg_line_order order) {
  if (!A->sorted && order != SPG_REPEATS_ALLOWED)
    return false;
  if (A->format == format_for(axis))
    return true;
  return axis == SPARGEL_WHOLE &&
         (order == SPG_ROW_BY_ROW ? A->format == SPARGEL_CSR : !may_have_padding(A));
}

spargel_status spg_find_lines(spargel_context *context, const spargel_matrix *A, spargel_axis axis,
                              spg_segments *lines) {
  int64_t count = spg_lines_along(axis, A->rows, A->cols);
  if (count == 1 || A->entries == 0) {
    *lines = spg_equal_lines(count, A->entries);
    return SPARGEL_OK;
  }
  *lines = (spg_segments){A->offsets, A->base, count, A->longest_row, A->entries};
  return A->longest_row < 0 ? spg_longest_row(context, A->offsets, &lines->longest) : SPARGEL_OK;
}

/* A sum must not round repeated entries on the way, and integers must not saturate. */
static spargel_type type_for(const spargel_matrix *A, spg_line_order order) {
  spargel_type type = A->values.type;
  bool widens = !A->sorted && (order == SPG_REPEATS_ALLOWED || spg_is_integer(type));
  return widens ? spg_double_type(type) : type;
}

spargel_status spg_open_grouped(spargel_context *context, const spargel_matrix *A,
                                spargel_axis axis, spg_line_order order, spg_grouped *grouped) {
  spargel_convert_options options = {
      .size = sizeof options, .format = format_for(axis), .value_type = type_for(A, order)};
  if (spg_is_grouped(A, axis, order))
    grouped->matrix = spg_matrix_retain(A);
  else
    SPG_TRY(spargel_convert(context, A, &options, &grouped->matrix, NULL));
  return spg_find_lines(context, grouped->matrix, axis, &grouped->lines);
}

spargel_status spg_find_occupied_lines(spg_arena *scratch, spg_expr line, int64_t total,
                                       spg_segments *lines) {
  spg_selection firsts;
  SPG_TRY(spg_select(scratch, ex_or(ex_differ(line, ex_shifted(line, -1)), ex_not(ex_index())),
                     total, &firsts));
  spg_arena_drop(scratch, firsts.ranks);
  *lines = (spg_segments){.starts = firsts.list, .count = firsts.count, .total = total};
  return spg_longest_row(scratch->context, lines->starts, &lines->longest);
}

spargel_status spg_open_occupied(spg_arena *scratch, const spargel_matrix *A, spargel_axis axis,
                                 spg_grouped *grouped) {
  spargel_convert_options options = {.size = sizeof options,
                                     .format = SPARGEL_COO,
                                     .value_type = type_for(A, SPG_ROW_BY_ROW),
                                     .op = axis == SPARGEL_EACH_COLUMN ? SPARGEL_OP_TRANSPOSE
                                                                       : SPARGEL_OP_NONE};
  SPG_TRY(spargel_convert(scratch->context, A, &options, &grouped->matrix, NULL));
  return spg_find_occupied_lines(scratch, ex_at(grouped->matrix->row_indices),
                                 grouped->matrix->entries, &grouped->lines);
}
