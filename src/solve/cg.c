/* Preconditioned conjugate gradients (Hestenes and Stiefel, 1952).
 *
 * Beside the product, an iteration moves 11 vectors through memory, or 13 with Jacobi. */
#include "solve/krylov.h"

enum { RHO = SPG_FIRST_OWN_SCALAR, NEW_RHO, CURVATURE, ALPHA, BETA };

typedef struct {
  spg_array x, r, p, q, z;
} vectors;

static vectors vectors_of(const spg_krylov *k) {
  return (vectors){k->x, k->r, k->work[0], k->work[1], spg_preconditioned(k, k->r, k->work[2])};
}

static spargel_status start(const spg_krylov *k, int attempt) {
  vectors v = vectors_of(k);
  spg_pass pass = spg_begin_pass(k->scalars, v.x);
  spg_precondition(k, &pass, v.z, v.r);
  spg_dot_into(&pass, RHO, v.r, v.z);
  spg_stop_if_at_most(&pass, RHO, SPG_ZERO, SPG_STOP_INDEFINITE);
  SPG_TRY(spg_run_pass(k->context, &pass));
  return spg_copy(k->context, v.z, v.p);
}

static spargel_status iterate(const spg_krylov *k) {
  vectors v = vectors_of(k);
  spg_pass pass = spg_begin_pass(k->scalars, v.x);

  SPG_TRY(spg_apply_operator(k, v.q, v.p));
  spg_dot_into(&pass, CURVATURE, v.p, v.q);
  spg_stop_if_at_most(&pass, CURVATURE, SPG_ZERO, SPG_STOP_INDEFINITE);
  spg_divide(&pass, ALPHA, RHO, CURVATURE);
  SPG_TRY(spg_run_pass(k->context, &pass));

  spg_add_scaled(&pass, v.x, v.x, ALPHA, v.p);
  spg_sub_scaled(&pass, v.r, v.r, ALPHA, v.q);
  spg_precondition(k, &pass, v.z, v.r);
  spg_dot_into(&pass, SPG_R_SQUARED, v.r, v.r);
  spg_dot_into(&pass, NEW_RHO, v.r, v.z);
  spg_count_iteration(&pass);
  spg_stop_at_target(&pass);
  spg_stop_at_limit(&pass);
  spg_stop_if_at_most(&pass, NEW_RHO, SPG_ZERO, SPG_STOP_INDEFINITE);
  spg_divide(&pass, BETA, NEW_RHO, RHO);
  spg_scalar(&pass, SPG_SCALAR_COPY, RHO, NEW_RHO, SPG_ZERO);
  SPG_TRY(spg_run_pass(k->context, &pass));

  spg_add_scaled(&pass, v.p, v.z, BETA, v.p);
  return spg_run_pass(k->context, &pass);
}

const spg_method spg_cg = {.id = SPARGEL_METHOD_CG,
                           .name = "CG",
                           .products = 1,
                           .work_vectors = 2,
                           .preconditioned_work_vectors = 3,
                           .monotone = true,
                           .start = start,
                           .iterate = iterate};
