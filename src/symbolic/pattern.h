/* Patterns on the host. */
#ifndef SPG_SYMBOLIC_PATTERN_H
#define SPG_SYMBOLIC_PATTERN_H

#include "core/pool.h"

/* Returns how many threads a pass over this many entries should have. That is all or one, since
 * OpenMP ends the threads that a smaller team leaves idle. */
static inline int spg_threads_for(int threads, int64_t entries) {
  return entries < 1 << 16 || threads < 1 ? 1 : threads;
}

/* The same, for a pass in which each thread has arrays as long as a side of the matrix. */
static inline int spg_parts_for(int threads, int64_t entries) {
  return (int)spg_min(spg_threads_for(threads, entries), 32);
}

/* Compressed rows. Entry k has value number sources[k], unless that array is NULL. */
typedef struct {
  int32_t rows, cols;
  int32_t *offsets, *columns, *sources;
} spg_pattern;

static inline int32_t spg_row_length(const spg_pattern *pattern, int32_t row) {
  return pattern->offsets[row + 1] - pattern->offsets[row];
}

static inline int32_t spg_entry_count(const spg_pattern *pattern) {
  return pattern->offsets[pattern->rows];
}

int32_t spg_greatest_length(int threads, const spg_pattern *pattern);

/* Row i of a part is row order[i], and column c is its column places[c], unless that is negative.
 * A NULL array changes nothing. */
typedef struct {
  int32_t rows, cols;
  const int32_t *order, *places;
} spg_pattern_part;

/* The transpose of a part, or of the whole if that is NULL. Its rows are sorted. */
spargel_status spg_transpose_pattern(spg_pool *pool, const spg_pattern *from,
                                     const spg_pattern_part *part, spg_pattern *to);

/* The same, with the same result, on up to this many threads. */
spargel_status spg_transpose_on_threads(int threads, spg_pool *pool, const spg_pattern *from,
                                        const spg_pattern_part *part, spg_pattern *to);

/* The pattern whose entry (i, j) is entry (rows[i], columns[j]) of another, which is given by rows
 * and by columns, with sources. Its rows are sorted. */
spargel_status spg_permute_pattern(int threads, spg_pool *pool, const spg_pattern *by_row,
                                   const spg_pattern *by_column, const int32_t *rows,
                                   const int32_t *columns, spg_pattern *to);

/* Lists the numbers below `count` by their keys, which are below `key_count`, keeping the order of
 * equal ones. Those with key k begin at starts[k], and `starts` has one more element. */
spargel_status spg_group_by_key(spg_pool *pool, const int32_t *keys, int32_t count,
                                int32_t key_count, int32_t **starts, int32_t *order);

/* A NULL map is the identity. */
static inline int32_t spg_through(const int32_t *map, int32_t i) {
  return map ? map[i] : i;
}

static inline void spg_invert_order(const int32_t *order, int32_t count, int32_t *places) {
  for (int32_t i = 0; i < count; i++)
    places[order[i]] = i;
}

void spg_invert_on_threads(int threads, const int32_t *order, int32_t count, int32_t *places);

static inline void spg_fill_ints(int32_t *array, int32_t count, int32_t value) {
  for (int32_t i = 0; i < count; i++)
    array[i] = value;
}

#endif
