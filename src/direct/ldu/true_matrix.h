/* A as the caller gave it, in the outer precision, for residuals. A batch is one block diagonal
 * matrix here. Everything is made when it is first needed, so a refactorization pays nothing. */
#ifndef SPG_LDU_TRUE_MATRIX_H
#define SPG_LDU_TRUE_MATRIX_H

#include "direct/ldu/factors.h"
#include "operator/precisions.h"

/* A residual is weighed in two ways, since either alone can hide some rows: with A's columns scaled
 * as they are for the factors, and with the columns as they are. */
enum { SPG_SCALED_COLUMNS, SPG_GIVEN_COLUMNS, SPG_WEIGHINGS };

/* A or its transpose. */
typedef struct {
  spargel_matrix *csr;
  spargel_plan *product;
  spg_array sources;                 /* of the transpose's values */
  spg_array column_scale;            /* that of the factors */
  spg_array row_sums[SPG_WEIGHINGS]; /* of the entries' sizes */
  spg_array terms;                   /* workspace for each entry, which the two sides share */
  bool is_current;
} spg_oriented_matrix;

typedef struct {
  /* The owner sets these first, and zeroes the rest. */
  const spg_precisions *precisions;
  spg_array device_values;
  const spargel_matrix *device_pattern; /* of one item, as sorted CSR */

  spg_arena arena;
  spg_array values, terms;
  bool is_current;
  spg_oriented_matrix sides[2];
} spg_true_matrix;

/* Returns the most bytes that this takes in the outer precision. */
int64_t spg_true_matrix_bytes(const spg_ldu *F);

/* Brings A->values up to date. On a device with double precision, they are the device's own. */
spargel_status spg_update_true_values(spg_true_matrix *A);

/* Brings A->sides[transposed] up to date, for the scaling of F. */
spargel_status spg_update_true_side(spg_true_matrix *A, const spg_ldu *F, bool transposed);

/* Sums the sizes of each row's terms in the product with x, the real and imaginary parts apart. */
spargel_status spg_sum_term_sizes(const spg_oriented_matrix *side, spg_array x, spg_array sums);

/* Must follow a change of the device's values. */
static inline void spg_outdate_true_matrix(spg_true_matrix *A) {
  A->is_current = A->sides[0].is_current = A->sides[1].is_current = false;
}

/* Frees all that has been made, and leaves A usable. It must follow a change of the scaling. */
void spg_release_true_matrix(spg_true_matrix *A);

#endif
