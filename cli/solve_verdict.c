/* Whether the x that a factorization gave meets the tolerance of spargel solve. */
#include <math.h>
#include <string.h>

#include "solve.h"

void set_status(attempt *tried, spargel_status status) {
  static const char field[] = "options->memory_limit";
  const char *message = status == SPARGEL_OK ? "" : spargel_last_error();
  const char *found = strstr(message, field);
  tried->status = status;
  if (found)
    snprintf(tried->message, sizeof tried->message, "%.*s--memory-limit%s", (int)(found - message),
             message, found + strlen(field));
  else
    snprintf(tried->message, sizeof tried->message, "%s", message);
}

void judge_column(const arguments *given, const job *work, int64_t column,
                  const spargel_qr_result *found, attempt *tried) {
  bool least_squares = work->shape.rows != work->shape.cols || given->solve.damping > 0;
  bool asked = given->solve.rtol > 0 || given->solve.atol > 0;
  double usual = is_double(vector_type(work)) ? 1e-8 : 1e-5;
  double rtol = asked ? given->solve.rtol : usual;
  double goal = fmax(rtol * found->b_norm, given->solve.atol);
  double normal_goal = (rtol > 0 ? rtol : usual) * found->a_norm * found->residual;
  bool met = found->residual <= goal ||
             (least_squares && (!asked || found->normal_residual <= normal_goal));
  bool library_failed = tried->status != SPARGEL_OK; /* and its message names the column */
  spargel_solve_result result = {.status =
                                     library_failed || met ? found->status : SPARGEL_STAGNATION,
                                 .precond = SPARGEL_PRECOND_NONE,
                                 .iteration_type = tried->factors.type,
                                 .residual = found->residual,
                                 .relative_residual = found->relative_residual,
                                 .b_norm = found->b_norm,
                                 .tolerance = goal,
                                 .column = column};
  if (note_column(tried, &result))
    tried->accuracy = *found;
}

void note_shortfall(const job *work, attempt *tried) {
  const char *type = spargel_type_name(vector_type(work));
  if (tried->status != SPARGEL_OK || tried->result.status == SPARGEL_OK)
    return;
  tried->status = tried->result.status;
  if (!tried->factors.singular)
    snprintf(tried->message, sizeof tried->message,
             "the residual is above the tolerance of %.2e, though the backward error is %.2e: that "
             "tolerance is too small for %s, or A is too ill-conditioned for it",
             tried->result.tolerance, tried->accuracy.backward_error, type);
  else if (tried->by == BY_DIRECT && tried->direct.info.kind != SPARGEL_FACTOR_QR)
    snprintf(tried->message, sizeof tried->message,
             "A is singular in %s, and there is no room for the QR factorization that would give a "
             "least-squares solution",
             type);
  else
    snprintf(tried->message, sizeof tried->message,
             "A is singular in %s (rank %" PRId64 " of %" PRId64
             ") and b is not in the range found; x is a least-squares solution",
             type, tried->factors.rank, work->shape.cols);
}
