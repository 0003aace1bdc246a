/* Host memory for the arrays of an analysis or a plan. */
#ifndef SPG_POOL_H
#define SPG_POOL_H

#include "core/host.h"
#include "core/types.h"

/* Host blocks that are freed together, so that code which fills one may return at any failure. */
typedef struct {
  struct spg_pool_block *last;
} spg_pool;

void *spg_pool_alloc(spg_pool *pool, int64_t count, size_t size);

/* Leaves the pool empty and usable. */
void spg_pool_free(spg_pool *pool);

/* Points `array` at `count` zeroed elements, or returns from the function. */
#define SPG_NEW(pool, array, count)                                                                \
  SPG_TRY(((array) = spg_pool_alloc(pool, count, sizeof *(array))) ? SPARGEL_OK                    \
                                                                   : SPARGEL_OUT_OF_MEMORY)

#endif
