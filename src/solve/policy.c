/* Supervises the solve of a column: it projects the time that the current way still needs, and
 * moves on when another is predicted to take less, or when this one fails. */
#include <math.h>
#include <stdio.h>

#include "solve/solver.h"

/* Iterating is given up for nothing better only after this many seconds. */
static const double FRUITLESS_SECONDS = 4;

/* The iterations before the first projection, and before one that is hopeless is believed. */
enum { FIRST_LOOK = 8, FIRST_LOOK_WITH_FACTORS = 2, FRUITLESS_CYCLES = 40 };

/* Multigrid that needs more iterations than this may be meeting a null space. */
enum { SUSPICIOUS_CYCLES = 100 };

static int64_t fruitless_iterations(const spargel_solver *solver) {
  return (int64_t)fmax(2000, 10 * sqrt((double)solver->system.rows));
}

/* ---- Choosing ---- */

/* Uneven rows make A ill-conditioned. On a Hermitian A, only a poor preconditioner can make the
 * first method slower than LSMR. */
static bool may_suit_lsmr(const spargel_solver *solver) {
  const spg_linear_system *system = &solver->system;
  if (solver->policy.has_empty_row || system->residual.row_sizes.uneven)
    return false;
  return !system->hermitian || (solver->first.precond == SPARGEL_PRECOND_JACOBI &&
                                (solver->first.has_both_signs || solver->policy.is_indefinite));
}

static bool is_open(const spargel_solver *solver, spg_way way) {
  const spg_policy *policy = &solver->policy;
  const spg_linear_system *system = &solver->system;
  if (policy->ways[way].is_ruled_out)
    return false;
  if (way == policy->way)
    return way == SPG_BY_FACTORS && policy->age.is_stale;
  if (way == SPG_BY_ITERATING)
    return policy->is_adaptive;
  if (spg_max(system->rows, system->cols) > INT32_MAX)
    return false;
  if (way == SPG_BY_QR)
    return system->least_squares || policy->needs_qr;
  if (way == SPG_BY_FACTORS)
    return !system->least_squares;
  if (!policy->is_adaptive || system->least_squares)
    return false;
  if (way == SPG_BY_LSMR)
    return may_suit_lsmr(solver);
  if (spg_precond_for(solver, way) == SPARGEL_PRECOND_ILU0)
    return !policy->has_hubs; /* one thread would eliminate each */
  return !policy->is_indefinite && (!spg_is_complex(system->type) || system->hermitian);
}

static spg_way cheapest_way(const spargel_solver *solver, spg_way first, double budget) {
  spg_way best = SPG_NO_WAY;
  for (spg_way way = first; way < SPG_WAYS; way++) {
    if (!is_open(solver, way))
      continue;
    double total = spg_total_of(solver, spg_price_of(solver, way));
    if (total < budget) {
      budget = total;
      best = way;
    }
  }
  return best;
}

static bool is_analysed(const spg_policy *policy, spg_way way) {
  return way == SPG_BY_QR ? policy->qr != NULL : way == SPG_BY_FACTORS && policy->factor;
}

/* Each step of a set-up tells more of that way's price, so the choice is made anew after it. */
static spargel_status choose_from(spargel_solver *solver, spg_way first, double budget) {
  spg_policy *policy = &solver->policy;
  spg_way analysed = SPG_NO_WAY;
  if (cheapest_way(solver, first, budget) == SPG_BY_PRECONDITIONING)
    SPG_TRY(spg_inspect_rows(solver));
  for (spg_way way; (way = cheapest_way(solver, first, budget)) != SPG_NO_WAY;) {
    bool is_ready, was_analysed = is_analysed(policy, way);
    SPG_TRY(spg_prepare_way(solver, way, &is_ready));
    if (is_ready) {
      policy->next = way;
      break;
    }
    analysed = !was_analysed && is_analysed(policy, way) ? way : analysed;
  }
  if (analysed != SPG_NO_WAY && analysed != policy->next && is_analysed(policy, analysed))
    spg_pass_over(solver, analysed, SPARGEL_PHASE_TOO_COSTLY);
  return SPARGEL_OK;
}

spargel_status spg_choose_way(spargel_solver *solver, double budget) {
  return choose_from(solver, SPG_BY_ITERATING, budget);
}

/* ---- While a method runs ---- */

static spg_way way_of(const spargel_solver *solver, const spargel_solve_phase *phase) {
  if (phase->method == SPARGEL_METHOD_LSMR && !solver->system.least_squares)
    return SPG_BY_LSMR;
  if (phase->precond == SPARGEL_PRECOND_DIRECT)
    return phase->kind == SPARGEL_FACTOR_QR && phase->method == SPARGEL_METHOD_DIRECT
               ? SPG_BY_QR
               : SPG_BY_FACTORS;
  return phase->precond <= SPARGEL_PRECOND_JACOBI ? SPG_BY_ITERATING : SPG_BY_PRECONDITIONING;
}

/* Whether A could be of a mesh in three dimensions with even coefficients, on which Krylov methods
 * gain little until they have crossed it, and then speed up. */
static bool may_be_cube(const spg_linear_system *system) {
  return !system->residual.row_sizes.uneven && system->A.csr->entries >= 6 * system->rows;
}

/* A method that gains nothing at first may still converge soon, above all on a shifted definite
 * matrix. So it is taken to need at most some multiple of the iterations that it has had, and a
 * hopeless one wastes only that share of the next way's time. A cube needs about four times its
 * side. */
static double most_left(const spargel_solver *solver, double done) {
  const spg_linear_system *system = &solver->system;
  double side = cbrt((double)system->rows);
  if (solver->policy.way != SPG_BY_ITERATING || system->least_squares)
    return 12 * done;
  if (spg_has_poor_diagonal(solver))
    return 24 * done;
  if (solver->policy.is_indefinite)
    return 4 * done;
  return may_be_cube(system) && done < 3 * side ? fmin(4 * fmax(side, done), 12 * done) : 12 * done;
}

/* On any system but a cube, convergence mostly slows down, so the earlier a projection is, the more
 * it falls short. That is worse with a poor diagonal, as in a saddle-point problem. */
static double slowing_after(const spargel_solver *solver, double done) {
  double slowing = fmax(sqrt(144 / done), 2);
  if (solver->policy.way != SPG_BY_ITERATING || solver->system.least_squares)
    return 1;
  return spg_has_poor_diagonal(solver) ? 2 * slowing : may_be_cube(&solver->system) ? 1 : slowing;
}

/* In exact arithmetic, no method needs more iterations than there are unknowns. One that always
 * seems nearly done is left in the end too. */
static double likely_left(const spargel_solver *solver, double done, double left) {
  const spg_linear_system *system = &solver->system;
  double order = (double)spg_min(system->rows, system->cols);
  left *= slowing_after(solver, done);
  left = fmin(fmin(left, most_left(solver, done)), fmax(2 * order, done));
  return fmax(left, done / 3);
}

static bool is_hopeless(spargel_solver *solver, double each, double left) {
  const spg_driver *driver = &solver->driver;
  int64_t done = spg_current_phase(&solver->driver)->iterations;
  /* On a singular, tangled A that Jacobi does not suit, the gains keep slowing down. */
  bool keeps_slowing = solver->policy.has_empty_row && solver->policy.separators.is_tangled &&
                       spg_has_poor_diagonal(solver);
  if (left <
      (double)(keeps_slowing ? done : driver->options.max_iterations - driver->result.iterations))
    return false;
  if (driver->precond == SPARGEL_PRECOND_AMG || driver->precond == SPARGEL_PRECOND_DIRECT)
    return done >= FRUITLESS_CYCLES;
  return done >= fruitless_iterations(solver) && each * (double)done > FRUITLESS_SECONDS;
}

/* The test takes a pass on the host, so it waits until iterating is predicted to cost more. */
static spargel_status suspect_null_space(spargel_solver *solver, double left, double seconds,
                                         bool *is_inconsistent) {
  spg_policy *policy = &solver->policy;
  bool is_due = solver->driver.precond == SPARGEL_PRECOND_AMG && left > SUSPICIOUS_CYCLES &&
                seconds > spg_host_pass_seconds(solver) && !policy->has_tested_b;
  policy->has_tested_b |= is_due;
  *is_inconsistent = false;
  return is_due ? spg_test_consistency(solver, is_inconsistent) : SPARGEL_OK;
}

static int first_look(const spg_driver *driver) {
  bool has_factors =
      driver->precond == SPARGEL_PRECOND_DIRECT || driver->precond == SPARGEL_PRECOND_ILU0;
  return has_factors ? FIRST_LOOK_WITH_FACTORS : FIRST_LOOK;
}

static spargel_status review(void *owner, double left) {
  spargel_solver *solver = owner;
  spg_policy *policy = &solver->policy;
  spg_driver *driver = &solver->driver;
  double done = (double)spg_current_phase(driver)->iterations;
  if (!policy->may_move || done < first_look(driver))
    return SPARGEL_OK;
  if (policy->way == SPG_BY_ITERATING)
    policy->is_resident = driver->runs.resident;
  double each = spg_iteration_seconds(solver, policy->way, driver->method);
  double usual = policy->ways[policy->way].usual / each; /* an earlier solve is the best guide */
  double likely = done < 1.5 * usual && policy->way != SPG_BY_FACTORS
                      ? fmax(usual - done, 1)
                      : likely_left(solver, done, left);
  spg_price price = {.solve = each * (done + likely)};
  price.refresh =
      policy->way == SPG_BY_PRECONDITIONING ? spg_price_of(solver, policy->way).refresh : 0;
  policy->ways[policy->way].solve = price.solve;
  double staying = spg_total_of(solver, price) - each * done;
  bool is_inconsistent;
  SPG_TRY(suspect_null_space(solver, left, each * likely, &is_inconsistent));
  if (policy->next == SPG_NO_WAY && !is_inconsistent)
    SPG_TRY(spg_choose_way(solver, staying));
  driver->runs.defers_packing =
      left > likely && cheapest_way(solver, SPG_BY_ITERATING, 4 * staying) != SPG_NO_WAY;
  if (policy->next == SPG_NO_WAY && !is_inconsistent && !is_hopeless(solver, each, left))
    return SPARGEL_OK;
  /* Coming back would mean starting again. */
  policy->ways[policy->way].solve = each * (done + fmin(fmax(left, 2 * likely), 8 * likely));
  spg_call_off(driver, left);
  return SPARGEL_OK;
}

/* ---- When it has ended ---- */

/* A trial's projection may fall short, but hardly fourfold. */
static int64_t limit_for_lsmr(const spargel_solver *solver) {
  const spg_driver *driver = &solver->driver;
  int64_t left = driver->options.max_iterations - driver->result.iterations;
  int64_t ample = (int64_t)(4 * solver->policy.lsmr.projected) + 100;
  return solver->policy.may_move ? spg_min(ample, left) : left;
}

/* Once A is known to have a null space of constants, each b is tested before it is solved. */
static spargel_status run_way(void *owner) {
  spargel_solver *solver = owner;
  spg_driver *driver = &solver->driver;
  const spg_policy *policy = &solver->policy;
  bool is_inconsistent = false;
  driver->runs.defers_packing = false;
  driver->runs.first_look =
      policy->may_move && policy->ways[policy->way].usual == 0 ? first_look(driver) : 0;
  if (!driver->method && policy->may_move && policy->floating.count > 0)
    SPG_TRY(spg_test_consistency(solver, &is_inconsistent));
  if (is_inconsistent)
    return spg_solve_projected(solver);
  if (policy->way == SPG_BY_QR)
    return spg_solve_by_qr(solver);
  if (policy->way == SPG_BY_LSMR)
    return spg_solve_by_lsmr(solver, limit_for_lsmr(solver), true);
  return policy->way == SPG_BY_FACTORS && !policy->age.is_stale
             ? spg_solve_by_factors(solver)
             : spg_refine(driver, driver->first_method);
}

static double seconds_of(const spargel_solver *solver, const spargel_solve_phase *phase) {
  return (double)phase->iterations *
         spg_iteration_seconds(solver, way_of(solver, phase), spg_method_of(phase->method));
}

/* A method that keeps meeting its own target while the true residual does not has most likely come
 * down to the rounding of x, which no way can avoid. So only a cheap one is worth a try. */
static double budget_after(spargel_solver *solver, spargel_status status) {
  static const double TRIFLE = 0.05;
  const spg_linear_system *system = &solver->system;
  const spargel_solve_result *result = &solver->driver.result;
  bool is_rounding = status == SPARGEL_STAGNATION && solver->policy.way < SPG_BY_FACTORS &&
                     !system->least_squares && system->precisions.inner_type == system->type &&
                     result->residual > result->tolerance &&
                     result->residual < result->b_norm / 100;
  if (!is_rounding)
    return INFINITY;
  return spg_total_of(solver, (spg_price){.solve = fmax(2 * solver->policy.spent, TRIFLE)});
}

static spargel_status choose_any_way(spargel_solver *solver) {
  spg_policy *policy = &solver->policy;
  SPG_TRY(spg_choose_way(solver, INFINITY));
  if (policy->next != SPG_NO_WAY || !policy->has_doubtful_verdicts)
    return SPARGEL_OK;
  spg_forget_verdicts(policy);
  policy->ways[policy->way].is_ruled_out = true; /* it has failed for these values */
  return spg_choose_way(solver, INFINITY);
}

/* A hierarchy or factors that were made for other values are not to blame. */
static spargel_status choose_after_failure(spargel_solver *solver, spargel_status status) {
  spg_policy *policy = &solver->policy;
  bool is_old = policy->way == SPG_BY_PRECONDITIONING
                    ? policy->is_coarsening_old && !solver->driver.block
                    : policy->way == SPG_BY_FACTORS && policy->age.is_stale;
  double budget = budget_after(solver, status);
  policy->ways[policy->way].is_ruled_out = !is_old && isinf(budget);
  policy->needs_qr |= policy->way == SPG_BY_FACTORS && !is_old;
  if (is_old && policy->way == SPG_BY_PRECONDITIONING)
    SPG_TRY(spg_take_way(solver, SPG_BY_ITERATING));
  if (is_old && policy->way == SPG_BY_ITERATING && !policy->ways[policy->way].is_ruled_out) {
    policy->ways[SPG_BY_PRECONDITIONING].solve = 0;
    policy->next = SPG_BY_ITERATING;
    return SPARGEL_OK;
  }
  return isinf(budget) ? choose_any_way(solver) : choose_from(solver, SPG_BY_FACTORS, budget);
}

static spargel_status give_up(spargel_solver *solver, spargel_status status) {
  const spg_policy *policy = &solver->policy;
  const spg_way_record *factors =
      &policy->ways[policy->needs_qr || solver->system.least_squares ? SPG_BY_QR : SPG_BY_FACTORS];
  const char *name = factors == &policy->ways[SPG_BY_QR] ? "QR" : "a factorization";
  if (factors->refusal == SPARGEL_PHASE_TOO_COSTLY)
    spg_set_message(
        "%s; %s is predicted to take very long, and the method \"direct\" does it anyway",
        spargel_last_error(), name);
  else if (factors->refusal == SPARGEL_PHASE_TOO_LARGE)
    spg_set_message("%s; %s does not fit in memory, or in the limit of %" PRId64 " bytes",
                    spargel_last_error(), name, policy->memory_limit);
  return status;
}

/* LSMR cannot break down, and its residual never rises. */
static spargel_status last_resort(spargel_solver *solver, spargel_status status) {
  bool is_singular =
      solver->policy.has_empty_row || solver->policy.is_singular || solver->driver.seems_singular;
  bool may_gain = is_singular || status == SPARGEL_BREAKDOWN ||
                  (status == SPARGEL_ITERATION_LIMIT && solver->policy.way == SPG_BY_LSMR);
  if (may_gain && !solver->system.least_squares && solver->policy.is_adaptive)
    status = spg_solve_by_lsmr(solver, fruitless_iterations(solver), false);
  return spg_fell_short(status) && status != SPARGEL_SINGULAR ? give_up(solver, status) : status;
}

/* After an update, the first way may only seem quicker because it was timed on other values, so the
 * solve may come back once. Otherwise multigrid is kept for when nothing else is left. */
static void leave_slow_preconditioner(spg_policy *policy) {
  policy->ways[SPG_BY_PRECONDITIONING].is_ruled_out = !policy->has_old_times;
  policy->has_doubtful_verdicts |= policy->precond == SPARGEL_PRECOND_AMG;
  policy->has_old_times = false;
}

/* Finds the way to go on in, and takes it; or else leaves `goes_on` false. A column that advanced
 * with others may find that one of them has changed the way already, or has even come back. */
static spargel_status move_on(spargel_solver *solver, spargel_status status, bool is_first,
                              bool *goes_on) {
  spg_policy *policy = &solver->policy;
  const spargel_solve_phase *phase = spg_current_phase(&solver->driver);
  bool has_come_back = is_first && solver->driver.block && solver->driver.columns_done > 0 &&
                       phase->end == SPARGEL_PHASE_SLOW && policy->next == SPG_NO_WAY;
  *goes_on = phase->precond == SPARGEL_PRECOND_AMG &&
             (policy->way != SPG_BY_PRECONDITIONING || has_come_back);
  if (*goes_on)
    return SPARGEL_OK;
  if (policy->next == SPG_NO_WAY)
    SPG_TRY(choose_after_failure(solver, status));
  else if (policy->next == SPG_BY_ITERATING && policy->way == SPG_BY_PRECONDITIONING)
    leave_slow_preconditioner(policy);
  while (policy->next != SPG_NO_WAY && !*goes_on) {
    spg_way way = policy->next;
    SPG_TRY(spg_take_way(solver, way));
    *goes_on = policy->way == way || !policy->ways[policy->way].is_ruled_out;
    if (!*goes_on)
      SPG_TRY(spg_choose_way(solver, INFINITY));
  }
  return SPARGEL_OK;
}

/* Each way may have as many iterations as the first. */
static spargel_status run_again(spargel_solver *solver) {
  spg_driver *driver = &solver->driver;
  if (solver->policy.is_adaptive)
    driver->options.max_iterations =
        driver->result.iterations + spg_usual_iteration_limit(&solver->system);
  return run_way(solver);
}

static spargel_status end_phase(spargel_solver *solver, spargel_status status) {
  spg_policy *policy = &solver->policy;
  spg_driver *driver = &solver->driver;
  if (status == SPARGEL_NOT_POSITIVE_DEFINITE && driver->if_indefinite) {
    policy->is_indefinite = true;
    status = spg_follow_indefinite(driver, status);
  } else if (status == SPARGEL_OK && driver->if_indefinite) {
    policy->is_indefinite = false;
  }
  const spargel_solve_phase *phase = spg_current_phase(driver);
  policy->spent += seconds_of(solver, phase);
  if (status == SPARGEL_OK)
    spg_note_solve(solver, way_of(solver, phase), seconds_of(solver, phase));
  return status;
}

/* Multigrid or cheap factors come first, since they solve nearly every system that gets so far. */
static bool is_test_of_b_due(const spargel_solver *solver) {
  enum { PASSES = 30 };
  spg_way next = solver->policy.next;
  if (next == SPG_BY_FACTORS)
    return spg_price_of(solver, next).set_up > PASSES * spg_host_pass_seconds(solver);
  return next != SPG_BY_PRECONDITIONING;
}

static spargel_status go_on(spargel_solver *solver, spargel_status status) {
  spg_policy *policy = &solver->policy;
  for (bool goes_on;; status = run_again(solver)) {
    bool is_first = policy->spent == 0;
    status = end_phase(solver, status);
    if (!spg_fell_short(status) || !policy->may_move || policy->is_final)
      return status;
    char message[SPG_MESSAGE_BYTES];
    bool has_changed, is_inconsistent = false;
    snprintf(message, sizeof message, "%s", spargel_last_error());
    SPG_TRY(spg_test_for_change(&solver->system, &has_changed));
    if (has_changed)
      return status;
    if (is_test_of_b_due(solver))
      SPG_TRY(spg_test_consistency(solver, &is_inconsistent));
    if (is_inconsistent)
      return spg_solve_projected(solver);
    SPG_TRY(move_on(solver, status, is_first, &goes_on));
    if (!goes_on)
      return last_resort(solver, SPG_FAIL(status, "%s", message));
  }
}

spargel_status spg_solve_in_any_way(spargel_solver *solver) {
  return go_on(solver, run_again(solver));
}

static spargel_status follow_up(void *owner, spargel_status status) {
  spargel_solver *solver = owner;
  spg_policy *policy = &solver->policy;
  int64_t limit = solver->driver.options.max_iterations;
  status = go_on(solver, status);
  solver->driver.options.max_iterations = limit;
  policy->pending--;
  policy->spent = 0;
  policy->is_final = policy->has_tested_b = false;
  return status;
}

spargel_status spg_look_for_empty_row(spargel_solver *solver) {
  const spg_linear_system *system = &solver->system;
  spg_summary levels;
  solver->policy.has_empty_row = false;
  if (solver->first.precond != SPARGEL_PRECOND_NONE || system->least_squares)
    return SPARGEL_OK;
  SPG_TRY(spg_summarize(system->precisions.outer.context, ex_at(system->residual.row_sizes.levels),
                        system->rows, &levels));
  solver->policy.has_empty_row = system->rows > 0 && levels.min == 0;
  return SPARGEL_OK;
}

spargel_status spg_open_policy(spargel_solver *solver) {
  spg_policy *policy = &solver->policy;
  bool is_direct = solver->made_with.method == SPARGEL_METHOD_DIRECT;
  policy->next = SPG_NO_WAY;
  if (!policy->is_adaptive && !is_direct)
    return SPARGEL_OK;
  solver->driver.supervisor = (spg_supervisor){solver, run_way, review, follow_up};
  return is_direct ? spg_factorize_as_asked(solver) : spg_look_for_empty_row(solver);
}
