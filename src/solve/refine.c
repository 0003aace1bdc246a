/* Drives a Krylov method. Each cycle solves A d = r for the true residual r, scaled, and x + d is
 * kept if its own true residual is better. One cycle is the rule. More follow a breakdown, a
 * recurrence that has drifted from the truth, or iterations in a narrower type than x's. So no
 * claim of the recurrence is taken on trust. */
#include <float.h>
#include <math.h>

#include "multiply/spmv.h"
#include "solve/progress.h"

enum { FRUITLESS_CYCLES = 3, ITERATIONS_TO_JUDGE = 16 };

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

static spargel_status allocate_vectors(spg_solver *solver) {
  spg_krylov *k = &solver->krylov;
  const spg_method *method = solver->method;
  int count = spg_array_present(k->inverse_diagonal) ? method->preconditioned_work_vectors
                                                     : method->work_vectors;
  for (int i = 0; i < count; i++)
    if (!spg_array_present(k->work[i]))
      SPG_TRY(spg_arena_alloc(&solver->arena, k->x.type, k->x.count, &k->work[i]));
  if (method->monotone || spg_array_present(solver->checkpoint))
    return SPARGEL_OK;
  return spg_arena_alloc(&solver->arena, k->x.type, k->x.count, &solver->checkpoint);
}

/* A batch should take a millisecond or two: long beside the wait that follows it, and short enough
 * that the products run after the method has stopped cost little. */
static int batch_length_for(const spg_solver *solver) {
  const spargel_context *context = solver->krylov.context;
  if (!context->backend->begin_batch || solver->options.flags & SPARGEL_SHOW_ITERATES)
    return 1;
  int64_t work = solver->sides.inner_A->entries + 10 * solver->x.count;
  return (int)spg_min(spg_max((spg_planned_processors(context) << 22) / work, 1),
                      SPG_LONGEST_BATCH);
}

static spargel_status queue_batch(const spg_solver *solver) {
  for (int place = 0; place < solver->batch_length; place++) {
    SPG_TRY(solver->method->iterate(&solver->krylov));
    SPG_TRY(spg_log_iteration(solver, place));
  }
  return SPARGEL_OK;
}

static spargel_status record_batch(spg_solver *solver) {
  spargel_context *context = solver->krylov.context;
  SPG_TRY(context->backend->begin_batch(context));
  spargel_status status = queue_batch(solver);
  spargel_status ended = context->backend->end_batch(context, &solver->batch);
  return status == SPARGEL_OK ? ended : status;
}

static void drop_batch(spg_solver *solver) {
  spargel_context *context = solver->krylov.context;
  if (solver->batch)
    context->backend->free_batch(context, solver->batch);
  solver->batch = NULL;
}

/* Extends the rate of convergence so far to the tolerance, and packs A if that leaves enough
 * products to repay it. So an easy system never pays for packing. */
static spargel_status consider_packing(spg_solver *solver, double residual) {
  spargel_context *context = solver->krylov.context;
  const spargel_solve_result *result = &solver->result;
  if (!solver->may_pack || result->iterations < ITERATIONS_TO_JUDGE)
    return SPARGEL_OK;
  double done = (double)result->iterations, rate = log(solver->result.b_norm / residual) / done;
  double to_come = rate > 0 ? log(residual / result->tolerance) / rate : INFINITY;
  /* Convergence mostly slows down, so at least as many again are likely. */
  to_come = fmin(fmax(to_come, done), (double)solver->options.max_iterations - done);
  spargel_spmv_options options = {.size = sizeof options,
                                  .x_type = solver->sides.inner_type,
                                  .expected_products =
                                      (int64_t)fmin(to_come, 1e9) * solver->method->products};
  if (!spg_packing_pays(context, solver->sides.inner_A, &options))
    return SPARGEL_OK;
  solver->may_pack = false;
  SPG_TRY(spargel_spmv_plan(context, solver->sides.inner_A, &options, &solver->packed_product));
  solver->krylov.product = solver->packed_product;
  drop_batch(solver);
  return SPARGEL_OK;
}

static spargel_status run_batch(spg_solver *solver) {
  spargel_context *context = solver->krylov.context;
  if (!context->backend->begin_batch)
    return queue_batch(solver);
  if (!solver->batch)
    SPG_TRY(record_batch(solver));
  return context->backend->replay_batch(context, solver->batch);
}

static spargel_status start_cycle(spg_solver *solver, int attempt, cycle *now) {
  spg_krylov *k = &solver->krylov;
  double scale = solver->residual.scale, norm = solver->residual.norm / scale;
  double epsilon = spg_is_double(k->x.type) ? DBL_EPSILON : FLT_EPSILON;
  /* A later cycle aims lower, so that rounding does not leave it just short again. */
  double wanted = solver->result.tolerance / scale * (solver->result.restarts ? 0.5 : 1);
  double target = fmax(wanted, epsilon * norm);
  spg_complex scalars[SPG_SCALAR_COUNT] = {
      [SPG_ITERATIONS] = {(double)solver->result.iterations, 0},
      [SPG_LIMIT] = {(double)solver->options.max_iterations, 0},
      [SPG_R_SQUARED] = {norm * norm, 0},
      [SPG_TARGET] = {target * target, 0},
      [SPG_EPS_SQUARED] = {epsilon * epsilon, 0}};
  *now = (cycle){.scale = scale, .first_norm = norm, .checkpoint_norm = norm};
  SPG_TRY(spg_upload(k->context, k->scalars, scalars));
  SPG_TRY(spg_send_in(&solver->sides, solver->residual.scaled, k->r));
  SPG_TRY(spg_zero(k->context, k->x));
  return solver->method->start(k, attempt);
}

static spargel_status review_batch(spg_solver *solver, cycle *now) {
  spg_krylov *k = &solver->krylov;
  spg_complex scalars[SPG_SCALAR_COUNT];
  SPG_TRY(spg_download(k->context, k->scalars, scalars));
  double norm = now->norm = sqrt(scalars[SPG_R_SQUARED].re);
  now->stop = (spg_stop)scalars[SPG_SCALAR_STOP].re;
  solver->result.iterations = (int64_t)scalars[SPG_ITERATIONS].re;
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

/* Makes x + scale * iterate the solution if its true residual is below `bound`. */
static spargel_status try_correction(spg_solver *solver, spg_array iterate, double scale,
                                     double bound) {
  spg_residual *residual = &solver->residual;
  spargel_context *context = residual->context;
  spg_array next;
  SPG_TRY(spg_bring_out(&solver->sides, iterate, &next));
  SPG_TRY(
      spg_combine(context, residual->scalars, next, solver->x, scale * solver->sides.scale, next));
  SPG_TRY(spg_update_residual(residual, next));
  int64_t not_finite; /* a residual cannot show one in an empty column of A */
  SPG_TRY(spg_find_not_finite(context, next, &not_finite));
  if (!(residual->norm < bound) || not_finite >= 0)
    return spg_update_residual(residual, solver->x);
  solver->result.residual = residual->norm;
  return spg_copy(context, next, solver->x);
}

static spargel_status finish_cycle(spg_solver *solver, const cycle *now) {
  bool interrupted = now->stop == SPG_STOP_AT_LIMIT || now->stop == SPG_STOP_CANCELLED;
  double bound = interrupted && solver->method->monotone && solver->hermitian
                     ? INFINITY
                     : solver->result.residual;
  bool got_worse = now->has_checkpoint && !(now->norm < now->checkpoint_norm);
  return try_correction(solver, got_worse ? solver->checkpoint : solver->krylov.x, now->scale,
                        bound);
}

static spargel_status run_cycle(spg_solver *solver, int attempt, spg_stop *stop) {
  cycle now;
  SPG_TRY(start_cycle(solver, attempt, &now));
  while (now.stop == SPG_RUNNING) {
    SPG_TRY(run_batch(solver));
    SPG_TRY(review_batch(solver, &now));
    if (now.stop == SPG_RUNNING)
      SPG_TRY(consider_packing(solver, now.norm * now.scale));
  }
  *stop = now.stop;
  return finish_cycle(solver, &now);
}

/* Whether rounding A x in double precision would alone leave about this residual. */
static bool is_at_double_limit(const spg_solver *solver) {
  spg_summary sizes;
  if (spg_summarize(solver->residual.context, ex_magnitude(solver->x, ex_index()), solver->x.count,
                    &sizes) != SPARGEL_OK)
    return false;
  double term = ldexp(solver->sides.largest, spg_image_exponent(sizes.max));
  return solver->result.residual <= 16 * DBL_EPSILON * term * sqrt((double)solver->x.count);
}

static void blame_narrow_iterations(const spg_solver *solver, spg_stop stop) {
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

static spargel_status give_up(const spg_solver *solver, spg_stop stop) {
  static const struct {
    spargel_status status;
    const char *what;
  } outcomes[] = {
      [SPG_STOP_AT_TARGET] = {SPARGEL_STAGNATION, "stagnated at the limit of this precision"},
      [SPG_STOP_AT_LIMIT] = {SPARGEL_ITERATION_LIMIT, "reached the iteration limit"},
      [SPG_STOP_BREAKDOWN] = {SPARGEL_BREAKDOWN,
                              "broke down or diverged, and restarts did not help"},
      [SPG_STOP_INDEFINITE] = {SPARGEL_NOT_POSITIVE_DEFINITE,
                               "found that A is not positive definite"},
      [SPG_STOP_CANCELLED] = {SPARGEL_CANCELLED, "was cancelled"}};
  const spargel_solve_result *result = &solver->result;
  spg_set_message("%s %s: after %" PRId64 " iterations the relative residual is %.2e, not %.2e",
                  solver->method->name, outcomes[stop].what, result->iterations,
                  result->residual / solver->result.b_norm,
                  result->tolerance / solver->result.b_norm);
  blame_narrow_iterations(solver, stop);
  return outcomes[stop].status;
}

static spargel_status run_cycles(spg_solver *solver) {
  spargel_solve_result *result = &solver->result;
  for (int fruitless = 0;; result->restarts++) {
    double before = result->residual;
    spg_stop stop;
    SPG_TRY(run_cycle(solver, fruitless, &stop));
    if (result->residual <= result->tolerance)
      return SPARGEL_OK;
    fruitless = result->residual < 0.9 * before ? 0 : fruitless + 1;
    bool may_restart = stop == SPG_STOP_AT_TARGET || stop == SPG_STOP_BREAKDOWN;
    if (!may_restart || fruitless == FRUITLESS_CYCLES)
      return give_up(solver, stop);
    if (result->iterations >= solver->options.max_iterations)
      return give_up(solver, SPG_STOP_AT_LIMIT);
  }
}

spargel_status spg_refine(spg_solver *solver, const spg_method *method) {
  solver->method = method;
  solver->result.method = method->id;
  if (solver->result.residual <= solver->result.tolerance)
    return SPARGEL_OK;
  solver->batch_length = batch_length_for(solver);
  SPG_TRY(allocate_vectors(solver));
  spargel_status status = run_cycles(solver);
  drop_batch(solver);
  return status;
}
