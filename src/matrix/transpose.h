/* Conversions between sorted CSR and CSC, which need no general sort. */
#ifndef SPG_TRANSPOSE_H
#define SPG_TRANSPOSE_H

#include "backend/compressed.h"
#include "matrix/build.h"

static inline bool spg_is_sorted_compressed(const spargel_matrix *A) {
  return A->sorted && (A->format == SPARGEL_CSR || A->format == SPARGEL_CSC);
}

/* Returns the pattern of a view of sorted CSR, as the kernels take it. */
static inline spg_compressed spg_compressed_of(const spargel_matrix *csr) {
  return (spg_compressed){csr->offsets, csr->column_indices, {0}, csr->base, csr->longest_row};
}

/* Returns whether spg_build_compressed can make the result of `job` from `source`. */
bool spg_stays_compressed(const spg_build *job, const spargel_matrix *source);

/* Fills in the result, as spg_build_entries would from the entries of `source`. */
spargel_status spg_build_compressed(spg_build *job, const spargel_matrix *source);

#endif
