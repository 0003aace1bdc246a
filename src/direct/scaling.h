/* The matrix that is factorized, as the host sees it, and its equilibration. */
#ifndef SPG_DIRECT_SCALING_H
#define SPG_DIRECT_SCALING_H

#include <math.h>
#include <string.h>

#include "symbolic/pattern.h"

/* A or its adjoint. Both share A's values. */
typedef struct {
  spg_pattern by_row, by_column;
  const double *values;
  int parts; /* of a value: 2 if it is complex */
  bool conjugate;
  int threads; /* for a pass over its entries; 0 means 1 */
} spg_host_matrix;

static inline spg_host_matrix spg_host_adjoint(const spg_host_matrix *B) {
  return (spg_host_matrix){B->by_column, B->by_row, B->values, B->parts, !B->conjugate, B->threads};
}

/* Entry (i, j) is divided by 2^(rows[i] + columns[j]). Powers of two change no digit. */
typedef struct {
  int32_t *rows, *columns;
} spg_scaling;

/* ldexp, without a call where the power is a normal number. */
static inline double spg_times_power_of_two(double value, int exponent) {
  if (exponent < -1022 || exponent > 1023)
    return ldexp(value, exponent);
  double power;
  memcpy(&power, &(uint64_t){(uint64_t)(exponent + 1023) << 52}, sizeof power);
  return value * power;
}

typedef enum { SPG_SCALE_AS_ONE, SPG_SCALE_COLUMNS, SPG_SCALE_BOTH } spg_scaling_kind;

/* Gives the longest column, or else every one, a norm from 1/2 to 1. The arrays must be there. */
spargel_status spg_choose_scaling(const spg_host_matrix *B, spg_scaling_kind kind,
                                  spg_scaling *scaling);

typedef struct {
  double longest; /* the 2-norm of the longest row or column */
  int row_bits;   /* by which the longest row outweighs the shortest that is not zero */
} spg_line_sizes;

spg_line_sizes spg_measure_lines(const spg_host_matrix *B);

/* Returns `row_bits` for B with each column j divided by 2^columns[j]. */
int spg_scaled_row_bits(const spg_host_matrix *B, const int32_t *columns);

/* The size of value number `source`, at this row and column, once it is scaled. */
double spg_scaled_size(const spg_host_matrix *B, const spg_scaling *scaling, int32_t row,
                       int32_t column, int32_t source);

#endif
