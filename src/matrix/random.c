/* Random matrices. Number i of a stream is SplitMix64 of a counter, in integer arithmetic, so it is
 * the same on every device. Places are drawn with replacement, and the first distinct ones stay. */
#include <math.h>

#include "matrix/build.h"

typedef enum { ROW_STREAM, COLUMN_STREAM, VALUE_STREAM } stream;

#define GOLDEN_GAMMA UINT64_C(0x9e3779b97f4a7c15)

/* Each round of the mixer is x = (x ^ x >> shift) * multiplier. */
static const struct {
  int shift;
  uint64_t multiplier;
} rounds[] = {{30, UINT64_C(0xbf58476d1ce4e5b9)}, {27, UINT64_C(0x94d049bb133111eb)}, {31, 1}};

enum { ROUNDS = sizeof rounds / sizeof *rounds };

static uint64_t mixed(uint64_t x) {
  for (int i = 0; i < ROUNDS; i++)
    x = (x ^ x >> rounds[i].shift) * rounds[i].multiplier;
  return x;
}

/* Makes the first `count` numbers of a stream, each of 64 bits. */
static spargel_status draw(spg_arena *scratch, uint64_t seed, stream which, int64_t count,
                           spg_array *bits) {
  uint64_t start = mixed(mixed(seed) + (which + 1) * GOLDEN_GAMMA);
  spg_expr x = ex_plus(ex_times(ex_index(), (int64_t)GOLDEN_GAMMA), (int64_t)start);
  SPG_TRY(spg_arena_alloc(scratch, SPARGEL_I64, count, bits));
  for (int i = 0; i < ROUNDS; i++, x = ex_at(*bits)) {
    spg_expr high = ex_low_bits(ex_shr(x, rounds[i].shift), 64 - rounds[i].shift);
    SPG_TRY(spg_evaluate(scratch->context, ex_times(ex_xor(x, high), (int64_t)rounds[i].multiplier),
                         *bits));
  }
  return SPARGEL_OK;
}

static spg_expr below(spg_array bits, int64_t limit) {
  return ex_mod(ex_and(ex_at(bits), ex_const(INT64_MAX)), spg_max(limit, 1));
}

/* Draws `count` places, and sorts the distinct ones. Their map leads to the draws. */
static spargel_status draw_sorted(spg_arena *scratch, uint64_t seed, const spg_entries *shape,
                                  int64_t count, spg_ordered_entries *distinct) {
  spg_array rows, columns;
  SPG_TRY(draw(scratch, seed, ROW_STREAM, count, &rows));
  SPG_TRY(draw(scratch, seed, COLUMN_STREAM, count, &columns));
  spg_entries drawn = {shape->rows, shape->cols, count, below(rows, shape->rows),
                       below(columns, shape->cols)};
  SPG_TRY(spg_sort_entries(scratch, &drawn, distinct));
  spg_arena_drop(scratch, rows);
  spg_arena_drop(scratch, columns);
  return SPARGEL_OK;
}

/* Lists places->count places in order, which are at most half of all. The answer does not depend on
 * how many draws are made, since later ones never displace earlier ones. */
static spargel_status choose_few(spg_arena *scratch, uint64_t seed, spg_entries *places) {
  enum { SPARE_DRAWS = 16 };
  int64_t wanted = places->count;
  double density = (double)wanted / fmax((double)places->rows * (double)places->cols, 1);
  int64_t draws = wanted ? wanted + (int64_t)(density * (double)wanted) + SPARE_DRAWS : 0;
  spg_ordered_entries distinct;
  SPG_TRY(draw_sorted(scratch, seed, places, draws, &distinct));
  while (distinct.count < wanted) {
    draws *= 2;
    SPG_TRY(draw_sorted(scratch, seed, places, draws, &distinct));
  }
  spg_value_map map = distinct.values;
  spg_expr first_draw = ex_through(map.positions, ex_through(map.starts, ex_index()));
  spg_array place_of_draw;
  spg_selection fresh;
  SPG_TRY(spg_tabulate(scratch, ex_const(-1), spg_index_type_for(draws), draws, &place_of_draw));
  SPG_TRY(spg_scatter(scratch->context, (spg_array){0}, first_draw, distinct.count, place_of_draw));
  SPG_TRY(spg_select(scratch, ex_above(ex_at(place_of_draw), -1), draws, &fresh));
  spg_arena_drop(scratch, place_of_draw);
  spg_arena_drop(scratch, fresh.ranks);
  places->count = distinct.count;
  places->row = distinct.row;
  places->column = distinct.column;
  return spg_filter_entries(scratch, ex_less(first_draw, ex_load(fresh.list, ex_const(wanted))),
                            places);
}

/* Lists more than half of the places, by choosing those to leave out. */
static spargel_status choose_most(spg_arena *scratch, uint64_t seed, spg_entries *places) {
  int64_t all = places->rows * places->cols;
  spg_entries holes = {places->rows, places->cols, all - places->count};
  spg_array hole_at;
  SPG_TRY(choose_few(scratch, seed, &holes));
  SPG_TRY(spg_tabulate(scratch, ex_const(-1), spg_index_type_for(all), all, &hole_at));
  SPG_TRY(spg_scatter(scratch->context, (spg_array){0},
                      ex_add(ex_times(holes.row, holes.cols), holes.column), holes.count, hole_at));
  places->count = all;
  places->row = ex_div(ex_index(), places->cols);
  places->column = ex_mod(ex_index(), places->cols);
  return spg_filter_entries(scratch, ex_below(ex_at(hole_at), 0), places);
}

/* The bits in the significand of a floating type. */
static int precision_of(spargel_type type) {
  if (spg_part_size(type) == 2)
    return type == SPARGEL_BF16 || type == SPARGEL_CBF16 ? 8 : 11;
  return spg_is_double(type) ? 53 : 24;
}

/* Makes odd multiples of 2^-precision, which the type holds exactly. Expressions give only
 * integers, so each value is the sum of two of those, scaled. */
static spargel_status draw_fractions(spg_arena *scratch, uint64_t seed, spargel_type type,
                                     int64_t count, spg_array *values) {
  enum { LOW_BITS = 27 };
  int precision = precision_of(type);
  spg_array bits;
  spg_term high = {.coefficient.value.re = ldexp(1, LOW_BITS - precision)};
  spg_term low = {.coefficient.value.re = ldexp(1, -precision)};
  SPG_TRY(spg_arena_alloc(scratch, spg_double_type(type), count, values));
  spg_array parts = {values->buffer, values->offset, count << spg_is_complex(type), SPARGEL_F64};
  SPG_TRY(draw(scratch, seed, VALUE_STREAM, parts.count, &bits));
  spg_expr odd = ex_or(ex_low_bits(ex_at(bits), precision), ex_const(1));
  SPG_TRY(spg_tabulate(scratch, ex_shr(odd, LOW_BITS), SPARGEL_I32, parts.count, &high.values));
  SPG_TRY(spg_tabulate(scratch, ex_low_bits(odd, LOW_BITS), SPARGEL_I32, parts.count, &low.values));
  return spg_combine_values(scratch->context, high, low, false, parts);
}

static spargel_status draw_values(spg_arena *scratch, uint64_t seed, spargel_type type,
                                  int64_t count, spg_array *values) {
  if (!spg_is_integer(type))
    return draw_fractions(scratch, seed, type, count, values);
  spg_array bits;
  SPG_TRY(draw(scratch, seed, VALUE_STREAM, count, &bits));
  return spg_tabulate(scratch, ex_plus(below(bits, type == SPARGEL_I8 ? INT8_MAX : INT32_MAX), 1),
                      SPARGEL_I32, count, values);
}

/* Returns whether `count` is more than rows * cols, which may not fit in 64 bits. */
static bool exceeds(int64_t count, int64_t rows, int64_t cols) {
  return count > 0 && (cols == 0 || spg_divide_up(count, cols) > rows);
}

static spargel_status random_matrix(spg_build *job, spg_entries places, uint64_t seed,
                                    const spargel_convert_options *options) {
  spg_arena *scratch = &job->scratch;
  spargel_matrix view;
  SPG_TRY(spg_begin_new(job, options, SPARGEL_F64));
  SPG_TRY(spg_view_of_result(job, places.rows, places.cols, places.count, &view));
  bool most = exceeds(2 * places.count, places.rows, places.cols);
  SPG_TRY((most ? choose_most : choose_few)(scratch, seed, &places));
  spg_arena_keep(scratch, (spg_array[]){places.row.arrays[0], places.column.arrays[0]}, 2);
  places.positions = (spg_array){0};
  places.rows_ascend = places.sorted = true;
  SPG_TRY(draw_values(scratch, seed, job->options.value_type, places.count, &job->values));
  return spg_build_entries(job, &places);
}

spargel_status spargel_random(spargel_context *context, int64_t rows, int64_t cols, int64_t entries,
                              uint64_t seed, const spargel_convert_options *options,
                              spargel_matrix **result) {
  SPG_NOT_NULL(context);
  SPG_NOT_NULL(result);
  SPG_TRY(spg_check_size("rows", rows));
  SPG_TRY(spg_check_size("cols", cols));
  SPG_TRY(spg_check_size("entries", entries));
  SPG_REQUIRE(!exceeds(entries, rows, cols),
              "entries is %" PRId64 ", but the matrix is only %" PRId64 " x %" PRId64, entries,
              rows, cols);
  spg_build job = {.scratch.context = context};
  spargel_status status = random_matrix(&job, (spg_entries){rows, cols, entries}, seed, options);
  return spg_finish_build(&job, status, result, NULL);
}
