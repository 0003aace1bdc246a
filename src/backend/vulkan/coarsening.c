/* Launches the steps of multigrid's set-up. */
#include "backend/coarsening.h"

#include "backend/vulkan/launch.h"

extern const spg_vk_shader spg_shader_coarsening[]; /* for f32, and for f64 */

#define BOUND(name) job->name,

static spargel_status run_step(spargel_context *context, const spg_coarsening *job, int step) {
  spg_coarsening_sizes sizes = job->sizes;
  int64_t lanes = spg_min(sizes.lanes, spg_vk_traits_for(context)->width);
  int64_t groups =
      step == SPG_INVERT_MATRIX ? 1 : spg_divide_up(sizes.items * lanes, SPG_VK_THREADS);
  return spg_vk_run(
      context, &(spg_vk_launch){
                   &spg_shader_coarsening[job->type == SPARGEL_F64], groups, .constants = {step},
                   .arguments = {sizes.items, sizes.rows, sizes.level, sizes.block,
                                 sizes.vector_count, sizes.has_vectors, sizes.links_all,
                                 sizes.round, sizes.most_aggregates, lanes},
                   .arrays = {SPG_COARSENING_ARRAYS(BOUND, BOUND)}});
}

const spg_coarsening_ops spg_vk_coarsening_ops = {run_step};
