#include "operator/operator.h"

#include <stdlib.h>

#include "core/host.h"

spargel_status spg_operator_create(const spg_operator *common, spg_operator **op) {
  spg_operator *fresh = spg_host_alloc(1, common->kind->size);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  *fresh = *common;
  fresh->width = spg_max(common->width, 1);
  *op = fresh;
  return SPARGEL_OK;
}

spargel_status spg_publish_operator(spg_operator *fresh, spargel_status status, spg_operator **op) {
  if (status == SPARGEL_OK)
    *op = fresh;
  else
    spg_operator_destroy(fresh);
  return status;
}

void spg_operator_destroy(spg_operator *op) {
  if (!op)
    return;
  if (op->kind->finish)
    op->kind->finish(op);
  spg_arena_free(&op->arena);
  free(op);
}

spargel_status spg_operator_update(spg_operator *op, const spg_new_values *values) {
  return op->kind->update ? op->kind->update(op, values) : SPARGEL_OK;
}

spargel_status spg_apply_block(const spg_operator *op, const spg_application *job) {
  spg_application part = *job;
  for (int64_t first = 0; first < job->in.columns; first += op->width) {
    int64_t count = spg_min(op->width, job->in.columns - first);
    part.in = spg_column_range(job->in, first, count);
    part.out = spg_column_range(job->out, first, count);
    SPG_TRY(op->kind->apply(op, &part));
  }
  return SPARGEL_OK;
}

spargel_status spg_apply(const spg_operator *op, bool adjoint, spg_array out, spg_array in,
                         spg_fused_dots *dots) {
  spg_application job = {
      .in = spg_one_column(in), .out = spg_one_column(out), .adjoint = adjoint, .dots = dots};
  return op->kind->apply(op, &job);
}

spargel_status spg_operator_set_scale(spg_operator *op, double scale) {
  return op->kind->set_scale ? op->kind->set_scale(op, scale) : SPARGEL_OK;
}

bool spg_operator_packing_pays(const spg_operator *op, int64_t applications) {
  return op->kind->packing_pays && op->kind->packing_pays(op, applications);
}

spargel_status spg_operator_pack(spg_operator *op, int64_t applications) {
  return op->kind->pack(op, applications);
}

spargel_status spg_operator_widen(spg_operator *op, int64_t width) {
  return width > op->width ? op->kind->widen(op, width) : SPARGEL_OK;
}
