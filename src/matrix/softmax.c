/* The softmax of a matrix's stored values, in place. A batch is treated as one tall matrix. */
#include "matrix/batch.h"
#include "matrix/grouped.h"
#include "matrix/rows.h"

typedef struct {
  spg_segments lines;
  spg_array positions; /* of the lines' values in the matrix's array; absent if they are in order */
} arrangement;

/* Arranges a single pattern, or all the patterns of a batch that has several. */
static spargel_status sort_into_lines(spg_arena *scratch, spargel_axis axis,
                                      const spargel_matrix *A, arrangement *made) {
  bool transposed = axis == SPARGEL_EACH_COLUMN;
  int64_t height = transposed ? A->cols : A->rows, items = spg_has_patterns(A) ? A->batch : 1;
  spg_entries entries;
  spg_ordered_entries ordered;
  spg_segments *lines = &made->lines;
  SPG_TRY(spg_list_stacked(scratch, A, transposed, height, &entries));
  SPG_TRY(spg_sort_entries(scratch, &entries, &ordered));
  SPG_REQUIRE(ordered.count == entries.count,
              "A has repeated entries, so it cannot hold its softmax; convert it first");
  made->positions = ordered.values.positions;
  *lines = spg_equal_lines(1, ordered.count);
  if (axis == SPARGEL_WHOLE && items == 1)
    return SPARGEL_OK;
  if (axis != SPARGEL_WHOLE && spg_is_hypersparse(items * height, ordered.count))
    return spg_find_occupied_lines(scratch, ordered.row, ordered.count, lines);
  spargel_type type = spg_index_type_for(ordered.count);
  lines->count = items * height;
  SPG_TRY(spg_tabulate(scratch, ordered.row_start, type, lines->count + 1, &lines->starts));
  if (axis == SPARGEL_WHOLE) {
    lines->count = items;
    SPG_TRY(spg_tabulate(scratch, ex_load(lines->starts, ex_times(ex_index(), height)), type,
                         items + 1, &lines->starts));
  }
  return spg_longest_row(scratch->context, lines->starts, &lines->longest);
}

/* Extends the arrangement of a pattern to all the items that share it. */
static spargel_status repeat_for_items(spg_arena *scratch, const spargel_matrix *A,
                                       arrangement *made) {
  spg_segments one = made->lines;
  spg_expr item = ex_div(ex_index(), one.count);
  spg_expr start = ex_plus(ex_load(one.starts, ex_mod(ex_index(), one.count)), -one.base);
  made->lines = (spg_segments){
      .count = one.count * A->batch, .longest = one.longest, .total = one.total * A->batch};
  if (spg_array_present(one.starts))
    SPG_TRY(spg_tabulate(scratch, ex_add(start, ex_times(item, one.total)),
                         spg_index_type_for(made->lines.total), made->lines.count + 1,
                         &made->lines.starts));
  if (!spg_array_present(made->positions) && A->value_stride == one.total)
    return SPARGEL_OK;
  spg_expr position = ex_add(ex_through(made->positions, ex_mod(ex_index(), one.total)),
                             ex_times(ex_div(ex_index(), one.total), A->value_stride));
  return spg_tabulate(scratch, position, spg_index_type_for(spg_all_values(A).count),
                      made->lines.total, &made->positions);
}

static spargel_status softmax(spg_arena *scratch, spargel_axis axis, spargel_matrix *A) {
  spargel_context *context = scratch->context;
  spg_array values = spg_all_values(A), gathered;
  arrangement made = {0};
  SPG_TRY(spg_is_grouped(A, axis, SPG_NO_REPEATS) && !spg_has_patterns(A)
              ? spg_find_lines(context, A, axis, &made.lines)
              : sort_into_lines(scratch, axis, A, &made));
  if (made.lines.total == 0)
    return SPARGEL_OK;
  if (A->batch > 1 && !spg_has_patterns(A))
    SPG_TRY(repeat_for_items(scratch, A, &made));
  if (!spg_array_present(made.positions))
    return spg_softmax(scratch, made.lines, values);
  SPG_TRY(spg_arena_alloc(scratch, values.type, made.lines.total, &gathered));
  SPG_TRY(spg_gather(context, values, (spg_value_map){.positions = made.positions}, gathered));
  SPG_TRY(spg_softmax(scratch, made.lines, gathered));
  return spg_scatter(context, gathered, ex_at(made.positions), gathered.count, values);
}

spargel_status spargel_softmax(spargel_context *context, spargel_axis axis, spargel_matrix *A) {
  SPG_TRY(spg_check_matrix_batch(context, "A", A));
  SPG_TRY(spg_check_axis(axis));
  if (spg_is_complex(A->values.type) || spg_is_integer(A->values.type))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "A has type %s, but must have a real floating type",
                    spargel_type_name(A->values.type));
  spg_arena scratch = {.context = context};
  spargel_status status = softmax(&scratch, axis, A);
  spg_arena_free(&scratch);
  return status;
}
