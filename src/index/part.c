#include "index/part.h"

#include "backend/selection.h"
#include "matrix/inspect.h"

static spg_loaded_rows kernel_view(const spg_part *part) {
  return (spg_loaded_rows){part->csr.offsets, part->csr.column_indices, part->payload,
                           part->csr.base};
}

/* Allocates the column indices and payload of `to`, whose number of entries is set. */
static spargel_status allocate_entries(spg_arena *scratch, const spg_part *from, spg_part *to) {
  spargel_type index = to->csr.index_type;
  SPG_TRY(spg_arena_alloc(scratch, index, to->csr.entries, &to->csr.column_indices));
  return spg_arena_alloc(scratch, spg_array_present(from->payload) ? from->payload.type : index,
                         to->csr.entries, &to->payload);
}

static void replace(spg_arena *scratch, spg_part *part, const spg_part *next) {
  if (part->is_new) {
    spg_arena_drop(scratch, part->csr.offsets);
    spg_arena_drop(scratch, part->csr.column_indices);
    spg_arena_drop(scratch, part->payload);
  }
  *part = *next;
  part->is_new = true;
}

/* Returns the position of a column among `cols`, or -1 if it is not selected. */
static spg_expr renumbered(const spg_axis *cols, spg_array table, spg_expr column) {
  return spg_array_present(table) ? ex_load(table, column) : spg_axis_position(cols, column);
}

/* Fills entry i of `to` from position source(i) of `from`. Columns are renumbered unless `cols` is
 * NULL. */
static spargel_status fill(spg_arena *scratch, const spg_part *from, spg_expr source,
                           const spg_axis *cols, spg_array table, const spg_part *to) {
  spargel_context *context = scratch->context;
  spg_array positions = to->payload;
  if (spg_array_present(from->payload))
    SPG_TRY(spg_arena_alloc(scratch, from->csr.index_type, to->csr.entries, &positions));
  SPG_TRY(spg_evaluate(context, source, positions));
  spg_expr column = spg_column_at(&from->csr, ex_at(positions));
  SPG_TRY(spg_evaluate(context, cols ? renumbered(cols, table, column) : column,
                       to->csr.column_indices));
  if (!spg_array_present(from->payload))
    return SPARGEL_OK;
  SPG_TRY(spg_gather(context, from->payload, (spg_value_map){.positions = positions}, to->payload));
  spg_arena_drop(scratch, positions);
  return SPARGEL_OK;
}

static spargel_status copy_runs(spg_arena *scratch, const spg_part *from, spg_array firsts,
                                const spg_part *to) {
  const spg_selection_ops *native = scratch->context->backend->selection;
  spg_loaded_rows source = kernel_view(from), target = kernel_view(to);
  if (to->csr.entries == 0)
    return SPARGEL_OK;
  if (native && from->csr.index_type == to->csr.index_type)
    return native->copy_runs(scratch->context, &source, firsts, &target);
  SPG_TRY(spg_evaluate(scratch->context, ex_sub(ex_at(firsts), ex_at(to->csr.offsets)), firsts));
  spg_expr shift = ex_load(firsts, ex_segment(to->csr.offsets, ex_index()));
  return fill(scratch, from, ex_add(shift, ex_index()), NULL, (spg_array){0}, to);
}

/* Replaces the part with `count` rows, where row i holds the entries from position first(i) up to
 * end(i). `lengths` summarizes those runs. */
static spargel_status take_runs(spg_arena *scratch, spg_expr first, spg_expr end, int64_t count,
                                spg_summary lengths, spg_part *part) {
  spg_array firsts;
  spargel_type type = spg_wider_index(part->csr.index_type, spg_index_type_for(lengths.sum));
  spg_part next = {spg_csr_view(count, part->csr.cols, lengths.sum, type)};
  next.csr.longest_row = lengths.max;
  SPG_TRY(allocate_entries(scratch, part, &next));
  SPG_TRY(spg_tabulate(scratch, first, type, count, &firsts));
  SPG_TRY(spg_offsets_of(scratch, ex_sub(end, ex_at(firsts)), type, count, &next.csr.offsets));
  SPG_TRY(copy_runs(scratch, part, firsts, &next));
  spg_arena_drop(scratch, firsts);
  replace(scratch, part, &next);
  return SPARGEL_OK;
}

spargel_status spg_take_spans(spg_arena *scratch, const spg_axis *rows, spg_expr first,
                              spg_expr end, spg_part *part) {
  spg_expr row = spg_axis_at(rows, ex_index());
  spargel_type type = spg_index_type_for(part->csr.entries);
  spg_array firsts, ends;
  spg_summary lengths;
  SPG_TRY(spg_tabulate(scratch, spg_seek(&part->csr, row, first), type, rows->count, &firsts));
  SPG_TRY(spg_tabulate(scratch, spg_seek(&part->csr, row, end), type, rows->count, &ends));
  SPG_TRY(
      spg_summarize(scratch->context, ex_sub(ex_at(ends), ex_at(firsts)), rows->count, &lengths));
  SPG_TRY(take_runs(scratch, ex_at(firsts), ex_at(ends), rows->count, lengths, part));
  spg_arena_drop(scratch, firsts);
  spg_arena_drop(scratch, ends);
  return SPARGEL_OK;
}

/* The position at which selected row i begins, or with a `shift` of 1, ends. */
static spg_expr row_edge(const spargel_matrix *csr, const spg_axis *rows, int shift) {
  return spg_row_start(csr, ex_plus(spg_axis_at(rows, ex_index()), shift));
}

/* Whether the view already is CSR with just these rows. */
static bool has_just(const spargel_matrix *csr, const spg_axis *rows) {
  return spg_is_whole(rows) && csr->format == SPARGEL_CSR;
}

static spargel_status measure_rows(spargel_context *context, const spargel_matrix *csr,
                                   const spg_axis *rows, spg_summary *lengths) {
  *lengths = (spg_summary){.sum = csr->entries};
  if (has_just(csr, rows))
    return SPARGEL_OK;
  return spg_summarize(context, ex_sub(row_edge(csr, rows, 1), row_edge(csr, rows, 0)), rows->count,
                       lengths);
}

spargel_status spg_count_in_rows(spargel_context *context, const spargel_matrix *csr,
                                 const spg_axis *rows, int64_t *count) {
  spg_summary lengths;
  SPG_TRY(measure_rows(context, csr, rows, &lengths));
  *count = lengths.sum;
  return SPARGEL_OK;
}

static spargel_status take_measured_rows(spg_arena *scratch, const spg_axis *rows,
                                         spg_summary lengths, spg_part *part) {
  if (has_just(&part->csr, rows))
    return SPARGEL_OK;
  return take_runs(scratch, row_edge(&part->csr, rows, 0), row_edge(&part->csr, rows, 1),
                   rows->count, lengths, part);
}

/* Adjacent rows of CSR are one run of its entries, which is copied whole. */
static spargel_status take_adjacent_rows(spg_arena *scratch, const spg_axis *rows, spg_part *part) {
  spargel_context *context = scratch->context;
  const spargel_matrix *csr = &part->csr;
  spg_array offsets = spg_array_slice(csr->offsets, rows->start, rows->count + 1);
  /* One summary finds the rows' lengths and, as a last element that is negated, where they begin.
   */
  spg_expr start = ex_times(ex_load(offsets, ex_const(0)), -1);
  spg_summary found;
  SPG_TRY(spg_summarize(context,
                        ex_where(ex_below(ex_index(), rows->count), ex_length(offsets), start),
                        offsets.count, &found));
  int64_t first = -found.min, count = found.sum + first;
  spg_part next = {spg_csr_view(rows->count, csr->cols, count, csr->index_type)};
  next.csr.longest_row = spg_max(found.max, 0);
  SPG_TRY(allocate_entries(scratch, part, &next));
  SPG_TRY(spg_tabulate(scratch, ex_plus(ex_at(offsets), -first), csr->index_type, offsets.count,
                       &next.csr.offsets));
  SPG_TRY(spg_copy(context, spg_array_slice(csr->column_indices, first, count),
                   next.csr.column_indices));
  SPG_TRY(spg_copy(context, spg_array_slice(part->payload, first, count), next.payload));
  replace(scratch, part, &next);
  return SPARGEL_OK;
}

static spargel_status take_rows(spg_arena *scratch, const spg_axis *rows, spg_part *part) {
  const spargel_matrix *csr = &part->csr;
  if (spg_is_adjacent(rows) && !spg_is_whole(rows) && csr->format == SPARGEL_CSR &&
      csr->base == 0 && spg_array_present(part->payload))
    return take_adjacent_rows(scratch, rows, part);
  spg_summary lengths;
  SPG_TRY(measure_rows(scratch->context, &part->csr, rows, &lengths));
  return take_measured_rows(scratch, rows, lengths, part);
}

static spargel_status make_table(spg_arena *scratch, const spg_axis *cols, spargel_type type,
                                 spg_array *table) {
  SPG_TRY(spg_tabulate(scratch, ex_const(-1), type, cols->extent, table));
  return spg_scatter(scratch->context, (spg_array){0}, spg_axis_at(cols, ex_index()), cols->count,
                     *table);
}

static spargel_status filter_natively(spg_arena *scratch, const spg_part *from, spg_array table,
                                      spg_part *to) {
  spargel_context *context = scratch->context;
  int64_t groups = from->csr.entries / SPG_MARK_GROUP + 1;
  spg_column_filter filter = {table};
  spg_loaded_rows source = kernel_view(from);
  SPG_TRY(spg_arena_alloc(scratch, SPARGEL_I32, groups, &filter.marks));
  SPG_TRY(spg_arena_alloc(scratch, table.type, groups + 1, &filter.ranks));
  SPG_TRY(context->backend->selection->mark_columns(context, &source, &filter));
  SPG_TRY(context->backend->structure->scan(context, filter.ranks));
  SPG_TRY(spg_arena_alloc(scratch, table.type, from->csr.rows + 1, &to->csr.offsets));
  spg_summary kept; /* a summary returns sooner than a download would */
  SPG_TRY(spg_summarize(context, ex_load(filter.ranks, ex_const(groups)), 1, &kept));
  to->csr.entries = kept.sum;
  SPG_TRY(allocate_entries(scratch, from, to));
  spg_loaded_rows target = kernel_view(to);
  return context->backend->selection->keep_marked(context, &source, &filter, &target);
}

static spargel_status filter(spg_arena *scratch, const spg_part *from, const spg_axis *cols,
                             spg_array table, spg_part *to) {
  spg_expr place = renumbered(cols, table, spg_column_at(&from->csr, ex_index()));
  spg_selection kept;
  SPG_TRY(spg_select(scratch, ex_above(place, -1), from->csr.entries, &kept));
  to->csr.entries = kept.count;
  SPG_TRY(spg_tabulate(scratch, ex_load(kept.ranks, spg_row_start(&from->csr, ex_index())),
                       to->csr.index_type, from->csr.rows + 1, &to->csr.offsets));
  spg_arena_drop(scratch, kept.ranks);
  SPG_TRY(allocate_entries(scratch, from, to));
  SPG_TRY(fill(scratch, from, ex_at(kept.list), cols, table, to));
  spg_arena_drop(scratch, kept.list);
  return SPARGEL_OK;
}

/* Goes through every entry of the part, which is CSR. */
static spargel_status filter_columns(spg_arena *scratch, const spg_axis *cols, spg_part *part) {
  spg_part next = {spg_csr_view(part->csr.rows, cols->count, 0, part->csr.index_type)};
  spg_array table = {0};
  if (spg_lookup_table_is_cheap(cols, part->csr.entries))
    SPG_TRY(make_table(scratch, cols, part->csr.index_type, &table));
  bool native = spg_array_present(table) && scratch->context->backend->selection;
  SPG_TRY(native ? filter_natively(scratch, part, table, &next)
                 : filter(scratch, part, cols, table, &next));
  spg_arena_drop(scratch, table);
  replace(scratch, part, &next);
  return SPARGEL_OK;
}

static spargel_status take_adjacent_columns(spg_arena *scratch, const spg_axis *rows,
                                            const spg_axis *cols, spg_part *part) {
  SPG_TRY(spg_take_spans(scratch, rows, ex_const(cols->start), ex_const(cols->start + cols->count),
                         part));
  spg_array columns = part->csr.column_indices;
  part->csr.cols = cols->count;
  return cols->start
             ? spg_evaluate(scratch->context, ex_plus(ex_at(columns), -cols->start), columns)
             : SPARGEL_OK;
}

/* Searches for each element of the submatrix. */
static spargel_status take_by_search(spg_arena *scratch, const spg_axis *rows, const spg_axis *cols,
                                     spg_part *part) {
  int64_t width = spg_max(cols->count, 1);
  spg_array positions;
  spg_selection kept;
  SPG_TRY(spg_locate(scratch, &part->csr, spg_axis_at(rows, ex_div(ex_index(), width)),
                     spg_axis_at(cols, ex_mod(ex_index(), width)), rows->count * cols->count,
                     &positions));
  SPG_TRY(spg_select(scratch, ex_above(ex_at(positions), -1), positions.count, &kept));
  spg_part next = {spg_csr_view(rows->count, cols->count, kept.count, part->csr.index_type)};
  SPG_TRY(spg_tabulate(scratch, ex_load(kept.ranks, ex_times(ex_index(), cols->count)),
                       next.csr.index_type, rows->count + 1, &next.csr.offsets));
  SPG_TRY(allocate_entries(scratch, part, &next));
  SPG_TRY(fill(scratch, part, ex_load(positions, ex_at(kept.list)), cols, (spg_array){0}, &next));
  spg_arena_drop(scratch, positions);
  spg_arena_drop(scratch, kept.ranks);
  spg_arena_drop(scratch, kept.list);
  replace(scratch, part, &next);
  return SPARGEL_OK;
}

/* Takes scattered columns from rows that together are no longer than the matrix. */
static spargel_status take_scattered(spg_arena *scratch, const spg_axis *rows, const spg_axis *cols,
                                     spg_summary lengths, spg_part *part) {
  enum { SEARCH_COST = 32 }; /* in entries that are copied and filtered */
  if (rows->count < lengths.sum / SEARCH_COST / spg_max(cols->count, 1))
    return take_by_search(scratch, rows, cols, part);
  SPG_TRY(take_measured_rows(scratch, rows, lengths, part));
  return filter_columns(scratch, cols, part);
}

spargel_status spg_take_submatrix(spg_arena *scratch, const spg_axis *rows, const spg_axis *cols,
                                  spg_part *part) {
  if (spg_is_whole(cols))
    return take_rows(scratch, rows, part);
  if (spg_is_adjacent(cols))
    return take_adjacent_columns(scratch, rows, cols, part);
  spg_summary lengths;
  SPG_TRY(measure_rows(scratch->context, &part->csr, rows, &lengths));
  if (lengths.sum <= part->csr.entries)
    return take_scattered(scratch, rows, cols, lengths, part);
  /* Rows repeat, so each is narrowed once, and only then copied. */
  spg_axis distinct, places;
  SPG_TRY(spg_split_axis(scratch, rows, &distinct, &places));
  SPG_TRY(measure_rows(scratch->context, &part->csr, &distinct, &lengths));
  SPG_TRY(take_scattered(scratch, &distinct, cols, lengths, part));
  return take_rows(scratch, &places, part);
}

spargel_status spg_skip_empty_rows(spg_arena *scratch, const spargel_matrix *view, spg_axis *rows,
                                   spg_axis *places) {
  *places = spg_whole_axis(rows->count);
  if (view->format != SPARGEL_COO || spg_array_present(rows->list) ||
      !spg_is_hypersparse(rows->count, view->entries))
    return SPARGEL_OK;
  spg_axis range = *rows, ascending = spg_ascending_range(rows);
  spg_selection firsts;
  spg_expr row = ex_plus(ex_at(view->row_indices), -view->base);
  spg_expr is_selected = ex_above(spg_axis_position(&ascending, row), -1);
  SPG_TRY(spg_select(scratch, ex_and(is_selected, spg_begins_row(view)), view->entries, &firsts));
  spg_expr k = range.ascends ? ex_index() : ex_sub(ex_const(firsts.count - 1), ex_index());
  row = ex_plus(ex_load(view->row_indices, ex_load(firsts.list, k)), -view->base);
  rows->count = places->count = firsts.count;
  SPG_TRY(spg_tabulate(scratch, row, view->index_type, firsts.count, &rows->list));
  spg_expr distance = ex_times(ex_plus(ex_at(rows->list), -range.start), range.ascends ? 1 : -1);
  return spg_tabulate(scratch, ex_div(distance, ascending.step), view->index_type, firsts.count,
                      &places->list);
}
