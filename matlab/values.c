/* Moves values between the language's arrays and the library's. */
#include "gateway.h"

spargel_type type_for(bool complex) {
  return complex ? SPARGEL_CF64 : SPARGEL_F64;
}

spargel_convert_options form(bool complex) {
  return (spargel_convert_options){.size = sizeof(spargel_convert_options),
                                   .value_type = type_for(complex),
                                   .flags = SPARGEL_DROP_ZEROS};
}

spargel_scalar scalar_of(const mxArray *value) {
  return spargel_complex(*mxGetPr(value), mxIsComplex(value) ? *mxGetPi(value) : 0);
}

double *values_of(const mxArray *array, size_t count, bool complex) {
  const double *re = mxGetPr(array), *im = mxIsComplex(array) ? mxGetPi(array) : NULL;
  if (!complex)
    return (double *)re;
  double *pairs = mxCalloc(2 * count + 1, sizeof *pairs);
  for (size_t k = 0; k < count; k++) {
    pairs[2 * k] = re[k];
    pairs[2 * k + 1] = im ? im[k] : 0;
  }
  return pairs;
}

void split_pairs(const double *pairs, size_t count, mxArray *array) {
  double *re = mxGetPr(array), *im = mxGetPi(array);
  for (size_t k = 0; k < count; k++) {
    re[k] = pairs[2 * k];
    im[k] = pairs[2 * k + 1];
  }
}

spargel_dense *new_dense(spargel_context *context, int64_t rows, int64_t cols, bool complex,
                         const mxArray *given) {
  spargel_dense_desc desc = {sizeof desc, type_for(complex), .rows = rows, .cols = cols};
  if (given)
    desc.values = values_of(given, (size_t)(rows * cols), complex);
  spargel_dense **dense = &new_temporary()->dense;
  must(spargel_dense_create(context, &desc, dense));
  return *dense;
}

spargel_dense *uploaded(spargel_context *context, const mxArray *given, bool complex) {
  return new_dense(context, (int64_t)mxGetM(given), (int64_t)mxGetN(given), complex, given);
}

mxArray *downloaded(spargel_context *context, const spargel_dense *dense) {
  spargel_dense_desc desc = {.size = sizeof desc};
  must(spargel_dense_describe(dense, &desc));
  bool complex = desc.type == SPARGEL_CF64;
  size_t count = (size_t)(desc.rows * desc.cols);
  mxArray *array = mxCreateDoubleMatrix((mwSize)desc.rows, (mwSize)desc.cols, complex);
  double *values = complex ? mxCalloc(2 * count + 1, sizeof *values) : mxGetPr(array);
  must(spargel_dense_download(context, dense, values));
  if (complex)
    split_pairs(values, count, array);
  return array;
}

spargel_matrix *suited(stored A, bool complex) {
  if (!complex || is_complex(A))
    return A.matrix;
  spargel_convert_options options = form(true);
  spargel_matrix **copy = &new_temporary()->matrix;
  must(spargel_convert(A.context, A.matrix, &options, copy, NULL));
  return *copy;
}
