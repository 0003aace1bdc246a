#include "core/arena.h"

#include "core/context.h"

enum { NO_SLOT = -1 };

/* Arrays may share a buffer, so a slot is known by the bytes that it covers. */
static int slot_of(const spg_arena *arena, spg_array array) {
  for (int i = 0; array.buffer && i < SPG_ARENA_SLOTS; i++) {
    spg_array slot = arena->slots[i];
    if (slot.buffer == array.buffer && array.offset - slot.offset < spg_array_bytes(slot))
      return i;
  }
  return NO_SLOT;
}

static spargel_status free_slot(const spg_arena *arena, int *slot) {
  for (*slot = 0; *slot < SPG_ARENA_SLOTS; ++*slot)
    if (!arena->slots[*slot].buffer)
      return SPARGEL_OK;
  return SPG_FAIL(SPARGEL_UNSUPPORTED, "internal limit: more than %d arrays in an arena",
                  SPG_ARENA_SLOTS);
}

static spargel_status allocate(spargel_context *context, spg_array *array) {
  const spargel_context_options *options = &context->options;
  size_t bytes = spg_array_bytes(*array);
  if (!options->allocate)
    return context->device_ops->allocate(context, array);
  void *block = options->allocate(options->allocator_data, bytes);
  if (!block)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of memory: the allocator refused %zu bytes", bytes);
  spargel_status status = context->device_ops->wrap(context, "the allocator's block", block, array);
  if (status != SPARGEL_OK)
    options->release(options->allocator_data, block, bytes);
  return status;
}

static void unwrap(spargel_context *context, spg_array array) {
  if (context->device_ops->unwrap)
    context->device_ops->unwrap(context, array);
}

static void release(spg_arena *arena, int slot) {
  spargel_context *context = arena->context;
  const spargel_context_options *options = &context->options;
  spg_array array = arena->slots[slot];
  if (arena->borrowed[slot]) {
    unwrap(context, array);
  } else if (options->release) {
    /* The caller's allocator knows nothing of queued work. */
    void *block = spg_array_address(context, array);
    context->device_ops->synchronize(context);
    unwrap(context, array);
    options->release(options->allocator_data, block, spg_array_bytes(array));
  } else {
    context->device_ops->release(context, array);
  }
  arena->slots[slot] = (spg_array){0};
  arena->borrowed[slot] = false;
}

spargel_status spg_arena_alloc(spg_arena *arena, spargel_type type, int64_t count,
                               spg_array *array) {
  spg_array fresh = {.count = count, .type = type};
  if (count > 2 * SPG_MAX_SIZE)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of memory: %" PRId64 " elements needed", count);
  if (count > 0) {
    int slot;
    SPG_TRY(free_slot(arena, &slot));
    SPG_TRY(allocate(arena->context, &fresh));
    arena->slots[slot] = fresh;
  }
  *array = fresh;
  return SPARGEL_OK;
}

spargel_status spg_arena_wrap(spg_arena *arena, const char *name, const void *address,
                              spargel_type type, int64_t count, spg_array *array) {
  *array = (spg_array){.count = count, .type = type};
  if (count == 0)
    return SPARGEL_OK;
  SPG_REQUIRE(address, "%s is NULL, but must hold %" PRId64 " elements", name, count);
  size_t alignment = spg_part_size(type);
  SPG_REQUIRE((uintptr_t)address % alignment == 0, "%s is not aligned to %zu bytes, as %s must be",
              name, alignment, spargel_type_name(type));
  int slot;
  SPG_TRY(free_slot(arena, &slot));
  SPG_TRY(arena->context->device_ops->wrap(arena->context, name, (void *)address, array));
  arena->slots[slot] = *array;
  arena->borrowed[slot] = true;
  return SPARGEL_OK;
}

void spg_arena_drop(spg_arena *arena, spg_array array) {
  int slot = slot_of(arena, array);
  if (slot != NO_SLOT)
    release(arena, slot);
}

void spg_arena_keep(spg_arena *arena, const spg_array *kept, int count) {
  for (int slot = 0; slot < SPG_ARENA_SLOTS; slot++) {
    bool needed = false;
    for (int i = 0; i < count; i++)
      needed |= slot_of(arena, kept[i]) == slot;
    if (arena->slots[slot].buffer && !needed)
      release(arena, slot);
  }
}

bool spg_arena_owns(const spg_arena *arena, spg_array array) {
  int slot = slot_of(arena, array);
  return slot != NO_SLOT && !arena->borrowed[slot];
}

spargel_status spg_arena_move(spg_arena *from, spg_arena *to, spg_array array) {
  int old_slot = slot_of(from, array), new_slot;
  if (old_slot == NO_SLOT)
    return SPARGEL_OK;
  SPG_TRY(free_slot(to, &new_slot));
  to->slots[new_slot] = from->slots[old_slot];
  from->slots[old_slot] = (spg_array){0};
  return SPARGEL_OK;
}

int64_t spg_arena_bytes(const spg_arena *arena) {
  int64_t bytes = 0;
  for (int i = 0; i < SPG_ARENA_SLOTS; i++)
    bytes += arena->borrowed[i] ? 0 : (int64_t)spg_array_bytes(arena->slots[i]);
  return bytes;
}

void spg_arena_free(spg_arena *arena) {
  for (int i = 0; i < SPG_ARENA_SLOTS; i++)
    if (arena->slots[i].buffer)
      release(arena, i);
}
