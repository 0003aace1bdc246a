#include "direct/operands.h"

#include <math.h>

#include "dense/passes.h"

static spargel_status check_finite(const spg_operands *operands) {
  spg_columns b = operands->system.b;
  int64_t rows = spg_max(operands->rows, 1), first;
  spg_expr position = operands->system.count == 1
                          ? ex_times(ex_index(), b.row_stride)
                          : ex_add(ex_times(ex_mod(ex_index(), rows), b.row_stride),
                                   ex_times(ex_div(ex_index(), rows), b.column_stride));
  SPG_TRY(spg_find_first(operands->inner.context, ex_not_finite(b.values, position),
                         operands->rows * operands->system.count, &first));
  if (first >= 0)
    return SPG_FAIL(SPARGEL_NOT_FINITE,
                    "b has a NaN or an infinity in row %" PRId64 " and column %" PRId64
                    " (counting from 0)",
                    first % rows, first / rows);
  return SPARGEL_OK;
}

spargel_status spg_open_operands(const spg_operand_options *options, const spargel_dense *b,
                                 spargel_dense *x, spg_operands *operands) {
  const spg_precisions *precisions = options->precisions;
  spargel_type type = options->type, wide = spg_double_type(type);
  int64_t rows = options->rows, cols = options->cols;
  *operands = (spg_operands){precisions,
                             {.context = precisions->device},
                             {.context = precisions->outer.context},
                             .rows = rows,
                             .cols = cols,
                             .conjugate = options->conjugate && spg_is_complex(type)};
  spg_system_columns *system = &operands->system;
  SPG_TRY(spg_read_system(precisions->device, b, x, type, rows, cols, system));
  SPG_TRY(check_finite(operands));
  int64_t most = operands->most = spg_max(spg_min(system->count, options->most), 1);
  SPG_TRY(spg_tabulate(&operands->inner, ex_times(ex_index(), system->b.row_stride),
                       spg_index_type_for(rows * system->b.row_stride), rows,
                       &operands->positions));
  SPG_TRY(spg_arena_alloc(&operands->inner, type, spg_max(rows, cols), &operands->staged));
  SPG_TRY(spg_arena_alloc(&operands->outer, type, cols, &operands->narrow));
  SPG_TRY(spg_arena_alloc(&operands->outer, wide, 2 * (rows + cols), &operands->spare));
  SPG_TRY(spg_arena_alloc(&operands->outer, wide, most * rows, &operands->b));
  return spg_arena_alloc(&operands->outer, wide, most * cols, &operands->x);
}

void spg_close_operands(spg_operands *operands) {
  spg_arena_free(&operands->inner);
  spg_arena_free(&operands->outer);
}

spargel_status spg_take_operand(const spg_operands *operands, int64_t column, spg_array to,
                                int *exponent, double *norm) {
  spargel_context *outer = operands->outer.context;
  spg_array staged = spg_array_slice(operands->staged, 0, to.count);
  spg_array spare = spg_array_slice(operands->spare, 0, to.count);
  SPG_TRY(spg_gather(operands->inner.context, spg_columns_from(operands->system.b, column).values,
                     (spg_value_map){.positions = operands->positions}, staged));
  SPG_TRY(spg_bring_out(operands->precisions, staged, spare));
  SPG_TRY(spg_gather(outer, spare, (spg_value_map){.conjugate = operands->conjugate}, to));
  return spg_normalize(outer, operands->precisions->scalars, to, exponent, norm);
}

/* In two steps, since 2^exponent may be out of range where the product is not. */
static spargel_status shift(const spg_operands *operands, spg_array vector, int exponent) {
  spg_term term = spg_plain_term(vector, (spg_array){0});
  int halves[] = {exponent / 2, exponent - exponent / 2};
  for (int i = 0; i < 2; i++) {
    term.coefficient.value.re = ldexp(1, (int)spg_min(halves[i], 1023));
    SPG_TRY(spg_combine_values(operands->outer.context, term, (spg_term){0}, false, vector));
  }
  return SPARGEL_OK;
}

spargel_status spg_give_operand(const spg_operands *operands, int64_t column, spg_array from,
                                int exponent) {
  spargel_context *outer = operands->outer.context;
  spg_value_map map = {.conjugate = operands->conjugate};
  spg_columns x = spg_columns_from(operands->system.x, column);
  spg_array staged = spg_array_slice(operands->staged, 0, from.count);
  SPG_TRY(shift(operands, from, exponent));
  SPG_TRY(spg_gather(outer, from, map, operands->narrow));
  SPG_TRY(spg_send_in(operands->precisions, operands->narrow, staged));
  SPG_TRY(spg_scatter(operands->inner.context, staged, ex_times(ex_index(), x.row_stride),
                      staged.count, x.values));
  SPG_TRY(spg_gather(outer, operands->narrow, map, from));
  return shift(operands, from, -exponent);
}
