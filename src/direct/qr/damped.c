#include "direct/qr/damped.h"

#include <math.h>
#include <string.h>

#include "direct/arguments.h"

spargel_status spg_stack_diagonal(spg_pool *pool, const spg_host_matrix *B, const bool *omitted,
                                  spg_host_matrix *stacked, double **values) {
  const spg_pattern *top = &B->by_row;
  int64_t most = (int64_t)spg_entry_count(top) + top->cols;
  SPG_TRY(spg_check_count("entries, with a diagonal for damping", most));
  SPG_TRY(spg_check_count("rows, with a diagonal for damping", (int64_t)top->rows + top->cols));
  spg_pattern by_row = {top->rows + top->cols, top->cols};
  int32_t entries = 0;
  SPG_NEW(pool, by_row.offsets, by_row.rows + 1);
  SPG_NEW(pool, by_row.columns, most);
  SPG_NEW(pool, by_row.sources, most);
  SPG_NEW(pool, *values, most * B->parts);
  for (int32_t i = 0; i < by_row.rows; by_row.offsets[++i] = entries)
    if (i >= top->rows)
      by_row.columns[entries++] = i - top->rows;
    else if (!omitted || !omitted[i])
      for (int32_t k = top->offsets[i]; k < top->offsets[i + 1]; k++)
        by_row.columns[entries++] = top->columns[k];
  for (int32_t k = 0; k < entries; k++)
    by_row.sources[k] = k;
  *stacked = (spg_host_matrix){by_row, .values = *values, B->parts, B->conjugate, B->threads};
  return spg_transpose_on_threads(B->threads, pool, &by_row, NULL, &stacked->by_column);
}

void spg_fill_stacked(const spg_host_matrix *B, double weight, double *values) {
  int64_t parts = B->parts;
  for (int32_t k = 0; k < spg_entry_count(&B->by_row); k++, values += parts)
    memcpy(values, B->values + B->by_row.sources[k] * parts, (size_t)parts * sizeof *values);
  for (int32_t j = 0; j < B->by_row.cols; j++)
    values[j * parts] = weight;
}

static spargel_status stack_scaled(spg_pool *pool, const spg_factors *F, const double *weights,
                                   spg_host_matrix *stacked) {
  const spg_pattern *B = &F->B.by_row;
  int64_t parts = F->B.parts;
  bool *is_dense;
  double *value;
  SPG_NEW(pool, is_dense, B->rows);
  for (int32_t slot = B->rows - F->analysis.dense_rows; slot < B->rows; slot++)
    is_dense[F->analysis.row_order[slot]] = true;
  SPG_TRY(spg_stack_diagonal(pool, &F->B, is_dense, stacked, &value));
  for (int32_t i = 0; i < B->rows; i++)
    for (int32_t k = B->offsets[i]; !is_dense[i] && k < B->offsets[i + 1]; k++)
      for (int part = 0; part < parts; part++)
        *value++ = ldexp(F->B.values[B->sources[k] * parts + part],
                         -F->scaling.rows[i] - F->scaling.columns[B->columns[k]]);
  for (int32_t j = 0; j < B->cols; j++)
    value[j * parts] = weights[j];
  return SPARGEL_OK;
}

/* F's order serves, unless it has singletons: it takes no account of their rows. */
spargel_status spg_open_damped(const spg_factors *F, const double *weights, spg_damped *damped) {
  spg_qr_settings *settings = &damped->settings;
  *settings = spg_settings_beside(F);
  settings->flags = SPARGEL_QR_DISCARD_Q | SPARGEL_QR_NO_SCALING;
  settings->tolerance = -1;
  spg_factors *R = &damped->factors;
  *R = (spg_factors){settings, .options.context = settings->precisions.device};
  if (F->analysis.singletons == 0) {
    R->options.ordering = SPARGEL_ORDERING_GIVEN;
    R->options.given = F->analysis.column_order;
  }
  R->options.splitting = SPG_SPLIT_NEVER;
  SPG_TRY(stack_scaled(&damped->pool, F, weights, &R->B));
  return spg_open_factors(R);
}

spargel_status spg_factorize_damped(spg_damped *damped) {
  SPG_TRY(spg_attempt(&damped->factors, SPG_SCALE_AS_ONE, 0));
  damped->factors.factorized = true;
  return SPARGEL_OK;
}

void spg_close_damped(spg_damped *damped) {
  spg_close_factors(&damped->factors);
  spg_pool_free(&damped->pool);
}
