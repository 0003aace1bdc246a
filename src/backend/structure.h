/* The structure primitives, from which conversions, slicing and planners are composed. Algorithms
 * call them through primitives.h. */
#ifndef SPG_BACKEND_STRUCTURE_H
#define SPG_BACKEND_STRUCTURE_H

#include "backend/expr.h"
#include "backend/operands.h"

/* Keys and their payloads, with spare arrays of the same types and length. A sort leaves its
 * result in `keys` and `payloads`, and may swap them with the spares to do so. */
typedef struct {
  spg_array keys, payloads, spare_keys, spare_payloads;
} spg_sort_arrays;

/* to[j] = the sum of from[positions[k]] for k from starts[j] up to starts[j + 1]. Without
 * `starts`, k is j alone; without `positions`, the source is k itself; a negative position stands
 * for zero. With `picks`, to[j] gets sum number picks[j] instead, or zero if that is negative.
 * Values are converted to the type of `to`. `absolute`, which needs `starts`, takes the sign off
 * the real and the imaginary part of each source. */
typedef struct {
  spg_array positions, starts, picks;
  bool conjugate, absolute;
} spg_value_map;

/* coefficient * values[positions[k]], or values[k] without `positions`. It is left out where the
 * position is negative, or if `values` is absent. */
typedef struct {
  spg_array values, positions;
  spg_coefficient coefficient;
  bool divides; /* as the second term of a product, it divides the first */
} spg_term;

/* out[i] = expr(i), for an index array. `expr` may read out[i], but no other part of `out`. */
typedef spargel_status spg_evaluate_fn(spargel_context *context, const spg_expr *expr,
                                       spg_array out);
/* Finds the least, the greatest and the sum of expr(i) for i below `count`. Waits. */
typedef spargel_status spg_summarize_fn(spargel_context *context, const spg_expr *expr,
                                        int64_t count, spg_summary *summary);
/* to[expr(i)] = from[i] for i below `count`, where expr(i) is not negative. The targets are
 * distinct and the types equal. If `from` is absent, i itself is stored in an index array; a target
 * in i32 may then repeat, and gets any one of its i. */
typedef spargel_status spg_scatter_fn(spargel_context *context, spg_array from,
                                      const spg_expr *expr, int64_t count, spg_array to);
/* Fills `to` as spg_value_map describes. The map alone fixes the order of each sum. If it
 * only conjugates, `to` may be `from`. */
typedef spargel_status spg_gather_fn(spargel_context *context, spg_array from,
                                     const spg_value_map *map, spg_array to);
/* Replaces each element of an index array with the sum of those before it. */
typedef spargel_status spg_scan_fn(spargel_context *context, spg_array array);
/* Sorts stably by the low `bits` of the keys. Their other bits must be zero. */
typedef spargel_status spg_sort_fn(spargel_context *context, spg_sort_arrays *arrays, int bits);

/* to[k] = the sum, product or quotient of two terms, in double precision and without fused
 * operations. A term without positions may have `to` itself as its values. */
typedef spargel_status spg_combine_values_fn(spargel_context *context, const spg_term terms[2],
                                             bool multiply, spg_array to);

typedef struct spg_structure_ops {
  spg_evaluate_fn *evaluate;
  spg_summarize_fn *summarize;
  spg_scatter_fn *scatter;
  spg_gather_fn *gather;
  spg_scan_fn *scan;
  spg_sort_fn *sort;
  spg_combine_values_fn *combine_values;
} spg_structure_ops;

#endif
