/* Finds where a matrix has its extremes, and keeps its k most extreme entries. */
#include "matrix/build.h"
#include "matrix/grouped.h"

static spargel_status begin(spargel_context *context, spargel_reduction reduction,
                            spargel_axis axis, const spargel_matrix *A,
                            const spargel_reduce_options *options, spg_reduction *job) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_axis(axis));
  SPG_TRY(spg_begin_reduction(reduction, options, spg_extent_along(axis, A->rows, A->cols), job));
  SPG_REQUIRE(spg_is_extreme(job->fold), "reduction is %d, but must be a minimum or a maximum",
              (int)reduction);
  return SPARGEL_OK;
}

/* ---- Argmin and argmax ---- */

/* The kernels choose among the stored entries. If the extreme is a zero, one that is not stored may
 * come before theirs. */
static spg_expr is_zero(const spg_reduction *job) {
  return ex_not(ex_magnitude(job->results, ex_index()));
}

/* Finds the first index that each line does not store, which may be the one past its end. An index
 * minus its position never falls within a line, and first rises after that gap. */
static spargel_status find_gaps(spg_arena *scratch, const spargel_matrix *csr, spg_array *gaps) {
  spg_array leads;
  spg_expr start = spg_row_start(csr, ex_index()), end = ex_shifted(start, 1);
  SPG_TRY(spg_tabulate(scratch, ex_sub(spg_column_at(csr, ex_index()), ex_index()), csr->index_type,
                       csr->entries, &leads));
  return spg_tabulate(
      scratch, ex_sub(ex_search_within(leads, ex_sub(ex_const(1), start), start, end), start),
      csr->index_type, csr->rows, gaps);
}

static spargel_status index_in_lines(spg_arena *scratch, const spargel_matrix *A,
                                     const spg_reduction *job, spg_array *indices) {
  spg_rows rows;
  spg_array gaps;
  spg_expr position = ex_at(job->positions);
  if (A->entries == 0)
    return spg_tabulate(scratch, ex_const(job->extent > 0 ? 0 : -1), SPARGEL_I64, job->lines.count,
                        indices);
  SPG_TRY(spg_open_lines(scratch, A, &rows));
  SPG_TRY(spg_tabulate(
      scratch, ex_where(ex_below(position, 0), ex_const(-1), spg_column_at(&rows.csr, position)),
      SPARGEL_I64, job->lines.count, indices));
  if (job->extent == 0)
    return SPARGEL_OK;
  SPG_TRY(find_gaps(scratch, &rows.csr, &gaps));
  spg_expr stored = ex_at(*indices), gap = ex_at(gaps);
  spg_expr gap_is_first = ex_or(ex_below(stored, 0), ex_and(is_zero(job), ex_less(gap, stored)));
  return spg_evaluate(scratch->context, ex_where(gap_is_first, gap, stored), *indices);
}

/* Returns -1 in `count` if the extreme is the stored one at `position`. Otherwise the extreme is
 * not stored, and `count` elements come before it. */
static spargel_status count_to_gap(spargel_context *context, const spg_entries *places,
                                   const spg_reduction *job, int64_t position, int64_t *count) {
  spg_summary zero;
  *count = -1;
  SPG_TRY(spg_summarize(context, is_zero(job), 1, &zero));
  if (job->extent == 0 || zero.max == 0)
    return SPARGEL_OK;
  spg_expr has_skipped = ex_or(ex_differ(places->row, ex_div(ex_index(), places->cols)),
                               ex_differ(places->column, ex_mod(ex_index(), places->cols)));
  SPG_TRY(spg_find_first(context, has_skipped, position < 0 ? places->count : position + 1, count));
  *count = *count < 0 && position < 0 ? places->count : *count;
  return SPARGEL_OK;
}

static spargel_status index_in_whole(spg_arena *scratch, const spargel_matrix *A,
                                     const spg_reduction *job, spg_array *indices) {
  spargel_context *context = scratch->context;
  spg_entries places = spg_place_values(A);
  int64_t position, before;
  SPG_TRY(spg_download_index(context, job->positions, 0, &position));
  SPG_TRY(count_to_gap(context, &places, job, position, &before));
  spg_expr row = ex_const(-1), column = row;
  if (before >= 0) {
    row = ex_const(before / A->cols);
    column = ex_const(before % A->cols);
  } else if (position >= 0) {
    row = ex_shifted(places.row, position);
    column = ex_shifted(places.column, position - 1);
  }
  return spg_tabulate(scratch, ex_where(ex_index(), column, row), SPARGEL_I64, 2, indices);
}

static spargel_status arg_reduce(spg_arena *scratch, spargel_axis axis, const spargel_matrix *A,
                                 spg_reduction job, spg_grouped *grouped, void *indices) {
  spg_array found;
  SPG_TRY(spg_open_grouped(scratch->context, A, axis, SPG_ROW_BY_ROW, grouped));
  job.lines = grouped->lines;
  job.values = grouped->matrix->values;
  SPG_TRY(spg_arena_alloc(scratch, spg_reduced_type(&job, job.values.type), job.lines.count,
                          &job.results));
  SPG_TRY(spg_arena_alloc(scratch, spg_index_type_for(job.values.count), job.lines.count,
                          &job.positions));
  SPG_TRY(spg_reduce(scratch, job));
  SPG_TRY(axis == SPARGEL_WHOLE ? index_in_whole(scratch, grouped->matrix, &job, &found)
                                : index_in_lines(scratch, grouped->matrix, &job, &found));
  return spg_download(scratch->context, found, indices);
}

spargel_status spargel_arg_reduce(spargel_context *context, spargel_reduction reduction,
                                  spargel_axis axis, const spargel_matrix *A, void *indices,
                                  const spargel_reduce_options *options) {
  spg_reduction job;
  SPG_TRY(begin(context, reduction, axis, A, options, &job));
  SPG_REQUIRE(indices || spg_lines_along(axis, A->rows, A->cols) == 0, "indices is NULL");
  spg_arena scratch = {.context = context};
  spg_grouped grouped = {0};
  spargel_status status = arg_reduce(&scratch, axis, A, job, &grouped, indices);
  spg_arena_free(&scratch);
  spargel_matrix_destroy(grouped.matrix);
  return status;
}

/* ---- The k most extreme ---- */

/* Lists the positions of the values from the most extreme on, with equal ones in order. A key is
 * the distance of a value's image from a bound on them all, as an unsigned number. */
static spargel_status sort_values(spg_arena *scratch, const spg_reduction *job, spg_array *order) {
  enum { BITS_BEYOND_SINGLE = 29 };
  spg_array values = job->values, keys;
  spg_expr size = ex_magnitude(values, ex_index());
  spg_expr image = job->fold == SPG_FOLD_EXTREME_ABS ? size : ex_real(values, ex_index());
  spg_expr key = ex_plus(ex_times(image, job->least ? 1 : -1),
                         SPG_IMAGE_INFINITY + (INT64_C(1) << BITS_BEYOND_SINGLE));
  int bits = 64;
  if (spg_common_type(values.type, SPARGEL_F32) == SPARGEL_F32) {
    bits -= BITS_BEYOND_SINGLE;
    key = ex_low_bits(ex_shr(key, BITS_BEYOND_SINGLE), bits);
  }
  SPG_TRY(spg_argsort(scratch, ex_where(ex_above(size, SPG_IMAGE_INFINITY), ex_const(0), key), bits,
                      values.count, &keys, order));
  spg_arena_drop(scratch, keys);
  return SPARGEL_OK;
}

/* Gives an expression for the number of values in its line that are more extreme than value i. Two
 * sorts of all the values find that, so the lengths of the lines do not matter. */
static spargel_status rank_values(spg_arena *scratch, const spg_reduction *job, spg_expr *rank) {
  spg_segments lines = job->lines;
  spg_array order, places, line_of, keys;
  spg_expr start = ex_const(0);
  SPG_TRY(sort_values(scratch, job, &order));
  if (lines.count > 1) {
    SPG_TRY(spg_tabulate(scratch, ex_segment(lines.starts, ex_plus(ex_index(), lines.base)),
                         spg_index_type_for(lines.count), lines.total, &line_of));
    SPG_TRY(
        spg_tabulate(scratch, ex_load(line_of, ex_at(order)), line_of.type, lines.total, &keys));
    SPG_TRY(spg_sort_pairs(scratch, &keys, &order, spg_bits_for(lines.count)));
    spg_arena_drop(scratch, keys);
    start = ex_plus(ex_load(lines.starts, ex_at(line_of)), -lines.base);
  }
  SPG_TRY(spg_arena_alloc(scratch, order.type, lines.total, &places));
  SPG_TRY(spg_scatter(scratch->context, (spg_array){0}, ex_at(order), lines.total, places));
  spg_arena_drop(scratch, order);
  *rank = ex_sub(ex_at(places), start);
  return SPARGEL_OK;
}

/* Keeps the entries of A, which is CSR, CSC or COO, that the back end's own kernel selects. */
static spargel_status select_natively(spg_arena *scratch, const spargel_matrix *A,
                                      const spg_reduction *job, int64_t k, spg_entries *entries) {
  spargel_context *context = scratch->context;
  spg_array workspace, list;
  SPG_TRY(spg_arena_alloc(scratch, SPARGEL_I64, A->entries, &workspace));
  SPG_TRY(spg_arena_alloc(scratch, spg_index_type_for(A->entries), A->entries, &list));
  SPG_TRY(context->backend->reduction->list_extremes(context, job, k, workspace, list,
                                                     &entries->count));
  spg_arena_drop(scratch, workspace);
  entries->positions = spg_array_slice(list, 0, entries->count);
  spg_expr at = ex_at(list), line = ex_segment(A->offsets, ex_plus(at, A->base));
  entries->row = A->format == SPARGEL_CSR ? line : ex_plus(ex_load(A->row_indices, at), -A->base);
  entries->column =
      A->format == SPARGEL_CSC ? line : ex_plus(ex_load(A->column_indices, at), -A->base);
  return SPARGEL_OK;
}

static spargel_status top_k(spg_build *build, spargel_axis axis, const spargel_matrix *A,
                            spg_reduction job, int64_t k, spg_grouped *grouped) {
  spg_arena *scratch = &build->scratch;
  spg_entries entries;
  spg_expr rank;
  bool hypersparse = axis != SPARGEL_WHOLE && !spg_is_grouped(A, axis, SPG_ROW_BY_ROW) &&
                     spg_is_hypersparse(spg_lines_along(axis, A->rows, A->cols), A->entries);
  SPG_TRY(hypersparse ? spg_open_occupied(scratch, A, axis, grouped)
                      : spg_open_grouped(scratch->context, A, axis, SPG_ROW_BY_ROW, grouped));
  job.lines = grouped->lines;
  job.values = build->values = grouped->matrix->values;
  SPG_TRY(spg_list_entries(scratch, grouped->matrix, &entries));
  if (job.lines.longest > k && scratch->context->backend->reduction->list_extremes) {
    SPG_TRY(select_natively(scratch, grouped->matrix, &job, k, &entries));
  } else if (job.lines.longest > k) {
    SPG_TRY(rank_values(scratch, &job, &rank));
    SPG_TRY(spg_filter_entries(scratch, ex_below(rank, k), &entries));
  }
  if (hypersparse && axis == SPARGEL_EACH_COLUMN)
    spg_transpose_entries(&entries);
  return spg_build_entries(build, &entries);
}

spargel_status spargel_top_k(spargel_context *context, spargel_reduction reduction,
                             spargel_axis axis, const spargel_matrix *A, int64_t k,
                             const spargel_convert_options *options, spargel_matrix **result) {
  spg_reduction job;
  SPG_TRY(begin(context, reduction, axis, A, NULL, &job));
  SPG_TRY(spg_check_size("k", k));
  SPG_NOT_NULL(result);
  if (job.fold == SPG_FOLD_EXTREME && spg_is_complex(A->values.type))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH,
                    "A is complex, so its entries can be ranked only by their absolute values");
  spg_build build = {.scratch.context = context};
  spg_grouped grouped = {0};
  spargel_status status = spg_begin_build(&build, options, A, SPARGEL_DROP_ZEROS);
  if (status == SPARGEL_OK)
    status = top_k(&build, axis, A, job, k, &grouped);
  spargel_matrix_destroy(grouped.matrix);
  return spg_finish_build(&build, status, result, NULL);
}
