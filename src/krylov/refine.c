/* The refinement loop, which drives a Krylov method cycle by cycle. One cycle is usually enough.
 * More follow a breakdown, a restart of GMRES, a recurrence that has drifted from the truth,
 * iterations in a narrower type than x's, or heavy rows that have hidden light ones. */
#include <float.h>
#include <math.h>

#include "krylov/driver.h"

enum { FRUITLESS_CYCLES = 3, MOST_TURNS = 12 };

/* An excess by rows of this many times the plain one shows that the light rows were all but
 * ignored. They then get no slack, unless that proves out of reach. */
static const double IGNORED = 8;

static const double LEAST_KEPT = 1.0 / 256; /* of the residual's norm */

/* Whether rounding A x in double precision would alone leave about this residual. */
static bool is_at_double_limit(const spg_driver *driver) {
  spg_summary sizes;
  if (spg_summarize(driver->system->precisions.outer.context, ex_magnitude(driver->x, ex_index()),
                    driver->x.count, &sizes) != SPARGEL_OK)
    return false;
  double term = ldexp(spg_value_of_level(driver->system->residual.row_sizes.most),
                      spg_image_exponent(sizes.max));
  return driver->result.residual <= 16 * DBL_EPSILON * term * sqrt((double)driver->x.count);
}

static void blame_narrow_iterations(const spg_driver *driver, spg_stop stop) {
  const spg_precisions *precisions = &driver->system->precisions;
  if (!spg_iterates_narrow(driver) || stop == SPG_STOP_CANCELLED || is_at_double_limit(driver))
    return;
  spg_set_message("%s; A %s too ill-conditioned for iterations in %s%s", spargel_last_error(),
                  stop == SPG_STOP_AT_TARGET ? "is" : "may be",
                  spargel_type_name(precisions->inner_type),
                  spg_device_lacks_double(precisions)
                      ? ", and this device has no double precision; the cpu back end has"
                      : "; solve without mixed precision");
}

/* A definite preconditioner that is only a diagonal cannot be at fault. */
static const char *what_is_indefinite(const spg_driver *driver) {
  const spg_operator *M = driver->M;
  if (!driver->method->needs_definite)
    return "found that the preconditioner is not positive definite";
  return !M || (M->traits.definite && spg_array_present(M->diagonal))
             ? "found that A is not positive definite"
             : "found that A or the preconditioner is not positive definite";
}

static bool calls_back(const spg_driver *driver) {
  return driver->A->traits.external || (driver->M && driver->M->traits.external);
}

static spargel_status give_up(const spg_driver *driver, const spg_excess *excess, spg_stop stop) {
  const struct {
    spargel_status status;
    const char *what;
  } outcomes[] = {
      [SPG_STOP_AT_TARGET] = {SPARGEL_STAGNATION, "stagnated at the limit of this precision"},
      [SPG_STOP_AT_LIMIT] = {SPARGEL_ITERATION_LIMIT,
                             spg_is_called_off(driver)
                                 ? "gains too slowly to converge within the iteration limit"
                                 : "reached the iteration limit"},
      [SPG_STOP_BREAKDOWN] = {SPARGEL_BREAKDOWN,
                              "broke down or diverged, and restarts did not help"},
      [SPG_STOP_INDEFINITE] = {SPARGEL_NOT_POSITIVE_DEFINITE, what_is_indefinite(driver)},
      [SPG_STOP_CANCELLED] = {SPARGEL_CANCELLED, "was cancelled"},
      [SPG_STOP_TO_RESTART] =
          {SPARGEL_STAGNATION,
           "stagnated, and may need a longer restart or another preconditioner"},
      [SPG_STOP_ILL_CONDITIONED] = {SPARGEL_STAGNATION, "reached the limit on A's condition"},
      [SPG_STOP_SINGULAR] = {SPARGEL_BREAKDOWN, "can get no further"}};
  int64_t iterations = driver->result.iterations;
  spg_set_message("%s %s: after %" PRId64 " iteration%s", driver->method->title,
                  outcomes[stop].what, iterations, iterations == 1 ? "" : "s");
  spg_explain_excess(driver, excess);
  if (driver->seems_singular)
    spg_set_message("%s; A seems singular or very badly scaled: try a direct solver, or LSMR for a "
                    "least-squares solution",
                    spargel_last_error());
  if (stop == SPG_STOP_BREAKDOWN && calls_back(driver))
    spg_set_message("%s; a NaN or an infinity from a callback would do that", spargel_last_error());
  blame_narrow_iterations(driver, stop);
  return outcomes[stop].status;
}

/* Updates the least of each norm, and returns whether any fell below `share` times its last one. */
static bool note_norms(const spg_residual *residual, double share, spg_course *so_far) {
  bool least_squares = spg_array_present(residual->normal.scaled), fell = false;
  const double norms[SPG_COURSE_NORMS] = {residual->norm,
                                          so_far->by_rows ? residual->by_rows.norm : 0,
                                          least_squares ? residual->r.norm : 0,
                                          residual->normal.norm,
                                          residual->by_columns.norm,
                                          so_far->heavy_rows};
  for (int i = 0; i < SPG_COURSE_NORMS; i++) {
    fell |= norms[i] < share * so_far->least[i];
    so_far->least[i] = fmin(so_far->least[i], norms[i]);
  }
  return fell;
}

static void forget_norms(const spg_residual *residual, spg_course *so_far) {
  for (int i = 0; i < SPG_COURSE_NORMS; i++)
    so_far->least[i] = INFINITY;
  note_norms(residual, 0, so_far);
}

static bool only_heavy_rows_fail(const spg_excess *excess) {
  return excess->residual <= 1 && excess->rows <= 1 && excess->heavy_rows > 1;
}

/* Weights on the rows would spoil the symmetry that CG and MINRES need, and change what LSMR
 * minimizes. Those methods reach the light rows once the heavy ones are settled and left out. */
static spg_cycle_scaling scaling_for(const spg_driver *driver, const spg_course *so_far) {
  if (driver->system->least_squares)
    return driver->scaling.scales_columns ? SPG_SCALED_COLUMNS : SPG_UNSCALED;
  if (!so_far->equilibrates || !driver->system->residual.row_sizes.uneven)
    return SPG_UNSCALED;
  bool weighs = so_far->weighs_rows && !driver->method->needs_hermitian &&
                (so_far->excess.rows > 1 || only_heavy_rows_fail(&so_far->excess));
  return weighs ? SPG_SCALED_ROWS : SPG_SCALED_DIAGONALLY;
}

/* Makes LSMR's own test of A^H r imply those that x has failed. */
static void aim_at_normal_equations(const spg_driver *driver, const spg_excess *excess,
                                    double margin, spg_cycle *next) {
  const spg_residual *residual = &driver->system->residual;
  bool scaled = driver->scaling.scales_columns;
  double rtol = driver->options.normal_rtol, loose = spg_normal_slack(rtol) * rtol;
  double a_norm = scaled ? driver->scaled_a_norm : driver->a_norm;
  double normal = (scaled ? residual->by_columns : residual->normal).norm;
  if (!scaled && residual->column_sizes.uneven)
    rtol = fmin(rtol, loose * exp2(-spg_spread(&residual->column_sizes)));
  if (a_norm > 0)
    rtol = fmin(rtol, normal / residual->r.norm / a_norm /
                          fmax(fmax(excess->normal, excess->columns), excess->removable));
  if (!scaled && residual->column_sizes.uneven && driver->result.iterations > 0 &&
      excess->hidden > 1) {
    /* What is left may all be in the lightest columns. */
    double lightest =
        spg_value_of_level(residual->column_sizes.least) * driver->system->precisions.scale;
    rtol = fmin(rtol, residual->by_columns.norm / excess->hidden / residual->r.norm *
                          (lightest / a_norm));
  }
  rtol = fmin(rtol, excess->hidden_rtol);
  /* Beyond this spread, the recurrence loses the light rows to rounding. */
  double spread = spg_spread(&residual->row_sizes),
         most = spg_is_double(driver->system->precisions.inner_type) ? 44 : 16;
  next->sees_light_rows =
      residual->row_sizes.uneven && spread <= most && a_norm > 0 && excess->normal <= 1;
  next->normal_rtol = margin * (next->sees_light_rows ? fmin(rtol, loose * exp2(-spread)) : rtol);
}

/* Only the whole residual lies in the range of a singular A, such as a Laplacian with hubs. So the
 * rows that were dropped come back, unless they are so large that reducing them too would take
 * long, or a cycle has been fruitless. */
static spargel_status restore_small_rows(spg_driver *driver, const spg_course *so_far,
                                         spg_cycle *next) {
  spg_residual *residual = &driver->system->residual;
  double kept = residual->r.norm / residual->norm;
  if (!(kept >= LEAST_KEPT && kept < 1) || so_far->fruitless > 0)
    return SPARGEL_OK;
  next->reduction *= kept;
  return spg_update_residual(residual, driver->x);
}

/* The rows that are within their bounds are left out, so that they do not swamp the others. */
static spargel_status aim_at_heavy_rows(spg_driver *driver, const spg_course *so_far,
                                        spg_cycle *next) {
  spg_row_bounds bounds;
  *next = (spg_cycle){.attempt = so_far->fruitless,
                      .by_rows = true,
                      .heavy_rows = so_far->heavy_rows,
                      .reduction = 0.25 / so_far->heavy_rows};
  SPG_TRY(spg_bound_rows(driver, driver->x, &bounds));
  SPG_TRY(spg_drop_bounded_rows(&driver->system->residual, bounds));
  return restore_small_rows(driver, so_far, next);
}

static spargel_status plan_cycle(spg_driver *driver, spg_course *so_far, spg_cycle *next) {
  spg_residual *residual = &driver->system->residual;
  const spg_excess *excess = &so_far->excess;
  bool hidden = excess->residual <= 1 && (excess->rows > 1 || excess->heavy_rows > 1);
  so_far->equilibrates |= hidden;
  so_far->weighs_rows |= hidden;
  spg_cycle_scaling scaling = scaling_for(driver, so_far);
  bool by_rows = hidden || scaling == SPG_SCALED_ROWS;
  if (by_rows != so_far->by_rows) {
    so_far->by_rows = by_rows;
    so_far->turns++;
    forget_norms(residual, so_far);
  }
  spg_use_scaling(driver, scaling);
  if (only_heavy_rows_fail(excess))
    return aim_at_heavy_rows(driver, so_far, next);
  bool drops = by_rows && driver->method->needs_hermitian;
  if (drops)
    SPG_TRY(spg_drop_settled_rows(residual, spg_tolerance_by_rows(driver) /
                                                sqrt(4 * (double)driver->system->rows)));
  /* After a cycle that fell short, aim lower, so that rounding does not do that again. */
  double margin = so_far->fell_short ? 0.5 : 1;
  /* The recurrence measures the plain residual, of which a small gain may be none by rows. */
  if (by_rows)
    margin = ldexp(margin, -4 * so_far->fruitless);
  double most = fmax(fmax(excess->residual, excess->light_columns), by_rows ? excess->rows : 0);
  *next = (spg_cycle){.attempt = so_far->fruitless, .by_rows = by_rows, .reduction = margin / most};
  if (driver->system->least_squares)
    aim_at_normal_equations(driver, excess, margin, next);
  return drops ? restore_small_rows(driver, so_far, next) : SPARGEL_OK;
}

/* Once narrow iterations on a singular A have gained all that they can, the residual is rounding
 * errors in the null space, whose curvature may have either sign. */
static bool may_be_rounding(const spg_driver *driver, const spg_course *so_far) {
  return spg_iterates_narrow(driver) && driver->system->residual.norm < so_far->least[0] / 256;
}

/* Returns whether another cycle is worth trying. A restart is no failure, so any gain will do. */
static bool review_cycle(spg_driver *driver, spg_stop stop, spg_course *so_far) {
  if (stop == SPG_STOP_INDEFINITE && may_be_rounding(driver, so_far))
    stop = SPG_STOP_BREAKDOWN;
  bool fruitful =
      note_norms(&driver->system->residual, stop == SPG_STOP_TO_RESTART ? 1 - 1e-6 : 0.9, so_far);
  so_far->fruitless = fruitful ? 0 : so_far->fruitless + 1;
  so_far->equilibrates |= !fruitful;
  so_far->weighs_rows ^= !fruitful;
  so_far->fell_short |= stop == SPG_STOP_AT_TARGET;
  if (stop == SPG_STOP_AT_TARGET) /* the next cycle has another target */
    so_far->trend = (spg_trend){0};
  driver->seems_singular |= stop == SPG_STOP_SINGULAR;
  bool may_restart = stop == SPG_STOP_SINGULAR || stop == SPG_STOP_AT_TARGET ||
                     stop == SPG_STOP_BREAKDOWN || stop == SPG_STOP_TO_RESTART;
  return may_restart && so_far->fruitless < FRUITLESS_CYCLES && so_far->turns < MOST_TURNS;
}

static spargel_status judge(const spg_driver *driver, bool may_insist, spg_course *so_far) {
  spg_excess *excess = &so_far->excess;
  SPG_TRY(spg_judge(driver, false, excess));
  /* Unscaled, LSMR gains on light rows too slowly to insist. */
  may_insist &= !driver->system->least_squares || driver->scaling.scales_columns;
  so_far->strict |= excess->residual <= 1 && excess->rows > IGNORED * excess->residual;
  return so_far->strict && may_insist ? spg_judge(driver, true, excess) : SPARGEL_OK;
}

static spargel_status note_heavy_rows(const spg_driver *driver, spg_course *so_far) {
  return driver->system->stiff ? spg_judge_heavy_rows(driver, driver->x, &so_far->heavy_rows)
                               : SPARGEL_OK;
}

/* Lets the test of the rank go further, and judges x anew if LSMR's columns are then scaled. */
static spargel_status review_rank(spg_driver *driver, spg_course *so_far, int64_t *limit) {
  bool scaled = driver->scaling.scales_columns;
  spargel_status status = spg_try_column_scaling(driver, so_far->fruitless > 0, limit);
  if (status == SPARGEL_CANCELLED)
    return give_up(driver, &so_far->excess, SPG_STOP_CANCELLED);
  SPG_TRY(status);
  if (scaled == driver->scaling.scales_columns)
    return SPARGEL_OK;
  so_far->fruitless = 0;
  driver->result.condition = 0; /* that was of the unscaled A */
  driver->normal_reached = INFINITY;
  driver->is_settled = false;
  return judge(driver, true, so_far);
}

/* Ends a solve whose x has passed the tests. */
static spargel_status conclude(spg_driver *driver, spg_course *so_far) {
  const spg_excess *excess = &so_far->excess;
  so_far->is_solved = true;
  spargel_status status = spg_meets_tolerance(excess) ? SPARGEL_OK : spg_check_minimum(driver);
  return status == SPARGEL_CANCELLED ? give_up(driver, excess, SPG_STOP_CANCELLED) : status;
}

spargel_status spg_begin_refinement(spg_driver *driver, const spg_method *method,
                                    spg_course *so_far) {
  driver->method = method;
  driver->seems_singular = driver->is_settled = false;
  driver->normal_reached = INFINITY;
  spg_open_phase(driver, method->id);
  *so_far = (spg_course){.strict = driver->system->stiff,
                         .equilibrates =
                             spg_spread(&driver->system->residual.row_sizes) >= SPG_EXTREME_SPREAD};
  SPG_TRY(judge(driver, true, so_far));
  if (spg_is_solved(driver, &so_far->excess))
    return conclude(driver, so_far);
  SPG_TRY(note_heavy_rows(driver, so_far));
  forget_norms(&driver->system->residual, so_far);
  return SPARGEL_OK;
}

spargel_status spg_plan_next_cycle(spg_driver *driver, spg_course *so_far, spg_cycle *next) {
  int64_t limit;
  SPG_TRY(review_rank(driver, so_far, &limit));
  SPG_TRY(plan_cycle(driver, so_far, next));
  next->limit = limit;
  next->trend = &so_far->trend;
  return SPARGEL_OK;
}

spargel_status spg_judge_cycle(spg_driver *driver, spg_course *so_far, spg_stop stop) {
  bool at_limit =
      driver->result.iterations >= driver->options.max_iterations || spg_is_called_off(driver);
  if (stop == SPG_STOP_AT_LIMIT && !at_limit)
    stop = SPG_STOP_TO_RESTART;
  SPG_TRY(note_heavy_rows(driver, so_far));
  bool may_go_on = review_cycle(driver, stop, so_far);
  SPG_TRY(judge(driver, may_go_on && !at_limit && so_far->fruitless == 0, so_far));
  if (spg_is_solved(driver, &so_far->excess) && stop != SPG_STOP_CANCELLED)
    return conclude(driver, so_far);
  if (!may_go_on || at_limit)
    return give_up(driver, &so_far->excess, may_go_on ? SPG_STOP_AT_LIMIT : stop);
  driver->result.restarts++;
  return SPARGEL_OK;
}

static spargel_status run_cycles(spg_driver *driver, const spg_method *method) {
  spg_course so_far;
  SPG_TRY(spg_begin_refinement(driver, method, &so_far));
  while (!so_far.is_solved) {
    spg_cycle now;
    SPG_TRY(spg_plan_next_cycle(driver, &so_far, &now));
    SPG_TRY(spg_run_cycle(driver, &now));
    SPG_TRY(spg_judge_cycle(driver, &so_far, now.stop));
  }
  return SPARGEL_OK;
}

spargel_status spg_refine(spg_driver *driver, const spg_method *method) {
  spargel_status status = run_cycles(driver, method);
  spg_use_scaling(driver, SPG_UNSCALED);
  spg_close_phase(driver, status);
  return status;
}
