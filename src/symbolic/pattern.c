#include "symbolic/pattern.h"

#include <stddef.h>
#include <stdlib.h>

union spg_pool_block {
  union spg_pool_block *before;
  max_align_t alignment;
};

void *spg_pool_alloc(spg_pool *pool, int64_t count, size_t size) {
  union spg_pool_block *block = spg_host_alloc(count * (int64_t)size + (int64_t)sizeof *block, 1);
  if (!block)
    return NULL;
  block->before = pool->last;
  pool->last = block;
  return block + 1;
}

void spg_pool_free(spg_pool *pool) {
  while (pool->last) {
    union spg_pool_block *block = pool->last;
    pool->last = block->before;
    free(block);
  }
}

/* With each count two places after its group, starts[group + 1] becomes the group's cursor, and
 * ends as the start of the next. */
static void counts_to_cursors(int32_t *starts, int32_t groups) {
  for (int32_t group = 0; group < groups; group++)
    starts[group + 2] += starts[group + 1];
}

spargel_status spg_transpose_pattern(spg_pool *pool, const spg_pattern *from,
                                     const spg_pattern_part *part, spg_pattern *to) {
  spg_pattern_part kept = part ? *part : (spg_pattern_part){from->rows, from->cols};
  *to = (spg_pattern){kept.cols, kept.rows};
  SPG_NEW(pool, to->offsets, kept.cols + 2);
  for (int32_t i = 0; i < kept.rows; i++) {
    int32_t row = spg_through(kept.order, i);
    for (int32_t k = from->offsets[row]; k < from->offsets[row + 1]; k++) {
      int32_t column = spg_through(kept.places, from->columns[k]);
      if (column >= 0)
        to->offsets[column + 2]++;
    }
  }
  counts_to_cursors(to->offsets, kept.cols);
  SPG_NEW(pool, to->columns, to->offsets[kept.cols + 1]);
  if (from->sources)
    SPG_NEW(pool, to->sources, to->offsets[kept.cols + 1]);
  for (int32_t i = 0; i < kept.rows; i++) {
    int32_t row = spg_through(kept.order, i);
    for (int32_t k = from->offsets[row]; k < from->offsets[row + 1]; k++) {
      int32_t column = spg_through(kept.places, from->columns[k]);
      if (column < 0)
        continue;
      int32_t place = to->offsets[column + 1]++;
      to->columns[place] = i;
      if (from->sources)
        to->sources[place] = from->sources[k];
    }
  }
  return SPARGEL_OK;
}

spargel_status spg_group_by_key(spg_pool *pool, const int32_t *keys, int32_t count,
                                int32_t key_count, int32_t **starts, int32_t *order) {
  SPG_NEW(pool, *starts, key_count + 2);
  for (int32_t i = 0; i < count; i++)
    (*starts)[keys[i] + 2]++;
  counts_to_cursors(*starts, key_count);
  for (int32_t i = 0; i < count; i++)
    order[(*starts)[keys[i] + 1]++] = i;
  return SPARGEL_OK;
}
