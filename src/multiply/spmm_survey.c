#include "multiply/spmm_survey.h"

enum { SAMPLES = 4096 };

/* Steps of a large prime do not fall in with the period of a grid, as even ones might. */
static spg_expr sample_of(int64_t count) {
  return ex_mod(ex_times(ex_index(), INT64_C(2654435761)), count);
}

static spg_expr start_of(const spg_sparse_batch *A, spg_expr row, int later) {
  return ex_plus(ex_load(A->offsets, ex_plus(row, later)), -A->base);
}

static spg_expr first_column(const spg_sparse_batch *A, spg_expr row) {
  return ex_load(A->columns, start_of(A, row, 0));
}

static spg_expr last_column(const spg_sparse_batch *A, spg_expr row) {
  return ex_load(A->columns, ex_plus(start_of(A, row, 1), -1));
}

static spargel_status share_of(spargel_context *context, spg_expr condition, double *share) {
  spg_summary found;
  SPG_TRY(spg_summarize(context, condition, SAMPLES, &found));
  *share = (double)found.sum / SAMPLES;
  return SPARGEL_OK;
}

/* For each sample, 1 if the row that lies `back` before its own has a column within `reach` of its.
 */
static spargel_status find_above(spg_arena *scratch, const spg_sparse_batch *A, spg_array rows,
                                 int back, int64_t reach, spg_array *found) {
  spg_expr column = ex_load(A->columns, sample_of(A->entries));
  spg_expr above = ex_max(ex_plus(ex_at(rows), -back), ex_const(0)), end = start_of(A, above, 1);
  SPG_TRY(spg_tabulate(
      scratch, ex_search_within(A->columns, ex_plus(column, -reach), start_of(A, above, 0), end),
      SPARGEL_I32, SAMPLES, found));
  spg_expr near = ex_below(ex_sub(ex_load(A->columns, ex_at(*found)), column), reach + 1);
  return spg_evaluate(scratch->context, ex_and(near, ex_less(ex_at(*found), end)), *found);
}

static spargel_status sample_rows(spg_arena *scratch, const spg_sparse_batch *A, spg_array *rows) {
  return spg_tabulate(scratch, ex_segment(A->offsets, ex_plus(sample_of(A->entries), A->base)),
                      SPARGEL_I32, SAMPLES, rows);
}

static spargel_status measure_scatter(spg_arena *scratch, const spg_sparse_batch *A, spg_array rows,
                                      int64_t span, double *share) {
  enum { NEARBY = 16 };
  spg_array near;
  spg_expr row = ex_at(rows);
  SPG_TRY(find_above(scratch, A, rows, 1, NEARBY, &near));
  spg_expr is_wide = ex_above(ex_sub(last_column(A, row), first_column(A, row)), span);
  return share_of(scratch->context, ex_and(is_wide, ex_not(ex_at(near))), share);
}

spargel_status spg_share_scattered(spargel_context *context, const spg_sparse_batch *A,
                                   int64_t span, double *share) {
  spg_arena scratch = {.context = context};
  spg_array rows;
  spargel_status status = sample_rows(&scratch, A, &rows);
  if (status == SPARGEL_OK)
    status = measure_scatter(&scratch, A, rows, span, share);
  spg_arena_free(&scratch);
  return status;
}

spargel_status spg_survey_columns(spg_arena *scratch, const spg_sparse_batch *A, int64_t span,
                                  spg_column_survey *survey) {
  spg_array rows, found[SPG_MOST_BUNDLED_ROWS];
  SPG_TRY(sample_rows(scratch, A, &rows));
  spg_expr row = ex_at(rows);
  survey->unshared[1] = 1;
  for (int size = 2; size <= SPG_MOST_BUNDLED_ROWS; size++) {
    spg_expr shared = ex_const(0);
    SPG_TRY(find_above(scratch, A, rows, size - 1, 0, &found[size - 1]));
    for (int back = 1; back < size; back++)
      shared = ex_or(shared, ex_and(ex_above(ex_mod(row, size), back - 1), ex_at(found[back])));
    SPG_TRY(share_of(scratch->context, ex_not(shared), &survey->unshared[size]));
  }
  return measure_scatter(scratch, A, rows, span, &survey->scattered);
}

spargel_status spg_is_stencil(spargel_context *context, const spg_sparse_batch *A, bool *is) {
  const double least_share = 0.75;
  spg_expr row = sample_of(spg_max(A->rows - 1, 1)), next = ex_plus(row, 1);
  double first, last;
  SPG_TRY(
      share_of(context, ex_equal(ex_plus(first_column(A, row), 1), first_column(A, next)), &first));
  SPG_TRY(
      share_of(context, ex_equal(ex_plus(last_column(A, row), 1), last_column(A, next)), &last));
  *is = first >= least_share && last >= least_share;
  return SPARGEL_OK;
}
