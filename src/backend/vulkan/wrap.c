/* The caller's memory: addresses that the device gave out, pages of the host, and VkBuffers. */
#include "backend/vulkan/state.h"

_Static_assert(sizeof(VkBuffer) == sizeof(uint64_t), "spargel_vulkan.h passes it as an integer");

static spargel_status import(spargel_context *context, const char *name, void *address,
                             size_t bytes, spg_vk_region **region) {
  int64_t alignment = context->info.import_alignment;
  spg_vk_device *device = spg_vk_state_of(context)->device;
  spg_vk_region *begins_in = spg_vk_find_region(device, address, 1);
  bool overruns = begins_in && begins_in->kind != SPG_VK_IMPORTED;
  if (begins_in)
    spg_vk_drop_region(device, begins_in);
  SPG_REQUIRE(!overruns, "%s reaches past the end of its buffer", name);
  SPG_REQUIRE(alignment > 0,
              "%s is not in the memory of vulkan device %d, so it must be copied, not wrapped",
              name, context->info.device);
  SPG_REQUIRE((uintptr_t)address % (uintptr_t)alignment == 0,
              "%s is not in the memory of vulkan device %d, nor aligned to %" PRId64
              " bytes for import, so it must be copied, not wrapped",
              name, context->info.device, alignment);
  /* Shaders read whole words. */
  spg_vk_region wanted = {
      .kind = SPG_VK_IMPORTED, .address = address, .bytes = (bytes + 3) / 4 * 4};
  spargel_status status = spg_vk_create_region(device, wanted, region);
  return status ? SPG_FAIL(status, "%s cannot be imported: %s", name, spargel_last_error())
                : SPARGEL_OK;
}

spargel_status spg_vk_wrap(spargel_context *context, const char *name, void *address,
                           spg_array *array) {
  size_t bytes = spg_array_bytes(*array);
  SPG_TRY(spg_vk_check_array_size(context, bytes));
  spg_vk_region *region = spg_vk_find_region(spg_vk_state_of(context)->device, address, bytes);
  if (!region)
    SPG_TRY(import(context, name, address, bytes, &region));
  array->buffer = region;
  array->offset = (size_t)((char *)address - region->address);
  return SPARGEL_OK;
}

/* An import lasts only as long as the arrays in it. Other regions have an owner, and should outlast
 * what wraps them. */
void spg_vk_unwrap(spargel_context *context, spg_array array) {
  spg_vk_state *state = context->state;
  spg_vk_region *region = spg_vk_region_of(array);
  if (region->kind == SPG_VK_IMPORTED || !spg_vk_region_is_shared(state->device, region))
    spg_vk_wait(state);
  spg_vk_drop_region(state->device, region);
}

spargel_status spg_vk_locate(const spargel_context *context, const void *address, uint64_t *buffer,
                             uint64_t *offset) {
  spg_vk_device *device = spg_vk_state_of(context)->device;
  spg_vk_region *region = spg_vk_find_region(device, address, 1);
  SPG_REQUIRE(region, "address is not in the memory of vulkan device %d", device->number);
  *buffer = (uint64_t)region->buffer;
  *offset = (uint64_t)((const char *)address - region->address);
  spg_vk_drop_region(device, region);
  return SPARGEL_OK;
}

spargel_status spg_vk_attach(spargel_context *context, uint64_t buffer, uint64_t bytes,
                             void **address) {
  spg_vk_region wanted = {.kind = SPG_VK_ATTACHED, .bytes = bytes}, *region;
  wanted.buffer = (VkBuffer)buffer; /* NOLINT(performance-no-int-to-ptr) */
  SPG_TRY(spg_vk_create_region(spg_vk_state_of(context)->device, wanted, &region));
  *address = region->address;
  return SPARGEL_OK;
}

spargel_status spg_vk_detach(spargel_context *context, void *address) {
  spg_vk_state *state = context->state;
  spg_vk_region *region = spg_vk_find_region(state->device, address, 1);
  bool attached = region && region->kind == SPG_VK_ATTACHED && region->address == address;
  if (region)
    spg_vk_drop_region(state->device, region);
  SPG_REQUIRE(attached, "address is not one that spargel_vulkan_attach gave");
  SPG_REQUIRE(!spg_vk_region_is_shared(state->device, region),
              "an object still wraps the buffer at address");
  spargel_status status = spg_vk_wait(state);
  spg_vk_drop_region(state->device, region);
  return status;
}
