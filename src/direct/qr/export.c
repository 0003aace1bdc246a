/* R, the permutation and the row scales, as the caller sees them: without the column scales, and
 * with the dependent columns last. */
#include <math.h>

#include "direct/host_rows.h"
#include "direct/qr/qr.h"

typedef struct {
  spargel_context *context;
  const spg_factors *F;
  spg_pool pool;
  int32_t *places; /* the final place of each column of the analysis */
  spg_host_rows made;
  char *factors;
} exporter;

/* Each call takes the next column of the analysis. */
static int32_t final_place(const spg_factors *F, int32_t column, int32_t *independent) {
  if (F->r_slots[column] >= 0)
    return (*independent)++;
  return (int32_t)F->schedule.rank + column - *independent;
}

static void append(exporter *job, int32_t pivot, int32_t column, spg_complex value, int exponent) {
  spg_append_to_row(&job->made, job->places[pivot], job->places[column], value, exponent);
}

static void copy_singletons(exporter *job, bool dependent) {
  const spg_factors *F = job->F;
  const spg_pattern *permuted = &F->analysis.permuted;
  for (int32_t i = 0; i < F->analysis.singletons; i++)
    for (int32_t k = permuted->offsets[i]; k < permuted->offsets[i + 1]; k++) {
      spg_complex value =
          spg_value_at(F->B.values, spg_double_type(job->made.type), permuted->sources[k]);
      value.im = F->B.conjugate ? -value.im : value.im;
      if ((F->r_slots[permuted->columns[k]] < 0) == dependent)
        append(job, i, permuted->columns[k], value, -F->scaling.rows[F->analysis.row_order[i]]);
    }
}

static void copy_front(exporter *job, const spg_stage_start *start, const spg_front *front,
                       bool dependent) {
  const spg_factors *F = job->F;
  const spg_strip *strips = F->schedule.strips + start->strip + front->first_strip;
  const int32_t *columns = F->analysis.columns + start->column + front->first_column;
  for (int32_t pivot = 0, row = 0; pivot < front->pivots; pivot++) {
    if (F->r_slots[columns[pivot]] < 0)
      continue;
    for (int32_t j = pivot; j < front->cols; j++) {
      const spg_strip *strip = &strips[j / SPG_STRIP];
      int64_t k = strip->r_place + (int64_t)(j % SPG_STRIP) * spg_r_height(front, strip) + row;
      if ((F->r_slots[columns[j]] < 0) == dependent)
        append(job, columns[pivot], columns[j],
               spg_value_at(job->factors, F->settings->precisions.inner_type, k),
               F->scaling.columns[F->analysis.column_order[columns[j]]]);
    }
    row++;
  }
}

static void measure_rows(exporter *job) {
  const spg_factors *F = job->F;
  const spg_analysis *analysis = &F->analysis;
  for (int32_t i = 0; i < analysis->singletons; i++)
    job->made.starts[i + 1] = spg_row_length(&analysis->permuted, i);
  for (int32_t stage = 0; stage < analysis->stage_count; stage++) {
    const spg_stage_start *start = &analysis->starts[stage];
    for (int32_t f = start[0].front; f < start[1].front; f++) {
      const spg_front *front = &analysis->fronts[f];
      int32_t first = analysis->columns[start->column + front->first_column];
      for (int32_t j = 0; j < front->pivots; j++)
        if (F->r_slots[first + j] >= 0)
          job->made.starts[job->places[first + j] + 1] = front->cols - j;
    }
  }
}

static spargel_status fill_rows(exporter *job) {
  const spg_factors *F = job->F;
  size_t largest = 0;
  for (int32_t stage = 0; stage < F->analysis.stage_count; stage++)
    if (spg_array_bytes(F->stored.factors[stage]) > largest)
      largest = spg_array_bytes(F->stored.factors[stage]);
  SPG_NEW(&job->pool, job->factors, (int64_t)largest);
  copy_singletons(job, false);
  copy_singletons(job, true);
  for (int32_t stage = 0; stage < F->analysis.stage_count; stage++) {
    const spg_stage_start *start = &F->analysis.starts[stage];
    SPG_TRY(spg_download(spg_device_of(F), F->stored.factors[stage], job->factors));
    for (int32_t f = start[0].front; f < start[1].front; f++) {
      copy_front(job, start, &F->analysis.fronts[f], false);
      copy_front(job, start, &F->analysis.fronts[f], true);
    }
  }
  return SPARGEL_OK;
}

static spargel_status export_r(exporter *job, spargel_type type, spargel_matrix **R) {
  const spg_factors *F = job->F;
  SPG_NEW(&job->pool, job->places, F->B.by_row.cols);
  SPG_TRY(spg_begin_rows(&job->pool, F->schedule.rank, F->B.by_row.cols, type, &job->made));
  for (int32_t j = 0, independent = 0; j < F->B.by_row.cols; j++)
    job->places[j] = final_place(F, j, &independent);
  measure_rows(job);
  SPG_TRY(spg_make_room_in_rows(&job->pool, &job->made));
  SPG_TRY(fill_rows(job));
  return spg_finish_rows(job->context, &job->made, R);
}

spargel_status spargel_qr_r(const spargel_qr *qr, spargel_matrix **R) {
  const spg_factors *F;
  SPG_NOT_NULL(R);
  SPG_TRY(spg_explicit_factors(qr, &F));
  exporter job = {qr->context, F};
  spargel_status status = export_r(&job, qr->settings.type, R);
  spg_pool_free(&job.pool);
  return status;
}

spargel_status spargel_qr_permutation(const spargel_qr *qr, int64_t *permutation) {
  const spg_factors *F;
  SPG_TRY(spg_explicit_factors(qr, &F));
  SPG_REQUIRE(permutation || F->B.by_row.cols == 0, "permutation is NULL");
  for (int32_t j = 0, independent = 0; j < F->B.by_row.cols; j++)
    permutation[final_place(F, j, &independent)] = F->analysis.column_order[j];
  return SPARGEL_OK;
}

spargel_status spargel_qr_row_scale(const spargel_qr *qr, double *scale) {
  SPG_TRY(spg_check_factors(qr));
  const spg_factors *F = &qr->factors;
  SPG_REQUIRE(scale || F->B.by_row.rows == 0, "scale is NULL");
  for (int32_t i = 0; i < F->B.by_row.rows; i++)
    scale[i] = ldexp(1, -F->scaling.rows[i]);
  return SPARGEL_OK;
}
