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

#include "backend/cpu/ldu_arithmetic.inc"

/* Part of a column-major matrix. */
typedef struct {
  T *values;
  int64_t leading;
} BLOCK;

/* The block of a panel that begins at this element. */
SPG_INLINE BLOCK NAME(in_panel)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int side,
                                int32_t row, int32_t column) {
  int32_t padded = spg_padded_rows(front->size), tile = job->layout->storage.tile;
  T *panel =
      (T *)job->panels + front->panel + (side ? spg_strips_size(padded, tile, front->pivots) : 0);
  return (BLOCK){panel + spg_strip_place(padded, tile, row, column), padded - (column & -tile)};
}

SPG_INLINE T *NAME(in_workspace)(const spg_cpu_ldu_job *job, int64_t place) {
  return place < 0 ? (T *)job->own + ~place : (T *)job->shared + place;
}

/* The same in the update matrix, whose rows and columns are counted from its own first. */
SPG_INLINE BLOCK NAME(in_update)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int side,
                                 int32_t row, int32_t column) {
  int32_t padded = spg_cpu_update_rows(front);
  T *update = NAME(in_workspace)(job, job->places[front - job->layout->fronts].update) +
              (side ? spg_cpu_update_size(front) : 0);
  return (BLOCK){update + spg_strip_place(padded, SPG_CPU_MOST_LANES, row, column),
                 padded - (column & -SPG_CPU_MOST_LANES)};
}

SPG_INLINE BLOCK NAME(in_front)(const spg_cpu_ldu_job *job, const spg_ldu_front *front, int side,
                                int32_t row, int32_t column) {
  return column < front->pivots
             ? NAME(in_panel)(job, front, side, row, column)
             : NAME(in_update)(job, front, side, row - front->pivots, column - front->pivots);
}

#include "backend/cpu/ldu_products.inc"

#include "backend/cpu/ldu_eliminate.inc"

#include "backend/cpu/ldu_solve.inc"
#include "backend/cpu/ldu_update.inc"

static const spg_cpu_ldu_kernels NAME(kernels) = {
    .wants_blas = WANTS_BLAS,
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
#undef NAME
#undef REAL
#undef PARTS
