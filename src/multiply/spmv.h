/* The sparse matrix-vector product, for the library's own use. */
#ifndef SPG_SPMV_H
#define SPG_SPMV_H

#include "matrix/matrix.h"

/* Runs a plan from spargel_spmv_plan on operands that are known to fit it. */
spargel_status spg_spmv_apply(const spargel_plan *plan, const spg_spmv_operands *operands);

/* Checks that an argument called `name` is this context's plan of y = A x for vectors of `type`. */
spargel_status spg_check_spmv_plan(const spargel_context *context, const char *name,
                                   const spargel_plan *plan, const spargel_matrix *A,
                                   spargel_type type);

/* The type in which A times x is added to y, or SPARGEL_TYPE_MISMATCH. */
spargel_status spg_arithmetic_type(spargel_type A, spargel_type x, spargel_type y,
                                   spargel_type *type);

/* Checks the type of a system's vectors, an argument called `name`. The default is the narrowest.
 */
spargel_status spg_choose_solve_type(const char *name, spargel_type matrix, spargel_type *type);

/* Checks that the device can compute `what` in this type. */
spargel_status spg_check_arithmetic(const spargel_context *context, const char *what,
                                    spargel_type type);

/* Checks alpha or beta, an argument called `name`, for a product into `output`. */
spargel_status spg_read_coefficient(const spargel_context *context, const char *name,
                                    spargel_scalar scalar, spargel_type arithmetic,
                                    const char *output_name, spg_array output,
                                    spg_coefficient *coefficient);

/* Whether a plan with these options would try to pack. */
bool spg_packing_pays(const spargel_context *context, const spargel_matrix *A,
                      const spargel_spmv_options *options);

#endif
