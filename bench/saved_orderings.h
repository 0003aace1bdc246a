/* The orderings in the folder that --keep-orderings names. */
#ifndef BENCH_SAVED_ORDERINGS_H
#define BENCH_SAVED_ORDERINGS_H

#include "direct_problems.h"

/* Returns the problem's ordering, for free(); or NULL if none is kept. */
int64_t *read_ordering(const direct_problem *p);
void save_ordering(const direct_problem *p, spargel_factor *factor);

#endif
