/* Launches functions of values. shaders/map.glsl is the other side. */
#include <string.h>

#include "backend/maps.h"
#include "backend/vulkan/launch.h"

enum { AT_K, AT_POSITION, AT_SEGMENT, AT_ZERO };

static void set_argument(spg_vk_launch *launch, size_t i, const spg_argument *argument) {
  enum { KINDS = 3, PLACES = 5, SCALARS = 7, VALUES = 2, INDICES = 4 };
  bool is_scalar = !spg_array_present(argument->values);
  bool has_offsets = spg_array_present(argument->offsets);
  spg_array values = is_scalar ? argument->scalar.stored : argument->values;
  launch->arguments[KINDS + i] = spg_array_present(values) ? spg_vk_kind(values.type) : 0;
  launch->arguments[PLACES + i] = is_scalar                                ? AT_ZERO
                                  : has_offsets                            ? AT_SEGMENT
                                  : spg_array_present(argument->positions) ? AT_POSITION
                                                                           : AT_K;
  memcpy(launch->arguments + SCALARS + 4 * i, &argument->scalar.value, sizeof(spg_complex));
  launch->arrays[VALUES + i] = values;
  launch->arrays[INDICES + i] = has_offsets ? argument->offsets : argument->positions;
}

static spargel_status map_values(spargel_context *context, const spg_value_function *map,
                                 int64_t count, spg_array to, const spg_column_filter *nonzeros) {
  spg_vk_launch launch = {
      spg_is_basic(map->function) ? spg_shader_map_basic
      : map->is_complex           ? spg_shader_map_complex
                                  : spg_shader_map_real,
      spg_divide_up(count, SPG_VK_THREADS), .constants = {map->function, map->is_complex},
      .arguments = {count, spg_vk_kind(to.type), spg_max(map->y.offsets.count - 1, 0)},
      .arrays = {to, to}};
  set_argument(&launch, 0, &map->x);
  set_argument(&launch, 1, &map->y);
  return spg_vk_run(context, &launch);
}

const spg_map_ops spg_vk_map_ops = {.map_values = map_values};
