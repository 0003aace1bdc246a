#include "multiply/broadcast.h"

#include "matrix/entries.h"

static bool has_padding(const spargel_matrix *A) {
  return spg_has_blocks(A) || A->format == SPARGEL_SLICED_ELL;
}

bool spg_argument_by_lines(const spargel_matrix *A, spg_array vector, bool by_rows,
                           spg_argument *argument) {
  spg_array indices = by_rows ? A->row_indices : A->column_indices;
  *argument = (spg_argument){vector, indices};
  if (!spg_array_present(indices))
    argument->offsets = A->offsets;
  return !has_padding(A) && A->base == 0;
}

bool spg_simple_broadcast(const spargel_matrix *A, const spargel_dense *dense,
                          spg_argument *argument) {
  if (dense->rows == 1 && dense->cols == 1) {
    *argument = (spg_argument){.scalar.stored = dense->values};
    return !has_padding(A);
  }
  return (dense->rows == 1 || dense->cols == 1) &&
         dense->values.count == dense->rows * dense->cols &&
         spg_argument_by_lines(A, dense->values, dense->cols == 1, argument);
}

spargel_status spg_broadcast_positions(spg_arena *scratch, const spargel_matrix *A,
                                       const spargel_dense *dense, spg_array *positions) {
  spg_entries places = spg_place_values(A);
  bool by_rows = dense->order == SPARGEL_ROW_MAJOR;
  spg_expr position = ex_const(0);
  if (dense->rows > 1)
    position = ex_times(places.row, by_rows ? dense->leading : 1);
  if (dense->cols > 1)
    position = ex_add(position, ex_times(places.column, by_rows ? 1 : dense->leading));
  SPG_TRY(spg_tabulate(scratch, position, spg_index_type_for(dense->values.count), A->entries,
                       positions));
  if (!has_padding(A))
    return SPARGEL_OK;
  return spg_evaluate(scratch->context,
                      ex_where(spg_lies_inside(&places), ex_at(*positions), ex_const(-1)),
                      *positions);
}
