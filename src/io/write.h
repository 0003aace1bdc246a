/* The pieces of the writer. */
#ifndef SPG_WRITE_H
#define SPG_WRITE_H

#include "io/triplets.h"

/* What goes into a file. */
typedef struct {
  spg_triplets triplets; /* a sparse matrix's are sorted by rows, and do not repeat */
  spargel_order order;   /* of a dense object's values */
  spargel_write_options options;
} spg_contents;

/* Returns element (row, column) of a dense object. */
static inline spg_complex spg_element_at(const spg_contents *what, int64_t row, int64_t column) {
  const spg_triplets *all = &what->triplets;
  return spg_triplet_value(all, what->order == SPARGEL_ROW_MAJOR ? row * all->cols + column
                                                                 : column * all->rows + row);
}

/* Replaces a default field and an automatic symmetry with those that the contents have. Fails if
 * they lack one that was asked for. */
spargel_status spg_settle_banner(spg_contents *what);

/* Each appends the whole of the contents, whose banner has been settled, to `file`. For .npy they
 * must be dense. The thread must be in the C locale. */
spargel_status spg_write_market(spargel_file *file, const spg_contents *what);
spargel_status spg_write_npy(spargel_file *file, const spg_contents *what);

#endif
