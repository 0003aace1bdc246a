/* Batches of sparse matrices. */
#ifndef SPG_BATCH_H
#define SPG_BATCH_H

#include "matrix/entries.h"

/* Whether the items may differ in more than their values. */
static inline bool spg_has_patterns(const spargel_matrix *A) {
  return A->offset_stride != 0 || A->index_stride != 0;
}

/* The arrays of all items, gaps included. */
static inline spg_array spg_all_offsets(const spargel_matrix *A) {
  return spg_array_span(A->offsets, A->batch, A->offset_stride);
}

static inline spg_array spg_all_indices(const spargel_matrix *A, spg_array indices) {
  return spg_array_span(indices, A->batch, A->index_stride);
}

static inline spg_array spg_all_values(const spargel_matrix *A) {
  return spg_array_span(A->values, A->batch, A->value_stride);
}

/* spg_matrix_validate for a batch that has patterns, in a time that does not grow with the count of
 * items but with their entries. It leaves their order and row lengths unknown. */
spargel_status spg_validate_patterns(spargel_matrix *A);

/* spg_place_values for each pattern in turn. Each place is within its own item. */
spargel_status spg_place_patterns(spg_arena *scratch, const spargel_matrix *A, spg_entries *places);

/* The entries of A or its transpose. Where there are several patterns, each is `height` rows below
 * the one before, and the positions lead into spg_all_values. */
spargel_status spg_list_stacked(spg_arena *scratch, const spargel_matrix *A, bool transposed,
                                int64_t height, spg_entries *entries);

#endif
