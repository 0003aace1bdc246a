/* Typed arrays in device memory. */
#ifndef SPG_ARRAY_H
#define SPG_ARRAY_H

#include "core/types.h"

/* A view, passed by value. Only a back end knows what `buffer` is; it is NULL for an array with no
 * elements. The zeroed struct, which has no type, stands for an array that is absent. */
typedef struct {
  void *buffer;
  size_t offset; /* in bytes */
  int64_t count;
  spargel_type type;
} spg_array;

static inline bool spg_array_present(spg_array array) {
  return array.type != SPARGEL_TYPE_DEFAULT;
}

static inline size_t spg_array_bytes(spg_array array) {
  return (size_t)array.count * spargel_type_size(array.type);
}

static inline spg_array spg_array_slice(spg_array array, int64_t first, int64_t count) {
  array.offset += (size_t)first * spargel_type_size(array.type);
  array.count = count;
  return array;
}

/* All of a batch, gaps included, from its first item's array. */
static inline spg_array spg_array_span(spg_array first, int64_t items, int64_t stride) {
  if (first.count > 0 && items > 1)
    first.count += (items - 1) * stride;
  return first;
}

/* The elements from `first` on, if there are any. */
static inline spg_array spg_array_from(spg_array array, int64_t first) {
  first = spg_min(first, array.count);
  return spg_array_slice(array, first, array.count - first);
}

/* The address that the caller's own code would use. */
void *spg_array_address(const spargel_context *context, spg_array array);

/* Whether they begin at the same place. */
static inline bool spg_same_array(spg_array a, spg_array b) {
  return a.buffer == b.buffer && a.offset == b.offset;
}

bool spg_arrays_overlap(const spargel_context *context, spg_array a, spg_array b);

/* These two move the whole array, and wait. */
spargel_status spg_upload(spargel_context *context, spg_array to, const void *from);
spargel_status spg_download(spargel_context *context, spg_array from, void *to);

/* Need not wait, so `from` must last until something does. */
spargel_status spg_queue_upload(spargel_context *context, spg_array to, const void *from);

/* These two do not wait. */
spargel_status spg_copy(spargel_context *context, spg_array from, spg_array to);
spargel_status spg_zero(spargel_context *context, spg_array array);

/* Reads one element of an index array, and waits. */
spargel_status spg_download_index(spargel_context *context, spg_array from, int64_t position,
                                  int64_t *value);

#endif
