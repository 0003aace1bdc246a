/* Nearest neighbours by a grid of cells. In Morton order, each cell's points are contiguous. */
#include "neighbours.h"

#include <math.h>

enum { AXIS_BITS = 20, SEED = 11 };

typedef struct {
  uint64_t code;
  float at[3];
} point;

typedef struct {
  point *points;
  int axes;        /* 2 or 3; a square's points have 0 for their third coordinate */
  int level;       /* the grid has 2^level cells a side */
  int32_t *starts; /* of each cell's points */
} cloud;

/* The closest points so far, nearest first. */
typedef struct {
  int count, capacity;
  int32_t *indices;
  float *distances; /* squared */
} shortlist;

static uint64_t interleave(const int coordinates[3], int axes, int bits) {
  uint64_t code = 0;
  for (int bit = 0; bit < bits; bit++)
    for (int axis = 0; axis < axes; axis++)
      code |= (uint64_t)(coordinates[axis] >> bit & 1) << (axes * bit + axis);
  return code;
}

static int compare_codes(const void *a, const void *b) {
  uint64_t left = ((const point *)a)->code, right = ((const point *)b)->code;
  return (left > right) - (left < right);
}

static cloud draw_points(int64_t count, int axes, int nearest) {
  cloud drawn = {allocate(count, sizeof(point)), axes,
                 (int)fmax(0, log2(3.0 * (double)count / nearest) / axes)};
#pragma omp parallel for
  for (int64_t i = 0; i < count; i++) {
    int coordinates[3];
    for (int axis = 0; axis < axes; axis++) {
      coordinates[axis] = (int)(random_bits(SEED, (uint64_t)(3 * i + axis)) >> (64 - AXIS_BITS));
      drawn.points[i].at[axis] = ldexpf((float)coordinates[axis], -AXIS_BITS);
    }
    drawn.points[i].code = interleave(coordinates, axes, AXIS_BITS);
  }
  qsort(drawn.points, (size_t)count, sizeof(point), compare_codes);
  int64_t cells = INT64_C(1) << axes * drawn.level;
  drawn.starts = allocate(cells + 1, sizeof *drawn.starts);
  for (int64_t i = 0; i < count; i++)
    drawn.starts[(drawn.points[i].code >> axes * (AXIS_BITS - drawn.level)) + 1]++;
  for (int64_t cell = 0; cell < cells; cell++)
    drawn.starts[cell + 1] += drawn.starts[cell];
  return drawn;
}

static void consider(shortlist *best, int32_t index, float distance) {
  if (best->count == best->capacity && distance >= best->distances[best->count - 1])
    return;
  int place = best->count < best->capacity ? best->count++ : best->count - 1;
  for (; place > 0 && best->distances[place - 1] > distance; place--) {
    best->distances[place] = best->distances[place - 1];
    best->indices[place] = best->indices[place - 1];
  }
  best->distances[place] = distance;
  best->indices[place] = index;
}

static void search_cells(const cloud *all, const point *centre, int reach, shortlist *best) {
  int side = 1 << all->level, width = 2 * reach + 1, axes = all->axes == 2 ? 2 : 3;
  best->count = 0;
  for (int code = 0; code < width * width * (axes == 3 ? width : 1); code++) {
    int cell[3] = {code % width, code / width % width, code / width / width};
    bool inside = true;
    for (int axis = 0; axis < axes; axis++) {
      cell[axis] += (int)(centre->at[axis] * (float)side) - reach;
      inside = inside && cell[axis] >= 0 && cell[axis] < side;
    }
    const int32_t *range = all->starts + (inside ? interleave(cell, axes, all->level) : 0);
    for (int32_t other = range[0]; inside && other < range[1]; other++) {
      const float *a = centre->at, *b = all->points[other].at;
      consider(best, other,
               (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
                   (a[2] - b[2]) * (a[2] - b[2]));
    }
  }
}

int32_t *nearest_neighbours(int64_t count, int dimensions, int nearest) {
  if (count <= nearest)
    die("--scale leaves too few points");
  cloud all = draw_points(count, dimensions, nearest);
  int32_t *lists = allocate(count * (nearest + 1), sizeof *lists);
#pragma omp parallel
  {
    shortlist best = {0, nearest + 1, NULL, allocate(nearest + 1, sizeof(float))};
#pragma omp for schedule(dynamic, 1024)
    for (int64_t i = 0; i < count; i++) {
      best.indices = lists + i * best.capacity;
      int reach = 0; /* the cells searched hold every point within this many cell widths */
      do
        search_cells(&all, &all.points[i], ++reach, &best);
      while (best.count < best.capacity ||
             sqrtf(best.distances[nearest]) > ldexpf((float)reach, -all.level));
    }
    free(best.distances);
  }
  free(all.points);
  free(all.starts);
  return lists;
}
