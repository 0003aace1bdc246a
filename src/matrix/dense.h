/* Dense vectors and matrices. */
#ifndef SPG_DENSE_H
#define SPG_DENSE_H

#include "backend/operands.h"
#include "core/arena.h"

struct spargel_dense {
  spargel_context *context;
  spg_arena arena;
  spargel_order order;
  int64_t rows, cols, leading;
  int64_t batch, batch_stride;
  spg_array values; /* from the first element to the last, including gaps and the whole batch */
  spargel_dense *original; /* of a view: the object that holds the values */
  int references;          /* the caller's handle, and every view of it */
};

/* Checks that `dense`, an argument called `name`, is not NULL, is on the context's device, and is
 * not a batch. */
spargel_status spg_check_dense(const spargel_context *context, const char *name,
                               const spargel_dense *dense);

/* Like spg_check_dense, but accepts a batch. */
spargel_status spg_check_dense_batch(const spargel_context *context, const char *name,
                                     const spargel_dense *dense);

/* Like spg_check_dense, and also checks that each dimension is 1 or is that of A, a `rows` x `cols`
 * matrix. */
spargel_status spg_check_broadcast(const spargel_context *context, const char *name,
                                   const spargel_dense *dense, int64_t rows, int64_t cols);

/* Like spg_check_dense, and also checks that it is a vector of this type and length with adjacent
 * elements. `vector` receives those elements. */
spargel_status spg_vector_of(const spargel_context *context, const char *name,
                             const spargel_dense *dense, spargel_type type, int64_t length,
                             spg_array *vector);

/* Like spg_vector_of, but accepts any type that converts to `target`. */
spargel_status spg_source_vector(const spargel_context *context, const char *name,
                                 const spargel_dense *dense, spargel_type target, int64_t length,
                                 spg_array *vector);

/* Like spg_vector_of, but accepts any type to which `source` converts. */
spargel_status spg_target_vector(const spargel_context *context, const char *name,
                                 const spargel_dense *dense, spargel_type source, int64_t length,
                                 spg_array *vector);

/* Checks `scalar`, an argument called `name`, and fills in `coefficient`. The scalar may be stored
 * in any type that converts to `target`. */
spargel_status spg_read_scalar(const spargel_context *context, const char *name,
                               spargel_scalar scalar, spargel_type target,
                               spg_coefficient *coefficient);

/* The right-hand sides of a system, and its solutions. */
typedef struct {
  spg_columns b, x;
  int64_t count;
} spg_system_columns;

/* Checks that b and x have this type and fit a `rows` x `cols` matrix, and fills in `system`. They
 * must be the same elements, or not overlap. */
spargel_status spg_read_system(const spargel_context *context, const spargel_dense *b,
                               const spargel_dense *x, spargel_type type, int64_t rows,
                               int64_t cols, spg_system_columns *system);

/* Fails if b and x overlap, unless the system is square and they are exactly the same elements. */
spargel_status spg_check_same_or_apart(const spargel_context *context,
                                       const spg_system_columns *system, bool square);

/* Returns the columns from number `first` on. */
static inline spg_columns spg_columns_from(spg_columns columns, int64_t first) {
  columns.values = spg_array_from(columns.values, first * columns.column_stride);
  return columns;
}

/* Sets all the elements of `dense` from `packed`, which has the same type and order and no gaps.
 * Does not wait. */
spargel_status spg_dense_assign(spargel_context *context, spg_array packed, spargel_dense *dense);

#endif
