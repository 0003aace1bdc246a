/* A matrix's entries in another shape. */
#include "matrix/build.h"

static spargel_status check_arguments(const spargel_context *context, const spargel_matrix *A,
                                      int64_t rows, int64_t cols, spargel_matrix *const *result) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(result);
  SPG_TRY(spg_check_size("rows", rows));
  return spg_check_size("cols", cols);
}

/* Reads and places the elements row by row, which keeps sorted rows in order. */
static spargel_status reshape_by_rows(spg_arena *scratch, int64_t rows, int64_t cols,
                                      spg_entries *entries) {
  spg_array flat;
  bool in_order = entries->sorted && entries->rows_ascend;
  SPG_TRY(spg_tabulate(scratch, ex_add(ex_times(entries->row, entries->cols), entries->column),
                       spg_index_type_for(rows * cols), entries->count, &flat));
  *entries = (spg_entries){rows,
                           cols,
                           entries->count,
                           ex_div(ex_at(flat), spg_max(cols, 1)),
                           ex_mod(ex_at(flat), spg_max(cols, 1)),
                           entries->positions,
                           .rows_ascend = in_order,
                           .sorted = in_order};
  return SPARGEL_OK;
}

static spargel_status reshape(spg_build *job, const spargel_matrix *A, int64_t rows, int64_t cols,
                              spargel_order order, const spargel_convert_options *options) {
  spg_entries entries;
  SPG_TRY(spg_begin_build(job, options, A, SPARGEL_DROP_ZEROS));
  SPG_TRY(spg_list_entries(&job->scratch, A, &entries));
  if (order == SPARGEL_ROW_MAJOR) {
    SPG_TRY(reshape_by_rows(&job->scratch, rows, cols, &entries));
  } else {
    int64_t lines = cols, length = rows;
    spg_transpose_entries(&entries);
    SPG_TRY(reshape_by_rows(&job->scratch, lines, length, &entries));
    spg_transpose_entries(&entries);
  }
  return spg_build_entries(job, &entries);
}

spargel_status spargel_reshape(spargel_context *context, const spargel_matrix *A, int64_t rows,
                               int64_t cols, spargel_order order,
                               const spargel_convert_options *options, spargel_matrix **result) {
  SPG_TRY(check_arguments(context, A, rows, cols, result));
  SPG_REQUIRE((unsigned)order <= SPARGEL_ROW_MAJOR, "order is %d, which names no order",
              (int)order);
  int64_t before, after;
  if (__builtin_mul_overflow(A->rows, A->cols, &before))
    return SPG_FAIL(SPARGEL_OVERFLOW, "A has 2^63 elements or more, which cannot be numbered");
  SPG_REQUIRE(!__builtin_mul_overflow(rows, cols, &after) && after == before,
              "A has %" PRId64 " elements, which do not make a %" PRId64 " x %" PRId64 " matrix",
              before, rows, cols);
  spg_build job = {.scratch.context = context};
  return spg_finish_build(&job, reshape(&job, A, rows, cols, order, options), result, NULL);
}

static spargel_status resize(spg_build *job, const spargel_matrix *A, int64_t rows, int64_t cols,
                             const spargel_convert_options *options) {
  spg_entries entries;
  SPG_TRY(spg_begin_build(job, options, A, SPARGEL_DROP_ZEROS));
  SPG_TRY(spg_list_entries(&job->scratch, A, &entries));
  if (rows < A->rows || cols < A->cols)
    SPG_TRY(spg_filter_entries(&job->scratch,
                               ex_and(ex_below(entries.row, rows), ex_below(entries.column, cols)),
                               &entries));
  entries.rows = rows;
  entries.cols = cols;
  return spg_build_entries(job, &entries);
}

spargel_status spargel_resize(spargel_context *context, const spargel_matrix *A, int64_t rows,
                              int64_t cols, const spargel_convert_options *options,
                              spargel_matrix **result) {
  SPG_TRY(check_arguments(context, A, rows, cols, result));
  spg_build job = {.scratch.context = context};
  return spg_finish_build(&job, resize(&job, A, rows, cols, options), result, NULL);
}
