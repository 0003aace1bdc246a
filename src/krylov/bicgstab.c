/* BiCGSTAB (van der Vorst, 1992), preconditioned on the right, so that r is the residual of the
 * system itself. The textbook's s is kept in r.
 *
 * Beside the two products, an iteration moves 15 vectors through memory, or 21 with Jacobi. */
#include "krylov/krylov.h"

enum { NEW_RHO = SPG_FIRST_OWN_SCALAR, ALPHA, BETA, OMEGA, NUMERATOR, DENOMINATOR };

typedef struct {
  spg_array x, r, shadow, p, v, t, Mp, Ms;
} vectors;

static vectors vectors_of(const spg_krylov *k) {
  return (vectors){.x = k->x,
                   .r = k->r,
                   .shadow = k->work[0],
                   .p = k->work[1],
                   .v = k->work[2],
                   .t = k->work[3],
                   .Mp = spg_preconditioned(k, k->work[1], k->work[4]),
                   .Ms = spg_preconditioned(k, k->r, k->work[5])};
}

/* The usual shadow vector is r. After a start that got nowhere it would fail the same way. */
static spargel_status start(const spg_krylov *k, int attempt) {
  vectors v = vectors_of(k);
  SPG_TRY(attempt ? spg_fill_with(k->context, spg_scattered_numbers(attempt), v.t, v.shadow)
                  : spg_copy_in_columns(k, v.r, v.shadow));
  spg_pass pass = spg_begin_pass(k->scalars);
  spg_scale(&pass, v.p, SPG_ONE, v.r);
  SPG_TRY(spg_precondition(k, &pass, v.Mp, v.p));
  spg_dot_into(&pass, SPG_RHO, v.shadow, v.r);
  spg_dot_into(&pass, SPG_NOISE, v.shadow, v.shadow);
  sc_mul(&pass, SPG_NOISE, SPG_NOISE, SPG_EPS_SQUARED);
  sc_mul(&pass, SPG_NOISE, SPG_NOISE, SPG_EPS_SQUARED);
  return spg_run_in_columns(k, &pass);
}

static spargel_status biconjugate_step(const spg_krylov *k, const vectors *v, spg_pass *pass) {
  SPG_TRY(spg_multiply_and_dot(k, pass, v->v, v->Mp, v->shadow, DENOMINATOR, SPG_ZERO));
  sc_div(pass, ALPHA, SPG_RHO, DENOMINATOR);
  spg_stop_unless_finite(pass, ALPHA, SPG_STOP_BREAKDOWN);
  SPG_TRY(spg_run_in_columns(k, pass));

  spg_sub_scaled(pass, v->r, v->r, ALPHA, v->v);
  SPG_TRY(spg_precondition(k, pass, v->Ms, v->r));
  return spg_run_in_columns(k, pass);
}

/* If s is 0 already, omega is too, and the iteration ends at the target. */
static spargel_status stabilizing_step(const spg_krylov *k, const vectors *v, spg_pass *pass) {
  SPG_TRY(spg_multiply_and_dot(k, pass, v->t, v->Ms, v->r, NUMERATOR, DENOMINATOR));
  if (spg_is_complex(v->r.type))
    spg_scalar(pass, SPG_SCALAR_CONJUGATE, NUMERATOR, NUMERATOR, NUMERATOR);
  sc_div_or_zero(pass, OMEGA, NUMERATOR, DENOMINATOR);
  spg_stop_unless_finite(pass, OMEGA, SPG_STOP_BREAKDOWN);
  SPG_TRY(spg_run_in_columns(k, pass));

  pass->cold = v->x;
  spg_add_scaled(pass, v->x, v->x, ALPHA, v->Mp);
  spg_add_scaled(pass, v->x, v->x, OMEGA, v->Ms);
  spg_sub_scaled(pass, v->r, v->r, OMEGA, v->t);
  spg_dot_into(pass, SPG_R_SQUARED, v->r, v->r);
  spg_dot_into(pass, NEW_RHO, v->shadow, v->r);
  spg_count_iteration(pass);
  spg_stop_if_done(pass);
  spg_scalar(pass, SPG_SCALAR_NORM, NUMERATOR, NEW_RHO, NEW_RHO);
  sc_mul(pass, DENOMINATOR, SPG_NOISE, SPG_R_SQUARED);
  spg_stop_if_at_most(pass, NUMERATOR, DENOMINATOR, SPG_STOP_BREAKDOWN);
  sc_div(pass, NUMERATOR, NEW_RHO, SPG_RHO);
  sc_mul(pass, NUMERATOR, NUMERATOR, ALPHA);
  sc_div(pass, BETA, NUMERATOR, OMEGA);
  spg_stop_unless_finite(pass, BETA, SPG_STOP_BREAKDOWN);
  sc_copy(pass, SPG_RHO, NEW_RHO);
  return spg_run_in_columns(k, pass);
}

static spargel_status iterate(const spg_krylov *k) {
  vectors v = vectors_of(k);
  spg_pass pass = spg_begin_pass(k->scalars);
  SPG_TRY(biconjugate_step(k, &v, &pass));
  SPG_TRY(stabilizing_step(k, &v, &pass));
  spg_sub_scaled(&pass, v.p, v.p, OMEGA, v.v);
  spg_add_scaled(&pass, v.p, v.r, BETA, v.p);
  SPG_TRY(spg_precondition(k, &pass, v.Mp, v.p));
  return spg_run_in_columns(k, &pass);
}

static void describe(const spg_krylov *k, spg_resident_system *system) {
  system->p = vectors_of(k).p;
  system->shadow = vectors_of(k).shadow;
}

const spg_method spg_bicgstab = {.id = SPARGEL_METHOD_BICGSTAB,
                                 .name = "bicgstab",
                                 .title = "BiCGSTAB",
                                 .products = 2,
                                 .work_vectors = 4,
                                 .preconditioned_work_vectors = 6,
                                 .has_fused_dots = true,
                                 .takes_blocks = true,
                                 .start = start,
                                 .iterate = iterate,
                                 .describe = describe};
