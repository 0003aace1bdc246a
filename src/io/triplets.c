#include "io/triplets.h"

#include <stdlib.h>

#include "core/host.h"

spargel_status spg_triplets_start(spg_triplets *triplets, int64_t rows, int64_t cols, bool complex,
                                  spargel_type asked) {
  if (complex && asked && !spg_is_complex(asked))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "the values are complex, and cannot be read as %s",
                    spargel_type_name(asked));
  triplets->rows = rows;
  triplets->cols = cols;
  triplets->value_type = asked ? asked : complex ? SPARGEL_CF64 : SPARGEL_F64;
  triplets->index_type = spg_index_type_for(spg_max(rows, cols));
  return SPARGEL_OK;
}

spargel_status spg_triplets_check_memory(const spg_triplets *triplets, double count) {
  double index = (double)spargel_type_size(triplets->index_type);
  double each =
      (double)spargel_type_size(triplets->value_type) + (triplets->is_dense ? 0 : 2 * index);
  double offsets = triplets->is_hypersparse ? 0 : (double)triplets->rows;
  double needed = count * each + offsets * index, present = (double)spg_host_memory();
  if (needed > present)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY,
                    "a %" PRId64 " x %" PRId64 " matrix with %.0f entries needs %.3g GB of memory, "
                    "and there are %.3g GB",
                    triplets->rows, triplets->cols, count, needed / 1e9, present / 1e9);
  return SPARGEL_OK;
}

static spargel_status resize(void **array, int64_t count, spargel_type type) {
  void *resized = spg_host_resize(*array, count, spargel_type_size(type));
  if (!resized)
    return SPARGEL_OUT_OF_MEMORY;
  *array = resized;
  return SPARGEL_OK;
}

spargel_status spg_triplets_reserve(spg_triplets *triplets, int64_t count) {
  if (count <= triplets->capacity)
    return SPARGEL_OK;
  count = spg_max(count, triplets->capacity + triplets->capacity / 4);
  SPG_TRY(resize(&triplets->values, count, triplets->value_type));
  if (!triplets->is_dense) {
    SPG_TRY(resize(&triplets->row_indices, count, triplets->index_type));
    SPG_TRY(resize(&triplets->column_indices, count, triplets->index_type));
  }
  triplets->capacity = count;
  return SPARGEL_OK;
}

void spg_triplets_free(spg_triplets *triplets) {
  free(triplets->row_indices);
  free(triplets->column_indices);
  free(triplets->values);
  triplets->row_indices = triplets->column_indices = triplets->values = NULL;
  triplets->count = triplets->capacity = 0;
}
