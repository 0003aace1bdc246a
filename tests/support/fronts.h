/* Patterns and stand-in devices for the tests of supernodes, layouts and exported factors. */
#ifndef TESTS_FRONTS_H
#define TESTS_FRONTS_H

#include "direct/ldu/layout.h"
#include "harness.h"

/* The suite's context, but for the traits of its fronts and the storage of its panels. Where `tile`
 * is 0 it keeps its own traits. The result lasts until the next call. */
spargel_context *stand_in_context(int32_t tile, int32_t most_children, spg_ldu_storage storage);
spargel_context *random_stand_in(void);

/* The model's entries, without repeats. */
spg_pattern pattern_of(const model *A);

/* A square matrix that is a band, a grid, a forest or a random graph, perhaps with some full rows.
 * Its pattern is not symmetric. */
model random_structure(int32_t order);

int32_t *shuffled_order(int32_t count);

/* Pairs up about half of the columns, as in spg_supernode_options. */
int32_t *random_partners(int32_t count);

/* Finds an element of a side of a panel by counting through its strips. */
int64_t counted_place(const spg_ldu_layout *fronts, const spg_ldu_front *front, int side,
                      int32_t row, int32_t column);

#endif
