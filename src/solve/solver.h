/* The state of one solve. solve.c sets it up, and refine.c runs it. */
#ifndef SPG_SOLVER_H
#define SPG_SOLVER_H

#include "solve/residual.h"
#include "solve/sides.h"

typedef struct {
  spg_arena arena; /* the inner side's */
  spg_sides sides;
  spargel_solve_options options; /* with the defaults filled in */
  spargel_solve_result result;
  spargel_matrix *sorted; /* A as sorted CSR, while it is being inspected */
  spargel_plan *product, *wide_product, *packed_product;
  bool hermitian; /* known to be, but for rounding */
  bool may_pack;  /* the product is the solver's own, and packing has not been tried */

  spg_krylov krylov;
  spg_residual residual;
  spg_array
      x; /* the outer side's best solution so far; `residual` and result.residual are its own */

  const spg_method *method;
  void *batch; /* recorded iterations of the method, where the back end records */
  int batch_length;
  spg_array checkpoint; /* a non-monotone method's iterate at its lowest residual */

  /* For progress.c. The arrays are absent unless the options call for them. */
  double next_report;
  spg_array log, callers_x, shown_x;
} spg_solver;

/* Improves solver->x with `method` until it meets the tolerance, or says why not. */
spargel_status spg_refine(spg_solver *solver, const spg_method *method);

#endif
