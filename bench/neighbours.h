#ifndef BENCH_NEIGHBOURS_H
#define BENCH_NEIGHBOURS_H

#include "bench.h"

/* Draws `count` random points in a square or a cube and numbers them in Morton order. Returns, for
 * each, itself and its `nearest` nearest points: count x (nearest + 1) numbers, to be freed. */
int32_t *nearest_neighbours(int64_t count, int dimensions, int nearest);

#endif
