/* Launches the levels of a breadth-first search. */
#include "backend/breadth_first.h"

#include "backend/vulkan/launch.h"

static spargel_status expand_level(spargel_context *context, const spg_breadth_first *search,
                                   spg_array level, spg_array next, int step, int32_t distance) {
  enum { GROUPS_A_PROCESSOR = 2, USUAL_BYTES = 1 << 18 };
  return spg_vk_run(context,
                    &(spg_vk_launch){spg_shader_expand_level,
                                     GROUPS_A_PROCESSOR * spg_planned_processors(context),
                                     .arguments = {step, search->lane_bits, distance},
                                     .arrays = {search->offsets, search->neighbours,
                                                search->distances, level, next, search->widths},
                                     .bytes = USUAL_BYTES});
}

const spg_breadth_first_ops spg_vk_breadth_first_ops = {expand_level, 1600};
