/* Launches a fused vector pass: a sweep over the vectors, and then the scalar steps. They are two
 * launches because Metal cannot order one workgroup's writes before another's reads. */
#include <string.h>

#include "backend/vulkan/launch.h"

enum { FIRST_VECTOR_SLOT = 2, MOST_VECTORS = 8, PRESENT = 1 << 24 };

/* The constants of shaders/sweep.comp. */
enum { READ, WRITTEN, FIRST_STEP, FIRST_DOT = FIRST_STEP + SPG_PASS_VECTOR_STEPS };

_Static_assert(SPG_PASS_VECTOR_STEPS == 6 && SPG_PASS_DOTS == 3 && SPG_PASS_SCALAR_STEPS == 16 &&
                   SPG_SCALAR_COUNT == 24 && SPG_VECTOR_INVERT == 4 &&
                   SPG_SCALAR_STOP_UNLESS_FINITE == 6,
               "shaders/sweep.comp and scalar_steps.comp must follow");

typedef struct {
  spg_vk_launch launch;
  uint32_t vector_count;
} sweep;

/* Numbers the distinct vectors, and notes that this one is READ or WRITTEN. One that is read only
 * after it is written never comes from memory. */
static uint32_t use(sweep *work, spg_array vector, int how) {
  spg_array *known = work->launch.arrays + FIRST_VECTOR_SLOT;
  uint32_t number = 0, *masks = work->launch.constants;
  if (!spg_array_present(vector) || work->vector_count > MOST_VECTORS)
    return 0;
  while (number < work->vector_count &&
         (known[number].buffer != vector.buffer || known[number].offset != vector.offset))
    number++;
  if (number == work->vector_count)
    known[work->vector_count++] = vector;
  masks[how] |= 1U << number & ~masks[WRITTEN];
  return number;
}

static spargel_status run_sweep(spargel_context *context, const spg_pass *pass, int64_t groups) {
  enum { SINGLE_SUMS = 4 };
  sweep work = {{spg_shader_sweep + spg_vk_build_for(pass->type) +
                     (spg_vk_traits_for(context)->doubles ? 0 : SINGLE_SUMS),
                 groups, .arguments = {pass->length},
                 .arrays = {pass->scalars, spg_vk_state_of(context)->shares}}};
  for (int s = 0; s < pass->vector_step_count; s++) {
    const spg_vector_step *step = &pass->vector_steps[s];
    uint32_t a = use(&work, step->a, READ), b = use(&work, step->b, READ);
    work.launch.constants[FIRST_STEP + s] = PRESENT | (uint32_t)step->scalar << 16 |
                                            step->op << 12 | use(&work, step->out, WRITTEN) << 8 |
                                            b << 4 | a;
  }
  for (int d = 0; d < pass->dot_count; d++) {
    uint32_t a = use(&work, pass->dots[d].a, READ), b = use(&work, pass->dots[d].b, READ);
    work.launch.constants[FIRST_DOT + d] = PRESENT | b << 4 | a;
  }
  if (work.vector_count > MOST_VECTORS)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "internal limit: a pass has more than %d vectors",
                    MOST_VECTORS);
  return spg_vk_run(context, &work.launch);
}

static spargel_status run_scalar_steps(spargel_context *context, const spg_pass *pass,
                                       int64_t groups) {
  enum { DOT_SCALARS = 2, STEPS = 4 };
  spg_vk_launch launch = {spg_shader_scalar_steps + spg_vk_traits_for(context)->doubles, 1,
                          .arguments = {groups, pass->dot_count, 0, pass->scalar_step_count},
                          .arrays = {pass->scalars, spg_vk_state_of(context)->shares}};
  for (int d = 0; d < pass->dot_count; d++)
    launch.arguments[DOT_SCALARS] |= (uint32_t)pass->dots[d].scalar << 8 * d;
  memcpy(launch.arguments + STEPS, pass->scalar_steps, sizeof pass->scalar_steps);
  return spg_vk_run(context, &launch);
}

spargel_status spg_vk_run_pass(spargel_context *context, const spg_pass *pass) {
  int64_t groups =
      spg_vk_reducing_groups(context, spg_divide_up(pass->length, 4 * SPG_VK_THREADS), 4);
  SPG_TRY(run_sweep(context, pass, groups));
  return pass->dot_count + pass->scalar_step_count > 0 ? run_scalar_steps(context, pass, groups)
                                                       : SPARGEL_OK;
}
