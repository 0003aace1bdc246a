/* Compiles the variants of shaders, and keeps them while the device is open. */
#include <string.h>

#include "backend/vulkan/device.h"

static VkResult compile(const spg_vk_device *device, const spg_vk_variant *variant,
                        VkPipeline *pipeline) {
  VkSpecializationMapEntry entries[SPG_VK_CONSTANTS];
  for (uint32_t i = 0; i < SPG_VK_CONSTANTS; i++)
    entries[i] = (VkSpecializationMapEntry){i, 4 * i, 4};
  VkSpecializationInfo constants = {SPG_VK_CONSTANTS, entries, sizeof variant->constants,
                                    variant->constants};
  /* Where a driver chooses the width shader by shader, this flag holds it to the one it reports. */
  VkPipelineShaderStageCreateFlags flags =
      device->traits->full_subgroups
          ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT
          : 0;
  VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                .flags = flags,
                                                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                .pName = "main", .pSpecializationInfo = &constants},
                                      .layout = device->layout};
  VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                   .codeSize = variant->shader->bytes,
                                   .pCode = variant->shader->code};
  VkResult result = spg_vk.CreateShaderModule(device->handle, &code, NULL, &info.stage.module);
  if (result != VK_SUCCESS)
    return result;
  result = spg_vk.CreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL, pipeline);
  spg_vk.DestroyShaderModule(device->handle, info.stage.module, NULL);
  return result;
}

static spargel_status find_or_compile(spg_vk_device *device, const spg_vk_variant *variant,
                                      VkPipeline *pipeline) {
  uint32_t hash = (uint32_t)(uintptr_t)variant->shader;
  for (int i = 0; i < SPG_VK_CONSTANTS; i++)
    hash = (hash ^ variant->constants[i]) * 16777619U + (hash >> 15);
  for (uint32_t probe = 0; probe < SPG_VK_PIPELINES; probe++) {
    uint32_t place = (hash + probe) % SPG_VK_PIPELINES;
    spg_vk_variant *known = &device->pipelines[place].variant;
    if (!known->shader) {
      SPG_TRY(spg_vk_check(device, compile(device, variant, &device->pipelines[place].handle)));
      *known = *variant;
    }
    if (known->shader == variant->shader &&
        memcmp(known->constants, variant->constants, sizeof known->constants) == 0) {
      *pipeline = device->pipelines[place].handle;
      return SPARGEL_OK;
    }
  }
  return SPG_FAIL(SPARGEL_UNSUPPORTED, "internal limit: more than %d Vulkan pipelines",
                  SPG_VK_PIPELINES);
}

spargel_status spg_vk_pipeline(spg_vk_device *device, const spg_vk_variant *variant,
                               VkPipeline *pipeline) {
  pthread_mutex_lock(&device->pipeline_lock);
  spargel_status status = find_or_compile(device, variant, pipeline);
  pthread_mutex_unlock(&device->pipeline_lock);
  return status;
}
