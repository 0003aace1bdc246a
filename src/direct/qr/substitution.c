#include "direct/qr/substitution.h"

#include "dense/multivector.h"

spargel_status spg_open_qr_vectors(spg_arena *arena, const spg_factors *F, int64_t count,
                                   spg_qr_vectors *vectors) {
  spargel_type type = F->settings->precisions.inner_type;
  *vectors = (spg_qr_vectors){F, count};
  SPG_TRY(spg_arena_alloc(arena, type, count * F->B.by_row.rows, &vectors->by_row));
  SPG_TRY(spg_arena_alloc(arena, type, count * F->B.by_row.cols, &vectors->by_column));
  for (int parity = 0; parity < 2; parity++)
    SPG_TRY(spg_arena_alloc(arena, type, count * F->schedule.widest, &vectors->sums[parity]));
  if (F->analysis.dense_rows == 0)
    return SPARGEL_OK;
  return spg_arena_alloc(arena, SPARGEL_CF64, count * (1 + F->update.most_columns),
                         &vectors->coefficients);
}

static spg_multivector all_of(const spg_qr_vectors *vectors, spg_array array, int64_t length) {
  return (spg_multivector){spg_array_slice(array, 0, length * vectors->count), length,
                           vectors->count, length};
}

static spg_multivector all_by_row(const spg_qr_vectors *vectors) {
  return all_of(vectors, vectors->by_row, vectors->F->B.by_row.rows);
}

static spg_multivector all_by_column(const spg_qr_vectors *vectors) {
  return all_of(vectors, vectors->by_column, vectors->F->B.by_row.cols);
}

static spg_multivector all_in_slot(const spg_qr_vectors *vectors, int32_t slot) {
  return spg_submatrix(all_by_row(vectors), slot, 1, 0, vectors->count);
}

/* One for each vector. Those numbered 0 serve the reflectors, and the rest the appended columns. */
static spg_multivector coefficients_of(const spg_qr_vectors *vectors, int32_t number) {
  int64_t count = vectors->count;
  return all_of(vectors, spg_array_slice(vectors->coefficients, number * count, count), 1);
}

/* Applies the update's first `count` reflectors, which are those of its rows and then its columns.
 */
static spargel_status reflect_by_update(const spg_qr_vectors *vectors, int32_t count,
                                        bool forwards) {
  const spg_update *update = &vectors->F->update;
  for (int32_t k = 0; k < count; k++) {
    int32_t i = forwards ? k : count - 1 - k;
    spg_multivector h =
        spg_one_column(i < update->row_count ? update->reflectors[i]
                                             : update->columns[i - update->row_count].reflector);
    spg_multivector y = all_by_row(vectors), dots = coefficients_of(vectors, 0);
    SPG_TRY(spg_block_dot(update->arena.context, h, y, dots));
    SPG_TRY(spg_block_subtract(update->arena.context, h, dots, y));
  }
  return SPARGEL_OK;
}

static spargel_status clear_dense_slots(const spg_qr_vectors *vectors) {
  int32_t count = vectors->F->analysis.dense_rows, first = vectors->F->B.by_row.rows - count;
  for (int64_t j = 0; count > 0 && j < vectors->count; j++)
    SPG_TRY(
        spg_zero(spg_device_of(vectors->F), spg_array_slice(spg_by_row(vectors, j), first, count)));
  return SPARGEL_OK;
}

/* The appended columns' part of a solve with R or its adjoint. The first call takes coefficients
 * from the right-hand side, and the second adds their terms to the solution. */
static spargel_status solve_appended(const spg_qr_vectors *vectors, bool adjoint, bool adds) {
  const spg_update *update = &vectors->F->update;
  bool by_slot = adjoint == adds;
  for (int32_t i = 0; i < update->column_count; i++) {
    const spg_appended_column *column = &update->columns[i];
    spg_multivector V = spg_one_column(by_slot ? update->one : column->inverse);
    spg_multivector W = by_slot ? all_in_slot(vectors, column->slot) : all_by_column(vectors);
    spg_multivector H = coefficients_of(vectors, 1 + i);
    SPG_TRY(adds ? spg_block_add(update->arena.context, V, H, W)
                 : spg_block_dot(update->arena.context, V, W, H));
  }
  return SPARGEL_OK;
}

static spg_front_vectors for_stage(const spg_qr_vectors *vectors, int32_t stage) {
  const spg_pattern *B = &vectors->F->B.by_row;
  return (spg_front_vectors){vectors->count,
                             B->rows,
                             B->cols,
                             vectors->by_row,
                             vectors->by_column,
                             vectors->sums[stage % 2],
                             vectors->sums[1 - stage % 2]};
}

spargel_status spg_reflect(const spg_qr_vectors *vectors, bool adjoint) {
  spargel_context *device = spg_device_of(vectors->F);
  int32_t stages = vectors->F->analysis.stage_count;
  int32_t reflectors = vectors->F->update.row_count + vectors->F->update.column_count;
  if (!adjoint)
    SPG_TRY(reflect_by_update(vectors, reflectors, false));
  for (int32_t i = 0; i < stages; i++) {
    int32_t number = adjoint ? i : stages - 1 - i;
    spg_stage stage = spg_stage_of(vectors->F, number);
    spg_front_vectors operands = for_stage(vectors, number);
    SPG_TRY(device->backend->qr->reflect(device, &stage, &operands, adjoint));
  }
  return adjoint ? reflect_by_update(vectors, reflectors, true) : SPARGEL_OK;
}

/* The singletons have the same places in both kinds of vector. */
static spargel_status copy_singletons(const spg_qr_vectors *vectors, bool to_rows) {
  int32_t count = vectors->F->analysis.singletons;
  for (int64_t j = 0; j < vectors->count; j++) {
    spg_array rows = spg_array_slice(spg_by_row(vectors, j), 0, count);
    spg_array columns = spg_array_slice(spg_by_column(vectors, j), 0, count);
    SPG_TRY(
        spg_copy(spg_device_of(vectors->F), to_rows ? columns : rows, to_rows ? rows : columns));
  }
  return SPARGEL_OK;
}

static spargel_status solve_singletons(const spg_qr_vectors *vectors, bool adjoint) {
  const spg_factors *F = vectors->F;
  if (F->analysis.singletons == 0)
    return SPARGEL_OK;
  spg_columns x = {vectors->by_column, 1, F->B.by_row.cols};
  if (!adjoint)
    SPG_TRY(copy_singletons(vectors, false));
  SPG_TRY(spg_substitute(&F->triangles[adjoint], x, x, vectors->count));
  return adjoint ? copy_singletons(vectors, true) : SPARGEL_OK;
}

spargel_status spg_divide_by_r(const spg_qr_vectors *vectors) {
  spargel_context *device = spg_device_of(vectors->F);
  SPG_TRY(solve_appended(vectors, false, false));
  SPG_TRY(clear_dense_slots(vectors));
  SPG_TRY(reflect_by_update(vectors, vectors->F->update.row_count, false));
  for (int32_t number = vectors->F->analysis.stage_count - 1; number >= 0; number--) {
    spg_stage stage = spg_stage_of(vectors->F, number);
    spg_front_vectors operands = for_stage(vectors, number);
    SPG_TRY(device->backend->qr->solve_r(device, &stage, &operands));
  }
  SPG_TRY(solve_singletons(vectors, false));
  return solve_appended(vectors, false, true);
}

spargel_status spg_divide_by_r_adjoint(const spg_qr_vectors *vectors) {
  spargel_context *device = spg_device_of(vectors->F);
  SPG_TRY(solve_appended(vectors, true, false));
  SPG_TRY(spg_zero(device, vectors->by_row));
  SPG_TRY(solve_singletons(vectors, true));
  spg_stage before;
  for (int32_t number = 0; number < vectors->F->analysis.stage_count; number++) {
    spg_stage stage = spg_stage_of(vectors->F, number);
    spg_front_vectors operands = for_stage(vectors, number);
    SPG_TRY(
        device->backend->qr->solve_r_adjoint(device, &stage, number ? &before : NULL, &operands));
    before = stage;
  }
  SPG_TRY(reflect_by_update(vectors, vectors->F->update.row_count, true));
  SPG_TRY(clear_dense_slots(vectors));
  return solve_appended(vectors, true, true);
}
