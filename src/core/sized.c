#include "core/sized.h"

#include <string.h>

/* No public struct comes near this, so a larger size is an uninitialized one. */
enum { LARGEST_STRUCT = 1024 };

static size_t size_of(const void *sized) {
  return *(const size_t *)sized;
}

spargel_status spg_sized_check(const char *name, const void *theirs) {
  SPG_REQUIRE(theirs, "%s is NULL", name);
  size_t size = size_of(theirs);
  SPG_REQUIRE(size > sizeof size && size <= LARGEST_STRUCT && size % sizeof size == 0,
              "%s->size is %zu; set it to sizeof the struct", name, size);
  return SPARGEL_OK;
}

spargel_status spg_sized_read(const char *name, const void *theirs, void *ours, size_t our_size) {
  memset(ours, 0, our_size);
  if (!theirs)
    return SPARGEL_OK;
  SPG_TRY(spg_sized_check(name, theirs));
  size_t size = size_of(theirs);
  for (size_t byte = our_size; byte < size; byte++)
    if (((const char *)theirs)[byte] != 0)
      return SPG_FAIL(SPARGEL_UNSUPPORTED, "%s sets a field that Spargel %s does not have", name,
                      SPARGEL_VERSION);
  memcpy(ours, theirs, size < our_size ? size : our_size);
  return SPARGEL_OK;
}

spargel_status spg_check_flags(const char *name, uint64_t flags, uint64_t allowed) {
  SPG_REQUIRE(!(flags & ~allowed), "%s->flags has the flag 1 << %d, which is not for this call",
              name, __builtin_ctzll(flags & ~allowed));
  return SPARGEL_OK;
}

spargel_status spg_sized_write(const char *name, void *theirs, const void *ours, size_t our_size) {
  SPG_TRY(spg_sized_check(name, theirs));
  size_t size = size_of(theirs);
  memset(theirs, 0, size);
  memcpy(theirs, ours, size < our_size ? size : our_size);
  *(size_t *)theirs = size;
  return SPARGEL_OK;
}

spargel_status spg_sized_write_item(const char *name, void *theirs, int64_t item, const void *ours,
                                    size_t our_size) {
  size_t their_size = *(size_t *)theirs;
  size_t *element = (size_t *)((char *)theirs + (size_t)item * their_size);
  *element = their_size;
  return spg_sized_write(name, element, ours, our_size);
}
