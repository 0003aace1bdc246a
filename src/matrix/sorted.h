/* A matrix as sorted CSR, for as long as a plan or solver needs it. */
#ifndef SPG_SORTED_H
#define SPG_SORTED_H

#include "matrix/matrix.h"

typedef struct {
  spargel_matrix *source, *csr; /* the same, if the source is sorted CSR already */
  spargel_plan *refill;
} spg_sorted_view;

/* Repeated entries are summed in `sum_type`. Only a `lasting` view can be updated. `view` starts
 * zeroed, and needs spg_close_sorted whatever this returns. */
spargel_status spg_open_sorted(spargel_context *context, const spargel_matrix *A,
                               spargel_type sum_type, bool lasting, spg_sorted_view *view);

/* Follows a change of the source's values. Does not wait or allocate. */
spargel_status spg_update_sorted(const spg_sorted_view *view);

/* Of the copy, if there is one. */
int64_t spg_sorted_bytes(const spg_sorted_view *view);

/* Leaves the view zeroed. */
void spg_close_sorted(spg_sorted_view *view);

#endif
