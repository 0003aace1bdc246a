/* Sums by index without a sort, which a back end may offer if they are quicker. */
#ifndef SPG_BACKEND_SUMS_H
#define SPG_BACKEND_SUMS_H

#include "backend/reduction.h"

typedef struct spg_sum_ops {
  /* Sets sums[j] to the sum, count or 1-norm of the values[k] for which indices[k] - base is j. The
   * order is fixed, and the rounding error does not grow with the number of terms. `workspace` has
   * twice the length of `sums`, and the type of the terms in double precision. */
  spargel_status (*by_index)(spargel_context *context, spg_fold fold, spg_array indices, int base,
                             spg_array values, spg_array sums, spg_array workspace);
} spg_sum_ops;

#endif
