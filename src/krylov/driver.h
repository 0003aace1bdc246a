/* The driver, which turns a Krylov method into a solver whose answers are checked.
 *
 * driver.c holds its memory and operators, and column.c takes a right-hand side in and x out.
 * refine.c repeats cycles until x passes the tests of criteria.c. A cycle (cycle.c) starts the
 * method once, on a system that scaling.c equilibrates. It consists of runs (runs.c), which are the
 * iterations that are queued between two looks by the host. progress.c shows them to the caller.
 * Last, minimum.c checks a least-squares x with the iterations of search.c. Where the
 * preconditioner prefers it, block.c takes several right-hand sides through those steps at once.
 * phases.c records each method that is tried, and a supervisor may decide what those are. */
#ifndef SPG_KRYLOV_DRIVER_H
#define SPG_KRYLOV_DRIVER_H

#include "krylov/krylov.h"
#include "matrix/dense.h"
#include "operator/system.h"

enum { SPG_LONGEST_RUN = 128 };

/* A random vector's part in any null space is far larger than this. */
#define SPG_NO_NULL_SPACE 0x1p-30

/* How a cycle equilibrates. */
typedef enum {
  SPG_UNSCALED,
  SPG_SCALED_DIAGONALLY, /* the row weights stand in for a missing preconditioner */
  SPG_SCALED_ROWS,       /* they do, and the method minimizes or watches the weighted residual */
  SPG_SCALED_COLUMNS
} spg_cycle_scaling;

typedef struct {
  spg_cycle_scaling in_use;
  spg_array weights;      /* in the inner precision; of the rows or, for least squares, columns */
  spg_operator *stand_in; /* the row weights as a preconditioner */

  /* For least squares. Columns may be scaled only if that cannot change the solution. */
  bool testing_rank, full_rank;
  int64_t too_few, enough;    /* iterations, with which the test had no answer and had one; or 0 */
  spargel_solve_result shown; /* to the caller, during the test */
  spg_array kept_x;           /* driver->x, during the test */

  /* For the right-hand side in hand. */
  bool scales_columns;
  int64_t allowed; /* the iterations that the test has been given, or -1 if it needs no more */
} spg_equilibration;

/* Each is a norm divided by the most that it may be, so a test is passed at 1 or less. */
typedef struct {
  double residual, rows;  /* r, as it is and with the rows equilibrated */
  double heavy_rows;      /* each element of r in a stiff system, on the light rows' scale */
  double light_columns;   /* r, against what the lightest column adds to A x */
  double normal, columns; /* A^H r, as it is and equilibrated */
  double removable;       /* the part of r that another x might remove, going by A's condition */
  double hidden;          /* A^H r, against the level at which small singular values show */
  double
      hidden_rtol; /* no excess, but that level as a relative A^H r; the next cycle aims for it */
  double conflict; /* the rounding of A^H r, against what the light rows add to it */
} spg_excess;

/* How quickly a method has been nearing its target. The excess is how many times the target its
 * residual is. Each mark is at twice the iterations of the one before. */
typedef struct {
  double least_excess; /* 0 before the first run */
  struct {
    int64_t iterations;
    double excess;
  } older, newer;
} spg_trend;

/* One start of a method, which yields a correction to x. */
typedef struct {
  /* The caller of spg_run_cycle sets these. */
  int attempt;          /* the cycles before this one that gained nothing */
  bool by_rows;         /* it is judged by the equilibrated residual */
  double heavy_rows;    /* that excess, if the cycle is to bring it down; otherwise 0 */
  int64_t limit;        /* the count of iterations at which it ends */
  double reduction;     /* of the residual that the method is given, at which it stops */
  double normal_rtol;   /* the same for A^H r, in least squares */
  bool sees_light_rows; /* normal_rtol is small enough for them, and is within the precision */
  spg_trend *trend;     /* of the phase; NULL if the cycle does not work on the solve's own x */

  spg_stop stop;
  double scale;       /* of the method's iterate, for spg_add_correction */
  double shown_scale; /* makes the recurrence's residual an estimate of |b - A x| */
  double target, first_norm, norm, checkpoint_norm; /* of the recurrence's residual */
  bool has_checkpoint;
} spg_cycle;

enum { SPG_COURSE_NORMS = 6 };

/* What the cycles of one right-hand side have shown so far. */
typedef struct {
  bool is_solved;
  spg_excess excess;
  bool strict;                    /* the equilibrated rows get no slack */
  bool equilibrates, weighs_rows; /* from now on, where that can help */
  bool by_rows;                   /* as in the latest cycle */
  bool fell_short;   /* in some cycle, the recurrence met a target that the true residual did not */
  double heavy_rows; /* that excess, with no slack */
  int fruitless;
  int turns;                      /* between the plain residual and the equilibrated one */
  double least[SPG_COURSE_NORMS]; /* of each norm, since the latest turn */
  spg_trend trend;
} spg_course;

/* How iterations are queued. */
typedef struct {
  int length;    /* the iterations in a run */
  bool is_short; /* there are fewer than usual, so that the supervisor can look sooner */
  bool resident; /* a run is one kernel, which keeps the system on chip */
  spg_resident_system system;
  spg_array mailbox;
  bool may_pack; /* A has not been packed, and allocating for that is still allowed */
  /* The supervisor sets these while it may soon leave the method. The second is 0, or the
   * iterations after which it first looks. */
  bool defers_packing;
  int first_look;

  /* The recording of a run, if the back end records, and what it was made for. */
  void *recording;
  int recorded_length;
  spargel_method method;
  spg_cycle_scaling scaling;
  bool logs;
} spg_runs;

/* The memory of search.c, in the outer precision. */
typedef struct {
  spg_array trial; /* an x in double precision */
  /* These are used only if the solve's own iterations are in single precision. */
  spg_operator *A;
  spg_krylov krylov;
} spg_search;

/* A correction to x, which is scale * scaled. Its vectors last until the next search or cycle. */
typedef struct {
  spg_array scaled, spare;
  double scale;
  double condition; /* of A with equilibrated columns, as the search estimates it */
} spg_step;

/* Chooses the methods for a right-hand side. Each function is given `owner`. */
typedef struct {
  void *owner;
  /* Takes the place of spg_refine with the first method, for a column that is solved alone. */
  spargel_status (*solve)(void *owner);
  /* Follows each run that leaves the method running, which is projected to need `left` more
   * iterations. It may call spg_call_off. It must not change the driver's vectors or operators. */
  spargel_status (*review)(void *owner, double left);
  /* Is given the status that the column has come to, and may go on to other methods. */
  spargel_status (*follow_up)(void *owner, spargel_status status);
} spg_supervisor;

typedef struct {
  /* The owner sets these, and zeroes the rest. */
  spg_linear_system *system;
  spargel_solve_options options; /* for the right-hand sides in hand, with every default */
  const spg_method *first_method;
  const spg_method *if_indefinite; /* takes over if the first finds A indefinite; may be NULL */
  spg_supervisor supervisor;       /* zeros for none */

  /* From spg_set_preconditioner. */
  spg_operator *M;
  spargel_precond precond;
  int revision_of_M;

  spg_arena arena;                 /* on the device */
  spg_operator *A;                 /* in the inner precision */
  const spargel_matrix *planned_A; /* the matrix that it was made for */
  spg_krylov krylov;
  spg_equilibration scaling;
  spg_runs runs;
  spg_search search;
  struct spg_block *block; /* NULL until several columns first advance together */

  /* Outer vectors of b's type. x is the best solution so far, and the system's residual is that of
   * x. The other two are present only where the device's own vectors cannot serve. */
  spg_array x, correction, b;
  spg_array staged, strided; /* a copy of a caller's column that has gaps, and its positions */

  const spg_method *method; /* the one that is running; NULL before a column's first */
  spargel_solve_result result;
  double b_norm, b_norm_by_rows; /* in the residual's units */
  double a_norm, scaled_a_norm;  /* the method's estimates for the inner A, and for it weighted */
  bool seems_singular;
  bool is_settled; /* the latest cycle of least squares saw the light rows, and hardly changed x */
  double normal_reached; /* the relative A^H r that its recurrence met, or infinity */
  spg_array checkpoint;  /* a non-monotone method's iterate at its lowest residual */

  /* For phases.c. The supervisor sets all but the first, for the next phase's record. */
  double clock; /* when time was last charged to a phase */
  double seconds_ahead;
  spargel_factor_kind factor_kind;
  bool is_projected;

  /* For progress.c. */
  double next_report;
  int64_t column_count, columns_done;
  spg_array log, shown_x;
  spg_columns callers_x;
} spg_driver;

/* The default rtol. */
static inline double spg_usual_rtol(spargel_type type) {
  return spg_is_double(type) ? 1e-8 : 1e-5;
}

/* Whether a solve that ends with this status has an x to give. */
static inline bool spg_has_iterate(spargel_status status) {
  return status == SPARGEL_OK || status >= SPARGEL_ITERATION_LIMIT;
}

/* ---- driver.c ---- */

/* Allocates the vectors for a completed system and, if that is finite, makes driver->A. The driver
 * needs spg_close_driver whatever this returns. Waits. */
spargel_status spg_open_driver(spg_driver *driver);

/* Follows spg_update_system. driver->A may then be a new object. Waits. */
spargel_status spg_update_driver(spg_driver *driver);

/* It comes before the system is closed. */
void spg_close_driver(spg_driver *driver);

/* Gives the driver a preconditioner, which may be NULL and stays the owner's, after each of its
 * updates. Results report `precond`. If that is SPARGEL_PRECOND_NONE, M is NULL or the identity. An
 * external M is scaled to suit the inner precision. Waits. */
spargel_status spg_set_preconditioner(spg_driver *driver, spg_operator *M, spargel_precond precond);

/* Does the same in the midst of a solve. The earlier preconditioner must outlive driver->block. */
void spg_swap_preconditioner(spg_driver *driver, spg_operator *M, spargel_precond precond);

/* Allocates what the method needs and the driver does not have yet. */
spargel_status spg_prepare_method(spg_driver *driver, const spg_method *method);

/* Allocates what it takes to read and write columns that have gaps. */
spargel_status spg_prepare_columns(spg_driver *driver);

/* Does that, and allocates and packs now, so that no solve does with the first method or with any
 * of `others`, a list that ends with NULL. Waits. */
spargel_status spg_prepare_solves(spg_driver *driver, const spg_method *const *others);

/* ---- column.c ---- */

/* Solves for one of the columns, after spg_start_progress, and sets driver->result but for its
 * status. The column of x is written if spg_has_iterate holds for what this returns. Waits. */
spargel_status spg_solve_column(spg_driver *driver, const spg_system_columns *columns,
                                int64_t column);

/* These are the steps of spg_solve_column before and after spg_refine with the first method. The
 * second must follow the first, and is given the status so far. Both wait. */
spargel_status spg_begin_column(spg_driver *driver, const spg_system_columns *columns,
                                int64_t column);
spargel_status spg_end_column(spg_driver *driver, spargel_status status);

/* Goes on with driver->if_indefinite, if `status` calls for that. Waits. */
spargel_status spg_follow_indefinite(spg_driver *driver, spargel_status status);

/* Starts again from x = 0, for another outer vector b. Waits. */
spargel_status spg_change_b(spg_driver *driver, spg_array b);

/* Copies an outer vector into a column of the caller's. */
spargel_status spg_write_column(const spg_driver *driver, spg_array vector, spg_columns column);

/* ---- block.c ---- */

enum { SPG_MOST_BLOCK_COLUMNS = SPG_PASS_COLUMNS };

/* Returns the width of the fewest blocks, all about equal, that hold this many columns. */
static inline int64_t spg_block_width(int64_t columns) {
  return spg_divide_up(columns, spg_divide_up(columns, SPG_MOST_BLOCK_COLUMNS));
}

/* Does what spg_solve_column does, and must be called for the columns in order. It may advance the
 * next few columns along with this one, and allocates for that when it first does. */
spargel_status spg_solve_next_column(spg_driver *driver, const spg_system_columns *columns,
                                     int64_t column);

/* Follows a change of the values of driver->A. */
spargel_status spg_update_block(spg_driver *driver);
void spg_close_block(spg_driver *driver);

/* ---- refine.c ---- */

/* Improves driver->x with `method` until it meets the tolerance. Otherwise, the status and its
 * message say why not. Waits. */
spargel_status spg_refine(spg_driver *driver, const spg_method *method);

/* These are its steps. The first comes once. Then, until x is solved or a step fails, the second
 * plans a cycle and sets the scaling, and the third follows that cycle. All wait. */
spargel_status spg_begin_refinement(spg_driver *driver, const spg_method *method,
                                    spg_course *so_far);
spargel_status spg_plan_next_cycle(spg_driver *driver, spg_course *so_far, spg_cycle *next);
spargel_status spg_judge_cycle(spg_driver *driver, spg_course *so_far, spg_stop stop);

/* ---- criteria.c ---- */

/* Returns how many times its tolerance the equilibrated A^H r may be. */
double spg_normal_slack(double rtol);

/* Sets the excess of driver->x. If `strict`, the equilibrated rows get no slack. Waits. */
spargel_status spg_judge(const spg_driver *driver, bool strict, spg_excess *excess);
bool spg_is_solved(const spg_driver *driver, const spg_excess *excess);

/* Whether r itself is small enough, so that it need not be the least. */
bool spg_meets_tolerance(const spg_excess *excess);

/* Returns the tolerance of the equilibrated residual, with no slack and in the residual's units. */
double spg_tolerance_by_rows(const spg_driver *driver);

/* Finds what the residual of x may be in each row of a stiff system. Waits. */
spargel_status spg_bound_rows(const spg_driver *driver, spg_array x, spg_row_bounds *bounds);

/* Sets the excess `heavy_rows`, with no slack, for the x whose residual is in hand. Waits. */
spargel_status spg_judge_heavy_rows(const spg_driver *driver, spg_array x, double *excess);

/* Returns the relative A^H r below which rounding could pass for a singular value. */
double spg_rank_rtol(spargel_type type);

/* Returns the relative A^H r at which the damping alone shows that x is near the minimizer. */
double spg_rtol_for_damping(const spg_driver *driver);

/* Whether there is damping, and enough to give A independent columns in spite of rounding. */
bool spg_damping_gives_rank(const spg_driver *driver);

/* Estimates the largest of |x[j]| times the size of column j, in the residual's units. Waits. */
spargel_status spg_largest_term(const spg_driver *driver, spg_array x, double *term);

/* Appends the figures of the tests that failed to the thread's message. */
void spg_explain_excess(const spg_driver *driver, const spg_excess *excess);

/* ---- minimum.c ---- */

/* Searches for a smaller residual than that of a least-squares x, and takes it if it may. Returns
 * SPARGEL_STAGNATION if x is left short of the least, or SPARGEL_CANCELLED with no message. Waits.
 */
spargel_status spg_check_minimum(spg_driver *driver);

/* ---- search.c ---- */

/* Allocates what a search needs and the driver does not have yet. */
spargel_status spg_prepare_search(spg_driver *driver);
void spg_close_search(spg_search *search);

/* Finds the step that minimizes the residual in hand, which it may overwrite. It stops at this
 * relative A^H r, or after work in proportion to the solve's. It can be cancelled. Waits. */
spargel_status spg_search_for_step(spg_driver *driver, double normal_rtol, spg_step *step);

/* ---- scaling.c ---- */

/* Sets the inner precision's weights, after each survey of the system. It allocates when the values
 * first need them. */
spargel_status spg_load_weights(spg_driver *driver);

/* Scales an external preconditioner to suit the inner A. It overwrites the method's x and r. */
spargel_status spg_scale_preconditioner(spg_driver *driver, spg_operator *M);

/* Makes driver->krylov equilibrate in this way. A solve must end with SPG_UNSCALED. */
void spg_use_scaling(spg_driver *driver, spg_cycle_scaling scaling);

/* Sets scaling.scales_columns for a new right-hand side, where no test of the rank is needed. */
void spg_choose_column_scaling(spg_driver *driver);

/* Comes before each cycle, and may set scaling.scales_columns. It tests the rank with work in
 * proportion to the iterations so far, or with more if they are `stuck`. `limit` is the count of
 * iterations at which the cycle is to end. Waits. */
spargel_status spg_try_column_scaling(spg_driver *driver, bool stuck, int64_t *limit);

/* ---- cycle.c ---- */

/* Starts driver->method once from the residual, and adds its correction to x if that is a gain.
 * Waits. */
spargel_status spg_run_cycle(spg_driver *driver, spg_cycle *now);

/* These are its steps, for a residual that is not 0. The first comes before the method starts, the
 * second after each run, and the third once now->stop is set. All wait. */
spargel_status spg_load_cycle(spg_driver *driver, spg_cycle *now);
spargel_status spg_review_run(spg_driver *driver, spg_cycle *now);
spargel_status spg_finish_cycle(spg_driver *driver, const spg_cycle *now);

/* Does what spg_review_run does, with a copy of the method's scalars that the caller has made. */
spargel_status spg_review_scalars(spg_driver *driver, spg_cycle *now, const spg_complex *scalars);

/* Makes an outer vector the solve's x, and computes its residual. Waits. */
spargel_status spg_replace_x(spg_driver *driver, spg_array x);

/* Computes x + scale * iterate in *out. If that is absent, it is first set to an outer vector that
 * is free, which may be the iterate itself. */
spargel_status spg_add_correction(const spg_driver *driver, spg_array iterate, double scale,
                                  spg_array *out);

/* ---- runs.c ---- */

/* Finds out whether the method's iterations can be resident, and allocates for that. */
spargel_status spg_try_residence(spg_driver *driver, const spg_method *method);

/* Chooses the length of a run of driver->method. It comes before the first run of a cycle, and
 * after each that is short. */
void spg_plan_runs(spg_driver *driver);

spargel_status spg_queue_run(spg_driver *driver);

/* It must come before a change to anything that the recorded iterations use. */
void spg_drop_recording(spg_driver *driver);

/* Does the same for runs that are not the driver's own. */
void spg_forget_recording(spargel_context *context, spg_runs *runs);

/* Packs A if the iterations that are still to come would repay it. */
spargel_status spg_consider_packing(spg_driver *driver, const spg_cycle *now);

/* ---- phases.c ---- */

/* The latest phase of driver->result, which must have one. */
static inline spargel_solve_phase *spg_current_phase(spg_driver *driver) {
  return &driver->result.phases[driver->result.phase_count - 1];
}

/* Whether the iterations have a narrower type than x. */
static inline bool spg_iterates_narrow(const spg_driver *driver) {
  return driver->system->precisions.inner_type != driver->x.type;
}

static inline bool spg_is_called_off(const spg_driver *driver) {
  const spargel_solve_result *result = &driver->result;
  return result->phase_count > 0 &&
         result->phases[result->phase_count - 1].end == SPARGEL_PHASE_SLOW;
}

/* Ends the current phase after the run in hand. It keeps its best iterate, and its status is
 * SPARGEL_ITERATION_LIMIT. */
void spg_call_off(spg_driver *driver, double left);

/* Returns the time since it was last called. */
double spg_take_lap(spg_driver *driver);

/* The second may be called again for the same phase. */
void spg_open_phase(spg_driver *driver, spargel_method method);
void spg_close_phase(spg_driver *driver, spargel_status status);

/* Records a way that was passed over, ahead of a phase that is still running. */
void spg_note_passed_over(spg_driver *driver, spargel_solve_phase phase);

/* Removes the record of QR, or of other factors, that seemed too costly but are to be used after
 * all. Their time goes to the next phase. */
void spg_withdraw_passed_over(spg_driver *driver, bool of_qr);

/* Extends the cycle's trend after a run, and returns how many more iterations that projects. */
double spg_project(spg_driver *driver, const spg_cycle *now, const spg_complex *scalars);

/* ---- progress.c ---- */

/* It comes once before the first of `column_count` right-hand sides. */
spargel_status spg_start_progress(spg_driver *driver, int64_t column_count);

/* Asks the context's monitor, and returns whether it cancels. */
bool spg_monitor_cancels(const spg_driver *driver);

/* Asks the monitor and then the caller's callback, during work that leaves the result as it is. */
bool spg_caller_cancels(spg_driver *driver);

/* Counts a whole solve by other means as one iteration, and shows its x. Waits. */
spargel_status spg_report_step(spg_driver *driver);

/* Stands in for the context's monitor during a long set-up, to ask the caller's callback too. */
typedef struct {
  spg_driver *driver;
  spg_monitor callers;
} spg_relay;

void spg_begin_relay(spg_driver *driver, spg_relay *relay);
void spg_end_relay(const spg_relay *relay);

/* Extends the history and calls the caller back, after a run. Waits. */
spargel_status spg_report_progress(spg_driver *driver, const spg_cycle *now, bool *cancelled);

#endif
