#include "operator/system.h"

#include "core/plan.h"
#include "matrix/inspect.h"
#include "operator/kinds.h"

const spargel_matrix *spg_inner_csr(const spg_linear_system *system) {
  const spargel_matrix *inner = system->precisions.inner_A;
  return inner == system->A.source ? system->A.csr : inner;
}

spargel_status spg_check_finite_matrix(const spg_linear_system *system) {
  spargel_context *context = system->arena.context;
  const spargel_matrix *A = system->A.csr;
  int64_t entry, column;
  spg_summary row;
  SPG_TRY(spg_find_not_finite(context, A->values, &entry));
  if (entry < 0)
    return SPARGEL_OK;
  SPG_TRY(spg_summarize(context, ex_segment(A->offsets, ex_const(entry + A->base)), 1, &row));
  SPG_TRY(spg_download_index(context, A->column_indices, entry, &column));
  return SPG_FAIL(SPARGEL_NOT_FINITE,
                  "A has a NaN or an infinity in row %" PRId64 ", column %" PRId64
                  " (counting from 0)",
                  row.min, column - A->base);
}

spargel_status spg_judge_symmetry(spg_linear_system *system) {
  if (!system->symmetry_put_off)
    return SPARGEL_OK;
  system->symmetry_put_off = false;
  return spg_nearly_hermitian_in_pieces(system->arena.context, &system->A, &system->hermitian);
}

/* Sums the high bits of each value times an odd number that depends on its position. */
static spargel_status take_fingerprint(const spg_linear_system *system, int64_t *fingerprint) {
  *fingerprint = 0;
  if (!system->lasting || !system->A.source)
    return SPARGEL_OK;
  spg_array values = system->A.source->values;
  spg_expr multiplier = ex_times(ex_plus(ex_times(ex_index(), 2), 1), INT64_C(0x2545f4914f6cdd1d));
  for (int part = 0; part < (spg_is_complex(values.type) ? 2 : 1); part++) {
    spg_expr bits = spg_expr_lookup(part ? SPG_EX_IMAG : SPG_EX_REAL, values, ex_index());
    spg_expr mixed = ex_mul(ex_add(bits, ex_shr(bits, 32)), multiplier);
    spg_summary sums;
    SPG_TRY(spg_summarize(system->arena.context, ex_shr(mixed, 36 + part), values.count, &sums));
    *fingerprint += sums.sum;
  }
  return SPARGEL_OK;
}

spargel_status spg_test_for_change(const spg_linear_system *system, bool *has_changed) {
  int64_t now;
  SPG_TRY(take_fingerprint(system, &now));
  *has_changed = now != system->fingerprint;
  return SPARGEL_OK;
}

static bool is_declared_hermitian(const spargel_operator *callback) {
  return callback->symmetry &
         (SPARGEL_HERMITIAN | (spg_is_complex(callback->type) ? 0 : SPARGEL_SYMMETRIC));
}

spargel_status spg_open_system(spg_linear_system *system, const spargel_matrix *A,
                               const spargel_solve_options *options, bool least_squares) {
  spargel_context *context = system->arena.context;
  system->least_squares = least_squares;
  system->hermitian = !A && is_declared_hermitian(&system->callback);
  system->callers_plan = options->plan ? spg_plan_retain(options->plan) : NULL;
  system->residual = (spg_residual){.precisions = &system->precisions,
                                    .rows = system->rows,
                                    .cols = system->cols,
                                    .damping = options->damping};
  if (A)
    SPG_TRY(spg_open_sorted(context, A, system->type, system->lasting, &system->A));
  int uses = (system->lasting ? SPG_LASTING : 0) |
             (A && A->format == SPARGEL_CSR && !least_squares ? SPG_ONLY_RESIDUALS : 0);
  SPG_TRY(spg_open_precisions(context, &system->A, system->type, system->rows + system->cols,
                              options, uses, &system->precisions));
  spargel_status status = A ? spg_survey_rows(system) : SPARGEL_OK;
  system->finite = status == SPARGEL_OK;
  return status == SPARGEL_NOT_FINITE && !system->lasting ? SPARGEL_OK : status;
}

static spargel_status make_callback_operator(const spg_linear_system *system, spg_operator **op) {
  return spg_callback_operator(system->arena.context, &system->callback, "the operator", op);
}

/* The residual has plans of its own, in place, so that a packed plan that is out of date cannot
 * make a wrong answer pass. */
static spargel_status make_outer_operator(const spg_linear_system *system, spg_operator **op) {
  const spg_precisions *precisions = &system->precisions;
  spg_matrix_source source = {.A = precisions->outer_A,
                              .type = spg_double_type(system->type),
                              .adjoint = system->least_squares};
  if (!source.A)
    return make_callback_operator(system, op);
  return spg_has_feature(precisions->outer.context, SPARGEL_FEATURE_DOUBLE)
             ? spg_matrix_operator(precisions->outer.context, &source, op)
             : spg_emulated_operator(precisions->outer.context, source.A, source.type, op);
}

/* The caller's plan and the residual's are plans of A itself, so they cannot serve for a scaled
 * copy. The residual's are for double precision. */
spargel_status spg_make_inner_operator(const spg_linear_system *system, spg_operator **op) {
  const spg_precisions *precisions = &system->precisions;
  bool is_original = precisions->inner_A == system->A.source;
  spg_matrix_source source = {
      .A = precisions->inner_A,
      .type = precisions->inner_type,
      .adjoint = system->least_squares,
      .csr = spg_inner_csr(system),
      .plan = is_original ? system->callers_plan : NULL,
      .like = is_original && spg_is_double(precisions->inner_type) ? system->residual.A : NULL};
  return source.A ? spg_matrix_operator(system->arena.context, &source, op)
                  : make_callback_operator(system, op);
}

spargel_status spg_complete_system(spg_linear_system *system) {
  SPG_TRY(make_outer_operator(system, &system->residual.A));
  SPG_TRY(spg_allocate_residual(&system->residual, &system->arena, &system->precisions.outer,
                                system->type, system->least_squares));
  SPG_TRY(take_fingerprint(system, &system->fingerprint));
  return system->finite ? spg_survey(system) : SPARGEL_OK;
}

spargel_status spg_update_system(spg_linear_system *system) {
  if (system->A.csr) {
    SPG_TRY(spg_update_sorted(&system->A));
    SPG_TRY(spg_survey_rows(system));
    SPG_TRY(spg_update_precisions(&system->precisions, &system->A));
  }
  SPG_TRY(spg_operator_update(system->residual.A, NULL));
  SPG_TRY(spg_survey(system));
  SPG_TRY(take_fingerprint(system, &system->fingerprint));
  return system->callers_plan ? spargel_plan_update_values(system->callers_plan) : SPARGEL_OK;
}

void spg_close_system(spg_linear_system *system) {
  spargel_plan_destroy(system->callers_plan);
  spg_operator_destroy(system->residual.A);
  spg_arena_free(&system->arena);
  spg_close_precisions(&system->precisions);
  spg_close_sorted(&system->A);
}
