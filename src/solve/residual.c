#include "solve/residual.h"

#include <math.h>

#include "multiply/spmv.h"

static spargel_status scale_and_measure(spg_residual *residual) {
  spargel_context *context = residual->context;
  spg_array vector = residual->scaled;
  spg_summary sizes;
  SPG_TRY(spg_summarize(context, ex_magnitude(vector, ex_index()), vector.count, &sizes));
  residual->scale = 1;
  residual->norm = sizes.max ? INFINITY : 0;
  if (sizes.max == 0 || sizes.max >= SPG_IMAGE_INFINITY)
    return SPARGEL_OK;
  int exponent = spg_image_exponent(sizes.max);
  spg_complex squared;
  SPG_TRY(
      spg_combine(context, residual->scalars, vector, (spg_array){0}, ldexp(1, -exponent), vector));
  SPG_TRY(spg_download(context, spg_array_slice(residual->scalars, SPG_R_SQUARED, 1), &squared));
  residual->scale = ldexp(1, exponent);
  residual->norm = sqrt(squared.re) * residual->scale;
  return SPARGEL_OK;
}

spargel_status spg_update_residual(spg_residual *residual, spg_array x) {
  SPG_TRY(spg_cast(residual->context, residual->b, residual->scaled));
  if (spg_array_present(x)) {
    spg_spmv_operands operands = {
        .alpha.value.re = -1, .beta.value.re = 1, .x = x, .y = residual->scaled};
    if (spg_array_present(residual->wide_x)) {
      SPG_TRY(spg_cast(residual->context, x, residual->wide_x));
      operands.x = residual->wide_x;
    }
    SPG_TRY(spg_spmv_apply(residual->product, &operands));
  }
  return scale_and_measure(residual);
}
