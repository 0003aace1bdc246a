/* Reduces a matrix's rows, its columns, or all of its elements to numbers. */
#include "backend/sums.h"
#include "matrix/dense.h"
#include "matrix/grouped.h"

/* Returns the array that says to which sum each entry belongs, if the format stores one. */
static spg_array indices_of_sums(const spargel_matrix *A, spargel_axis axis) {
  bool is_plain = A->format == SPARGEL_CSR || A->format == SPARGEL_CSC || A->format == SPARGEL_COO;
  if (!is_plain || A->entries == 0 || axis == SPARGEL_WHOLE)
    return (spg_array){0};
  return axis == SPARGEL_EACH_COLUMN ? A->column_indices : A->row_indices;
}

/* A mean takes a reduction of lines that each hold only their sum. */
static spargel_status sum_by_index(spg_arena *scratch, const spargel_matrix *A, spg_array indices,
                                   spg_reduction job) {
  spargel_context *context = scratch->context;
  spargel_type type = spg_reduced_type(&job, A->values.type);
  spg_array workspace;
  job.lines = spg_equal_lines(job.results.count, 1);
  job.values = job.results;
  if (job.averages)
    SPG_TRY(spg_arena_alloc(scratch, type, job.lines.count, &job.values));
  SPG_TRY(spg_arena_alloc(scratch, type, 2 * job.lines.count, &workspace));
  SPG_TRY(context->backend->sums->by_index(context, job.fold, indices, A->base, A->values,
                                           job.values, workspace));
  return job.averages ? spg_reduce(scratch, job) : SPARGEL_OK;
}

static spargel_status run(spg_arena *scratch, const spargel_matrix *A, spargel_axis axis,
                          spg_reduction job, spg_grouped *grouped) {
  /* A mean of the stored entries must count a repeated one once. */
  bool is_linear = job.fold == SPG_FOLD_SUM && (!job.averages || job.extent > 0);
  bool sums_entries =
      is_linear || (A->sorted && (job.fold == SPG_FOLD_COUNT || job.fold == SPG_FOLD_NORM_1));
  spg_array indices = indices_of_sums(A, axis);
  if (sums_entries && scratch->context->backend->sums && spg_array_present(indices))
    return sum_by_index(scratch, A, indices, job);
  SPG_TRY(spg_open_grouped(scratch->context, A, axis,
                           is_linear ? SPG_REPEATS_ALLOWED : SPG_NO_REPEATS, grouped));
  job.lines = grouped->lines;
  job.values = grouped->matrix->values;
  return spg_reduce(scratch, job);
}

/* `result` is an argument called `name`. */
static spargel_status reduce(spargel_context *context, spg_reduction job, spargel_axis axis,
                             const spargel_matrix *A, const char *name, spargel_dense *result) {
  SPG_TRY(spg_target_vector(context, name, result, spg_reduced_type(&job, A->values.type),
                            spg_lines_along(axis, A->rows, A->cols), &job.results));
  SPG_REQUIRE(!spg_arrays_overlap(context, job.results, A->values), "%s overlaps the values of A",
              name);
  if (job.results.count == 0)
    return SPARGEL_OK;
  spg_arena scratch = {.context = context};
  spg_grouped grouped = {0};
  spargel_status status = run(&scratch, A, axis, job, &grouped);
  spg_arena_free(&scratch);
  spargel_matrix_destroy(grouped.matrix);
  return status;
}

spargel_status spargel_reduce(spargel_context *context, spargel_reduction reduction,
                              spargel_axis axis, const spargel_matrix *A, spargel_dense *result,
                              const spargel_reduce_options *options) {
  spg_reduction job;
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_axis(axis));
  SPG_TRY(spg_begin_reduction(reduction, options, spg_extent_along(axis, A->rows, A->cols), &job));
  return reduce(context, job, axis, A, "result", result);
}

spargel_status spargel_sum(spargel_context *context, const spargel_matrix *A, spargel_dense *sums) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_broadcast(context, "sums", sums, A->rows, A->cols));
  spargel_axis axis = sums->cols != 1   ? SPARGEL_EACH_COLUMN
                      : sums->rows != 1 ? SPARGEL_EACH_ROW
                                        : SPARGEL_WHOLE;
  SPG_TRY(reduce(context, (spg_reduction){SPG_FOLD_SUM}, axis, A, "sums", sums));
  return spargel_synchronize(context);
}
