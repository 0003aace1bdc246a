/* Questions about the values of a square matrix in sorted CSR. */
#ifndef SPG_INSPECT_H
#define SPG_INSPECT_H

#include "matrix/sorted.h"

/* A new array of the positions of the entries (row(i), column(i)), with -1 for absent ones. */
spargel_status spg_locate(spg_arena *arena, const spargel_matrix *A, spg_expr row, spg_expr column,
                          int64_t count, spg_array *positions);

/* The same for the entry (j, i) of each entry (i, j). */
spargel_status spg_locate_mirrors(spg_arena *arena, const spargel_matrix *A, spg_array *mirrors);

/* Whether A is Hermitian but for rounding, as when its triangles were summed in different orders.
 * Waits. */
spargel_status spg_nearly_hermitian(spargel_context *context, const spg_sorted_view *A,
                                    spg_array mirrors, bool *hermitian);

/* The same without a table of mirrors, in at most 16 MiB. */
spargel_status spg_nearly_hermitian_in_pieces(spargel_context *context, const spg_sorted_view *A,
                                              bool *hermitian);

#endif
