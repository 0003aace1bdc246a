#include "allocator.h"

int64_t until_failure = -1;
int64_t live_blocks, allocations, live_bytes, peak_bytes;

/* The threads of one call may allocate at the same time. */
static bool must_fail(void) {
  __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
  int64_t left = __atomic_load_n(&until_failure, __ATOMIC_RELAXED);
  while (left >= 0 && !__atomic_compare_exchange_n(&until_failure, &left, left - 1, false,
                                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    continue;
  return left == 0;
}

#ifdef TESTS_WRAP_FUNCTIONS
/* The linker sends the library's host allocations here. An impossible size takes their real path of
 * failure. Other tests allocate from several threads, so they must not touch the counters. */
/* NOLINTBEGIN(*-reserved-identifier) */
void *__real_spg_host_alloc(int64_t count, size_t size);
void *__real_spg_host_resize(void *block, int64_t count, size_t size);

void *__wrap_spg_host_alloc(int64_t count, size_t size) {
  return __real_spg_host_alloc(until_failure >= 0 && must_fail() ? INT64_MAX : count, size);
}

void *__wrap_spg_host_resize(void *block, int64_t count, size_t size) {
  return __real_spg_host_resize(block, until_failure >= 0 && must_fail() ? INT64_MAX : count, size);
}
/* NOLINTEND(*-reserved-identifier) */
#endif

/* Blocks are vectors of the suite's context, so that this allocator suits every back end. They are
 * filled with NaN and -1, which shows any read of memory that was never written. */
enum { MOST_BLOCKS = 128 };

static struct {
  void *address;
  spargel_dense *vector;
} blocks[MOST_BLOCKS];

static int slot_of(const void *address) {
  int slot = 0;
  while (slot < MOST_BLOCKS && blocks[slot].address != address)
    slot++;
  assert_true(slot < MOST_BLOCKS);
  return slot;
}

static void *allocate(void *data, size_t bytes) {
  if (must_fail())
    return NULL;
  int64_t saved = until_failure, words = (int64_t)bytes / 4 + 1;
  int slot = slot_of(NULL);
  spargel_dense_desc desc = {.size = sizeof desc};
  until_failure = -1;
  void *junk = memset(host_memory(words, 4), 0xff, (size_t)words * 4);
  OK(spargel_vector_create(context, SPARGEL_F32, words, junk, &blocks[slot].vector));
  OK(spargel_dense_describe(blocks[slot].vector, &desc));
  until_failure = saved;
  live_blocks++;
  live_bytes += (int64_t)bytes;
  peak_bytes = live_bytes > peak_bytes ? live_bytes : peak_bytes;
  return blocks[slot].address = desc.values;
}

static void release(void *data, void *block, size_t bytes) {
  int slot = slot_of(block);
  spargel_dense_destroy(blocks[slot].vector);
  blocks[slot].address = NULL;
  live_blocks--;
  live_bytes -= (int64_t)bytes;
}

spargel_context *context_with_allocator(void) {
  spargel_context **made = new_context();
  OK(spargel_context_create(
      SIZED(spargel_context_options, .backend = backend, .allocate = allocate, .release = release),
      made));
  return *made;
}
