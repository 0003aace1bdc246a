/* The driver's memory and operators. */
#include "krylov/driver.h"

#include <stdlib.h>

enum { MANY_PRODUCTS = 1000000 };

static spargel_status allocate_vectors(spg_driver *driver) {
  spg_linear_system *system = driver->system;
  spg_arena *arena = &driver->arena, *outer = &system->precisions.outer;
  spg_krylov *k = &driver->krylov;
  spargel_type inner = system->precisions.inner_type;
  bool on_host = spg_refines_on_host(&system->precisions);
  SPG_TRY(spg_arena_alloc(outer, system->type, system->cols, &driver->x));
  if (on_host || inner != system->type)
    SPG_TRY(spg_arena_alloc(outer, system->type, system->cols, &driver->correction));
  if (on_host)
    SPG_TRY(spg_arena_alloc(outer, system->type, system->rows, &driver->b));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_CF64, SPG_SCALAR_COUNT, &k->scalars));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_CF64, SPG_NOTE_SCALARS * SPG_LONGEST_RUN, &driver->log));
  SPG_TRY(spg_arena_alloc(arena, inner, system->cols, &k->x));
  return spg_arena_alloc(arena, inner, system->residual.r.scaled.count, &k->r);
}

static spargel_status replace_operator(spg_driver *driver) {
  spg_operator *fresh;
  spg_drop_recording(driver);
  spg_close_block(driver);
  SPG_TRY(spg_make_inner_operator(driver->system, &fresh));
  spg_operator_destroy(driver->A);
  driver->krylov.A = driver->A = fresh;
  driver->planned_A = driver->system->precisions.inner_A;
  driver->runs.may_pack = true;
  return SPARGEL_OK;
}

/* The inner matrix becomes a copy when A's values first need a scale. */
spargel_status spg_update_driver(spg_driver *driver) {
  const spg_precisions *precisions = &driver->system->precisions;
  SPG_TRY(spg_load_weights(driver));
  SPG_TRY(driver->A && driver->planned_A == precisions->inner_A
              ? spg_operator_update(driver->A, NULL)
              : replace_operator(driver));
  SPG_TRY(spg_update_block(driver));
  return spg_operator_set_scale(driver->A, precisions->scale);
}

spargel_status spg_open_driver(spg_driver *driver) {
  driver->krylov.context = driver->arena.context = driver->system->arena.context;
  driver->precond = SPARGEL_PRECOND_NONE;
  SPG_TRY(allocate_vectors(driver));
  return driver->system->finite ? spg_update_driver(driver) : SPARGEL_OK;
}

void spg_close_driver(spg_driver *driver) {
  spg_drop_recording(driver);
  spg_close_block(driver);
  spg_operator_destroy(driver->A);
  spg_operator_destroy(driver->scaling.stand_in);
  free(driver->krylov.state);
  spg_close_search(&driver->search);
  spg_arena_free(&driver->arena);
}

spargel_status spg_set_preconditioner(spg_driver *driver, spg_operator *M,
                                      spargel_precond precond) {
  if (M && M->revision != driver->revision_of_M) {
    spg_drop_recording(driver);
    spg_close_block(driver);
    driver->revision_of_M = M->revision;
  }
  driver->krylov.M = driver->M = M;
  driver->precond = precond;
  return M && M->traits.external ? spg_scale_preconditioner(driver, M) : SPARGEL_OK;
}

void spg_swap_preconditioner(spg_driver *driver, spg_operator *M, spargel_precond precond) {
  spg_drop_recording(driver);
  driver->revision_of_M = M ? M->revision : 0;
  driver->krylov.M = driver->M = M;
  driver->precond = precond;
}

/* A product's kernel leaves one share of a fused dot for each of its blocks. These suffice for any
 * product whose blocks have several rows each. */
static spargel_status allocate_shares(spg_driver *driver) {
  spg_krylov *k = &driver->krylov;
  spargel_type type =
      spg_device_lacks_double(&driver->system->precisions) ? k->x.type : spg_double_type(k->x.type);
  int64_t count = (k->A->rows / 1024 + 16) * 128;
  SPG_TRY(spg_arena_alloc(&driver->arena, type, 2 * count, &k->shares));
  SPG_TRY(spg_arena_alloc(&driver->arena, type, count, &k->ones));
  return spg_fill_with(k->context, ex_const(1), k->shares, k->ones);
}

spargel_status spg_prepare_method(spg_driver *driver, const spg_method *method) {
  spg_krylov *k = &driver->krylov;
  int count = k->M ? method->preconditioned_work_vectors : method->work_vectors;
  for (int i = 0; i < count; i++)
    if (!spg_array_present(k->work[i])) {
      SPG_TRY(spg_arena_alloc(&driver->arena, k->x.type, k->x.count, &k->work[i]));
      /* After a stop, passes write nothing, but the run's products and callbacks still read. */
      SPG_TRY(spg_zero(k->context, k->work[i]));
    }
  if (!method->monotone)
    SPG_TRY(spg_provide(&driver->arena, k->x.type, k->x.count, &driver->checkpoint));
  if (method->prepare)
    SPG_TRY(method->prepare(k, &driver->arena, &driver->options));
  SPG_TRY(spg_try_residence(driver, method));
  bool may_fuse_dots = method->has_fused_dots && k->A->traits.fuses_dots && !driver->runs.resident;
  return may_fuse_dots && !spg_array_present(k->shares) ? allocate_shares(driver) : SPARGEL_OK;
}

/* The first method comes last, so that runs.resident describes it. */
static spargel_status prepare_methods(spg_driver *driver, const spg_method *const *others,
                                      spg_cycle_scaling scaling) {
  spargel_status status = SPARGEL_OK;
  spg_use_scaling(driver, scaling);
  for (int i = 0; others[i] && status == SPARGEL_OK; i++)
    status = spg_prepare_method(driver, others[i]);
  if (status == SPARGEL_OK)
    status = spg_prepare_method(driver, driver->first_method);
  spg_use_scaling(driver, SPG_UNSCALED);
  return status;
}

spargel_status spg_prepare_columns(spg_driver *driver) {
  const spg_linear_system *system = driver->system;
  spg_arena *arena = &driver->arena;
  int64_t longer = spg_max(system->rows, system->cols);
  bool wide = spg_has_feature(arena->context, SPARGEL_FEATURE_WIDE_INDICES);
  SPG_TRY(spg_provide(arena, system->type, longer, &driver->staged));
  return spg_provide(arena, wide ? SPARGEL_I64 : SPARGEL_I32, longer, &driver->strided);
}

spargel_status spg_prepare_solves(spg_driver *driver, const spg_method *const *others) {
  const spg_linear_system *system = driver->system;
  SPG_TRY(spg_prepare_columns(driver));
  /* Scaled cycles need more memory: the vectors of a preconditioned method, and the shares of dots,
   * since weighted rows cannot be resident. */
  if (system->residual.row_sizes.uneven && !system->least_squares) {
    SPG_TRY(prepare_methods(driver, others, SPG_SCALED_DIAGONALLY));
    SPG_TRY(prepare_methods(driver, others, SPG_SCALED_ROWS));
  }
  SPG_TRY(prepare_methods(driver, others, SPG_UNSCALED));
  if (system->least_squares)
    SPG_TRY(spg_prepare_search(driver));
  bool may_pack = driver->runs.may_pack && !driver->runs.resident;
  driver->runs.may_pack = false;
  if (may_pack && spg_operator_packing_pays(driver->A, MANY_PRODUCTS))
    SPG_TRY(spg_operator_pack(driver->A, MANY_PRODUCTS));
  if (driver->M && spg_operator_packing_pays(driver->M, MANY_PRODUCTS))
    SPG_TRY(spg_operator_pack(driver->M, MANY_PRODUCTS));
  return spargel_synchronize(driver->arena.context);
}
