/* Lets a sparse product, which needs offsets, work on hypersparse operands. Their rows are
 * renumbered without those that have no entries, and the result's rows get their own numbers back.
 */
#ifndef SPG_OCCUPIED_H
#define SPG_OCCUPIED_H

#include "matrix/matrix.h"

typedef struct {
  spargel_matrix *A, *B; /* the renumbered operands, as COO, which share the originals' values */
  spg_array rows;        /* the original number of each row of A */
  int64_t extent;        /* the original number of rows */
} spg_occupied;

/* Returns whether CSR of A or of B would have far more offsets than both have entries, and neither
 * has padding. */
bool spg_has_mostly_empty_rows(const spargel_matrix *A, const spargel_matrix *B);

/* Renumbers the rows of A, and the columns of A with the rows of B. `pair` must start zeroed, and
 * needs spg_free_occupied even after a failure. Waits. */
spargel_status spg_occupy_for_product(spargel_context *context, const spargel_matrix *A,
                                      const spargel_matrix *B, spg_occupied *pair);

/* Makes COO with the original rows from `small`, a CSR result, whose values it shares. The caller
 * must destroy it, even after a failure. */
spargel_status spg_restore_rows(const spg_occupied *pair, const spargel_matrix *small,
                                spargel_matrix **restored);

void spg_free_occupied(spg_occupied *pair);

#endif
