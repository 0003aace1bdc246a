/* The host's copy of a matrix that is to be factorized. */
#ifndef SPG_DIRECT_HOST_COPY_H
#define SPG_DIRECT_HOST_COPY_H

#include "direct/scaling.h"
#include "matrix/matrix.h"

/* Copies the pattern of a matrix in sorted CSR into `pool`, by rows and by columns. A gets no
 * values, and has the parts of `type`. Waits. */
spargel_status spg_fetch_pattern(spargel_context *context, spg_pool *pool,
                                 const spargel_matrix *csr, spargel_type type, spg_host_matrix *A);

/* Copies the values of A's entries from the device to `copy`, in double precision. It returns
 * SPARGEL_NOT_FINITE, and names the entry, for a NaN or an infinity. Waits. */
spargel_status spg_fetch_values(spargel_context *context, spg_array values,
                                const spg_host_matrix *A, double *copy);

#endif
