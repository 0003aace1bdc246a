/* Finds the element of a dense object that goes with each value of a sparse matrix. The dense
 * object has the matrix's shape, or a single row or column that is repeated to fill it. */
#ifndef SPG_BROADCAST_H
#define SPG_BROADCAST_H

#include "backend/maps.h"
#include "matrix/dense.h"
#include "matrix/matrix.h"

/* Makes `argument` read `vector`, which has an element for each row of A or for each column,
 * through A's own offsets or indices. Returns false if A's format or base does not allow that. */
bool spg_argument_by_lines(const spargel_matrix *A, spg_array vector, bool by_rows,
                           spg_argument *argument);

/* Does the same for a dense object. Returns false also unless that is a scalar, or a vector with
 * adjacent elements. */
bool spg_simple_broadcast(const spargel_matrix *A, const spargel_dense *dense,
                          spg_argument *argument);

/* Makes an array in `scratch` with the position in `dense` for each value of A, or -1 for
 * padding. */
spargel_status spg_broadcast_positions(spg_arena *scratch, const spargel_matrix *A,
                                       const spargel_dense *dense, spg_array *positions);

#endif
