/* BiCGSTAB (van der Vorst, 1992), preconditioned on the right, so that r is the residual of the
 * system itself. The textbook's s is kept in r.
 *
 * Beside the two products, an iteration moves 20 vectors through memory, or 25 with Jacobi. */
#include "solve/krylov.h"

enum {
  RHO = SPG_FIRST_OWN_SCALAR,
  NEW_RHO,
  ALPHA,
  BETA,
  OMEGA,
  NUMERATOR,
  DENOMINATOR,
  NOISE /* |rho|^2 / |r|^2 below this is rounding error */
};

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

/* Fills `out` with scattered whole numbers of either sign that depend only on the seed. */
static spargel_status fill_scattered(spargel_context *context, int seed, spg_array out) {
  spg_expr once = ex_times(ex_plus(ex_index(), seed * INT64_C(1000003)), 0x5851f42d4c957f2d);
  spg_expr twice = ex_times(ex_xor(ex_shr(once, 29), once), 0x2545f4914f6cdd1d);
  spg_arena scratch = {.context = context};
  spg_array numbers;
  spargel_status status =
      spg_tabulate(&scratch, ex_shr(twice, 52), SPARGEL_I32, out.count, &numbers);
  if (status == SPARGEL_OK)
    status = spg_cast(context, numbers, out);
  spg_arena_free(&scratch);
  return status;
}

/* The usual shadow vector is r. After a start that got nowhere it would fail the same way. */
static spargel_status start(const spg_krylov *k, int attempt) {
  vectors v = vectors_of(k);
  SPG_TRY(attempt ? fill_scattered(k->context, attempt, v.shadow)
                  : spg_copy(k->context, v.r, v.shadow));
  SPG_TRY(spg_copy(k->context, v.r, v.p));
  spg_pass pass = spg_begin_pass(k->scalars, v.x);
  spg_precondition(k, &pass, v.Mp, v.p);
  spg_dot_into(&pass, RHO, v.shadow, v.r);
  spg_dot_into(&pass, NOISE, v.shadow, v.shadow);
  spg_scalar(&pass, SPG_SCALAR_MULTIPLY, NOISE, NOISE, SPG_EPS_SQUARED);
  spg_scalar(&pass, SPG_SCALAR_MULTIPLY, NOISE, NOISE, SPG_EPS_SQUARED);
  return spg_run_pass(k->context, &pass);
}

static spargel_status biconjugate_step(const spg_krylov *k, const vectors *v, spg_pass *pass) {
  SPG_TRY(spg_apply_operator(k, v->v, v->Mp));
  spg_dot_into(pass, DENOMINATOR, v->shadow, v->v);
  spg_count_iteration(pass);
  spg_divide(pass, ALPHA, RHO, DENOMINATOR);
  SPG_TRY(spg_run_pass(k->context, pass));

  spg_add_scaled(pass, v->x, v->x, ALPHA, v->Mp);
  spg_sub_scaled(pass, v->r, v->r, ALPHA, v->v);
  spg_precondition(k, pass, v->Ms, v->r);
  spg_dot_into(pass, SPG_R_SQUARED, v->r, v->r);
  spg_stop_at_target(pass);
  return spg_run_pass(k->context, pass);
}

static spargel_status stabilizing_step(const spg_krylov *k, const vectors *v, spg_pass *pass) {
  SPG_TRY(spg_apply_operator(k, v->t, v->Ms));
  spg_dot_into(pass, NUMERATOR, v->t, v->r);
  spg_dot_into(pass, DENOMINATOR, v->t, v->t);
  spg_divide(pass, OMEGA, NUMERATOR, DENOMINATOR);
  SPG_TRY(spg_run_pass(k->context, pass));

  spg_add_scaled(pass, v->x, v->x, OMEGA, v->Ms);
  spg_sub_scaled(pass, v->r, v->r, OMEGA, v->t);
  spg_dot_into(pass, SPG_R_SQUARED, v->r, v->r);
  spg_dot_into(pass, NEW_RHO, v->shadow, v->r);
  spg_stop_at_target(pass);
  spg_stop_at_limit(pass);
  spg_scalar(pass, SPG_SCALAR_NORM, NUMERATOR, NEW_RHO, SPG_ZERO);
  spg_scalar(pass, SPG_SCALAR_MULTIPLY, DENOMINATOR, NOISE, SPG_R_SQUARED);
  spg_stop_if_at_most(pass, NUMERATOR, DENOMINATOR, SPG_STOP_BREAKDOWN);
  spg_divide(pass, NUMERATOR, NEW_RHO, RHO);
  spg_scalar(pass, SPG_SCALAR_MULTIPLY, NUMERATOR, NUMERATOR, ALPHA);
  spg_divide(pass, BETA, NUMERATOR, OMEGA);
  spg_scalar(pass, SPG_SCALAR_COPY, RHO, NEW_RHO, SPG_ZERO);
  return spg_run_pass(k->context, pass);
}

static spargel_status iterate(const spg_krylov *k) {
  vectors v = vectors_of(k);
  spg_pass pass = spg_begin_pass(k->scalars, v.x);
  SPG_TRY(biconjugate_step(k, &v, &pass));
  SPG_TRY(stabilizing_step(k, &v, &pass));
  spg_sub_scaled(&pass, v.p, v.p, OMEGA, v.v);
  spg_add_scaled(&pass, v.p, v.r, BETA, v.p);
  spg_precondition(k, &pass, v.Mp, v.p);
  return spg_run_pass(k->context, &pass);
}

const spg_method spg_bicgstab = {.id = SPARGEL_METHOD_BICGSTAB,
                                 .name = "BiCGSTAB",
                                 .products = 2,
                                 .work_vectors = 4,
                                 .preconditioned_work_vectors = 6,
                                 .start = start,
                                 .iterate = iterate};
