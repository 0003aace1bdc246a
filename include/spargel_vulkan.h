/* Spargel's Vulkan interop. SPDX-License-Identifier: Apache-2.0
 *
 * This header needs no Vulkan header, and its functions exist in every build. On a context of
 * another back end they return SPARGEL_UNSUPPORTED.
 *
 * Vulkan has no pointers, so Spargel gives every buffer a range of addresses. They serve wherever
 * spargel.h takes or gives device memory, and a byte offset may be added to them. The host may
 * follow one only on a device with SPARGEL_FEATURE_HOST_MEMORY, and never into an attached buffer.
 *
 * All contexts on a device share one VkDevice and one queue. Submit to it only while no thread is
 * in a call on that device, and after spargel_synchronize. Begin that work with a memory barrier.
 * Spargel's later work waits for earlier compute and transfer work on the queue by itself.
 */
#ifndef SPARGEL_VULKAN_H
#define SPARGEL_VULKAN_H

#include "spargel.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct spargel_vulkan_handles {
  size_t size;
  uint32_t queue_family;
  struct VkInstance_T *instance; /* these four are VkInstance, VkPhysicalDevice and so on */
  struct VkPhysicalDevice_T *physical_device;
  struct VkDevice_T *device;
  struct VkQueue_T *queue;
} spargel_vulkan_handles;

/* The handles are valid while the context lives. Does not wait. */
SPARGEL_API spargel_status spargel_vulkan_describe(const spargel_context *context,
                                                   spargel_vulkan_handles *handles);

/* Gives the VkBuffer, as an integer, and the offset in it of a device address. The buffer has
 * storage and transfer usage, and may hold other arrays too. Does not wait. */
SPARGEL_API spargel_status spargel_vulkan_locate(const spargel_context *context,
                                                 const void *address, uint64_t *buffer,
                                                 uint64_t *offset);

/* Gives addresses to the first `bytes` bytes, a multiple of 4, of the caller's VkBuffer. It must be
 * of the context's VkDevice, have storage and both transfer usages, and live until it is detached.
 * Does not wait. */
SPARGEL_API spargel_status spargel_vulkan_attach(spargel_context *context, uint64_t buffer,
                                                 uint64_t bytes, void **address);

/* Takes back the addresses that spargel_vulkan_attach gave. Objects that wrap them must be
 * destroyed first. Waits. */
SPARGEL_API spargel_status spargel_vulkan_detach(spargel_context *context, void *address);

#ifdef __cplusplus
}
#endif

#endif
