/* A matrix as an operator in double precision, on a device that has to emulate that. */
#include "matrix/matrix.h"
#include "operator/kinds.h"

typedef struct {
  spg_operator base;
  const spargel_matrix *A;
} emulated_operator;

static spargel_status apply(const spg_operator *op, const spg_application *job) {
  const spargel_matrix *A = ((const emulated_operator *)op)->A;
  spargel_context *context = op->arena.context;
  spg_csr rows = {A->rows,
                  A->cols,
                  A->entries,
                  A->longest_row,
                  A->base,
                  .offsets = A->offsets,
                  .columns = A->column_indices,
                  .values = A->values};
  spg_spmv_operands operands = {.alpha.value.re = job->add != 0 ? job->add : 1,
                                .beta.value.re = job->add != 0,
                                .x = job->in.values,
                                .y = job->out.values};
  return A->rows > 0 ? context->backend->spmv->multiply_emulated(context, &rows, &operands)
                     : SPARGEL_OK;
}

static const spg_operator_kind kind = {.size = sizeof(emulated_operator), .apply = apply};

spargel_status spg_emulated_operator(spargel_context *context, const spargel_matrix *A,
                                     spargel_type type, spg_operator **op) {
  SPG_TRY(spg_operator_create(&(spg_operator){.kind = &kind,
                                              .arena.context = context,
                                              .title = "A",
                                              .type = type,
                                              .rows = A->rows,
                                              .cols = A->cols,
                                              .traits = {.recordable = true, .accumulates = true},
                                              .cost.entries = A->entries},
                              op));
  ((emulated_operator *)*op)->A = A;
  return SPARGEL_OK;
}
