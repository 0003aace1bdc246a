#include "backend/pass.h"

/* An absent vector gets 0. One that is read only after it is written never comes from memory. */
static uint8_t use(spg_numbered_pass *pass, spg_array vector, uint32_t *mask) {
  int number = 0;
  if (!spg_array_present(vector) || pass->vector_count > SPG_PASS_VECTORS)
    return 0;
  while (number < pass->vector_count && !spg_same_array(pass->vectors[number], vector))
    number++;
  pass->vector_count += number == pass->vector_count;
  if (number < SPG_PASS_VECTORS)
    pass->vectors[number] = vector;
  *mask |= 1U << number & ~pass->written;
  return (uint8_t)number;
}

spargel_status spg_number_pass(const spg_pass *pass, spg_numbered_pass *numbered) {
  *numbered = (spg_numbered_pass){0};
  for (int s = 0; s < pass->vector_step_count; s++) {
    const spg_vector_step *step = &pass->vector_steps[s];
    uint8_t a = use(numbered, step->a, &numbered->read),
            b = use(numbered, step->b, &numbered->read);
    uint8_t out = use(numbered, step->out, &numbered->written);
    numbered->steps[s] = (spg_numbered_step){
        step->op, step->scalar, out, a, b, true, spg_same_array(step->out, pass->cold)};
    for (int earlier = 0; earlier < s; earlier++)
      numbered->steps[earlier].is_final &= numbered->steps[earlier].out != out;
  }
  for (int d = 0; d < pass->dot_count; d++) {
    numbered->dots[d].a = use(numbered, pass->dots[d].a, &numbered->read);
    numbered->dots[d].b = use(numbered, pass->dots[d].b, &numbered->read);
  }
  if (numbered->vector_count > SPG_PASS_VECTORS)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "internal limit: a pass has more than %d vectors",
                    SPG_PASS_VECTORS);
  return SPARGEL_OK;
}
