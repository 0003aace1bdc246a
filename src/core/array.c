#include "core/array.h"

#include "core/context.h"

void *spg_array_address(const spargel_context *context, spg_array array) {
  return array.buffer ? context->device_ops->address(array) : NULL;
}

bool spg_arrays_overlap(const spargel_context *context, spg_array a, spg_array b) {
  uintptr_t a_start = (uintptr_t)spg_array_address(context, a);
  uintptr_t b_start = (uintptr_t)spg_array_address(context, b);
  return a.count > 0 && b.count > 0 && a_start < b_start + spg_array_bytes(b) &&
         b_start < a_start + spg_array_bytes(a);
}

spargel_status spg_upload(spargel_context *context, spg_array to, const void *from) {
  return to.count ? context->device_ops->upload(context, to, from) : SPARGEL_OK;
}

spargel_status spg_queue_upload(spargel_context *context, spg_array to, const void *from) {
  return to.count && context->device_ops->queue_upload
             ? context->device_ops->queue_upload(context, to, from)
             : spg_upload(context, to, from);
}

spargel_status spg_download(spargel_context *context, spg_array from, void *to) {
  return from.count ? context->device_ops->download(context, from, to) : SPARGEL_OK;
}

spargel_status spg_copy(spargel_context *context, spg_array from, spg_array to) {
  return to.count ? context->device_ops->copy(context, from, to) : SPARGEL_OK;
}

spargel_status spg_zero(spargel_context *context, spg_array array) {
  return array.count ? context->device_ops->zero(context, array) : SPARGEL_OK;
}

spargel_status spg_download_index(spargel_context *context, spg_array from, int64_t position,
                                  int64_t *value) {
  union {
    int32_t narrow;
    int64_t wide;
  } element = {.wide = 0};
  SPG_TRY(spg_download(context, spg_array_slice(from, position, 1), &element));
  *value = from.type == SPARGEL_I32 ? element.narrow : element.wide;
  return SPARGEL_OK;
}
