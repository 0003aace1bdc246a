#include "matrix/sorted.h"

#include "core/plan.h"

spargel_status spg_open_sorted(spargel_context *context, const spargel_matrix *A,
                               spargel_type sum_type, bool lasting, spg_sorted_view *view) {
  view->source = spg_matrix_retain(A);
  if (A->format == SPARGEL_CSR && A->sorted)
    return spg_sorted_csr(context, A, &view->csr);
  /* Sums of narrow values would overflow or round in their own type. */
  spargel_convert_options options = {.size = sizeof options,
                                     .value_type = A->sorted ? A->values.type : sum_type};
  return spargel_convert(context, A, &options, &view->csr, lasting ? &view->refill : NULL);
}

spargel_status spg_update_sorted(const spg_sorted_view *view) {
  return view->refill ? spargel_refill(view->refill, view->source, view->csr) : SPARGEL_OK;
}

int64_t spg_sorted_bytes(const spg_sorted_view *view) {
  return view->refill ? spg_arena_bytes(&view->csr->arena) + spg_arena_bytes(&view->refill->arena)
                      : 0;
}

void spg_close_sorted(spg_sorted_view *view) {
  spargel_plan_destroy(view->refill);
  spargel_matrix_destroy(view->csr);
  spargel_matrix_destroy(view->source);
  *view = (spg_sorted_view){0};
}
