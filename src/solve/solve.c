/* spargel_solve: checks the system, chooses a method and a preconditioner, and reports. */
#include <math.h>

#include "core/sized.h"
#include "matrix/dense.h"
#include "matrix/inspect.h"
#include "multiply/spmv.h"
#include "solve/jacobi.h"
#include "solve/progress.h"

static spargel_status check_types(spargel_type matrix, spargel_type vectors) {
  spargel_type arithmetic;
  if (spg_is_integer(matrix) ||
      spg_arithmetic_type(matrix, vectors, vectors, &arithmetic) != SPARGEL_OK ||
      arithmetic != vectors)
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH,
                    "b has type %s, which is not one that a system with A in %s is solved in",
                    spargel_type_name(vectors), spargel_type_name(matrix));
  return SPARGEL_OK;
}

static spargel_status read_options(const spargel_context *context, const spargel_matrix *A,
                                   spargel_type type, const spargel_solve_options *options,
                                   spargel_solve_options *ours) {
  SPG_TRY(spg_sized_read("options", options, ours, sizeof *ours));
  SPG_REQUIRE((unsigned)ours->method <= SPARGEL_METHOD_BICGSTAB,
              "options->method is %d, which names no method", (int)ours->method);
  SPG_REQUIRE((unsigned)ours->precond <= SPARGEL_PRECOND_JACOBI,
              "options->precond is %d, which names no preconditioner", (int)ours->precond);
  SPG_REQUIRE(ours->rtol >= 0 && isfinite(ours->rtol),
              "options->rtol is %g, but must be finite and not negative", ours->rtol);
  SPG_REQUIRE(ours->atol >= 0 && isfinite(ours->atol),
              "options->atol is %g, but must be finite and not negative", ours->atol);
  SPG_REQUIRE(ours->max_iterations >= 0,
              "options->max_iterations is %" PRId64 ", which is negative", ours->max_iterations);
  SPG_REQUIRE(!(ours->flags & ~(uint64_t)(SPARGEL_INITIAL_GUESS | SPARGEL_SHOW_ITERATES |
                                          SPARGEL_MIXED_PRECISION)),
              "options->flags has an unknown flag");
  SPG_REQUIRE(!ours->plan || !(ours->flags & SPARGEL_MIXED_PRECISION),
              "options->plan does not go with SPARGEL_MIXED_PRECISION");
  SPG_REQUIRE(ours->progress_interval >= 0,
              "options->progress_interval is %g, but must be 0 or more", ours->progress_interval);
  SPG_TRY(spg_check_size("options->history_capacity", ours->history_capacity));
  SPG_REQUIRE(ours->history || ours->history_capacity == 0, "options->history is NULL");
  if (ours->rtol == 0 && ours->atol == 0)
    ours->rtol = spg_is_double(type) ? 1e-8 : 1e-5;
  if (ours->max_iterations == 0)
    ours->max_iterations = spg_max(10 * A->rows, 10000);
  return ours->plan ? spg_check_spmv_plan(context, "options->plan", ours->plan, A, type)
                    : SPARGEL_OK;
}

/* The true residual has an in-place plan of its own, so a packed plan that is out of date cannot
 * pass a wrong answer. */
static spargel_status prepare_outer_side(spg_solver *solver, spg_array b) {
  spg_arena *arena = &solver->sides.outer;
  spg_residual *residual = &solver->residual;
  spargel_spmv_options wide = {.size = sizeof wide, .x_type = spg_double_type(b.type)};
  SPG_TRY(spargel_spmv_plan(arena->context, solver->sides.outer_A, &wide, &solver->wide_product));
  *residual = (spg_residual){.context = arena->context, .product = solver->wide_product};
  SPG_TRY(spg_outer_view(&solver->sides, b, &residual->b));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_CF64, SPG_SCALAR_COUNT, &residual->scalars));
  SPG_TRY(spg_arena_alloc(arena, wide.x_type, b.count, &residual->scaled));
  if (wide.x_type != b.type)
    SPG_TRY(spg_arena_alloc(arena, wide.x_type, b.count, &residual->wide_x));
  return spg_arena_alloc(arena, b.type, b.count, &solver->x);
}

static spargel_status prepare_inner_side(spg_solver *solver, int64_t rows) {
  spg_arena *arena = &solver->arena;
  spg_krylov *krylov = &solver->krylov;
  spargel_type type = solver->result.iteration_type = solver->sides.inner_type;
  spargel_spmv_options own = {.size = sizeof own, .x_type = type};
  solver->may_pack = !solver->options.plan;
  if (solver->may_pack && !spg_is_double(type))
    SPG_TRY(spargel_spmv_plan(arena->context, solver->sides.inner_A, &own, &solver->product));
  krylov->context = arena->context;
  krylov->product = solver->options.plan ? solver->options.plan
                    : solver->product    ? solver->product
                                         : solver->wide_product;
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_CF64, SPG_SCALAR_COUNT, &krylov->scalars));
  SPG_TRY(spg_arena_alloc(arena, type, rows, &krylov->x));
  return spg_arena_alloc(arena, type, rows, &krylov->r);
}

static spargel_status prepare(spg_solver *solver, const spargel_matrix *A, spg_array b) {
  spargel_context *context = solver->arena.context;
  SPG_TRY(spg_sorted_csr(context, A, &solver->sorted));
  SPG_TRY(spg_open_sides(context, A, solver->sorted, b.type, &solver->options, &solver->sides));
  SPG_TRY(prepare_outer_side(solver, b));
  return prepare_inner_side(solver, b.count);
}

static spargel_status choose_method(spg_solver *solver, spg_array diagonal) {
  spargel_context *context = solver->arena.context;
  spargel_method asked = solver->result.method = solver->options.method;
  if (asked == SPARGEL_METHOD_BICGSTAB)
    return SPARGEL_OK;
  spg_summary real_parts = {.min = 1};
  if (asked == SPARGEL_METHOD_AUTO)
    SPG_TRY(spg_summarize(context, ex_real(diagonal, ex_index()), diagonal.count, &real_parts));
  if (real_parts.min > 0)
    SPG_TRY(spg_nearly_hermitian(context, solver->sorted, &solver->hermitian));
  if (asked == SPARGEL_METHOD_AUTO)
    solver->result.method = solver->hermitian ? SPARGEL_METHOD_CG : SPARGEL_METHOD_BICGSTAB;
  return SPARGEL_OK;
}

static spargel_status choose_precond(spg_solver *solver, spg_array diagonal) {
  if (solver->options.precond == SPARGEL_PRECOND_NONE)
    return SPARGEL_OK;
  spargel_status status = spg_use_jacobi(&solver->krylov, diagonal);
  if (status == SPARGEL_OK)
    solver->result.precond = SPARGEL_PRECOND_JACOBI;
  bool optional = solver->options.precond == SPARGEL_PRECOND_AUTO;
  return status == SPARGEL_ZERO_PIVOT && optional ? SPARGEL_OK : status;
}

static spargel_status check_finite_vector(spargel_context *context, const char *name,
                                          spg_array vector) {
  int64_t position;
  SPG_TRY(spg_find_not_finite(context, vector, &position));
  if (position >= 0)
    return SPG_FAIL(SPARGEL_NOT_FINITE,
                    "%s has a NaN or an infinity at position %" PRId64 " (counting from 0)", name,
                    position);
  return SPARGEL_OK;
}

static spargel_status check_finite_matrix(spargel_context *context, const spargel_matrix *A) {
  int64_t entry, column;
  spg_summary row;
  SPG_TRY(spg_find_not_finite(context, A->values, &entry));
  if (entry < 0)
    return SPARGEL_OK;
  SPG_TRY(spg_summarize(context, ex_segment(A->offsets, ex_const(entry + A->base)), 1, &row));
  SPG_TRY(spg_download_index(context, A->column_indices, entry, &column));
  return SPG_FAIL(SPARGEL_NOT_FINITE,
                  "A has a NaN or an infinity in row %" PRId64 ", column %" PRId64
                  " (counting from 0)",
                  row.min, column - A->base);
}

/* Sets the first iterate and its residual. The iterate is finite even if an input is not. */
static spargel_status take_first_iterate(spg_solver *solver, spg_array guess) {
  spargel_context *context = solver->sides.outer.context;
  spargel_solve_result *result = &solver->result;
  SPG_TRY(spg_zero(context, solver->x));
  SPG_TRY(spg_update_residual(&solver->residual, (spg_array){0}));
  result->residual = result->b_norm = solver->residual.norm;
  result->tolerance = fmax(solver->options.rtol * solver->result.b_norm, solver->options.atol);
  if (solver->options.flags & SPARGEL_INITIAL_GUESS && solver->result.b_norm != 0) {
    SPG_TRY(spg_outer_view(&solver->sides, guess, &guess));
    SPG_TRY(check_finite_vector(context, "the initial guess", guess));
    SPG_TRY(spg_copy(context, guess, solver->x));
    SPG_TRY(spg_update_residual(&solver->residual, solver->x));
    result->residual = solver->residual.norm;
  }
  if (solver->options.history_capacity > 0)
    solver->options.history[0] = result->residual;
  SPG_TRY(check_finite_matrix(solver->arena.context, solver->sorted));
  if (isfinite(result->residual) && isfinite(solver->result.b_norm))
    return SPARGEL_OK;
  SPG_TRY(check_finite_vector(context, "b", solver->residual.b));
  return SPG_FAIL(SPARGEL_NOT_FINITE, "the norm of b or of the first residual overflows");
}

static spargel_status solve(spg_solver *solver, const spargel_matrix *A, spg_array b, spg_array x) {
  spargel_solve_result *result = &solver->result;
  const spargel_solve_options *options = &solver->options;
  spg_array diagonal = {0};
  SPG_TRY(prepare(solver, A, b));
  if (options->method == SPARGEL_METHOD_AUTO || options->precond != SPARGEL_PRECOND_NONE) {
    const spargel_matrix *inner = solver->sides.inner_A;
    SPG_TRY(spg_arena_alloc(&solver->arena, solver->sides.inner_type, b.count, &diagonal));
    SPG_TRY(spg_diagonal(solver->arena.context, inner == A ? solver->sorted : inner, diagonal));
  }
  SPG_TRY(choose_method(solver, diagonal));
  SPG_TRY(take_first_iterate(solver, x));
  SPG_TRY(choose_precond(solver, diagonal));
  SPG_TRY(spg_start_progress(solver, x));
  spargel_matrix_destroy(solver->sorted);
  solver->sorted = NULL;

  spargel_status status =
      spg_refine(solver, result->method == SPARGEL_METHOD_CG ? &spg_cg : &spg_bicgstab);
  if (status == SPARGEL_NOT_POSITIVE_DEFINITE && options->method == SPARGEL_METHOD_AUTO &&
      result->iterations < options->max_iterations)
    status = spg_refine(solver, &spg_bicgstab);
  if (status >= SPARGEL_ITERATION_LIMIT && result->method == SPARGEL_METHOD_CG &&
      !solver->hermitian)
    spg_set_message("%s; A is not Hermitian, as CG needs it to be", spargel_last_error());
  return status;
}

static spargel_status publish(spg_solver *solver, spg_array x, spargel_solve_result *result) {
  spargel_solve_result *ours = &solver->result;
  ours->relative_residual = solver->result.b_norm != 0 ? ours->residual / solver->result.b_norm : 0;
  SPG_TRY(spg_send_in(&solver->sides, solver->x, x));
  SPG_TRY(spargel_synchronize(solver->arena.context));
  return result ? spg_sized_write("result", result, ours, sizeof *ours) : SPARGEL_OK;
}

spargel_status spargel_solve(spargel_context *context, const spargel_matrix *A,
                             const spargel_dense *b, spargel_dense *x,
                             const spargel_solve_options *options, spargel_solve_result *result) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  if (A->rows != A->cols)
    return SPG_FAIL(SPARGEL_INVALID_ARGUMENT,
                    "A is %" PRId64 " x %" PRId64 ", but CG and BiCGSTAB need a square matrix",
                    A->rows, A->cols);
  spg_array b_values, x_values;
  SPG_NOT_NULL(b);
  spargel_type type = b->values.type;
  SPG_TRY(check_types(A->values.type, type));
  SPG_TRY(spg_vector_of(context, "b", b, type, A->rows, &b_values));
  SPG_TRY(spg_vector_of(context, "x", x, type, A->cols, &x_values));
  if (result)
    SPG_TRY(spg_sized_check("result", result));
  spg_solver solver = {.arena.context = context,
                       .result = {.size = sizeof solver.result, .precond = SPARGEL_PRECOND_NONE}};
  SPG_TRY(read_options(context, A, type, options, &solver.options));
  SPG_REQUIRE(!(solver.options.flags & SPARGEL_SHOW_ITERATES) ||
                  !spg_arrays_overlap(context, b_values, x_values),
              "x and b overlap, which SPARGEL_SHOW_ITERATES does not allow");

  spargel_status status = solve(&solver, A, b_values, x_values);
  if (status == SPARGEL_OK || status >= SPARGEL_ITERATION_LIMIT) {
    spargel_status published = publish(&solver, x_values, result);
    status = published == SPARGEL_OK ? status : published;
  }
  spargel_plan_destroy(solver.product);
  spargel_plan_destroy(solver.wide_product);
  spargel_plan_destroy(solver.packed_product);
  spargel_matrix_destroy(solver.sorted);
  spg_arena_free(&solver.arena);
  spg_close_sides(&solver.sides);
  return status;
}
