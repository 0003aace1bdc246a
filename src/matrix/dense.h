/* Dense vectors and matrices. */
#ifndef SPG_DENSE_H
#define SPG_DENSE_H

#include "core/arena.h"

struct spargel_dense {
  spargel_context *context;
  spg_arena arena;
  spargel_order order;
  int64_t rows, cols, leading;
  spg_array values; /* from the first element to the last, gaps included */
};

/* Checks an argument called `name`: not NULL, and on the context's device. */
spargel_status spg_check_dense(const spargel_context *context, const char *name,
                               const spargel_dense *dense);

/* Also checks that it is a vector of this type and length, and gives its elements. */
spargel_status spg_vector_of(const spargel_context *context, const char *name,
                             const spargel_dense *dense, spargel_type type, int64_t length,
                             spg_array *vector);

/* Sets all elements from an array of the same type and order without gaps. */
spargel_status spg_dense_assign(spargel_context *context, spg_array packed, spargel_dense *dense);

#endif
