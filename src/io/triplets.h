/* A matrix on the host, as a file or a generator gives it, on its way to the device. */
#ifndef SPG_TRIPLETS_H
#define SPG_TRIPLETS_H

#include "backend/values.h"
#include "core/context.h"

typedef struct {
  int64_t rows, cols, count, capacity;
  spargel_type value_type, index_type;
  bool is_dense;       /* there are no indices: the values are all elements, column by column */
  bool is_hypersparse; /* it is to stay COO, since row offsets would dwarf the entries */
  void *row_indices, *column_indices; /* from 0 */
  void *values;
} spg_triplets;

/* Sets the shape and types. `asked` is the caller's value type, or the default. Fails if the values
 * are complex and that type is real. */
spargel_status spg_triplets_start(spg_triplets *triplets, int64_t rows, int64_t cols, bool complex,
                                  spargel_type asked);

/* Fails with SPARGEL_OUT_OF_MEMORY if the host could never hold `count` triplets and any row
 * offsets. */
spargel_status spg_triplets_check_memory(const spg_triplets *triplets, double count);

/* Makes room for `count` triplets in all. */
spargel_status spg_triplets_reserve(spg_triplets *triplets, int64_t count);

/* Frees the arrays, and keeps the shape and types. */
void spg_triplets_free(spg_triplets *triplets);

static inline int64_t spg_triplet_row(const spg_triplets *triplets, int64_t k) {
  return spg_index_at(triplets->row_indices, triplets->index_type, k);
}

static inline int64_t spg_triplet_column(const spg_triplets *triplets, int64_t k) {
  return spg_index_at(triplets->column_indices, triplets->index_type, k);
}

static inline spg_complex spg_triplet_value(const spg_triplets *triplets, int64_t k) {
  return spg_value_at(triplets->values, triplets->value_type, k);
}

static inline void spg_set_triplet(spg_triplets *triplets, int64_t k, int64_t row, int64_t column,
                                   spg_complex value) {
  spg_set_index(triplets->row_indices, triplets->index_type, k, row);
  spg_set_index(triplets->column_indices, triplets->index_type, k, column);
  spg_set_value(triplets->values, triplets->value_type, k, value);
}

static inline spargel_field spg_field_of(spargel_type type) {
  if (spg_is_integer(type))
    return SPARGEL_FIELD_INTEGER;
  return spg_is_complex(type) ? SPARGEL_FIELD_COMPLEX : SPARGEL_FIELD_REAL;
}

static inline bool spg_is_whole_field(spargel_field field) {
  return field == SPARGEL_FIELD_INTEGER || field == SPARGEL_FIELD_UNSIGNED_INTEGER;
}

/* Returns what a file would say of triplets that came without a header. */
static inline spargel_file_info spg_info_of(const spg_triplets *triplets) {
  return (spargel_file_info){.rows = triplets->rows,
                             .cols = triplets->cols,
                             .entries = triplets->count,
                             .is_array = triplets->is_dense,
                             .field = spg_field_of(triplets->value_type)};
}

/* What the caller wants from a file. */
typedef struct {
  spargel_type value_type;
  bool may_be_sparse, may_be_dense; /* only then may the file lack a banner, or give COO */
  int64_t list_length;              /* as in spargel_read_options */
  bool header_only;                 /* the values are not needed */
  spargel_file_info *info;          /* receives what the file says of itself */
} spg_read_request;

/* Reads a file into `triplets`, which must start zeroed. Call spg_triplets_free even after a
 * failure. */
spargel_status spg_read_market(spargel_context *context, const char *path,
                               const spg_read_request *request, spg_triplets *triplets);

/* Generates the test problem `name`, which is what follows "gallery:" in a path. `triplets` is as
 * for spg_read_market. */
spargel_status spg_generate(spargel_context *context, const char *name, spargel_type value_type,
                            spg_triplets *triplets);

#endif
