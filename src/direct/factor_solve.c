/* Solves with a spargel_factor, and its last escalations: an item leaves its batch, and QR takes
 * over. */
#include <stdio.h>
#include <string.h>

#include "core/sized.h"
#include "dense/passes.h"
#include "direct/factor_job.h"

static spargel_status check_finite(const spargel_factor *factor, const spg_vectors *b) {
  spg_vectors stacked = spg_stacked_like(b, b->values);
  spg_expr place = spg_place_in(b, &stacked, (spg_array){0});
  int64_t first;
  SPG_TRY(spg_find_first(factor->context, ex_not_finite(b->values, place), spg_element_count(b),
                         &first));
  if (first < 0)
    return SPARGEL_OK;
  return spg_blame_item(factor, first / b->length % b->items,
                        SPG_FAIL(SPARGEL_NOT_FINITE,
                                 "b has a NaN or an infinity in row %" PRId64 " and column %" PRId64
                                 " (counting from 0)",
                                 first % b->length, first / stacked.column_stride));
}

typedef struct {
  spargel_factor *factor;
  spg_pool pool;
  bool *solved, *failed; /* for each item */
  /* QR's own words for the first item that it failed. */
  int64_t explained_item;
  char explanation[SPG_MESSAGE_BYTES];
} solve;

static spargel_status solve_by_qr(solve *run, spg_factor_part *part, const spg_direct_job *job) {
  spargel_factor *factor = run->factor;
  spargel_dense b = spg_vectors_as_dense(factor->context, &job->b),
                x = spg_vectors_as_dense(factor->context, &job->x);
  spargel_qr_result *results;
  SPG_NEW(&run->pool, results, job->b.count + 1);
  results->size = sizeof *results;
  spargel_status status = spargel_qr_solve(part->qr, job->op, &b, &x, results);
  if (status != SPARGEL_OK && status != SPARGEL_STAGNATION)
    return status;
  if (status == SPARGEL_STAGNATION && part->first_item < run->explained_item) {
    run->explained_item = part->first_item;
    snprintf(run->explanation, sizeof run->explanation, "%s", spargel_last_error());
  }
  for (int64_t j = 0; j < job->b.count; j++)
    job->results[j] = (spargel_factor_result){.size = sizeof *job->results,
                                              .status = results[j].status,
                                              .kind = SPARGEL_FACTOR_QR,
                                              .refinements = results[j].refinements,
                                              .residual = results[j].residual,
                                              .relative_residual = results[j].relative_residual,
                                              .b_norm = results[j].b_norm,
                                              .backward_error = results[j].backward_error};
  return SPARGEL_OK;
}

static bool needs_qr(const spg_factor_part *part) {
  return part->is_exhausted || part->ldu.health[0] == SPG_SINGULAR;
}

static spg_strictness strictness_of(const spg_ldu_solver *s) {
  return spg_can_escalate(s) ? SPG_STRICT : SPG_LENIENT;
}

static void name_kind(const solve *run, int64_t item, const spg_direct_job *job) {
  for (int64_t j = 0; j < job->b.count; j++)
    job->results[j].kind = spg_kind_of(run->factor, item);
}

static spargel_status escalate(spg_factor_part *part, spg_strictness strictness) {
  if (!part->ldu.is_probed)
    return spg_settle_ldu(&part->ldu);
  part->is_exhausted = strictness == SPG_LENIENT;
  return part->is_exhausted ? SPARGEL_OK : spg_escalate_ldu(&part->ldu);
}

/* Columns that have passed keep their solutions when later ones need stronger factors. */
static spargel_status solve_single(solve *run, spg_factor_part *part, const spg_direct_job *job) {
  for (int64_t first = 0; first < job->b.count;) {
    /* QR judges by norms, so it would call such a matrix singular, and spoil its x. */
    if (!part->qr && needs_qr(part) && !part->lacks_room_for_qr &&
        !part->ldu.is_singular_only_in_norm)
      SPG_TRY(spg_escalate_to_qr(run->factor, part));
    spg_direct_job some =
        spg_job_columns(*job, first, part->qr ? INT64_MAX : spg_ldu_columns(&part->ldu));
    if (part->qr)
      return solve_by_qr(run, part, &some);
    spg_strictness strictness = needs_qr(part) ? SPG_REGARDLESS : strictness_of(&part->ldu);
    bool failed = false;
    SPG_TRY(spg_solve_checked(&part->ldu, &some, strictness, &failed));
    if (failed) {
      SPG_TRY(escalate(part, strictness));
    } else {
      name_kind(run, part->first_item, &some);
      first += some.b.count;
    }
  }
  return SPARGEL_OK;
}

static bool is_served(const solve *run, int64_t item) {
  return !run->factor->apart[item] && run->factor->shared->ldu.health[item] == SPG_SOUND;
}

/* Solves the unsolved items that the shared factors serve, and counts those that fail. */
static spargel_status try_together(solve *run, const spg_direct_job *job, int64_t *failures) {
  spg_ldu_solver *s = &run->factor->shared->ldu;
  for (int64_t item = 0; item < s->items; item++)
    run->failed[item] = run->solved[item] || !is_served(run, item);
  SPG_TRY(spg_solve_checked(s, job, strictness_of(s), run->failed));
  *failures = 0;
  for (int64_t item = 0; item < s->items; item++) {
    spg_direct_job own = spg_job_item(*job, item);
    if (!run->failed[item])
      name_kind(run, item, &own);
    run->solved[item] |= !run->failed[item];
    *failures += !run->solved[item] && is_served(run, item);
  }
  return SPARGEL_OK;
}

/* The whole batch escalates only while its first item and most others fail. */
static spargel_status solve_together(solve *run, const spg_direct_job *job) {
  spg_ldu_solver *s = &run->factor->shared->ldu;
  memset(run->solved, 0, s->items * sizeof *run->solved);
  for (;;) {
    int64_t failures;
    SPG_TRY(try_together(run, job, &failures));
    if (failures > 0 && !s->is_probed)
      SPG_TRY(spg_settle_ldu(s));
    else if (2 * failures > s->items && !run->solved[0] && spg_can_escalate(s))
      SPG_TRY(spg_escalate_ldu(s));
    else
      return SPARGEL_OK;
  }
}

static spargel_status solve_batch(solve *run, const spg_direct_job *job) {
  spargel_factor *factor = run->factor;
  for (int64_t first = 0; first < job->b.count;) {
    spg_direct_job some = spg_job_columns(*job, first, spg_ldu_columns(&factor->shared->ldu));
    SPG_TRY(solve_together(run, &some));
    for (int64_t item = 0; item < factor->items; item++) {
      if (run->solved[item])
        continue;
      spg_direct_job own = spg_job_item(some, item);
      if (!factor->apart[item])
        SPG_TRY(spg_set_apart(factor, item));
      SPG_TRY(solve_single(run, factor->apart[item], &own));
    }
    first += some.b.count;
  }
  return SPARGEL_OK;
}

static spargel_status solve_all(solve *run, const spg_direct_job *job) {
  spargel_factor *factor = run->factor;
  if (!factor->is_by_qr && factor->rows > 0)
    return factor->items > 1 ? solve_batch(run, job) : solve_single(run, factor->shared, job);
  for (int64_t item = 0; item < factor->items; item++) {
    spg_direct_job own = spg_job_item(*job, item);
    if (factor->is_by_qr)
      SPG_TRY(solve_by_qr(run, factor->apart[item], &own));
    else
      name_kind(run, item, &own);
  }
  return SPARGEL_OK;
}

static spargel_status explain_singular(const spargel_factor *factor, int64_t item) {
  spargel_factor_info info = spg_describe_item(factor, item);
  const char *type = spargel_type_name(factor->settings.options.type);
  if (info.kind != SPARGEL_FACTOR_QR)
    return SPG_FAIL(SPARGEL_SINGULAR,
                    "A is singular in %s, and the QR factorization that would give a least-squares "
                    "solution does not fit in memory",
                    type);
  return SPG_FAIL(SPARGEL_SINGULAR, "A is singular in %s, with rank %" PRId64 " of %" PRId64, type,
                  info.rank, info.cols);
}

static spargel_status explain_stagnation(const spargel_factor *factor, int64_t item, int64_t column,
                                         const spargel_factor_result *result) {
  spargel_type type = factor->settings.options.type;
  const char *cause = spg_is_double(type)
                          ? "A is so ill-conditioned that merely rounding x leaves that residual"
                          : "merely rounding x to single precision leaves that residual, so solve "
                            "in double precision";
  if (spg_part_of(factor, item)->lacks_room_for_qr)
    cause = "no stronger factorization fits in memory";
  else if (!(result->backward_error <= spg_tolerable_error(type)))
    return SPG_FAIL(SPARGEL_STAGNATION,
                    "the solution for column %" PRId64
                    " of b (counting from 0) is out of the range "
                    "of %s, or A is too ill-conditioned for that type",
                    column, spargel_type_name(type));
  return SPG_FAIL(SPARGEL_STAGNATION,
                  "the solution for column %" PRId64 " of b (counting from 0) has a backward error "
                  "of %.2g and a residual of %.2g times b; %s",
                  column, result->backward_error, result->relative_residual, cause);
}

static spargel_status explain(const solve *run, int64_t item, int64_t column,
                              const spargel_factor_result *result) {
  const spargel_factor *factor = run->factor;
  if (result->status == SPARGEL_SINGULAR)
    return explain_singular(factor, item);
  if (result->kind == SPARGEL_FACTOR_QR)
    return SPG_FAIL(SPARGEL_STAGNATION, "%s%s",
                    spg_describe_item(factor, item).singular ? "A is singular, and " : "",
                    run->explanation);
  return explain_stagnation(factor, item, column, result);
}

/* Says which items are singular, and gives the status of the first column that is not solved. */
static spargel_status give_verdict(const solve *run, const spg_direct_job *job) {
  const spargel_factor *factor = run->factor;
  spargel_status status = SPARGEL_OK;
  for (int64_t item = 0; item < factor->items; item++) {
    const spg_factor_part *part = spg_part_of(factor, item);
    bool is_singular = !factor->is_by_qr && part->ldu.items == 1 && needs_qr(part) &&
                       spg_describe_item(factor, item).singular;
    for (int64_t j = 0; j < job->b.count; j++) {
      spargel_factor_result *result = &job->results[item * job->result_stride + j];
      if (is_singular && (result->status == SPARGEL_OK || !part->qr))
        result->status = SPARGEL_SINGULAR;
      if (status == SPARGEL_OK && result->status != SPARGEL_OK)
        status = spg_blame_item(factor, item, explain(run, item, j, result));
    }
  }
  return status;
}

static spargel_status solve_and_report(solve *run, spg_direct_job *job,
                                       spargel_factor_result *results) {
  spargel_factor *factor = run->factor;
  int64_t count = factor->items * job->b.count;
  job->result_stride = job->b.count;
  job->needs_norms = results != NULL;
  SPG_NEW(&run->pool, job->results, count);
  SPG_NEW(&run->pool, run->solved, factor->items);
  SPG_NEW(&run->pool, run->failed, factor->items);
  SPG_TRY(check_finite(factor, &job->b));
  SPG_TRY(solve_all(run, job));
  SPG_TRY(spargel_synchronize(factor->context));
  spargel_status status = give_verdict(run, job);
  for (int64_t j = 0; results && j < count; j++)
    SPG_TRY(spg_sized_write_item("results", results, j, &job->results[j], sizeof *job->results));
  return status;
}

/* What a solve keeps for the next is given back when memory is short. */
static void release_workspace(spg_factor_part *part) {
  if (!part || !part->ldu.F)
    return;
  spg_release_true_matrix(&part->ldu.truth);
  spg_close_sweeps(part->ldu.F);
}

spargel_status spargel_factor_solve(spargel_factor *factor, spargel_op op, const spargel_dense *b,
                                    spargel_dense *x, spargel_factor_result *results) {
  spg_direct_job job = {op};
  SPG_TRY(spg_require_factors(factor));
  SPG_TRY(spg_read_job(factor, b, x, &job));
  if (results)
    SPG_TRY(spg_sized_check("results", results));
  solve run = {factor, .explained_item = INT64_MAX};
  spargel_status status = solve_and_report(&run, &job, results);
  spg_pool_free(&run.pool);
  if (status == SPARGEL_OUT_OF_MEMORY)
    release_workspace(factor->shared);
  return status;
}
