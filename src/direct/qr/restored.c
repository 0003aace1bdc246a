#include "direct/qr/restored.h"

#include <string.h>

/* A constant column fits b's mean, whether it is real or was centred. A square system leaves no
 * residual to judge the others by, so there they are real. */
spargel_status spg_set_aside_columns(const spg_host_matrix *B, spargel_type type, double *values,
                                     spg_restored *restored) {
  bool has_others;
  SPG_TRY(spg_clear_cancelled_constants(B, type, values, &has_others));
  if (!has_others || B->by_row.rows == B->by_row.cols)
    return SPARGEL_OK;
  int64_t count = spg_entry_count(&B->by_row) * B->parts;
  SPG_NEW(&restored->pool, restored->values, count);
  memcpy(restored->values, values, (size_t)count * sizeof *values);
  return spg_clear_cancelled_columns(B, type, values);
}

static void close_factorization(spg_restored *restored) {
  spg_close_null_space(&restored->null_space);
  spg_close_factors(&restored->factors);
  spg_pool_free(&restored->faint.pool);
  restored->faint = (spg_faint_columns){0};
}

static spargel_status factorize(const spg_factors *F, spg_restored *restored) {
  spg_factors *W = &restored->factors;
  restored->settings = spg_settings_beside(F);
  *W = (spg_factors){&restored->settings, F->B, F->options};
  W->B.values = restored->values;
  W->options.splitting = SPG_SPLIT_IF_IT_PAYS;
  W->options.deferred_count = 0;
  SPG_TRY(spg_find_faint_columns(&W->B, F->settings->type, &restored->faint));
  SPG_TRY(spg_open_factors(W));
  return spg_factorize(W);
}

spargel_status spg_factorize_restored(const spg_factors *F, spg_restored *restored) {
  spargel_status status = restored->factors.factorized ? SPARGEL_OK : factorize(F, restored);
  if (status != SPARGEL_OK)
    close_factorization(restored);
  return status;
}

void spg_close_restored(spg_restored *restored) {
  close_factorization(restored);
  spg_pool_free(&restored->pool);
  *restored = (spg_restored){0};
}
