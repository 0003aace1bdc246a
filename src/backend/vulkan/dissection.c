/* Launches the steps of nested dissection. */
#include "backend/dissection.h"

#include "backend/vulkan/launch.h"

_Static_assert(sizeof(spg_subgraph_record) == 128, "dissection_steps.comp states this size");

static spargel_status run_step(spargel_context *context, const spg_dissection *job, int step) {
  spg_dissection_sizes sizes = job->sizes;
  int64_t groups = step < SPG_SEARCH               ? spg_divide_up(sizes.vertices, SPG_VK_THREADS)
                   : step == SPG_SEARCH_WIDE_LEVEL ? (int64_t)sizes.subgraphs * sizes.pieces
                                                   : sizes.subgraphs;
  return spg_vk_run(
      context,
      &(spg_vk_launch){
          step == SPG_ORDER_LEAVES ? spg_shader_dissection_leaves : spg_shader_dissection_steps,
          groups, step == SPG_CHOOSE_LEVEL ? SPG_LEVEL_THREADS : SPG_VK_THREADS,
          .constants = {step},
          .arguments = {sizes.vertices, sizes.subgraphs, sizes.depth, sizes.lane_bits, sizes.level,
                        sizes.levels, sizes.pieces, sizes.stripes, sizes.coarse_vertices},
          .arrays = {job->offsets, job->neighbours, job->weights, job->records, job->labels,
                     job->distances, job->states, job->gains, job->lists, job->owners, job->table,
                     job->order}});
}

const spg_dissection_ops spg_vk_dissection_ops = {run_step, 450000, 300, 4000};
