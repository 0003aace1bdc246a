/* A context's device memory. Vulkan's allocations are slow and may be limited to 4096, so arrays
 * come from slabs: regions divided into equal slots. A context's work runs in order, so a slot can
 * be used again as soon as it is released. */
#include <stdlib.h>

#include "backend/vulkan/state.h"
#include "core/host.h"

/* Idle slabs, up to a fraction of the device's memory, stay for the next allocation. */
enum { MOST_SLOTS = 64, SLAB_BYTES = 8 << 20, KEPT_FRACTION = 8 };

typedef struct spg_vk_slab {
  struct spg_vk_slab *next;
  spg_vk_region *region;
  size_t slot_bytes;
  uint64_t all, free; /* masks of the slots */
} slab;

/* Powers of two for small arrays, and eight sizes to an octave for those that get a slab each. */
static size_t slot_bytes_for(const spg_vk_traits *traits, int64_t bytes) {
  int bits = spg_bits_for(spg_max(bytes, SPG_VK_ALIGNMENT));
  int64_t step = INT64_C(1) << (bytes > SLAB_BYTES / 8 ? bits - 4 : bits);
  return (size_t)spg_min(spg_divide_up(bytes, step) * step, traits->largest_array_bytes);
}

static bool take_slot(spg_vk_state *state, size_t slot_bytes, spg_array *array) {
  pthread_mutex_lock(&state->lock);
  slab *found = state->slabs;
  while (found && (found->slot_bytes != slot_bytes || !found->free))
    found = found->next;
  if (found) {
    state->idle_bytes -= found->free == found->all ? (int64_t)found->region->bytes : 0;
    array->buffer = found->region;
    array->offset = (size_t)__builtin_ctzll(found->free) * slot_bytes;
    found->free &= found->free - 1;
  }
  pthread_mutex_unlock(&state->lock);
  return found;
}

static spargel_status add_slab(spg_vk_state *state, size_t slot_bytes) {
  int64_t slots = spg_min(spg_max(SLAB_BYTES / (int64_t)slot_bytes, 1), MOST_SLOTS);
  slab *fresh = spg_host_alloc(1, sizeof *fresh);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  spg_vk_region wanted = {.kind = SPG_VK_ARRAYS, .bytes = (size_t)slots * slot_bytes};
  spargel_status status = spg_vk_create_region(state->device, wanted, &fresh->region);
  if (status != SPARGEL_OK) {
    free(fresh);
    return status;
  }
  fresh->slot_bytes = slot_bytes;
  fresh->all = fresh->free = UINT64_MAX >> (MOST_SLOTS - slots);
  pthread_mutex_lock(&state->lock);
  fresh->next = state->slabs;
  state->slabs = fresh;
  state->idle_bytes += (int64_t)wanted.bytes;
  pthread_mutex_unlock(&state->lock);
  return SPARGEL_OK;
}

/* The lock is held throughout, so that no work is queued on a slab after the wait. */
static spargel_status wait_and_trim(spg_vk_state *state, int64_t kept_bytes) {
  pthread_mutex_lock(&state->lock);
  spargel_status status = spg_vk_wait(state);
  for (slab **link = &state->slabs, *idle; state->idle_bytes > kept_bytes && (idle = *link);) {
    if (idle->free != idle->all) {
      link = &idle->next;
      continue;
    }
    *link = idle->next;
    state->idle_bytes -= (int64_t)idle->region->bytes;
    spg_vk_drop_region(state->device, idle->region);
    free(idle);
  }
  pthread_mutex_unlock(&state->lock);
  return status;
}

spargel_status spg_vk_synchronize(spargel_context *context) {
  return wait_and_trim(context->state, context->info.memory_bytes / KEPT_FRACTION);
}

spargel_status spg_vk_check_array_size(const spargel_context *context, size_t bytes) {
  if (bytes <= (size_t)context->info.largest_array_bytes)
    return SPARGEL_OK;
  return SPG_FAIL(SPARGEL_OUT_OF_MEMORY,
                  "out of memory on vulkan device %d: an array of %zu bytes is past its limit of "
                  "%" PRId64 " for one buffer",
                  context->info.device, bytes, context->info.largest_array_bytes);
}

spargel_status spg_vk_allocate(spargel_context *context, spg_array *array) {
  spg_vk_state *state = context->state;
  size_t bytes = spg_array_bytes(*array);
  SPG_TRY(spg_vk_check_array_size(context, bytes));
  size_t slot_bytes = slot_bytes_for(state->device->traits, (int64_t)bytes);
  while (!take_slot(state, slot_bytes, array)) {
    spargel_status status = add_slab(state, slot_bytes);
    if (status == SPARGEL_OUT_OF_MEMORY) { /* idle slabs may be in the way */
      SPG_TRY(wait_and_trim(state, 0));
      status = add_slab(state, slot_bytes);
    }
    if (status == SPARGEL_OUT_OF_MEMORY)
      return SPG_FAIL(status, "out of memory on vulkan device %d: could not allocate %zu bytes",
                      context->info.device, bytes);
    SPG_TRY(status);
  }
  return SPARGEL_OK;
}

void spg_vk_release(spargel_context *context, spg_array array) {
  spg_vk_state *state = context->state;
  pthread_mutex_lock(&state->lock);
  slab *owner = state->slabs;
  while (owner->region != array.buffer)
    owner = owner->next;
  owner->free |= UINT64_C(1) << (array.offset / owner->slot_bytes);
  state->idle_bytes += owner->free == owner->all ? (int64_t)owner->region->bytes : 0;
  pthread_mutex_unlock(&state->lock);
}

void spg_vk_close_pool(spg_vk_state *state) {
  for (slab *next; state->slabs; state->slabs = next) {
    next = state->slabs->next;
    spg_vk_drop_region(state->device, state->slabs->region);
    free(state->slabs);
  }
}
