/* A solver. options.c reads what is asked of it, choose.c fills in the choices, solver.c sets it
 * up, solve.c takes each right-hand side in and out, refine.c drives a method, batch.c runs its
 * iterations, and progress.c shows them.
 */
#ifndef SPG_SOLVER_H
#define SPG_SOLVER_H

#include "solve/krylov.h"
#include "solve/residual.h"

enum { SPG_LONGEST_BATCH = 128 };

typedef struct {
  int length;
  bool resident;
  spg_resident_system system;
  spg_array mailbox;
  /* Where the back end records, and what the recording was made for. */
  void *recording;
  const spg_method *method;
  bool logs;
} spg_batch;

struct spargel_solver {
  spg_arena arena;                          /* the device's */
  spargel_solve_options made_with, options; /* the second are this run's, with every default */
  bool lasting;                             /* unless it serves one call */
  bool running;                             /* so its callbacks may not use it */
  spargel_status state;                     /* of the latest values */
  spargel_type type;
  int64_t rows, cols;

  spg_sorted_view A;            /* empty for an operator */
  bool hermitian;               /* known to be, but for rounding */
  bool symmetry_put_off;        /* so spg_judge_symmetry must come before `hermitian` is read */
  spg_array mirrors, diagonals; /* positions in A; kept if new values must be judged by them */
  spg_sides sides;
  spg_residual residual;
  spg_krylov krylov;
  spargel_plan *callers_plan;      /* a reference to that of the options */
  spargel_plan *product, *adjoint; /* the inner side's, where the residual's do not serve */
  bool may_pack;                   /* they are the solver's own, and packing has not been tried */
  const spg_method *first_method, *if_indefinite; /* the second may be NULL */
  spargel_precond precond;

  /* Outer vectors of b's type. x is the best solution so far, to which `residual` belongs. The
   * other two are present only where the device's own will not do. */
  spg_array x, correction, b;
  spg_array staged, strided; /* a column of the caller's with gaps, and its positions */

  const spg_method *method;
  spargel_solve_result result;
  bool fell_short; /* in some cycle, the recurrence met a target that the true residual did not */
  bool seems_singular;
  spg_batch batch;
  spg_array checkpoint; /* a non-monotone method's iterate at its lowest residual */

  /* For progress.c. */
  double next_report;
  spg_array log, shown_x;
  spg_columns callers_x;
};

static inline bool spg_calls_back(const spargel_solver *solver) {
  return solver->krylov.A.callback || solver->precond == SPARGEL_PRECOND_CALLBACK;
}

static inline spargel_status spg_check_idle(const spargel_solver *solver) {
  SPG_NOT_NULL(solver);
  SPG_REQUIRE(!solver->running, "the solver is running, so its own callbacks cannot use it");
  return SPARGEL_OK;
}

/* ---- options.c ---- */

/* Checks the options and fills in their defaults. A is NULL for an operator. */
spargel_status spg_read_solve_options(spargel_solver *solver, const spargel_matrix *A,
                                      const spargel_solve_options *options);

/* Sets solver->options for a run. */
spargel_status spg_read_run_options(spargel_solver *solver, const spargel_solve_options *options);

/* ---- choose.c ---- */

/* Sets the methods and builds the preconditioner, at first and for new values. */
spargel_status spg_choose_methods(spargel_solver *solver);
spargel_status spg_build_preconditioner(spargel_solver *solver);
spargel_status spg_choose_again(spargel_solver *solver);

/* Sets solver->hermitian, if that was put off. */
spargel_status spg_judge_symmetry(spargel_solver *solver);

/* ---- solver.c ---- */

/* Makes a solver for a matrix. If its values are not finite, that is only noted in its state. */
spargel_status spg_make_solver(spargel_context *context, const spargel_matrix *A, spargel_type type,
                               const spargel_solve_options *options, bool lasting,
                               spargel_solver **solver);

/* The matrix that the inner side iterates on, as sorted CSR. */
const spargel_matrix *spg_inner_csr(const spargel_solver *solver);

spargel_status spg_check_finite_matrix(const spargel_solver *solver);

/* Allocates what the method needs and the solver does not have yet. */
spargel_status spg_prepare_method(spargel_solver *solver, const spg_method *method);

/* Replaces the inner side's plans with ones that may pack. */
spargel_status spg_plan_inner_products(spargel_solver *solver, int64_t expected_products);

/* ---- solve.c ---- */

/* Copies an outer vector into the caller's column. */
spargel_status spg_write_column(const spargel_solver *solver, spg_array vector, spg_columns column);

/* ---- refine.c ---- */

/* Improves solver->x with `method` until it meets the tolerance, or says why not. */
spargel_status spg_refine(spargel_solver *solver, const spg_method *method);

/* x + scale * iterate, in `out` or, if that is absent, in an outer vector that `out` is set to. */
spargel_status spg_add_correction(const spargel_solver *solver, spg_array iterate, double scale,
                                  spg_array *out);

/* ---- batch.c ---- */

/* Finds out whether the method's iterations can be resident, and allocates for that. */
spargel_status spg_try_residence(spargel_solver *solver, const spg_method *method);

/* Before the first batch of solver->method. */
void spg_choose_batch(spargel_solver *solver);
spargel_status spg_run_batch(spargel_solver *solver);
void spg_drop_recording(spargel_solver *solver);

/* Packs A if the iterations still to come, from this residual, would repay it. */
spargel_status spg_consider_packing(spargel_solver *solver, double residual);

/* ---- progress.c ---- */

spargel_status spg_start_progress(spargel_solver *solver);

/* After a batch. `scale` is that of the method's residual and iterate. Waits. */
spargel_status spg_report_progress(spargel_solver *solver, double scale, double residual,
                                   bool *cancelled);

#endif
