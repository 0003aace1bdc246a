#include "solve/residual.h"

#include <math.h>

#include "multiply/spmv.h"

static spargel_status plan_products(spg_residual *residual, spargel_type wide, bool least_squares) {
  const spg_sides *sides = residual->sides;
  spargel_spmv_options options = {.size = sizeof options, .x_type = wide};
  SPG_TRY(spargel_spmv_plan(sides->outer.context, sides->outer_A, &options, &residual->product));
  options.op = SPARGEL_OP_CONJUGATE_TRANSPOSE;
  return least_squares
             ? spargel_spmv_plan(sides->outer.context, sides->outer_A, &options, &residual->adjoint)
             : SPARGEL_OK;
}

spargel_status spg_open_residual(spg_residual *residual, spg_arena *device_arena, spg_arena *outer,
                                 spargel_type type, bool least_squares) {
  int64_t rows = residual->rows, cols = residual->cols, longer = spg_max(rows, cols);
  spargel_type wide = spg_double_type(type);
  SPG_TRY(
      spg_arena_alloc(outer, wide, rows + (residual->damping > 0 ? cols : 0), &residual->r.scaled));
  if (least_squares)
    SPG_TRY(spg_arena_alloc(outer, wide, cols, &residual->normal.scaled));
  if (wide != type)
    SPG_TRY(spg_arena_alloc(outer, wide, cols, &residual->wide_x));
  if (!residual->callback)
    return plan_products(residual, wide, least_squares);
  SPG_TRY(spg_arena_alloc(device_arena, type, longer, &residual->asked));
  SPG_TRY(spg_arena_alloc(device_arena, type, longer, &residual->answered));
  return spg_arena_alloc(outer, wide, longer, &residual->answer);
}

void spg_close_residual(spg_residual *residual) {
  spargel_plan_destroy(residual->product);
  spargel_plan_destroy(residual->adjoint);
}

/* y += sign * A * x, or sign * A^H * x */
static spargel_status add_product(const spg_residual *residual, bool adjoint, spg_array y,
                                  double sign, spg_array x) {
  const spg_sides *sides = residual->sides;
  if (!residual->callback)
    return spg_spmv_apply(
        adjoint ? residual->adjoint : residual->product,
        &(spg_spmv_operands){.alpha.value.re = sign, .beta.value.re = 1, .x = x, .y = y});
  spg_array asked = spg_array_slice(residual->asked, 0, x.count);
  spg_array answered = spg_array_slice(residual->answered, 0, y.count);
  spg_array answer = spg_array_slice(residual->answer, 0, y.count);
  SPG_TRY(spg_send_in(sides, x, asked));
  SPG_TRY(spg_apply(residual->callback, adjoint, answered, asked, NULL));
  SPG_TRY(spg_bring_out(sides, answered, answer));
  return spg_combine(sides->outer.context, sides->scalars, y, y, sign, answer, NULL);
}

/* The vector is `unit` times what it holds. */
static spargel_status measure(const spg_sides *sides, double unit, spg_measured *vector) {
  int exponent;
  SPG_TRY(spg_normalize(sides->outer.context, sides->scalars, vector->scaled, &exponent,
                        &vector->norm));
  vector->scale = ldexp(unit, exponent);
  if (vector->norm != 0 && isfinite(vector->norm))
    vector->norm *= vector->scale;
  return SPARGEL_OK;
}

spargel_status spg_update_residual(spg_residual *residual, spg_array x) {
  const spg_sides *sides = residual->sides;
  spargel_context *context = sides->outer.context;
  spg_array all = residual->r.scaled, normal = residual->normal.scaled, none = {0};
  spg_array upper = spg_array_slice(all, 0, residual->rows);
  spg_array lower = spg_array_slice(all, residual->rows, all.count - residual->rows);
  SPG_TRY(spg_cast(context, residual->b, upper));
  SPG_TRY(spg_zero(context, lower));
  if (spg_array_present(x) && spg_array_present(residual->wide_x)) {
    SPG_TRY(spg_cast(context, x, residual->wide_x));
    x = residual->wide_x;
  }
  if (spg_array_present(x))
    SPG_TRY(add_product(residual, false, upper, -1, x));
  if (spg_array_present(x) && lower.count > 0)
    SPG_TRY(spg_combine(context, sides->scalars, lower, none, -residual->damping, x, NULL));
  SPG_TRY(measure(sides, 1, &residual->r));
  residual->b_scale = spg_array_present(x) ? residual->b_scale : residual->r.scale;
  if (!spg_array_present(normal))
    return SPARGEL_OK;
  SPG_TRY(lower.count > 0
              ? spg_combine(context, sides->scalars, normal, none, residual->damping, lower, NULL)
              : spg_zero(context, normal));
  SPG_TRY(add_product(residual, true, normal, 1, upper));
  return measure(sides, residual->r.scale / residual->b_scale, &residual->normal);
}
