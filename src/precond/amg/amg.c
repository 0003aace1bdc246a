/* The multigrid operator. It keeps the hierarchy and the cycle in step with A's values, and takes
 * vectors into the cycle's type and layout and out again. */
#include "precond/amg/amg.h"

#include "backend/maps.h"
#include "backend/traits.h"
#include "multiply/product_plan.h"
#include "multiply/spmv.h"
#include "precond/amg/cycle.h"

/* Kernels for blocks work on whole vectors of about this many columns. */
enum { COLUMN_GROUP = 4 };

typedef struct {
  spg_operator base;
  spg_amg_options options;
  int64_t first_width;
  spargel_matrix *widened; /* A in the vectors' type, if it has another */
  spg_amg_hierarchy hierarchy;
  spg_amg_cycle cycle;
  spg_amg_workspace vector, block;
  spg_amg_workspace identity; /* if present, it computes the small levels' dense matrix */
  bool is_built, is_laid_out, is_packed;
} multigrid;

/* ---- The small levels ---- */

/* On a GPU, a small level's products cost no more than their launches. Returns the first level
 * from which one dense product is quicker than the rest of the cycle, or 0 if there is none. */
static int first_small_level(const multigrid *M) {
  int64_t most =
      spg_min(2 * M->base.arena.context->traits->level_entries, M->hierarchy.levels[0].A->entries);
  for (int level = 1; level < M->cycle.count - 1; level++) {
    int64_t rows = M->cycle.stages[level].rows;
    if (rows * rows <= most)
      return level;
  }
  return 0;
}

/* The dense matrix is what the cycle makes of the identity, so its values are that block's x. */
static spargel_status merge_small_levels(multigrid *M, int level) {
  int64_t rows = M->cycle.stages[level].rows;
  spargel_matrix **made = &M->cycle.stages[level].matrices[SPG_AMG_SOLVE];
  SPG_TRY(spg_amg_open_workspace(&M->cycle, level, rows, &M->identity));
  SPG_TRY(spg_matrix_alias(M->base.arena.context, M->hierarchy.levels[level].A, made));
  spargel_matrix *dense = *made;
  dense->entries = rows * rows;
  dense->longest_row = rows;
  dense->values = M->identity.levels[level].x;
  SPG_TRY(spg_tabulate(&dense->arena, ex_times(ex_index(), rows), SPARGEL_I32, rows + 1,
                       &dense->offsets));
  return spg_tabulate(&dense->arena, ex_mod(ex_index(), rows), SPARGEL_I32, dense->entries,
                      &dense->column_indices);
}

static spargel_status fill_small_levels(const multigrid *M) {
  const spg_amg_workspace *work = &M->identity;
  const spg_amg_vectors *v = &work->levels[work->first];
  SPG_TRY(spg_amg_update_workspace(work));
  SPG_TRY(
      spg_fill_with(work->arena.context, ex_not(ex_mod(ex_index(), work->width + 1)), v->x, v->b));
  return spg_amg_run_cycle(&M->cycle, work);
}

/* ---- The set-up ---- */

static spargel_status analyse(spg_operator *op, const spg_precond_setup *setup) {
  multigrid *M = (multigrid *)op;
  const spargel_matrix *A = setup->A;
  M->options = (spg_amg_options){setup->options->block_size, setup->options->near_null};
  M->first_width = setup->width;
  M->cycle.arena.context = op->arena.context;
  if (A->values.type == op->type)
    return SPARGEL_OK;
  SPG_TRY(spg_matrix_alias(op->arena.context, A, &M->widened));
  return spg_arena_alloc(&M->widened->arena, op->type, A->values.count, &M->widened->values);
}

static void close_workspaces(multigrid *M) {
  spg_amg_close_workspace(&M->vector);
  spg_amg_close_workspace(&M->block);
  spg_amg_close_workspace(&M->identity);
  M->base.width = 1;
}

static void finish(spg_operator *op) {
  multigrid *M = (multigrid *)op;
  close_workspaces(M);
  spg_amg_close_cycle(&M->cycle);
  spg_amg_free(&M->hierarchy);
  spargel_matrix_destroy(M->widened);
}

static spargel_status widen(spg_operator *op, int64_t width) {
  multigrid *M = (multigrid *)op;
  spargel_status status =
      spg_amg_open_workspace(&M->cycle, 0, spg_round_up(width, COLUMN_GROUP), &M->block);
  if (status != SPARGEL_OK)
    spg_amg_close_workspace(&M->block);
  op->width = spg_max(M->block.width, 1);
  return status;
}

/* Makes everything that depends on the cycle's type or on its smoothers. */
static spargel_status lay_out(multigrid *M, spargel_type type, bool is_symmetric) {
  M->base.revision++;
  M->is_laid_out = M->is_packed = false;
  close_workspaces(M);
  SPG_TRY(spg_amg_make_stages(&M->cycle, &M->hierarchy, type, is_symmetric));
  int small = first_small_level(M);
  if (small > 0)
    SPG_TRY(merge_small_levels(M, small));
  SPG_TRY(spg_amg_open_workspace(&M->cycle, 0, 1, &M->vector));
  if (M->first_width > 1)
    SPG_TRY(widen(&M->base, M->first_width));
  M->is_laid_out = true;
  return SPARGEL_OK;
}

/* The coarsening depends on values, so the first update builds it. */
static spargel_status update_hierarchy(multigrid *M, const spargel_matrix *A) {
  spargel_context *context = M->base.arena.context;
  if (M->widened) {
    SPG_TRY(spg_cast(context, A->values, M->widened->values));
    A = M->widened;
  }
  if (M->is_built)
    return spg_amg_update(&M->hierarchy, A);
  SPG_TRY(spg_amg_build(context, A, &M->options, &M->hierarchy));
  M->is_built = true;
  return spg_amg_open_cycle(&M->cycle, &M->hierarchy);
}

static spargel_status update(spg_operator *op, const spg_new_values *values) {
  multigrid *M = (multigrid *)op;
  spargel_type type;
  SPG_TRY(update_hierarchy(M, values->A));
  SPG_TRY(spg_amg_choose_type(&M->cycle, &M->hierarchy, &type));
  if (!M->is_laid_out || type != M->cycle.type || values->hermitian != M->cycle.is_symmetric)
    SPG_TRY(lay_out(M, type, values->hermitian));
  SPG_TRY(spg_amg_fill_stages(&M->cycle, &M->hierarchy, &M->vector));
  if (M->identity.width > 0)
    SPG_TRY(fill_small_levels(M));
  SPG_TRY(spg_amg_update_workspace(&M->vector));
  return spg_amg_update_workspace(&M->block);
}

static bool packing_pays(const spg_operator *op, int64_t applications) {
  const multigrid *M = (const multigrid *)op;
  spargel_spmv_options options = {.x_type = M->cycle.type, .expected_products = 2 * applications};
  return !M->is_packed && spg_packing_pays(op->arena.context, M->hierarchy.levels[0].A, &options);
}

static spargel_status pack(spg_operator *op, int64_t applications) {
  multigrid *M = (multigrid *)op;
  M->is_packed = true;
  return spg_amg_pack_workspace(&M->cycle, applications, &M->vector);
}

/* ---- Applying it ---- */

/* to = W * from */
static spargel_status weigh(const multigrid *M, spg_array from, spg_array to) {
  spargel_context *context = M->base.arena.context;
  spg_value_function product = {SPARGEL_FUNCTION_MULTIPLY, {from}, {M->cycle.weights}};
  if (from.type != to.type)
    return spg_map_values(context, &product, to);
  spg_pass pass = spg_begin_pass(M->cycle.scalars);
  spg_times(&pass, to, M->cycle.weights, from);
  return spg_run_pass(context, &pass);
}

static spargel_status give(const multigrid *M, spg_array from, spg_array to) {
  spargel_context *context = M->base.arena.context;
  return from.type == to.type
             ? spg_copy(context, from, to)
             : spg_map_values(context, &(spg_value_function){SPARGEL_FUNCTION_COPY, {from}}, to);
}

static spargel_status apply_to_vector(const multigrid *M, spg_array in, spg_array out) {
  const spg_amg_vectors *v = &M->vector.levels[0];
  SPG_TRY(weigh(M, in, v->b));
  SPG_TRY(spg_amg_run_cycle(&M->cycle, &M->vector));
  return give(M, v->x, out);
}

/* The columns are transposed on the way in and out, through whichever of b and x is free. */
static spargel_status apply_to_block(const multigrid *M, const spg_application *job) {
  spargel_context *context = M->base.arena.context;
  const spg_amg_vectors *v = &M->block.levels[0];
  int64_t rows = M->base.rows, columns = job->in.columns, width = M->block.width;
  spg_restaging in = {{v->x, 1, rows}, {v->b, width, 1}, 1, rows, columns};
  spg_restaging out = {{v->x, width, 1}, {v->b, 1, rows}, 1, rows, columns};
  for (int64_t j = 0; j < columns; j++)
    SPG_TRY(weigh(M, spg_column_of(job->in, j), spg_array_slice(v->x, j * rows, rows)));
  if (columns < width)
    SPG_TRY(spg_zero(context, v->b));
  SPG_TRY(spg_restage(context, &in));
  SPG_TRY(spg_amg_run_cycle(&M->cycle, &M->block));
  SPG_TRY(spg_restage(context, &out));
  for (int64_t j = 0; j < columns; j++)
    SPG_TRY(give(M, spg_array_slice(v->b, j * rows, rows), spg_column_of(job->out, j)));
  return SPARGEL_OK;
}

static spargel_status apply(const spg_operator *op, const spg_application *job) {
  const multigrid *M = (const multigrid *)op;
  if (op->rows == 0)
    return SPARGEL_OK;
  return job->in.columns > 1
             ? apply_to_block(M, job)
             : apply_to_vector(M, spg_column_of(job->in, 0), spg_column_of(job->out, 0));
}

/* ---- Describing it ---- */

static int64_t bytes_of(const multigrid *M) {
  return spg_amg_bytes(&M->hierarchy) + spg_amg_cycle_bytes(&M->cycle) +
         spg_amg_workspace_bytes(&M->vector) + spg_amg_workspace_bytes(&M->block) +
         spg_amg_workspace_bytes(&M->identity) +
         (M->widened ? spg_arena_bytes(&M->widened->arena) : 0);
}

spargel_status spg_describe_multigrid(const spg_operator *op, int64_t level,
                                      spargel_multigrid_info *info) {
  const multigrid *M = (const multigrid *)op;
  const spg_amg_hierarchy *hierarchy = &M->hierarchy;
  SPG_REQUIRE(level >= 0 && level < hierarchy->count,
              "level is %" PRId64 ", but must be from 0 to %d", level, hierarchy->count - 1);
  const spargel_matrix *finest = hierarchy->levels[0].A;
  const spg_amg_level *own = &hierarchy->levels[level];
  int64_t rows = 0, entries = 0;
  for (int i = 0; i < hierarchy->count; i++) {
    rows += hierarchy->levels[i].A->rows;
    entries += hierarchy->levels[i].A->entries;
  }
  *info = (spargel_multigrid_info){
      .size = sizeof *info,
      .levels = hierarchy->count,
      .block_size = hierarchy->block_size,
      .near_null_vectors = hierarchy->near_null_vectors,
      .bytes = bytes_of(M),
      .operator_complexity = entries > 0 ? (double)entries / (double)finest->entries : 1,
      .grid_complexity = rows > 0 ? (double)rows / (double)finest->rows : 1,
      .rows = own->A->rows,
      .entries = own->A->entries,
      .transfer_entries = own->P ? own->P->entries : 0,
      .type = M->cycle.type,
      .sweeps = M->cycle.stages[level].sweeps};
  return SPARGEL_OK;
}

static const spg_operator_kind kind = {.size = sizeof(multigrid),
                                       .apply = apply,
                                       .update = update,
                                       .finish = finish,
                                       .packing_pays = packing_pays,
                                       .pack = pack,
                                       .widen = widen};

const spg_precond spg_amg = {.name = "amg",
                             .title = "multigrid",
                             .traits = {.hermitian = true,
                                        .recordable = true,
                                        .prefers_blocks = true,
                                        .few_iterations = true},
                             .needs_matrix = true,
                             .needs_real = true,
                             .coarsens = true,
                             .kind = &kind,
                             .analyse = analyse};
