/* Finds the sizes of A's rows and columns, and from them the inner A's scale and the weights.
 *
 * A matrix's rows are summed. Its columns, and an operator's lines, are estimated from products
 * with random vectors: an element of such a product is about as large as its line's 2-norm. */
#include <math.h>

#include "operator/system.h"

/* Rows or columns whose sizes differ by at most this many bits hide little, and get no weights.
 * Estimated sizes may differ by more, so that a well-scaled A needs few products. */
enum { EVEN_SUMS = 6, EVEN_ESTIMATES = 8 };

enum { FEWEST_PROBES = 2, MOST_PROBES = 16, COUPLING_PROBES = 4 };

static spargel_status sum_rows(spg_linear_system *system) {
  spg_arena *arena = &system->arena;
  const spargel_matrix *A = system->A.csr;
  SPG_TRY(spg_provide(arena, spg_double_type(system->type), A->rows, &system->row_sums));
  if (A->base != 0 && !spg_array_present(system->row_starts))
    SPG_TRY(spg_tabulate(arena, ex_plus(ex_at(A->offsets), -A->base), A->offsets.type, A->rows + 1,
                         &system->row_starts));
  spg_value_map map = {.starts = A->base != 0 ? system->row_starts : A->offsets, .absolute = true};
  return A->entries > 0 ? spg_gather(arena->context, A->values, map, system->row_sums)
                        : spg_zero(arena->context, system->row_sums);
}

spargel_status spg_survey_rows(spg_linear_system *system) {
  spg_precisions *precisions = &system->precisions;
  spg_lines *rows = &system->residual.row_sizes;
  SPG_TRY(sum_rows(system));
  SPG_TRY(spg_provide(&precisions->outer, SPARGEL_I32, system->rows, &rows->levels));
  if (spg_refines_on_host(precisions))
    SPG_TRY(spg_provide(&system->arena, SPARGEL_I32, system->rows, &system->row_levels));
  spg_array levels = spg_refines_on_host(precisions) ? system->row_levels : rows->levels;
  SPG_TRY(spg_evaluate(precisions->device, ex_level(system->row_sums, ex_index()), levels));
  if (spg_refines_on_host(precisions))
    SPG_TRY(spg_bring_out(precisions, levels, rows->levels));
  if (!system->lasting) {
    spg_arena_drop(&system->arena, system->row_sums);
    spg_arena_drop(&system->arena, system->row_starts);
    spg_arena_drop(&system->arena, system->row_levels);
  }
  SPG_TRY(spg_find_extremes(precisions->outer.context, rows));
  return rows->most < SPG_LEVEL_OF_INFINITY ? SPARGEL_OK : spg_check_finite_matrix(system);
}

/* Estimates the sizes of the rows or of the columns. It overwrites the residual's vectors, and
 * leaves the last product in one of them. */
static spargel_status estimate_lines(spg_linear_system *system, bool of_columns, spg_lines *lines) {
  spg_residual *residual = &system->residual;
  spg_arena *outer = &system->precisions.outer;
  spg_array by_row = spg_array_slice(residual->r.scaled, 0, system->rows);
  spg_array in = of_columns ? by_row : residual->wide_x,
            out = of_columns ? residual->wide_x : by_row;
  spg_expr damping = ex_const(of_columns ? spg_level_of(residual->damping) : 0);
  SPG_TRY(spg_provide(outer, SPARGEL_I32, out.count, &lines->levels));
  for (int probe = 1; probe <= MOST_PROBES; probe++) {
    SPG_TRY(spg_checkpoint(system->arena.context, "setting up the solver", -1));
    SPG_TRY(spg_set_random(outer->context, probe + 1, in));
    SPG_TRY(spg_zero(outer->context, out));
    if (in.count > 0 && out.count > 0)
      SPG_TRY(spg_add_product(residual, of_columns, out, 1, in));
    spg_expr so_far = probe == 1 ? damping : ex_at(lines->levels);
    SPG_TRY(spg_evaluate(outer->context, ex_max(so_far, ex_level(out, ex_index())), lines->levels));
    if (probe >= FEWEST_PROBES)
      SPG_TRY(spg_find_extremes(outer->context, lines));
    if (probe >= FEWEST_PROBES && spg_spread(lines) <= EVEN_ESTIMATES)
      break;
  }
  if (lines->most == SPG_LEVEL_OF_INFINITY) /* the iterations will meet that, and say so */
    lines->least = lines->most = SPG_LEVEL_OF_ONE;
  return SPARGEL_OK;
}

/* Returns the bits by which a size may differ from 1. Dots sum squares, and a device without double
 * precision sums them in single precision. */
static int safe_exponent(const spg_precisions *precisions) {
  return spg_is_double(precisions->inner_type) ? 300
         : spg_device_lacks_double(precisions) ? 20
                                               : 50;
}

/* Returns 1 if that will do. Otherwise the scale puts 1 midway between the lightest row and the
 * heaviest, as far as the squares of the heaviest stay in range. Its exponent is even, so that a
 * callback's input and output can each be multiplied by its root. */
static double choose_scale(const spg_linear_system *system) {
  const spg_lines *rows = &system->residual.row_sizes;
  int64_t damping = spg_level_of(system->residual.damping);
  int least = spg_level_exponent(spg_max(rows->least, damping));
  int most = spg_level_exponent(spg_max(rows->most, damping)),
      safe = safe_exponent(&system->precisions);
  if (least >= -safe && most <= safe)
    return 1;
  int headroom = spg_is_double(system->precisions.inner_type) ? 400 : 48;
  int64_t exponent = spg_max((least + most) / 2, most - headroom);
  return ldexp(1, (int)spg_min(spg_max(-exponent, -1022), 1022) / 2 * 2);
}

static spargel_status weigh_lines(spg_linear_system *system, int even_bits, spg_lines *lines,
                                  spg_measured *weighted) {
  spg_arena *outer = &system->precisions.outer;
  spargel_type wide = spg_double_type(system->type);
  lines->uneven = spg_spread(lines) > even_bits;
  if (!lines->uneven)
    return SPARGEL_OK;
  SPG_TRY(spg_provide(outer, wide, lines->levels.count, &lines->weights));
  SPG_TRY(spg_provide(outer, wide, lines->levels.count, &weighted->scaled));
  return spg_set_weights(outer->context, lines, system->precisions.scale, wide, false,
                         lines->weights);
}

/* Takes one step of the power method, from the last product of estimate_lines. */
static spargel_status estimate_norm(spg_linear_system *system) {
  const spg_precisions *precisions = &system->precisions;
  spg_residual *residual = &system->residual;
  spg_array v = residual->wide_x, image = spg_array_slice(residual->r.scaled, 0, system->rows);
  int exponent;
  double before, after;
  SPG_TRY(spg_normalize(precisions->outer.context, precisions->scalars, v, &exponent, &before));
  SPG_TRY(spg_zero(precisions->outer.context, image));
  SPG_TRY(spg_add_product(residual, false, image, 1, v));
  SPG_TRY(spg_normalize(precisions->outer.context, precisions->scalars, image, &exponent, &after));
  double norm = before > 0 ? ldexp(after / before, exponent + ilogb(precisions->scale)) : 0;
  system->a_norm = hypot(norm, residual->damping * precisions->scale);
  return SPARGEL_OK;
}

static spargel_status survey_columns(spg_linear_system *system) {
  spg_residual *residual = &system->residual;
  spg_lines *columns = &residual->column_sizes;
  if (system->precisions.scale != 1)
    SPG_TRY(spg_provide(&system->precisions.outer, residual->wide_x.type, system->rows,
                        &residual->wide_r));
  SPG_TRY(estimate_lines(system, true, columns));
  SPG_TRY(weigh_lines(system, EVEN_ESTIMATES, columns, &residual->by_columns));
  return columns->uneven ? estimate_norm(system) : SPARGEL_OK;
}

/* A row with only a diagonal entry is solved by itself, so its size says nothing of the others'.
 * Any other row can show in a product with a vector that is zero at the row's own position. Each
 * pair of products zeroes the two halves of a random split. */
static spargel_status find_lightest_coupled_row(spg_linear_system *system) {
  spg_residual *residual = &system->residual;
  spargel_context *context = system->precisions.outer.context;
  const spg_lines *rows = &residual->row_sizes;
  spg_array in = residual->wide_x, out = residual->r.scaled;
  system->light_level = rows->most;
  for (int probe = 0; probe < COUPLING_PROBES && system->light_level > rows->least; probe++) {
    SPG_TRY(spg_set_random(context, probe / 2, out));
    spg_expr element = spg_element_of(in);
    spg_expr is_kept = ex_equal(ex_below(ex_real(out, element), 0), ex_const(probe % 2));
    SPG_TRY(spg_set_levels(context, ex_mul(is_kept, ex_level(out, element)), in));
    SPG_TRY(spg_zero(context, out));
    SPG_TRY(spg_add_product(residual, false, out, 1, in));
    spg_expr shows = ex_and(ex_not(ex_level(in, ex_index())),
                            ex_above(ex_min(ex_level(out, ex_index()), ex_at(rows->levels)), 0));
    spg_summary coupled;
    SPG_TRY(spg_summarize(context, ex_where(shows, ex_at(rows->levels), ex_const(rows->most)),
                          system->rows, &coupled));
    system->light_level = spg_min(system->light_level, coupled.min);
  }
  return SPARGEL_OK;
}

/* The rows of an ordinary system may differ much in size, but by degrees. Those of a stiff one
 * differ extremely, or have a gap between their sizes. */
static spargel_status judge_stiffness(spg_linear_system *system) {
  const spg_lines *rows = &system->residual.row_sizes;
  spg_expr level = ex_at(rows->levels);
  SPG_TRY(find_lightest_coupled_row(system));
  int64_t reached = system->light_level, gap = (int64_t)EVEN_SUMS * SPG_LEVEL_BIT;
  system->stiff = rows->most - reached >= (int64_t)SPG_EXTREME_SPREAD * SPG_LEVEL_BIT;
  while (!system->stiff && reached + gap < rows->most) {
    spg_summary near;
    SPG_TRY(spg_summarize(system->precisions.outer.context,
                          ex_mul(level, ex_below(level, reached + gap)), system->rows, &near));
    system->stiff = near.max == reached;
    reached = near.max;
  }
  return SPARGEL_OK;
}

/* Finds by bisection, to within a bit, the highest level that as many rows reach as A has columns.
 * A's smallest singular value cannot be far above it. */
static spargel_status find_determining_rows(spg_linear_system *system) {
  const spg_lines *rows = &system->residual.row_sizes;
  system->light_level = rows->least;
  for (int64_t high = rows->most; high - system->light_level > SPG_LEVEL_BIT;) {
    int64_t middle = (system->light_level + high) / 2;
    spg_summary heavier;
    SPG_TRY(spg_summarize(system->precisions.outer.context, ex_above(ex_at(rows->levels), middle),
                          system->rows, &heavier));
    if (heavier.sum >= system->cols)
      system->light_level = middle;
    else
      high = middle;
  }
  return SPARGEL_OK;
}

spargel_status spg_survey(spg_linear_system *system) {
  spg_residual *residual = &system->residual;
  spg_lines *rows = &residual->row_sizes;
  if (!system->A.csr)
    SPG_TRY(estimate_lines(system, false, rows));
  SPG_TRY(spg_scale_inner_matrix(&system->precisions, &system->A, choose_scale(system)));
  SPG_TRY(
      weigh_lines(system, system->A.csr ? EVEN_SUMS : EVEN_ESTIMATES, rows, &residual->by_rows));
  system->stiff = false;
  if (rows->uneven)
    SPG_TRY(system->least_squares ? find_determining_rows(system) : judge_stiffness(system));
  return system->least_squares ? survey_columns(system) : SPARGEL_OK;
}
