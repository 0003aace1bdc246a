/* Sparse matrices. Nothing but the values changes after one is made, so that contexts on several
 * threads can read it without locks. */
#ifndef SPG_MATRIX_H
#define SPG_MATRIX_H

#include "backend/primitives.h"

struct spargel_matrix {
  spargel_context *context;
  spg_arena arena;
  int references;
  spargel_matrix *original; /* of an alias: the matrix whose arrays it may use */
  /* The matrix whose offsets and indices this one shares, if any. That one keeps them, but not its
   * values, until its `pattern_references` are gone: one for itself, and one for each sharer. */
  spargel_matrix *pattern_owner;
  int pattern_references;

  spargel_format format;
  spargel_type index_type;
  int base;
  int64_t rows, cols, entries; /* as in spargel_matrix_desc */
  int64_t block;               /* the block size or slice height; 1 for the other formats */
  bool column_major_blocks;
  spg_array offsets, row_indices, column_indices, values; /* absent where the format has none */

  /* The arrays above are those of a batch's first item. A stride is 0 where all share one. */
  int64_t batch, offset_stride, index_stride, value_stride;

  bool sorted;         /* known to be in order and without repeats */
  int64_t longest_row; /* the largest step between offsets; -1 if unknown */
};

/* Makes a matrix with one reference and no format or arrays. spargel_matrix_destroy frees it. */
spargel_status spg_matrix_new(spargel_context *context, spargel_matrix **matrix);

/* Makes a matrix that shares the shape and arrays of `original`, and keeps it alive. The caller may
 * then replace some of the arrays. */
spargel_status spg_matrix_alias(spargel_context *context, const spargel_matrix *original,
                                spargel_matrix **alias);

/* Gives `matrix`, which has no arrays yet, all that describes `source` but its arrays. */
void spg_describe_like(spargel_matrix *matrix, const spargel_matrix *source);

/* Gives `matrix`, which has no arrays yet, the format, shape, offsets and indices of `source`
 * without a copy. Returns false, and changes nothing, if those arrays are a caller's or were
 * allocated by another context. */
bool spg_share_pattern(spargel_matrix *matrix, const spargel_matrix *source);

/* Adds a reference, which spargel_matrix_destroy releases. Returns the matrix. */
spargel_matrix *spg_matrix_retain(const spargel_matrix *matrix);

/* Checks that `matrix`, an argument called `name`, is not NULL, is on the context's device, and is
 * not a batch. */
spargel_status spg_check_matrix(const spargel_context *context, const char *name,
                                const spargel_matrix *matrix);

/* Like spg_check_matrix, but accepts a batch. */
spargel_status spg_check_matrix_batch(const spargel_context *context, const char *name,
                                      const spargel_matrix *matrix);

/* Checks that `op`, an argument called `name`, is a spargel_op. */
spargel_status spg_check_op(const char *name, spargel_op op);

static inline bool spg_transposes(spargel_op op) {
  return op == SPARGEL_OP_TRANSPOSE || op == SPARGEL_OP_CONJUGATE_TRANSPOSE;
}

static inline bool spg_conjugates(spargel_op op) {
  return op == SPARGEL_OP_CONJUGATE || op == SPARGEL_OP_CONJUGATE_TRANSPOSE;
}

static inline bool spg_has_blocks(const spargel_matrix *matrix) {
  return matrix->format == SPARGEL_BSR || matrix->format == SPARGEL_BLOCKED_ELL;
}

/* Returns the number of lines. A line is what one offset starts: a row, a column, a block row or a
 * slice. */
static inline int64_t spg_line_count(const spargel_matrix *matrix) {
  return spg_divide_up(matrix->format == SPARGEL_CSC ? matrix->cols : matrix->rows, matrix->block);
}

/* Returns the length of each array of indices. */
static inline int64_t spg_index_count(const spargel_matrix *matrix) {
  return matrix->entries / (spg_has_blocks(matrix) ? matrix->block * matrix->block : 1);
}

/* Returns the bound on the column indices: the number of columns, or of block columns. */
static inline int64_t spg_column_extent(const spargel_matrix *matrix) {
  return spg_divide_up(matrix->cols, spg_has_blocks(matrix) ? matrix->block : 1);
}

/* Returns the number of blocks in each block row of Blocked-ELL. */
static inline int64_t spg_ell_width(const spargel_matrix *matrix) {
  return spg_index_count(matrix) / spg_max(spg_line_count(matrix), 1);
}

/* Checks the last four arguments, which are fields of a struct called `name`, and sets the matrix's
 * format and block layout from them. */
spargel_status spg_set_format(spargel_matrix *matrix, const char *name, spargel_format format,
                              int64_t block_size, int64_t slice_height, uint64_t flags);

/* Returns the largest number that the matrix's index type must hold. */
int64_t spg_largest_index(const spargel_matrix *matrix);

/* Checks the offsets and indices, and sets `sorted` and `longest_row`. Waits. */
spargel_status spg_matrix_validate(spargel_matrix *matrix);

/* Returns an expression that is 1 if a stored index is out of range for `extent` rows or columns,
 * and is not padding either. */
spg_expr spg_index_is_outside(const spargel_matrix *matrix, spg_expr index, int64_t extent);

/* Stores in *longest the largest difference between neighbouring offsets. Waits. */
spargel_status spg_longest_row(spargel_context *context, spg_array offsets, int64_t *longest);

/* Stores in *csr the matrix as sorted CSR: a new reference to the matrix itself if it has that
 * form, and otherwise a converted copy. The caller must destroy it. */
spargel_status spg_sorted_csr(spargel_context *context, const spargel_matrix *matrix,
                              spargel_matrix **csr);

#endif
