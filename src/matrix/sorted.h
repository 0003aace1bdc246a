/* A matrix as sorted CSR, for as long as a plan or solver needs it. */
#ifndef SPG_SORTED_H
#define SPG_SORTED_H

#include "matrix/matrix.h"

typedef struct {
  spargel_matrix *source, *csr; /* the same, if the source is sorted CSR already */
  spargel_plan *refill;         /* updates the copy's values; NULL unless there is a lasting copy */
} spg_sorted_view;

/* Views A as sorted CSR, with a converted copy if it has another form. Repeated entries are summed
 * in `sum_type`. Only a `lasting` view can be updated. `view` must start zeroed, and needs
 * spg_close_sorted even after a failure. */
spargel_status spg_open_sorted(spargel_context *context, const spargel_matrix *A,
                               spargel_type sum_type, bool lasting, spg_sorted_view *view);

/* Whether the copy sums repeated entries. If those cancel, a product with the source rounds away
 * what their sum keeps, so only the copy can judge an answer. */
static inline bool spg_sums_entries(const spg_sorted_view *view) {
  return view->csr != view->source && !view->source->sorted &&
         view->csr->entries < view->source->entries;
}

/* Brings the copy up to date with the source's values. Does not wait or allocate. */
spargel_status spg_update_sorted(const spg_sorted_view *view);

/* Returns the device memory of a lasting copy and its plan, or 0 if there is none. */
int64_t spg_sorted_bytes(const spg_sorted_view *view);

/* Releases what the view holds, and leaves it zeroed. */
void spg_close_sorted(spg_sorted_view *view);

#endif
