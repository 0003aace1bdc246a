/* An open Vulkan device. All contexts on it share one, so that they can read each other's arrays.
 */
#ifndef SPG_VULKAN_DEVICE_H
#define SPG_VULKAN_DEVICE_H

#include <pthread.h>

#include "backend/vulkan/traits.h"

enum { SPG_VK_PUSH_WORDS = 32, SPG_VK_CONSTANTS = 14, SPG_VK_PIPELINES = 4096 };

typedef struct {
  const uint32_t *code;
  size_t bytes;
} spg_vk_shader;

typedef struct {
  const spg_vk_shader *shader;
  uint32_t constants[SPG_VK_CONSTANTS]; /* by their numbers in the shader */
} spg_vk_variant;

typedef struct {
  const spg_vk_traits *traits;
  int number, references;
  VkDevice handle;
  VkQueue queue;
  VkDescriptorSetLayout slots;
  VkPipelineLayout layout; /* every shader's */
  bool lost;

  pthread_mutex_t lock; /* of the queue and the regions */
  struct spg_vk_region *regions;
  int64_t allocated_bytes;

  pthread_mutex_t pipeline_lock;
  struct {
    spg_vk_variant variant;
    VkPipeline handle;
  } pipelines[SPG_VK_PIPELINES]; /* a hash table of fixed size, so that a launch allocates nothing
                                  */
} spg_vk_device;

/* Adds a reference, which spg_vk_close_device gives up. */
spargel_status spg_vk_open_device(int number, spg_vk_device **device);
void spg_vk_close_device(spg_vk_device *device);

/* Turns the outcome of a Vulkan call into a status. Once the device is lost, nothing succeeds. */
spargel_status spg_vk_check(spg_vk_device *device, VkResult result);

/* The driver compiles a variant when it is first asked for. */
spargel_status spg_vk_pipeline(spg_vk_device *device, const spg_vk_variant *variant,
                               VkPipeline *pipeline);

#endif
