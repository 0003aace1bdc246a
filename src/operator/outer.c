/* The inner, scaled A as an operator on outer vectors in double precision. */
#include "operator/residual.h"

typedef struct {
  spg_operator base;
  const spg_residual *residual;
} outer_operator;

static spargel_status apply(const spg_operator *op, const spg_application *job) {
  const spg_residual *residual = ((const outer_operator *)op)->residual;
  SPG_TRY(spg_zero(op->arena.context, job->out.values));
  return spg_add_product(residual, job->adjoint, job->out.values, residual->precisions->scale,
                         job->in.values);
}

static const spg_operator_kind kind = {.size = sizeof(outer_operator), .apply = apply};

spargel_status spg_outer_operator(const spg_residual *residual, spg_operator **op) {
  spg_operator common = {.kind = &kind,
                         .arena.context = residual->precisions->outer.context,
                         .title = "A",
                         .type = residual->wide_x.type,
                         .rows = residual->rows,
                         .cols = residual->cols,
                         .traits.external = residual->A->traits.external};
  SPG_TRY(spg_operator_create(&common, op));
  ((outer_operator *)*op)->residual = residual;
  return SPARGEL_OK;
}
