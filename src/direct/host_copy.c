#include "direct/host_copy.h"

#include <stdlib.h>

#include "backend/values.h"

/* A copy of the array as it is, for free(). */
static spargel_status fetch(spargel_context *context, spg_array array, void **copy) {
  *copy = spg_host_resize(NULL, array.count, spargel_type_size(array.type));
  return *copy ? spg_download(context, array, *copy) : SPARGEL_OUT_OF_MEMORY;
}

static spargel_status fetch_indices(spargel_context *context, spg_array array, int base,
                                    int32_t *indices) {
  void *raw;
  spargel_status status = fetch(context, array, &raw);
  for (int64_t i = 0; status == SPARGEL_OK && i < array.count; i++)
    indices[i] = (int32_t)(spg_index_at(raw, array.type, i) - base);
  free(raw);
  return status;
}

spargel_status spg_fetch_pattern(spargel_context *context, spg_pool *pool,
                                 const spargel_matrix *csr, spargel_type type, spg_host_matrix *A) {
  spg_pattern *by_row = &A->by_row;
  *A = (spg_host_matrix){{(int32_t)csr->rows, (int32_t)csr->cols},
                         .parts = spg_is_complex(type) ? 2 : 1};
  SPG_NEW(pool, by_row->offsets, csr->rows + 1);
  SPG_NEW(pool, by_row->columns, csr->entries);
  SPG_NEW(pool, by_row->sources, csr->entries);
  SPG_TRY(fetch_indices(context, csr->offsets, csr->base, by_row->offsets));
  SPG_TRY(fetch_indices(context, csr->column_indices, csr->base, by_row->columns));
  for (int32_t k = 0; k < csr->entries; k++)
    by_row->sources[k] = k;
  return spg_transpose_pattern(pool, by_row, NULL, &A->by_column);
}

static spargel_status widen_values(const spg_host_matrix *A, const void *raw, spargel_type type,
                                   double *copy) {
  const spg_pattern *rows = &A->by_row;
  spargel_type wide = A->parts == 2 ? SPARGEL_CF64 : SPARGEL_F64;
  for (int32_t i = 0; i < rows->rows; i++)
    for (int32_t k = rows->offsets[i]; k < rows->offsets[i + 1]; k++) {
      spg_complex value = spg_value_at(raw, type, k);
      if (!isfinite(value.re) || !isfinite(value.im))
        return SPG_FAIL(SPARGEL_NOT_FINITE,
                        "A has a NaN or an infinity in row %d and column %d (counting from 0)", i,
                        rows->columns[k]);
      spg_set_value(copy, wide, k, value);
    }
  return SPARGEL_OK;
}

spargel_status spg_fetch_values(spargel_context *context, spg_array values,
                                const spg_host_matrix *A, double *copy) {
  void *raw;
  spargel_status status = fetch(context, values, &raw);
  if (status == SPARGEL_OK)
    status = widen_values(A, raw, values.type, copy);
  free(raw);
  return status;
}
