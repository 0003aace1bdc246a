#include "multiply/spmm_costs.h"

#include <math.h>

#include "multiply/spmm_survey.h"

enum { LARGEST_TILE = 128, LONGEST_STENCIL_ROW = 32 };

/* Where a few long rows are dense enough to share columns, pieces that lie over the same ones go
 * together, and are as many as fill the device once. Gives their length, or 0. */
static int64_t length_for_sharing(const spg_spmm_traits *traits, const spg_sparse_batch *A,
                                  double at_once) {
  const spg_column_sharing_traits *sharing = &traits->column_sharing;
  double entries = (double)A->entries, rows = (double)A->rows;
  if (2 * rows > at_once || entries < sharing->least_piece_length * at_once ||
      entries < sharing->least_density * rows * (double)A->cols)
    return 0;
  /* A row has half a piece more than its entries need, on average. */
  double length = fmin(ceil(entries / (sharing->occupancy * at_once - rows / 2)),
                       (double)traits->longest_piece);
  return (double)A->longest > 3 * length ? (int64_t)length : 0;
}

spg_cutting spg_choose_cutting(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  const spg_spmm_traits *traits = &plan->traits;
  if (traits->lanes == 0)
    return (spg_cutting){traits->longest_piece, SPG_BY_ROW};
  double vectors =
      ceil((double)operand->columns * (double)spargel_type_size(plan->input_type) / 16);
  double at_once = (double)traits->lanes / vectors / (double)plan->items;
  bool may_share = traits->column_sharing.pays && operand->sorted &&
                   vectors > traits->column_sharing.least_vectors;
  int64_t length = may_share ? length_for_sharing(traits, &operand->view, at_once) : 0;
  if (length > 0)
    return (spg_cutting){length, SPG_BY_COLUMN};
  double each = (double)operand->view.entries / at_once;
  return (spg_cutting){
      (int64_t)fmin(fmax(3 * each, (double)traits->shortest_piece), (double)traits->longest_piece),
      SPG_BY_ROW};
}

/* A block reads all of B's rows into shared memory, so it must use each of them several times.
 * Mostly, the first-level cache serves as well. */
static bool shares_rows(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  const spg_sparse_batch *A = &operand->view;
  const spg_shared_tile_traits *traits = &plan->traits.shared_tiles;
  spargel_type type = plan->input_type;
  if (!plan->base.arena.context->backend->spmm->multiply_shared || !operand->sorted ||
      A->entries == 0 || A->cols > INT32_MAX / 2 ||
      (type != SPARGEL_F16 && type != SPARGEL_BF16 && type != SPARGEL_F32))
    return false;
  double mean = (double)A->entries / (double)A->rows, density = mean / (double)A->cols;
  if (operand->algorithm == SPARGEL_ALGORITHM_TILED)
    return density > traits->least_density_on_request;
  double tiles = ceil((double)A->rows / traits->tile_rows) *
                 ceil((double)operand->columns / SPG_TILE_COLUMNS) * (double)plan->items;
  return type != SPARGEL_F32 && density > traits->least_density &&
         operand->columns >= traits->least_columns &&
         tiles >= (double)plan->base.arena.context->info.processors;
}

/* On a GPU, rows that run together wait for the longest of them. On a CPU only a row that is much
 * of a thread's share matters. */
static bool is_uneven(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  const spg_sparse_batch *A = &operand->view;
  int threads = plan->base.arena.context->threads;
  int64_t mean = A->entries / A->rows;
  bool is_long = A->longest > 2 * spg_choose_cutting(plan, operand).length;
  if (plan->traits.lanes == 0)
    return is_long && threads > 1 && A->longest > A->entries / threads / 4 && plan->items < threads;
  return is_long && (A->longest > 4 * mean || A->rows * plan->items < plan->traits.few_rows);
}

static const spg_spmm_ops *ops_of(const spg_product_plan *plan) {
  return plan->base.arena.context->backend->spmm;
}

static int width_of(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  int64_t bytes = operand->columns * (int64_t)spargel_type_size(plan->input_type);
  return bytes <= 32 ? SPG_NARROW : bytes <= 128 ? SPG_MEDIUM : SPG_WIDE;
}

/* Parts are shorter where that is needed to fill the device. */
spg_parts spg_choose_parts(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  enum { GRAIN = 128, PARTS_EACH = 4 };
  const spg_sparse_batch *A = &operand->view;
  int64_t steps = A->rows + A->entries / SPG_STEP_ENTRIES;
  int64_t step_bytes = SPG_STEP_ENTRIES * (4 + (int64_t)spargel_type_size(plan->arithmetic));
  int64_t wanted = PARTS_EACH * spg_planned_processors(plan->base.arena.context);
  int64_t length = spg_min(plan->traits.part_bytes[width_of(plan, operand)] / step_bytes,
                           steps * plan->items / wanted);
  length = spg_max(length - length % GRAIN, GRAIN);
  return (spg_parts){length, {.count = spg_divide_up(steps, length) + 1, .type = SPARGEL_I64}};
}

/* Equal parts need no analysis. Pieces do, and repay it only where they can share columns. */
static spg_spmm_kernel balanced_kernel(const spg_product_plan *plan,
                                       const spg_sparse_operand *operand) {
  if (spg_has_patterns(plan->matrix))
    return SPG_WHOLE_ROWS;
  if (!ops_of(plan)->multiply_parts || operand->view.cols >= UINT32_MAX)
    return SPG_CUT_ROWS;
  return operand->may_wait && spg_choose_cutting(plan, operand).order == SPG_BY_COLUMN
             ? SPG_CUT_ROWS
             : SPG_EQUAL_PARTS;
}

/* No row of a matrix that is dense enough can be very much longer than the mean. */
static bool may_be_uneven(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  const spg_sparse_batch *A = &operand->view;
  double least_density = plan->traits.column_sharing.least_density;
  bool is_dense =
      least_density > 0 && (double)A->entries > least_density * (double)A->rows * (double)A->cols;
  if (operand->unmeasured && is_dense && A->rows * plan->items >= plan->traits.few_rows)
    return false;
  return is_uneven(plan, operand);
}

static bool may_take_columns(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  spargel_type type = plan->arithmetic;
  return ops_of(plan)->multiply_columns && operand->by_columns && operand->may_wait &&
         (type == SPARGEL_F32 || type == SPARGEL_F64) && plan->input_type == type &&
         plan->output_type == type && operand->view.longest <= LONGEST_STENCIL_ROW;
}

static spg_spmm_kernel kernel_for_rows(const spg_product_plan *plan,
                                       const spg_sparse_operand *operand) {
  switch (operand->algorithm) {
  case SPARGEL_ALGORITHM_THREAD_PER_ROW:
  case SPARGEL_ALGORITHM_LANE_GROUP:
    return SPG_WHOLE_ROWS;
  case SPARGEL_ALGORITHM_BALANCED:
    return balanced_kernel(plan, operand);
  default:
    return shares_rows(plan, operand)     ? SPG_SHARED_TILES
           : may_be_uneven(plan, operand) ? balanced_kernel(plan, operand)
                                          : SPG_WHOLE_ROWS;
  }
}

/* Returns the bytes in a row of B if its halves may be worth a pass each, and otherwise 0. */
static int64_t row_bytes_to_halve(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  const spg_halving_traits *traits = &plan->traits.halves;
  const spg_sparse_batch *A = &operand->view;
  int64_t bytes = operand->columns * (int64_t)sizeof(float);
  if (!ops_of(plan)->multiply_halves || operand->algorithm != SPARGEL_ALGORITHM_AUTO ||
      !operand->may_wait || !operand->sorted || spg_has_patterns(plan->matrix) ||
      plan->input_type != SPARGEL_F32 || plan->output_type != SPARGEL_F32 ||
      width_of(plan, operand) != SPG_NARROW || A->entries > INT32_MAX / 2 ||
      A->entries < spg_max(traits->least_row_length * A->rows, 4 * A->cols))
    return 0;
  double caches = (double)(A->cols * bytes) / (double)plan->traits.slices.cache_bytes;
  return caches > traits->least_caches && caches < traits->most_caches ? bytes : 0;
}

spargel_status spg_choose_row_kernel(const spg_product_plan *plan,
                                     const spg_sparse_operand *operand, spg_spmm_kernel *kernel) {
  spargel_algorithm asked = operand->algorithm;
  bool stencil = false;
  if (asked != SPARGEL_ALGORITHM_LANE_GROUP && asked != SPARGEL_ALGORITHM_BALANCED &&
      may_take_columns(plan, operand))
    SPG_TRY(spg_is_stencil(plan->base.arena.context, &operand->view, &stencil));
  *kernel = stencil ? SPG_DENSE_COLUMNS : kernel_for_rows(plan, operand);
  int64_t row_bytes = *kernel == SPG_WHOLE_ROWS ? row_bytes_to_halve(plan, operand) : 0;
  double scattered = 0;
  if (row_bytes > 0)
    SPG_TRY(spg_share_scattered(plan->base.arena.context, &operand->view,
                                plan->traits.slices.cache_bytes / row_bytes, &scattered));
  *kernel = scattered > 0.5 ? SPG_HALVES : *kernel;
  return SPARGEL_OK;
}

spargel_status spg_multiplies_by_columns(spargel_context *context, const spargel_matrix *A,
                                         bool *does) {
  *does = false;
  if (!context->backend->spmm->multiply_columns || A->format != SPARGEL_CSR ||
      (A->values.type != SPARGEL_F32 && A->values.type != SPARGEL_F64) || A->entries == 0 ||
      A->longest_row < 0 || A->longest_row > LONGEST_STENCIL_ROW)
    return SPARGEL_OK;
  return spg_is_stencil(context,
                        &(spg_sparse_batch){A->rows, A->cols, A->entries, .base = A->base,
                                            .offsets = A->offsets, .columns = A->column_indices},
                        does);
}

/* ---- Packed slices ---- */

static int64_t lane_columns(const spg_product_plan *plan) {
  int64_t fixed = plan->traits.slices.lane_columns;
  return fixed ? fixed : 16 / (int64_t)spargel_type_size(plan->input_type);
}

static bool may_slice(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  const spg_sparse_batch *A = &operand->view;
  spargel_type type = plan->arithmetic;
  return plan->traits.slices.sweep_threads > 0 && plan->lasting && operand->sorted &&
         !spg_has_patterns(plan->matrix) && (type == SPARGEL_F32 || type == SPARGEL_F64) &&
         plan->input_type == type && A->entries > 0 &&
         A->entries <= spg_most_to_sort(plan->base.arena.context) &&
         spg_max(A->rows, A->entries) < INT32_MAX / 2 && A->cols <= INT32_MAX >> SPG_TAG_BITS &&
         operand->columns >= lane_columns(plan) &&
         A->rows * spg_divide_up(operand->columns, lane_columns(plan)) * plan->items >=
             plan->traits.lanes / 2;
}

/* The rows that a bundle should have, or 0. A line is padded to whole rounds. */
static int rows_to_bundle(const spg_product_plan *plan, const spg_sparse_operand *operand,
                          const spg_column_survey *survey) {
  const spg_slice_traits *traits = &plan->traits.slices;
  int width = width_of(plan, operand), best = 0;
  double mean = (double)operand->view.entries / (double)operand->view.rows, least = 0.95;
  for (int rows = 1; rows <= SPG_MOST_BUNDLED_ROWS; rows++) {
    double steps = survey->unshared[rows] + (SPG_STEP_ENTRIES - 1) / 2.0 / (rows * mean);
    double time =
        steps * traits->bundles[width].step * (1 + (rows - 1) * traits->bundles[width].growth);
    if (time < least) {
      least = time;
      best = rows;
    }
  }
  return best;
}

/* As few waves as shared memory allows, all equally full. They pay if a wave reads many rows of B
 * more than once. */
static spg_row_slices shape_of_sweeps(const spg_product_plan *plan, const spg_sparse_batch *A,
                                      int lane_bits) {
  const spg_slice_traits *traits = &plan->traits.slices;
  int threads = traits->sweep_threads, height = threads >> lane_bits;
  int64_t wave = traits->resident_sweeps * spg_planned_processors(plan->base.arena.context);
  int64_t sum_bytes = threads * lane_columns(plan) * (int64_t)spargel_type_size(plan->arithmetic);
  int64_t most = spg_min(traits->sweep_bytes / sum_bytes, (1 << SPG_TAG_BITS) - 1);
  int64_t waves = spg_divide_up(A->rows, wave * height * spg_max(most, 1));
  if (most == 0 || (double)A->entries < traits->least_reuse * (double)waves * (double)A->cols)
    return (spg_row_slices){0};
  return (spg_row_slices){(int)spg_divide_up(A->rows, wave * height * waves), height, lane_bits,
                          (int)wave};
}

spargel_status spg_choose_slices(spg_arena *scratch, const spg_product_plan *plan,
                                 const spg_sparse_operand *operand, spg_row_slices *slices) {
  enum { SWEEP_LANE_BITS = 3 }; /* a narrow strip of B leaves room for the sums of more rows */
  if (!may_slice(plan, operand))
    return SPARGEL_OK;
  int all_bits =
      spg_bits_for(spg_min(spg_divide_up(operand->columns, lane_columns(plan)), SPG_BUNDLE_LANES));
  int strip_bits = (int)spg_min(all_bits, SWEEP_LANE_BITS);
  int64_t strip_bytes = lane_columns(plan) * (int64_t)spargel_type_size(plan->input_type)
                        << strip_bits;
  spg_column_survey survey;
  SPG_TRY(spg_survey_columns(scratch, &operand->view, plan->traits.slices.cache_bytes / strip_bytes,
                             &survey));
  if (survey.scattered > 0.5)
    *slices = shape_of_sweeps(plan, &operand->view, strip_bits);
  else
    *slices = (spg_row_slices){rows_to_bundle(plan, operand, &survey), SPG_BUNDLE_LANES >> all_bits,
                               all_bits};
  return SPARGEL_OK;
}

/* ---- Dense tiles ---- */

/* Cycles, from the multiplications that a multiprocessor does in one. Small tiles are bound by
 * reading B. A row of tiles goes to one multiprocessor for each SPG_TILE_COLUMNS of B. */
static double tile_cycles(const spg_product_plan *plan, const spg_sparse_operand *operand, int side,
                          double tiles) {
  const spg_tensor_rates *rates = &plan->traits.rates;
  double rate = fmin(rates->loading * side, rates->base + rates->growth * side) /
                (plan->input_type == SPARGEL_F32 ? rates->tf32_slowdown : 1);
  double passes = ceil((double)operand->columns / SPG_TILE_COLUMNS) * (double)plan->items;
  double busy = fmin(ceil((double)operand->view.rows / side) * passes,
                     (double)plan->base.arena.context->info.processors);
  return tiles * side * side * SPG_TILE_COLUMNS * passes / rate / busy;
}

static double sparse_cycles(const spg_product_plan *plan, const spg_sparse_operand *operand,
                            double entries) {
  const spg_tensor_rates *rates = &plan->traits.rates;
  return entries * fmax((double)operand->columns, rates->sparse_columns) * (double)plan->items /
         rates->sparse / (double)plan->base.arena.context->info.processors;
}

static double dense_cycles(const spg_product_plan *plan, const spg_sparse_operand *operand) {
  const spg_tensor_rates *rates = &plan->traits.rates;
  double terms = (double)operand->view.rows * (double)operand->view.cols * (double)plan->items *
                 (double)spg_round_up(operand->columns, SPG_TILE_COLUMNS);
  return rates->dense_start +
         terms / (plan->input_type == SPARGEL_F32 ? rates->dense_f32 : rates->dense) /
             (double)plan->base.arena.context->info.processors;
}

spargel_status spg_choose_tiling(spg_arena *scratch, const spg_product_plan *plan,
                                 const spg_sparse_operand *operand, bool may_tile,
                                 spg_tiling *tiling) {
  const spargel_matrix *A = plan->matrix;
  double patterns = spg_has_patterns(A) ? (double)A->batch : 1;
  spg_entries finer;
  SPG_TRY(spg_list_stacked(scratch, A, operand->transposed,
                           spg_round_up(operand->view.rows, LARGEST_TILE), &finer));
  double fewest = sparse_cycles(plan, operand, (double)finer.count / patterns);
  *tiling = (spg_tiling){0};
  for (int size = SPG_TENSOR_BLOCK, step = size; size <= LARGEST_TILE; size *= 2, step = 2) {
    spg_entries coarse = {.rows = spg_divide_up(finer.rows, step),
                          .cols = spg_divide_up(finer.cols, step),
                          .count = finer.count,
                          .row = ex_div(finer.row, step),
                          .column = ex_div(finer.column, step)};
    spg_ordered_entries tiles;
    SPG_TRY(spg_sort_entries(scratch, &coarse, &tiles));
    finer = (spg_entries){coarse.rows, coarse.cols, tiles.count, tiles.row, tiles.column};
    double cycles = tile_cycles(plan, operand, size, (double)tiles.count / patterns);
    if (may_tile && cycles < fewest) {
      fewest = cycles;
      tiling->side = size;
    }
  }
  tiling->is_better_whole =
      finer.count == finer.rows * finer.cols && dense_cycles(plan, operand) < fewest;
  return SPARGEL_OK;
}
