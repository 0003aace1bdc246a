/* Public structs begin with their size, so that programs and libraries of different releases can
 * exchange them. Such a struct never ends in padding, where an appended field could hide. */
#ifndef SPG_SIZED_H
#define SPG_SIZED_H

#include "core/status.h"

/* Checks the size field of the caller's struct, an argument called `name`. */
spargel_status spg_sized_check(const char *name, const void *theirs);

/* Copies the caller's struct (or NULL) into ours, with zeros for the fields that it lacks. */
spargel_status spg_sized_read(const char *name, const void *theirs, void *ours, size_t our_size);

/* Refuses the flags of the caller's struct that are not among those `allowed`. */
spargel_status spg_check_flags(const char *name, uint64_t flags, uint64_t allowed);

/* Copies as much of our struct as fits into the caller's, and zeroes any fields beyond ours. */
spargel_status spg_sized_write(const char *name, void *theirs, const void *ours, size_t our_size);

/* The same for an element of the caller's array, whose first element states the size of all. */
spargel_status spg_sized_write_item(const char *name, void *theirs, int64_t item, const void *ours,
                                    size_t our_size);

#endif
