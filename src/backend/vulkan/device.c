#include "backend/vulkan/device.h"

#include <stdlib.h>
#include <string.h>

#include "core/host.h"

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static spg_vk_device *open_devices[SPG_VK_MOST_DEVICES];

spargel_status spg_vk_check(spg_vk_device *device, VkResult result) {
  if (result == VK_ERROR_DEVICE_LOST)
    __atomic_store_n(&device->lost, true, __ATOMIC_RELAXED);
  if (__atomic_load_n(&device->lost, __ATOMIC_RELAXED))
    return SPG_FAIL(SPARGEL_DEVICE_ERROR,
                    "vulkan device %d was lost; it can be opened again once its contexts and their "
                    "objects are destroyed",
                    device->number);
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
      result == VK_ERROR_TOO_MANY_OBJECTS)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of memory on vulkan device %d", device->number);
  if (result < 0)
    return SPG_FAIL(SPARGEL_DEVICE_ERROR, "vulkan device %d failed with VkResult %d",
                    device->number, (int)result);
  return SPARGEL_OK;
}

static VkResult create_handle(spg_vk_device *device) {
  const spg_vk_traits *traits = device->traits;
  const char *extensions[4] = {VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME};
  uint32_t count = 1;
  if (traits->portability_subset)
    extensions[count++] = SPG_VK_PORTABILITY_SUBSET;
  if (traits->full_subgroups)
    extensions[count++] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
  if (traits->import_alignment)
    extensions[count++] = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT size_control = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT,
      .computeFullSubgroups = VK_TRUE};
  VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                          traits->full_subgroups ? &size_control : NULL,
                                          .storageBuffer16BitAccess = VK_TRUE};
  VkPhysicalDeviceFeatures features = {.shaderInt64 = VK_TRUE, .shaderFloat64 = traits->doubles};
  VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = traits->queue_family, .queueCount = 1,
                                   .pQueuePriorities = &(float){1}};
  VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             &v11,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue,
                             .enabledExtensionCount = count,
                             .ppEnabledExtensionNames = extensions,
                             .pEnabledFeatures = &features};
  VkDevice handle;
  VkResult result = spg_vk.CreateDevice(traits->physical, &info, NULL, &handle);
  if (result == VK_SUCCESS)
    spg_vk.GetDeviceQueue(device->handle = handle, traits->queue_family, 0, &device->queue);
  return result;
}

static VkResult create_layout(spg_vk_device *device) {
  VkDescriptorSetLayoutBinding bindings[SPG_VK_SLOTS];
  for (uint32_t slot = 0; slot < SPG_VK_SLOTS; slot++)
    bindings[slot] = (VkDescriptorSetLayoutBinding){slot, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                    VK_SHADER_STAGE_COMPUTE_BIT};
  VkDescriptorSetLayoutCreateInfo slots = {
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
      .bindingCount = SPG_VK_SLOTS, .pBindings = bindings};
  VkPushConstantRange words = {VK_SHADER_STAGE_COMPUTE_BIT, 0, 4 * SPG_VK_PUSH_WORDS};
  VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1, .pSetLayouts = &device->slots,
                                       .pushConstantRangeCount = 1, .pPushConstantRanges = &words};
  VkResult result = spg_vk.CreateDescriptorSetLayout(device->handle, &slots, NULL, &device->slots);
  return result ? result
                : spg_vk.CreatePipelineLayout(device->handle, &layout, NULL, &device->layout);
}

static void destroy_device(spg_vk_device *device) {
  if (device->handle) {
    for (int i = 0; i < SPG_VK_PIPELINES; i++)
      if (device->pipelines[i].variant.shader)
        spg_vk.DestroyPipeline(device->handle, device->pipelines[i].handle, NULL);
    spg_vk.DestroyPipelineLayout(device->handle, device->layout, NULL);
    spg_vk.DestroyDescriptorSetLayout(device->handle, device->slots, NULL);
    spg_vk.DestroyDevice(device->handle, NULL);
  }
  pthread_mutex_destroy(&device->lock);
  pthread_mutex_destroy(&device->pipeline_lock);
  free(device);
}

static spargel_status create_device(int number, spg_vk_device **device) {
  const spg_vk_traits *traits;
  SPG_TRY(spg_vk_traits_of(number, &traits));
  spg_vk_device *fresh = spg_host_alloc(1, sizeof *fresh);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  fresh->traits = traits;
  fresh->number = number;
  pthread_mutex_init(&fresh->lock, NULL);
  pthread_mutex_init(&fresh->pipeline_lock, NULL);
  VkResult result = create_handle(fresh);
  spargel_status status = spg_vk_check(fresh, result ? result : create_layout(fresh));
  if (status == SPARGEL_OK)
    *device = fresh;
  else
    destroy_device(fresh);
  if (status == SPARGEL_DEVICE_ERROR)
    return SPG_FAIL(SPARGEL_NO_DEVICE, "vulkan device %d cannot be opened (VkResult %d)", number,
                    (int)result);
  return status;
}

spargel_status spg_vk_open_device(int number, spg_vk_device **device) {
  pthread_mutex_lock(&opening);
  spargel_status status = open_devices[number] ? spg_vk_check(open_devices[number], VK_SUCCESS)
                                               : create_device(number, &open_devices[number]);
  if (status == SPARGEL_OK)
    (*device = open_devices[number])->references++;
  pthread_mutex_unlock(&opening);
  return status;
}

void spg_vk_close_device(spg_vk_device *device) {
  pthread_mutex_lock(&opening);
  if (--device->references == 0) {
    open_devices[device->number] = NULL;
    destroy_device(device);
  }
  pthread_mutex_unlock(&opening);
}
