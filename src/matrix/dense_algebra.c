/* Reductions, dot products and sums of dense objects. One that has gaps, or the wrong order, is
 * copied first. */
#include "matrix/dense.h"
#include "matrix/grouped.h"

static bool is_packed_as(const spargel_dense *x, spargel_order order) {
  return x->values.count == x->rows * x->cols &&
         (x->order == order || x->rows <= 1 || x->cols <= 1);
}

/* Returns an expression for the position of element i, where i counts in this order. */
static spg_expr position_in(const spargel_dense *x, spargel_order order) {
  int64_t length = spg_max(order == SPARGEL_ROW_MAJOR ? x->cols : x->rows, 1);
  spg_expr line = ex_div(ex_index(), length), within = ex_mod(ex_index(), length);
  return x->order == order ? ex_add(ex_times(line, x->leading), within)
                           : ex_add(ex_times(within, x->leading), line);
}

static spargel_status copy_in_order(spg_arena *scratch, const spargel_dense *x, spargel_order order,
                                    spg_array *packed) {
  spg_value_map map = {0};
  SPG_TRY(spg_arena_alloc(scratch, x->values.type, x->rows * x->cols, packed));
  SPG_TRY(spg_tabulate(scratch, position_in(x, order), spg_index_type_for(x->values.count),
                       packed->count, &map.positions));
  SPG_TRY(spg_gather(scratch->context, x->values, map, *packed));
  spg_arena_drop(scratch, map.positions);
  return SPARGEL_OK;
}

/* Gives the elements in this order and without gaps: x's own array, or a copy. */
static spargel_status pack(spg_arena *scratch, const spargel_dense *x, spargel_order order,
                           spg_array *packed) {
  *packed = x->values;
  return is_packed_as(x, order) ? SPARGEL_OK : copy_in_order(scratch, x, order, packed);
}

static spargel_status check_pair(const spargel_context *context, const spargel_dense *x,
                                 const spargel_dense *y) {
  SPG_TRY(spg_check_dense(context, "x", x));
  SPG_TRY(spg_check_dense(context, "y", y));
  SPG_REQUIRE(x->rows == y->rows && x->cols == y->cols,
              "y is %" PRId64 " x %" PRId64 ", but x is %" PRId64 " x %" PRId64, y->rows, y->cols,
              x->rows, x->cols);
  return SPARGEL_OK;
}

/* y is NULL except for a dot product. */
static spargel_status run(spg_arena *scratch, spg_reduction job, spargel_axis axis,
                          const spargel_dense *x, const spargel_dense *y) {
  spargel_order order = axis == SPARGEL_WHOLE      ? x->order
                        : axis == SPARGEL_EACH_ROW ? SPARGEL_ROW_MAJOR
                                                   : SPARGEL_COLUMN_MAJOR;
  int64_t count = job.results.count;
  job.lines = spg_equal_lines(count, x->rows * x->cols / spg_max(count, 1));
  SPG_TRY(pack(scratch, x, order, &job.values));
  if (y)
    SPG_TRY(pack(scratch, y, order, &job.others));
  return spg_reduce(scratch, job);
}

/* `type` is that of the results, before they are converted. */
static spargel_status reduce(spargel_context *context, spg_reduction job, spargel_axis axis,
                             const spargel_dense *x, const spargel_dense *y, spargel_type type,
                             spargel_dense *result) {
  SPG_TRY(spg_check_axis(axis));
  SPG_TRY(spg_target_vector(context, "result", result, type,
                            spg_lines_along(axis, x->rows, x->cols), &job.results));
  SPG_REQUIRE(!spg_arrays_overlap(context, job.results, x->values), "result overlaps x");
  SPG_REQUIRE(!y || !spg_arrays_overlap(context, job.results, y->values), "result overlaps y");
  spg_arena scratch = {.context = context};
  spargel_status status = run(&scratch, job, axis, x, y);
  spg_arena_free(&scratch);
  return status;
}

spargel_status spargel_dense_reduce(spargel_context *context, spargel_reduction reduction,
                                    spargel_axis axis, const spargel_dense *x,
                                    spargel_dense *result, const spargel_reduce_options *options) {
  spg_reduction job;
  SPG_TRY(spg_check_dense(context, "x", x));
  SPG_TRY(spg_begin_reduction(reduction, options, 0, &job));
  return reduce(context, job, axis, x, NULL, spg_reduced_type(&job, x->values.type), result);
}

spargel_status spargel_dot(spargel_context *context, spargel_axis axis, const spargel_dense *x,
                           const spargel_dense *y, spargel_dense *result) {
  SPG_TRY(check_pair(context, x, y));
  return reduce(context, (spg_reduction){SPG_FOLD_DOT}, axis, x, y,
                spg_common_type(x->values.type, y->values.type), result);
}

/* Fills in the term beta * y. Its positions leave y out if a stored beta turns out to be zero. */
static spargel_status read_old_values(spg_arena *scratch, const spargel_dense *y, spg_term *term) {
  spg_array beta = term->coefficient.stored;
  if (!spg_may_be_nonzero(&term->coefficient))
    return SPARGEL_OK;
  if (!spg_array_present(beta))
    return pack(scratch, y, y->order, &term->values);
  term->values = y->values;
  return spg_tabulate(
      scratch, ex_where(ex_magnitude(beta, ex_const(0)), position_in(y, y->order), ex_const(-1)),
      spg_index_type_for(y->values.count), y->rows * y->cols, &term->positions);
}

static spargel_status axpby(spg_arena *scratch, spg_term terms[2], const spargel_dense *x,
                            spargel_dense *y) {
  spargel_context *context = scratch->context;
  SPG_TRY(pack(scratch, x, y->order, &terms[0].values));
  SPG_TRY(read_old_values(scratch, y, &terms[1]));
  if (is_packed_as(y, y->order) && !spg_array_present(terms[1].positions) &&
      !spg_arrays_overlap(context, terms[0].values, y->values) &&
      !spg_arrays_overlap(context, terms[0].coefficient.stored, y->values))
    return spg_combine_values(context, terms[0], terms[1], false, y->values);
  spg_array sums;
  SPG_TRY(spg_arena_alloc(scratch, y->values.type, y->rows * y->cols, &sums));
  SPG_TRY(spg_combine_values(context, terms[0], terms[1], false, sums));
  return spg_dense_assign(context, sums, y);
}

spargel_status spargel_axpby(spargel_context *context, spargel_scalar alpha, const spargel_dense *x,
                             spargel_scalar beta, spargel_dense *y) {
  spg_term terms[2] = {0};
  SPG_TRY(check_pair(context, x, y));
  SPG_TRY(spg_check_conversion("y", x->values.type, y->values.type));
  SPG_TRY(spg_read_scalar(context, "alpha", alpha, y->values.type, &terms[0].coefficient));
  SPG_TRY(spg_read_scalar(context, "beta", beta, y->values.type, &terms[1].coefficient));
  spg_arena scratch = {.context = context};
  spargel_status status = axpby(&scratch, terms, x, y);
  spg_arena_free(&scratch);
  return status;
}
