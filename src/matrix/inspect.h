/* Questions about the values of a square matrix in sorted CSR. */
#ifndef SPG_INSPECT_H
#define SPG_INSPECT_H

#include "matrix/matrix.h"

/* A new array of the diagonal, with zeros where nothing is stored. */
spargel_status spg_diagonal(spg_arena *arena, const spargel_matrix *A, spg_array *diagonal);

/* Whether A is Hermitian but for rounding, as when its triangles were summed in different orders.
 * Waits. */
spargel_status spg_nearly_hermitian(spargel_context *context, const spargel_matrix *A,
                                    bool *hermitian);

#endif
