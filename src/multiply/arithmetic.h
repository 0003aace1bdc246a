/* The types and coefficients that products and solves compute with. */
#ifndef SPG_ARITHMETIC_H
#define SPG_ARITHMETIC_H

#include "matrix/matrix.h"

/* The type in which A times x is added to y, or SPARGEL_TYPE_MISMATCH. */
spargel_status spg_arithmetic_type(spargel_type A, spargel_type x, spargel_type y,
                                   spargel_type *type);

/* Checks the type of a system's vectors, an argument called `name`. Default: the narrowest. */
spargel_status spg_choose_solve_type(const char *name, spargel_type matrix, spargel_type *type);

/* Checks that the device can compute `what` in this type. */
spargel_status spg_check_arithmetic(const spargel_context *context, const char *what,
                                    spargel_type type);

/* Checks alpha or beta, an argument called `name`, for a product into `output`. */
spargel_status spg_read_coefficient(const spargel_context *context, const char *name,
                                    spargel_scalar scalar, spargel_type arithmetic,
                                    const char *output_name, spg_array output,
                                    spg_coefficient *coefficient);

#endif
