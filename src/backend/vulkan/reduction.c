/* Launches reductions. */
#include <string.h>

#include "backend/reduction.h"
#include "backend/vulkan/launch.h"

enum { SEGMENT_WORDS = 5 };

static void put_segments(const spg_segments *segments, uint32_t *words) {
  memcpy(words,
         (uint32_t[SEGMENT_WORDS]){spg_array_present(segments->starts), segments->base,
                                   segments->count, segments->longest, segments->total},
         sizeof(uint32_t[SEGMENT_WORDS]));
}

/* Sets what shaders/segments.glsl reads, and runs the shader. */
static spargel_status run_over(spargel_context *context, const spg_segments *segments,
                               spg_vk_launch *launch) {
  int lane_bits = spg_lane_bits(segments, (int)spg_vk_traits_for(context)->width);
  launch->groups = spg_divide_up(segments->count << lane_bits, SPG_VK_THREADS);
  launch->arguments[0] = lane_bits;
  put_segments(segments, launch->arguments + 1);
  launch->arrays[0] = segments->starts;
  return spg_vk_run(context, launch);
}

static uint32_t kind_of(spg_array array) {
  return spg_array_present(array) ? spg_vk_kind(array.type) : 0;
}

static spargel_status reduce(spargel_context *context, const spg_reduction *job) {
  enum { LINES = 1 + SEGMENT_WORDS, KINDS = LINES + SEGMENT_WORDS, EXTENT = KINDS + 4 };
  uint32_t flags = job->least | job->skips_nan << 1 | job->averages << 2 |
                   spg_array_present(job->sources) << 3 | spg_array_present(job->partials) << 4 |
                   spg_array_present(job->positions) << 5;
  spg_vk_launch launch = {spg_shader_reduce, .constants = {job->fold},
                          .arguments = {[KINDS] = kind_of(job->values),
                                        kind_of(job->others),
                                        kind_of(job->results),
                                        flags},
                          .arrays = {[1] = job->lines.starts,
                                     job->values,
                                     job->others,
                                     job->sources,
                                     job->partials,
                                     job->results,
                                     job->results,
                                     job->positions}};
  put_segments(&job->lines, launch.arguments + LINES);
  memcpy(launch.arguments + EXTENT, &job->extent, sizeof job->extent);
  return run_over(context, &job->segments, &launch);
}

static spargel_status normalize(spargel_context *context, const spg_segments *segments,
                                spg_array owners, spg_array partials, spg_array values) {
  return run_over(context, segments,
                  &(spg_vk_launch){spg_shader_normalize,
                                   .arguments = {[1 + SEGMENT_WORDS] = kind_of(values),
                                                 spg_array_present(owners)},
                                   .arrays = {[1] = values, values, owners, partials}});
}

const spg_reduction_ops spg_vk_reduction_ops = {.reduce = reduce, .normalize = normalize};
