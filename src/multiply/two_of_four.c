/* Pruning to two entries in each group of four columns, and checking for that. */
#include "multiply/two_of_four.h"

#include "matrix/build.h"
#include "matrix/dense.h"

enum { GROUP_BITS = 2, GROUP = 1 << GROUP_BITS, KEPT = 2 };

spargel_status spg_find_crowded_group(spg_arena *scratch, const spg_ordered_entries *sorted,
                                      int64_t *row, int64_t *column) {
  spg_array rows, groups;
  int64_t first;
  SPG_TRY(spg_tabulate(scratch, sorted->row, SPARGEL_I64, sorted->count, &rows));
  SPG_TRY(spg_tabulate(scratch, ex_shr(sorted->column, GROUP_BITS), SPARGEL_I64, sorted->count,
                       &groups));
  spg_expr crowded = ex_and(ex_equal(ex_at(rows), ex_near(rows, KEPT)),
                            ex_equal(ex_at(groups), ex_near(groups, KEPT)));
  SPG_TRY(spg_find_first(scratch->context, crowded, spg_max(sorted->count - KEPT, 0), &first));
  *row = *column = -1;
  if (first >= 0) {
    SPG_TRY(spg_download_index(scratch->context, rows, first, row));
    SPG_TRY(spg_download_index(scratch->context, groups, first, column));
    *column *= GROUP;
  }
  spg_arena_drop(scratch, rows);
  spg_arena_drop(scratch, groups);
  return SPARGEL_OK;
}

static spargel_status check(spg_arena *scratch, const spargel_matrix *A, spargel_op op,
                            int64_t *row, int64_t *column) {
  spg_entries entries;
  spg_ordered_entries sorted;
  SPG_TRY(spg_list_entries(scratch, A, &entries));
  if (spg_transposes(op))
    spg_transpose_entries(&entries);
  SPG_TRY(spg_sort_entries(scratch, &entries, &sorted));
  return spg_find_crowded_group(scratch, &sorted, row, column);
}

spargel_status spargel_check_two_of_four(spargel_context *context, const spargel_matrix *A,
                                         spargel_op op, int64_t *row, int64_t *column) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_op("op", op));
  SPG_NOT_NULL(row);
  SPG_NOT_NULL(column);
  spg_arena scratch = {.context = context};
  spargel_status status = check(&scratch, A, op, row, column);
  spg_arena_free(&scratch);
  return status;
}

static spg_expr position_of(const spargel_dense *dense, const spg_entries *entries) {
  bool by_rows = dense->order == SPARGEL_ROW_MAJOR;
  return ex_add(ex_times(by_rows ? entries->row : entries->column, dense->leading),
                by_rows ? entries->column : entries->row);
}

/* How many of element i's group come before it: by size, and then by place. */
static spg_expr rank_in_group(spg_array sizes) {
  spg_expr rank = ex_const(0);
  for (int flip = 1; flip < GROUP; flip++) {
    spg_expr other = ex_xor(ex_index(), ex_const(flip));
    rank = ex_add(rank,
                  ex_less(ex_at(sizes), ex_add(ex_load(sizes, other), ex_less(other, ex_index()))));
  }
  return rank;
}

static spargel_status prune(spg_build *job, const spargel_dense *source,
                            const spargel_convert_options *options) {
  SPG_TRY(spg_begin_build(job, options,
                          &(spargel_matrix){.values = source->values, .index_type = SPARGEL_I32},
                          SPARGEL_DROP_ZEROS));
  int64_t width = spg_round_up(source->cols, GROUP);
  spg_entries all = {.rows = source->rows,
                     .cols = source->cols,
                     .count = source->rows * width,
                     .row = ex_div(ex_index(), spg_max(width, 1)),
                     .column = ex_mod(ex_index(), spg_max(width, 1)),
                     .rows_ascend = true,
                     .sorted = true};
  spg_expr exists = ex_below(all.column, all.cols);
  spg_expr size = ex_min(ex_magnitude(source->values, position_of(source, &all)),
                         ex_const(SPG_IMAGE_INFINITY + 1)); /* NaNs are all alike */
  spg_array sizes;
  SPG_TRY(spg_tabulate(&job->scratch, ex_where(exists, size, ex_const(-1)), SPARGEL_I64, all.count,
                       &sizes));
  SPG_TRY(spg_filter_entries(&job->scratch, ex_and(ex_below(rank_in_group(sizes), KEPT), exists),
                             &all));
  spg_arena_drop(&job->scratch, sizes);
  SPG_TRY(spg_tabulate(&job->scratch, position_of(source, &all),
                       spg_index_type_for(source->values.count), all.count, &all.positions));
  return spg_build_entries(job, &all);
}

spargel_status spargel_prune_two_of_four(spargel_context *context, const spargel_dense *source,
                                         const spargel_convert_options *options,
                                         spargel_matrix **result) {
  SPG_TRY(spg_check_dense(context, "source", source));
  SPG_NOT_NULL(result);
  spg_build job = {.scratch.context = context};
  return spg_finish_build(&job, prune(&job, source, options), result, NULL);
}
