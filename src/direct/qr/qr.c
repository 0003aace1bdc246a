/* Making, describing and destroying a spargel_qr. */
#include "direct/qr/qr.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/sized.h"
#include "direct/arguments.h"
#include "direct/host_copy.h"
#include "direct/qr/damped.h"
#include "multiply/arithmetic.h"

enum { DEFAULT_REFINEMENTS = 30 };

static spargel_status read_options(const spargel_matrix *A, spargel_qr_options *options) {
  const uint64_t known =
      SPARGEL_QR_DISCARD_Q | SPARGEL_QR_BASIC | SPARGEL_QR_NO_SCALING | SPARGEL_MIXED_PRECISION;
  SPG_TRY(spg_check_flags("options", options->flags, known));
  SPG_TRY(spg_read_ordering(options->permutation, &options->ordering));
  SPG_REQUIRE(isfinite(options->tolerance) && options->tolerance < 0.5,
              "options->tolerance is %g, but must be finite and below 0.5, or every column would "
              "be dependent",
              options->tolerance);
  SPG_REQUIRE(options->memory_limit >= 0, "options->memory_limit is negative");
  SPG_REQUIRE(isfinite(options->damping) && options->damping >= 0,
              "options->damping is %g, but must be finite and not negative", options->damping);
  SPG_TRY(spg_choose_solve_type("options->type", A->values.type, &options->type));
  SPG_TRY(spg_check_count("rows", A->rows));
  return spg_check_count("columns", A->cols);
}

static spg_host_matrix undamped_b(const spargel_qr *qr) {
  return qr->adjoint ? spg_host_adjoint(&qr->A) : qr->A;
}

static spargel_status fetch_pattern(spargel_qr *qr, spg_host_matrix *B) {
  SPG_TRY(spg_fetch_pattern(qr->context, &qr->pool, qr->sorted.csr, qr->settings.type, &qr->A));
  SPG_NEW(&qr->pool, qr->values, qr->sorted.csr->entries * qr->A.parts);
  qr->A.values = qr->values;
  spg_host_matrix top = *B = undamped_b(qr);
  if (qr->settings.damping == 0)
    return SPARGEL_OK;
  return spg_stack_diagonal(&qr->pool, &top, NULL, B, &qr->stacked_values);
}

/* Without scaling, noise does no harm. A caller who gives a tolerance has judged the rank. */
static bool looks_for_noise(const spargel_qr *qr) {
  return qr->settings.tolerance == 0 && !(qr->settings.flags & SPARGEL_QR_NO_SCALING);
}

static spargel_status fetch_values(spargel_qr *qr) {
  spg_host_matrix B = undamped_b(qr);
  SPG_TRY(spg_fetch_values(qr->context, qr->sorted.csr->values, &qr->A, qr->values));
  spg_close_restored(&qr->restored);
  if (qr->settings.damping > 0) {
    spg_fill_stacked(&B, qr->settings.damping, qr->stacked_values);
    return SPARGEL_OK;
  }
  if (!looks_for_noise(qr))
    return SPARGEL_OK;
  if (qr->adjoint)
    SPG_TRY(spg_clear_cancelled_columns(&qr->A, qr->settings.type, qr->values));
  return spg_set_aside_columns(&B, qr->settings.type, qr->values, &qr->restored);
}

static spargel_status open_settings(spargel_qr *qr, const spargel_qr_options *options) {
  const spargel_matrix *A = qr->sorted.csr;
  spg_qr_settings *settings = &qr->settings;
  *settings = (spg_qr_settings){
      .type = options->type,
      .flags = options->flags,
      .tolerance = options->tolerance,
      .damping = options->damping,
      .max_refinements = options->max_refinements ? options->max_refinements : DEFAULT_REFINEMENTS,
      .memory_limit = options->memory_limit,
      .in_double = &qr->in_double};
  int64_t length = spg_max(spg_max(A->rows, A->cols), A->entries) +
                   (options->damping > 0 ? spg_max(A->rows, A->cols) : 0);
  spargel_solve_options precisions = {.flags = options->flags & SPARGEL_MIXED_PRECISION};
  SPG_TRY(spg_open_precisions(qr->context, &(spg_sorted_view){0}, options->type, length,
                              &precisions, 0, &settings->precisions));
  qr->in_double = *settings;
  qr->in_double.precisions.device = settings->precisions.outer.context;
  qr->in_double.precisions.inner_type = spg_double_type(options->type);
  return SPARGEL_OK;
}

static spargel_status analyse(spargel_qr *qr, const spargel_matrix *A,
                              const spargel_qr_options *options) {
  SPG_TRY(spg_open_sorted(qr->context, A, options->type, true, &qr->sorted));
  SPG_TRY(spg_check_count("entries", qr->sorted.csr->entries));
  SPG_TRY(open_settings(qr, options));
  SPG_NEW(&qr->pool, qr->whole, 1);
  qr->adjoint = A->rows < A->cols && !(options->flags & SPARGEL_QR_BASIC);
  spg_factors *F = &qr->factors;
  *F = (spg_factors){&qr->settings,
                     .options = {.ordering = options->ordering, .context = qr->context}};
  SPG_TRY(fetch_pattern(qr, &F->B));
  SPG_TRY(fetch_values(qr));
  if (spg_is_prescribed(options->ordering))
    SPG_TRY(
        spg_read_permutation(&qr->pool, options->permutation, F->B.by_row.cols, &F->options.given));
  return spg_open_factors(F);
}

spargel_status spargel_qr_analyze(spargel_context *context, const spargel_matrix *A,
                                  const spargel_qr_options *options, spargel_qr **qr) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(qr);
  spargel_qr_options ours;
  SPG_TRY(spg_sized_read("options", options, &ours, sizeof ours));
  SPG_TRY(read_options(A, &ours));
  spargel_qr *fresh = spg_host_alloc(1, sizeof *fresh);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  fresh->context = spg_context_retain(context);
  spargel_status status = analyse(fresh, A, &ours);
  if (status == SPARGEL_OK)
    *qr = fresh;
  else
    spargel_qr_destroy(fresh);
  return status;
}

spargel_status spargel_qr_factorize(spargel_qr *qr) {
  SPG_NOT_NULL(qr);
  spg_close_null_space(&qr->null_space);
  spg_close_factors(&qr->whole->factors);
  spg_drop_factors(&qr->factors);
  qr->factors.settings = &qr->settings;
  spg_share_monitor(qr);
  SPG_TRY(spg_update_sorted(&qr->sorted));
  SPG_TRY(fetch_values(qr));
  spg_pool_free(&qr->faint.pool);
  qr->faint = (spg_faint_columns){0};
  if (looks_for_noise(qr))
    SPG_TRY(spg_find_faint_columns(&qr->factors.B, qr->settings.type, &qr->faint));
  return spg_factorize(&qr->factors);
}

spargel_status spargel_qr_create(spargel_context *context, const spargel_matrix *A,
                                 const spargel_qr_options *options, spargel_qr **qr) {
  SPG_NOT_NULL(qr);
  spargel_qr *fresh;
  SPG_TRY(spargel_qr_analyze(context, A, options, &fresh));
  spargel_status status = spargel_qr_factorize(fresh);
  if (status == SPARGEL_OK)
    *qr = fresh;
  else
    spargel_qr_destroy(fresh);
  return status;
}

spargel_status spg_check_factors(const spargel_qr *qr) {
  SPG_NOT_NULL(qr);
  SPG_REQUIRE(qr->factors.factorized, "qr has no factors: a factorization must succeed first");
  return SPARGEL_OK;
}

spargel_status spg_explicit_factors(const spargel_qr *qr, const spg_factors **F) {
  SPG_TRY(spg_check_factors(qr));
  spg_share_monitor(qr);
  return spg_find_whole_factors(&qr->factors, qr->whole, F);
}

spg_operand_options spg_qr_operand_options(const spargel_qr *qr, spargel_op op, int64_t rows,
                                           int64_t cols) {
  return (spg_operand_options){&qr->settings.precisions,
                               qr->settings.type,
                               rows,
                               cols,
                               spg_columns_at_a_time(&qr->factors),
                               spg_transposes(op) != spg_conjugates(op)};
}

spargel_status spargel_qr_describe(const spargel_qr *qr, spargel_qr_info *info) {
  SPG_NOT_NULL(qr);
  SPG_NOT_NULL(info);
  const spg_factors *F = &qr->factors;
  const spg_analysis *analysis = &F->analysis;
  spargel_qr_info ours = {.size = sizeof ours,
                          .rows = F->B.by_row.rows,
                          .cols = F->B.by_row.cols,
                          .adjoint = qr->adjoint,
                          .rows_scaled = F->rows_scaled,
                          .ordering = analysis->ordering,
                          .factor_type = F->settings->precisions.inner_type,
                          .singletons = analysis->singletons,
                          .fronts = F->analysed ? analysis->starts[analysis->stage_count].front : 0,
                          .r_entries = F->schedule.r_entries,
                          .q_entries = F->schedule.q_entries,
                          .flops = F->schedule.flops * F->B.parts * F->B.parts,
                          .peak_bytes = F->peak_bytes,
                          .rank = F->factorized ? F->schedule.rank : -1,
                          .tolerance = F->options.tolerance,
                          .factor_backend = spg_device_of(F)->info.backend,
                          .rank_in_doubt = F->factorized && F->rank_in_doubt,
                          .dense_rows = analysis->dense_rows};
  return spg_sized_write("info", info, &ours, sizeof ours);
}

void spargel_qr_destroy(spargel_qr *qr) {
  if (!qr)
    return;
  spg_close_null_space(&qr->null_space);
  spg_close_restored(&qr->restored);
  if (qr->whole)
    spg_close_factors(&qr->whole->factors);
  spg_close_factors(&qr->factors);
  spg_close_precisions(&qr->settings.precisions);
  spg_close_sorted(&qr->sorted);
  spg_pool_free(&qr->faint.pool);
  spg_pool_free(&qr->pool);
  spargel_context_destroy(qr->context);
  free(qr);
}
