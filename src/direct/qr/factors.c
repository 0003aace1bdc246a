/* One attempt at a factorization: its scaling, its analysis, and whether it fits. */
#include "direct/qr/factors.h"

#include <string.h>

#include "direct/qr/split.h"
#include "direct/refine.h"

static void count_bytes(spg_factors *F) {
  const spg_schedule *schedule = &F->schedule;
  const spg_stage_start *end = &F->analysis.starts[F->analysis.stage_count];
  int64_t values = spg_largest_workspace(schedule, 0) + spg_largest_workspace(schedule, 1);
  for (int32_t stage = 0; stage < F->analysis.stage_count; stage++)
    values += schedule->sizes[stage].factors;
  values += (int64_t)F->analysis.dense_rows * F->B.by_row.rows +
            F->update.column_count * ((int64_t)F->B.by_row.rows + F->B.by_row.cols);
  int64_t indices = 2 * end->column + schedule->sizes[F->analysis.stage_count].first_slot;
  double bytes =
      (double)values * (double)spargel_type_size(F->settings->precisions.inner_type) +
      (double)(indices * sizeof(int32_t) + end->front * sizeof(spg_front) +
               end->strip * sizeof(spg_strip) +
               spg_bytes_beside_factors(&F->settings->precisions, spg_entry_count(&F->B.by_row),
                                        (int64_t)F->B.by_row.rows + F->B.by_row.cols));
  F->peak_bytes = bytes < 0x1p62 ? (int64_t)bytes : INT64_C(1) << 62;
}

spargel_status spg_check_fit(spg_factors *F) {
  count_bytes(F);
  int64_t largest = 0;
  for (const spg_stage_size *size = F->schedule.sizes;
       size < F->schedule.sizes + F->analysis.stage_count; size++)
    largest = spg_max(largest, spg_max(size->workspace, size->factors));
  double bytes = (double)largest * (double)spargel_type_size(F->settings->precisions.inner_type);
  return spg_check_budget(spg_budget_of(F), "QR", F->peak_bytes, bytes);
}

spg_qr_settings spg_settings_beside(const spg_factors *F) {
  spg_qr_settings settings = *F->settings->in_double;
  if (settings.precisions.device == spg_device_of(F))
    settings.memory_limit = spg_max(spg_budget_bytes(spg_budget_of(F)) - F->peak_bytes, 1);
  return settings;
}

/* The factors' peak allows for one column. Others take what the limit leaves. */
int64_t spg_columns_at_a_time(const spg_factors *F) {
  enum { MOST_ELEMENTS = 1 << 24, VECTORS = 4 };
  int64_t lines = spg_max((int64_t)F->B.by_row.rows + F->B.by_row.cols, 1);
  int64_t bytes = (VECTORS * lines + 2 * F->schedule.widest) *
                  (int64_t)spargel_type_size(spg_double_type(F->settings->type));
  int64_t fitting = 1 + (spg_budget_bytes(spg_budget_of(F)) - F->peak_bytes) / bytes;
  return spg_max(spg_min(SPG_MOST_COLUMNS, spg_min(MOST_ELEMENTS / lines, fitting)), 1);
}

static void drop_analysis(spg_factors *F) {
  spg_close_schedule(&F->schedule);
  spg_pool_free(&F->analysis.pool);
  F->analysis = (spg_analysis){0};
  F->analysed = false;
}

static void predict(spg_factors *F) {
  spg_predict_schedule(&F->schedule);
  count_bytes(F);
  F->predicted = true;
}

static spargel_status analyse(spg_factors *F, const spg_analysis_options *options) {
  drop_analysis(F);
  SPG_TRY(spg_analyse_columns(&F->B, &F->scaling, options, &F->analysis));
  F->schedule = (spg_schedule){.analysis = &F->analysis,
                               .threads = spg_device_of(F)->threads,
                               .keep_q = !(F->settings->flags & SPARGEL_QR_DISCARD_Q)};
  SPG_TRY(spg_open_schedule(&F->schedule));
  predict(F);
  F->rank_bound = spg_min(F->schedule.rank + F->analysis.dense_rows, F->B.by_row.cols);
  F->analysed = true;
  return SPARGEL_OK;
}

spargel_status spg_prepare_factors(spg_factors *F) {
  SPG_NEW(&F->pool, F->scaling.rows, F->B.by_row.rows);
  SPG_NEW(&F->pool, F->scaling.columns, F->B.by_row.cols);
  SPG_NEW(&F->pool, F->r_slots, F->B.by_row.cols);
  SPG_NEW(&F->pool, F->null_sizes, F->B.by_row.cols);
  SPG_NEW(&F->pool, F->deferred, F->B.by_row.cols);
  F->options.deferred = F->deferred;
  F->options.may_dissect = F->options.ordering == SPARGEL_ORDERING_AUTO;
  return SPARGEL_OK;
}

spargel_status spg_open_factors(spg_factors *F) {
  SPG_TRY(spg_prepare_factors(F));
  F->options.tolerance = spg_first_tolerance(F);
  SPG_TRY(spg_choose_scaling(&F->B, spg_first_scaling(F), &F->scaling));
  return analyse(F, &F->options);
}

void spg_drop_factors(spg_factors *F) {
  for (int adjoint = 0; adjoint < 2; adjoint++) {
    spg_free_substitution(&F->triangles[adjoint]);
    F->triangles[adjoint] = (spg_substitution){0};
  }
  spg_close_scaled_copy(&F->copy);
  spg_free_stages(&F->stored);
  spg_close_update(&F->update);
  F->factorized = F->rows_scaled = F->has_null_test = false;
}

void spg_close_factors(spg_factors *F) {
  spg_drop_factors(F);
  drop_analysis(F);
  spg_pool_free(&F->pool);
  *F = (spg_factors){0};
}

/* The present order serves again, unless a deferred singleton frees rows that it did not see. */
static spargel_status defer(spg_factors *F, spg_pool *scratch, const int32_t *columns,
                            int32_t count) {
  int32_t cols = F->B.by_row.cols, *order, kept = 0;
  bool *is_listed, frees_rows = false;
  SPG_NEW(scratch, is_listed, cols);
  SPG_NEW(scratch, order, cols);
  memcpy(order, F->analysis.column_order, (size_t)cols * sizeof *order);
  for (int32_t k = 0; k < count; k++)
    is_listed[columns[k]] = true;
  for (int32_t k = 0; k < F->analysis.singletons; k++)
    frees_rows |= is_listed[order[k]];
  for (int32_t k = 0; k < F->options.deferred_count; k++)
    if (!is_listed[F->deferred[k]])
      F->deferred[kept++] = F->deferred[k];
  while (count > 0)
    F->deferred[kept++] = columns[--count];
  F->options.deferred_count = kept;

  spg_analysis_options options = F->options;
  spargel_ordering ordering = F->analysis.ordering;
  if (!frees_rows) {
    options.ordering = SPARGEL_ORDERING_GIVEN;
    options.given = order;
  }
  spg_drop_factors(F);
  SPG_TRY(analyse(F, &options));
  if (F->analysis.ordering == SPARGEL_ORDERING_GIVEN)
    F->analysis.ordering = ordering;
  return SPARGEL_OK;
}

spargel_status spg_defer_columns(spg_factors *F, const int32_t *columns, int32_t count) {
  spg_pool scratch = {0};
  spargel_status status = defer(F, &scratch, columns, count);
  spg_pool_free(&scratch);
  return status;
}

void spg_forget_deferred(spg_factors *F) {
  if (F->options.deferred_count == 0)
    return;
  F->options.deferred_count = 0;
  spg_drop_factors(F);
  drop_analysis(F);
}

void spg_set_splitting(spg_factors *F, spg_splitting splitting) {
  if (F->options.splitting == splitting)
    return;
  F->options.splitting = splitting;
  spg_drop_factors(F);
  drop_analysis(F);
}

static spargel_status copy_values(spg_factors *F) {
  const spg_analysis *analysis = &F->analysis;
  spg_scaled_source source = {&F->B, &F->scaling, &analysis->permuted, analysis->row_order,
                              analysis->column_order};
  spg_pool scratch = {0};
  double *scaled;
  spargel_status status = spg_open_scaled_copy(F->settings->precisions.outer.context, &source,
                                               &scratch, &scaled, &F->copy);
  if (status == SPARGEL_OK && analysis->singletons > 0)
    status = spg_plan_singletons(F, &scratch, scaled);
  spargel_status waited = spargel_synchronize(spg_device_of(F));
  spg_pool_free(&scratch);
  return status == SPARGEL_OK ? waited : status;
}

spargel_status spg_factorize_fronts(spg_factors *F, spg_scaling_kind kind, double tolerance) {
  spg_drop_factors(F);
  F->options.tolerance = tolerance;
  SPG_TRY(spg_choose_scaling(&F->B, kind, &F->scaling));
  if (!F->analysed || !spg_singletons_hold(&F->B, &F->scaling, F->options.tolerance, &F->analysis))
    SPG_TRY(analyse(F, &F->options));
  if (!F->predicted)
    predict(F);
  SPG_TRY(spg_check_fit(F));
  SPG_TRY(copy_values(F));
  F->predicted = false;
  SPG_TRY(spg_factorize_stages(F));
  F->predicted = F->schedule.rank == F->rank_bound && F->analysis.dense_rows == 0;
  spg_find_r_slots(&F->schedule, F->r_slots);
  F->rows_scaled = kind == SPG_SCALE_BOTH;
  return SPARGEL_OK;
}

spargel_status spg_attempt(spg_factors *F, spg_scaling_kind kind, double tolerance) {
  SPG_TRY(spg_factorize_fronts(F, kind, tolerance));
  return F->analysis.dense_rows > 0 ? spg_add_dense_rows(F, kind) : SPARGEL_OK;
}
