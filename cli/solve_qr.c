/* spargel solve, by a QR factorization */
#include <math.h>
#include <string.h>

#include "report.h"
#include "solve.h"

/* Makes b a column: to the factorization, a row is many right-hand sides. */
static int prepare_vectors(const arguments *given, job *work) {
  spargel_type type = vector_type(work);
  int64_t rows = work->shape.rows;
  void *values;
  STEP(host_array(given, work, rows, spargel_type_size(type), &values));
  CHECK(given, spargel_dense_download(work->context, work->b, values));
  spargel_dense_destroy(work->b);
  work->b = NULL;
  CHECK(given, spargel_vector_create(work->context, type, rows, values, &work->b));
  CHECK(given, spargel_vector_create(work->context, type, work->shape.cols, NULL, &work->other_x));
  return 0;
}

/* The library's, with its name for the limit changed to the command's. */
static void take_message(attempt *tried) {
  static const char field[] = "options->memory_limit";
  const char *message = spargel_last_error(), *found = strstr(message, field);
  if (found)
    snprintf(tried->message, sizeof tried->message, "%.*s--memory-limit%s", (int)(found - message),
             message, found + strlen(field));
  else
    snprintf(tried->message, sizeof tried->message, "%s", message);
}

static void factorize_and_solve(const arguments *given, job *work, attempt *tried) {
  spargel_qr_options options = given->qr;
  options.type = vector_type(work);
  options.flags |= given->solve.flags & SPARGEL_MIXED_PRECISION;
  spargel_qr *qr = NULL;
  double start = seconds_now();
  spargel_status status = spargel_qr_analyze(work->context, work->A, &options, &qr);
  tried->analyze_seconds = seconds_now() - start;
  if (status == SPARGEL_OK)
    status = spargel_qr_factorize(qr);
  tried->factorize_seconds = seconds_now() - start - tried->analyze_seconds;
  if (status == SPARGEL_OK)
    status = spargel_qr_describe(qr, &tried->factors);
  if (status == SPARGEL_OK)
    status = spargel_qr_solve(qr, SPARGEL_OP_NONE, work->b, work->other_x, &tried->accuracy);
  tried->status = status;
  if (status != SPARGEL_OK)
    take_message(tried);
  spargel_qr_destroy(qr);
}

/* The library accepts any least-squares solution, but a square system must meet the tolerance as it
 * would with another method. Others are held to LSMR's tests only if a tolerance was given. */
static void judge(const arguments *given, const job *work, attempt *tried) {
  const spargel_qr_result *found = &tried->accuracy;
  bool square = work->shape.rows == work->shape.cols;
  bool asked = given->solve.rtol > 0 || given->solve.atol > 0;
  double usual = is_double(vector_type(work)) ? 1e-8 : 1e-5;
  double rtol = asked ? given->solve.rtol : usual;
  double goal = tried->result.tolerance = fmax(rtol * tried->result.b_norm, given->solve.atol);
  double normal_goal = (rtol > 0 ? rtol : usual) * found->a_norm * found->residual;
  if (tried->status != SPARGEL_OK || found->residual <= goal ||
      (!square && (!asked || found->normal_residual <= normal_goal)))
    return;
  tried->status = SPARGEL_STAGNATION;
  if (square && tried->factors.rank < work->shape.cols)
    snprintf(tried->message, sizeof tried->message,
             "A is singular in %s (rank %" PRId64 " of %" PRId64
             ") and b is not in the range found; x "
             "is a least-squares solution",
             spargel_type_name(tried->factors.factor_type), tried->factors.rank, work->shape.cols);
  else
    snprintf(tried->message, sizeof tried->message,
             "the residual is above the tolerance of %.2e, though the backward error is %.2e: that "
             "tolerance is too small for %s, or A is too ill-conditioned for it",
             goal, found->backward_error, spargel_type_name(vector_type(work)));
}

int solve_by_qr(const arguments *given, job *work, attempt *tried) {
  *tried = (attempt){.by_qr = true,
                     .result.precond = SPARGEL_PRECOND_NONE,
                     .factors.size = sizeof tried->factors,
                     .accuracy.size = sizeof tried->accuracy};
  STEP(prepare_vectors(given, work));
  factorize_and_solve(given, work, tried);
  tried->result.iteration_type = tried->factors.factor_type;
  tried->result.b_norm = tried->accuracy.b_norm;
  tried->result.residual = tried->accuracy.residual;
  tried->result.relative_residual = tried->accuracy.relative_residual;
  judge(given, work, tried);
  return 0;
}
