#include "direct/host_copy.h"

#include "backend/values.h"

/* A device's copy would fault the new pages in on one thread. */
static void touch_pages(int threads, char *bytes, int64_t count) {
  enum { PAGE = 4096 };
#pragma omp parallel for num_threads(spg_team_size(threads))
  for (int64_t k = 0; k < count; k += PAGE)
    bytes[k] = 0;
}

/* Points `raw` at a copy of the array. That is `to` itself, if the array has its type. */
static spargel_status fetch(spargel_context *context, spg_pool *scratch, spg_array array,
                            spargel_type type, void *to, void **raw) {
  *raw =
      array.type == type ? to : spg_pool_alloc(scratch, array.count, spargel_type_size(array.type));
  if (!*raw)
    return SPARGEL_OUT_OF_MEMORY;
  if (spg_threads_for(context->threads, array.count) > 1)
    touch_pages(context->threads, *raw, array.count * (int64_t)spargel_type_size(array.type));
  return spg_download(context, array, *raw);
}

static spargel_status fetch_indices(spargel_context *context, spg_array array, int base,
                                    int32_t *indices) {
  spg_pool scratch = {0};
  void *raw;
  spargel_status status = fetch(context, &scratch, array, SPARGEL_I32, indices, &raw);
  if (status == SPARGEL_OK && (raw != indices || base != 0)) {
#pragma omp parallel for num_threads(spg_team_size(spg_threads_for(context->threads, array.count)))
    for (int64_t i = 0; i < array.count; i++)
      indices[i] = (int32_t)(spg_index_at(raw, array.type, i) - base);
  }
  spg_pool_free(&scratch);
  return status;
}

spargel_status spg_fetch_pattern(spargel_context *context, spg_pool *pool,
                                 const spargel_matrix *csr, spargel_type type, spg_host_matrix *A) {
  spg_pattern *by_row = &A->by_row;
  *A = (spg_host_matrix){{(int32_t)csr->rows, (int32_t)csr->cols},
                         .parts = spg_is_complex(type) ? 2 : 1,
                         .threads = spg_threads_for(context->threads, csr->entries)};
  SPG_NEW(pool, by_row->offsets, csr->rows + 1);
  SPG_NEW(pool, by_row->columns, csr->entries);
  SPG_NEW(pool, by_row->sources, csr->entries);
  SPG_TRY(fetch_indices(context, csr->offsets, csr->base, by_row->offsets));
  SPG_TRY(fetch_indices(context, csr->column_indices, csr->base, by_row->columns));
#pragma omp parallel for simd num_threads(spg_team_size(A->threads))
  for (int32_t k = 0; k < (int32_t)csr->entries; k++)
    by_row->sources[k] = k;
  return spg_transpose_on_threads(context->threads, pool, by_row, NULL, &A->by_column);
}

static spargel_status check_finite(const spg_host_matrix *A, const double *values) {
  const spg_pattern *rows = &A->by_row;
  int64_t count = (int64_t)spg_entry_count(rows) * A->parts, first = count;
#pragma omp parallel for reduction(min : first) num_threads(spg_team_size(A->threads))
  for (int64_t k = 0; k < count; k++)
    if (!isfinite(values[k]))
      first = spg_min(first, k);
  if (first == count)
    return SPARGEL_OK;
  int32_t i = 0;
  while (rows->offsets[i + 1] <= first / A->parts)
    i++;
  return SPG_FAIL(SPARGEL_NOT_FINITE,
                  "A has a NaN or an infinity in row %d and column %d (counting from 0)", i,
                  rows->columns[first / A->parts]);
}

spargel_status spg_fetch_values(spargel_context *context, spg_array values,
                                const spg_host_matrix *A, double *copy) {
  spargel_type wide = A->parts == 2 ? SPARGEL_CF64 : SPARGEL_F64;
  spg_pool scratch = {0};
  void *raw;
  values.count = spg_entry_count(&A->by_row);
  spargel_status status = fetch(context, &scratch, values, wide, copy, &raw);
  if (status == SPARGEL_OK && raw != copy) {
#pragma omp parallel for num_threads(spg_team_size(A->threads))
    for (int64_t k = 0; k < values.count; k++)
      spg_set_value(copy, wide, k, spg_value_at(raw, values.type, k));
  }
  spg_pool_free(&scratch);
  SPG_TRY(status);
  return check_finite(A, copy);
}
