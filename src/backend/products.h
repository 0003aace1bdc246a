/* The arguments of the sparse products, as back ends see them. */
#ifndef SPG_PRODUCTS_H
#define SPG_PRODUCTS_H

#include "backend/pass.h"

/* The rows of op(A). Columns may be unsorted or repeated. */
typedef struct {
  int64_t rows, cols, entries;
  int64_t longest_row; /* -1 if unknown */
  int base;            /* of offsets and columns */
  bool conjugate;
  spg_array offsets, columns, values;
  spg_array positions; /* if present, entry k has values[positions[k]]; of the offsets' type */
} spg_csr;

/* How a back end spreads a CSR product over its device. The fields after the first are its own. */
typedef struct {
  spargel_algorithm algorithm;
  int lane_bits;
  spg_array cuts, shares;
} spg_csr_schedule;

/* `value`, or the one element of `stored` if that is present. */
typedef struct {
  spg_complex value;
  spg_array stored;
} spg_coefficient;

/* y = alpha * A * x + beta * y */
typedef struct {
  spg_coefficient alpha, beta;
  spg_array x, y;
} spg_spmv_operands;

#endif
