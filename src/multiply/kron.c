/* Kronecker products and sums. Unless the back end has a kernel, each entry of a product finds its
 * two sources by division, in the order of sorted rows. So nothing is sorted, and nothing is stored
 * for a row without entries. */
#include "backend/compressed.h"
#include "matrix/build.h"

/* An operand's sorted entries. Each has its row, and the first position and length of that row. */
typedef struct {
  spg_rows view;
  spg_array rows, starts, lengths;
} operand;

/* Repeated entries are summed without rounding to their own type. */
static spargel_type exact_type(const spargel_matrix *A) {
  return A->sorted ? A->values.type : spg_double_type(A->values.type);
}

static spargel_status open_operand(spg_arena *scratch, const spargel_matrix *A, operand *own) {
  SPG_TRY(spg_open_rows_or_coo(scratch, A, &own->view));
  return spg_take_values(scratch, A->values, exact_type(A), &own->view);
}

static spargel_status find_rows(spg_arena *scratch, operand *own) {
  const spargel_matrix *csr = &own->view.csr;
  spargel_type type = spg_wider_index(csr->index_type, spg_index_type_for(csr->entries));
  SPG_TRY(spg_tabulate(scratch, spg_place_values(csr).row, type, csr->entries, &own->rows));
  spg_expr row = ex_at(own->rows);
  SPG_TRY(spg_tabulate(scratch, spg_row_start(csr, row), type, csr->entries, &own->starts));
  return spg_tabulate(scratch, ex_sub(spg_row_start(csr, ex_plus(row, 1)), ex_at(own->starts)),
                      type, csr->entries, &own->lengths);
}

/* Finds the positions in A and in B of the two sources of each of `count` entries. A row of A with
 * n entries gives n times B's entries, and within those, a row of B with m entries gives n * m. */
static spargel_status find_sources(spg_arena *scratch, const operand *A, const operand *B,
                                   int64_t count, spg_array *of_A, spg_array *of_B) {
  spargel_context *context = scratch->context;
  spargel_type type = spg_index_type_for(count);
  int64_t all_of_B = spg_max(B->view.csr.entries, 1);
  spg_array rest, steps;
  /* At first, of_A and of_B are any positions in the right rows. */
  SPG_TRY(spg_tabulate(scratch, ex_div(ex_index(), all_of_B), type, count, of_A));
  spg_expr A_start = ex_load(A->starts, ex_at(*of_A)), n = ex_load(A->lengths, ex_at(*of_A));
  SPG_TRY(
      spg_tabulate(scratch, ex_sub(ex_index(), ex_times(A_start, all_of_B)), type, count, &rest));
  SPG_TRY(spg_tabulate(scratch, ex_quotient(ex_at(rest), n), type, count, of_B));
  spg_expr B_start = ex_load(B->starts, ex_at(*of_B)), m = ex_load(B->lengths, ex_at(*of_B));
  SPG_TRY(spg_evaluate(context, ex_sub(ex_at(rest), ex_mul(B_start, n)), rest));
  SPG_TRY(spg_tabulate(scratch, ex_quotient(ex_at(rest), m), type, count, &steps));
  SPG_TRY(spg_evaluate(context, ex_add(A_start, ex_at(steps)), *of_A));
  SPG_TRY(
      spg_evaluate(context, ex_sub(ex_add(B_start, ex_at(rest)), ex_mul(ex_at(steps), m)), *of_B));
  spg_arena_drop(scratch, rest);
  spg_arena_drop(scratch, steps);
  return SPARGEL_OK;
}

static spargel_status multiply_sizes(const char *what, int64_t a, int64_t b, int64_t *product) {
  if (b > 0 && a > SPG_MAX_SIZE / b)
    return SPG_FAIL(SPARGEL_OVERFLOW,
                    "the result would have %" PRId64 " x %" PRId64 " %s, which is more than 2^56",
                    a, b, what);
  *product = a * b;
  return SPARGEL_OK;
}

static spargel_status begin(spg_build *job, const spargel_matrix *A, const spargel_matrix *B,
                            const spargel_convert_options *options, spg_entries *shape) {
  spargel_matrix like = spg_like_both(A, B), view;
  SPG_TRY(spg_begin_build(job, options, &like, SPARGEL_DROP_ZEROS));
  SPG_TRY(multiply_sizes("rows", A->rows, B->rows, &shape->rows));
  SPG_TRY(multiply_sizes("columns", A->cols, B->cols, &shape->cols));
  return spg_view_of_result(job, shape->rows, shape->cols, 0, &view);
}

static spargel_status list_operand(spg_arena *scratch, const spargel_matrix *csr, spargel_type type,
                                   spg_sorted_entries *listed) {
  spg_entries places = spg_place_values(csr);
  *listed = (spg_sorted_entries){csr->rows, csr->cols, .values = csr->values};
  SPG_TRY(spg_array_of(scratch, places.row, type, csr->entries, &listed->row_indices));
  return spg_array_of(scratch, places.column, type, csr->entries, &listed->column_indices);
}

/* Fills in the arrays of `view`, as CSR if the result is that, and otherwise as COO. */
static spargel_status run_kernel(spg_build *job, const spargel_matrix *A, const spargel_matrix *B,
                                 spargel_matrix *view) {
  spg_arena *scratch = &job->scratch;
  spargel_type type = view->index_type;
  spg_sorted_entries left, right;
  SPG_TRY(list_operand(scratch, A, type, &left));
  SPG_TRY(list_operand(scratch, B, type, &right));
  bool has_offsets = job->result->format == SPARGEL_CSR && !spg_transposes(job->options.op);
  view->format = has_offsets ? SPARGEL_CSR : SPARGEL_COO;
  SPG_TRY(has_offsets ? spg_arena_alloc(scratch, type, view->rows + 1, &view->offsets)
                      : spg_arena_alloc(scratch, type, view->entries, &view->row_indices));
  SPG_TRY(spg_arena_alloc(scratch, type, view->entries, &view->column_indices));
  spg_sorted_entries product = {view->rows,        view->cols,           view->offsets,
                                view->row_indices, view->column_indices, job->values};
  SPG_TRY(scratch->context->backend->compressed->kron(scratch->context, &left, &right, &product));
  if (A->longest_row >= 0 && B->longest_row >= 0)
    view->longest_row = A->longest_row * B->longest_row;
  else if (has_offsets)
    SPG_TRY(spg_longest_row(scratch->context, view->offsets, &view->longest_row));
  return spg_build_rows(job, view, false, (spg_array){0});
}

static spargel_status kron(spg_build *job, const spargel_matrix *A, const spargel_matrix *B,
                           const spargel_convert_options *options) {
  spg_arena *scratch = &job->scratch;
  spg_entries product = {.rows_ascend = true, .sorted = true};
  spargel_matrix view;
  operand left, right;
  spg_array of_A, of_B;
  SPG_TRY(begin(job, A, B, options, &product));
  SPG_TRY(open_operand(scratch, A, &left));
  SPG_TRY(open_operand(scratch, B, &right));
  SPG_TRY(multiply_sizes("entries", left.view.csr.entries, right.view.csr.entries, &product.count));
  SPG_TRY(spg_view_of_result(job, product.rows, product.cols, product.count, &view));
  SPG_TRY(spg_arena_alloc(scratch, job->options.value_type, product.count, &job->values));
  const spg_compressed_ops *kernels = scratch->context->backend->compressed;
  if (kernels && kernels->kron && product.count > 0)
    return run_kernel(job, &left.view.csr, &right.view.csr, &view);
  SPG_TRY(find_rows(scratch, &left));
  SPG_TRY(find_rows(scratch, &right));
  SPG_TRY(find_sources(scratch, &left, &right, product.count, &of_A, &of_B));
  SPG_TRY(spg_combine_values(scratch->context, spg_plain_term(left.view.csr.values, of_A),
                             spg_plain_term(right.view.csr.values, of_B), true, job->values));
  product.row =
      ex_add(ex_times(ex_load(left.rows, ex_at(of_A)), B->rows), ex_load(right.rows, ex_at(of_B)));
  product.column = ex_add(ex_times(spg_column_at(&left.view.csr, ex_at(of_A)), B->cols),
                          spg_column_at(&right.view.csr, ex_at(of_B)));
  return spg_build_entries(job, &product);
}

static spargel_status check_arguments(const spargel_context *context, const spargel_matrix *A,
                                      const spargel_matrix *B, spargel_matrix *const *result) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_matrix(context, "B", B));
  SPG_NOT_NULL(result);
  return SPARGEL_OK;
}

spargel_status spargel_kron(spargel_context *context, const spargel_matrix *A,
                            const spargel_matrix *B, const spargel_convert_options *options,
                            spargel_matrix **result) {
  SPG_TRY(check_arguments(context, A, B, result));
  spg_build job = {.scratch.context = context};
  return spg_finish_build(&job, kron(&job, A, B, options), result, NULL);
}

/* Makes kron(I, A), or kron(A, I), with an identity of order n. */
static spargel_status make_term(spargel_context *context, const spargel_matrix *A, int64_t n,
                                bool identity_first, spargel_format format, spargel_matrix **term) {
  spargel_convert_options options = {sizeof options, format};
  options.value_type = exact_type(A) == SPARGEL_F64 ? SPARGEL_F64 : SPARGEL_F32;
  spargel_matrix *identity;
  SPG_TRY(spargel_identity(context, n, n, A->entries ? 0 : n, &options, &identity));
  options.value_type = exact_type(A);
  spargel_status status = identity_first ? spargel_kron(context, identity, A, &options, term)
                                         : spargel_kron(context, A, identity, &options, term);
  spargel_matrix_destroy(identity);
  return status;
}

static spargel_status kron_sum(spg_build *job, const spargel_matrix *A, const spargel_matrix *B,
                               const spargel_convert_options *options, spargel_matrix *terms[2]) {
  spargel_context *context = job->scratch.context;
  spg_entries shape;
  SPG_TRY(begin(job, A, B, options, &shape));
  bool hypersparse =
      spg_is_hypersparse(A->rows, A->entries) && spg_is_hypersparse(B->rows, B->entries);
  spargel_format format = hypersparse ? SPARGEL_COO : SPARGEL_CSR;
  SPG_TRY(make_term(context, A, B->rows, true, format, &terms[0]));
  SPG_TRY(make_term(context, B, A->rows, false, format, &terms[1]));
  spargel_matrix_destroy(job->result);
  job->result = NULL;
  return spargel_add(context, spargel_real(1), terms[0], spargel_real(1), terms[1], &job->options,
                     &job->result);
}

static spargel_status check_square(const char *name, const spargel_matrix *A) {
  SPG_REQUIRE(A->rows == A->cols, "%s is %" PRId64 " x %" PRId64 ", but must be square", name,
              A->rows, A->cols);
  return SPARGEL_OK;
}

spargel_status spargel_kron_sum(spargel_context *context, const spargel_matrix *A,
                                const spargel_matrix *B, const spargel_convert_options *options,
                                spargel_matrix **result) {
  SPG_TRY(check_arguments(context, A, B, result));
  SPG_TRY(check_square("A", A));
  SPG_TRY(check_square("B", B));
  spg_build job = {.scratch.context = context};
  spargel_matrix *terms[2] = {NULL, NULL};
  spargel_status status = kron_sum(&job, A, B, options, terms);
  spargel_matrix_destroy(terms[0]);
  spargel_matrix_destroy(terms[1]);
  return spg_finish_build(&job, status, result, NULL);
}
