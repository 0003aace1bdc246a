/* The operators that this layer provides: a matrix, the caller's callback, and a diagonal. */
#ifndef SPG_OPERATOR_KINDS_H
#define SPG_OPERATOR_KINDS_H

#include "matrix/dense.h"
#include "operator/operator.h"

/* ---- matrix.c ---- */

/* What a matrix's operator is made from. The matrices must outlive it. */
typedef struct {
  const spargel_matrix *A;
  spargel_type type; /* of the vectors */
  bool adjoint;      /* it will be asked for A^H too */
  int64_t width;     /* above 1, blocks of this many columns are multiplied in one pass over A */

  /* Each of the rest may be NULL. */
  const spargel_matrix *csr; /* A as sorted CSR, for kernels that read it themselves */
  /* The caller's plan of y = A x. It does every such product, and is neither replaced nor updated.
   */
  spargel_plan *plan;
  const spg_operator *like; /* made here for the same A, type and adjoint; its plans are shared */
} spg_matrix_source;

/* Makes the operator of a matrix. Its own plans are in place until it is packed. Waits. */
spargel_status spg_matrix_operator(spargel_context *context, const spg_matrix_source *source,
                                   spg_operator **op);

/* ---- emulated.c ---- */

/* Makes the operator of a CSR matrix, for vectors of a double type on a device that lacks it. It
 * reads the matrix, which must outlive it, in place. It has no adjoint. */
spargel_status spg_emulated_operator(spargel_context *context, const spargel_matrix *A,
                                     spargel_type type, spg_operator **op);

/* ---- callback.c ---- */

/* Makes the operator of a callback, from a description that has been checked. The callback gets one
 * vector at a time. */
spargel_status spg_callback_operator(spargel_context *context, const spargel_operator *callback,
                                     const char *title, spg_operator **op);

/* For code that creates the operator itself: its kind, and the step that completes it. */
extern const spg_operator_kind spg_callback_kind;
void spg_set_callback(spg_operator *op, spargel_apply function, void *data);

/* ---- diagonal.c ---- */

/* Makes the operator that multiplies by `elements`, which must be positive and outlive it. They may
 * change at any time, with no update. */
spargel_status spg_diagonal_operator(spargel_context *context, spg_array elements,
                                     spg_operator **op);

/* Applies op->diagonal to the job's one column. `scalars` is a pass's, with a stop scalar of 0. */
spargel_status spg_apply_diagonal(const spg_operator *op, spg_array scalars,
                                  const spg_application *job);

/* Views a block of columns as a dense object, for functions of the public interface. */
static inline spargel_dense spg_block_as_dense(spargel_context *context, spg_multivector block) {
  return (spargel_dense){.context = context,
                         .order = SPARGEL_COLUMN_MAJOR,
                         .rows = block.rows,
                         .cols = block.columns,
                         .leading = block.columns > 1 ? block.stride : block.rows,
                         .batch = 1,
                         .batch_stride = block.values.count,
                         .values = block.values};
}

#endif
