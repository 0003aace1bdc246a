/* Updating is that of Heath (1982) and Bjorck (1984), made orthogonal. It is only as accurate as
 * the sparse rows' own basis is sound, so that is seen to first. */
#include "direct/qr/split.h"

#include <math.h>

#include "backend/values.h"
#include "dense/passes.h"
#include "direct/qr/basis.h"
#include "direct/qr/probe.h"

typedef struct {
  spg_factors *F;
  spg_update *update;
  spg_probe probe;
} updater;

/* Copies a vector from the outer precision into a new array of the update. */
static spargel_status keep(const updater *job, spg_array from, spg_array *to) {
  const spg_precisions *precisions = job->probe.precisions;
  SPG_TRY(spg_check_fit(job->F));
  SPG_TRY(spg_arena_alloc(&job->update->arena, precisions->inner_type, from.count, to));
  return spg_send_in(precisions, from, *to);
}

/* With c = 1 / |(1, k)|, the reflector is sqrt(1 + c) in the row's slot, less c k / sqrt(1 + c). */
static spargel_status add_row(updater *job, int32_t slot) {
  const spg_probe *probe = &job->probe;
  spargel_context *outer = probe->outer.context;
  double length;
  SPG_TRY(spg_set_unit(probe, probe->image, slot));
  SPG_TRY(spg_probe_multiply(probe, true, probe->image, probe->v));
  SPG_TRY(spg_send_in(probe->precisions, probe->v, probe->vectors.by_column));
  SPG_TRY(spg_divide_by_r_adjoint(&probe->vectors));
  SPG_TRY(spg_bring_out(probe->precisions, probe->vectors.by_row, probe->image));
  SPG_TRY(spg_probe_norm(probe, probe->image, &length));
  double cosine = 1 / hypot(1, length), own[] = {sqrt(1 + cosine), 0};
  SPG_TRY(spg_combine(outer, probe->precisions->scalars, probe->image, (spg_array){0},
                      -cosine / own[0], probe->image, NULL));
  SPG_TRY(spg_upload(outer, spg_array_slice(probe->image, slot, 1), own));
  SPG_TRY(keep(job, probe->image, &job->update->reflectors[job->update->row_count]));
  job->update->row_count++;
  return SPARGEL_OK;
}

static spg_complex host_value(const spg_probe *probe, int64_t i) {
  return spg_value_at(probe->host, probe->v.type, i);
}

static double size_at(const spg_probe *probe, int64_t i) {
  spg_complex value = host_value(probe, i);
  return hypot(value.re, value.im);
}

static void scale_host_vector(const spg_probe *probe, int64_t count, spg_complex scale) {
  for (int64_t i = 0; i < count; i++)
    spg_set_value(probe->host, probe->v.type, i, spg_complex_multiply(scale, host_value(probe, i)));
}

/* Leaves on the host the part of Q^H B v that is not in R's slots, and gives its length. */
static spargel_status find_remainder(const updater *job, double *length) {
  const spg_probe *probe = &job->probe;
  SPG_TRY(spg_send_in(probe->precisions, probe->image, probe->vectors.by_row));
  SPG_TRY(spg_reflect(&probe->vectors, true));
  SPG_TRY(spg_bring_out(probe->precisions, probe->vectors.by_row, probe->image));
  SPG_TRY(spg_download(probe->outer.context, probe->image, probe->host));
  for (int32_t j = 0; j < job->F->B.by_row.cols; j++)
    if (job->F->r_slots[j] >= 0)
      spg_set_value(probe->host, probe->v.type, job->F->r_slots[j], spg_make_complex(0, 0));
  double square = 0;
  for (int64_t k = 0; k < probe->image.count * job->F->B.parts; k++)
    square += probe->host[k] * probe->host[k];
  *length = sqrt(square);
  return SPARGEL_OK;
}

/* Makes the reflector that takes B v to the column's slot, where it leaves `pivot`. */
static spargel_status reflect_image(const updater *job, spg_appended_column *column,
                                    spg_complex *pivot) {
  const spg_probe *probe = &job->probe;
  double length;
  SPG_TRY(find_remainder(job, &length));
  spg_complex own = host_value(probe, column->slot);
  double size = size_at(probe, column->slot);
  *pivot = size > 0 ? spg_make_complex(-length * (own.re / size), -length * (own.im / size))
                    : spg_make_complex(-length, 0);
  spg_set_value(probe->host, probe->v.type, column->slot, spg_complex_subtract(own, *pivot));
  scale_host_vector(probe, probe->image.count,
                    spg_make_complex(1 / (length * sqrt(1 + size / length)), 0));
  SPG_TRY(spg_upload(probe->outer.context, probe->image, probe->host));
  return keep(job, probe->image, &column->reflector);
}

static int32_t find_free_slot(const updater *job) {
  const spg_factors *F = job->F;
  double *is_taken = job->probe.host;
  int32_t slot = 0;
  for (int32_t i = 0; i < F->B.by_row.rows; i++)
    is_taken[i] = 0;
  for (int32_t j = 0; j < F->B.by_row.cols; j++)
    if (F->r_slots[j] >= 0)
      is_taken[F->r_slots[j]] = 1;
  while (is_taken[slot] != 0)
    slot++;
  return slot;
}

/* The probe holds the column's v and B v, whose length is `distance`. */
static spargel_status append_column(updater *job, int32_t place, double distance) {
  const spg_probe *probe = &job->probe;
  spg_appended_column *column = &job->update->columns[job->update->column_count];
  spg_complex pivot = {distance, 0};
  column->slot = find_free_slot(job);
  if (job->F->schedule.keep_q)
    SPG_TRY(reflect_image(job, column, &pivot));
  SPG_TRY(spg_download(probe->outer.context, probe->v, probe->host));
  scale_host_vector(probe, probe->v.count, spg_complex_divide(spg_make_complex(1, 0), pivot));
  SPG_TRY(spg_upload(probe->outer.context, probe->v, probe->host));
  SPG_TRY(keep(job, probe->v, &column->inverse));
  job->update->column_count++;
  job->F->r_slots[place] = column->slot;
  job->F->schedule.rank++;
  return spg_check_fit(job->F);
}

/* The host has about each dependent column's distance from the basis. The first choice is the
 * heaviest as given among those that are far enough, and the second is the furthest. */
static void choose_columns(const updater *job, int32_t *places) {
  const spg_factors *F = job->F;
  double furthest = 0, heaviest = -INFINITY;
  for (int32_t j = 0; j < F->B.by_row.cols; j++)
    if (F->r_slots[j] < 0 && size_at(&job->probe, j) > furthest)
      furthest = size_at(&job->probe, places[1] = j);
  for (int32_t j = 0; j < F->B.by_row.cols; j++) {
    double size = size_at(&job->probe, j), bits = log2(size) + spg_exponent_at(F, j);
    if (F->r_slots[j] < 0 && size >= SPG_LEAST_PIVOT * furthest && bits > heaviest) {
      heaviest = bits;
      places[0] = j;
    }
  }
}

/* What the basis leaves of a random sum of the dependent columns shows, by its product with each,
 * which are not in its span. Its own rounding errors in that span must go first. */
static spargel_status find_candidates(updater *job, int32_t *places) {
  spg_probe *probe = &job->probe;
  spg_null_test test;
  spg_draw_columns(probe, true);
  SPG_TRY(spg_find_null_vector(probe, &test));
  if (!(test.residual > job->F->options.tolerance / 2))
    return SPARGEL_OK;
  SPG_TRY(spg_refine_to_zero(probe, NULL));
  SPG_TRY(spg_multiply_by_copy(&job->F->copy, false, -1, probe->step, 1, probe->image));
  SPG_TRY(spg_probe_multiply(probe, true, probe->image, probe->step));
  SPG_TRY(spg_download(probe->outer.context, probe->step, probe->host));
  choose_columns(job, places);
  return SPARGEL_OK;
}

/* The distance is a true residual, so errors in the factors cannot make a column independent. */
static spargel_status try_column(updater *job, int32_t place, bool *appended) {
  const spg_probe *probe = &job->probe;
  spg_null_test test;
  for (int64_t j = 0; j < probe->v.count; j++)
    spg_set_value(probe->host, probe->v.type, j, spg_make_complex(j == place, 0));
  SPG_TRY(spg_find_null_vector(probe, &test));
  if (!(test.residual > job->F->options.tolerance))
    return SPARGEL_OK;
  job->update->is_incomplete = job->update->column_count == job->update->most_columns;
  *appended = !job->update->is_incomplete;
  return *appended ? append_column(job, place, test.residual) : SPARGEL_OK;
}

static spargel_status append_columns(updater *job) {
  const spg_pattern *B = &job->F->B.by_row;
  for (bool appended = true; appended && job->F->schedule.rank < spg_min(B->rows, B->cols);) {
    int32_t places[] = {-1, -1};
    SPG_TRY(spg_checkpoint(job->probe.outer.context, "finding the rank", -1));
    SPG_TRY(find_candidates(job, places));
    appended = false;
    if (places[0] >= 0)
      SPG_TRY(try_column(job, places[0], &appended));
    if (!appended && places[1] != places[0])
      SPG_TRY(try_column(job, places[1], &appended));
  }
  return SPARGEL_OK;
}

/* Each dense row can raise the rank by one. Other columns may be barely dependent without them. */
static spargel_status open_update(updater *job) {
  enum { SPARE_COLUMNS = 32 };
  spg_update *update = job->update;
  int32_t rows = job->F->analysis.dense_rows;
  update->arena.context = spg_device_of(job->F);
  update->most_columns = rows + SPARE_COLUMNS;
  SPG_NEW(&update->pool, update->reflectors, rows);
  SPG_NEW(&update->pool, update->columns, update->most_columns);
  SPG_TRY(spg_open_probe(job->F, 1, &job->probe));
  spg_array one = spg_array_slice(job->probe.v, 0, 1);
  SPG_TRY(spg_set_unit(&job->probe, one, 0));
  return keep(job, one, &update->one);
}

static spargel_status update_factors(updater *job) {
  int32_t rows = job->F->B.by_row.rows;
  double rate;
  SPG_TRY(open_update(job));
  for (int32_t slot = rows - job->F->analysis.dense_rows; slot < rows; slot++) {
    SPG_TRY(spg_checkpoint(job->probe.outer.context, "factorizing", -1));
    SPG_TRY(add_row(job, slot));
  }
  SPG_TRY(append_columns(job));
  SPG_TRY(spg_test_refinement(job->F, true, &rate));
  /* Solves that can leave a residual refine through R^H R, which asks more of the update. */
  if (rate < SPG_SLOWEST_REFINEMENT && job->F->schedule.keep_q && !spg_is_invertible(job->F))
    SPG_TRY(spg_test_refinement(job->F, false, &rate));
  job->update->is_inaccurate = !(rate < SPG_SLOWEST_REFINEMENT);
  return SPARGEL_OK;
}

/* Single precision is given up if it does not refine, so it is not worth mending. */
spargel_status spg_add_dense_rows(spg_factors *F, spg_scaling_kind kind) {
  if (spg_in_double(F))
    SPG_TRY(spg_mend_sparse_basis(F, kind));
  if (F->analysis.dense_rows == 0)
    return SPARGEL_OK;
  updater job = {F, &F->update};
  return spg_close_probe(&job.probe, update_factors(&job));
}
