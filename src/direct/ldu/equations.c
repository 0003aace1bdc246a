#include "direct/ldu/equations.h"

#include <float.h>
#include <math.h>

#include "multiply/spmv.h"

/* The arrays whose norms are taken lie end to end, so that the same few launches sum them all. */
enum { SCALED_R, GIVEN_R, SCALED_X, PLAIN_R, GIVEN_X, MEASURED };

/* A GPU's thread sums this many elements, and the next level sums those sums. */
enum { PIECE = 64 };

enum { LARGEST_SHIFT = 1000 };

int64_t spg_equation_bytes(const spg_ldu *F) {
  enum { VECTORS = MEASURED + 3, INDEX_BYTES = 16, SUMS = MEASURED * SPG_MOST_SUM_LEVELS * 24 };
  int64_t wide = (int64_t)spargel_type_size(spg_double_type(F->type));
  return spg_sweep_bytes(F) + F->items * (F->layout.order * (VECTORS * wide + INDEX_BYTES) + SUMS);
}

static spg_array measured_part(const spg_equations *e, int part) {
  return spg_array_slice(e->measured, part * e->b.count, e->b.count);
}

static spargel_status plan_sums(spg_equations *e) {
  int64_t length = e->shape.length;
  do {
    int64_t pieces = spg_divide_up(length, PIECE), count = MEASURED * e->count * pieces;
    spg_expr start = ex_add(ex_times(ex_div(ex_index(), pieces), length),
                            ex_times(ex_mod(ex_index(), pieces), PIECE));
    SPG_TRY(spg_tabulate(&e->outer, start, spg_index_type_for(e->measured.count), count + 1,
                         &e->starts[e->level_count]));
    SPG_TRY(spg_arena_alloc(&e->outer, e->b.type, count, &e->sums[e->level_count++]));
    length = pieces;
  } while (length > 1);
  return SPARGEL_OK;
}

spargel_status spg_open_equations(spg_equations *e) {
  const spg_precisions *precisions = e->A->precisions;
  spargel_type wide = spg_double_type(e->F->type);
  int64_t order = e->F->layout.order, rows = e->F->items * order, elements = rows * e->columns;
  e->outer.context = precisions->outer.context;
  e->inner.context = precisions->device;
  e->side = &e->A->sides[e->transposed];
  e->count = e->F->items * e->columns;
  SPG_TRY(spg_update_true_side(e->A, e->F, e->transposed));
  SPG_NEW(&e->pool, e->equations, e->count);
  SPG_NEW(&e->pool, e->host_sums, e->count * 2 * MEASURED);
  SPG_NEW(&e->pool, e->host_multipliers, e->count);
  SPG_TRY(spg_arena_alloc(&e->outer, wide, elements, &e->b));
  SPG_TRY(spg_arena_alloc(&e->outer, wide, MEASURED * elements, &e->measured));
  e->spare = spg_array_slice(e->measured, 0, PLAIN_R * elements);
  e->r = measured_part(e, PLAIN_R);
  e->x = measured_part(e, GIVEN_X);
  e->shape = spg_stacked_like(
      &(spg_vectors){.length = order, .count = e->columns, .items = e->F->items}, e->b);
  if (spg_refines_on_host(precisions))
    SPG_TRY(spg_arena_alloc(&e->inner, wide, elements, &e->staged));
  if (e->columns > 1)
    SPG_TRY(spg_tabulate(&e->outer, ex_mod(ex_index(), rows), SPARGEL_I32, elements, &e->lines));
  if (e->count > 1) {
    SPG_TRY(spg_tabulate(&e->outer, ex_div(ex_index(), order), SPARGEL_I32, elements, &e->owners));
    SPG_TRY(spg_arena_alloc(&e->outer, SPARGEL_F64, e->count, &e->multipliers));
  }
  return plan_sums(e);
}

void spg_close_equations(spg_equations *e) {
  spg_arena_free(&e->outer);
  spg_arena_free(&e->inner);
  spg_pool_free(&e->pool);
}

static spargel_status sum_measured(const spg_equations *e) {
  spg_array from = e->measured;
  for (int level = 0; level < e->level_count; from = e->sums[level++])
    SPG_TRY(spg_gather(e->outer.context, from,
                       (spg_value_map){.starts = e->starts[level], .absolute = level == 0},
                       e->sums[level]));
  return spg_download(e->outer.context, from, e->host_sums);
}

/* The real and the imaginary parts are summed apart. */
static double sum_of(const spg_equations *e, int part, int64_t equation) {
  int64_t place = part * e->count + equation;
  return spg_is_complex(e->b.type) ? e->host_sums[2 * place] + e->host_sums[2 * place + 1]
                                   : e->host_sums[place];
}

static spargel_status divide_lines(const spg_equations *e, spg_array from, spg_array divisors,
                                   int part) {
  spg_term divisor = spg_plain_term(divisors, e->lines);
  divisor.divides = true;
  return spg_combine_values(e->outer.context, spg_plain_term(from, (spg_array){0}), divisor, true,
                            measured_part(e, part));
}

/* A ratio that cannot be trusted counts as infinite. */
static double ratio(double residual, double scale) {
  return scale > 0 && isfinite(scale) && isfinite(residual) ? residual / scale : INFINITY;
}

static void judge(spg_equation *q) {
  q->error = q->excess = 0;
  for (int i = 0; i < SPG_WEIGHINGS && q->now.plain_r != 0; i++) {
    q->error = fmax(q->error, ratio(q->now.r[i], q->now.x[i] + q->first.r[i]));
    q->excess = fmax(q->excess, ratio(q->now.r[i], q->first.r[i]));
  }
}

static spargel_status measure(spg_equations *e) {
  SPG_TRY(divide_lines(e, e->r, e->side->row_sums[SPG_SCALED_COLUMNS], SCALED_R));
  SPG_TRY(divide_lines(e, e->r, e->side->row_sums[SPG_GIVEN_COLUMNS], GIVEN_R));
  SPG_TRY(divide_lines(e, e->x, e->side->column_scale, SCALED_X));
  SPG_TRY(sum_measured(e));
  for (int64_t j = 0; j < e->count; j++) {
    e->equations[j].now = (spg_weighed_norms){{sum_of(e, SCALED_R, j), sum_of(e, GIVEN_R, j)},
                                              {sum_of(e, SCALED_X, j), sum_of(e, GIVEN_X, j)},
                                              sum_of(e, PLAIN_R, j)};
    judge(&e->equations[j]);
  }
  return SPARGEL_OK;
}

spargel_status spg_multiply_each(const spg_equations *e, spg_array from, spg_array to) {
  spg_term vectors = spg_plain_term(from, (spg_array){0});
  if (e->count == 1) {
    vectors.coefficient.value.re = e->host_multipliers[0];
    return spg_combine_values(e->outer.context, vectors, (spg_term){0}, false, to);
  }
  SPG_TRY(spg_upload(e->outer.context, e->multipliers, e->host_multipliers));
  return spg_combine_values(e->outer.context, vectors, spg_plain_term(e->multipliers, e->owners),
                            true, to);
}

/* The power of two at or below a norm, within limits that leave its reciprocal a normal number. */
static int exponent_of(double norm) {
  return isnan(norm) ? 0 : (int)spg_max(spg_min(ilogb(norm), LARGEST_SHIFT), -LARGEST_SHIFT);
}

spargel_status spg_start_equations(spg_equations *e) {
  bool near_limits = false;
  SPG_TRY(spg_zero(e->outer.context, e->x));
  SPG_TRY(spg_copy(e->outer.context, e->b, e->r));
  SPG_TRY(measure(e));
  for (int64_t j = 0; j < e->count; j++) {
    spg_equation *q = &e->equations[j];
    double *norms[] = {&q->now.r[SPG_SCALED_COLUMNS], &q->now.r[SPG_GIVEN_COLUMNS],
                       &q->now.plain_r};
    q->exponent = q->now.plain_r == 0 ? 0 : exponent_of(*norms[0]);
    e->host_multipliers[j] = ldexp(1, -q->exponent);
    for (int i = 0; i < 3 && q->now.plain_r != 0; i++) {
      near_limits |= !isnormal(*norms[i]);
      *norms[i] *= e->host_multipliers[j];
    }
  }
  SPG_TRY(spg_multiply_each(e, e->b, e->b));
  SPG_TRY(spg_copy(e->outer.context, e->b, e->r));
  if (near_limits)
    SPG_TRY(measure(e));
  for (int64_t j = 0; j < e->count; j++) {
    e->equations[j].first = e->equations[j].now;
    judge(&e->equations[j]);
  }
  return SPARGEL_OK;
}

spargel_status spg_add_products(const spg_equations *e, double sign, spg_array x, spg_array y) {
  int64_t rows = e->shape.column_stride;
  for (int64_t first = 0; first < x.count; first += rows)
    SPG_TRY(spg_spmv_apply(e->side->product,
                           &(spg_spmv_operands){.alpha.value.re = sign,
                                                .beta.value.re = 1,
                                                .x = spg_array_slice(x, first, rows),
                                                .y = spg_array_slice(y, first, rows)}));
  return SPARGEL_OK;
}

spargel_status spg_update_residuals(spg_equations *e) {
  SPG_TRY(spg_copy(e->outer.context, e->b, e->r));
  SPG_TRY(spg_add_products(e, -1, e->x, e->r));
  return measure(e);
}

spargel_status spg_apply_factors(const spg_equations *e, spg_array b, spg_array x) {
  spargel_op op = e->transposed ? SPARGEL_OP_TRANSPOSE : SPARGEL_OP_NONE;
  spg_vectors shape = spg_some_columns(e->shape, 0, b.count / e->shape.column_stride);
  SPG_TRY(spg_checkpoint(e->inner.context, "solving", -1));
  if (e->F->device == e->outer.context) {
    spg_vectors in = spg_stacked_like(&shape, b), out = spg_stacked_like(&shape, x);
    return spg_sweep(e->F, op, &in, &out);
  }
  spg_vectors staged = spg_stacked_like(&shape, e->staged);
  SPG_TRY(spg_send_in(e->A->precisions, b, staged.values));
  SPG_TRY(spg_sweep(e->F, op, &staged, &staged));
  return spg_bring_out(e->A->precisions, staged.values, x);
}

static double one_norm(const spg_equation *q, bool of_b) {
  return of_b ? q->first.plain_r : q->now.plain_r;
}

/* Dividing by the 1-norm first keeps the squares in range. */
spargel_status spg_take_two_norms(spg_equations *e) {
  for (int of_b = 0; of_b < 2; of_b++) {
    for (int64_t j = 0; j < e->count; j++)
      e->host_multipliers[j] = ldexp(1, -exponent_of(one_norm(&e->equations[j], of_b)));
    SPG_TRY(spg_multiply_each(e, of_b ? e->b : e->r, measured_part(e, of_b)));
  }
  spg_array parts = spg_array_slice(e->measured, 0, 2 * e->b.count);
  parts.count *= spg_is_complex(parts.type) ? 2 : 1;
  parts.type = SPARGEL_F64;
  spg_term term = spg_plain_term(parts, (spg_array){0});
  SPG_TRY(spg_combine_values(e->outer.context, term, term, true, parts));
  SPG_TRY(sum_measured(e));
  for (int64_t j = 0; j < e->count; j++) {
    spg_equation *q = &e->equations[j];
    q->residual = ldexp(sqrt(sum_of(e, 0, j)), exponent_of(one_norm(q, false)) + q->exponent);
    q->b_norm = ldexp(sqrt(sum_of(e, 1, j)), exponent_of(one_norm(q, true)) + q->exponent);
  }
  return SPARGEL_OK;
}
