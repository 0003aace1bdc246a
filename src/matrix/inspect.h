/* Questions about the values of a square matrix in sorted CSR. */
#ifndef SPG_INSPECT_H
#define SPG_INSPECT_H

#include "matrix/matrix.h"

/* Stores the diagonal, with zeros where A has no entry. A need not be square for this one. */
spargel_status spg_diagonal(spargel_context *context, const spargel_matrix *A, spg_array diagonal);

/* Whether A is Hermitian but for rounding, as when its triangles were summed in different orders.
 * Waits. */
spargel_status spg_nearly_hermitian(spargel_context *context, const spargel_matrix *A,
                                    bool *hermitian);

#endif
