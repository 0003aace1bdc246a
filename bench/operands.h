/* The operands of products of matrices. An element is a function of its place in memory, so the
 * host keeps no copy, and one array on the device serves every shape and order. */
#ifndef BENCH_OPERANDS_H
#define BENCH_OPERANDS_H

#include "bench.h"

typedef enum { LEFT, RIGHT } operand_side;

/* Exact in `type`, and from 0.5 to 1.5 in size (1 to 127 in i8). Its sign is random, so that long
 * sums stay within f16's range, and one wrong term shows in them. */
double operand_value(operand_side side, spargel_type type, int64_t index);

double read_number(spargel_type type, const void *array, int64_t index);
spargel_type output_type(spargel_type input);

/* These are views. Each lasts until a larger one of its side and type, or a larger output, is asked
 * for. */
spargel_dense *dense_operand(const bench *run, operand_side side, spargel_type type, int64_t rows,
                             int64_t cols, spargel_order order);
spargel_dense *dense_output(const bench *run, spargel_type type, int64_t rows, int64_t cols,
                            spargel_order order);

/* CSR, or BSR or Blocked-ELL of a pattern of tiles, with a copy of the left operand's values. */
spargel_matrix *sparse_operand(const bench *run, const host_matrix *pattern, spargel_format format,
                               spargel_type type);

void free_operands(void);

#endif
