/* What a spargel_factor tells of itself and of its matrix. */
#include "core/sized.h"
#include "direct/factor.h"
#include "direct/ldu/export.h"

const char *spargel_factor_kind_name(spargel_factor_kind kind) {
  static const char *const names[] = {[SPARGEL_FACTOR_AUTO] = "auto",
                                      [SPARGEL_FACTOR_CHOLESKY] = "cholesky",
                                      [SPARGEL_FACTOR_LDL] = "ldl",
                                      [SPARGEL_FACTOR_LU] = "lu",
                                      [SPARGEL_FACTOR_QR] = "qr"};
  return (size_t)kind < sizeof names / sizeof *names ? names[kind] : NULL;
}

const char *spargel_pivoting_name(spargel_pivoting pivoting) {
  static const char *const names[] = {[SPARGEL_PIVOTING_AUTO] = "auto",
                                      [SPARGEL_PIVOTING_DIAGONAL] = "diagonal",
                                      [SPARGEL_PIVOTING_MATCHING] = "matching",
                                      [SPARGEL_PIVOTING_THRESHOLD] = "threshold",
                                      [SPARGEL_PIVOTING_STRICT] = "strict"};
  return (size_t)pivoting < sizeof names / sizeof *names ? names[pivoting] : NULL;
}

static spargel_status check_item(const spargel_factor *factor, int64_t item) {
  SPG_REQUIRE(item >= 0 && item < factor->items,
              "item is %" PRId64 ", but must be from 0 to %" PRId64, item, factor->items - 1);
  return SPARGEL_OK;
}

/* ---- The description ---- */

spargel_factor_kind spg_kind_of(const spargel_factor *factor, int64_t item) {
  const spg_factor_part *part = spg_part_of(factor, item);
  const spg_ldu_solver *s = &part->ldu;
  spargel_factor_kind asked = factor->settings.options.kind;
  int64_t own = item - part->first_item;
  if (part->qr || asked != SPARGEL_FACTOR_AUTO)
    return part->qr ? SPARGEL_FACTOR_QR : asked;
  if (s->F->layout.symmetry == SPG_LDU_UNSYMMETRIC)
    return SPARGEL_FACTOR_LU;
  bool is_definite = s->has_factors ? spg_is_definite(s, own) && s->health[own] != SPG_SINGULAR
                                    : s->may_be_definite;
  return is_definite ? SPARGEL_FACTOR_CHOLESKY : SPARGEL_FACTOR_LDL;
}

static void describe_ldu(const spg_ldu_solver *s, int64_t item, spargel_factor_info *info) {
  const spg_ldu *F = s->F;
  const spg_pivot_order *order = spg_order_in_use(s);
  int64_t sides = spg_side_count(F->layout.symmetry);
  int64_t lower = order == &s->analysed ? order->fill.entries : F->work.entries;
  info->ordering = s->analysed.fill.ordering;
  info->pivoting = order->pivoting;
  info->factor_type = F->layout.type;
  info->factor_backend = F->device->info.backend;
  info->delayed_pivots = order->delayed;
  info->pivot_pairs = F->work.pairs;
  info->escalations = s->escalations;
  info->fronts = F->layout.front_count;
  info->entries = sides * lower - (sides - 1) * F->layout.order;
  info->stored_entries = F->layout.factor_size;
  info->flops = F->work.flops;
  if (!s->has_factors) {
    int64_t others = s->settings->claimed_bytes - s->claimed_bytes;
    info->peak_bytes = spg_max(info->peak_bytes, others + spg_solver_bytes(s, F));
    return;
  }
  spg_ldu_report report = spg_report_of(F, item);
  info->singular = s->health[item] == SPG_SINGULAR;
  info->rank = info->singular ? -1 : F->layout.order;
  info->perturbed_pivots = report.perturbed;
  info->growth = report.growth;
}

/* QR's rank overrules an estimate of the condition, but cannot exceed the structural rank. */
static void describe_qr(const spargel_factor *factor, const spg_factor_part *part,
                        spargel_factor_info *info) {
  spargel_qr_info qr = {.size = sizeof qr};
  spargel_qr_describe(part->qr, &qr);
  info->rank = qr.rank;
  if (!factor->is_by_qr) {
    info->escalations = factor->prefers_qr ? 0 : part->ldu.escalations + 1;
    if (part->ldu.is_chosen)
      info->rank = spg_min(qr.rank, part->ldu.matching.structural_rank);
  }
  info->singular = factor->rows == factor->cols && info->rank >= 0 && info->rank < factor->cols;
  info->ordering = qr.ordering;
  info->factor_type = qr.factor_type;
  info->factor_backend = qr.factor_backend;
  info->fronts = qr.fronts;
  info->entries = qr.r_entries;
  info->stored_entries = qr.r_entries + qr.q_entries;
  info->flops = qr.flops;
}

spargel_factor_info spg_describe_item(const spargel_factor *factor, int64_t item) {
  const spg_factor_part *part = spg_part_of(factor, item);
  if (!part->qr && !part->ldu.F)
    return factor->predicted;
  spargel_factor_info info = {.size = sizeof info,
                              .rows = factor->rows,
                              .cols = factor->cols,
                              .batch = factor->items,
                              .kind = spg_kind_of(factor, item),
                              .rank = -1,
                              .peak_bytes = factor->settings.peak_bytes};
  if (part->qr)
    describe_qr(factor, part, &info);
  else
    describe_ldu(&part->ldu, item - part->first_item, &info);
  return info;
}

spargel_status spargel_factor_describe(const spargel_factor *factor, int64_t item,
                                       spargel_factor_info *info) {
  SPG_NOT_NULL(factor);
  SPG_NOT_NULL(info);
  SPG_TRY(check_item(factor, item));
  spargel_factor_info ours = spg_describe_item(factor, item);
  return spg_sized_write("info", info, &ours, sizeof ours);
}

/* ---- What comes from the pivots ---- */

typedef enum { INERTIA, DETERMINANT, FACTORS } purpose;

static bool suffices(const spg_ldu_solver *s, int64_t item, purpose wanted) {
  if (wanted != FACTORS && s->items == 1 && s->health[0] == SPG_SINGULAR)
    return true;
  return spg_trusts_pivots(s, item, wanted != INERTIA);
}

/* The whole batch escalates where that spares most of its items from going apart one by one. */
static bool most_fall_short(const spg_ldu_solver *s, purpose wanted) {
  int64_t count = 0;
  for (int64_t item = 0; item < s->items; item++)
    count += !suffices(s, item, wanted);
  return !suffices(s, 0, wanted) && 2 * count > s->items;
}

static spargel_status escalate_for(spg_ldu_solver *s, int64_t item, purpose wanted) {
  SPG_TRY(spg_settle_ldu(s));
  while (!suffices(s, item, wanted) && most_fall_short(s, wanted) && spg_can_escalate(s))
    SPG_TRY(spg_escalate_ldu(s));
  return SPARGEL_OK;
}

static bool has_hermitian_factors(const spargel_factor *factor, int64_t item) {
  const spg_ldu *F = spg_part_of(factor, item)->ldu.F;
  return F && F->layout.symmetry == SPG_LDU_HERMITIAN;
}

static spargel_status require_hermitian(const spargel_factor *factor, int64_t item) {
  if (has_hermitian_factors(factor, item))
    return SPARGEL_OK;
  return spg_blame_item(
      factor, item,
      SPG_FAIL(SPARGEL_INVALID_ARGUMENT,
               "only a Hermitian or real symmetric matrix has an inertia, and A is not one"));
}

/* A Hermitian item may have factors of another kind, which were chosen for earlier values or for
 * the rest of its batch. */
static spargel_status seek_hermitian_factors(spargel_factor *factor, int64_t item) {
  spg_ldu_solver *s = &spg_part_of(factor, item)->ldu;
  bool is_stale = false;
  if (!has_hermitian_factors(factor, item) && !s->is_chosen)
    SPG_TRY(spg_test_hermitian(s, &is_stale));
  if (is_stale)
    SPG_TRY(spg_factorize_ldu(s));
  if (!has_hermitian_factors(factor, item) && s->items > 1)
    SPG_TRY(spg_set_apart(factor, item));
  return require_hermitian(factor, item);
}

/* Gives the solver whose pivots are the best to be had for an item, and the item's number in it. */
static spargel_status find_pivots(spargel_factor *factor, int64_t *item, purpose wanted,
                                  spg_ldu_solver **solver) {
  static const char *const names[] = {"the inertia", "the determinant", "L, D and U"};
  SPG_TRY(spg_require_factors(factor));
  SPG_TRY(check_item(factor, *item));
  SPG_REQUIRE(!factor->is_by_qr,
              "a QR factorization does not give %s: A must be square, and the kind another",
              names[wanted]);
  spg_ldu_solver *shared = &factor->shared->ldu;
  if (wanted == INERTIA)
    SPG_TRY(seek_hermitian_factors(factor, *item));
  if (!shared->has_factors) /* QR has stood in for them */
    SPG_TRY(spg_factorize_ldu(shared));
  if (!factor->apart[*item]) {
    SPG_TRY(escalate_for(shared, *item, wanted));
    if (factor->items > 1 &&
        (!suffices(shared, *item, wanted) || (wanted == INERTIA && shared->ignores_symmetry)))
      SPG_TRY(spg_set_apart(factor, *item));
  }
  spg_factor_part *part = spg_part_of(factor, *item);
  *item -= part->first_item;
  *solver = &part->ldu;
  return escalate_for(*solver, *item, wanted);
}

/* The last rung may not have fitted. Otherwise its pivots are as good as any. */
static spargel_status check_pivots(const spg_ldu_solver *s, int64_t item, purpose wanted) {
  if (suffices(s, item, wanted) || !s->lacked_room)
    return SPARGEL_OK;
  return SPG_FAIL(SPARGEL_OUT_OF_MEMORY,
                  "out of memory: the pivots are too inaccurate, and stronger factors do not fit");
}

spargel_status spargel_factor_inertia(spargel_factor *factor, int64_t item, int64_t *positive,
                                      int64_t *negative, int64_t *zero) {
  SPG_NOT_NULL(factor);
  SPG_NOT_NULL(positive);
  SPG_NOT_NULL(negative);
  SPG_NOT_NULL(zero);
  SPG_REQUIRE(factor->settings.options.kind != SPARGEL_FACTOR_LU,
              "an LU factorization does not give the inertia: a Hermitian A needs another kind");
  spg_ldu_solver *s;
  int64_t counts[3];
  int64_t own = item;
  SPG_TRY(find_pivots(factor, &own, INERTIA, &s));
  SPG_TRY(require_hermitian(factor, item));
  SPG_TRY(spg_count_eigenvalues(s, own, counts));
  *positive = counts[0];
  *negative = counts[1];
  *zero = counts[2];
  return SPARGEL_OK;
}

spargel_status spargel_factor_determinant(spargel_factor *factor, int64_t item,
                                          spargel_determinant *determinant) {
  SPG_NOT_NULL(determinant);
  SPG_TRY(spg_sized_check("determinant", determinant));
  spg_ldu_solver *s;
  spargel_determinant ours;
  SPG_TRY(find_pivots(factor, &item, DETERMINANT, &s));
  SPG_TRY(check_pivots(s, item, DETERMINANT));
  SPG_TRY(spg_multiply_pivots(s, item, &ours));
  return spg_sized_write("determinant", determinant, &ours, sizeof ours);
}

spargel_status spargel_factor_export(spargel_factor *factor, int64_t item, int64_t *rows,
                                     int64_t *columns, spargel_matrix **L, spargel_matrix **D,
                                     spargel_matrix **U) {
  spg_ldu_solver *s;
  SPG_TRY(find_pivots(factor, &item, FACTORS, &s));
  SPG_TRY(check_pivots(s, item, FACTORS));
  const spg_ldu *F = s->F;
  int64_t size = F->layout.factor_size, order = F->layout.order;
  spg_ldu_source source = {&F->layout,
                           &spg_order_in_use(s)->supernodes,
                           &F->scaling,
                           spg_array_slice(F->factors.panels, item * size, size),
                           spg_array_slice(F->factors.pivots, item * order, order),
                           F->device};
  if (L || D || U)
    SPG_TRY(spg_export_ldu(factor->context, &source, F->type, L, D, U));
  for (int64_t k = 0; k < order; k++) {
    if (rows)
      rows[k] = F->orders[0][k];
    if (columns)
      columns[k] = F->orders[1][k];
  }
  return SPARGEL_OK;
}
