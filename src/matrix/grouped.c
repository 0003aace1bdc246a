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

spargel_status spg_open_grouped(spargel_context *context, const spargel_matrix *A,
                                spargel_axis axis, spg_line_order order, spg_grouped *grouped) {
  spargel_type type = A->values.type;
  /* A sum must not round repeated entries on the way, and integers must not saturate. */
  bool widens = !A->sorted && (order == SPG_REPEATS_ALLOWED || spg_is_integer(type));
  spargel_convert_options options = {.size = sizeof options,
                                     .format = format_for(axis),
                                     .value_type = widens ? spg_double_type(type) : type};
  if (spg_is_grouped(A, axis, order))
    grouped->matrix = spg_matrix_retain(A);
  else
    SPG_TRY(spargel_convert(context, A, &options, &grouped->matrix, NULL));
  return spg_find_lines(context, grouped->matrix, axis, &grouped->lines);
}
