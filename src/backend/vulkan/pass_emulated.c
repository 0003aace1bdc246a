#include "backend/vulkan/pass_emulated.h"

#include "backend/vulkan/launch.h"

/* Returns whether the pass is at most a step without a division, and the norm of its result. */
static bool is_simple(const spg_pass *pass) {
  const spg_vector_step *step = pass->vector_steps;
  const spg_dot *dot = pass->dots;
  if (pass->vector_step_count > 1 || pass->dot_count > 1 || pass->scalar_step_count > 0)
    return false;
  if (pass->dot_count > 0 && !spg_same_array(dot->a, dot->b))
    return false;
  return pass->vector_step_count == 0 || (step->op <= SPG_VECTOR_MULTIPLY &&
                                          (!pass->dot_count || spg_same_array(dot->a, step->out)));
}

spargel_status spg_vk_run_emulated_pass(spargel_context *context, const spg_pass *pass) {
  enum { HAS_DOT = 2, ITEMS = 4 /* of a thread, that repay its part in the sum */ };
  if (!is_simple(pass))
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "vulkan device %d has no f64 for this pass over vectors",
                    context->info.device);
  spg_vk_state *state = context->state;
  bool has_step = pass->vector_step_count > 0;
  spg_vector_step step = has_step ? pass->vector_steps[0] : (spg_vector_step){.b = pass->dots[0].b};
  int64_t groups =
      spg_min(spg_divide_up(pass->length, ITEMS * SPG_VK_THREADS), SPG_VK_REDUCING_GROUPS);
  spg_vk_launch launch = {
      spg_shader_emulated_pass, groups,
      .constants = {spg_is_complex(pass->type), has_step ? step.op + 1 : 0, pass->dot_count > 0},
      .arguments = {pass->length, step.scalar, pass->dots[0].scalar},
      .arrays = {pass->scalars, state->shares, step.out, step.a, step.b}};
  SPG_TRY(spg_vk_end_pass(state));
  SPG_TRY(spg_vk_run(context, &launch));
  if (pass->dot_count == 0)
    return SPARGEL_OK;
  return spg_vk_run(context, &(spg_vk_launch){spg_shader_emulated_pass, 1,
                                              .constants = {[HAS_DOT] = true, true},
                                              .arguments = {groups, 0, pass->dots[0].scalar},
                                              .arrays = {pass->scalars, state->shares}});
}
