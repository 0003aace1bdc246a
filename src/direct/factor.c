#include "direct/factor.h"

#include <stdlib.h>

#include "backend/pass.h"
#include "core/sized.h"
#include "direct/arguments.h"
#include "direct/host_copy.h"
#include "direct/supervised.h"
#include "matrix/batch.h"
#include "multiply/arithmetic.h"
#include "symbolic/tree.h"

spargel_status spg_blame_item(const spargel_factor *factor, int64_t item, spargel_status status) {
  if (status == SPARGEL_OK || status == SPARGEL_CANCELLED || factor->items == 1)
    return status;
  return SPG_FAIL(status, "in item %" PRId64 " of the batch, %s", item, spargel_last_error());
}

/* The shared pivots come from the first item, so a fault of the values is that item's. */
static spargel_status blame_first(const spargel_factor *factor, spargel_status status) {
  return status == SPARGEL_OUT_OF_MEMORY ? status : spg_blame_item(factor, 0, status);
}

/* ---- Parts ---- */

static void claim_for_qr(spargel_factor *factor, spg_factor_part *part, int64_t bytes) {
  spg_direct_settings *settings = &factor->settings;
  settings->claimed_bytes += bytes - part->qr_bytes;
  settings->peak_bytes = spg_max(settings->peak_bytes, settings->claimed_bytes);
  part->qr_bytes = bytes;
}

static void drop_qr(spargel_factor *factor, spg_factor_part *part) {
  spargel_qr_destroy(part->qr);
  part->qr = NULL;
  claim_for_qr(factor, part, 0);
  part->is_exhausted = part->lacks_room_for_qr = false;
}

static void destroy_part(spargel_factor *factor, spg_factor_part **part) {
  if (!*part)
    return;
  drop_qr(factor, *part);
  spg_close_ldu_solver(&(*part)->ldu);
  free(*part);
  *part = NULL;
}

static void destroy_apart(spargel_factor *factor) {
  for (int64_t item = 0; factor->apart && item < factor->items; item++)
    destroy_part(factor, &factor->apart[item]);
  factor->apart_count = 0;
}

static spargel_status new_part(spargel_factor *factor, int64_t first, int64_t items,
                               spg_factor_part **part) {
  *part = spg_host_alloc(1, sizeof **part);
  if (!*part)
    return SPARGEL_OUT_OF_MEMORY;
  (*part)->first_item = first;
  (*part)->ldu = (spg_ldu_solver){&factor->settings,
                                  items,
                                  {&factor->settings.precisions,
                                   spg_values_of_items(&factor->snapshot, first, items),
                                   factor->snapshot.csr}};
  return SPARGEL_OK;
}

spargel_status spg_set_apart(spargel_factor *factor, int64_t item) {
  spg_factor_part *part;
  SPG_TRY(new_part(factor, item, 1, &part));
  spargel_status status = spg_analyze_ldu(&part->ldu);
  if (status == SPARGEL_OK)
    status = spg_factorize_ldu(&part->ldu);
  if (status != SPARGEL_OK) {
    destroy_part(factor, &part);
    return spg_blame_item(factor, item, status);
  }
  part->ldu.escalations++;
  factor->apart[item] = part;
  factor->apart_count++;
  return SPARGEL_OK;
}

spargel_status spg_set_unsound_apart(spargel_factor *factor) {
  for (int64_t item = 0; factor->items > 1 && item < factor->items; item++)
    if (!factor->apart[item] && factor->shared->ldu.health[item] != SPG_SOUND)
      SPG_TRY(spg_set_apart(factor, item));
  return SPARGEL_OK;
}

/* ---- QR ---- */

static spargel_status claim_peak_of_qr(spargel_factor *factor, spg_factor_part *part) {
  spargel_qr_info info = {.size = sizeof info};
  SPG_TRY(spargel_qr_describe(part->qr, &info));
  claim_for_qr(factor, part, info.peak_bytes);
  return SPARGEL_OK;
}

/* The caller's order and precision were meant for other factors, unless it asked for QR. */
static spargel_status analyse_qr(spargel_factor *factor, spg_factor_part *part) {
  const spargel_factor_options *asked = &factor->settings.options;
  int64_t room = spg_max(spg_unclaimed_bytes(&factor->settings, factor->context), 1);
  spargel_qr_options options = {.size = sizeof options,
                                .type = asked->type,
                                .max_refinements = asked->max_refinements,
                                .memory_limit = asked->memory_limit ? room : 0};
  if (factor->is_by_qr) {
    options.ordering = asked->ordering;
    options.permutation = asked->permutation;
    options.flags = asked->flags;
  }
  spargel_matrix *A;
  SPG_TRY(spg_matrix_alias(factor->context, factor->snapshot.csr, &A));
  A->values = spg_values_of_items(&factor->snapshot, part->first_item, 1);
  spargel_status status = spargel_qr_analyze(factor->context, A, &options, &part->qr);
  spargel_matrix_destroy(A);
  return status;
}

static spargel_status factorize_qr(spargel_factor *factor, spg_factor_part *part) {
  SPG_TRY(spargel_qr_factorize(part->qr));
  return claim_peak_of_qr(factor, part);
}

static bool is_limited(const spargel_factor *factor, const spargel_qr *qr) {
  spargel_qr_info info = {.size = sizeof info};
  spargel_qr_describe(qr, &info);
  return factor->settings.options.memory_limit > 0 ||
         info.peak_bytes > spg_unclaimed_bytes(&factor->settings, factor->context);
}

/* A limit that refuses QR is remembered, but an allocation that merely failed is an error. */
spargel_status spg_escalate_to_qr(spargel_factor *factor, spg_factor_part *part) {
  SPG_TRY(analyse_qr(factor, part));
  spargel_status status = factorize_qr(factor, part);
  if (status == SPARGEL_OK)
    return SPARGEL_OK;
  part->lacks_room_for_qr = status == SPARGEL_OUT_OF_MEMORY && is_limited(factor, part->qr);
  spargel_qr_destroy(part->qr);
  part->qr = NULL;
  return part->lacks_room_for_qr ? SPARGEL_OK : status;
}

static spargel_status analyse_each_by_qr(spargel_factor *factor) {
  factor->apart_count = factor->items;
  for (int64_t item = 0; item < factor->items; item++) {
    SPG_TRY(new_part(factor, item, 1, &factor->apart[item]));
    SPG_TRY(spg_blame_item(factor, item, analyse_qr(factor, factor->apart[item])));
    SPG_TRY(claim_peak_of_qr(factor, factor->apart[item]));
  }
  return SPARGEL_OK;
}

static int64_t count_mirrored(const spg_host_matrix *A) {
  const spg_pattern *rows = &A->by_row, *columns = &A->by_column;
  int64_t count = 0;
  for (int32_t i = 0; i < rows->rows; i++)
    for (int32_t k = rows->offsets[i], l = columns->offsets[i]; k < rows->offsets[i + 1]; k++) {
      while (l < columns->offsets[i + 1] && columns->columns[l] < rows->columns[k])
        l++;
      count += l < columns->offsets[i + 1] && columns->columns[l] == rows->columns[k] &&
               rows->columns[k] != i;
    }
  return count;
}

/* LU fills as A + A^T does, but QR takes the triangular parts of A as they stand. Its analysis is
 * worth trying only if LU is dear and few entries have a mirror image. */
static spargel_status consider_qr(spargel_factor *factor) {
  enum { DEAR_FLOPS = 1 << 30, LEAST_GAIN = 30, FEW = 10 };
  const spg_host_matrix *A = &factor->settings.A;
  spg_factor_part *part = factor->shared;
  const spg_ldu *F = part->ldu.F;
  if (factor->items > 1 || factor->settings.options.kind != SPARGEL_FACTOR_AUTO ||
      F->layout.symmetry != SPG_LDU_UNSYMMETRIC || F->work.flops < DEAR_FLOPS ||
      FEW * count_mirrored(A) > spg_entry_count(&A->by_row))
    return SPARGEL_OK;
  spargel_qr_info info = {.size = sizeof info};
  SPG_TRY(analyse_qr(factor, part));
  SPG_TRY(spargel_qr_describe(part->qr, &info));
  factor->prefers_qr = LEAST_GAIN * info.flops < F->work.flops;
  if (factor->prefers_qr)
    claim_for_qr(factor, part, info.peak_bytes);
  else
    drop_qr(factor, part);
  return SPARGEL_OK;
}

static spargel_status factorize_preferred_qr(spargel_factor *factor) {
  spg_factor_part *part = factor->shared;
  if (part->ldu.F && part->ldu.F->is_open)
    spg_release_ldu(&part->ldu);
  if (!part->qr)
    SPG_TRY(analyse_qr(factor, part));
  part->is_exhausted = true;
  return factorize_qr(factor, part);
}

/* ---- The analysis ---- */

static spargel_status read_options(const spargel_matrix *A, spargel_factor_options *options) {
  SPG_TRY(spg_check_flags("options", options->flags, SPARGEL_MIXED_PRECISION));
  SPG_REQUIRE(spargel_factor_kind_name(options->kind),
              "options->kind is %d, which names no factorization", (int)options->kind);
  SPG_REQUIRE(spargel_pivoting_name(options->pivoting),
              "options->pivoting is %d, which names no way of pivoting", (int)options->pivoting);
  SPG_TRY(spg_read_ordering(options->permutation, &options->ordering));
  SPG_REQUIRE(options->memory_limit >= 0, "options->memory_limit is negative");
  SPG_TRY(spg_choose_solve_type("options->type", A->values.type, &options->type));
  SPG_REQUIRE(A->rows == A->cols || options->kind == SPARGEL_FACTOR_AUTO ||
                  options->kind == SPARGEL_FACTOR_QR,
              "A is %" PRId64 " x %" PRId64
              ", but every factorization except QR needs a square matrix",
              A->rows, A->cols);
  SPG_REQUIRE(!spg_has_patterns(A) || A->batch == 1,
              "A is a batch whose items have their own patterns, but a factorization needs them to "
              "share one: give offset_stride and index_stride as 0");
  SPG_TRY(spg_check_count("rows", A->rows));
  SPG_TRY(spg_check_count("columns", A->cols));
  SPG_TRY(spg_check_count("items", A->batch));
  return spg_check_count("rows", A->batch * A->rows);
}

static spargel_status analyse_shared(spargel_factor *factor) {
  spg_direct_settings *settings = &factor->settings;
  spargel_factor_options *options = &settings->options;
  if (options->ordering == SPARGEL_ORDERING_COLAMD)
    options->ordering = SPARGEL_ORDERING_AMD;
  if (spg_is_prescribed(options->ordering))
    SPG_TRY(spg_read_permutation(&factor->pool, options->permutation, (int32_t)factor->cols,
                                 &settings->given_order));
  SPG_TRY(spg_open_precisions(factor->context, &(spg_sorted_view){0}, options->type, 0,
                              &(spargel_solve_options){.flags = options->flags}, 0,
                              &settings->precisions));
  SPG_TRY(spg_fetch_pattern(factor->context, &factor->pool, factor->snapshot.csr, options->type,
                            &settings->A));
  SPG_TRY(new_part(factor, 0, factor->items, &factor->shared));
  SPG_TRY(blame_first(factor, spg_analyze_ldu(&factor->shared->ldu)));
  return consider_qr(factor);
}

static spargel_status analyse(spargel_factor *factor, const spargel_matrix *A) {
  spg_direct_settings *settings = &factor->settings;
  factor->apart = spg_pool_alloc(&factor->pool, factor->items, sizeof(spg_factor_part *));
  if (!factor->apart)
    return SPARGEL_OUT_OF_MEMORY;
  SPG_TRY(spg_open_snapshot(factor->context, A, settings->options.type, &factor->snapshot));
  SPG_TRY(spg_take_snapshot(&factor->snapshot));
  settings->claimed_bytes = spg_arena_bytes(&factor->snapshot.csr->arena) +
                            SPG_SCALAR_COUNT * (int64_t)sizeof(spg_complex);
  SPG_TRY(factor->is_by_qr ? analyse_each_by_qr(factor) : analyse_shared(factor));
  settings->options.permutation = NULL;
  factor->predicted = spg_describe_item(factor, 0);
  return spargel_synchronize(factor->context);
}

static spargel_status publish(spargel_factor *fresh, spargel_status status,
                              spargel_factor **factor) {
  if (status == SPARGEL_OK)
    *factor = fresh;
  else
    spargel_factor_destroy(fresh);
  return status;
}

spargel_status spg_analyze_factor(spargel_context *context, const spargel_matrix *A,
                                  const spargel_factor_options *options, bool once,
                                  spargel_factor **factor) {
  SPG_TRY(spg_check_matrix_batch(context, "A", A));
  SPG_NOT_NULL(factor);
  spargel_factor_options ours;
  SPG_TRY(spg_sized_read("options", options, &ours, sizeof ours));
  SPG_TRY(read_options(A, &ours));
  spargel_factor *fresh = spg_host_alloc(1, sizeof *fresh);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  *fresh = (spargel_factor){.context = spg_context_retain(context),
                            .references = 1,
                            .settings = {ours, A->values.type, .once = once},
                            .rows = A->rows,
                            .cols = A->cols,
                            .items = A->batch,
                            .is_by_qr = ours.kind == SPARGEL_FACTOR_QR || A->rows != A->cols};
  return publish(fresh, analyse(fresh, A), factor);
}

spargel_status spargel_factor_analyze(spargel_context *context, const spargel_matrix *A,
                                      const spargel_factor_options *options,
                                      spargel_factor **factor) {
  return spg_analyze_factor(context, A, options, false, factor);
}

/* ---- The factorization ---- */

static spargel_status factorize_snapshot(spargel_factor *factor) {
  if (factor->is_by_qr) {
    for (int64_t item = 0; item < factor->items; item++)
      SPG_TRY(spg_blame_item(factor, item, factorize_qr(factor, factor->apart[item])));
    return SPARGEL_OK;
  }
  if (factor->prefers_qr)
    return factorize_preferred_qr(factor);
  destroy_apart(factor);
  drop_qr(factor, factor->shared);
  SPG_TRY(blame_first(factor, spg_factorize_ldu(&factor->shared->ldu)));
  return spg_set_unsound_apart(factor);
}

/* A matrix that was singular is likely to be so still, which only a probe can show. */
static spargel_status refactorize_part(spargel_factor *factor, spg_factor_part *part) {
  spg_ldu_solver *s = &part->ldu;
  bool was_singular = s->items == 1 && s->health[0] == SPG_SINGULAR;
  drop_qr(factor, part);
  spg_outdate_ldu(s);
  SPG_TRY(spg_refactorize_ldu(s));
  return was_singular ? spg_settle_ldu(s) : SPARGEL_OK;
}

static spargel_status refactorize_snapshot(spargel_factor *factor) {
  SPG_TRY(blame_first(factor, refactorize_part(factor, factor->shared)));
  for (int64_t item = 0; factor->apart_count > 0 && item < factor->items; item++)
    if (factor->apart[item])
      SPG_TRY(spg_blame_item(factor, item, refactorize_part(factor, factor->apart[item])));
  return spg_set_unsound_apart(factor);
}

static spargel_status conclude(spargel_factor *factor, spargel_status status) {
  factor->has_factors = status == SPARGEL_OK;
  if (status == SPARGEL_OK || factor->is_by_qr)
    return status;
  destroy_apart(factor);
  drop_qr(factor, factor->shared);
  spg_release_ldu(&factor->shared->ldu);
  return status;
}

/* The pivots that an analysis has just chosen are kept if the values are still the same. The
 * comparison needs less memory than the factors, and is not made if those will be refused. */
static spargel_status take_values(spargel_factor *factor) {
  if (factor->is_by_qr)
    return spg_take_snapshot(&factor->snapshot);
  spg_ldu_solver *s = &factor->shared->ldu;
  bool is_same = false;
  bool compares = spg_is_only_analysed(s) && spg_check_room(s, s->F) == SPARGEL_OK;
  spargel_status status = compares ? spg_retake_snapshot(&factor->snapshot, &is_same)
                                   : spg_take_snapshot(&factor->snapshot);
  if (!is_same)
    spg_outdate_ldu(s);
  return status;
}

spargel_status spargel_factor_factorize(spargel_factor *factor) {
  SPG_NOT_NULL(factor);
  spargel_status status = take_values(factor);
  return conclude(factor, status == SPARGEL_OK ? factorize_snapshot(factor) : status);
}

spargel_status spargel_factor_refactorize(spargel_factor *factor) {
  SPG_NOT_NULL(factor);
  if (factor->is_by_qr || factor->prefers_qr || !factor->has_factors)
    return spargel_factor_factorize(factor);
  spargel_status status = spg_take_snapshot(&factor->snapshot);
  return conclude(factor, status == SPARGEL_OK ? refactorize_snapshot(factor) : status);
}

spargel_status spargel_factor_create(spargel_context *context, const spargel_matrix *A,
                                     const spargel_factor_options *options,
                                     spargel_factor **factor) {
  SPG_NOT_NULL(factor);
  spargel_factor *fresh;
  SPG_TRY(spargel_factor_analyze(context, A, options, &fresh));
  return publish(fresh, conclude(fresh, factorize_snapshot(fresh)), factor);
}

static spargel_status restore(spg_factor_part *part) {
  return part && !part->ldu.has_factors ? spg_factorize_ldu(&part->ldu) : SPARGEL_OK;
}

spargel_status spg_require_factors(spargel_factor *factor) {
  SPG_NOT_NULL(factor);
  SPG_REQUIRE(factor->has_factors, "factor has no factors: a factorization must succeed first");
  if (factor->is_by_qr || factor->prefers_qr)
    return SPARGEL_OK;
  SPG_TRY(restore(factor->shared));
  for (int64_t item = 0; factor->apart_count > 0 && item < factor->items; item++)
    SPG_TRY(restore(factor->apart[item]));
  return spg_set_unsound_apart(factor);
}

void spargel_factor_destroy(spargel_factor *factor) {
  if (!factor || !spg_release(&factor->references))
    return;
  destroy_apart(factor);
  destroy_part(factor, &factor->shared);
  spg_close_precisions(&factor->settings.precisions);
  spg_close_snapshot(&factor->snapshot);
  spg_pool_free(&factor->pool);
  spargel_context_destroy(factor->context);
  free(factor);
}
