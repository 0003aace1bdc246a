/* Launches a fused vector pass: a sweep over the vectors, and then its ending, which adds up the
 * dots and runs the scalar steps. They are two launches because Metal cannot order one workgroup's
 * writes before another's reads. In a recording, an ending waits to see whether the next sweep can
 * do its work. */
#include <string.h>

#include "backend/vulkan/launch.h"
#include "backend/vulkan/pass_emulated.h"

enum { FIRST_VECTOR_SLOT = 2, EARLIER_SLOT = 10, PRESENT = 1 << 24 };

/* The constants of shaders/sweep.comp. */
enum { MASKS, ENDS_EARLIER, FIRST_STEP, FIRST_DOT = FIRST_STEP + SPG_PASS_VECTOR_STEPS };

_Static_assert(SPG_PASS_VECTOR_STEPS == 6 && SPG_PASS_DOTS == 3 && SPG_PASS_VECTORS <= 8 &&
                   SPG_SCALAR_COUNT == 48 && SPG_VECTOR_INVERT_SIZE == 5 && SPG_SCALAR_MAX == 13 &&
                   SPG_VK_ENDING_STEPS == 16,
               "shaders/sweep.comp and ending.glsl must follow");
_Static_assert(SPG_VK_HALF_WORDS ==
                       2 * (SPG_SCALAR_COUNT + SPG_PASS_DOTS * SPG_VK_REDUCING_GROUPS) &&
                   sizeof(spg_scalar_step) == sizeof(uint32_t),
               "state.h must follow");

/* Sweeps leave their results in the two halves in turn, so that one can read the last one's. */
static spg_array latest_half(const spg_vk_state *state) {
  int64_t half = state->shares.count / 2;
  return spg_array_slice(state->shares, state->sweeps % 2 * half, half);
}

static spg_vk_launch with_ending(const spg_vk_state *state, const spg_vk_shader *shader,
                                 int64_t groups, const spg_vk_ending *ending) {
  spg_vk_launch launch = {shader, groups,
                          .arrays = {ending->scalars, [EARLIER_SLOT] = latest_half(state)}};
  memcpy(launch.arguments, &ending->arguments, sizeof ending->arguments);
  return launch;
}

spargel_status spg_vk_end_pass(spg_vk_state *state) {
  spg_vk_ending ending = state->ending;
  if (!ending.context)
    return SPARGEL_OK;
  state->ending.context = NULL;
  spg_vk_launch launch =
      with_ending(state, spg_shader_scalar_steps + state->device->traits->doubles, 1, &ending);
  return spg_vk_run(ending.context, &launch);
}

static spargel_status run_sweep(spargel_context *context, const spg_pass *pass, int64_t groups) {
  spg_vk_state *state = context->state;
  spg_numbered_pass numbered;
  SPG_TRY(spg_number_pass(pass, &numbered));
  if (!spg_same_array(state->ending.scalars, pass->scalars))
    SPG_TRY(spg_vk_end_pass(state));
  const spg_vk_shader *shader = spg_shader_sweep + spg_vk_sweep_build_for(context, pass->type);
  spg_vk_launch launch = with_ending(state, shader, groups, &state->ending);
  launch.constants[MASKS] = numbered.read | numbered.written << 8;
  launch.constants[ENDS_EARLIER] = state->ending.context != NULL;
  launch.arguments[sizeof state->ending.arguments / sizeof(uint32_t)] = (uint32_t)pass->length;
  state->ending.context = NULL;
  state->sweeps++;
  launch.arrays[0] = pass->scalars;
  launch.arrays[1] = latest_half(state);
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

/* For the steps from `first` on. The first ending also finishes the dots. */
static spg_vk_ending ending_of(spargel_context *context, const spg_pass *pass, int64_t groups,
                               int first) {
  size_t count = (size_t)spg_min(pass->scalar_step_count - first, SPG_VK_ENDING_STEPS);
  spg_vk_ending ending = {context, pass->scalars, {groups, first ? 0 : pass->dot_count, 0, count}};
  for (int d = 0; d < pass->dot_count; d++)
    ending.arguments.dot_scalars |= (uint32_t)pass->dots[d].scalar << 8 * d;
  memcpy(ending.arguments.steps, pass->scalar_steps + first, count * sizeof(spg_scalar_step));
  return ending;
}

static spargel_status run_pass(spargel_context *context, const spg_pass *pass) {
  spg_vk_state *state = context->state;
  if (spg_is_double(pass->type) && !state->device->traits->doubles)
    return spg_vk_run_emulated_pass(context, pass);
  int64_t groups = spg_vk_sweeping_groups(context, pass->type, pass->length);
  bool sweeps = pass->vector_step_count + pass->dot_count > 0;
  bool may_wait =
      sweeps && state->recording.commands && pass->scalar_step_count <= SPG_VK_ENDING_STEPS;
  SPG_TRY(sweeps ? run_sweep(context, pass, groups) : spg_vk_end_pass(state));
  for (int first = 0; first < spg_max(pass->scalar_step_count, pass->dot_count > 0);
       first += SPG_VK_ENDING_STEPS) {
    state->ending = ending_of(context, pass, groups, first);
    if (!may_wait)
      SPG_TRY(spg_vk_end_pass(state));
  }
  return SPARGEL_OK;
}

const spg_pass_ops spg_vk_pass_ops = {.run = run_pass};
