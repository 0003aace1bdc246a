/* Every device array belongs to an arena: an object's own, or a function's scratch. Freeing the
 * arena frees them all, so code that fills one may return at any failure. */
#ifndef SPG_ARENA_H
#define SPG_ARENA_H

#include "core/array.h"

enum { SPG_ARENA_SLOTS = 48 };

/* Start one as `spg_arena arena = {.context = context}`. */
typedef struct {
  spargel_context *context;
  spg_array slots[SPG_ARENA_SLOTS];
  bool borrowed[SPG_ARENA_SLOTS]; /* the caller's memory, which is only unwrapped */
} spg_arena;

/* The elements are not initialized. */
spargel_status spg_arena_alloc(spg_arena *arena, spargel_type type, int64_t count,
                               spg_array *array);

/* Views the caller's memory, an argument called `name`, after checking its address. */
spargel_status spg_arena_wrap(spg_arena *arena, const char *name, const void *address,
                              spargel_type type, int64_t count, spg_array *array);

/* Frees one array early, if it is the arena's, to keep the peak low. Work on it may be queued. */
void spg_arena_drop(spg_arena *arena, spg_array array);

/* Frees all but these. */
void spg_arena_keep(spg_arena *arena, const spg_array *kept, int count);

/* Whether the array lies in one that the arena allocated. */
bool spg_arena_owns(const spg_arena *arena, spg_array array);

/* Hands an array over to another arena of the same context, if `from` allocated it. */
spargel_status spg_arena_move(spg_arena *from, spg_arena *to, spg_array array);

int64_t spg_arena_bytes(const spg_arena *arena);

/* Leaves the arena empty and usable. */
void spg_arena_free(spg_arena *arena);

#endif
