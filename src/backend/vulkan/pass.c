/* Launches a fused vector pass: a sweep over the vectors, and then the scalar steps. They are two
 * launches because Metal cannot order one workgroup's writes before another's reads. */
#include <string.h>

#include "backend/vulkan/launch.h"

enum { FIRST_VECTOR_SLOT = 2, PRESENT = 1 << 24 };

/* The constants of shaders/sweep.comp. */
enum { READ, WRITTEN, FIRST_STEP, FIRST_DOT = FIRST_STEP + SPG_PASS_VECTOR_STEPS };

enum { STEPS_A_LAUNCH = 16, THREAD_BYTES = 32 /* of each vector in a chunk */ };

_Static_assert(SPG_PASS_VECTOR_STEPS == 6 && SPG_PASS_DOTS == 3 && SPG_PASS_VECTORS <= 8 &&
                   SPG_SCALAR_COUNT == 48 && SPG_VECTOR_INVERT_SIZE == 5 && SPG_SCALAR_MAX == 13,
               "shaders/sweep.comp and scalar_steps.comp must follow");

static spargel_status run_sweep(spargel_context *context, const spg_pass *pass, int64_t groups) {
  enum { SINGLE_SUMS = 4 };
  spg_numbered_pass numbered;
  SPG_TRY(spg_number_pass(pass, &numbered));
  spg_vk_launch launch = {
      spg_shader_sweep + spg_vk_build_for(pass->type) +
          (spg_vk_traits_for(context)->doubles ? 0 : SINGLE_SUMS),
      groups, .constants = {[READ] = numbered.read, [WRITTEN] = numbered.written},
      .arguments = {pass->length}, .arrays = {pass->scalars, spg_vk_state_of(context)->shares}};
  memcpy(launch.arrays + FIRST_VECTOR_SLOT, numbered.vectors, sizeof numbered.vectors);
  for (int s = 0; s < pass->vector_step_count; s++) {
    spg_numbered_step step = numbered.steps[s];
    launch.constants[FIRST_STEP + s] =
        PRESENT | step.scalar << 16 | step.op << 12 | step.out << 8 | step.b << 4 | step.a;
  }
  for (int d = 0; d < pass->dot_count; d++)
    launch.constants[FIRST_DOT + d] = PRESENT | numbered.dots[d].b << 4 | numbered.dots[d].a;
  return spg_vk_run(context, &launch);
}

/* The first launch also finishes the dots. */
static spargel_status run_scalar_steps(spargel_context *context, const spg_pass *pass,
                                       int64_t groups, int first) {
  enum { DOT_SCALARS = 2, STEPS = 4 };
  int64_t count = spg_min(pass->scalar_step_count - first, STEPS_A_LAUNCH);
  spg_vk_launch launch = {spg_shader_scalar_steps + spg_vk_traits_for(context)->doubles, 1,
                          .arguments = {groups, first ? 0 : pass->dot_count, 0, count},
                          .arrays = {pass->scalars, spg_vk_state_of(context)->shares}};
  for (int d = 0; d < pass->dot_count; d++)
    launch.arguments[DOT_SCALARS] |= (uint32_t)pass->dots[d].scalar << 8 * d;
  memcpy(launch.arguments + STEPS, pass->scalar_steps + first,
         (size_t)count * sizeof(spg_scalar_step));
  return spg_vk_run(context, &launch);
}

spargel_status spg_vk_run_pass(spargel_context *context, const spg_pass *pass) {
  int64_t chunk = SPG_VK_THREADS * THREAD_BYTES / (int64_t)spargel_type_size(pass->type);
  int64_t groups = spg_vk_reducing_groups(context, spg_divide_up(pass->length, chunk), 4);
  if (pass->vector_step_count + pass->dot_count > 0)
    SPG_TRY(run_sweep(context, pass, groups));
  for (int first = 0; first < spg_max(pass->scalar_step_count, pass->dot_count > 0);
       first += STEPS_A_LAUNCH)
    SPG_TRY(run_scalar_steps(context, pass, groups, first));
  return SPARGEL_OK;
}
