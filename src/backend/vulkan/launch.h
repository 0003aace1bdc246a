/* Launching a shader. shaders/common.glsl is the other side. */
#ifndef SPG_VULKAN_LAUNCH_H
#define SPG_VULKAN_LAUNCH_H

#include "backend/vulkan/shaders.h"
#include "backend/vulkan/state.h"

enum { SPG_VK_SHARED_CONSTANTS = 3, SPG_VK_SHARED_WORDS = 5 };

typedef struct {
  const spg_vk_shader *shader;
  int64_t groups;
  uint32_t threads; /* default: SPG_VK_THREADS */
  uint32_t constants[SPG_VK_CONSTANTS - SPG_VK_SHARED_CONSTANTS];
  uint32_t arguments[SPG_VK_PUSH_WORDS - SPG_VK_SHARED_WORDS];
  spg_array arrays[SPG_VK_SLOTS]; /* any may be absent or empty */
  int64_t bytes;                  /* about what it moves; default: all of its arrays */
} spg_vk_launch;

spargel_status spg_vk_run(spargel_context *context, const spg_vk_launch *launch);

static inline bool spg_vk_is_bfloat(spargel_type type) {
  return type == SPARGEL_BF16 || type == SPARGEL_CBF16;
}

/* A type as shaders/kind.glsl reads it. */
uint32_t spg_vk_kind(spargel_type type);

/* Which of a shader's builds does arithmetic in this type. */
static inline int spg_vk_build_for(spargel_type type) {
  return 2 * spg_is_double(type) + spg_is_complex(type);
}

/* Workgroups for a shader that strides over `chunks` and then reduces. The count is fixed for a
 * device, and with it the order of the sums. */
int64_t spg_vk_reducing_groups(const spargel_context *context, int64_t chunks, int per_processor);

/* For a shader that sweeps over vectors of this type (shaders/dots.glsl): which of its builds to
 * run, and with how many workgroups. */
static inline int spg_vk_sweep_build_for(const spargel_context *context, spargel_type type) {
  enum { SINGLE_SUMS = 4 };
  return spg_vk_build_for(type) + (spg_vk_traits_for(context)->doubles ? 0 : SINGLE_SUMS);
}

static inline int64_t spg_vk_sweeping_groups(const spargel_context *context, spargel_type type,
                                             int64_t length) {
  enum { THREAD_BYTES = 32 /* of each vector in a chunk */ };
  int64_t chunk = SPG_VK_THREADS * THREAD_BYTES / (int64_t)spargel_type_size(type);
  return spg_vk_reducing_groups(context, spg_divide_up(length, chunk), 4);
}

#endif
