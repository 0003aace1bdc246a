/* A region is a VkBuffer with a range of addresses, and is what an array's `buffer` points to.
 * Where the host can reach the memory, the addresses are its own. Elsewhere they are reserved from
 * the process's address space and lead nowhere, so that they are never mistaken for any others. */
#ifndef SPG_VULKAN_REGION_H
#define SPG_VULKAN_REGION_H

#include "backend/vulkan/device.h"
#include "core/array.h"

typedef enum {
  SPG_VK_ARRAYS,   /* the device's own memory */
  SPG_VK_STAGING,  /* host memory that the device can copy to and from */
  SPG_VK_IMPORTED, /* the caller's host memory */
  SPG_VK_ATTACHED  /* the caller's VkBuffer */
} spg_vk_region_kind;

typedef struct spg_vk_region {
  struct spg_vk_region *next; /* among the device's */
  spg_vk_region_kind kind;
  int references; /* its maker's, and one for each array that wraps it */
  VkBuffer buffer;
  VkDeviceMemory memory;
  char *address;
  size_t bytes;
  bool mapped;
} spg_vk_region;

static inline spg_vk_region *spg_vk_region_of(spg_array array) {
  return array.buffer;
}

static inline void *spg_vk_address(spg_array array) {
  return spg_vk_region_of(array)->address + array.offset;
}

/* Makes a region like `wanted`, which has its kind and size; and its address if imported, or its
 * buffer if attached. */
spargel_status spg_vk_create_region(spg_vk_device *device, spg_vk_region wanted,
                                    spg_vk_region **region);

/* The region that holds all these bytes, with a reference added; or NULL. */
spg_vk_region *spg_vk_find_region(spg_vk_device *device, const void *address, size_t bytes);

/* Gives up a reference. If it may be the last, the device must have finished with the region. */
void spg_vk_drop_region(spg_vk_device *device, spg_vk_region *region);

/* Whether anyone else has a reference. */
bool spg_vk_region_is_shared(spg_vk_device *device, const spg_vk_region *region);

#endif
