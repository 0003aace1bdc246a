/* LSMR in double precision and on equilibrated columns, whatever the solve itself iterates in. It
 * serves minimum.c, and the caller's result and iterates do not show its iterations. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "krylov/driver.h"

/* A GPU gets this many iterations between two looks by the host. */
enum { ITERATIONS_PER_LOOK = 8 };

static bool borrows_vectors(const spg_driver *driver) {
  return spg_is_double(driver->system->precisions.inner_type);
}

static spargel_status allocate_vectors(spg_driver *driver, const spg_method *lsmr) {
  spg_arena *outer = &driver->system->precisions.outer;
  const spg_residual *residual = &driver->system->residual;
  spg_search *search = &driver->search;
  spg_krylov *k = &search->krylov;
  spargel_type wide = residual->wide_x.type;
  if (!search->A)
    SPG_TRY(spg_outer_operator(residual, &search->A));
  k->context = outer->context;
  k->A = search->A;
  k->r = residual->r.scaled;
  SPG_TRY(spg_provide(outer, SPARGEL_CF64, SPG_SCALAR_COUNT, &k->scalars));
  SPG_TRY(spg_provide(outer, wide, residual->cols, &k->x));
  for (int i = 0; i < lsmr->work_vectors; i++) {
    SPG_TRY(spg_provide(outer, wide, residual->cols, &k->work[i]));
    SPG_TRY(spg_zero(k->context, k->work[i]));
  }
  return lsmr->prepare(k, outer, &driver->options);
}

spargel_status spg_prepare_search(spg_driver *driver) {
  const spg_method *lsmr = spg_method_of(SPARGEL_METHOD_LSMR);
  const spg_residual *residual = &driver->system->residual;
  SPG_TRY(spg_provide(&driver->system->precisions.outer, residual->wide_x.type, residual->cols,
                      &driver->search.trial));
  SPG_TRY(spg_prepare_method(driver, lsmr));
  return borrows_vectors(driver) ? SPARGEL_OK : allocate_vectors(driver, lsmr);
}

void spg_close_search(spg_search *search) {
  spg_operator_destroy(search->A);
  free(search->krylov.state);
}

static spargel_status start(const spg_driver *driver, const spg_krylov *k, double normal_rtol) {
  const spg_residual *residual = &driver->system->residual;
  bool scaled = residual->column_sizes.uneven;
  const spg_measured *r = &residual->r,
                     *normal = scaled ? &residual->by_columns : &residual->normal;
  double norm = r->norm / r->scale;
  spg_complex scalars[SPG_SCALAR_COUNT] = {
      [SPG_R_SQUARED] = {norm * norm, 0},
      [SPG_ONE] = {1, 0},
      [SPG_LIMIT] = {(double)(100 + 4 * driver->result.iterations), 0},
      [SPG_TARGET] = {pow(DBL_EPSILON * norm, 2), 0},
      [SPG_DAMPING] = {residual->damping * residual->precisions->scale, 0},
      [SPG_NORMAL_RTOL] = {normal_rtol, 0},
      [SPG_CONDITION_LIMIT] = {INFINITY, 0},
      [SPG_NORMAL] = {normal->norm / r->scale, 0},
      [SPG_A_NORM] = {scaled ? driver->scaled_a_norm : driver->a_norm, 0}};
  SPG_TRY(spg_upload(k->context, k->scalars, scalars));
  if (borrows_vectors(driver))
    SPG_TRY(spg_copy(k->context, r->scaled, k->r));
  SPG_TRY(spg_copy(k->context, normal->scaled, k->work[0]));
  return driver->method->start(k, 0);
}

spargel_status spg_search_for_step(spg_driver *driver, double normal_rtol, spg_step *step) {
  const spg_residual *residual = &driver->system->residual;
  spg_krylov k = borrows_vectors(driver) ? driver->krylov : driver->search.krylov;
  k.weights = residual->column_sizes.uneven ? residual->column_sizes.weights : (spg_array){0};
  *step = (spg_step){.scaled = k.x,
                     .spare = k.work[0],
                     .scale = ldexp(residual->r.scale,
                                    ilogb(residual->b_scale) + ilogb(residual->precisions->scale))};
  SPG_TRY(spg_zero(k.context, k.x));
  if (residual->r.norm == 0 || residual->normal.norm == 0)
    return SPARGEL_OK;
  SPG_TRY(start(driver, &k, normal_rtol));
  int per_look = k.A->traits.external || !k.context->backend->recording ? 1 : ITERATIONS_PER_LOOK;
  for (spg_stop stop = SPG_RUNNING; stop == SPG_RUNNING;) {
    spg_complex scalars[SPG_SCALAR_COUNT];
    for (int i = 0; i < per_look; i++)
      SPG_TRY(driver->method->iterate(&k));
    SPG_TRY(spg_download(k.context, k.scalars, scalars));
    stop = spg_reason_to_stop(scalars);
    step->condition = scalars[SPG_CONDITION].re;
    if (spg_caller_cancels(driver))
      return SPARGEL_CANCELLED;
  }
  return SPARGEL_OK;
}
