/* Copies. The host reads and writes mapped memory itself, and reaches the rest through a staging
 * buffer. */
#include <string.h>

#include "backend/vulkan/launch.h"

enum { STAGING_BYTES = 8 << 20, SMALL_BYTES = 1 << 15, WORDS_A_GROUP = 8 * SPG_VK_THREADS };

static spg_array as_bytes(spg_array array) {
  return (spg_array){array.buffer, array.offset, (int64_t)spg_array_bytes(array), SPARGEL_I8};
}

/* An absent source is zeros. */
static spargel_status copy_words(spargel_context *context, spg_array from, spg_array to) {
  int64_t count = (int64_t)spg_array_bytes(to) / 4;
  return spg_vk_run(context, &(spg_vk_launch){spg_shader_copy, spg_divide_up(count, WORDS_A_GROUP),
                                              .arguments = {count, spg_array_present(from)},
                                              .arrays = {from, to}});
}

static bool is_staging(spg_array array) {
  return spg_vk_region_of(array)->kind == SPG_VK_STAGING;
}

/* A GPU's copy engine suits the bus. Within the device's own memory a shader is several times
 * faster, and for a few bytes it saves the change of engine. */
static bool suits_a_shader(spg_array from, spg_array to) {
  size_t bytes = spg_array_bytes(to);
  return (from.offset | to.offset | bytes) % 4 == 0 &&
         (bytes <= SMALL_BYTES || !(is_staging(from) || is_staging(to)));
}

spargel_status spg_vk_copy(spargel_context *context, spg_array from, spg_array to) {
  VkBufferCopy range = {from.offset, to.offset, spg_array_bytes(to)};
  VkCommandBuffer commands;
  if (range.size == 0 || spg_vk_address(from) == spg_vk_address(to))
    return SPARGEL_OK;
  if (suits_a_shader(from, to))
    return copy_words(context, from, to);
  SPG_TRY(spg_vk_begin_command(context->state, VK_PIPELINE_STAGE_TRANSFER_BIT, &commands));
  spg_vk.CmdCopyBuffer(commands, spg_vk_region_of(from)->buffer, spg_vk_region_of(to)->buffer, 1,
                       &range);
  return spg_vk_end_command(context->state, 2 * (int64_t)range.size);
}

spargel_status spg_vk_zero(spargel_context *context, spg_array array) {
  spg_array bytes = as_bytes(array), zeros = spg_vk_state_of(context)->zeros;
  int64_t head = spg_min((int64_t)(-bytes.offset % 4), bytes.count);
  spg_array words = spg_array_slice(bytes, head, (bytes.count - head) / 4 * 4);
  SPG_TRY(spg_vk_copy(context, zeros, spg_array_slice(bytes, 0, head)));
  SPG_TRY(spg_vk_copy(context, zeros,
                      spg_array_slice(bytes, head + words.count, (bytes.count - head) % 4)));
  return words.count ? copy_words(context, (spg_array){0}, words) : SPARGEL_OK;
}

static spargel_status copy_and_wait(spargel_context *context, spg_array ours, spg_array other,
                                    bool upload) {
  other.count = ours.count;
  SPG_TRY(upload ? spg_vk_copy(context, other, ours) : spg_vk_copy(context, ours, other));
  return spg_vk_synchronize(context);
}

static spargel_status through_staging(spargel_context *context, spg_array ours, char *host,
                                      bool upload) {
  spg_vk_state *state = context->state;
  if (!state->staging)
    SPG_TRY(spg_vk_create_region(state->device,
                                 (spg_vk_region){.kind = SPG_VK_STAGING, .bytes = STAGING_BYTES},
                                 &state->staging));
  for (int64_t done = 0; done < ours.count; done += STAGING_BYTES) {
    spg_array piece = spg_array_slice(ours, done, spg_min(ours.count - done, STAGING_BYTES));
    if (upload)
      memcpy(state->staging->address, host + done, (size_t)piece.count);
    SPG_TRY(copy_and_wait(context, piece, (spg_array){state->staging, .type = SPARGEL_I8}, upload));
    if (!upload)
      memcpy(host + done, state->staging->address, (size_t)piece.count);
  }
  return SPARGEL_OK;
}

static spargel_status with_host(spargel_context *context, spg_array ours, char *host, bool upload) {
  SPG_TRY(spg_vk_region_of(ours)->mapped ? spg_vk_synchronize(context)
                                         : through_staging(context, ours, host, upload));
  if (spg_vk_region_of(ours)->mapped)
    memmove(upload ? spg_vk_address(ours) : host, upload ? host : spg_vk_address(ours),
            (size_t)ours.count);
  return SPARGEL_OK;
}

static spargel_status with_region(spargel_context *context, spg_array ours, spg_vk_region *region,
                                  char *address, bool upload) {
  spg_array theirs = {region, (size_t)(address - region->address), ours.count, SPARGEL_I8};
  if (region->mapped) {
    if (!spg_vk_region_of(ours)->mapped) /* staging reads the caller's array before it waits */
      SPG_TRY(spg_vk_synchronize(context));
    return with_host(context, ours, address, upload);
  }
  SPG_REQUIRE(theirs.offset + (size_t)theirs.count <= region->bytes,
              "an array in device memory reaches past the end of its buffer");
  return copy_and_wait(context, ours, theirs, upload);
}

/* The caller's address may be the host's or the device's. */
static spargel_status transfer(spargel_context *context, spg_array ours, char *address,
                               bool upload) {
  spg_vk_device *device = spg_vk_state_of(context)->device;
  spg_vk_region *region = spg_vk_find_region(device, address, 1);
  if (!region)
    return with_host(context, as_bytes(ours), address, upload);
  spargel_status status = with_region(context, as_bytes(ours), region, address, upload);
  spg_vk_drop_region(device, region);
  return status;
}

spargel_status spg_vk_upload(spargel_context *context, spg_array to, const void *from) {
  return transfer(context, to, (char *)from, true);
}

spargel_status spg_vk_download(spargel_context *context, spg_array from, void *to) {
  return transfer(context, from, to, false);
}
