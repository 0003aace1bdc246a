/* Turns each kind of assignment into a list of entries. */
#include "index/update.h"
#include "matrix/dense.h"
#include "matrix/diagonals.h"

enum { ALLOWED_FLAGS = SPARGEL_DROP_ZEROS | SPARGEL_IN_PLACE };

/* The right-hand side of an assignment: whichever pointer is not NULL, or else the scalar. */
typedef struct {
  const spargel_matrix *matrix;
  const spargel_dense *dense;
  const spargel_dense *points;
  spargel_scalar scalar;
} source;

static spargel_status list_points(spg_update *job, const spargel_dense *values) {
  spg_arena *scratch = &job->build.scratch;
  int64_t count = job->axes[0].count;
  bool one_for_all = values->rows == 1 && values->cols == 1;
  SPG_TRY(spg_source_vector(scratch->context, "values", values, job->build.options.value_type,
                            one_for_all ? 1 : count, &job->values));
  job->entries =
      (spg_entries){job->A->rows, job->A->cols, count, spg_axis_at(&job->axes[0], ex_index()),
                    spg_axis_at(&job->axes[1], ex_index())};
  job->entries.sorted = job->entries.rows_ascend = job->entries.columns_ascend =
      job->axes[0].ascends && job->axes[1].ascends;
  return one_for_all
             ? spg_tabulate(scratch, ex_const(0), SPARGEL_I32, count, &job->entries.positions)
             : SPARGEL_OK;
}

static spargel_status check_shape(const spg_update *job, int64_t rows, int64_t cols,
                                  bool broadcasts) {
  int64_t height = job->axes[0].count, width = job->axes[1].count;
  SPG_REQUIRE((rows == height || (broadcasts && rows == 1)) &&
                  (cols == width || (broadcasts && cols == 1)),
              "values is %" PRId64 " x %" PRId64 ", but the indices select %" PRId64 " x %" PRId64,
              rows, cols, height, width);
  return SPARGEL_OK;
}

/* The rows, or the columns, of a dense source. For each, `indices` has the row or column of A that
 * it is assigned to, and `offsets` has its offset in the source's values. */
typedef struct {
  int64_t count;
  spg_array indices, offsets;
} source_axis;

/* Lists one axis of a dense source. `only_axis` says that the values are constant along the other
 * axis, so that zeros can be dropped here, before the entries are formed from all pairs of a row
 * and a column. A single value is tested once, however long the axis is. */
static spargel_status list_source_axis(spg_update *job, spg_axis *axis, int64_t stride,
                                       bool only_axis, source_axis *listed) {
  spg_arena *scratch = &job->build.scratch;
  spg_axis given = *axis, sources;
  spg_selection kept = {0};
  SPG_TRY(spg_distinct(scratch, &given, axis, &sources));
  kept.count = axis->count;
  if (only_axis && stride == 0) {
    spg_summary size;
    SPG_TRY(spg_summarize(scratch->context, ex_magnitude(job->values, ex_index()), 1, &size));
    kept.count = size.max ? kept.count : 0;
  } else if (only_axis) {
    spg_expr size = ex_magnitude(job->values, ex_times(spg_axis_at(&sources, ex_index()), stride));
    SPG_TRY(spg_select(scratch, ex_above(size, 0), axis->count, &kept));
    spg_arena_drop(scratch, kept.ranks);
  }
  spg_expr line = ex_through(kept.list, ex_index());
  listed->count = kept.count;
  SPG_TRY(spg_tabulate(scratch, spg_axis_at(axis, line), spg_index_type_for(axis->extent),
                       kept.count, &listed->indices));
  SPG_TRY(spg_tabulate(scratch, ex_times(spg_axis_at(&sources, line), stride),
                       spg_index_type_for(job->values.count), kept.count, &listed->offsets));
  spg_arena_drop(scratch, kept.list);
  spg_arena_drop(scratch, sources.list);
  return SPARGEL_OK;
}

/* Lists the nonzero entries of a dense source. A stride of 0 repeats the values along that axis. */
static spargel_status list_grid(spg_update *job, int64_t row_stride, int64_t column_stride) {
  spg_arena *scratch = &job->build.scratch;
  source_axis rows, cols;
  SPG_TRY(list_source_axis(job, &job->axes[0], row_stride, column_stride == 0, &rows));
  SPG_TRY(list_source_axis(job, &job->axes[1], column_stride, row_stride == 0, &cols));
  int64_t width = spg_max(cols.count, 1);
  if (rows.count > SPG_MAX_SIZE / width)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY,
                    "out of memory: %" PRId64 " x %" PRId64 " entries would be stored", rows.count,
                    cols.count);
  spg_expr i = ex_div(ex_index(), width), j = ex_mod(ex_index(), width);
  spg_entries *entries = &job->entries;
  *entries = (spg_entries){job->A->rows,
                           job->A->cols,
                           rows.count * cols.count,
                           ex_load(rows.indices, i),
                           ex_load(cols.indices, j),
                           .rows_ascend = true,
                           .sorted = true};
  SPG_TRY(spg_tabulate(scratch, ex_add(ex_load(rows.offsets, i), ex_load(cols.offsets, j)),
                       rows.offsets.type, entries->count, &entries->positions));
  if (row_stride == 0 || column_stride == 0)
    return SPARGEL_OK;
  return spg_filter_entries(
      scratch, ex_above(ex_magnitude(job->values, ex_at(entries->positions)), 0), entries);
}

static spargel_status list_dense(spg_update *job, const spargel_dense *values) {
  SPG_TRY(check_shape(job, values->rows, values->cols, true));
  SPG_TRY(spg_check_target("values", values->values.type, job->build.options.value_type));
  bool by_rows = values->order == SPARGEL_ROW_MAJOR;
  int64_t row_stride = by_rows ? values->leading : 1, column_stride = by_rows ? 1 : values->leading;
  job->values = values->values;
  return list_grid(job, values->rows == 1 ? 0 : row_stride, values->cols == 1 ? 0 : column_stride);
}

static spargel_status list_scalar(spg_update *job, spargel_scalar scalar) {
  spg_arena *scratch = &job->build.scratch;
  spg_coefficient value;
  SPG_TRY(
      spg_read_scalar(scratch->context, "value", scalar, job->build.options.value_type, &value));
  job->values = value.stored;
  if (!scalar.stored) {
    SPG_TRY(spg_arena_alloc(scratch, scalar.im == 0 ? SPARGEL_F64 : SPARGEL_CF64, 1, &job->values));
    SPG_TRY(spg_upload(scratch->context, job->values, &value.value));
  }
  return list_grid(job, 0, 0);
}

/* Gives `targets` the index of A for each row or column of a sparse source, or -1 if a later one
 * has the same index. `axis` is reduced to its distinct indices. */
static spargel_status find_targets(spg_arena *scratch, spg_axis *axis, spg_axis *targets) {
  spg_axis sources;
  *targets = *axis;
  SPG_TRY(spg_distinct(scratch, targets, axis, &sources));
  if (axis->count < targets->count) {
    SPG_TRY(spg_tabulate(scratch, ex_const(-1), axis->list.type, targets->count, &targets->list));
    SPG_TRY(
        spg_scatter(scratch->context, axis->list, ex_at(sources.list), axis->count, targets->list));
  }
  spg_arena_drop(scratch, sources.list);
  return SPARGEL_OK;
}

static spargel_status list_sparse(spg_update *job, const spargel_matrix *values) {
  spg_arena *scratch = &job->build.scratch;
  spg_entries *entries = &job->entries;
  spg_axis rows, cols;
  spg_rows sorted;
  SPG_TRY(check_shape(job, values->rows, values->cols, false));
  SPG_TRY(spg_check_target("values", values->values.type, job->build.options.value_type));
  bool in_order = job->axes[0].ascends && job->axes[1].ascends;
  SPG_TRY(find_targets(scratch, &job->axes[0], &rows));
  SPG_TRY(find_targets(scratch, &job->axes[1], &cols));
  SPG_TRY(spg_open_rows_or_coo(scratch, values, &sorted));
  SPG_TRY(spg_take_values(scratch, values->values, job->build.options.value_type, &sorted));
  SPG_TRY(spg_list_entries(scratch, &sorted.csr, entries));
  job->values = sorted.csr.values;
  *entries = (spg_entries){job->A->rows,
                           job->A->cols,
                           entries->count,
                           spg_axis_at(&rows, entries->row),
                           spg_axis_at(&cols, entries->column),
                           .rows_ascend = in_order,
                           .sorted = in_order};
  if (job->axes[0].count == rows.count && job->axes[1].count == cols.count)
    return SPARGEL_OK;
  return spg_filter_entries(scratch, ex_above(ex_min(entries->row, entries->column), -1), entries);
}

static spargel_status list_and_apply(spg_update *job, const spargel_index *rows,
                                     const spargel_index *cols, source from,
                                     const spargel_convert_options *options) {
  const spargel_matrix *A = job->A;
  SPG_TRY(spg_begin_build(&job->build, options, A, ALLOWED_FLAGS));
  SPG_TRY((from.points ? spg_read_points : spg_read_axes)(&job->build.scratch, rows, cols, A->rows,
                                                          A->cols, job->axes));
  job->clears = !from.points;
  SPG_TRY(from.points   ? list_points(job, from.points)
          : from.matrix ? list_sparse(job, from.matrix)
          : from.dense  ? list_dense(job, from.dense)
                        : list_scalar(job, from.scalar));
  return spg_apply_update(job);
}

static spargel_status assign(spargel_context *context, spargel_matrix *A, const spargel_index *rows,
                             const spargel_index *cols, source from, bool adds,
                             const spargel_convert_options *options, spargel_matrix **result) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(result);
  spg_update job = {{.scratch.context = context}, A, .adds = adds};
  return spg_finish_build(&job.build, list_and_apply(&job, rows, cols, from, options), result,
                          NULL);
}

spargel_status spargel_set_points(spargel_context *context, spargel_matrix *A,
                                  const spargel_index *rows, const spargel_index *cols,
                                  const spargel_dense *values,
                                  const spargel_convert_options *options, spargel_matrix **result) {
  SPG_TRY(spg_check_dense(context, "values", values));
  return assign(context, A, rows, cols, (source){.points = values}, false, options, result);
}

spargel_status spargel_add_points(spargel_context *context, spargel_matrix *A,
                                  const spargel_index *rows, const spargel_index *cols,
                                  const spargel_dense *values,
                                  const spargel_convert_options *options, spargel_matrix **result) {
  SPG_TRY(spg_check_dense(context, "values", values));
  return assign(context, A, rows, cols, (source){.points = values}, true, options, result);
}

spargel_status spargel_set_diagonal(spargel_context *context, spargel_matrix *A, int64_t diagonal,
                                    const spargel_dense *values,
                                    const spargel_convert_options *options,
                                    spargel_matrix **result) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  spg_diagonal line = spg_find_diagonal(A->rows, A->cols, diagonal);
  spargel_index rows = spargel_range(line.row, line.length, 1);
  spargel_index cols = spargel_range(line.column, line.length, 1);
  return spargel_set_points(context, A, &rows, &cols, values, options, result);
}

spargel_status spargel_assign(spargel_context *context, spargel_matrix *A,
                              const spargel_index *rows, const spargel_index *cols,
                              const spargel_matrix *values, const spargel_convert_options *options,
                              spargel_matrix **result) {
  SPG_TRY(spg_check_matrix(context, "values", values));
  return assign(context, A, rows, cols, (source){.matrix = values}, false, options, result);
}

spargel_status spargel_assign_dense(spargel_context *context, spargel_matrix *A,
                                    const spargel_index *rows, const spargel_index *cols,
                                    const spargel_dense *values,
                                    const spargel_convert_options *options,
                                    spargel_matrix **result) {
  SPG_TRY(spg_check_dense(context, "values", values));
  return assign(context, A, rows, cols, (source){.dense = values}, false, options, result);
}

spargel_status spargel_assign_scalar(spargel_context *context, spargel_matrix *A,
                                     const spargel_index *rows, const spargel_index *cols,
                                     spargel_scalar value, const spargel_convert_options *options,
                                     spargel_matrix **result) {
  return assign(context, A, rows, cols, (source){.scalar = value}, false, options, result);
}
