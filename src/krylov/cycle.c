/* One cycle: the method solves A d = r for the true residual r, scaled, and x + d is kept if its
 * own true residual is better. So no claim of the recurrence is taken on trust. */
#include <float.h>
#include <math.h>

#include "krylov/driver.h"

/* A residual that has grown by this much leaves no correct digit in the iterate. */
static const double DIVERGED = 1e15;

static double *norm_of_iterated_matrix(spg_driver *driver) {
  return driver->scaling.in_use == SPG_SCALED_COLUMNS ? &driver->scaled_a_norm : &driver->a_norm;
}

/* If narrow iterations will need another cycle anyway, they stop short of their rounding errors.
 * There the true residual has ceased to fall, and on a singular A the recurrence diverges. */
static double reduction_within_reach(const spg_driver *driver, double reduction, double epsilon) {
  if (reduction >= epsilon)
    return reduction;
  return spg_iterates_narrow(driver) ? 16 * epsilon : epsilon;
}

spargel_status spg_load_cycle(spg_driver *driver, spg_cycle *now) {
  const spg_precisions *precisions = &driver->system->precisions;
  spg_krylov *k = &driver->krylov;
  const spg_residual *residual = &driver->system->residual;
  const spargel_solve_options *options = &driver->options;
  spg_cycle_scaling scaling = driver->scaling.in_use;
  const spg_measured *r = scaling == SPG_SCALED_ROWS ? &residual->by_rows : &residual->r;
  const spg_measured *normal =
      scaling == SPG_SCALED_COLUMNS ? &residual->by_columns : &residual->normal;
  double norm = r->norm / r->scale, a_norm = *norm_of_iterated_matrix(driver);
  double epsilon = spg_is_double(k->x.type) ? DBL_EPSILON : FLT_EPSILON;
  double target = now->target = reduction_within_reach(driver, now->reduction, epsilon) * norm;
  /* In one cycle, A^H r can fall by no more than the precision. */
  double normal_floor = epsilon * (a_norm > 0 ? normal->norm / r->norm / a_norm : 1);
  spg_complex scalars[SPG_SCALAR_COUNT] = {
      [SPG_ITERATIONS] = {(double)driver->result.iterations, 0},
      [SPG_R_SQUARED] = {norm * norm, 0},
      [SPG_ONE] = {1, 0},
      [SPG_LIMIT] = {(double)now->limit, 0},
      [SPG_TARGET] = {target * target, 0},
      [SPG_EPS_SQUARED] = {epsilon * epsilon, 0},
      [SPG_DAMPING] = {options->damping * precisions->scale, 0},
      [SPG_NORMAL_RTOL] = {fmax(now->normal_rtol, normal_floor), 0},
      [SPG_CONDITION_LIMIT] = {options->condition_limit, 0},
      [SPG_NORMAL] = {normal->norm / r->scale, 0},
      [SPG_A_NORM] = {a_norm, 0},
      [SPG_CONDITION] = {driver->result.condition, 0}};
  now->scale = ldexp(r->scale, ilogb(residual->b_scale) + ilogb(precisions->scale));
  now->shown_scale = residual->norm / norm * residual->b_scale;
  now->sees_light_rows &= now->normal_rtol >= normal_floor;
  now->normal_rtol = scalars[SPG_NORMAL_RTOL].re;
  now->first_norm = now->checkpoint_norm = norm;
  SPG_TRY(spg_upload(k->context, k->scalars, scalars));
  SPG_TRY(spg_send_in(precisions, r->scaled, k->r));
  if (driver->system->least_squares)
    SPG_TRY(spg_send_in(precisions, normal->scaled, k->work[0]));
  return spg_zero(k->context, k->x);
}

static spargel_status consult_supervisor(spg_driver *driver, spg_cycle *now,
                                         const spg_complex *scalars) {
  const spg_supervisor *supervisor = &driver->supervisor;
  if (!supervisor->review || !now->trend || now->stop != SPG_RUNNING)
    return SPARGEL_OK;
  spargel_status status = supervisor->review(supervisor->owner, spg_project(driver, now, scalars));
  if (status == SPARGEL_CANCELLED)
    now->stop = SPG_STOP_CANCELLED;
  else if (spg_is_called_off(driver))
    now->stop = SPG_STOP_AT_LIMIT;
  return status == SPARGEL_CANCELLED ? SPARGEL_OK : status;
}

spargel_status spg_review_run(spg_driver *driver, spg_cycle *now) {
  spg_complex scalars[SPG_SCALAR_COUNT];
  SPG_TRY(spg_download(driver->krylov.context, driver->krylov.scalars, scalars));
  return spg_review_scalars(driver, now, scalars);
}

spargel_status spg_review_scalars(spg_driver *driver, spg_cycle *now, const spg_complex *scalars) {
  spg_krylov *k = &driver->krylov;
  double norm = now->norm = sqrt(scalars[SPG_R_SQUARED].re);
  now->stop = spg_reason_to_stop(scalars);
  int64_t iterations = (int64_t)scalars[SPG_ITERATIONS].re;
  if (now->trend)
    spg_current_phase(driver)->iterations += iterations - driver->result.iterations;
  driver->result.iterations = iterations;
  if (isfinite(scalars[SPG_A_NORM].re)) {
    *norm_of_iterated_matrix(driver) = scalars[SPG_A_NORM].re;
    driver->result.a_norm = driver->a_norm / driver->system->precisions.scale;
    driver->result.condition = scalars[SPG_CONDITION].re;
  }
  if (now->stop == SPG_RUNNING && !(norm < DIVERGED * now->first_norm))
    now->stop = SPG_STOP_BREAKDOWN;
  bool cancelled;
  SPG_TRY(spg_report_progress(driver, now, &cancelled));
  if (cancelled)
    now->stop = SPG_STOP_CANCELLED;
  SPG_TRY(consult_supervisor(driver, now, scalars));
  if (driver->method->monotone || now->stop != SPG_RUNNING || norm > now->checkpoint_norm / 2)
    return SPARGEL_OK;
  now->checkpoint_norm = norm;
  now->has_checkpoint = true;
  return spg_copy(k->context, k->x, driver->checkpoint);
}

spargel_status spg_add_correction(const spg_driver *driver, spg_array iterate, double scale,
                                  spg_array *out) {
  const spg_precisions *precisions = &driver->system->precisions;
  if (spg_array_present(driver->correction)) {
    SPG_TRY(spg_bring_out(precisions, iterate, driver->correction));
    iterate = driver->correction;
  }
  *out = spg_array_present(*out) ? *out : iterate;
  return spg_combine(precisions->outer.context, precisions->scalars, *out, driver->x, scale,
                     iterate, NULL);
}

spargel_status spg_replace_x(spg_driver *driver, spg_array x) {
  spg_residual *residual = &driver->system->residual;
  SPG_TRY(spg_copy(driver->system->precisions.outer.context, x, driver->x));
  SPG_TRY(spg_update_residual(residual, driver->x));
  driver->result.residual = residual->norm * residual->b_scale;
  return SPARGEL_OK;
}

/* Near a least-squares solution the residual hardly changes, so a smaller A^H r counts too. */
static bool is_gain(const spg_driver *driver, const spg_cycle *now, const spg_residual *before) {
  const spg_residual *after = &driver->system->residual;
  if (driver->system->least_squares)
    return after->r.norm < before->r.norm || after->normal.norm < before->normal.norm ||
           after->by_columns.norm < before->by_columns.norm ||
           (now->by_rows && after->by_rows.norm < before->by_rows.norm);
  bool interrupted = now->stop == SPG_STOP_AT_LIMIT || now->stop == SPG_STOP_CANCELLED;
  /* CG may be called off because A is singular or indefinite, and then its error need not fall. */
  if (interrupted && driver->method->minimizes_error && driver->system->hermitian &&
      !spg_is_called_off(driver))
    return isfinite(after->norm); /* the error falls, whatever the residual does */
  return now->by_rows ? after->by_rows.norm < before->by_rows.norm : after->norm < before->norm;
}

static spargel_status try_correction(spg_driver *driver, const spg_cycle *now, spg_array iterate) {
  spg_residual *residual = &driver->system->residual, before = *residual;
  spargel_context *context = driver->system->precisions.outer.context;
  spg_array next = {0};
  SPG_TRY(spg_add_correction(driver, iterate, now->scale, &next));
  SPG_TRY(spg_update_residual(residual, next));
  int64_t not_finite; /* a residual cannot show one in an empty column of A */
  SPG_TRY(spg_find_not_finite(context, next, &not_finite));
  double heavy_rows = INFINITY;
  if (now->heavy_rows > 0)
    SPG_TRY(spg_judge_heavy_rows(driver, next, &heavy_rows));
  if (!(heavy_rows < now->heavy_rows || is_gain(driver, now, &before)) || not_finite >= 0)
    return spg_update_residual(residual, driver->x);
  driver->result.residual = residual->norm * residual->b_scale;
  return spg_copy(context, next, driver->x);
}

static spargel_status note_if_settled(spg_driver *driver, const spg_cycle *now) {
  const spg_krylov *k = &driver->krylov;
  spg_summary step, x;
  driver->is_settled = false;
  if (!now->sees_light_rows || now->stop != SPG_STOP_AT_TARGET)
    return SPARGEL_OK;
  SPG_TRY(spg_summarize(k->context, ex_level(k->x, ex_index()), driver->system->cols, &step));
  SPG_TRY(spg_summarize(driver->system->precisions.outer.context, ex_level(driver->x, ex_index()),
                        driver->system->cols, &x));
  driver->is_settled = spg_value_of_level(step.max) * now->scale <=
                       driver->options.normal_rtol * spg_value_of_level(x.max);
  return SPARGEL_OK;
}

spargel_status spg_finish_cycle(spg_driver *driver, const spg_cycle *now) {
  if (now->stop == SPG_STOP_AT_LIMIT || now->stop == SPG_STOP_CANCELLED)
    SPG_TRY(spg_judge_symmetry(driver->system));
  SPG_TRY(note_if_settled(driver, now));
  bool met_normal = now->stop == SPG_STOP_AT_TARGET && now->norm > now->target;
  driver->normal_reached = met_normal ? now->normal_rtol : INFINITY;
  bool got_worse = now->has_checkpoint && !(now->norm < now->checkpoint_norm);
  if (driver->method->settle)
    SPG_TRY(driver->method->settle(&driver->krylov));
  return try_correction(driver, now, got_worse ? driver->checkpoint : driver->krylov.x);
}

spargel_status spg_run_cycle(spg_driver *driver, spg_cycle *now) {
  const spg_residual *residual = &driver->system->residual;
  if (residual->r.norm == 0 || (driver->system->least_squares && residual->normal.norm == 0)) {
    now->stop = SPG_STOP_AT_TARGET; /* all that is left is rounding */
    return spg_update_residual(&driver->system->residual, driver->x);
  }
  SPG_TRY(spg_prepare_method(driver, driver->method));
  spg_plan_runs(driver);
  SPG_TRY(spg_load_cycle(driver, now));
  SPG_TRY(driver->method->start(&driver->krylov, now->attempt));
  while (now->stop == SPG_RUNNING) {
    SPG_TRY(spg_queue_run(driver));
    SPG_TRY(spg_review_run(driver, now));
    if (now->stop == SPG_RUNNING)
      SPG_TRY(spg_consider_packing(driver, now));
    if (driver->runs.is_short)
      spg_plan_runs(driver);
  }
  return spg_finish_cycle(driver, now);
}
