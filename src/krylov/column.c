/* Takes a right-hand side in, has it solved, and gives x and the result back. */
#include <math.h>

#include "krylov/driver.h"

/* Sets `vector` to the column's elements, adjacent and on the device. */
static spargel_status read_column(const spg_driver *driver, spg_columns column, int64_t length,
                                  spg_array *vector) {
  *vector = spg_array_slice(column.values, 0, length);
  if (column.row_stride == 1)
    return SPARGEL_OK;
  spg_value_map map = {.positions = spg_array_slice(driver->strided, 0, length)};
  *vector = spg_array_slice(driver->staged, 0, length);
  SPG_TRY(
      spg_evaluate(driver->arena.context, ex_times(ex_index(), column.row_stride), map.positions));
  return spg_gather(driver->arena.context, column.values, map, *vector);
}

/* driver->staged is free only if the outer precision is on the host, and so has its own b. */
spargel_status spg_write_column(const spg_driver *driver, spg_array vector, spg_columns column) {
  const spg_precisions *precisions = &driver->system->precisions;
  if (column.row_stride == 1)
    return spg_send_in(precisions, vector, spg_array_slice(column.values, 0, vector.count));
  if (spg_refines_on_host(precisions)) {
    spg_array staged = spg_array_slice(driver->staged, 0, vector.count);
    SPG_TRY(spg_send_in(precisions, vector, staged));
    vector = staged;
  }
  return spg_scatter(driver->arena.context, vector, ex_times(ex_index(), column.row_stride),
                     vector.count, column.values);
}

static spargel_status check_finite_vector(const spg_driver *driver, const char *name,
                                          spg_array vector) {
  int64_t position;
  SPG_TRY(spg_find_not_finite(driver->system->precisions.outer.context, vector, &position));
  if (position >= 0)
    return SPG_FAIL(SPARGEL_NOT_FINITE,
                    "%s has a NaN or an infinity at position %" PRId64 " (counting from 0)", name,
                    position);
  return SPARGEL_OK;
}

static spargel_status take_in(spg_driver *driver, spg_columns b, spg_columns x) {
  spg_array vector;
  if (driver->options.flags & SPARGEL_INITIAL_GUESS) {
    SPG_TRY(read_column(driver, x, driver->system->cols, &vector));
    SPG_TRY(spg_bring_out(&driver->system->precisions, vector, driver->x));
  }
  SPG_TRY(read_column(driver, b, driver->system->rows, &vector));
  driver->system->residual.b = spg_array_present(driver->b) ? driver->b : vector;
  return spg_array_present(driver->b)
             ? spg_bring_out(&driver->system->precisions, vector, driver->b)
             : SPARGEL_OK;
}

static spargel_status measure_b(spg_driver *driver) {
  spg_residual *residual = &driver->system->residual;
  SPG_TRY(spg_update_residual(residual, (spg_array){0}));
  driver->b_norm = residual->norm;
  driver->b_norm_by_rows = residual->by_rows.norm;
  return SPARGEL_OK;
}

spargel_status spg_change_b(spg_driver *driver, spg_array b) {
  spg_residual *residual = &driver->system->residual;
  residual->b = b;
  SPG_TRY(measure_b(driver));
  driver->result.residual = residual->norm * residual->b_scale;
  return spg_zero(driver->system->precisions.outer.context, driver->x);
}

/* Sets the first iterate and its residual. The iterate is finite even if an input is not. */
static spargel_status take_first_iterate(spg_driver *driver) {
  spg_residual *residual = &driver->system->residual;
  spargel_solve_result *result = &driver->result;
  SPG_TRY(measure_b(driver));
  driver->a_norm = driver->system->residual.column_sizes.uneven ? driver->system->a_norm : 0;
  driver->scaled_a_norm = 0;
  result->b_norm = driver->b_norm * residual->b_scale;
  result->tolerance = fmax(driver->options.rtol * result->b_norm, driver->options.atol);
  bool guessed = driver->options.flags & SPARGEL_INITIAL_GUESS && result->b_norm != 0;
  spargel_status status =
      guessed ? check_finite_vector(driver, "the initial guess", driver->x) : SPARGEL_OK;
  SPG_TRY(guessed && status == SPARGEL_OK
              ? spg_update_residual(residual, driver->x)
              : spg_zero(driver->system->precisions.outer.context, driver->x));
  result->residual = residual->norm * residual->b_scale;
  if (driver->options.history_capacity > 0)
    driver->options.history[0] = result->residual;
  SPG_TRY(status);
  if (!driver->system->finite)
    return spg_check_finite_matrix(driver->system);
  if (isfinite(result->residual) && isfinite(result->b_norm) && isfinite(residual->normal.norm))
    return SPARGEL_OK;
  SPG_TRY(check_finite_vector(driver, "b", residual->b));
  if (guessed && isfinite(result->b_norm))
    return SPG_FAIL(SPARGEL_NOT_FINITE, "the residual of the initial guess is not finite, or is "
                                        "too large to compare with b; try without a guess");
  return SPG_FAIL(SPARGEL_NOT_FINITE, "the norm of b or of the first residual is not finite");
}

spargel_status spg_follow_indefinite(spg_driver *driver, spargel_status status) {
  bool goes_on = status == SPARGEL_NOT_POSITIVE_DEFINITE && driver->if_indefinite &&
                 driver->result.iterations < driver->options.max_iterations;
  return goes_on ? spg_refine(driver, driver->if_indefinite) : status;
}

/* `status` is how the first method ended. */
static spargel_status follow_up(spg_driver *driver, spargel_status status) {
  const spg_supervisor *supervisor = &driver->supervisor;
  spg_close_phase(driver, status);
  if (supervisor->follow_up)
    return supervisor->follow_up(supervisor->owner, status);
  status = spg_follow_indefinite(driver, status);
  if (status < SPARGEL_ITERATION_LIMIT || !driver->method->needs_hermitian ||
      !driver->system->A.csr)
    return status;
  SPG_TRY(spg_judge_symmetry(driver->system));
  if (!driver->system->hermitian)
    spg_set_message("%s; A is not Hermitian, as %s needs it to be", spargel_last_error(),
                    driver->method->title);
  return status;
}

spargel_status spg_begin_column(spg_driver *driver, const spg_system_columns *columns,
                                int64_t column) {
  const spg_precisions *precisions = &driver->system->precisions;
  spargel_solve_result *result = &driver->result;
  *result = (spargel_solve_result){.size = sizeof *result,
                                   .method = driver->first_method->id,
                                   .precond = driver->precond,
                                   .iteration_type = precisions->inner_type,
                                   .column = column,
                                   .shift = driver->M ? driver->M->shift : 0,
                                   .rank = -1};
  driver->method = NULL;
  driver->callers_x = spg_columns_from(columns->x, column);
  spg_choose_column_scaling(driver);
  SPG_TRY(take_in(driver, spg_columns_from(columns->b, column), driver->callers_x));
  SPG_TRY(take_first_iterate(driver));
  if (spg_monitor_cancels(driver))
    return SPG_FAIL(SPARGEL_CANCELLED, "the solve was cancelled before its first iteration");
  return SPARGEL_OK;
}

spargel_status spg_end_column(spg_driver *driver, spargel_status status) {
  const spg_precisions *precisions = &driver->system->precisions;
  spargel_solve_result *result = &driver->result;
  if (driver->method)
    status = follow_up(driver, status);
  if (!spg_has_iterate(status))
    return status;
  result->relative_residual = result->b_norm != 0 ? result->residual / result->b_norm : 0;
  if (driver->system->least_squares) {
    result->normal_residual =
        ldexp(driver->system->residual.normal.norm,
              ilogb(driver->system->residual.b_scale) - ilogb(precisions->scale));
    result->a_norm = driver->a_norm / precisions->scale;
  }
  SPG_TRY(spg_write_column(driver, driver->x, driver->callers_x));
  SPG_TRY(spargel_synchronize(driver->arena.context));
  return status;
}

spargel_status spg_solve_column(spg_driver *driver, const spg_system_columns *columns,
                                int64_t column) {
  spargel_status status = spg_begin_column(driver, columns, column);
  if (status == SPARGEL_OK)
    status = driver->supervisor.solve ? driver->supervisor.solve(driver->supervisor.owner)
                                      : spg_refine(driver, driver->first_method);
  return spg_end_column(driver, status);
}
