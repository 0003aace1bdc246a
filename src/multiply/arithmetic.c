#include "multiply/arithmetic.h"

#include <math.h>

#include "matrix/dense.h"

spargel_status spg_arithmetic_type(spargel_type A, spargel_type x, spargel_type y,
                                   spargel_type *type) {
  bool complex = spg_is_complex(y),
       is_double = spg_is_double(A) || spg_is_double(x) || spg_is_double(y);
  bool fits = spg_is_integer(y) ? y == SPARGEL_I32 && spg_is_integer(A) && spg_is_integer(x)
                                : spg_is_complex(A) == complex && (complex || !spg_is_complex(x)) &&
                                      A != SPARGEL_I32 && !(A == SPARGEL_I8 && is_double);
  if (!fits)
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH,
                    "there is no product of A in %s and x in %s into y in %s; convert one of them",
                    spargel_type_name(A), spargel_type_name(x), spargel_type_name(y));
  *type = y == SPARGEL_I32 ? y : is_double ? spg_double_type(y) : spg_single_type(y);
  return SPARGEL_OK;
}

spargel_status spg_choose_solve_type(const char *name, spargel_type matrix, spargel_type *type) {
  spargel_type arithmetic;
  SPG_TRY(
      spg_choose_value_type(name, spg_is_double(matrix) ? matrix : spg_single_type(matrix), type));
  if (spg_is_integer(matrix))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "A has type %s, but a solve needs floating-point values",
                    spargel_type_name(matrix));
  if (spg_arithmetic_type(matrix, *type, *type, &arithmetic) != SPARGEL_OK || arithmetic != *type)
    return SPG_FAIL(
        SPARGEL_TYPE_MISMATCH,
        "the type of %s is %s, which is not one that a system with A in %s is solved in", name,
        spargel_type_name(*type), spargel_type_name(matrix));
  return SPARGEL_OK;
}

spargel_status spg_check_arithmetic(const spargel_context *context, const char *what,
                                    spargel_type type) {
  if (spg_is_double(type) && !spg_has_feature(context, SPARGEL_FEATURE_DOUBLE))
    return SPG_FAIL(SPARGEL_UNSUPPORTED,
                    "this %s is in %s, but %s device %d has no double precision; use single "
                    "precision or the cpu back end",
                    what, spargel_type_name(type), spargel_backend_name(context->info.backend),
                    context->info.device);
  if (spg_is_integer(type) && !spg_has_feature(context, SPARGEL_FEATURE_INTEGER_VALUES))
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "this %s is in %s, but the %s back end has no integer %ss",
                    what, spargel_type_name(type), spargel_backend_name(context->info.backend),
                    what);
  return SPARGEL_OK;
}

spargel_status spg_read_coefficient(const spargel_context *context, const char *name,
                                    spargel_scalar scalar, spargel_type arithmetic,
                                    const char *output_name, spg_array output,
                                    spg_coefficient *coefficient) {
  *coefficient = (spg_coefficient){.value = {scalar.re, scalar.im}};
  if (scalar.stored) {
    SPG_TRY(spg_vector_of(context, name, scalar.stored, arithmetic, 1, &coefficient->stored));
    SPG_REQUIRE(!spg_arrays_overlap(context, coefficient->stored, output), "%s is stored inside %s",
                name, output_name);
    coefficient->value = (spg_complex){0, 0};
  } else if (scalar.im != 0 && !spg_is_complex(output.type)) {
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "%s is complex, but %s has type %s", name, output_name,
                    spargel_type_name(output.type));
  } else if (output.type == SPARGEL_I32 &&
             (scalar.re != floor(scalar.re) || fabs(scalar.re) > INT32_MAX)) {
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "%s is %g, but %s has type i32", name, scalar.re,
                    output_name);
  }
  return SPARGEL_OK;
}
