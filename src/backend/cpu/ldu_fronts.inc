/* The kernels of B = L D U for one type. Included with these defined, which it undefines:
 *   NAME(f)   f with a suffix for the type
 *   REAL      one real part
 *   PARTS     1 for real values, 2 for complex
 */
#if PARTS == 2
#define T REAL _Complex
#define MAKE(re, im) __builtin_complex((REAL)(re), (REAL)(im))
#else
#define T REAL
#define MAKE(re, im) ((REAL)(re))
#endif
#define V NAME(vector)
#define LANES ((int)(WIDE_BYTES / sizeof(T)))
#define REAL_LANES (LANES * PARTS)
#define COLUMNS (REAL_COLUMNS / PARTS)

#include "backend/cpu/ldu_arithmetic.inc"

/* Part of a column-major matrix. */
typedef struct {
  T *values;
  int64_t leading;
} NAME(block);

/* The block of a panel that begins at this element. */
SPG_INLINE NAME(block) NAME(in_panel)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                                      int side, int32_t row, int32_t column) {
  int32_t padded = spg_padded_rows(front->size), tile = job->layout->storage.tile;
  T *panel = (T *)job->panels + front->panel + side * spg_strips_size(padded, tile, front->pivots);
  return (NAME(block)){panel + spg_strip_place(padded, tile, row, column),
                       padded - (column & -tile)};
}

SPG_INLINE T *NAME(in_workspace)(const spg_cpu_ldu_job *job, int64_t place) {
  return place < 0 ? (T *)job->own + ~place : (T *)job->shared + place;
}

/* The same for any column of the front, whether in its panel or its update matrix. */
SPG_INLINE NAME(block) NAME(in_front)(const spg_cpu_ldu_job *job, const spg_ldu_front *front,
                                      int side, int32_t row, int32_t column) {
  if (column < front->pivots)
    return NAME(in_panel)(job, front, side, row, column);
  int32_t padded = spg_cpu_update_rows(front), i = row - front->pivots, j = column - front->pivots;
  T *update = NAME(in_workspace)(job, job->places[front - job->layout->fronts].update) +
              side * spg_cpu_update_size(front);
  return (NAME(block)){update + spg_strip_place(padded, SPG_CPU_MOST_LANES, i, j),
                       padded - (j & -SPG_CPU_MOST_LANES)};
}

#include "backend/cpu/ldu_products.inc"

#include "backend/cpu/ldu_eliminate.inc"

#include "backend/cpu/ldu_solve.inc"
#include "backend/cpu/ldu_update.inc"

static const spg_cpu_ldu_kernels NAME(kernels) = {
    .wants_blas = WIDE_BYTES == 16,
    .subtract_product = NAME(subtract_product),
    .extend_add = NAME(extend_add),
    .factorize_tile = NAME(factorize_tile),
    .eliminate_rows = NAME(eliminate_rows),
    .update = NAME(update),
    .add_sums = NAME(add_sums),
    .solve_tile = NAME(solve_tile),
    .subtract_columns = NAME(subtract_columns),
    .divide_and_gather = NAME(divide_and_gather),
    .subtract_dots = NAME(subtract_dots),
    .solve_tile_back = NAME(solve_tile_back),
};

#undef T
#undef MAKE
#undef V
#undef LANES
#undef REAL_LANES
#undef COLUMNS
#undef NAME
#undef REAL
#undef PARTS
