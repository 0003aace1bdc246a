#include "direct/qr/sketch.h"

#include <math.h>

#include "direct/qr/condition.h"
#include "direct/qr/probe.h"
#include "direct/refine.h"

typedef struct sampler {
  /* Fills the probe's vectors, which become the sketch's columns from `first` on. */
  spargel_status (*sample)(struct sampler *job, int32_t first);
  bool as_given;
  const int32_t *columns; /* whose coefficients are wanted; then the dependent rows are filled */
  int heaviest;
  spg_probe probe;
} sampler;

spargel_status spg_open_sketch(spg_pool *pool, const spg_factors *F, int32_t width,
                               spg_sketch *sketch) {
  *sketch = (spg_sketch){F->B.by_row.cols, width, F->B.parts};
  SPG_NEW(pool, sketch->values, (int64_t)sketch->rows * width * sketch->parts);
  return SPARGEL_OK;
}

static spg_array vector_of(const spg_probe *probe, int64_t j) {
  return spg_nth_vector(probe->all, probe->v.count, j);
}

/* v = R11^-1 z, for a random z. */
static spargel_status sample_inverse(sampler *job, int32_t first) {
  spg_probe *probe = &job->probe;
  for (int64_t j = 0; j < probe->vectors.count; j++) {
    for (int64_t k = 0; k < probe->image.count * probe->F->B.parts; k++)
      probe->host[k] = spg_next_random(probe);
    SPG_TRY(spg_upload(probe->outer.context, probe->image, probe->host));
    SPG_TRY(spg_send_in(probe->precisions, probe->image, spg_by_row(&probe->vectors, j)));
  }
  SPG_TRY(spg_divide_by_r(&probe->vectors));
  for (int64_t j = 0; j < probe->vectors.count; j++)
    SPG_TRY(
        spg_bring_out(probe->precisions, spg_by_column(&probe->vectors, j), vector_of(probe, j)));
  return SPARGEL_OK;
}

/* A dependent column's size as given, with the heaviest as the unit. */
static double weight_at(const sampler *job, int64_t place) {
  int shift = (int)spg_min(spg_exponent_at(job->probe.F, place) - job->heaviest, 0);
  return job->as_given ? ldexp(1, shift) : 1;
}

/* v is a null vector with random elements at the dependent columns. */
static spargel_status sample_coefficients(sampler *job, int32_t first) {
  spg_probe *probe = &job->probe;
  int parts = probe->F->B.parts;
  for (int64_t j = 0; j < probe->vectors.count; j++) {
    spg_draw_columns(probe, true);
    for (int64_t k = 0; k < probe->v.count * parts; k++)
      if (probe->host[k] != 0)
        probe->host[k] *= weight_at(job, k / parts);
    SPG_TRY(spg_upload(probe->outer.context, vector_of(probe, j), probe->host));
  }
  for (int round = 0; round < (probe->F->schedule.keep_q ? 1 : 2); round++) {
    for (int64_t j = 0; j < probe->vectors.count; j++) {
      SPG_TRY(spg_probe_multiply(probe, false, vector_of(probe, j), probe->image));
      SPG_TRY(spg_load_image(probe, j));
    }
    SPG_TRY(spg_solve_for_images(probe));
    for (int64_t j = 0; j < probe->vectors.count; j++)
      SPG_TRY(spg_subtract_step(probe, j, NULL));
  }
  return SPARGEL_OK;
}

static int32_t place_of(const spg_factors *F, int32_t column) {
  int32_t place = 0;
  while (F->analysis.column_order[place] != column)
    place++;
  return place;
}

/* v = B^H Q R11^-H e, where e picks a column of the basis. */
static spargel_status sample_columns(sampler *job, int32_t first) {
  spg_probe *probe = &job->probe;
  const spg_qr_vectors *vectors = &probe->vectors;
  bool has_q = probe->F->schedule.keep_q;
  for (int64_t j = 0; j < vectors->count; j++) {
    SPG_TRY(spg_set_unit(probe, probe->step, place_of(probe->F, job->columns[first + j])));
    SPG_TRY(spg_send_in(probe->precisions, probe->step, spg_by_column(vectors, j)));
  }
  SPG_TRY(spg_divide_by_r_adjoint(vectors));
  SPG_TRY(has_q ? spg_reflect(vectors, false) : spg_divide_by_r(vectors));
  for (int64_t j = 0; j < vectors->count; j++) {
    SPG_TRY(has_q ? spg_bring_out(probe->precisions, spg_by_row(vectors, j), probe->image)
                  : spg_bring_out(probe->precisions, spg_by_column(vectors, j), probe->step));
    if (!has_q)
      SPG_TRY(spg_probe_multiply(probe, false, probe->step, probe->image));
    SPG_TRY(spg_probe_multiply(probe, true, probe->image, vector_of(probe, j)));
  }
  return SPARGEL_OK;
}

static void unscale_rows(const sampler *job, const spg_sketch *sketch) {
  const spg_factors *F = job->probe.F;
  int length = sketch->width * sketch->parts;
  for (int64_t j = 0; j < sketch->rows; j++) {
    double *row = spg_sketch_row(sketch, F->analysis.column_order[j]), largest = 0;
    for (int k = 0; k < length; k++)
      largest = fmax(largest, fabs(row[k]));
    double scale = largest < SPG_LEAST_PIVOT ? 0
                   : job->columns
                       ? weight_at(job, j)
                       : spg_coefficient_as_given(F, job->heaviest, j, largest) / largest;
    for (int k = 0; k < length; k++)
      row[k] *= scale;
  }
}

/* Takes the host's vector as column k. */
static void store_column(const sampler *job, const spg_sketch *sketch, int64_t k) {
  const spg_factors *F = job->probe.F;
  int64_t parts = sketch->parts;
  bool dependent = job->columns != NULL;
  /* 1 over the random values' root mean square */
  double unit = dependent ? 1 : sqrt(12.0 / 7 / (double)parts);
  for (int64_t j = 0; j < sketch->rows; j++) {
    double *to = spg_sketch_row(sketch, F->analysis.column_order[j]) + k * parts;
    for (int part = 0; part < parts; part++)
      to[part] = (F->r_slots[j] < 0) == dependent ? unit * job->probe.host[j * parts + part] : 0;
  }
}

static spargel_status fill_sketch(sampler *job, const spg_sketch *sketch) {
  spg_probe *probe = &job->probe;
  for (int32_t first = 0; first < sketch->width; first += (int32_t)probe->vectors.count) {
    SPG_TRY(spg_checkpoint(probe->outer.context, "finding the rank", -1));
    probe->vectors.count = spg_min(probe->vectors.count, sketch->width - first);
    SPG_TRY(job->sample(job, first));
    for (int64_t j = 0; j < probe->vectors.count; j++) {
      SPG_TRY(spg_download(probe->outer.context, vector_of(probe, j), probe->host));
      store_column(job, sketch, first + j);
    }
  }
  if (job->as_given)
    unscale_rows(job, sketch);
  return SPARGEL_OK;
}

static spargel_status sketch_by(const spg_factors *F, sampler *job, const spg_sketch *sketch) {
  job->heaviest = spg_heaviest_dependent(F);
  spargel_status status =
      spg_open_probe(F, spg_min(spg_columns_at_a_time(F), sketch->width), &job->probe);
  return spg_close_probe(&job->probe, status == SPARGEL_OK ? fill_sketch(job, sketch) : status);
}

spargel_status spg_sketch_inverse(const spg_factors *F, const spg_sketch *sketch) {
  return sketch_by(F, &(sampler){sample_inverse}, sketch);
}

spargel_status spg_sketch_coefficients(const spg_factors *F, bool as_given,
                                       const spg_sketch *sketch) {
  return sketch_by(F, &(sampler){sample_coefficients, as_given}, sketch);
}

spargel_status spg_find_coefficients(const spg_factors *F, const int32_t *columns, bool as_given,
                                     const spg_sketch *sketch) {
  return sketch_by(F, &(sampler){sample_columns, as_given, columns}, sketch);
}
