/* spargel_qr_solve: solves a few columns at a time, and judges each as the caller gets it. */
#include <math.h>

#include "core/sized.h"
#include "qr/least_norm.h"
#include "qr/operands.h"
#include "solve/passes.h"

typedef struct {
  spargel_qr *qr;
  bool adjoint; /* op(A) is B^H, or its conjugate */
  spg_qr_operands operands;
  int exponents[SPG_QR_MOST_COLUMNS];
  double b_norms[SPG_QR_MOST_COLUMNS];
  int64_t refinements[SPG_QR_MOST_COLUMNS];

  int64_t failed_column; /* the first, or -1 */
  spargel_qr_result failure;
} solver;

static double scaled_a_norm(const spargel_qr *qr) {
  return ldexp(qr->a_norm, -spg_exponent_of(&qr->factors));
}

static spargel_status norm_of(const solver *job, spg_array vector, double *norm) {
  const spg_qr_operands *v = &job->operands;
  int exponent;
  SPG_TRY(spg_normalize(v->outer.context, v->sides->scalars, vector, &exponent, norm));
  *norm = ldexp(*norm, exponent);
  return SPARGEL_OK;
}

/* Spoils x. The norms are of the scaled system until they are stored. */
static spargel_status judge(const solver *job, int64_t j, spargel_qr_result *result) {
  const spg_qr_operands *v = &job->operands;
  const spg_factors *F = &job->qr->factors;
  spg_array b = spg_nth_vector(v->b, v->rows, j), x = spg_nth_vector(v->x, v->cols, j);
  spg_array r = spg_array_slice(v->spare, v->rows + v->cols, v->rows);
  double x_norm, residual, normal, b_norm = job->b_norms[j];
  int r_exponent;
  SPG_TRY(spg_multiply_by_b(F, job->adjoint, x, v->spare, r));
  SPG_TRY(norm_of(job, x, &x_norm));
  SPG_TRY(spg_combine(v->outer.context, v->sides->scalars, r, b, -1, r, NULL));
  SPG_TRY(spg_normalize(v->outer.context, v->sides->scalars, r, &r_exponent, &residual));
  SPG_TRY(spg_multiply_by_b(F, !job->adjoint, r, v->spare, x));
  SPG_TRY(norm_of(job, x, &normal));
  double a_norm = scaled_a_norm(job->qr);
  double error = F->schedule.rank == v->rows ? residual : normal == 0 ? 0 : normal / a_norm;
  *result = (spargel_qr_result){
      .size = sizeof *result,
      .refinements = job->refinements[j],
      .residual = ldexp(residual, r_exponent + job->exponents[j]),
      .relative_residual = b_norm == 0 ? 0 : ldexp(residual, r_exponent) / b_norm,
      .normal_residual = ldexp(normal, r_exponent + job->exponents[j] + spg_exponent_of(F)),
      .a_norm = job->qr->a_norm,
      .b_norm = ldexp(b_norm, job->exponents[j]),
      .backward_error = error == 0         ? 0
                        : isfinite(x_norm) ? ldexp(error, r_exponent) / (a_norm * x_norm + b_norm)
                                           : INFINITY};
  return SPARGEL_OK;
}

/* Leaving out the dependent columns changes each by up to the tolerance. That is no excuse where
 * the tolerance is the default one of a lower precision than the caller's. */
static double largest_error(const spargel_qr *qr) {
  const spg_factors *F = &qr->factors;
  double largest = spg_is_double(qr->settings.type) ? 1e-10 : 1e-4;
  if (qr->settings.tolerance == 0 && qr->settings.type != qr->settings.sides.inner_type)
    return largest;
  double dependent = (double)(F->B.by_row.cols - F->schedule.rank);
  return fmax(largest, 2 * F->options.tolerance * sqrt(dependent));
}

/* A huge x makes any residual a small backward error, but no minimizer does worse than zero. */
static bool is_worse_than_zero(const spargel_qr_result *result) {
  return result->relative_residual > 1.01;
}

static bool is_accurate(const spargel_qr *qr, const spargel_qr_result *result) {
  return result->backward_error <= largest_error(qr) && !is_worse_than_zero(result);
}

static spargel_status solve_some(solver *job, int64_t first, int64_t count,
                                 spargel_qr_result *results) {
  const spg_qr_operands *v = &job->operands;
  const spg_factors *F = &job->qr->factors;
  for (int64_t j = 0; j < count; j++)
    SPG_TRY(spg_take_operand(v, first + j, spg_nth_vector(v->b, v->rows, j), &job->exponents[j],
                             &job->b_norms[j]));
  if (job->adjoint && !spg_has_full_rank(F))
    SPG_TRY(spg_solve_least_norm(F, scaled_a_norm(job->qr), count, v->b, v->x, job->refinements));
  else
    SPG_TRY(spg_solve_refined(F, job->adjoint, count, v->b, v->x, job->refinements));
  for (int64_t j = 0; j < count; j++) {
    spargel_qr_result result;
    SPG_TRY(spg_give_operand(v, first + j, spg_nth_vector(v->x, v->cols, j),
                             job->exponents[j] - spg_exponent_of(F)));
    SPG_TRY(judge(job, j, &result));
    result.status = is_accurate(job->qr, &result) ? SPARGEL_OK : SPARGEL_STAGNATION;
    if (job->failed_column < 0 && result.status != SPARGEL_OK) {
      job->failed_column = first + j;
      job->failure = result;
    }
    if (results)
      SPG_TRY(spg_sized_write_item("results", results, first + j, &result, sizeof result));
  }
  return SPARGEL_OK;
}

static spargel_status report_stagnation(const solver *job) {
  const spargel_qr *qr = job->qr;
  double error = job->failure.backward_error;
  if (isfinite(error) && is_worse_than_zero(&job->failure))
    return SPG_FAIL(SPARGEL_STAGNATION,
                    "the solution for column %" PRId64
                    " of b (counting from 0) has a residual of %.2g times b; A is nearly singular "
                    "in %s, and a larger tolerance for the rank may help",
                    job->failed_column, job->failure.relative_residual,
                    spargel_type_name(qr->settings.sides.inner_type));
  const char *cause = !isfinite(error) ? "x is out of its type's range"
                      : qr->settings.type != qr->settings.sides.inner_type
                          ? "A may be too ill-conditioned for factors in single precision"
                      : qr->settings.flags & SPARGEL_QR_DISCARD_Q
                          ? "A may be too ill-conditioned to solve without Q"
                          : "A may be too ill-conditioned, or x too small for its type";
  return SPG_FAIL(SPARGEL_STAGNATION,
                  "the solution for column %" PRId64
                  " of b (counting from 0) has a backward error of %.2g; %s",
                  job->failed_column, error, cause);
}

static spargel_status solve(solver *job, spargel_qr_result *results) {
  spg_qr_operands *v = &job->operands;
  int64_t count = v->system.count;
  if (results && count > 0)
    SPG_TRY(spg_sized_check("results", results));
  for (int64_t first = 0; first < count; first += v->most)
    SPG_TRY(solve_some(job, first, spg_min(v->most, count - first), results));
  SPG_TRY(spargel_synchronize(job->qr->context));
  return job->failed_column < 0 ? SPARGEL_OK : report_stagnation(job);
}

spargel_status spargel_qr_solve(spargel_qr *qr, spargel_op op, const spargel_dense *b,
                                spargel_dense *x, spargel_qr_result *results) {
  SPG_TRY(spg_check_factors(qr));
  SPG_TRY(spg_check_op("op", op));
  solver job = {qr, spg_transposes(op) != qr->adjoint, .failed_column = -1};
  spargel_status status =
      spg_open_operands(qr, spg_transposes(op) != spg_conjugates(op), b,
                        spg_equation_count(&qr->factors, job.adjoint), x,
                        spg_equation_count(&qr->factors, !job.adjoint), &job.operands);
  if (status == SPARGEL_OK)
    status = solve(&job, results);
  spg_close_operands(&job.operands);
  return status;
}
