#include "dense/passes.h"

#include <math.h>

spargel_status spg_run_pass(spargel_context *context, spg_pass *pass) {
  spargel_status status =
      spg_pass_has_work(pass) ? context->backend->pass->run(context, pass) : SPARGEL_OK;
  *pass = spg_begin_pass(pass->scalars);
  return status;
}

spargel_status spg_rescale(spargel_context *context, spg_array from, double multiplier,
                           spg_array to) {
  spg_term term = {.values = from, .coefficient.value.re = multiplier};
  return multiplier == 1 ? spg_cast(context, from, to)
                         : spg_combine_values(context, term, (spg_term){0}, false, to);
}

/* A pass rounds its multiplier to the vectors' type, and may flush subnormal numbers. */
static bool suits_a_pass(double multiplier, spargel_type type) {
  double limit = spg_is_double(type) ? 0x1p500 : 0x1p60;
  return multiplier == 0 || (fabs(multiplier) <= limit && fabs(multiplier) >= 1 / limit);
}

spargel_status spg_combine(spargel_context *context, spg_array scalars, spg_array out, spg_array a,
                           double multiplier, spg_array b, double *norm) {
  enum { MULTIPLIER = SPG_SCALAR_STOP + 1, SQUARED, USED };
  spg_complex values[USED] = {[MULTIPLIER] = {multiplier, 0}};
  /* The download of the norm is a wait, before which `values` lasts. */
  SPG_TRY(
      (norm ? spg_queue_upload : spg_upload)(context, spg_array_slice(scalars, 0, USED), values));
  spg_pass pass = spg_begin_pass(scalars);
  if (suits_a_pass(multiplier, out.type))
    spg_vector(&pass, spg_array_present(a) ? SPG_VECTOR_ADD_SCALED : SPG_VECTOR_SCALE, out, a,
               MULTIPLIER, b);
  else
    SPG_TRY(spg_combine_values(context, (spg_term){.values = b, .coefficient.value.re = multiplier},
                               spg_plain_term(a, (spg_array){0}), false, out));
  if (norm)
    spg_dot_into(&pass, SQUARED, out, out);
  SPG_TRY(spg_run_pass(context, &pass));
  if (!norm)
    return SPARGEL_OK;
  SPG_TRY(spg_download(context, spg_array_slice(scalars, 0, USED), values));
  *norm = sqrt(values[SQUARED].re);
  return SPARGEL_OK;
}

spargel_status spg_normalize(spargel_context *context, spg_array scalars, spg_array vector,
                             int *exponent, double *norm) {
  spg_summary sizes;
  SPG_TRY(spg_summarize(context, ex_magnitude(vector, ex_index()), vector.count, &sizes));
  *exponent = 0;
  *norm = sizes.max ? INFINITY : 0;
  if (sizes.max == 0 || sizes.max >= SPG_IMAGE_INFINITY)
    return SPARGEL_OK;
  *exponent = spg_image_exponent(sizes.max);
  return spg_combine(context, scalars, vector, (spg_array){0}, ldexp(1, -*exponent), vector, norm);
}

spargel_status spg_invert(spargel_context *context, spg_array scalars, spg_vector_op op,
                          spg_array vector) {
  SPG_TRY(spg_zero(context, scalars));
  spg_pass pass = spg_begin_pass(scalars);
  spg_vector(&pass, op, vector, (spg_array){0}, SPG_SCALAR_STOP, vector);
  return spg_run_pass(context, &pass);
}

spargel_status spg_multiply_elements(spargel_context *context, spg_array scalars, spg_array out,
                                     spg_array a, spg_array b) {
  SPG_TRY(spg_zero(context, scalars));
  spg_pass pass = spg_begin_pass(scalars);
  spg_times(&pass, out, a, b);
  return spg_run_pass(context, &pass);
}

spargel_status spg_find_not_finite(spargel_context *context, spg_array values, int64_t *position) {
  return spg_find_first(context, ex_not_finite(values, ex_index()), values.count, position);
}

spargel_status spg_fill_with(spargel_context *context, spg_expr numbers, spg_array spare,
                             spg_array out) {
  spare.type = SPARGEL_I32;
  spare.count = out.count;
  SPG_TRY(spg_evaluate(context, numbers, spare));
  return spg_cast(context, spare, out);
}

spg_expr spg_hashed(spg_expr position, int seed) {
  spg_expr once = ex_times(ex_plus(position, seed * INT64_C(1000003)), 0x5851f42d4c957f2d);
  return ex_times(ex_xor(ex_shr(once, 29), once), 0x2545f4914f6cdd1d);
}

spg_expr spg_scattered_numbers(int seed) {
  return ex_shr(spg_hashed(ex_index(), seed), 52);
}
