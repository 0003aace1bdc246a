#include "direct/scaled_copy.h"

#include <math.h>

#include "backend/primitives.h"
#include "core/threads.h"
#include "multiply/spmv.h"

static void scale_values(const spg_scaled_source *source, int threads, double *scaled) {
  const spg_pattern *permuted = source->permuted;
  const spg_host_matrix *B = source->B;
  int64_t each = B->parts;
#pragma omp parallel for num_threads(                                                              \
        spg_team_size(spg_part_count(threads, spg_entry_count(permuted), 1 << 16)))
  for (int32_t i = 0; i < permuted->rows; i++)
    for (int32_t k = permuted->offsets[i]; k < permuted->offsets[i + 1]; k++) {
      const double *value = B->values + permuted->sources[k] * each;
      int exponent = source->scaling->rows[source->row_order[i]] +
                     source->scaling->columns[source->column_order[permuted->columns[k]]];
      scaled[k * each] = ldexp(value[0], -exponent);
      if (each == 2)
        scaled[k * each + 1] = ldexp(B->conjugate ? -value[1] : value[1], -exponent);
    }
}

spargel_status spg_create_from_pattern(spargel_context *context, const spg_pattern *pattern,
                                       spargel_type type, void *values, spargel_matrix **matrix) {
  spargel_matrix_desc desc = {.size = sizeof desc,
                              .format = SPARGEL_CSR,
                              .value_type = type,
                              .rows = pattern->rows,
                              .cols = pattern->cols,
                              .entries = spg_entry_count(pattern),
                              .offsets = pattern->offsets,
                              .column_indices = pattern->columns,
                              .values = values};
  return spargel_matrix_create(context, &desc, matrix);
}

static spargel_status store(spg_arena *arena, spargel_type type, int32_t count, const void *from,
                            spg_array *array) {
  SPG_TRY(spg_arena_alloc(arena, type, count, array));
  return spg_upload(arena->context, *array, from);
}

static spargel_status open_axis(spg_arena *arena, spg_pool *scratch, const int32_t *order,
                                const int32_t *exponents, int32_t count, spg_scaled_axis *axis) {
  int32_t *places, least = INT16_MAX, most = -INT16_MAX;
  double *scales;
  SPG_NEW(scratch, places, count);
  SPG_NEW(scratch, scales, count);
  int threads = spg_threads_for(arena->context->threads, count);
  spg_invert_on_threads(threads, order, count, places);
  for (int32_t i = 0; i < count; i++) {
    least = exponents[i] < least ? exponents[i] : least;
    most = exponents[i] > most ? exponents[i] : most;
  }
  axis->exponent = (least + most) / 2;
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int32_t i = 0; i < count; i++)
    scales[places[i]] = ldexp(1, axis->exponent - exponents[i]);
  SPG_TRY(store(arena, SPARGEL_I32, count, order, &axis->order));
  SPG_TRY(store(arena, SPARGEL_I32, count, places, &axis->places));
  SPG_TRY(store(arena, SPARGEL_F64, count, scales, &axis->scale));
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int32_t i = 0; i < count; i++)
    scales[i] = 1 / scales[i];
  return store(arena, SPARGEL_F64, count, scales, &axis->inverse_scale);
}

spargel_status spg_open_scaled_copy(spargel_context *context, const spg_scaled_source *source,
                                    spg_pool *scratch, double **values, spg_scaled_copy *copy) {
  const spg_pattern *permuted = source->permuted;
  spargel_type type = source->B->parts == 2 ? SPARGEL_CF64 : SPARGEL_F64;
  copy->arena.context = context;
  SPG_NEW(scratch, *values, (int64_t)spg_entry_count(permuted) * source->B->parts);
  scale_values(source, context->threads, *values);
  SPG_TRY(spg_create_from_pattern(context, permuted, type, *values, &copy->matrix));
  for (int adjoint = 0; adjoint < 2; adjoint++) {
    spargel_spmv_options options = {
        .size = sizeof options, .op = adjoint ? SPARGEL_OP_CONJUGATE_TRANSPOSE : SPARGEL_OP_NONE};
    SPG_TRY(spargel_spmv_plan(context, copy->matrix, &options, &copy->products[adjoint]));
  }
  SPG_TRY(open_axis(&copy->arena, scratch, source->row_order, source->scaling->rows, permuted->rows,
                    &copy->axes[0]));
  return open_axis(&copy->arena, scratch, source->column_order, source->scaling->columns,
                   permuted->cols, &copy->axes[1]);
}

void spg_close_scaled_copy(spg_scaled_copy *copy) {
  for (int adjoint = 0; adjoint < 2; adjoint++)
    spargel_plan_destroy(copy->products[adjoint]);
  spargel_matrix_destroy(copy->matrix);
  spg_arena_free(&copy->arena);
  *copy = (spg_scaled_copy){0};
}

spargel_status spg_multiply_by_copy(const spg_scaled_copy *copy, bool adjoint, double alpha,
                                    spg_array x, double beta, spg_array y) {
  return spg_spmv_apply(
      copy->products[adjoint],
      &(spg_spmv_operands){.alpha.value.re = alpha, .beta.value.re = beta, .x = x, .y = y});
}

spargel_status spg_permute_in(const spg_scaled_copy *copy, const spg_scaled_axis *axis,
                              spg_array scale, spg_array from, spg_array to) {
  return spg_combine_values(copy->arena.context, spg_plain_term(from, axis->order),
                            spg_plain_term(scale, (spg_array){0}), true, to);
}

spargel_status spg_permute_out(const spg_scaled_copy *copy, const spg_scaled_axis *axis,
                               spg_array scale, double multiplier, spg_array from, spg_array to) {
  spg_term scales = spg_plain_term(scale, axis->places);
  scales.coefficient.value.re = multiplier;
  return spg_combine_values(copy->arena.context, spg_plain_term(from, axis->places), scales, true,
                            to);
}

spargel_status spg_multiply_by_b(const spg_scaled_copy *copy, bool adjoint, spg_array x,
                                 spg_array spare, spg_array y) {
  const spg_scaled_axis *equations = &copy->axes[adjoint], *unknowns = &copy->axes[!adjoint];
  spg_array in = spg_array_slice(spare, 0, x.count), out = spg_array_slice(spare, x.count, y.count);
  SPG_TRY(spg_permute_in(copy, unknowns, unknowns->inverse_scale, x, in));
  SPG_TRY(spg_multiply_by_copy(copy, adjoint, 1, in, 0, out));
  return spg_permute_out(copy, equations, equations->inverse_scale, 1, out, y);
}
