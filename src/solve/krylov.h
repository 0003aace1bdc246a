/* What a Krylov method is written against: an operator, a preconditioner, and passes. A method only
 * queues work; its scalars and its tests for stopping stay on the device. */
#ifndef SPG_KRYLOV_H
#define SPG_KRYLOV_H

#include "backend/primitives.h"

/* The scalars that every method shares. */
enum {
  SPG_ZERO = SPG_SCALAR_STOP + 1,
  SPG_ITERATIONS,
  SPG_LIMIT,       /* on iterations */
  SPG_R_SQUARED,   /* |r|^2, as the recurrence has it */
  SPG_TARGET,      /* for |r|^2 */
  SPG_EPS_SQUARED, /* of the vectors' type */
  SPG_FIRST_OWN_SCALAR
};

/* What the stop scalar holds. */
typedef enum {
  SPG_RUNNING,
  SPG_STOP_AT_TARGET,
  SPG_STOP_AT_LIMIT,
  SPG_STOP_BREAKDOWN,
  SPG_STOP_INDEFINITE,
  SPG_STOP_CANCELLED
} spg_stop;

enum { SPG_KRYLOV_WORK_VECTORS = 6 };

typedef struct {
  spargel_context *context;
  const spargel_plan *product;
  spg_array inverse_diagonal; /* absent without a preconditioner */
  spg_array scalars;
  spg_array x, r; /* a method starts with x = 0, and the right-hand side in r */
  spg_array work[SPG_KRYLOV_WORK_VECTORS];
} spg_krylov;

typedef struct {
  spargel_method id;
  const char *name;
  int products; /* in an iteration */
  int work_vectors, preconditioned_work_vectors;
  bool monotone; /* on a Hermitian matrix each iterate is better, whatever its residual */
  /* `attempt` counts the starts before this one that made no progress. */
  spargel_status (*start)(const spg_krylov *krylov, int attempt);
  spargel_status (*iterate)(const spg_krylov *krylov);
} spg_method;

extern const spg_method spg_cg, spg_bicgstab;

/* out = A * in */
spargel_status spg_apply_operator(const spg_krylov *krylov, spg_array out, spg_array in);

/* Where M^-1 * v is kept: in `spare`, or in v itself without a preconditioner. */
static inline spg_array spg_preconditioned(const spg_krylov *krylov, spg_array v, spg_array spare) {
  return spg_array_present(krylov->inverse_diagonal) ? spare : v;
}

/* ---- Writing a pass: begin it, add steps in the order they run, then run it ---- */

static inline spg_pass spg_begin_pass(spg_array scalars, spg_array like) {
  return (spg_pass){.scalars = scalars, .type = like.type, .length = like.count};
}

/* Leaves the pass empty, for the next one. */
spargel_status spg_run_pass(spargel_context *context, spg_pass *pass);

static inline void spg_vector(spg_pass *pass, spg_vector_op op, spg_array out, spg_array a,
                              int scalar, spg_array b) {
  pass->vector_steps[pass->vector_step_count++] = (spg_vector_step){op, scalar, out, a, b};
}

static inline void spg_add_scaled(spg_pass *pass, spg_array out, spg_array a, int scalar,
                                  spg_array b) {
  spg_vector(pass, SPG_VECTOR_ADD_SCALED, out, a, scalar, b);
}

static inline void spg_sub_scaled(spg_pass *pass, spg_array out, spg_array a, int scalar,
                                  spg_array b) {
  spg_vector(pass, SPG_VECTOR_SUB_SCALED, out, a, scalar, b);
}

/* out = M^-1 * in, where `out` comes from spg_preconditioned. */
static inline void spg_precondition(const spg_krylov *krylov, spg_pass *pass, spg_array out,
                                    spg_array in) {
  if (spg_array_present(krylov->inverse_diagonal))
    spg_vector(pass, SPG_VECTOR_MULTIPLY, out, krylov->inverse_diagonal, SPG_ZERO, in);
}

static inline void spg_dot_into(spg_pass *pass, int scalar, spg_array a, spg_array b) {
  pass->dots[pass->dot_count++] = (spg_dot){scalar, a, b};
}

static inline void spg_scalar(spg_pass *pass, spg_scalar_op op, int out, int a, int b) {
  pass->scalar_steps[pass->scalar_step_count++] =
      (spg_scalar_step){op, (uint8_t)out, (uint8_t)a, (uint8_t)b};
}

static inline void spg_stop_if_at_most(spg_pass *pass, int a, int b, spg_stop reason) {
  spg_scalar(pass, SPG_SCALAR_STOP_IF_AT_MOST, reason, a, b);
}

/* out = a / b; a quotient that is not finite is a breakdown. */
static inline void spg_divide(spg_pass *pass, int out, int a, int b) {
  spg_scalar(pass, SPG_SCALAR_DIVIDE, out, a, b);
  spg_scalar(pass, SPG_SCALAR_STOP_UNLESS_FINITE, SPG_STOP_BREAKDOWN, out, out);
}

static inline void spg_count_iteration(spg_pass *pass) {
  spg_scalar(pass, SPG_SCALAR_INCREMENT, SPG_ITERATIONS, SPG_ITERATIONS, SPG_ZERO);
}

static inline void spg_stop_at_target(spg_pass *pass) {
  spg_stop_if_at_most(pass, SPG_R_SQUARED, SPG_TARGET, SPG_STOP_AT_TARGET);
}

static inline void spg_stop_at_limit(spg_pass *pass) {
  spg_stop_if_at_most(pass, SPG_LIMIT, SPG_ITERATIONS, SPG_STOP_AT_LIMIT);
}

/* out = a + factor * b, or factor * b if `a` is absent, for a factor on the host. Overwrites the
 * scalars, and leaves |out|^2 in SPG_R_SQUARED. */
spargel_status spg_combine(spargel_context *context, spg_array scalars, spg_array out, spg_array a,
                           double factor, spg_array b);

/* The position of the first NaN or infinity in `values`, or -1. Waits. */
spargel_status spg_find_not_finite(spargel_context *context, spg_array values, int64_t *position);

#endif
