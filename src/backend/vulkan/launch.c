#include "backend/vulkan/launch.h"

#include <string.h>

typedef struct {
  VkDescriptorBufferInfo ranges[SPG_VK_SLOTS];
  VkWriteDescriptorSet writes[SPG_VK_SLOTS];
  struct {
    uint8_t shifts[SPG_VK_SLOTS];
    uint32_t groups, arguments[SPG_VK_PUSH_WORDS - SPG_VK_SHARED_WORDS];
  } pushed;
  bool shifted;
  int64_t bytes;
} bindings;

static void bind_arrays(const spg_vk_state *state, const spg_array *arrays, bindings *bound) {
  size_t alignment = (size_t)state->device->traits->offset_alignment;
  for (uint32_t slot = 0; slot < SPG_VK_SLOTS; slot++) {
    spg_array array = arrays[slot].count > 0 ? arrays[slot] : state->zeros;
    size_t shift = array.offset % alignment, bytes = spg_array_bytes(array);
    bound->ranges[slot] = (VkDescriptorBufferInfo){
        spg_vk_region_of(array)->buffer, array.offset - shift, (shift + bytes + 3) / 4 * 4};
    bound->writes[slot] = (VkWriteDescriptorSet){
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstBinding = slot, .descriptorCount = 1,
        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &bound->ranges[slot]};
    bound->pushed.shifts[slot] = (uint8_t)shift;
    bound->shifted |= shift != 0;
    bound->bytes += (int64_t)bytes;
  }
}

spargel_status spg_vk_run(spargel_context *context, const spg_vk_launch *launch) {
  spg_vk_state *state = context->state;
  spg_vk_device *device = state->device;
  bindings bound = {.pushed.groups = (uint32_t)launch->groups};
  bind_arrays(state, launch->arrays, &bound);
  memcpy(bound.pushed.arguments, launch->arguments, sizeof launch->arguments);
  spg_vk_variant variant = {
      launch->shader,
      {launch->threads ? launch->threads : SPG_VK_THREADS, device->traits->width, bound.shifted}};
  memcpy(variant.constants + SPG_VK_SHARED_CONSTANTS, launch->constants, sizeof launch->constants);
  VkPipeline pipeline;
  VkCommandBuffer commands;
  SPG_TRY(spg_vk_pipeline(device, &variant, &pipeline));
  SPG_TRY(spg_vk_begin_command(state, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, &commands));
  spg_vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  spg_vk.CmdPushDescriptorSetKHR(commands, VK_PIPELINE_BIND_POINT_COMPUTE, device->layout, 0,
                                 SPG_VK_SLOTS, bound.writes);
  spg_vk.CmdPushConstants(commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          sizeof bound.pushed, &bound.pushed);
  int64_t rows = spg_divide_up(launch->groups, device->traits->most_groups);
  spg_vk.CmdDispatch(commands, (uint32_t)spg_divide_up(launch->groups, rows), (uint32_t)rows, 1);
  return spg_vk_end_command(state, launch->bytes ? launch->bytes : bound.bytes);
}

uint32_t spg_vk_kind(spargel_type type) {
  uint32_t bytes = (uint32_t)spg_part_size(type);
  uint32_t fraction_bits = bytes == 8 ? 52 : bytes == 4 ? 23 : spg_vk_is_bfloat(type) ? 7 : 10;
  return bytes | (spg_is_complex(type) ? 2U : 1U) << 8 |
         (spg_is_integer(type) ? 0 : fraction_bits) << 16;
}

int64_t spg_vk_reducing_groups(const spargel_context *context, int64_t chunks, int per_processor) {
  enum { LARGE_GPU = 64 }; /* a spare workgroup costs far less than an idle processor */
  bool is_unknown = !context->info.processors && !spg_vk_traits_for(context)->emulated;
  int64_t processors = is_unknown ? LARGE_GPU : spg_planned_processors(context);
  return spg_min(chunks, spg_min(processors * per_processor, SPG_VK_REDUCING_GROUPS));
}
