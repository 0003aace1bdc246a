#include "solve/krylov.h"

#include "multiply/spmv.h"

spargel_status spg_apply_operator(const spg_krylov *krylov, spg_array out, spg_array in) {
  spg_spmv_operands operands = {.alpha.value.re = 1, .x = in, .y = out};
  return spg_spmv_apply(krylov->product, &operands);
}

/* Every dot product of every solver is summed here. */
spargel_status spg_run_pass(spargel_context *context, spg_pass *pass) {
  spargel_status status = pass->length ? context->backend->run_pass(context, pass) : SPARGEL_OK;
  pass->vector_step_count = pass->dot_count = pass->scalar_step_count = 0;
  return status;
}

spargel_status spg_combine(spargel_context *context, spg_array scalars, spg_array out, spg_array a,
                           double factor, spg_array b) {
  enum { FACTOR = SPG_FIRST_OWN_SCALAR };
  spg_complex values[SPG_SCALAR_COUNT] = {[FACTOR] = {factor, 0}};
  SPG_TRY(spg_upload(context, scalars, values));
  spg_pass pass = spg_begin_pass(scalars, out);
  spg_vector(&pass, spg_array_present(a) ? SPG_VECTOR_ADD_SCALED : SPG_VECTOR_SCALE, out, a, FACTOR,
             b);
  spg_dot_into(&pass, SPG_R_SQUARED, out, out);
  return spg_run_pass(context, &pass);
}

spargel_status spg_find_not_finite(spargel_context *context, spg_array values, int64_t *position) {
  return spg_find_first(context, ex_above(ex_magnitude(values, ex_index()), SPG_IMAGE_INFINITY - 1),
                        values.count, position);
}
