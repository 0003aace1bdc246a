/* A dense product on the host, for shared code that needs one whatever the context's device is. The
 * CPU back end provides it. */
#ifndef SPG_HOST_PRODUCT_H
#define SPG_HOST_PRODUCT_H

#include "core/types.h"

/* C -= A B^T on the calling thread, where C is m by n and all are column-major. The type is f32,
 * f64, cf32 or cf64. An element's bits do not depend on the block of C in which it is computed. */
void spg_host_subtract_product(spargel_type type, int m, int n, int k, const void *a, int a_leading,
                               const void *b, int b_leading, void *c, int c_leading);

#endif
