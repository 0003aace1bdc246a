/* Puts op(A) into the form that its kernel takes. Repeated entries are never merged, since their
 * sum may not fit the type; a matrix that has any stays off the forms that would need that. */
#include <stdio.h>

#include "matrix/layout.h"
#include "multiply/row_slices.h"
#include "multiply/spmm_costs.h"
#include "multiply/two_of_four.h"

typedef struct {
  spg_arena scratch;
  spg_product_plan *plan;
  spg_sparse_operand *operand;
  const spargel_matrix *A;
  bool has_copy; /* of the pattern */
} job;

static int64_t pattern_count(const spargel_matrix *A) {
  return spg_has_patterns(A) ? A->batch : 1;
}

/* Across the gaps of a batch, the steps between offsets mean nothing. */
static spargel_status find_longest(const job *work, int64_t *longest) {
  const spg_sparse_batch *view = &work->operand->view;
  int64_t lines = spg_divide_up(view->rows, view->block), stride = view->offset_stride;
  spg_expr length = ex_length(view->offsets);
  if (stride > lines)
    length = ex_mul(length, ex_below(ex_mod(ex_index(), stride), lines));
  spg_summary lengths;
  SPG_TRY(spg_summarize(work->scratch.context, length, view->offsets.count - 1, &lengths));
  *longest = lengths.max;
  return SPARGEL_OK;
}

/* The values are those of the matrix, in their own places. */
static bool can_use_own_values(const job *work) {
  return !work->operand->conjugate && work->A->values.type == work->plan->input_type;
}

/* Has each run copy `count` values of each item, through `positions` if those are present. */
static void stage_values(job *work, int64_t items, int64_t count, spg_array positions) {
  spg_sparse_operand *operand = work->operand;
  operand->view.value_stride = items > 1 ? count : 0;
  operand->values =
      (spg_restaging){.from = {.column_stride = 1, .item_stride = work->A->value_stride},
                      .to = {.column_stride = 1, .item_stride = operand->view.value_stride},
                      .items = items,
                      .rows = 1,
                      .cols = count,
                      .picks = positions};
}

static spargel_status view_in_place(job *work) {
  const spargel_matrix *A = work->A;
  spg_sparse_operand *operand = work->operand;
  spg_sparse_batch *view = &operand->view;
  view->entries = A->entries;
  view->base = A->base;
  view->block = (int)A->block;
  view->offsets = spg_all_offsets(A);
  view->columns = spg_all_indices(A, A->format == SPARGEL_CSC ? A->row_indices : A->column_indices);
  view->offset_stride = A->offset_stride;
  view->index_stride = A->index_stride;
  view->value_stride = A->value_stride;
  operand->sorted = A->sorted;
  if (!can_use_own_values(work))
    stage_values(work, A->batch, A->entries, (spg_array){0});
  view->longest = A->longest_row;
  if (A->format == SPARGEL_BLOCKED_ELL)
    view->longest = view->width = spg_ell_width(A);
  if (view->longest < 0 && (operand->may_wait || work->plan->traits.lanes == 0))
    SPG_TRY(find_longest(work, &view->longest));
  operand->unmeasured = view->longest < 0;
  if (operand->unmeasured)
    view->longest = A->entries / view->block / view->block;
  view->longest *= view->block;
  return SPARGEL_OK;
}

/* The view has a pattern of its own, with `count` values, which `positions` find in the matrix.
 * Several patterns are stacked, so that their offsets lead into one array of each kind. */
static spargel_status finish_copy(job *work, spg_array positions, int64_t count) {
  const spargel_matrix *A = work->A;
  spg_sparse_batch *view = &work->operand->view;
  work->has_copy = true;
  view->entries = count / pattern_count(A);
  view->offset_stride = spg_has_patterns(A) ? spg_divide_up(view->rows, view->block) : 0;
  view->value_stride = A->value_stride;
  if (spg_array_present(positions) || !can_use_own_values(work))
    stage_values(work, A->batch / pattern_count(A), count, positions);
  SPG_TRY(spg_arena_move(&work->scratch, &work->plan->base.arena, positions));
  SPG_TRY(find_longest(work, &view->longest));
  view->longest *= view->block;
  return SPARGEL_OK;
}

static spargel_status list_entries(job *work, int block, spg_entries *entries) {
  return spg_list_stacked(&work->scratch, work->A, work->operand->transposed,
                          spg_round_up(work->operand->view.rows, block), entries);
}

static spargel_status copy_rows(job *work, const spg_entries *entries,
                                const spg_ordered_entries *ordered) {
  spg_arena *arena = &work->plan->base.arena;
  spg_sparse_batch *view = &work->operand->view;
  spargel_type type = spg_index_type_for(spg_max(ordered->count, entries->cols));
  view->block = 1;
  SPG_TRY(spg_tabulate(arena, ordered->row_start, type, entries->rows + 1, &view->offsets));
  SPG_TRY(spg_tabulate(arena, ordered->column, type, ordered->count, &view->columns));
  return finish_copy(work, ordered->values.positions, ordered->count);
}

static bool is_stored_by_rows(const job *work) {
  return work->A->format == (work->operand->transposed ? SPARGEL_CSC : SPARGEL_CSR);
}

static spargel_status view_rows(job *work) {
  if (is_stored_by_rows(work))
    return view_in_place(work);
  spg_entries entries;
  spg_ordered_entries grouped;
  SPG_TRY(list_entries(work, 1, &entries));
  SPG_TRY(spg_group_entries(&work->scratch, &entries, &grouped));
  work->operand->sorted = entries.sorted;
  return copy_rows(work, &entries, &grouped);
}

/* Leaves the kernel as it was if entries repeat. */
static spargel_status lay_out_blocks(job *work, spargel_matrix *blocks) {
  spg_sparse_batch *view = &work->operand->view;
  spg_arena *arena = &work->plan->base.arena;
  spg_entries entries;
  spg_value_map map;
  SPG_TRY(list_entries(work, (int)blocks->block, &entries));
  SPG_TRY(spg_lay_out(&work->scratch, &entries, (spg_index_choice){.inherited = SPARGEL_I32},
                      blocks, &map));
  if (spg_array_present(map.starts))
    return SPARGEL_OK;
  work->operand->kernel = SPG_TENSOR_BLOCKS;
  view->block = (int)blocks->block;
  view->zeros_outside = true;
  SPG_TRY(spg_arena_move(&blocks->arena, arena, view->offsets = blocks->offsets));
  SPG_TRY(spg_arena_move(&blocks->arena, arena, view->columns = blocks->column_indices));
  return finish_copy(work, spg_array_present(map.picks) ? map.picks : map.positions,
                     blocks->entries);
}

static spargel_status copy_blocks(job *work, int side) {
  spargel_context *context = work->scratch.context;
  spargel_matrix blocks = {
      .context = context, .arena.context = context, .format = SPARGEL_BSR, .block = side};
  spargel_status status = lay_out_blocks(work, &blocks);
  spg_arena_free(&blocks.arena);
  return status;
}

/* Leaves the kernel as it was if entries repeat. */
static spargel_status copy_whole(job *work) {
  spg_sparse_batch *view = &work->operand->view;
  spg_entries entries;
  spg_ordered_entries sorted;
  spg_array sources, picks;
  SPG_TRY(list_entries(work, 1, &entries));
  SPG_TRY(spg_sort_entries(&work->scratch, &entries, &sorted));
  if (spg_array_present(sorted.values.starts))
    return SPARGEL_OK;
  spargel_type type = spg_index_type_for(spg_all_values(work->A).count);
  view->width = spg_staged_stride(work->plan->input_type, view->cols);
  view->entries = view->rows * view->width;
  SPG_TRY(spg_tabulate(&work->scratch, ex_through(sorted.values.positions, ex_index()), type,
                       sorted.count, &sources));
  SPG_TRY(spg_tabulate(&work->plan->base.arena, ex_const(-1), type, view->entries, &picks));
  SPG_TRY(spg_scatter(work->scratch.context, sources,
                      ex_add(ex_times(sorted.row, view->width), sorted.column), sorted.count,
                      picks));
  stage_values(work, work->A->batch, view->entries, picks);
  work->operand->kernel = SPG_DENSE_MATRIX;
  work->plan->parts[SPG_FOR_DENSE] =
      (spg_array){.type = SPARGEL_F32, .count = work->plan->traits.dense_workspace_bytes / 4};
  return SPARGEL_OK;
}

static bool may_copy_whole(const job *work) {
  const spg_product_plan *plan = work->plan;
  spargel_type type = plan->input_type;
  return plan->traits.tensor_cores && plan->lasting && !spg_has_patterns(work->A) &&
         plan->arithmetic == SPARGEL_F32 && type != SPARGEL_I8 &&
         (plan->output_type == type || plan->output_type == SPARGEL_F32) &&
         spg_max(work->operand->view.rows, work->operand->columns) < INT32_MAX / 2;
}

static spargel_status try_dense_tiles(job *work, bool may_tile) {
  spargel_context *context = work->scratch.context;
  spg_tiling tiling;
  if (!may_tile && !may_copy_whole(work))
    return SPARGEL_OK;
  SPG_TRY(spg_choose_tiling(&work->scratch, work->plan, work->operand, may_tile, &tiling));
  spg_arena_free(&work->scratch);
  if (tiling.is_better_whole && may_copy_whole(work) && context->backend->spmm->open_dense(context))
    return copy_whole(work);
  return tiling.side ? copy_blocks(work, tiling.side) : SPARGEL_OK;
}

static spargel_status try_dense_forms(job *work) {
  const spargel_matrix *A = work->A;
  spg_sparse_operand *operand = work->operand;
  spargel_algorithm asked = operand->algorithm;
  bool by_rows = asked != SPARGEL_ALGORITHM_AUTO && asked <= SPARGEL_ALGORITHM_BALANCED;
  int64_t terms = A->sorted ? operand->view.cols : A->entries / (spg_has_blocks(A) ? A->block : 1);
  if (by_rows || A->entries == 0 || operand->view.cols == 0 || operand->view.cols > INT32_MAX / 2)
    return SPARGEL_OK;
  bool may_tile = spg_suits_tensor_cores(work->plan, operand->flags, terms);
  if (may_tile && spg_has_blocks(A) && A->block % SPG_TENSOR_BLOCK == 0) {
    if (operand->transposed || A->column_major_blocks)
      return copy_blocks(work, (int)A->block);
    operand->kernel = SPG_TENSOR_BLOCKS;
    return view_in_place(work);
  }
  return asked == SPARGEL_ALGORITHM_PACKED && operand->flags & SPARGEL_ALLOW_DENSE_TILES
             ? try_dense_tiles(work, may_tile)
             : SPARGEL_OK;
}

static spargel_status refuse_crowding(job *work, const spg_ordered_entries *sorted) {
  int64_t row, column, rows = work->operand->view.rows;
  SPG_TRY(spg_find_crowded_group(&work->scratch, sorted, &row, &column));
  char item[64] = "";
  if (spg_has_patterns(work->A))
    snprintf(item, sizeof item, " of item %" PRId64, row / rows);
  /* Dense times sparse runs as its transpose. */
  bool across = work->operand->flags & SPARGEL_DENSE_TIMES_SPARSE;
  SPG_REQUIRE(row < 0,
              "op(A) is not 2:4 sparse: %s %" PRId64 "%s has more than two entries in %s %" PRId64
              " to %" PRId64,
              across ? "column" : "row", row % rows, item, across ? "rows" : "columns", column,
              column + 3);
  return SPARGEL_OK;
}

/* An item's tiles have room for every group, those past its edges too. They are not worth their
 * memory if most would stay empty, unless they are few. */
static bool fills_tiles(const job *work, int64_t entries, double tiles) {
  enum { LEAST_SHARE = 8, FEW_TILES = 64 };
  double each = (double)entries / (double)pattern_count(work->A);
  return entries > 0 && (each * LEAST_SHARE >= tiles * SPG_TWO_OF_FOUR_VALUES ||
                         tiles * (double)work->A->batch <= FEW_TILES);
}

/* Every device checks the pattern, so that a program that works on one works on all. */
static spargel_status try_two_of_four(job *work) {
  spg_sparse_operand *operand = work->operand;
  spg_entries entries;
  spg_ordered_entries sorted;
  SPG_TRY(list_entries(work, 1, &entries));
  SPG_TRY(spg_sort_entries(&work->scratch, &entries, &sorted));
  SPG_TRY(refuse_crowding(work, &sorted));
  int64_t rows = operand->view.rows, cols = operand->view.cols;
  int64_t down = spg_divide_up(rows, SPG_TWO_OF_FOUR_ROWS),
          across = spg_divide_up(cols, SPG_TWO_OF_FOUR_COLUMNS);
  if (!work->plan->traits.tensor_cores || spargel_type_size(work->plan->input_type) != 2 ||
      spg_array_present(sorted.values.starts) || spg_max(cols, operand->columns) > INT32_MAX / 2 ||
      !fills_tiles(work, sorted.count, (double)down * (double)across))
    return SPARGEL_OK;
  operand->kernel = SPG_TWO_OF_FOUR_TILES;
  SPG_TRY(is_stored_by_rows(work) && work->A->sorted ? view_in_place(work)
                                                     : copy_rows(work, &entries, &sorted));
  int64_t words = down * across * SPG_TWO_OF_FOUR_WORDS;
  operand->compressed = (spg_two_of_four){rows, cols, work->A->batch > 1 ? words : 0};
  return spg_arena_alloc(&work->plan->base.arena, work->plan->input_type, work->A->batch * words,
                         &operand->compressed.tiles);
}

/* The values come through the positions that the view already had, if any. */
static spargel_status try_slices(job *work) {
  spg_sparse_operand *operand = work->operand;
  spg_sparse_batch *view = &operand->view, rows = *view;
  spg_arena *arena = &work->plan->base.arena;
  spg_array picks = {0}, before = operand->values.picks;
  SPG_TRY(spg_choose_slices(&work->scratch, work->plan, operand, &view->slices));
  if (view->slices.rows > 0)
    SPG_TRY(spg_slice_rows(arena, &work->scratch, view, &picks));
  if (!spg_array_present(picks))
    return SPARGEL_OK;
  spg_expr entry = ex_at(picks);
  spg_array kept;
  SPG_TRY(spg_tabulate(arena, ex_where(ex_below(entry, 0), entry, ex_through(before, entry)),
                       spg_index_type_for(spg_all_values(work->A).count), picks.count, &kept));
  spg_arena_drop(arena, before);
  spg_arena_drop(arena, rows.offsets);
  spg_arena_drop(arena, rows.columns);
  stage_values(work, work->A->batch, kept.count, kept);
  operand->kernel = view->slices.wave ? SPG_SWEEPS : SPG_BUNDLES;
  return SPARGEL_OK;
}

static spargel_status choose_form(job *work) {
  spg_product_plan *plan = work->plan;
  spg_sparse_operand *operand = work->operand;
  SPG_TRY(operand->algorithm == SPARGEL_ALGORITHM_TWO_OF_FOUR ? try_two_of_four(work)
                                                              : try_dense_forms(work));
  spg_arena_free(&work->scratch);
  if (operand->kernel != SPG_WHOLE_ROWS)
    return SPARGEL_OK;
  SPG_TRY(view_rows(work));
  spg_arena_free(&work->scratch);
  SPG_TRY(spg_choose_row_kernel(plan, operand, &operand->kernel));
  if (operand->kernel == SPG_WHOLE_ROWS && operand->algorithm == SPARGEL_ALGORITHM_PACKED)
    return try_slices(work);
  if (operand->kernel == SPG_EQUAL_PARTS) {
    operand->view.parts = spg_choose_parts(plan, operand);
    plan->parts[SPG_FOR_FIRST_ROWS] = operand->view.parts.first_rows;
  }
  if (operand->kernel != SPG_CUT_ROWS)
    return SPARGEL_OK;
  return spg_cut_rows(&plan->base.arena, &operand->view, plan->arithmetic,
                      spg_choose_cutting(plan, operand), &operand->balance);
}

/* Values that must be restaged go into the plan if it may have a copy, or else the workspace. */
static spargel_status place_values(spg_product_plan *plan, spg_sparse_operand *operand) {
  spg_restaging *copy = &operand->values;
  spg_array staged = spg_array_span((spg_array){.count = copy->cols, .type = plan->input_type},
                                    copy->items, copy->to.item_stride);
  copy->conjugate = operand->conjugate;
  operand->keeps_values =
      operand->kernel == SPG_TWO_OF_FOUR_TILES || (copy->items > 0 && spg_may_copy(operand));
  if (!operand->keeps_values) {
    plan->parts[SPG_FOR_VALUES] = staged;
    return SPARGEL_OK;
  }
  operand->view.values = spg_all_values(plan->matrix);
  if (copy->items > 0)
    SPG_TRY(spg_arena_alloc(&plan->base.arena, staged.type, staged.count, &operand->view.values));
  return spg_update_sparse_operand(plan, operand);
}

static void describe(const job *work) {
  static const struct {
    spargel_algorithm algorithm;
    const char *name, *words;
  } kernels[] = {
      [SPG_WHOLE_ROWS] = {SPARGEL_ALGORITHM_LANE_GROUP, "rows", "whole rows"},
      [SPG_CUT_ROWS] = {SPARGEL_ALGORITHM_BALANCED, "pieces", "rows cut into pieces"},
      [SPG_EQUAL_PARTS] = {SPARGEL_ALGORITHM_BALANCED, "parts", "equal parts"},
      [SPG_HALVES] = {SPARGEL_ALGORITHM_LANE_GROUP, "halves", "whole rows, for each half of B"},
      [SPG_DENSE_COLUMNS] = {SPARGEL_ALGORITHM_THREAD_PER_ROW, "columns",
                             "whole rows of operands by columns"},
      [SPG_BUNDLES] = {SPARGEL_ALGORITHM_PACKED, "bundles", "bundles of rows that share columns"},
      [SPG_SWEEPS] = {SPARGEL_ALGORITHM_PACKED, "sweeps", "rows that sweep B together"},
      [SPG_SHARED_TILES] = {SPARGEL_ALGORITHM_TILED, "shared_tiles",
                            "rows that share B in shared memory"},
      [SPG_TENSOR_BLOCKS] = {SPARGEL_ALGORITHM_TILED, "tensor_blocks", "tensor cores"},
      [SPG_TWO_OF_FOUR_TILES] = {SPARGEL_ALGORITHM_TWO_OF_FOUR, "two_of_four",
                                 "sparse tensor cores"},
      [SPG_DENSE_MATRIX] = {SPARGEL_ALGORITHM_PACKED, "dense", "one dense matrix, by cuBLAS"}};
  spg_sparse_operand *operand = work->operand;
  spargel_plan *base = &work->plan->base;
  base->kernel = operand->kernel_name =
      operand->balance.pieces[0].by_column ? "pieces_by_column" : kernels[operand->kernel].name;
  char blocks[64] = "";
  if (operand->kernel == SPG_TENSOR_BLOCKS)
    snprintf(blocks, sizeof blocks, " on blocks of %d", operand->view.block);
  snprintf(base->description, sizeof base->description, "%s, %s%s%s",
           operand->keeps_values ? "packed" : "in place", kernels[operand->kernel].words, blocks,
           work->has_copy && !operand->keeps_values ? ", through a pattern sorted by row" : "");
  base->algorithm = operand->keeps_values && operand->kernel != SPG_TWO_OF_FOUR_TILES
                        ? SPARGEL_ALGORITHM_PACKED
                        : kernels[operand->kernel].algorithm;
}

spargel_status spg_plan_sparse_operand(spg_product_plan *plan, spg_sparse_operand *operand) {
  const spargel_matrix *A = plan->matrix;
  job work = {
      .scratch.context = plan->base.arena.context, .plan = plan, .operand = operand, .A = A};
  operand->view.rows = operand->transposed ? A->cols : A->rows;
  operand->view.cols = operand->transposed ? A->rows : A->cols;
  spargel_status status = choose_form(&work);
  spg_arena_free(&work.scratch);
  SPG_TRY(status);
  SPG_TRY(place_values(plan, operand));
  describe(&work);
  return SPARGEL_OK;
}
