/* Sparse matrices. Nothing but the values changes after one is made, so that contexts on several
 * threads can read it without locks. */
#ifndef SPG_MATRIX_H
#define SPG_MATRIX_H

#include "backend/primitives.h"

struct spargel_matrix {
  spargel_context *context;
  spg_arena arena;
  int references;

  spargel_format format;
  spargel_type index_type;
  int base;
  int64_t rows, cols, entries;
  spg_array offsets, row_indices, column_indices, values; /* absent where the format has none */

  bool sorted;         /* known to be in order and without repeats */
  int64_t longest_row; /* of CSR; -1 if unknown */
};

/* A matrix with nothing set, for spargel_matrix_destroy. */
spargel_status spg_matrix_new(spargel_context *context, spargel_matrix **matrix);

/* Adds a reference, which spargel_matrix_destroy gives up. */
spargel_matrix *spg_matrix_retain(const spargel_matrix *matrix);

/* Checks an argument called `name`: not NULL, and on the context's device. */
spargel_status spg_check_matrix(const spargel_context *context, const char *name,
                                const spargel_matrix *matrix);

/* Check an argument called `name`; the first also replaces the default with CSR. */
spargel_status spg_choose_format(const char *name, spargel_format *format);
spargel_status spg_check_op(const char *name, spargel_op op);

/* The largest number that the matrix's index type must hold. */
int64_t spg_largest_index(const spargel_matrix *matrix);

/* Checks the offsets and indices, and sets `sorted` and `longest_row`. Waits. */
spargel_status spg_matrix_validate(spargel_matrix *matrix);

/* Waits. */
spargel_status spg_longest_row(spargel_context *context, spg_array offsets, int64_t *longest);

/* A reference to sorted CSR with the matrix's entries: the matrix itself if it is that already. */
spargel_status spg_sorted_csr(spargel_context *context, const spargel_matrix *matrix,
                              spargel_matrix **csr);

#endif
