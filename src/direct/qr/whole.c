#include "direct/qr/whole.h"

#include <math.h>

/* The dependent columns go last, and the tolerance stays below every pivot of the others. */
static spargel_status factorize(const spg_factors *F, spg_whole *whole) {
  spg_factors *W = &whole->factors;
  whole->settings = *F->settings;
  whole->settings.memory_limit = spg_max(spg_budget_bytes(spg_budget_of(F)) - F->peak_bytes, 1);
  *W = (spg_factors){&whole->settings, F->B, F->options};
  W->options.splitting = SPG_SPLIT_NEVER;
  W->options.deferred_count = 0;
  SPG_TRY(spg_prepare_factors(W));
  for (int32_t place = 0; place < F->B.by_row.cols; place++)
    if (F->r_slots[place] < 0)
      W->deferred[W->options.deferred_count++] = F->analysis.column_order[place];
  double tolerance = spg_has_full_rank(F) ? 0 : fmin(F->options.tolerance, F->smallest / 2);
  SPG_TRY(spg_attempt(W, F->rows_scaled ? SPG_SCALE_BOTH : spg_first_scaling(F), tolerance));
  W->factorized = true;
  return SPARGEL_OK;
}

spargel_status spg_find_whole_factors(const spg_factors *F, spg_whole *whole,
                                      const spg_factors **found) {
  *found = F->analysis.dense_rows > 0 ? &whole->factors : F;
  spargel_status status = (*found)->factorized ? SPARGEL_OK : factorize(F, whole);
  if (status != SPARGEL_OK)
    spg_close_factors(&whole->factors);
  return status;
}
