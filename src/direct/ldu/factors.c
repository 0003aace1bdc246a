#include "direct/ldu/factors.h"

#include <stdlib.h>

#include "backend/values.h"

/* The back end's reports come first, and then the outcome of each item's check of symmetry. */
enum { REPORTED = SPG_LDU_REPORT_SIZE + 1 };

static int64_t panel_count(const spg_ldu *F) {
  return spg_round_up(F->items * F->layout.factor_size, 4);
}

static int64_t storage_count(const spg_ldu *F) {
  return panel_count(F) + REPORTED * F->items;
}

static int64_t own_bytes(const spg_ldu *F) {
  int64_t element = (int64_t)spargel_type_size(F->layout.type), order = F->layout.order;
  int64_t entries = spg_entry_count(&F->A->by_row);
  int64_t place = (int64_t)spargel_type_size(spg_index_type_for(panel_count(F)));
  int64_t check = F->layout.symmetry == SPG_LDU_UNSYMMETRIC
                      ? 0
                      : 16 + (int64_t)spargel_type_size(F->type); /* at most */
  return (storage_count(F) + F->items * order) * element + 32 * order +
         F->items * (entries + 1) * (place + 8 + element + check);
}

static double sum_of_squares(double last) {
  return last * (last + 1) * (2 * last + 1) / 6;
}

static void count_work(spg_ldu *F) {
  const spg_ldu_layout *layout = &F->layout;
  for (int32_t f = 0; f < layout->front_count; f++) {
    int64_t size = layout->fronts[f].size, pivots = layout->fronts[f].pivots;
    F->work.entries += pivots * size - pivots * (pivots - 1) / 2;
    F->work.flops += sum_of_squares((double)size) - sum_of_squares((double)(size - pivots));
  }
  F->work.flops *= spg_side_count(layout->symmetry) * F->A->parts * F->A->parts;
  for (int32_t k = 0; layout->pairs && k < layout->order; k++)
    F->work.pairs += layout->pairs[k];
}

static spargel_status plan(spg_ldu *F, const spg_supernodes *order) {
  const spg_pattern *A = &F->A->by_row;
  for (int axis = 0; axis < 2; axis++) {
    SPG_NEW(&F->pool, F->orders[axis], A->rows);
    memcpy(F->orders[axis], axis ? order->columns : order->rows, A->rows * sizeof(int32_t));
  }
  SPG_NEW(&F->pool, F->scaling.rows, A->rows);
  SPG_NEW(&F->pool, F->scaling.columns, A->rows);
  SPG_NEW(&F->pool, F->host_reports, REPORTED * F->items);
  SPG_NEW(&F->until_open, F->host_places, spg_entry_count(A));
  SPG_TRY(spg_lay_out_fronts(F->device, &F->pool, A, &F->A->by_column, order, &F->layout,
                             F->host_places));
  if ((double)F->items * (double)F->layout.factor_size > (double)SPG_MAX_SIZE)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of memory: the factors have over 2^56 entries");
  if (A->rows > 0)
    SPG_TRY(
        F->device->backend->ldu->plan(F->device, &F->layout, F->items, &F->schedule, &F->bytes));
  F->bytes += own_bytes(F);
  count_work(F);
  return SPARGEL_OK;
}

spargel_status spg_plan_ldu(const spg_ldu *model, const spg_supernodes *order, spg_ldu **F) {
  spg_ldu *fresh = spg_host_alloc(1, sizeof *fresh);
  if (!fresh)
    return SPARGEL_OUT_OF_MEMORY;
  *fresh = *model;
  fresh->arena.context = fresh->check.arena.context = fresh->sweeps.arena.context = model->device;
  spargel_status status = plan(fresh, order);
  if (status == SPARGEL_OK)
    *F = fresh;
  else
    spg_destroy_ldu(fresh);
  return status;
}

void spg_destroy_ldu(spg_ldu *F) {
  if (!F)
    return;
  F->device->backend->ldu->destroy(F->schedule);
  spg_close_sweeps(F);
  spg_arena_free(&F->check.arena);
  spg_arena_free(&F->arena);
  spg_pool_free(&F->until_open);
  spg_pool_free(&F->pool);
  free(F);
}

static spargel_status upload_places(spg_ldu *F) {
  int32_t entries = spg_entry_count(&F->A->by_row);
  spg_stacking how = {F->items, F->layout.factor_size};
  if (spg_index_type_for(how.step) == SPARGEL_I64) {
    SPG_TRY(spg_arena_alloc(&F->arena, SPARGEL_I64, entries, &F->places));
    SPG_TRY(spg_upload(F->device, F->places, F->host_places));
    return spg_stack_indices(&F->arena, how, &F->places);
  }
  int32_t *narrow;
  SPG_NEW(&F->until_open, narrow, entries);
#pragma omp parallel for simd num_threads(spg_team_size(F->A->threads))
  for (int32_t k = 0; k < entries; k++)
    narrow[k] = (int32_t)F->host_places[k];
  return spg_upload_stacked(&F->arena, narrow, entries, how, &F->places);
}

static spargel_status open_axis(spg_ldu *F, const int32_t *order, spg_ldu_axis *axis) {
  int32_t count = F->layout.order, *places;
  spg_stacking once = {.items = 1};
  SPG_NEW(&F->until_open, places, count);
  spg_invert_on_threads(F->A->threads, order, count, places);
  SPG_TRY(spg_upload_stacked(&F->arena, order, count, once, &axis->order));
  SPG_TRY(spg_upload_stacked(&F->arena, places, count, once, &axis->places));
  return spg_arena_alloc(&F->arena, SPARGEL_F64, count, &axis->scale);
}

static spargel_status allocate(spg_ldu *F) {
  spargel_type type = F->layout.type;
  SPG_TRY(upload_places(F));
  SPG_TRY(open_axis(F, F->orders[0], &F->axes[0]));
  SPG_TRY(open_axis(F, F->orders[1], &F->axes[1]));
  spg_pool_free(&F->until_open);
  SPG_TRY(spg_arena_alloc(&F->arena, SPARGEL_F64, F->places.count, &F->entry_scales));
  SPG_TRY(spg_arena_alloc(&F->arena, type, F->places.count, &F->scaled));
  SPG_TRY(spg_arena_alloc(&F->arena, type, F->items * F->layout.order, &F->factors.pivots));
  SPG_TRY(spg_arena_alloc(&F->arena, type, storage_count(F), &F->storage));
  F->factors.panels = spg_array_slice(F->storage, 0, F->items * F->layout.factor_size);
  F->reports = spg_array_from(F->storage, panel_count(F));
  F->reports.type = SPARGEL_I32;
  F->factors.reports = spg_array_slice(F->reports, 0, SPG_LDU_REPORT_SIZE * F->items);
  return F->schedule ? F->device->backend->ldu->open(F->schedule) : SPARGEL_OK;
}

enum { LARGEST_EXPONENT = 1022 };

static bool is_in_range(const spg_pattern *A, const spg_scaling *scaling) {
  int64_t largest = 0;
  for (int32_t i = 0; i < A->rows; i++)
    largest = spg_max(largest, spg_max(abs(scaling->rows[i]), abs(scaling->columns[i])));
  if (2 * largest <= LARGEST_EXPONENT)
    return true;
  for (int32_t i = 0; i < A->rows; i++)
    for (int32_t k = A->offsets[i]; k < A->offsets[i + 1]; k++)
      largest = spg_max(largest, abs(scaling->rows[i] + scaling->columns[A->columns[k]]));
  return largest <= LARGEST_EXPONENT;
}

static int64_t spread_of(const int32_t *exponents, int32_t count) {
  int64_t least = INT32_MAX, most = INT32_MIN;
  for (int32_t i = 0; i < count; i++) {
    least = spg_min(least, exponents[i]);
    most = spg_max(most, exponents[i]);
  }
  return spg_max(most - least, 0);
}

/* The scale of every line and entry must be a normal number. */
static void copy_scaling(spg_ldu *F, const spg_scaling *scaling) {
  int64_t most = LARGEST_EXPONENT / (is_in_range(&F->A->by_row, scaling) ? 1 : 2);
#pragma omp parallel for num_threads(spg_team_size(F->A->threads))
  for (int32_t i = 0; i < F->layout.order; i++) {
    F->scaling.rows[i] = (int32_t)spg_max(spg_min(scaling->rows[i], most), -most);
    F->scaling.columns[i] = (int32_t)spg_max(spg_min(scaling->columns[i], most), -most);
  }
  F->scale_spreads[0] = spread_of(F->scaling.rows, F->layout.order);
  F->scale_spreads[1] = spread_of(F->scaling.columns, F->layout.order);
}

double *spg_scale_of_axis(spg_pool *pool, const spg_ldu *F, int axis) {
  const int32_t *exponents = axis ? F->scaling.columns : F->scaling.rows;
  double *scale = spg_pool_alloc(pool, F->layout.order, sizeof *scale);
  if (!scale)
    return NULL;
#pragma omp parallel for num_threads(spg_team_size(F->A->threads))
  for (int32_t i = 0; i < F->layout.order; i++)
    scale[i] = ldexp(1, -exponents[i]);
  return scale;
}

static spargel_status upload_scales(spg_pool *scratch, const spg_ldu *F) {
  const spg_pattern *A = &F->A->by_row;
  const double *rows = spg_scale_of_axis(scratch, F, 0),
               *columns = spg_scale_of_axis(scratch, F, 1);
  if (!rows || !columns)
    return SPARGEL_OUT_OF_MEMORY;
  double *entries;
  SPG_NEW(scratch, entries, spg_entry_count(A));
#pragma omp parallel for num_threads(spg_team_size(F->A->threads))
  for (int32_t i = 0; i < A->rows; i++)
    for (int32_t k = A->offsets[i]; k < A->offsets[i + 1]; k++)
      entries[k] = rows[i] * columns[A->columns[k]];
  SPG_TRY(spg_upload(F->device, F->axes[0].scale, rows));
  SPG_TRY(spg_upload(F->device, F->axes[1].scale, columns));
  return spg_upload_repeated(F->device, entries, spg_entry_count(A), F->entry_scales);
}

spargel_status spg_open_ldu(spg_ldu *F, const spg_scaling *scaling, const spg_symmetry *symmetry) {
  spg_stacking how = {F->items, spg_entry_count(&F->A->by_row)};
  SPG_TRY(spg_load_symmetry_check(&F->check, symmetry, how, F->type));
  if (!F->is_open)
    SPG_TRY(allocate(F));
  F->is_open = true;
  copy_scaling(F, scaling);
  spg_pool scratch = {0};
  spargel_status status = upload_scales(&scratch, F);
  spg_pool_free(&scratch);
  return status;
}

spargel_status spg_compute_ldu(spg_ldu *F, spg_array values, double least_pivot) {
  spargel_context *device = F->device;
  spg_array none = {0};
  F->factors.least_pivot = least_pivot;
  SPG_TRY(spg_checkpoint(device, "factorizing", 0));
  SPG_TRY(spg_zero(device, F->storage));
  SPG_TRY(spg_combine_values(device, spg_plain_term(values, none),
                             spg_plain_term(F->entry_scales, none), true, F->scaled));
  SPG_TRY(spg_scatter(device, F->scaled, ex_at(F->places), F->places.count, F->factors.panels));
  spg_begin_phase(device, (spg_phase){"factorizing", 0, 1});
  if (F->schedule)
    SPG_TRY(device->backend->ldu->factorize(F->schedule, &F->factors));
  SPG_TRY(
      spg_check_symmetry(&F->check, values, spg_array_from(F->reports, F->factors.reports.count)));
  return spg_download(device, F->reports, F->host_reports);
}

spg_ldu_report spg_report_of(const spg_ldu *F, int64_t item) {
  const int32_t *report = F->host_reports + SPG_LDU_REPORT_SIZE * item;
  return (spg_ldu_report){report[SPG_LDU_PERTURBED], report[SPG_LDU_NEGATIVE],
                          spg_float_of_bits((uint32_t)report[SPG_LDU_GROWTH]),
                          F->host_reports[SPG_LDU_REPORT_SIZE * F->items + item] != 0};
}
