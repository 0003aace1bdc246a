/* Scaling and division in place. */
#include "matrix/entries.h"
#include "multiply/broadcast.h"

static spargel_status map_in_place(spargel_context *context, spargel_function function,
                                   spargel_matrix *A, spg_argument y) {
  spg_value_function map = {function, {A->values}, y, spg_is_complex(A->values.type)};
  SPG_TRY(spg_map_values(context, &map, A->values));
  return spargel_synchronize(context);
}

/* The elements of `scales`, an argument called `name`. They are absent if it is NULL. */
static spargel_status read_scales(const spargel_context *context, const char *name,
                                  const spargel_dense *scales, const spargel_matrix *A,
                                  int64_t lines, spg_term *term) {
  *term = spg_plain_term((spg_array){0}, (spg_array){0});
  if (!scales)
    return SPARGEL_OK;
  SPG_TRY(spg_source_vector(context, name, scales, A->values.type, lines, &term->values));
  SPG_REQUIRE(!spg_arrays_overlap(context, term->values, A->values), "%s overlaps the values of A",
              name);
  return SPARGEL_OK;
}

/* Gives each value its element of the term's vector, if there is one. Padding has none. */
static spargel_status place_scales(spg_arena *scratch, const spargel_matrix *A, spg_expr line,
                                   spg_term *term) {
  if (!spg_array_present(term->values))
    return SPARGEL_OK;
  return spg_tabulate(scratch, ex_where(ex_below(line, term->values.count), line, ex_const(-1)),
                      A->index_type, A->entries, &term->positions);
}

static bool is_one(const spg_coefficient *alpha) {
  return !spg_array_present(alpha->stored) && alpha->value.re == 1 && alpha->value.im == 0;
}

static spargel_status scale(spg_arena *scratch, spargel_scalar alpha,
                            const spargel_dense *row_scales, spargel_matrix *A,
                            const spargel_dense *column_scales) {
  spargel_context *context = scratch->context;
  spg_term own = {A->values}, by_row, by_column;
  SPG_TRY(spg_read_scalar(context, "alpha", alpha, A->values.type, &own.coefficient));
  SPG_REQUIRE(!spg_arrays_overlap(context, own.coefficient.stored, A->values),
              "alpha is stored inside A");
  SPG_TRY(read_scales(context, "row_scales", row_scales, A, A->rows, &by_row));
  SPG_TRY(read_scales(context, "column_scales", column_scales, A, A->cols, &by_column));

  /* A single multiplier needs no workspace. */
  spg_argument y = {.scalar = own.coefficient};
  if ((!row_scales && !column_scales) ||
      (!(row_scales && column_scales) && is_one(&own.coefficient) &&
       spg_argument_by_lines(A, row_scales ? by_row.values : by_column.values, row_scales, &y)))
    return map_in_place(context, SPARGEL_FUNCTION_MULTIPLY, A, y);

  spg_entries places = spg_place_values(A);
  SPG_TRY(place_scales(scratch, A, places.row, &by_row));
  SPG_TRY(place_scales(scratch, A, places.column, &by_column));
  if (row_scales && column_scales) { /* so that A's values are rounded only once */
    spg_array both;
    SPG_TRY(spg_arena_alloc(scratch, spg_double_type(A->values.type), A->entries, &both));
    SPG_TRY(spg_combine_values(context, by_row, by_column, true, both));
    by_row = spg_plain_term(both, (spg_array){0});
  }
  SPG_TRY(spg_combine_values(context, own, row_scales ? by_row : by_column, true, A->values));
  return spargel_synchronize(context);
}

spargel_status spargel_scale(spargel_context *context, spargel_scalar alpha,
                             const spargel_dense *row_scales, spargel_matrix *A,
                             const spargel_dense *column_scales) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  spg_arena scratch = {.context = context};
  spargel_status status = scale(&scratch, alpha, row_scales, A, column_scales);
  spg_arena_free(&scratch);
  return status;
}

static spargel_status divide(spg_arena *scratch, spargel_matrix *A, const spargel_dense *divisors) {
  spg_argument y;
  if (spg_simple_broadcast(A, divisors, &y))
    return map_in_place(scratch->context, SPARGEL_FUNCTION_DIVIDE, A, y);
  spg_term below = spg_plain_term(divisors->values, (spg_array){0});
  below.divides = true;
  SPG_TRY(spg_broadcast_positions(scratch, A, divisors, &below.positions));
  SPG_TRY(spg_combine_values(scratch->context, spg_plain_term(A->values, (spg_array){0}), below,
                             true, A->values));
  return spargel_synchronize(scratch->context);
}

spargel_status spargel_divide(spargel_context *context, spargel_matrix *A,
                              const spargel_dense *divisors) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_broadcast(context, "divisors", divisors, A->rows, A->cols));
  SPG_TRY(spg_check_target("divisors", divisors->values.type, A->values.type));
  SPG_REQUIRE(!spg_arrays_overlap(context, divisors->values, A->values),
              "divisors overlaps the values of A");
  spg_arena scratch = {.context = context};
  spargel_status status = divide(&scratch, A, divisors);
  spg_arena_free(&scratch);
  return status;
}
