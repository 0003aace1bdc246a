#include "direct/scaled_copy.h"

#include "backend/backend.h"
#include "backend/primitives.h"
#include "core/threads.h"

static void scale_values(const spg_scaled_source *source, double *scaled) {
  const spg_pattern *permuted = source->permuted;
  const spg_host_matrix *B = source->B;
  int64_t each = B->parts;
#pragma omp parallel for num_threads(spg_team_size(B->threads))
  for (int32_t i = 0; i < permuted->rows; i++) {
    int row_exponent = source->scaling->rows[source->row_order[i]];
    for (int32_t k = permuted->offsets[i]; k < permuted->offsets[i + 1]; k++) {
      const double *value = B->values + permuted->sources[k] * each;
      int exponent =
          row_exponent + source->scaling->columns[source->column_order[permuted->columns[k]]];
      scaled[k * each] = spg_times_power_of_two(value[0], -exponent);
      if (each == 2)
        scaled[k * each + 1] =
            spg_times_power_of_two(B->conjugate ? -value[1] : value[1], -exponent);
    }
  }
}

spargel_status spg_queue_store(spg_arena *arena, spargel_type type, int64_t count, const void *from,
                               spg_array *array) {
  SPG_TRY(spg_arena_alloc(arena, type, count, array));
  return spg_queue_upload(arena->context, *array, from);
}

static spargel_status create_matrix(const spg_scaled_source *source, const double *values,
                                    spg_scaled_copy *copy) {
  const spg_pattern *permuted = source->permuted;
  spargel_matrix_desc desc = {.size = sizeof desc,
                              .format = SPARGEL_CSR,
                              .value_type = source->B->parts == 2 ? SPARGEL_CF64 : SPARGEL_F64,
                              .rows = permuted->rows,
                              .cols = permuted->cols,
                              .entries = spg_entry_count(permuted),
                              .offsets = permuted->offsets,
                              .column_indices = permuted->columns,
                              .values = (void *)values,
                              .flags = SPARGEL_UNCHECKED | SPARGEL_SORTED};
  SPG_TRY(spargel_matrix_create(copy->arena.context, &desc, &copy->matrix));
  copy->matrix->longest_row = spg_greatest_length(source->B->threads, permuted);
  return SPARGEL_OK;
}

static spargel_status plan_product(spg_scaled_copy *copy, bool adjoint) {
  spargel_spmv_options options = {.op = adjoint ? SPARGEL_OP_CONJUGATE_TRANSPOSE : SPARGEL_OP_NONE};
  if ((adjoint ? copy->matrix->cols : copy->matrix->rows) == 0)
    return SPARGEL_OK;
  return spg_in_place_plan(&copy->arena, copy->matrix, &options, copy->matrix->values.type, true,
                           &copy->products[adjoint]);
}

/* The same plan for the adjoint. On a CPU, counting is several times quicker than its sort. */
static spargel_status plan_adjoint_on_host(const spg_scaled_source *source, spg_pool *scratch,
                                           spg_scaled_copy *copy) {
  spg_pattern from = *source->permuted, to;
  int32_t entries = spg_entry_count(&from);
  int threads = source->B->threads;
  SPG_NEW(scratch, from.sources, entries);
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int32_t k = 0; k < entries; k++)
    from.sources[k] = k;
  SPG_TRY(spg_transpose_on_threads(threads, scratch, &from, NULL, &to));
  spg_arena *arena = &copy->arena;
  spg_in_place_product *product = &copy->products[1];
  spg_csr *rows = &product->rows;
  *product = (spg_in_place_product){SPG_BY_ROWS,
                                    {to.rows, to.cols, entries, spg_greatest_length(threads, &to),
                                     .conjugate = true, .values = copy->matrix->values}};
  SPG_TRY(spg_queue_store(arena, SPARGEL_I32, to.rows + INT64_C(1), to.offsets, &rows->offsets));
  SPG_TRY(spg_queue_store(arena, SPARGEL_I32, entries, to.columns, &rows->columns));
  SPG_TRY(spg_queue_store(arena, SPARGEL_I32, entries, to.sources, &rows->positions));
  return arena->context->backend->spmv->schedule_csr(arena, rows, rows->values.type,
                                                     &product->schedule);
}

typedef struct {
  int32_t least, most;
} exponent_range;

static exponent_range range_of(int threads, const int32_t *exponents, int32_t count) {
  int32_t least = count ? exponents[0] : 0, most = least;
#pragma omp parallel for reduction(min : least) reduction(max : most)                              \
    num_threads(spg_team_size(spg_threads_for(threads, count)))
  for (int32_t i = 0; i < count; i++) {
    least = exponents[i] < least ? exponents[i] : least;
    most = exponents[i] > most ? exponents[i] : most;
  }
  return (exponent_range){least, most};
}

/* For each place, its line's exponent less the least. */
static spargel_status list_exponents(spg_arena *arena, spg_pool *scratch, const int32_t *order,
                                     const int32_t *exponents, exponent_range range, spg_array to) {
  if (range.least == range.most)
    return spg_zero(arena->context, to);
  int32_t *list;
  SPG_NEW(scratch, list, to.count);
#pragma omp parallel for num_threads(                                                              \
        spg_team_size(spg_threads_for(arena->context->threads, to.count)))
  for (int64_t i = 0; i < to.count; i++)
    list[i] = exponents[order[i]] - range.least;
  return spg_queue_upload(arena->context, to, list);
}

/* There are few distinct scales, so the device looks them up in a table. The array of places holds
 * the positions in that table until then. */
static spargel_status open_axis(spg_arena *arena, spg_pool *scratch, const int32_t *order,
                                const int32_t *exponents, int32_t count, spg_scaled_axis *axis) {
  spargel_context *context = arena->context;
  exponent_range range = range_of(context->threads, exponents, count);
  int64_t distinct = range.most - range.least + 1;
  double *powers;
  spg_array table;
  axis->exponent = (range.least + range.most) / 2;
  SPG_NEW(scratch, powers, 2 * distinct);
  for (int k = 0; k < distinct; k++) {
    powers[k] = spg_times_power_of_two(1, axis->exponent - range.least - k);
    powers[distinct + k] = 1 / powers[k];
  }
  SPG_TRY(spg_queue_store(arena, SPARGEL_I32, count, order, &axis->order));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, count, &axis->places));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_F64, count, &axis->scale));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_F64, count, &axis->inverse_scale));
  SPG_TRY(spg_queue_store(arena, SPARGEL_F64, 2 * distinct, powers, &table));
  SPG_TRY(list_exponents(arena, scratch, order, exponents, range, axis->places));
  spg_value_map map = {.positions = axis->places};
  SPG_TRY(spg_gather(context, table, map, axis->scale));
  SPG_TRY(
      spg_gather(context, spg_array_slice(table, distinct, distinct), map, axis->inverse_scale));
  spg_arena_drop(arena, table);
  return spg_scatter(context, (spg_array){0}, ex_at(axis->order), count, axis->places);
}

spargel_status spg_open_scaled_copy(spargel_context *context, const spg_scaled_source *source,
                                    spg_pool *scratch, double **values, spg_scaled_copy *copy) {
  const spg_pattern *permuted = source->permuted;
  copy->arena.context = context;
  SPG_NEW(scratch, *values, (int64_t)spg_entry_count(permuted) * source->B->parts);
  scale_values(source, *values);
  SPG_TRY(create_matrix(source, *values, copy));
  SPG_TRY(plan_product(copy, false));
  SPG_TRY(context->info.backend == SPARGEL_BACKEND_CPU ? plan_adjoint_on_host(source, scratch, copy)
                                                       : plan_product(copy, true));
  SPG_TRY(open_axis(&copy->arena, scratch, source->row_order, source->scaling->rows, permuted->rows,
                    &copy->axes[0]));
  return open_axis(&copy->arena, scratch, source->column_order, source->scaling->columns,
                   permuted->cols, &copy->axes[1]);
}

void spg_close_scaled_copy(spg_scaled_copy *copy) {
  spargel_matrix_destroy(copy->matrix);
  spg_arena_free(&copy->arena);
  *copy = (spg_scaled_copy){0};
}

spargel_status spg_multiply_by_copy(const spg_scaled_copy *copy, bool adjoint, double alpha,
                                    spg_array x, double beta, spg_array y) {
  if (spg_equation_count(copy, adjoint) == 0)
    return SPARGEL_OK;
  return spg_in_place_apply(
      copy->arena.context, &copy->products[adjoint],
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
