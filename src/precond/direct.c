/* A complete factorization as a preconditioner: of A itself, or the caller's of a nearby matrix. */
#include <math.h>

#include "direct/factor.h"
#include "precond/precond.h"

typedef struct {
  spg_operator base;
  spargel_factor *factor;
  spargel_matrix *A; /* what its own factor reads; NULL for the caller's */
  /* The input and the output are each multiplied by this, so that neither leaves the range of the
   * type. */
  double multiplier;
} direct_operator;

static spargel_status check_callers(const spg_operator *M, const spargel_factor *factor) {
  SPG_TRY(spg_check_device(M->arena.context, "options->factorization", factor->context));
  SPG_REQUIRE(factor->items == 1,
              "options->factorization is of a batch, but must be of one matrix");
  SPG_REQUIRE(factor->rows == M->rows && factor->cols == M->cols,
              "options->factorization is of a %" PRId64 " x %" PRId64 " matrix, but A is %" PRId64
              " x %" PRId64,
              factor->rows, factor->cols, M->rows, M->cols);
  if (spg_is_complex(factor->settings.options.type) != spg_is_complex(M->type))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH,
                    "options->factorization is for %s, but the system is in %s",
                    spargel_type_name(factor->settings.options.type), spargel_type_name(M->type));
  return SPARGEL_OK;
}

static spargel_status analyse(spg_operator *op, const spg_precond_setup *setup) {
  direct_operator *M = (direct_operator *)op;
  spargel_factor *callers = setup->options->factorization;
  op->width = setup->width;
  M->multiplier = 1;
  if (callers) {
    SPG_TRY(check_callers(op, callers));
    spg_retain(&callers->references);
    M->factor = callers;
    op->traits.external = true;
    return SPARGEL_OK;
  }
  SPG_REQUIRE(setup->A, "%s needs a matrix, and not an operator, unless it is given", op->title);
  SPG_TRY(spg_matrix_alias(op->arena.context, setup->A, &M->A));
  spargel_factor_options options = {.size = sizeof options, .type = setup->type};
  return spargel_factor_analyze(op->arena.context, M->A, &options, &M->factor);
}

static spargel_status update(spg_operator *op, const spg_new_values *values) {
  direct_operator *M = (direct_operator *)op;
  if (M->A) {
    M->A->values = values->A->values;
    SPG_TRY(spargel_factor_refactorize(M->factor));
  }
  SPG_TRY(spg_require_factors(M->factor));
  op->cost.entries = 2 * spg_describe_item(M->factor, 0).stored_entries;
  return SPARGEL_OK;
}

static spg_vectors vectors_of(spg_multivector block) {
  spg_vectors all = {block.values, block.rows, block.columns, 1, 1, block.stride};
  return spg_some_columns(all, 0, block.columns);
}

static spargel_status rescale(const direct_operator *M, spg_multivector from, spg_multivector to) {
  for (int64_t j = 0; j < from.columns; j++)
    SPG_TRY(spg_rescale(M->base.arena.context, spg_column_of(from, j), M->multiplier,
                        spg_column_of(to, j)));
  return SPARGEL_OK;
}

/* The caller's factors may work on another context of the device, which has its own queue. */
static spargel_status apply(const spg_operator *op, const spg_application *job) {
  const direct_operator *M = (const direct_operator *)op;
  bool is_scaled = M->multiplier != 1, is_foreign = M->factor->context != op->arena.context;
  spg_vectors b = vectors_of(is_scaled ? job->out : job->in), x = vectors_of(job->out);
  SPG_TRY(spg_require_factors(M->factor));
  if (is_scaled)
    SPG_TRY(rescale(M, job->in, job->out));
  if (is_foreign)
    SPG_TRY(spargel_synchronize(op->arena.context));
  SPG_TRY(spg_substitute_vectors(
      M->factor, job->adjoint ? SPARGEL_OP_CONJUGATE_TRANSPOSE : SPARGEL_OP_NONE, &b, &x));
  if (is_foreign)
    SPG_TRY(spargel_synchronize(M->factor->context));
  return is_scaled ? rescale(M, job->out, job->out) : SPARGEL_OK;
}

static spargel_status set_scale(spg_operator *op, double scale) {
  direct_operator *M = (direct_operator *)op;
  M->multiplier = M->A ? 1 : sqrt(scale);
  return SPARGEL_OK;
}

static void finish(spg_operator *op) {
  direct_operator *M = (direct_operator *)op;
  spargel_factor_destroy(M->factor);
  spargel_matrix_destroy(M->A);
}

static const spg_operator_kind kind = {.size = sizeof(direct_operator),
                                       .apply = apply,
                                       .update = update,
                                       .finish = finish,
                                       .set_scale = set_scale};

/* It is not recordable, since an escalation replaces the factors' arrays. */
const spg_precond spg_direct_precond = {.name = "direct",
                                        .title = "a direct factorization",
                                        .traits = {.hermitian = true},
                                        .kind = &kind,
                                        .analyse = analyse};
