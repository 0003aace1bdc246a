/* Sums, products and other functions of the elements of two matrices. If their patterns are equal,
 * only values are computed. Otherwise the back end merges their rows, or index expressions do. */
#include "matrix/dense.h"
#include "matrix/inspect.h"
#include "matrix/merge.h"
#include "multiply/functions.h"
#include "multiply/new_values.h"

typedef struct {
  spg_build build;
  spg_rows A, B;
  spg_row_merge merge; /* says what is computed, whoever merges */
} pairing;

static spargel_status begin(pairing *job, const spargel_matrix *A, const spargel_matrix *B,
                            const spargel_convert_options *options) {
  spargel_context *context = job->build.scratch.context;
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_matrix(context, "B", B));
  SPG_REQUIRE(A->rows == B->rows && A->cols == B->cols,
              "A is %" PRId64 " x %" PRId64 ", but B is %" PRId64 " x %" PRId64, A->rows, A->cols,
              B->rows, B->cols);
  spargel_matrix like = spg_like_both(A, B);
  return spg_begin_function(&job->build, options, job->merge.function, &like, 0,
                            &job->merge.is_complex);
}

typedef spargel_status opener(spg_arena *arena, const spargel_matrix *A, spg_rows *rows);

/* Repeated entries are summed in double precision, where they neither round nor saturate. */
static spargel_status take_operand(pairing *job, const spargel_matrix *matrix, opener *open,
                                   spg_rows *rows) {
  spg_arena *scratch = &job->build.scratch;
  spargel_type type = matrix->values.type;
  SPG_TRY(open(scratch, matrix, rows));
  return spg_take_values(scratch, matrix->values, matrix->sorted ? type : spg_double_type(type),
                         rows);
}

/* Brings both operands to base 0 and to one index type, which is at least this wide. */
static spargel_status rebase_both(pairing *job, spargel_type type) {
  type = spg_wider_index(type, spg_wider_index(job->A.csr.index_type, job->B.csr.index_type));
  SPG_TRY(spg_rebase(&job->build.scratch, type, &job->A.csr));
  return spg_rebase(&job->build.scratch, type, &job->B.csr);
}

static spargel_status compare_patterns(spargel_context *context, const spargel_matrix *A,
                                       const spargel_matrix *B, bool *equal) {
  spg_equal_indices_fn *equal_indices = context->backend->maps->equal_indices;
  *equal = A->entries == B->entries;
  if (!*equal || A->entries == 0 ||
      (spg_same_array(A->offsets, B->offsets) &&
       spg_same_array(A->column_indices, B->column_indices)))
    return SPARGEL_OK;
  if (equal_indices) {
    *equal = equal_indices(context, A->offsets, B->offsets) &&
             equal_indices(context, A->column_indices, B->column_indices);
    return SPARGEL_OK;
  }
  spg_summary differences;
  SPG_TRY(spg_summarize(context,
                        ex_or(ex_differ(ex_at(A->offsets), ex_at(B->offsets)),
                              ex_differ(ex_at(A->column_indices), ex_at(B->column_indices))),
                        spg_max(A->entries, A->rows + 1), &differences));
  *equal = differences.max == 0;
  return SPARGEL_OK;
}

/* Returns a view of the lines as the matrix that they are the rows or the columns of. */
static spargel_matrix oriented(const pairing *job, spargel_matrix lines) {
  if (!job->A.transposed)
    return lines;
  spargel_matrix csc = spg_csr_view(lines.cols, lines.rows, lines.entries, lines.index_type);
  csc.format = SPARGEL_CSC;
  csc.longest_row = lines.longest_row;
  csc.offsets = lines.offsets;
  csc.row_indices = lines.column_indices;
  return csc;
}

static bool is_constant(spg_coefficient coefficient, double value) {
  return !spg_array_present(coefficient.stored) && coefficient.value.re == value &&
         coefficient.value.im == 0;
}

/* Builds the result on `pattern`. Its entries are at these positions of A and of B, or at their own
 * if those are absent. */
static spargel_status compute(pairing *job, const spargel_matrix *pattern, spg_array in_A,
                              spg_array in_B) {
  const spg_row_merge *merge = &job->merge;
  spg_build *build = &job->build;
  spg_term a = {job->A.csr.values, in_A, merge->alpha}, b = {job->B.csr.values, in_B, merge->beta};
  spg_value_function map = {merge->function, {a.values, in_A}, {b.values, in_B}, merge->is_complex};
  bool subtracts = merge->is_weighted && is_constant(merge->beta, -1);
  bool is_plain = !spg_array_present(in_A) && is_constant(merge->alpha, 1) &&
                  (subtracts || is_constant(merge->beta, 1));
  map.function = subtracts ? SPARGEL_FUNCTION_SUBTRACT : map.function;
  if (is_plain || !merge->is_weighted)
    return spg_build_mapped(build, pattern, &map);
  spg_array values;
  SPG_TRY(spg_arena_alloc(&build->scratch, build->options.value_type, pattern->entries, &values));
  SPG_TRY(spg_combine_values(build->scratch.context, a, b, false, values));
  return spg_build_with_values(build, pattern, values);
}

static spargel_status compute_on_lines(pairing *job, const spargel_matrix *lines, spg_array in_A,
                                       spg_array in_B) {
  spargel_matrix pattern = oriented(job, *lines);
  return compute(job, &pattern, in_A, in_B);
}

static spg_loaded_rows loaded(const spargel_matrix *csr) {
  return (spg_loaded_rows){csr->offsets, csr->column_indices, csr->values};
}

static spargel_status merge_natively(pairing *job) {
  spg_build *build = &job->build;
  spg_row_merge *merge = &job->merge;
  const spargel_matrix *A = &job->A.csr, *B = &job->B.csr;
  spg_loaded_rows both;
  bool dropped;
  SPG_TRY(rebase_both(job, spg_index_type_for(A->entries + B->entries)));
  merge->A = loaded(A);
  merge->B = loaded(B);
  merge->type = build->options.value_type;
  merge->drops_zeros = build->options.flags & SPARGEL_DROP_ZEROS;
  SPG_TRY(
      build->scratch.context->backend->maps->merge_rows(&build->scratch, merge, &both, &dropped));
  if (dropped)
    build->options.flags &= ~(uint64_t)SPARGEL_DROP_ZEROS;
  spargel_matrix lines = spg_csr_view(A->rows, A->cols, both.columns.count, A->index_type);
  lines.offsets = both.offsets;
  lines.column_indices = both.columns;
  spargel_matrix pattern = oriented(job, lines);
  return spg_build_with_values(build, &pattern, both.payload);
}

static spargel_status unite(pairing *job, const spg_ordered_entries *of_B) {
  spg_arena *scratch = &job->build.scratch;
  spg_placement placement;
  spg_union both;
  SPG_TRY(spg_place_entries(scratch, &job->A.csr, of_B, &placement));
  SPG_TRY(spg_merge(scratch, &job->A.csr, of_B, &placement, &both));
  spg_arena_drop(scratch, placement.places);
  spg_arena_drop(scratch, placement.new_ranks);
  return compute_on_lines(job, &both.csr, both.from_matrix, both.from_entries);
}

static spargel_status intersect(pairing *job, const spg_ordered_entries *of_B) {
  spg_arena *scratch = &job->build.scratch;
  const spargel_matrix *A = &job->A.csr, *B = &job->B.csr;
  spg_array places, from_A;
  spg_selection shared;
  SPG_TRY(spg_locate(scratch, A, of_B->row, of_B->column, B->entries, &places));
  SPG_TRY(spg_select(scratch, ex_above(ex_at(places), -1), B->entries, &shared));
  spargel_matrix both = spg_csr_view(B->rows, B->cols, shared.count, B->index_type);
  both.format = B->format;
  if (B->format == SPARGEL_COO)
    SPG_TRY(spg_tabulate(scratch, ex_plus(ex_load(B->row_indices, ex_at(shared.list)), -B->base),
                         B->index_type, shared.count, &both.row_indices));
  else
    SPG_TRY(spg_tabulate(scratch, ex_load(shared.ranks, of_B->row_start), B->index_type,
                         B->rows + 1, &both.offsets));
  SPG_TRY(spg_tabulate(scratch, spg_column_at(B, ex_at(shared.list)), B->index_type, shared.count,
                       &both.column_indices));
  SPG_TRY(spg_tabulate(scratch, ex_load(places, ex_at(shared.list)), places.type, shared.count,
                       &from_A));
  return compute_on_lines(job, &both, from_A, shared.list);
}

static spargel_status merge_by_expressions(pairing *job) {
  spg_entries entries;
  spg_ordered_entries of_B;
  SPG_TRY(spg_list_entries(&job->build.scratch, &job->B.csr, &entries));
  SPG_TRY(spg_sort_entries(&job->build.scratch, &entries, &of_B));
  of_B.row_start = spg_row_start(&job->B.csr, ex_index());
  return job->merge.intersects ? intersect(job, &of_B) : unite(job, &of_B);
}

static spargel_status combine(pairing *job, const spargel_matrix *A, const spargel_matrix *B) {
  spargel_context *context = job->build.scratch.context;
  bool alike = A->format == B->format && A->sorted && B->sorted, equal;
  bool stays_coo = A->format == SPARGEL_COO && B->format == SPARGEL_COO &&
                   spg_is_hypersparse(A->rows, A->entries + B->entries);
  opener *open = stays_coo ? spg_open_rows_or_coo : alike ? spg_open_lines : spg_open_rows;
  SPG_TRY(take_operand(job, A, open, &job->A));
  SPG_TRY(take_operand(job, B, open, &job->B));
  if (stays_coo)
    return merge_by_expressions(job);
  SPG_TRY(rebase_both(job, SPARGEL_I32));
  SPG_TRY(compare_patterns(context, &job->A.csr, &job->B.csr, &equal));
  spg_array own = {0};
  if (equal && spg_same_array(A->offsets, job->A.csr.offsets))
    return compute(job, A, own, own);
  if (equal && spg_same_array(B->offsets, job->B.csr.offsets))
    return compute(job, B, own, own);
  if (equal)
    return compute_on_lines(job, &job->A.csr, own, own);
  bool is_native = context->backend->maps->merge_rows && spg_is_basic(job->merge.function) &&
                   job->A.csr.entries > 0 && job->B.csr.entries > 0;
  return is_native ? merge_natively(job) : merge_by_expressions(job);
}

static spargel_status read_coefficients(pairing *job, spargel_scalar alpha, spargel_scalar beta) {
  spargel_context *context = job->build.scratch.context;
  spargel_type type = job->build.options.value_type;
  job->merge.is_complex = spg_is_complex(type);
  SPG_TRY(spg_read_scalar(context, "alpha", alpha, type, &job->merge.alpha));
  return spg_read_scalar(context, "beta", beta, type, &job->merge.beta);
}

spargel_status spargel_add(spargel_context *context, spargel_scalar alpha, const spargel_matrix *A,
                           spargel_scalar beta, const spargel_matrix *B,
                           const spargel_convert_options *options, spargel_matrix **result) {
  SPG_NOT_NULL(result);
  pairing job = {.build.scratch.context = context,
                 .merge = {.function = SPARGEL_FUNCTION_ADD, .is_weighted = true}};
  spargel_status status = begin(&job, A, B, options);
  status = status ? status : read_coefficients(&job, alpha, beta);
  return spg_finish_build(&job.build, status ? status : combine(&job, A, B), result, NULL);
}

static spargel_status map_pair(spargel_context *context, spargel_function function, bool intersects,
                               const spargel_matrix *A, const spargel_matrix *B,
                               const spargel_convert_options *options, spargel_matrix **result) {
  SPG_NOT_NULL(result);
  SPG_TRY(spg_check_function(function, 1, true));
  pairing job = {.build.scratch.context = context,
                 .merge = {.function = function, .intersects = intersects}};
  spargel_status status = begin(&job, A, B, options);
  return spg_finish_build(&job.build, status ? status : combine(&job, A, B), result, NULL);
}

spargel_status spargel_multiply_elements(spargel_context *context, const spargel_matrix *A,
                                         const spargel_matrix *B,
                                         const spargel_convert_options *options,
                                         spargel_matrix **result) {
  return map_pair(context, SPARGEL_FUNCTION_MULTIPLY, true, A, B, options, result);
}

spargel_status spargel_map_pair(spargel_context *context, spargel_function function,
                                const spargel_matrix *A, const spargel_matrix *B,
                                const spargel_convert_options *options, spargel_matrix **result) {
  return map_pair(context, function, false, A, B, options, result);
}
