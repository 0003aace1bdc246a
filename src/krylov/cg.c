/* Preconditioned conjugate gradients (Hestenes and Stiefel, 1952). x is updated beside p, which
 * saves reading p twice. So an iteration cannot stop where it finds the residual; the next one
 * does.
 *
 * Beside the product, an iteration moves 8 vectors through memory, or 10 with Jacobi. */
#include "krylov/krylov.h"

enum { NEW_RHO = SPG_FIRST_OWN_SCALAR, CURVATURE, ALPHA, BETA };

typedef struct {
  spg_array x, r, p, q, z;
} vectors;

static vectors vectors_of(const spg_krylov *k) {
  return (vectors){k->x, k->r, k->work[0], k->work[1], spg_preconditioned(k, k->r, k->work[2])};
}

static spargel_status start(const spg_krylov *k, int attempt) {
  vectors v = vectors_of(k);
  spg_pass pass = spg_begin_pass(k->scalars);
  SPG_TRY(spg_precondition(k, &pass, v.z, v.r));
  spg_scale(&pass, v.p, SPG_ONE, v.z);
  spg_dot_into(&pass, SPG_RHO, v.r, v.z);
  spg_stop_if_at_most(&pass, SPG_RHO, SPG_ZERO, SPG_STOP_INDEFINITE);
  return spg_run_in_columns(k, &pass);
}

static spargel_status iterate(const spg_krylov *k) {
  vectors v = vectors_of(k);
  spg_pass pass = spg_begin_pass(k->scalars);

  SPG_TRY(spg_multiply_and_dot(k, &pass, v.q, v.p, v.p, CURVATURE, SPG_ZERO));
  spg_stop_if_done(&pass);
  spg_stop_if_at_most(&pass, SPG_RHO, SPG_ZERO, SPG_STOP_INDEFINITE);
  spg_stop_if_at_most(&pass, CURVATURE, SPG_ZERO, SPG_STOP_INDEFINITE);
  sc_div(&pass, ALPHA, SPG_RHO, CURVATURE);
  spg_stop_unless_finite(&pass, ALPHA, SPG_STOP_BREAKDOWN);
  SPG_TRY(spg_run_in_columns(k, &pass));

  int new_rho = k->M ? NEW_RHO : SPG_R_SQUARED;
  spg_sub_scaled(&pass, v.r, v.r, ALPHA, v.q);
  SPG_TRY(spg_precondition(k, &pass, v.z, v.r));
  spg_dot_into(&pass, SPG_R_SQUARED, v.r, v.r);
  if (k->M)
    spg_dot_into(&pass, new_rho, v.r, v.z);
  sc_div(&pass, BETA, new_rho, SPG_RHO);
  sc_copy(&pass, SPG_RHO, new_rho);
  spg_count_iteration(&pass);
  SPG_TRY(spg_run_in_columns(k, &pass));

  pass.cold = v.x;
  spg_add_scaled(&pass, v.x, v.x, ALPHA, v.p);
  spg_add_scaled(&pass, v.p, v.z, BETA, v.p);
  return spg_run_in_columns(k, &pass);
}

static void describe(const spg_krylov *k, spg_resident_system *system) {
  system->p = vectors_of(k).p;
}

const spg_method spg_cg = {.id = SPARGEL_METHOD_CG,
                           .name = "cg",
                           .title = "CG",
                           .products = 1,
                           .work_vectors = 2,
                           .preconditioned_work_vectors = 3,
                           .monotone = true,
                           .needs_hermitian = true,
                           .needs_definite = true,
                           .minimizes_error = true,
                           .has_fused_dots = true,
                           .takes_blocks = true,
                           .start = start,
                           .iterate = iterate,
                           .describe = describe};
