/* The table of preconditioners. */
#include "precond/precond.h"

#include "precond/amg/amg.h"

extern const spg_precond spg_jacobi, spg_block_jacobi, spg_ilu0, spg_ic0, spg_chebyshev,
    spg_callers_precond, spg_direct_precond;

static const spg_precond automatic = {.name = "auto"};
static const spg_precond none = {.name = "none", .traits = {.hermitian = true, .definite = true}};

static const spg_precond *const table[] = {[SPARGEL_PRECOND_AUTO] = &automatic,
                                           [SPARGEL_PRECOND_NONE] = &none,
                                           [SPARGEL_PRECOND_JACOBI] = &spg_jacobi,
                                           [SPARGEL_PRECOND_BLOCK_JACOBI] = &spg_block_jacobi,
                                           [SPARGEL_PRECOND_ILU0] = &spg_ilu0,
                                           [SPARGEL_PRECOND_IC0] = &spg_ic0,
                                           [SPARGEL_PRECOND_CHEBYSHEV] = &spg_chebyshev,
                                           [SPARGEL_PRECOND_CALLBACK] = &spg_callers_precond,
                                           [SPARGEL_PRECOND_DIRECT] = &spg_direct_precond,
                                           [SPARGEL_PRECOND_AMG] = &spg_amg};

const spg_precond *spg_precond_of(spargel_precond precond) {
  return (size_t)precond < sizeof table / sizeof(spg_precond *) ? table[precond] : NULL;
}

const char *spargel_precond_name(spargel_precond precond) {
  return spg_precond_of(precond) ? spg_precond_of(precond)->name : NULL;
}

spargel_status spg_make_preconditioner(spargel_context *context, const spg_precond *precond,
                                       const spg_precond_setup *setup, spg_operator **M) {
  spg_operator common = {.kind = precond->kind,
                         .arena.context = context,
                         .title = precond->title,
                         .type = setup->type,
                         .rows = setup->rows,
                         .cols = setup->rows,
                         .traits = precond->traits};
  spg_operator *fresh;
  *M = NULL;
  if (!precond->kind)
    return SPARGEL_OK;
  SPG_TRY(spg_operator_create(&common, &fresh));
  return spg_publish_operator(fresh, precond->analyse(fresh, setup), M);
}
