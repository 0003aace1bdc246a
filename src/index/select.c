/* A[I, J], bands, and the values at points. */
#include "index/part.h"
#include "matrix/build.h"
#include "matrix/dense.h"
#include "matrix/inspect.h"

typedef struct {
  spg_build build;
  const spargel_matrix *A;
  bool with_plan;
  spg_rows lines;
  spg_part part;
  spg_axis places; /* the result's line for each of the part's rows */
  bool payload_is_values;
} selection;

static spargel_status begin(selection *job, const spargel_convert_options *options) {
  SPG_TRY(spg_begin_build(&job->build, options, job->A, job->with_plan ? 0 : SPARGEL_DROP_ZEROS));
  SPG_TRY(spg_open_lines_or_coo(&job->build.scratch, job->A, &job->lines));
  job->build.source_map = job->lines.map;
  job->part.csr = job->lines.csr;
  return SPARGEL_OK;
}

/* If no plan needs the map of positions, the values themselves are the payload, which saves a
 * pass. */
static void use_values_as_payload(selection *job) {
  job->payload_is_values = !job->with_plan && !job->lines.copied;
  if (job->payload_is_values)
    job->part.payload = job->A->values;
}

/* Builds the result from entries whose rows are the part's. */
static spargel_status build_entries(selection *job, spg_entries *entries) {
  entries->rows = job->places.extent;
  entries->row = spg_axis_at(&job->places, entries->row);
  if (job->lines.transposed)
    spg_transpose_entries(entries);
  return spg_build_entries(&job->build, entries);
}

static spargel_status build_part(selection *job) {
  spg_part *part = &job->part;
  spg_array positions = job->payload_is_values ? (spg_array){0} : part->payload;
  SPG_TRY(spg_rebase(&job->build.scratch, part->csr.index_type, &part->csr));
  if (job->payload_is_values)
    job->build.values = part->payload;
  if (!spg_array_present(job->places.list))
    return spg_build_rows(&job->build, &part->csr, job->lines.transposed, positions);
  spg_entries entries;
  SPG_TRY(spg_list_entries(&job->build.scratch, &part->csr, &entries));
  entries.positions = positions;
  return build_entries(job, &entries);
}

/* How many of the sorted columns lie below `column`. */
static spg_expr count_below(spg_array sorted, spg_array table, spg_expr column) {
  return spg_array_present(table) ? ex_load(table, column) : ex_search(sorted, column);
}

/* Lists each entry of the part once for each time that its column is selected. */
static spargel_status list_copies(spg_arena *scratch, const spg_part *part, const spg_axis *cols,
                                  spg_entries *entries) {
  const spargel_matrix *csr = &part->csr;
  spg_array sorted, order, table = {0}, starts, sources, rows, columns;
  int64_t count;
  SPG_TRY(spg_argsort(scratch, spg_axis_at(cols, ex_index()), spg_bits_for(cols->extent),
                      cols->count, &sorted, &order));
  if (spg_lookup_table_is_cheap(cols, csr->entries))
    SPG_TRY(
        spg_tabulate(scratch, ex_search(sorted, ex_index()), order.type, cols->extent + 1, &table));
  spg_expr column = spg_column_at(csr, ex_index());
  spg_expr copies =
      ex_sub(count_below(sorted, table, ex_plus(column, 1)), count_below(sorted, table, column));
  SPG_TRY(spg_offsets_of(scratch, copies, SPARGEL_I64, csr->entries, &starts));
  SPG_TRY(spg_download_index(scratch->context, starts, csr->entries, &count));

  SPG_TRY(spg_tabulate(scratch, ex_segment(starts, ex_index()), csr->index_type, count, &sources));
  spg_expr source = ex_at(sources), copy = ex_sub(ex_index(), ex_load(starts, source));
  spg_expr place = ex_add(count_below(sorted, table, spg_column_at(csr, source)), copy);
  SPG_TRY(spg_tabulate(scratch, ex_load(order, place), order.type, count, &columns));
  spg_arena_drop(scratch, starts);
  SPG_TRY(spg_tabulate(scratch, ex_segment(csr->offsets, ex_plus(source, csr->base)),
                       spg_index_type_for(csr->rows), count, &rows));
  *entries = (spg_entries){csr->rows, cols->count, count, ex_at(rows), ex_at(columns), sources};
  return spg_evaluate(scratch->context, ex_through(part->payload, source), sources);
}

/* Selects columns that are in any order and may repeat. If they are few, or if whole rows would be
 * larger than the matrix, the other columns are left out first. */
static spargel_status select_listed_columns(spg_arena *scratch, spg_part *part,
                                            const spg_axis *rows, const spg_axis *cols,
                                            spg_entries *entries) {
  enum { FEW = 8 };
  spg_axis kept = spg_whole_axis(cols->extent), places = *cols;
  bool few = cols->count < cols->extent / FEW;
  int64_t in_rows = 0;
  if (!few && !rows->ascends)
    SPG_TRY(spg_count_in_rows(scratch->context, &part->csr, rows, &in_rows));
  if (few || in_rows > part->csr.entries)
    SPG_TRY(spg_split_axis(scratch, cols, &kept, &places));
  SPG_TRY(spg_take_submatrix(scratch, rows, &kept, part));
  return list_copies(scratch, part, &places, entries);
}

/* Selects a descending range of columns. It is taken in ascending order and then renumbered, so
 * that it never has to be stored as a list. */
static spargel_status select_descending_columns(spg_arena *scratch, spg_part *part,
                                                const spg_axis *rows, const spg_axis *cols,
                                                spg_entries *entries) {
  spg_axis ascending = spg_ascending_range(cols);
  SPG_TRY(spg_take_submatrix(scratch, rows, &ascending, part));
  spg_entries own = spg_place_values(&part->csr);
  *entries = (spg_entries){
      own.rows,     own.cols, own.count, own.row, ex_sub(ex_const(cols->count - 1), own.column),
      part->payload};
  return SPARGEL_OK;
}

static spargel_status select_both(selection *job, const spargel_index *rows,
                                  const spargel_index *cols,
                                  const spargel_convert_options *options) {
  spg_arena *scratch = &job->build.scratch;
  spg_axis axes[2];
  SPG_TRY(spg_read_axes(scratch, rows, cols, job->A->rows, job->A->cols, axes));
  SPG_TRY(begin(job, options));
  spg_axis *lines = &axes[job->lines.transposed], *across = &axes[!job->lines.transposed];
  SPG_TRY(spg_skip_empty_rows(scratch, &job->part.csr, lines, &job->places));
  if (across->ascends) {
    use_values_as_payload(job);
    SPG_TRY(spg_take_submatrix(scratch, lines, across, &job->part));
    return build_part(job);
  }
  spg_entries entries;
  SPG_TRY((spg_array_present(across->list) ? select_listed_columns : select_descending_columns)(
      scratch, &job->part, lines, across, &entries));
  return build_entries(job, &entries);
}

static spargel_status select_band(selection *job, int64_t lowest, int64_t highest,
                                  const spargel_convert_options *options) {
  SPG_TRY(begin(job, options));
  lowest = spg_min(spg_max(lowest, -SPG_MAX_SIZE), SPG_MAX_SIZE);
  highest = spg_min(spg_max(highest, lowest - 1), SPG_MAX_SIZE);
  bool flip = job->lines.transposed;
  spg_axis lines = spg_whole_axis(job->part.csr.rows);
  SPG_TRY(spg_skip_empty_rows(&job->build.scratch, &job->part.csr, &lines, &job->places));
  use_values_as_payload(job);
  spg_expr line = spg_axis_at(&lines, ex_index());
  SPG_TRY(spg_take_spans(&job->build.scratch, &lines, ex_plus(line, flip ? -highest : lowest),
                         ex_plus(line, (flip ? -lowest : highest) + 1), &job->part));
  return build_part(job);
}

static spargel_status finish(selection *job, spargel_status status, spargel_matrix **result,
                             spargel_plan **plan) {
  if (status == SPARGEL_OK && plan)
    status = spg_plan_refill(&job->build, job->A);
  return spg_finish_build(&job->build, status, result, plan);
}

spargel_status spargel_select(spargel_context *context, const spargel_matrix *A,
                              const spargel_index *rows, const spargel_index *cols,
                              const spargel_convert_options *options, spargel_matrix **result,
                              spargel_plan **plan) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(result);
  selection job = {{.scratch.context = context}, A, plan != NULL};
  return finish(&job, select_both(&job, rows, cols, options), result, plan);
}

spargel_status spargel_select_band(spargel_context *context, const spargel_matrix *A,
                                   int64_t lowest, int64_t highest,
                                   const spargel_convert_options *options, spargel_matrix **result,
                                   spargel_plan **plan) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(result);
  selection job = {{.scratch.context = context}, A, plan != NULL};
  return finish(&job, select_band(&job, lowest, highest, options), result, plan);
}

static spargel_status get_points(spg_arena *scratch, const spargel_matrix *A,
                                 const spargel_index *rows, const spargel_index *cols,
                                 spargel_dense *values) {
  spargel_context *context = scratch->context;
  spg_axis axes[2];
  spg_rows lines;
  spg_array vector;
  SPG_TRY(spg_read_points(scratch, rows, cols, A->rows, A->cols, axes));
  SPG_TRY(spg_vector_of(context, "values", values, values->values.type, axes[0].count, &vector));
  SPG_TRY(spg_check_conversion("values", A->values.type, vector.type));
  SPG_REQUIRE(!spg_arrays_overlap(context, A->values, vector), "values overlaps those of A");
  SPG_TRY(spg_open_lines_or_coo(scratch, A, &lines));
  spg_value_map map = lines.map;
  SPG_TRY(spg_locate(scratch, &lines.csr, spg_axis_at(&axes[lines.transposed], ex_index()),
                     spg_axis_at(&axes[!lines.transposed], ex_index()), vector.count,
                     lines.copied ? &map.picks : &map.positions));
  SPG_TRY(spg_gather(context, A->values, map, vector));
  return spargel_synchronize(context);
}

spargel_status spargel_get_points(spargel_context *context, const spargel_matrix *A,
                                  const spargel_index *rows, const spargel_index *cols,
                                  spargel_dense *values) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_dense(context, "values", values));
  spg_arena scratch = {.context = context};
  spargel_status status = get_points(&scratch, A, rows, cols, values);
  spg_arena_free(&scratch);
  return status;
}
