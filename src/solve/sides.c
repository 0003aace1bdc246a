#include "solve/sides.h"

#include <math.h>

#include "solve/krylov.h"

/* Without double precision the dots are in single too, and they hold squares of A's values. */
enum { SAFE_EXPONENT = 20 };

spargel_status spg_outer_view(spg_sides *sides, spg_array array, spg_array *view) {
  const spargel_context *device = sides->device;
  *view = array;
  if (!spg_refines_on_host(sides) || array.count == 0)
    return SPARGEL_OK;
  if (device->device_ops->is_mapped(array)) {
    *view = (spg_array){spg_array_address(device, array), 0, array.count, array.type};
    return SPARGEL_OK;
  }
  SPG_TRY(spg_arena_alloc(&sides->outer, array.type, array.count, view));
  return spg_download(sides->device, array, view->buffer);
}

spargel_status spg_send_in(const spg_sides *sides, spg_array outer, spg_array inner) {
  if (!spg_refines_on_host(sides))
    return spg_cast(sides->device, outer, inner);
  if (outer.type == inner.type)
    return spg_upload(sides->device, inner, outer.buffer);
  SPG_TRY(spg_cast(sides->outer.context, outer, sides->carrier));
  return spg_upload(sides->device, inner, sides->carrier.buffer);
}

spargel_status spg_bring_out(const spg_sides *sides, spg_array inner, spg_array *outer) {
  *outer = spg_array_present(sides->correction) ? sides->correction : inner;
  if (!spg_array_present(sides->correction))
    return SPARGEL_OK;
  if (!spg_refines_on_host(sides))
    return spg_cast(sides->device, inner, *outer);
  SPG_TRY(spg_download(sides->device, inner, sides->carrier.buffer));
  return spg_cast(sides->outer.context, sides->carrier, *outer);
}

static spargel_status view_matrix(spg_sides *sides, const spargel_matrix *A) {
  SPG_TRY(spg_matrix_alias(sides->outer.context, A, &sides->outer_A));
  spargel_matrix *view = sides->outer_A;
  SPG_TRY(spg_outer_view(sides, A->offsets, &view->offsets));
  SPG_TRY(spg_outer_view(sides, A->row_indices, &view->row_indices));
  SPG_TRY(spg_outer_view(sides, A->column_indices, &view->column_indices));
  return spg_outer_view(sides, A->values, &view->values);
}

/* The values are scaled before they are rounded, so the outer side does it. */
static spargel_status narrow_matrix(spg_sides *sides, const spargel_matrix *A,
                                    const spargel_matrix *sorted) {
  spg_arena *outer = &sides->outer;
  spg_array values = sides->outer_A->values, scalars, scaled;
  SPG_TRY(spg_matrix_alias(sides->device, sorted, &sides->inner_A));
  spg_array *inner = &sides->inner_A->values;
  SPG_TRY(spg_arena_alloc(&sides->inner_A->arena, sides->inner_type, inner->count, inner));
  if (sorted != A)
    SPG_TRY(spg_outer_view(sides, sorted->values, &values));
  SPG_TRY(spg_arena_alloc(outer, SPARGEL_CF64, SPG_SCALAR_COUNT, &scalars));
  SPG_TRY(spg_arena_alloc(outer, spg_double_type(values.type), values.count, &scaled));
  SPG_TRY(spg_cast(outer->context, values, scaled));
  if (sorted != A)
    spg_arena_drop(outer, values);
  SPG_TRY(spg_combine(outer->context, scalars, scaled, (spg_array){0}, sides->scale, scaled));
  spg_sides sending = {.device = sides->device, .outer.context = outer->context};
  if (spg_refines_on_host(sides))
    SPG_TRY(spg_arena_alloc(outer, inner->type, inner->count, &sending.carrier));
  SPG_TRY(spg_send_in(&sending, scaled, *inner));
  spg_arena_drop(outer, sending.carrier);
  spg_arena_drop(outer, scaled);
  return SPARGEL_OK;
}

static spargel_status open_narrow_side(spg_sides *sides, const spargel_matrix *A,
                                       const spargel_matrix *sorted, bool may_rescale) {
  spg_summary sizes;
  SPG_TRY(spg_summarize(sides->device, ex_magnitude(sorted->values, ex_index()),
                        sorted->values.count, &sizes));
  int exponent =
      sizes.max > 0 && sizes.max < SPG_IMAGE_INFINITY ? spg_image_exponent(sizes.max) : 0;
  sides->largest = ldexp(1, exponent);
  if (!spg_is_double(A->values.type) &&
      (!may_rescale || (exponent >= -SAFE_EXPONENT && exponent <= SAFE_EXPONENT))) {
    sides->inner_A = spg_matrix_retain(A);
    return SPARGEL_OK;
  }
  sides->scale = ldexp(1, -exponent);
  return narrow_matrix(sides, A, sorted);
}

static spargel_status open_host_side(spg_sides *sides, const spargel_matrix *A) {
  spargel_context_options options = {
      .size = sizeof options, .backend = SPARGEL_BACKEND_CPU, .threads = sides->device->threads};
  SPG_TRY(spargel_context_create(&options, &sides->outer.context));
  SPG_TRY(spargel_synchronize(sides->device));
  SPG_TRY(view_matrix(sides, A));
  return spg_arena_alloc(&sides->outer, sides->inner_type, A->rows, &sides->carrier);
}

spargel_status spg_open_sides(spargel_context *context, const spargel_matrix *A,
                              const spargel_matrix *sorted, spargel_type type,
                              const spargel_solve_options *options, spg_sides *sides) {
  bool on_host = !spg_has_feature(context, SPARGEL_FEATURE_DOUBLE);
  bool narrow = on_host || (options->flags & SPARGEL_MIXED_PRECISION && spg_is_double(type));
  spargel_type single = spg_is_complex(type) ? SPARGEL_CF32 : SPARGEL_F32;
  *sides = (spg_sides){.device = context, .scale = 1, .inner_type = narrow ? single : type};
  if (on_host) {
    SPG_TRY(open_host_side(sides, A));
  } else {
    sides->outer.context = spg_context_retain(context);
    sides->outer_A = spg_matrix_retain(A);
  }
  if (!narrow) {
    sides->inner_A = spg_matrix_retain(A);
    return SPARGEL_OK;
  }
  SPG_TRY(spg_arena_alloc(&sides->outer, type, A->rows, &sides->correction));
  return open_narrow_side(sides, A, sorted, !options->plan);
}

void spg_close_sides(spg_sides *sides) {
  spargel_matrix_destroy(sides->outer_A);
  spargel_matrix_destroy(sides->inner_A);
  spg_arena_free(&sides->outer);
  spargel_context_destroy(sides->outer.context);
}
