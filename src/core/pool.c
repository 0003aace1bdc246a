/* An analysis touches most of its memory only once or twice, so faults on small pages would take
 * much of its time. Large blocks are therefore mapped in huge pages, where the system has them. */
#include "core/pool.h"

#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>

/* It begins each allocation. */
typedef struct spg_pool_block {
  _Alignas(max_align_t) struct spg_pool_block *before;
  size_t mapped; /* bytes; 0 for a block from the heap */
} block;

/* Returns NULL if the heap should serve. A sanitizer only watches the heap. */
static block *map_block(int64_t bytes, void **data) {
#if defined(MADV_HUGEPAGE) && !defined(__SANITIZE_ADDRESS__)
  enum { HUGE_PAGE = 1 << 21, STAGGERS = 61, STAGGER = 1088 };
  if (bytes < HUGE_PAGE || bytes > spg_host_memory() || spg_memory_is_capped())
    return NULL;
  /* Arrays that all began on a huge page would compete for the same sets of the caches. */
  static _Thread_local unsigned turn;
  int64_t shift = (int64_t)(turn++ % STAGGERS) * STAGGER;
  size_t used = (size_t)spg_round_up(shift + bytes, HUGE_PAGE), length = used + HUGE_PAGE;
  char *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return NULL;
  char *start = mapping + HUGE_PAGE - ((uintptr_t)mapping & (HUGE_PAGE - 1));
  madvise(start, used, MADV_HUGEPAGE);
  *data = start + shift;
  block *fresh = (block *)mapping;
  fresh->mapped = length;
  return fresh;
#else
  return NULL;
#endif
}

void *spg_pool_alloc(spg_pool *pool, int64_t count, size_t size) {
  int64_t bytes = count * (int64_t)size;
  void *data = NULL;
  block *fresh = map_block(bytes, &data);
  if (!fresh && !(fresh = spg_host_alloc(bytes + (int64_t)sizeof *fresh, 1)))
    return NULL;
  fresh->before = pool->last;
  pool->last = fresh;
  return data ? data : fresh + 1;
}

void spg_pool_free(spg_pool *pool) {
  while (pool->last) {
    block *last = pool->last;
    pool->last = last->before;
    if (last->mapped)
      munmap(last, last->mapped);
    else
      free(last);
  }
}
