/* Orders a leaf of the dissection by approximate minimum fill (Rothberg and Eisenstat 1998).
 * Degrees count the halo, which is the separators' vertices that touch the leaf (Pellegrini, Roman
 * and Amestoy 2000). A leaf is so small that its elimination graph can be a matrix of bits. */
#include "symbolic/dissect_leaf.h"

#include <string.h>

enum { NUMBER_BITS = 8, GROUP = 16, ELIMINATED = INT32_MAX };

enum { KEYS = GROUP * GROUP };

_Static_assert(KEYS - SPG_LARGEST_LEAF >= 0 && KEYS == 1 << NUMBER_BITS, "each vertex needs a key");

typedef struct {
  int32_t count, words;
  uint64_t *rows; /* each vertex and its neighbours, with the leaf's bits before the halo's */
  int32_t keys[KEYS];
  int32_t least[GROUP]; /* of each group of keys */
  uint32_t stale_groups;
  int32_t heights[SPG_LARGEST_LEAF];
} leaf;

/* A hash table that numbers vertices as they come. */
typedef struct {
  struct {
    int32_t vertex, number; /* counted from 1, so that an empty slot has 0 */
  } *slots;
  int bits;
  int32_t count;
} numbering;

static inline int32_t number_of(numbering *table, int32_t vertex) {
  uint64_t slot = (uint64_t)vertex * UINT64_C(0x9e3779b97f4a7c15) >> (64 - table->bits);
  while (table->slots[slot].number && table->slots[slot].vertex != vertex)
    slot = (slot + 1) & ((UINT64_C(1) << table->bits) - 1);
  if (!table->slots[slot].number) {
    table->slots[slot].vertex = vertex;
    table->slots[slot].number = ++table->count;
  }
  return table->slots[slot].number - 1;
}

/* The baseline of x86-64 has no instruction for this, and the compiler would call a function. */
static inline int32_t count_bits(uint64_t word) {
  word -= word >> 1 & UINT64_C(0x5555555555555555);
  word = (word & UINT64_C(0x3333333333333333)) + (word >> 2 & UINT64_C(0x3333333333333333));
  word = (word + (word >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
  return (int32_t)(word * UINT64_C(0x0101010101010101) >> 56);
}

static inline uint64_t *row_of(const leaf *job, int32_t v) {
  return job->rows + (size_t)v * job->words;
}

static inline void flip_bit(uint64_t *row, int32_t bit) {
  row[bit >> 6] ^= UINT64_C(1) << (bit & 63);
}

static inline void set_key(leaf *job, int32_t v, int64_t degree, int64_t clique) {
  job->keys[v] = spg_pivot_key(v, degree, clique, job->heights[v]);
  job->stale_groups |= 1U << v / GROUP;
}

static spargel_status build_rows(spg_pool *scratch, const spg_weighted_graph *graph,
                                 const int32_t *vertices, leaf *job) {
  int64_t edges = 0;
  for (int32_t v = 0; v < job->count; v++)
    edges += spg_degree(graph, vertices[v]);
  numbering table = {.bits =
                         spg_bits_for(spg_min(edges + job->count, graph->vertices) * 3 / 2 + 2)};
  int32_t *numbers;
  SPG_NEW(scratch, table.slots, INT64_C(1) << table.bits);
  SPG_NEW(scratch, numbers, edges);
  for (int32_t v = 0; v < job->count; v++)
    number_of(&table, vertices[v]);
  for (int32_t v = 0, listed = 0; v < job->count; v++)
    for (int32_t k = graph->offsets[vertices[v]]; k < graph->offsets[vertices[v] + 1]; k++)
      numbers[listed++] = number_of(&table, graph->neighbours[k]);
  job->words = (int32_t)spg_divide_up(table.count, 64);
  SPG_NEW(scratch, job->rows, (int64_t)job->count * job->words);
  for (int32_t v = 0; v < job->count; v++) {
    int32_t degree = spg_degree(graph, vertices[v]);
    flip_bit(row_of(job, v), v);
    for (int32_t k = 0; k < degree; k++)
      flip_bit(row_of(job, v), *numbers++);
    set_key(job, v, degree, 0);
  }
  return SPARGEL_OK;
}

static inline int32_t least_of_group(const int32_t *keys) {
  int32_t least = ELIMINATED;
  for (int k = 0; k < GROUP; k++)
    least = keys[k] < least ? keys[k] : least;
  return least;
}

static int32_t next_pivot(leaf *job) {
  for (; job->stale_groups; job->stale_groups &= job->stale_groups - 1) {
    size_t group = (size_t)__builtin_ctz(job->stale_groups);
    job->least[group] = least_of_group(job->keys + group * GROUP);
  }
  return least_of_group(job->least) & ((1 << NUMBER_BITS) - 1);
}

static inline void retire(leaf *job, int32_t v) {
  job->keys[v] = ELIMINATED;
  job->stale_groups |= 1U << v / GROUP;
}

/* Joins a vertex to the pivot's neighbours, and returns how many others it has. */
static inline int32_t join(uint64_t *restrict row, const uint64_t *restrict pivot, int32_t words) {
  int32_t others = 0;
  for (int32_t word = 0; word < words; word++) {
    others += count_bits(row[word] & ~pivot[word]);
    row[word] |= pivot[word];
  }
  return others;
}

/* Eliminates the pivot, and the neighbours that have no others than its own. Lists them all in
 * `order`, and returns how many they are. */
static int32_t eliminate(leaf *job, int32_t pivot, int32_t *order) {
  int32_t staying[SPG_LARGEST_LEAF], others[SPG_LARGEST_LEAF], stay = 0, eliminated = 0, clique = 0;
  int32_t own_words = (job->count + 63) / 64;
  const uint64_t *joined = row_of(job, pivot);
  uint64_t gone[KEYS / 64] = {0};
  flip_bit(gone, order[eliminated++] = pivot);
  for (int32_t word = 0; word < own_words; word++)
    for (uint64_t bits = joined[word] & ~gone[word]; bits; bits &= bits - 1) {
      int32_t v = 64 * word + __builtin_ctzll(bits);
      if (v >= job->count)
        break;
      others[stay] = join(row_of(job, v), joined, job->words);
      if (others[stay] > 0 ||
          spg_height_penalty(job->heights[v]) > spg_height_penalty(job->heights[pivot]))
        staying[stay++] = v;
      else
        flip_bit(gone, order[eliminated++] = v);
    }
  for (int32_t word = 0; word < job->words; word++)
    clique += count_bits(joined[word]);
  clique -= eliminated + 1;
  for (int32_t k = 0; k < eliminated; k++)
    retire(job, order[k]);
  for (int32_t k = 0; k < stay; k++) {
    int32_t v = staying[k];
    for (int32_t word = 0; word < own_words; word++)
      row_of(job, v)[word] &= ~gone[word];
    job->heights[v] = (int32_t)spg_max(job->heights[v], job->heights[pivot] + 1);
    set_key(job, v, clique + others[k], clique);
  }
  return eliminated;
}

spargel_status spg_order_leaf(const spg_weighted_graph *graph, int32_t *vertices, int32_t count) {
  int32_t given[SPG_LARGEST_LEAF];
  leaf job = {count};
  spg_fill_ints(job.keys, KEYS, ELIMINATED);
  spg_fill_ints(job.least, GROUP, ELIMINATED);
  memcpy(given, vertices, (size_t)count * sizeof *given);
  spg_pool scratch = {0};
  spargel_status status = build_rows(&scratch, graph, given, &job);
  for (int32_t done = 0; status == SPARGEL_OK && done < count;)
    for (int32_t end = done + eliminate(&job, next_pivot(&job), vertices + done); done < end;
         done++)
      vertices[done] = given[vertices[done]];
  spg_pool_free(&scratch);
  return status;
}
