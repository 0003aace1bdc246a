/* Drives a Krylov method. Each cycle solves A d = r for the true residual r, scaled, and x + d is
 * kept if its own true residual is better. One cycle is the rule. More follow a breakdown, a
 * restart of GMRES, a recurrence that has drifted from the truth, or iterations in a narrower type
 * than x's. So no claim of the recurrence is taken on trust. */
#include <float.h>
#include <math.h>

#include "solve/solver.h"

enum { FRUITLESS_CYCLES = 3 };

/* A residual that has grown by this much leaves no correct digit in the iterate. */
static const double DIVERGED = 1e15;

typedef struct {
  spg_stop stop;
  double scale;      /* of the residual that the method was given */
  double first_norm; /* of that residual, scaled */
  double norm;       /* of the recurrence's residual, scaled */
  double checkpoint_norm;
  bool has_checkpoint;
} cycle;

static bool is_least_squares(const spargel_solver *solver) {
  return solver->method == &spg_lsmr;
}

/* |A^H r| / |r| */
static double normal_ratio(const spg_residual *residual) {
  return residual->normal.norm / (residual->r.norm / residual->b_scale);
}

static bool is_solved(const spargel_solver *solver) {
  const spargel_solve_result *result = &solver->result;
  return result->residual <= result->tolerance ||
         (is_least_squares(solver) &&
          normal_ratio(&solver->residual) <= solver->options.normal_rtol * result->a_norm);
}

static spargel_status start_cycle(spargel_solver *solver, int attempt, cycle *now) {
  spg_krylov *k = &solver->krylov;
  const spg_residual *residual = &solver->residual;
  const spargel_solve_options *options = &solver->options;
  double scale = residual->r.scale, norm = residual->r.norm / scale, a_scale = solver->sides.scale;
  double epsilon = spg_is_double(k->x.type) ? DBL_EPSILON : FLT_EPSILON;
  /* After a cycle that fell short, aim lower, so that rounding does not do that again. */
  double margin = solver->fell_short ? 0.5 : 1;
  double target = fmax(margin * solver->result.tolerance / scale, epsilon * norm);
  double normal = normal_ratio(residual) * norm * a_scale, a_norm = solver->result.a_norm * a_scale;
  /* In one cycle, A^H r can fall by no more than the precision. */
  double normal_floor = epsilon * (a_norm > 0 ? normal / (a_norm * norm) : 1);
  spg_complex scalars[SPG_SCALAR_COUNT] = {
      [SPG_ITERATIONS] = {(double)solver->result.iterations, 0},
      [SPG_R_SQUARED] = {norm * norm, 0},
      [SPG_ONE] = {1, 0},
      [SPG_LIMIT] = {(double)options->max_iterations, 0},
      [SPG_TARGET] = {target * target, 0},
      [SPG_EPS_SQUARED] = {epsilon * epsilon, 0},
      [SPG_DAMPING] = {options->damping * a_scale, 0},
      [SPG_NORMAL_RTOL] = {fmax(margin * options->normal_rtol, normal_floor), 0},
      [SPG_CONDITION_LIMIT] = {options->condition_limit, 0},
      [SPG_NORMAL] = {normal, 0},
      [SPG_A_NORM] = {a_norm, 0},
      [SPG_CONDITION] = {solver->result.condition, 0}};
  *now = (cycle){.scale = scale, .first_norm = norm, .checkpoint_norm = norm};
  SPG_TRY(spg_upload(k->context, k->scalars, scalars));
  SPG_TRY(spg_send_in(&solver->sides, residual->r.scaled, k->r));
  if (is_least_squares(solver))
    SPG_TRY(spg_send_in(&solver->sides, residual->normal.scaled, k->work[0]));
  SPG_TRY(spg_zero(k->context, k->x));
  return solver->method->start(k, attempt);
}

static spargel_status review_batch(spargel_solver *solver, cycle *now) {
  spg_krylov *k = &solver->krylov;
  spg_complex scalars[SPG_SCALAR_COUNT];
  SPG_TRY(spg_download(k->context, k->scalars, scalars));
  double norm = now->norm = sqrt(scalars[SPG_R_SQUARED].re);
  now->stop = spg_reason_to_stop(scalars);
  solver->result.iterations = (int64_t)scalars[SPG_ITERATIONS].re;
  if (isfinite(scalars[SPG_A_NORM].re)) {
    solver->result.a_norm = scalars[SPG_A_NORM].re / solver->sides.scale;
    solver->result.condition = scalars[SPG_CONDITION].re;
  }
  if (now->stop == SPG_RUNNING && !(norm < DIVERGED * now->first_norm))
    now->stop = SPG_STOP_BREAKDOWN;
  bool cancelled;
  SPG_TRY(spg_report_progress(solver, now->scale, norm * now->scale, &cancelled));
  if (cancelled)
    now->stop = SPG_STOP_CANCELLED;
  if (solver->method->monotone || now->stop != SPG_RUNNING || norm > now->checkpoint_norm / 2)
    return SPARGEL_OK;
  now->checkpoint_norm = norm;
  now->has_checkpoint = true;
  return spg_copy(k->context, k->x, solver->checkpoint);
}

spargel_status spg_add_correction(const spargel_solver *solver, spg_array iterate, double scale,
                                  spg_array *out) {
  const spg_sides *sides = &solver->sides;
  if (spg_array_present(solver->correction)) {
    SPG_TRY(spg_bring_out(sides, iterate, solver->correction));
    iterate = solver->correction;
  }
  *out = spg_array_present(*out) ? *out : iterate;
  return spg_combine(sides->outer.context, sides->scalars, *out, solver->x, scale * sides->scale,
                     iterate, NULL);
}

/* Makes x + scale * iterate the solution if its true residual is below `bound`. Near a
 * least-squares solution that residual is flat, and the normal residual decides. */
static spargel_status try_correction(spargel_solver *solver, spg_array iterate, double scale,
                                     double bound) {
  spg_residual *residual = &solver->residual;
  spargel_context *context = solver->sides.outer.context;
  spg_array next = {0};
  double normal = residual->normal.norm;
  SPG_TRY(spg_add_correction(solver, iterate, scale, &next));
  SPG_TRY(spg_update_residual(residual, next));
  int64_t not_finite; /* a residual cannot show one in an empty column of A */
  SPG_TRY(spg_find_not_finite(context, next, &not_finite));
  bool better = residual->r.norm < bound || residual->normal.norm < normal;
  if (!better || not_finite >= 0)
    return spg_update_residual(residual, solver->x);
  solver->result.residual = residual->r.norm;
  return spg_copy(context, next, solver->x);
}

static spargel_status finish_cycle(spargel_solver *solver, const cycle *now) {
  const spg_method *method = solver->method;
  bool interrupted = now->stop == SPG_STOP_AT_LIMIT || now->stop == SPG_STOP_CANCELLED;
  if (interrupted)
    SPG_TRY(spg_judge_symmetry(solver));
  bool suits =
      method == &spg_cg && solver->hermitian; /* the error falls, whatever the residual does */
  bool got_worse = now->has_checkpoint && !(now->norm < now->checkpoint_norm);
  if (method->settle)
    SPG_TRY(method->settle(&solver->krylov));
  return try_correction(solver, got_worse ? solver->checkpoint : solver->krylov.x, now->scale,
                        interrupted && suits ? INFINITY : solver->result.residual);
}

static spargel_status run_cycle(spargel_solver *solver, int attempt, spg_stop *stop) {
  cycle now;
  SPG_TRY(start_cycle(solver, attempt, &now));
  while (now.stop == SPG_RUNNING) {
    SPG_TRY(spg_run_batch(solver));
    SPG_TRY(review_batch(solver, &now));
    if (now.stop == SPG_RUNNING)
      SPG_TRY(spg_consider_packing(solver, now.norm * now.scale));
  }
  *stop = now.stop;
  return finish_cycle(solver, &now);
}

/* Whether rounding A x in double precision would alone leave about this residual. */
static bool is_at_double_limit(const spargel_solver *solver) {
  spg_summary sizes;
  if (spg_summarize(solver->sides.outer.context, ex_magnitude(solver->x, ex_index()),
                    solver->x.count, &sizes) != SPARGEL_OK)
    return false;
  double term = ldexp(solver->sides.largest, spg_image_exponent(sizes.max));
  return solver->result.residual <= 16 * DBL_EPSILON * term * sqrt((double)solver->x.count);
}

static void blame_narrow_iterations(const spargel_solver *solver, spg_stop stop) {
  if (solver->sides.inner_type == solver->x.type || stop == SPG_STOP_CANCELLED ||
      is_at_double_limit(solver))
    return;
  spg_set_message("%s; A %s too ill-conditioned for iterations in %s%s", spargel_last_error(),
                  stop == SPG_STOP_AT_TARGET ? "is" : "may be",
                  spargel_type_name(solver->sides.inner_type),
                  spg_refines_on_host(&solver->sides)
                      ? ", and this device has no double precision; the cpu back end has"
                      : "; solve without mixed precision");
}

static const char *what_is_indefinite(const spargel_solver *solver) {
  if (solver->method == &spg_minres)
    return "found that the preconditioner is not positive definite";
  return solver->precond <= SPARGEL_PRECOND_JACOBI
             ? "found that A is not positive definite"
             : "found that A or the preconditioner is not positive definite";
}

static spargel_status give_up(const spargel_solver *solver, spg_stop stop) {
  const struct {
    spargel_status status;
    const char *what;
  } outcomes[] = {
      [SPG_STOP_AT_TARGET] = {SPARGEL_STAGNATION, "stagnated at the limit of this precision"},
      [SPG_STOP_AT_LIMIT] = {SPARGEL_ITERATION_LIMIT, "reached the iteration limit"},
      [SPG_STOP_BREAKDOWN] = {SPARGEL_BREAKDOWN,
                              "broke down or diverged, and restarts did not help"},
      [SPG_STOP_INDEFINITE] = {SPARGEL_NOT_POSITIVE_DEFINITE, what_is_indefinite(solver)},
      [SPG_STOP_CANCELLED] = {SPARGEL_CANCELLED, "was cancelled"},
      [SPG_STOP_TO_RESTART] =
          {SPARGEL_STAGNATION,
           "stagnated, and may need a longer restart or another preconditioner"},
      [SPG_STOP_ILL_CONDITIONED] = {SPARGEL_STAGNATION, "reached the limit on A's condition"},
      [SPG_STOP_SINGULAR] = {SPARGEL_BREAKDOWN, "can get no further"}};
  const spargel_solve_result *result = &solver->result;
  spg_set_message("%s %s: after %" PRId64 " iteration%s the relative residual is %.2e, not %.2e",
                  solver->method->name, outcomes[stop].what, result->iterations,
                  result->iterations == 1 ? "" : "s", result->residual / result->b_norm,
                  result->tolerance / result->b_norm);
  if (is_least_squares(solver))
    spg_set_message("%s, and that of the normal equations is %.2e, not %.2e", spargel_last_error(),
                    normal_ratio(&solver->residual) / result->a_norm, solver->options.normal_rtol);
  if (solver->seems_singular)
    spg_set_message("%s; A seems singular, and LSMR would find a least-squares solution",
                    spargel_last_error());
  if (stop == SPG_STOP_BREAKDOWN && spg_calls_back(solver))
    spg_set_message("%s; a NaN or an infinity from a callback would do that", spargel_last_error());
  blame_narrow_iterations(solver, stop);
  return outcomes[stop].status;
}

/* A restart is no failure, so it needs only to gain at all. */
static bool was_fruitful(const spg_residual *before, const spg_residual *after, spg_stop stop) {
  double factor = stop == SPG_STOP_TO_RESTART ? 1 - 1e-6 : 0.9;
  return after->r.norm < factor * before->r.norm ||
         after->normal.norm < factor * before->normal.norm;
}

spargel_status spg_refine(spargel_solver *solver, const spg_method *method) {
  spargel_solve_result *result = &solver->result;
  solver->method = method;
  solver->fell_short = solver->seems_singular = false;
  result->method = method->id;
  if (is_solved(solver))
    return SPARGEL_OK;
  SPG_TRY(spg_prepare_method(solver, method));
  spg_choose_batch(solver);
  for (int fruitless = 0;; result->restarts++) {
    spg_residual before = solver->residual;
    spg_stop stop;
    SPG_TRY(run_cycle(solver, fruitless, &stop));
    if (is_solved(solver))
      return SPARGEL_OK;
    fruitless = was_fruitful(&before, &solver->residual, stop) ? 0 : fruitless + 1;
    solver->fell_short |= stop == SPG_STOP_AT_TARGET;
    solver->seems_singular |= stop == SPG_STOP_SINGULAR;
    bool may_restart = stop == SPG_STOP_SINGULAR || stop == SPG_STOP_AT_TARGET ||
                       stop == SPG_STOP_BREAKDOWN || stop == SPG_STOP_TO_RESTART;
    if (!may_restart || fruitless == FRUITLESS_CYCLES)
      return give_up(solver, stop);
    if (result->iterations >= solver->options.max_iterations)
      return give_up(solver, SPG_STOP_AT_LIMIT);
  }
}
