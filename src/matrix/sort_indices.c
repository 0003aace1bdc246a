/* Sorts a matrix's entries, and leaves repeated ones apart. */
#include "matrix/entries.h"

/* Lists the places of A's indices, line by line: for BSR those of its blocks, and for CSC those of
 * its transpose. */
static spg_entries list_pattern(const spargel_matrix *A) {
  spargel_matrix pattern = *A;
  if (A->format == SPARGEL_BSR) {
    pattern.format = SPARGEL_CSR;
    pattern.rows = spg_line_count(A);
    pattern.cols = spg_column_extent(A);
    pattern.entries = spg_index_count(A);
  }
  spg_entries places = spg_place_values(&pattern);
  if (A->format == SPARGEL_CSC)
    spg_transpose_entries(&places);
  return places;
}

static spargel_status is_in_order(spargel_context *context, const spg_entries *places, bool *yes) {
  spg_expr row_rise = ex_sub(ex_shifted(places->row, 1), places->row);
  spg_expr column_falls = ex_less(ex_shifted(places->column, 1), places->column);
  spg_summary advance;
  SPG_TRY(spg_summarize(context, ex_sub(row_rise, column_falls), places->count - 1, &advance));
  *yes = advance.min >= 0;
  return SPARGEL_OK;
}

/* Stores one of A's index arrays in base 0, if it has that one. */
static spargel_status copy_indices(const spargel_matrix *A, spg_array from, spg_array order,
                                   spargel_matrix *copy, spg_array *to) {
  if (!spg_array_present(from))
    return SPARGEL_OK;
  return spg_tabulate(&copy->arena, ex_plus(ex_load(from, ex_through(order, ex_index())), -A->base),
                      A->index_type, from.count, to);
}

static spargel_status copy_in_order(spg_arena *scratch, const spargel_matrix *A, spg_array order,
                                    spargel_matrix *copy) {
  SPG_TRY(copy_indices(A, A->offsets, (spg_array){0}, copy, &copy->offsets));
  SPG_TRY(copy_indices(A, A->row_indices, order, copy, &copy->row_indices));
  SPG_TRY(copy_indices(A, A->column_indices, order, copy, &copy->column_indices));
  spg_value_map map = {.positions = order};
  int64_t each = A->block * A->block;
  spg_expr block = ex_load(order, ex_div(ex_index(), each));
  if (each > 1)
    SPG_TRY(spg_tabulate(scratch, ex_add(ex_times(block, each), ex_mod(ex_index(), each)),
                         spg_index_type_for(A->entries), A->entries, &map.positions));
  SPG_TRY(spg_arena_alloc(&copy->arena, A->values.type, A->entries, &copy->values));
  return spg_gather(scratch->context, A->values, map, copy->values);
}

static spargel_status sort_indices(spg_arena *scratch, const spargel_matrix *A,
                                   spargel_matrix **copy) {
  spg_entries places = list_pattern(A);
  spg_ordered_entries ordered;
  bool in_order = A->sorted;
  if (!in_order)
    SPG_TRY(is_in_order(scratch->context, &places, &in_order));
  if (in_order)
    return SPARGEL_OK;
  SPG_TRY(spg_sort_entries(scratch, &places, &ordered));
  SPG_TRY(spg_matrix_new(scratch->context, copy));
  spg_describe_like(*copy, A);
  (*copy)->base = 0;
  (*copy)->sorted = ordered.count == places.count;
  return copy_in_order(scratch, A, ordered.values.positions, *copy);
}

spargel_status spargel_sort_indices(spargel_context *context, const spargel_matrix *A,
                                    spargel_matrix **result) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(result);
  if (A->format == SPARGEL_SLICED_ELL || A->format == SPARGEL_BLOCKED_ELL)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "A has an ELL format, which only spargel_convert sorts");
  spg_arena scratch = {.context = context};
  spargel_matrix *copy = NULL;
  spargel_status status = sort_indices(&scratch, A, &copy);
  if (status == SPARGEL_OK)
    status = spargel_synchronize(context);
  spg_arena_free(&scratch);
  if (status == SPARGEL_OK)
    *result = copy;
  else
    spargel_matrix_destroy(copy);
  return status;
}
