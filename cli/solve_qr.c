/* spargel solve, by a QR factorization */
#include "progress.h"
#include "report.h"
#include "solve.h"

static void factorize_and_solve(const arguments *given, job *work, attempt *tried,
                                spargel_qr_result *results) {
  spargel_qr_options options = given->qr;
  options.type = vector_type(work);
  options.flags |= given->solve.flags & SPARGEL_MIXED_PRECISION;
  options.damping = given->solve.damping;
  spargel_qr *qr = NULL;
  begin_progress(work->context);
  double start = seconds_now();
  spargel_status status = spargel_qr_analyze(work->context, work->A, &options, &qr);
  tried->analyze_seconds = seconds_now() - start;
  if (status == SPARGEL_OK)
    status = spargel_qr_factorize(qr);
  tried->factorize_seconds = seconds_now() - start - tried->analyze_seconds;
  if (status == SPARGEL_OK)
    status = spargel_qr_describe(qr, &tried->qr);
  if (status == SPARGEL_OK)
    status = spargel_qr_solve(qr, SPARGEL_OP_NONE, work->b, work->other_x, results);
  set_status(tried, status);
  end_progress(work->context);
  spargel_qr_destroy(qr);
}

int solve_by_qr(const arguments *given, job *work, attempt *tried) {
  spargel_qr_result *results;
  STEP(host_array(given, work, work->right_hand_sides, sizeof *results, (void **)&results));
  STEP(make_zero_x(given, work, &work->other_x));
  results->size = sizeof *results;
  *tried = (attempt){.by = BY_QR, .qr.size = sizeof tried->qr};
  factorize_and_solve(given, work, tried, results);
  const spargel_qr_info *info = &tried->qr;
  bool singular = work->shape.rows == work->shape.cols && info->rank < work->shape.cols;
  tried->factors = (factor_summary){info->factor_type, info->factor_backend, info->rank, singular};
  for (int64_t j = 0; j < work->right_hand_sides && has_x(tried); j++)
    judge_column(given, work, j, &results[j], tried);
  note_shortfall(work, tried);
  return 0;
}
