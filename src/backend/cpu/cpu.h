/* What all files of the CPU back end share: its state, and how work is divided among threads.
 *
 * Work is cut into parts by the context's thread count alone, and sums over parts are taken in
 * order. So results do not depend on how many threads OpenMP really grants. */
#ifndef SPG_CPU_H
#define SPG_CPU_H

#include "backend/values.h"
#include "core/context.h"
#include "core/host.h"

/* Below this many elements a thread, waking it costs more than it saves. */
enum { SPG_CPU_GRAIN = 8192 };

/* A thread's own memory: enough for a panel's sums, a tile's part of x, or a row's accumulator. */
enum { SPG_CPU_WORKSPACE_BYTES = 1 << 17 };

/* Runs the loop that follows, over `parts` parts, with a thread for each if it can. */
#define SPG_FOR_EACH_PART                                                                          \
  _Pragma("omp parallel for schedule(static, 1) num_threads(spg_team_size(spg_team_for(parts)))")

static inline int spg_cpu_parts(const spargel_context *context, int64_t work) {
  return spg_part_count(context->threads, work, SPG_CPU_GRAIN);
}

/* For work of unknown cost, whose result does not depend on who does it: claims the next `count`
 * items, and gives the first. */
static inline int64_t spg_cpu_take_turn(int64_t *next, int64_t count) {
  return __atomic_fetch_add(next, count, __ATOMIC_RELAXED);
}

static inline int64_t spg_cpu_rows_a_turn(int64_t rows, int parts) {
  return spg_min(rows / 64 / parts + 1, 1024);
}

/* Fibonacci hashing. */
static inline size_t spg_cpu_hash(int64_t key, int bits) {
  return (uint64_t)key * 0x9e3779b97f4a7c15 >> 1 >> (63 - bits);
}

/* Each size has its own call, so that it compiles to a plain move. */
SPG_INLINE void spg_cpu_copy_element(char *to, const char *from, size_t size) {
  if (size == 4)
    memcpy(to, from, 4);
  else if (size == 8)
    memcpy(to, from, 8);
  else
    memcpy(to, from, size);
}

enum { SPG_CPU_PARTIAL_SUMS = 3 };

/* What one part hands on to the thread that combines the parts. */
typedef union {
  spg_summary summary;
  spg_complex sums[SPG_CPU_PARTIAL_SUMS];
  struct {
    int64_t first_row, last_row;
    spg_complex head, tail; /* its shares of those two rows */
  } rows;
} spg_cpu_partial;

typedef struct {
  const struct spg_cpu_kernels *kernels;
  char *workspaces; /* SPG_CPU_WORKSPACE_BYTES for each thread; then a spare set (turns.c) */
  spg_cpu_partial partials[]; /* one for each thread */
} spg_cpu_state;

static inline spg_cpu_state *spg_cpu_state_of(const spargel_context *context) {
  return context->state;
}

static inline void *spg_cpu_workspace(const spargel_context *context, int part) {
  return spg_cpu_state_of(context)->workspaces + (size_t)part * SPG_CPU_WORKSPACE_BYTES;
}

/* Where a part begins among `lines` rows, slices or the like. Parts have equal shares of what the
 * offsets count, or of the lines if there are no offsets. */
static inline int64_t spg_cpu_first_line(spg_array offsets, int base, int64_t lines, int parts,
                                         int part) {
  if (!spg_array_present(offsets))
    return spg_part_start(lines, parts, part);
  int64_t total = spg_index_at(spg_data(offsets), offsets.type, lines) - base;
  return spg_row_after_steps(offsets, base, spg_part_start(total + lines, parts, part));
}

#endif
