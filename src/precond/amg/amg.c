/* The multigrid operator. It keeps the hierarchy and the cycle in step with A's values. */
#include "precond/amg/amg.h"

#include "backend/traits.h"
#include "multiply/spmv.h"
#include "precond/amg/cycle.h"
#include "precond/amg/setup.h"

/* Kernels for blocks work on whole vectors of about this many columns. */
enum { COLUMN_GROUP = 4 };

typedef struct {
  spg_operator base;
  spg_amg_options options;
  int64_t first_width;
  spg_amg_real_form form;
  spg_amg_hierarchy hierarchy;
  spg_amg_cycle cycle;
  spg_amg_workspace vector, block;
  spg_amg_workspace identity; /* if present, it computes the small levels' dense matrix */
  bool in_full_precision;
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

/* Unless an update will follow, only the result is kept. */
static spargel_status fill_small_levels(multigrid *M) {
  spg_amg_workspace *work = &M->identity;
  const spg_amg_vectors *v = &work->levels[work->first];
  SPG_TRY(spg_amg_update_workspace(work));
  SPG_TRY(
      spg_fill_with(work->arena.context, ex_not(ex_mod(ex_index(), work->width + 1)), v->x, v->b));
  SPG_TRY(spg_amg_run_cycle(&M->cycle, work));
  if (M->options.once)
    spg_arena_keep(&work->arena, &v->x, 1);
  return SPARGEL_OK;
}

/* ---- The set-up ---- */

static spargel_status analyse(spg_operator *op, const spg_precond_setup *setup) {
  multigrid *M = (multigrid *)op;
  M->options = (spg_amg_options){setup->options->block_size, setup->options->near_null,
                                 spg_is_complex(setup->A->values.type), setup->once};
  M->first_width = setup->width;
  M->in_full_precision = setup->options->flags & SPARGEL_FULL_PRECISION;
  return spg_amg_open_real_form(op->arena.context, setup->A, op->type, &M->form);
}

static void close_workspaces(multigrid *M) {
  spg_amg_close_workspace(&M->vector);
  spg_amg_close_workspace(&M->block);
  spg_amg_close_workspace(&M->identity);
  M->base.width = 1;
}

static void forget_levels(multigrid *M) {
  M->is_built = M->is_laid_out = false;
  close_workspaces(M);
  spg_amg_close_cycle(&M->cycle);
  spg_amg_free(&M->hierarchy);
}

static void finish(spg_operator *op) {
  multigrid *M = (multigrid *)op;
  forget_levels(M);
  spg_amg_close_real_form(&M->form);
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

static spargel_status open_workspaces(multigrid *M) {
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
  SPG_TRY(spg_amg_fill_real_form(&M->form, &A));
  if (M->is_built && !M->options.once)
    return spg_amg_update(&M->hierarchy, A);
  forget_levels(M);
  SPG_TRY(spg_amg_build(M->base.arena.context, A, &M->options, &M->hierarchy));
  M->is_built = true;
  return SPARGEL_OK;
}

/* The stages and workspaces depend on the cycle's type and on its smoothers. */
static spargel_status update_stages(multigrid *M, bool is_symmetric) {
  spargel_type own = M->hierarchy.levels[0].A->values.type;
  bool narrows = !M->in_full_precision && M->hierarchy.count > 1 && M->hierarchy.fits_single;
  spargel_type type = narrows ? SPARGEL_F32 : own;
  if (!M->is_laid_out || type != M->cycle.type || is_symmetric != M->cycle.is_symmetric) {
    M->base.revision++;
    M->is_laid_out = M->is_packed = false;
    close_workspaces(M);
    SPG_TRY(spg_amg_make_stages(&M->cycle, &M->hierarchy, type, is_symmetric));
  }
  SPG_TRY(spg_amg_fill_stages(&M->cycle, &M->hierarchy));
  if (M->options.once)
    spg_amg_shed(&M->hierarchy, type == own);
  return SPARGEL_OK;
}

static spargel_status update(spg_operator *op, const spg_new_values *values) {
  multigrid *M = (multigrid *)op;
  SPG_TRY(update_hierarchy(M, values->A));
  SPG_TRY(update_stages(M, values->hermitian));
  if (!M->is_laid_out)
    SPG_TRY(open_workspaces(M));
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

/* Views a complex block as a real one, from its real or its imaginary parts on. */
static spg_multivector parts_of(spg_multivector block, int part) {
  if (spg_is_complex(block.values.type))
    block.stride *= 2;
  block.values = spg_array_from(spg_amg_as_real(block.values), part);
  return block;
}

/* The two parts of a complex vector go through a real matrix's cycle in turn. */
static spargel_status apply_with(const multigrid *M, const spg_amg_workspace *work,
                                 spg_multivector in, spg_multivector out) {
  int parts = spg_is_complex(M->base.type) && !M->options.is_complex ? 2 : 1;
  for (int part = 0; part < parts; part++)
    SPG_TRY(spg_amg_apply_cycle(&M->cycle, work, parts_of(in, part), parts_of(out, part), parts));
  return SPARGEL_OK;
}

/* The steps into and out of the cycle count in 32 bits, so a larger block goes column by column. */
static bool takes_together(const multigrid *M, const spg_application *job) {
  int64_t span = spg_max(parts_of(job->in, 0).values.count, parts_of(job->out, 0).values.count);
  return job->in.columns > 1 && spg_max(span, M->block.levels[0].b.count) <= INT32_MAX;
}

static spargel_status apply(const spg_operator *op, const spg_application *job) {
  const multigrid *M = (const multigrid *)op;
  if (op->rows == 0)
    return SPARGEL_OK;
  if (takes_together(M, job))
    return apply_with(M, &M->block, job->in, job->out);
  for (int64_t j = 0; j < job->in.columns; j++)
    SPG_TRY(apply_with(M, &M->vector, spg_column_range(job->in, j, 1),
                       spg_column_range(job->out, j, 1)));
  return SPARGEL_OK;
}

/* ---- Describing it ---- */

static int64_t bytes_of(const multigrid *M) {
  return spg_amg_bytes(&M->hierarchy) + spg_amg_cycle_bytes(&M->cycle) +
         spg_amg_workspace_bytes(&M->vector) + spg_amg_workspace_bytes(&M->block) +
         spg_amg_workspace_bytes(&M->identity) + spg_amg_real_form_bytes(&M->form);
}

spargel_status spg_describe_multigrid(const spg_operator *op, int64_t level,
                                      spargel_multigrid_info *info) {
  const multigrid *M = (const multigrid *)op;
  const spg_amg_hierarchy *hierarchy = &M->hierarchy;
  SPG_REQUIRE(level >= 0 && level < hierarchy->count,
              "level is %" PRId64 ", but must be from 0 to %d", level, hierarchy->count - 1);
  const spargel_matrix *finest = hierarchy->levels[0].A;
  const spg_amg_level *own = &hierarchy->levels[level];
  int64_t rows = 0, entries = 0, parts = M->options.is_complex ? 2 : 1;
  for (int i = 0; i < hierarchy->count; i++) {
    rows += hierarchy->levels[i].A->rows;
    entries += hierarchy->levels[i].A->entries;
  }
  *info = (spargel_multigrid_info){
      .size = sizeof *info,
      .levels = hierarchy->count,
      .block_size = hierarchy->block_size / parts,
      .near_null_vectors = hierarchy->near_null_vectors / parts,
      .bytes = bytes_of(M),
      .operator_complexity = entries > 0 ? (double)entries / (double)finest->entries : 1,
      .grid_complexity = rows > 0 ? (double)rows / (double)finest->rows : 1,
      .rows = own->A->rows / parts,
      .entries = own->A->entries / parts / parts,
      .transfer_entries = own->P ? own->P->entries / parts / parts : 0,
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
                             .coarsens = true,
                             .kind = &kind,
                             .analyse = analyse};
