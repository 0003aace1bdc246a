/* spargel solve, by the kind of factorization that was asked for or that suits A */
#include "progress.h"
#include "report.h"
#include "solve.h"

static spargel_status factorize(const arguments *given, const job *work, attempt *tried,
                                spargel_factor **factor) {
  spargel_factor_options options = {.size = sizeof options,
                                    .type = vector_type(work),
                                    .kind = given->kind,
                                    .ordering = given->qr.ordering,
                                    .pivoting = given->pivoting,
                                    .flags = given->solve.flags & SPARGEL_MIXED_PRECISION,
                                    .memory_limit = given->qr.memory_limit};
  double start = seconds_now();
  spargel_status status = spargel_factor_analyze(work->context, work->A, &options, factor);
  tried->analyze_seconds = seconds_now() - start;
  if (status == SPARGEL_OK)
    status = spargel_factor_factorize(*factor);
  tried->factorize_seconds = seconds_now() - start - tried->analyze_seconds;
  return status;
}

/* The library refuses an inertia to a matrix that is not Hermitian, which is no failure here. */
static spargel_status examine(const arguments *given, spargel_factor *factor,
                              direct_report *found) {
  found->info.size = sizeof found->info;
  found->determinant.size = sizeof found->determinant;
  spargel_status status = spargel_factor_describe(factor, 0, &found->info);
  if (status == SPARGEL_OK && found->info.kind != SPARGEL_FACTOR_LU)
    found->has_inertia = spargel_factor_inertia(factor, 0, &found->positive, &found->negative,
                                                &found->zero) == SPARGEL_OK;
  if (status == SPARGEL_OK && given->determinant)
    status = spargel_factor_determinant(factor, 0, &found->determinant);
  return status;
}

/* A singular system has a least-squares x, which the tolerance will judge. */
static spargel_status unless_singular(spargel_status status) {
  return status == SPARGEL_SINGULAR ? SPARGEL_OK : status;
}

static void factorize_and_solve(const arguments *given, job *work, attempt *tried,
                                spargel_factor_result *results) {
  spargel_factor *factor = NULL;
  begin_progress(work->context);
  spargel_status status = factorize(given, work, tried, &factor);
  if (status == SPARGEL_OK)
    status = spargel_factor_solve(factor, SPARGEL_OP_NONE, work->b, work->other_x, results);
  set_status(tried, unless_singular(status));
  if (has_x(tried) && (status = examine(given, factor, &tried->direct)) != SPARGEL_OK)
    set_status(tried, status);
  end_progress(work->context);
  spargel_factor_destroy(factor);
}

int solve_directly(const arguments *given, job *work, attempt *tried) {
  spargel_factor_result *results;
  STEP(host_array(given, work, work->right_hand_sides, sizeof *results, (void **)&results));
  STEP(make_zero_x(given, work, &work->other_x));
  results->size = sizeof *results;
  *tried = (attempt){.by = BY_DIRECT};
  factorize_and_solve(given, work, tried, results);
  const spargel_factor_info *info = &tried->direct.info;
  tried->factors =
      (factor_summary){info->factor_type, info->factor_backend, info->rank, info->singular};
  for (int64_t j = 0; j < work->right_hand_sides && has_x(tried); j++)
    judge_column(given, work, j,
                 &(spargel_qr_result){.status = unless_singular(results[j].status),
                                      .refinements = results[j].refinements,
                                      .residual = results[j].residual,
                                      .relative_residual = results[j].relative_residual,
                                      .b_norm = results[j].b_norm,
                                      .backward_error = results[j].backward_error},
                 tried);
  note_shortfall(work, tried);
  return 0;
}
