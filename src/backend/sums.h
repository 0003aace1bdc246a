/* Sums by index without a sort, which a back end may offer if they are quicker. */
#ifndef SPG_BACKEND_SUMS_H
#define SPG_BACKEND_SUMS_H

#include "core/array.h"

typedef struct spg_sum_ops {
  /* Sets sums[j] to the sum of the values[k] for which indices[k] - base is j. The order is fixed,
   * and the rounding error does not grow with the number of terms. `sums` has the values' type in
   * double precision, and `workspace` has that type and twice its length. */
  spargel_status (*by_index)(spargel_context *context, spg_array indices, int base,
                             spg_array values, spg_array sums, spg_array workspace);
} spg_sum_ops;

#endif
