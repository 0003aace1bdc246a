/* The sparse matrix-vector product, for the library's own use. */
#ifndef SPG_SPMV_H
#define SPG_SPMV_H

#include "backend/products.h"

/* Runs a plan from spargel_spmv_plan on operands that are known to fit it. */
spargel_status spg_spmv_apply(const spargel_plan *plan, const spg_spmv_operands *operands);

#endif
