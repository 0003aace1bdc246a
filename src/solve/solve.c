/* The calls that solve. They check their arguments, and collect the columns' results. */
#include <stdio.h>

#include "core/sized.h"
#include "matrix/dense.h"
#include "multiply/arithmetic.h"
#include "solve/solver.h"

static spargel_status write_result(spargel_solve_result *results, spargel_solve_result result) {
  return results ? spg_sized_write_item("result", results, result.column, &result, sizeof result)
                 : SPARGEL_OK;
}

/* A solve with an outdated preconditioner or copy of A fails in ways that would mislead. If a
 * copy or QR judges x, even a success would be for the old values. */
static spargel_status blame_changed_values(const spargel_solver *solver, spargel_status status) {
  bool may_hide = status == SPARGEL_OK &&
                  (spg_refines_on_host(&solver->system.precisions) ||
                   spg_sums_entries(&solver->system.A) || solver->policy.way == SPG_BY_QR);
  bool has_changed = false;
  if (spg_fell_short(status) || may_hide)
    SPG_TRY(spg_test_for_change(&solver->system, &has_changed));
  if (!has_changed)
    return status;
  return SPG_FAIL(status == SPARGEL_OK || status == SPARGEL_SINGULAR ? SPARGEL_STAGNATION : status,
                  "A's values have changed since the solver last saw them, so the solve did not "
                  "converge; spargel_solver_update_values must follow each change");
}

static spargel_status solve_columns(spargel_solver *solver, const spg_system_columns *columns,
                                    spargel_solve_result *results) {
  const spg_linear_system *system = &solver->system;
  spg_driver *driver = &solver->driver;
  SPG_REQUIRE(!(driver->options.flags & SPARGEL_SHOW_ITERATES) ||
                  !spg_arrays_overlap(system->arena.context, columns->b.values, columns->x.values),
              "x and b overlap, which SPARGEL_SHOW_ITERATES does not allow");
  SPG_TRY(spg_check_apart_from_A(solver, columns));
  SPG_TRY(spg_start_progress(driver, columns->count));
  char message[SPG_MESSAGE_BYTES];
  spargel_status reported = spg_plan_run(solver, columns->count);
  bool ended = reported != SPARGEL_OK;
  if (ended)
    snprintf(message, sizeof message, "%s", spargel_last_error());
  for (int64_t column = 0; column < columns->count; column++) {
    if (ended) {
      SPG_TRY(write_result(results, (spargel_solve_result){.status = reported, .column = column}));
      continue;
    }
    spargel_status status = driver->result.status =
        blame_changed_values(solver, spg_solve_next_column(driver, columns, column));
    ended = status == SPARGEL_CANCELLED || !spg_has_iterate(status);
    if (status != SPARGEL_OK && columns->count > 1)
      spg_set_message("in column %" PRId64 " (counting from 0), %s", column, spargel_last_error());
    if (reported == SPARGEL_OK || ended) {
      reported = status;
      snprintf(message, sizeof message, "%s", spargel_last_error());
    }
    if (spg_has_iterate(status))
      SPG_TRY(write_result(results, driver->result));
    else if (system->lasting)
      SPG_TRY(write_result(results, (spargel_solve_result){.status = status, .column = column}));
  }
  spg_end_run(solver, columns->count);
  return reported == SPARGEL_OK ? reported : SPG_FAIL(reported, "%s", message);
}

spargel_status spargel_solver_run(spargel_solver *solver, const spargel_dense *b, spargel_dense *x,
                                  const spargel_solve_options *options,
                                  spargel_solve_result *results) {
  SPG_TRY(spg_check_ready(solver));
  spg_system_columns columns;
  SPG_TRY(spg_read_system(solver->system.arena.context, b, x, solver->system.type,
                          solver->system.rows, solver->system.cols, &columns));
  if (results && columns.count > 0)
    SPG_TRY(spg_sized_check("results", results));
  SPG_TRY(spg_override_options(solver, options));
  solver->running = true;
  solver->driver.seconds_ahead = 0;
  spg_take_lap(&solver->driver);
  spargel_status status = solve_columns(solver, &columns, results);
  solver->running = false;
  return status;
}

spargel_status spargel_solve(spargel_context *context, const spargel_matrix *A,
                             const spargel_dense *b, spargel_dense *x,
                             const spargel_solve_options *options, spargel_solve_result *result) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(b);
  spargel_type type = b->values.type;
  spg_system_columns columns = {.b.row_stride = 1, .x.row_stride = 1, .count = 1};
  spargel_solver *solver;
  SPG_TRY(spg_choose_solve_type("b", A->values.type, &type));
  SPG_TRY(spg_vector_of(context, "b", b, type, A->rows, &columns.b.values));
  SPG_TRY(spg_vector_of(context, "x", x, type, A->cols, &columns.x.values));
  SPG_TRY(spg_check_same_or_apart(context, &columns, A->rows == A->cols));
  if (result)
    SPG_TRY(spg_sized_check("result", result));
  SPG_TRY(spg_make_solver(context, A, type, options, false, &solver));
  spargel_status status = solve_columns(solver, &columns, result);
  spargel_solver_destroy(solver);
  return status;
}
