#include "core/arena.h"

#include "core/context.h"

static spg_array *slot_of(spg_arena *arena, const void *buffer) {
  for (int i = 0; i < SPG_ARENA_SLOTS; i++)
    if (arena->slots[i].buffer == buffer)
      return &arena->slots[i];
  return NULL;
}

static spargel_status free_slot(spg_arena *arena, spg_array **slot) {
  *slot = slot_of(arena, NULL);
  if (!*slot)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "internal limit: more than %d arrays in an arena",
                    SPG_ARENA_SLOTS);
  return SPARGEL_OK;
}

static spargel_status allocate(spargel_context *context, spg_array *array) {
  const spargel_context_options *options = &context->options;
  size_t bytes = spg_array_bytes(*array);
  if (!options->allocate)
    return context->device_ops->allocate(context, bytes, &array->buffer);
  void *block = options->allocate(options->allocator_data, bytes);
  if (!block)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of memory: the allocator refused %zu bytes", bytes);
  array->buffer = block;
  return SPARGEL_OK;
}

static void release(spargel_context *context, spg_array *slot) {
  const spargel_context_options *options = &context->options;
  if (options->release) {
    /* The caller's allocator knows nothing of queued work. */
    context->device_ops->synchronize(context);
    options->release(options->allocator_data, slot->buffer, spg_array_bytes(*slot));
  } else {
    context->device_ops->release(context, slot->buffer);
  }
  *slot = (spg_array){0};
}

spargel_status spg_arena_alloc(spg_arena *arena, spargel_type type, int64_t count,
                               spg_array *array) {
  spg_array fresh = {.count = count, .type = type};
  if (count > 2 * SPG_MAX_SIZE)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of memory: %" PRId64 " elements needed", count);
  if (count > 0) {
    spg_array *slot;
    SPG_TRY(free_slot(arena, &slot));
    SPG_TRY(allocate(arena->context, &fresh));
    *slot = fresh;
  }
  *array = fresh;
  return SPARGEL_OK;
}

void spg_arena_drop(spg_arena *arena, spg_array array) {
  spg_array *slot = array.buffer ? slot_of(arena, array.buffer) : NULL;
  if (slot)
    release(arena->context, slot);
}

spargel_status spg_arena_move(spg_arena *from, spg_arena *to, spg_array array) {
  spg_array *old_slot = array.buffer ? slot_of(from, array.buffer) : NULL, *new_slot;
  if (!old_slot)
    return SPARGEL_OK;
  SPG_TRY(free_slot(to, &new_slot));
  *new_slot = *old_slot;
  *old_slot = (spg_array){0};
  return SPARGEL_OK;
}

int64_t spg_arena_bytes(const spg_arena *arena) {
  int64_t bytes = 0;
  for (int i = 0; i < SPG_ARENA_SLOTS; i++)
    bytes += (int64_t)spg_array_bytes(arena->slots[i]);
  return bytes;
}

void spg_arena_free(spg_arena *arena) {
  for (int i = 0; i < SPG_ARENA_SLOTS; i++)
    if (arena->slots[i].buffer)
      release(arena->context, &arena->slots[i]);
}
