#include "operator/precisions.h"

#include "dense/passes.h"

static spg_array carrier_for(const spg_precisions *precisions, spg_array inner) {
  return (spg_array){precisions->carrier.buffer, 0, inner.count, inner.type};
}

spargel_status spg_send_in(const spg_precisions *precisions, spg_array outer, spg_array inner) {
  if (!spg_refines_on_host(precisions))
    return spg_cast(precisions->device, outer, inner);
  if (outer.type == inner.type)
    return spg_upload(precisions->device, inner,
                      spg_array_address(precisions->outer.context, outer));
  SPG_TRY(spg_cast(precisions->outer.context, outer, carrier_for(precisions, inner)));
  return spg_upload(precisions->device, inner, precisions->carrier.buffer);
}

spargel_status spg_bring_out(const spg_precisions *precisions, spg_array inner, spg_array outer) {
  if (!spg_refines_on_host(precisions))
    return spg_cast(precisions->device, inner, outer);
  if (outer.type == inner.type)
    return spg_download(precisions->device, inner,
                        spg_array_address(precisions->outer.context, outer));
  SPG_TRY(spg_download(precisions->device, inner, precisions->carrier.buffer));
  return spg_cast(precisions->outer.context, carrier_for(precisions, inner), outer);
}

static bool needs_copy(const spg_precisions *precisions, spg_array array) {
  return spg_refines_on_host(precisions) && array.count > 0 &&
         !precisions->device->device_ops->is_mapped(array);
}

/* Replaces an array of the device with what the host can read. */
static spargel_status view_on_host(spg_precisions *precisions, spg_array *array) {
  spg_array own = *array;
  *array = (spg_array){spg_array_address(precisions->device, own), 0, own.count, own.type};
  if (!needs_copy(precisions, own))
    return SPARGEL_OK;
  SPG_TRY(spg_arena_alloc(&precisions->outer, own.type, own.count, array));
  return spg_bring_out(precisions, own, *array);
}

static const spargel_matrix *judge_of(const spg_sorted_view *A) {
  return spg_sums_entries(A) ? A->csr : A->source;
}

static spargel_status view_matrix(spg_precisions *precisions, const spargel_matrix *A) {
  if (!spg_refines_on_host(precisions)) {
    precisions->outer_A = spg_matrix_retain(A);
    return SPARGEL_OK;
  }
  SPG_TRY(spargel_synchronize(precisions->device));
  SPG_TRY(spg_matrix_alias(precisions->outer.context, A, &precisions->outer_A));
  spargel_matrix *view = precisions->outer_A;
  SPG_TRY(view_on_host(precisions, &view->offsets));
  SPG_TRY(view_on_host(precisions, &view->row_indices));
  SPG_TRY(view_on_host(precisions, &view->column_indices));
  return view_on_host(precisions, &view->values);
}

static spargel_status make_inner_copy(spg_precisions *precisions, const spg_sorted_view *A) {
  spargel_matrix *copy;
  SPG_TRY(spg_matrix_alias(precisions->device, A->csr, &copy));
  spargel_status status =
      spg_arena_alloc(&copy->arena, precisions->inner_type, copy->values.count, &copy->values);
  spargel_matrix_destroy(status == SPARGEL_OK ? precisions->inner_A : copy);
  if (status == SPARGEL_OK)
    precisions->inner_A = copy;
  return status;
}

spargel_status spg_scale_inner_matrix(spg_precisions *precisions, const spg_sorted_view *A,
                                      double scale) {
  precisions->scale = scale;
  if (!A->csr)
    return SPARGEL_OK;
  if (scale != 1 && precisions->inner_A == A->source)
    SPG_TRY(make_inner_copy(precisions, A));
  return precisions->inner_A == A->source
             ? SPARGEL_OK
             : spg_rescale(precisions->device, A->csr->values, scale, precisions->inner_A->values);
}

static int ask_devices_monitor(void *device, const char *task, double done) {
  return spg_checkpoint(device, task, done) != SPARGEL_OK;
}

spargel_status spg_open_precisions(spargel_context *context, const spg_sorted_view *A,
                                   spargel_type type, int64_t length,
                                   const spargel_solve_options *options, int uses,
                                   spg_precisions *precisions) {
  bool lacks_double = !spg_has_feature(context, SPARGEL_FEATURE_DOUBLE);
  bool on_host = lacks_double && !(uses & SPG_ONLY_RESIDUALS), lasting = uses & SPG_LASTING;
  bool narrow = lacks_double || (options->flags & SPARGEL_MIXED_PRECISION && spg_is_double(type));
  *precisions = (spg_precisions){
      .device = context, .scale = 1, .inner_type = narrow ? spg_single_type(type) : type};
  if (on_host) {
    spargel_context_options host = {
        .size = sizeof host, .backend = SPARGEL_BACKEND_CPU, .threads = context->threads};
    SPG_TRY(spargel_context_create(&host, &precisions->outer.context));
    SPG_TRY(
        spargel_context_set_monitor(precisions->outer.context, ask_devices_monitor, context, 0));
    SPG_TRY(spg_arena_alloc(&precisions->outer, precisions->inner_type,
                            spg_max(length, A->csr ? A->csr->entries : 0), &precisions->carrier));
  } else {
    precisions->outer.context = spg_context_retain(context);
  }
  SPG_TRY(
      spg_arena_alloc(&precisions->outer, SPARGEL_CF64, SPG_SCALAR_COUNT, &precisions->scalars));
  SPG_TRY(spg_zero(precisions->outer.context, precisions->scalars)); /* a pass loads them all */
  if (!A->csr)
    return SPARGEL_OK;
  SPG_TRY(view_matrix(precisions, judge_of(A)));
  precisions->inner_A = spg_matrix_retain(A->source);
  /* Single precision's range is so short that new values may well need a scale. */
  bool copies = narrow && (spg_is_double(A->source->values.type) || (lasting && !options->plan));
  copies |= spg_sums_entries(A) && !options->plan;
  return copies ? make_inner_copy(precisions, A) : SPARGEL_OK;
}

spargel_status spg_update_precisions(spg_precisions *precisions, const spg_sorted_view *A) {
  spg_array values = judge_of(A)->values;
  return needs_copy(precisions, values)
             ? spg_bring_out(precisions, values, precisions->outer_A->values)
             : SPARGEL_OK;
}

void spg_close_precisions(spg_precisions *precisions) {
  spargel_matrix_destroy(precisions->outer_A);
  spargel_matrix_destroy(precisions->inner_A);
  spg_arena_free(&precisions->outer);
  spargel_context_destroy(precisions->outer.context);
}
