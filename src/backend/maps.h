/* Functions of values, element by element, and of two matrices whose rows are merged. */
#ifndef SPG_BACKEND_MAPS_H
#define SPG_BACKEND_MAPS_H

#include "backend/selection.h"
#include "core/arena.h"

/* The argument of a function for each element k. It is `scalar` if `values` is absent. Otherwise it
 * is values[positions[k]], or zero where that position is negative; or values[s] for the segment s
 * with offsets[s] <= k < offsets[s + 1]; or, without either array, values[k]. */
typedef struct {
  spg_array values, positions, offsets;
  spg_coefficient scalar;
} spg_argument;

/* function(x, y) in double precision. It is not ROUND or CLIP, and the y of a WRAP is 2^bits. Only
 * y may have offsets. */
typedef struct {
  spargel_function function;
  spg_argument x, y;
  bool is_complex; /* the arithmetic is; otherwise no argument may be */
} spg_value_function;

/* A basic function takes a few instructions, so memory bounds it. The others get kernels of their
 * own, which keeps their registers and their time to compile away from the basic ones. */
SPG_INLINE bool spg_is_basic(spargel_function function) {
  return function < SPARGEL_FUNCTION_SQRT ||
         (function >= SPARGEL_FUNCTION_ISNAN && function <= SPARGEL_FUNCTION_DIVIDE) ||
         (function >= SPARGEL_FUNCTION_MINIMUM && function <= SPARGEL_FUNCTION_GREATER_EQUAL);
}

/* Sets to[k] to the function of element k, for k below `count`. An argument without positions or
 * offsets may be `to` itself. On a back end that has selection kernels, `nonzeros` may have marks:
 * then the elements whose value is not zero before it is rounded are marked, as by
 * spg_mark_columns_fn, and `to` may be absent. */
typedef spargel_status spg_map_values_fn(spargel_context *context, const spg_value_function *map,
                                         int64_t count, spg_array to,
                                         const spg_column_filter *nonzeros);

/* Two matrices of one shape in sorted CSR, with base 0 and their values as payloads. Both have
 * entries, and one index type that can count all of those. */
typedef struct {
  spg_loaded_rows A, B;
  spargel_function function; /* a basic one, which takes a missing entry as zero */
  /* The function is ADD, of these multiples of the entries. A missing entry is left out. */
  bool is_weighted;
  spg_coefficient alpha, beta;
  bool is_complex;
  bool intersects;   /* the function is MULTIPLY, and only where both have an entry */
  bool drops_zeros;  /* the back end may leave out the values that round to zero */
  spargel_type type; /* of the result's values */
} spg_row_merge;

/* Makes the arrays of the result in `arena`. `dropped` receives whether its zeros were left out.
 * May wait. */
typedef spargel_status spg_merge_rows_fn(spg_arena *arena, const spg_row_merge *merge,
                                         spg_loaded_rows *result, bool *dropped);

/* Whether two index arrays of one type and length are equal. */
typedef bool spg_equal_indices_fn(spargel_context *context, spg_array a, spg_array b);

/* The last two may be NULL, since index expressions can do the same more slowly. */
typedef struct spg_map_ops {
  spg_map_values_fn *map_values;
  spg_merge_rows_fn *merge_rows;
  spg_equal_indices_fn *equal_indices;
} spg_map_ops;

/* Fills all of `to`, which may be empty, on any back end. */
spargel_status spg_map_values(spargel_context *context, const spg_value_function *map,
                              spg_array to);

/* Allocates the marks and ranks for `count` elements. The ranks have this index type. */
spargel_status spg_alloc_marks(spg_arena *arena, int64_t count, spargel_type index_type,
                               spg_column_filter *filter);

/* Scans the ranks of a filter whose marks are set, and gives the number of those. Waits. */
spargel_status spg_count_marks(spargel_context *context, const spg_column_filter *filter,
                               int64_t *count);

/* Allocates the arrays of `rows` rows with `entries` entries. */
spargel_status spg_alloc_rows(spg_arena *arena, int64_t rows, int64_t entries,
                              spargel_type index_type, spargel_type type, spg_loaded_rows *arrays);

#endif
