/* The object behind spargel_qr. */
#ifndef SPG_QR_QR_H
#define SPG_QR_QR_H

#include "direct/operands.h"
#include "direct/qr/restored.h"
#include "direct/qr/whole.h"

struct spargel_qr {
  spargel_context *context;
  spg_sorted_view sorted;
  spg_qr_settings settings, in_double;

  spg_pool pool;
  spg_host_matrix A;
  double *values; /* A's, in double precision */

  bool adjoint;           /* B is A^H */
  double *stacked_values; /* B's, if it has a diagonal below it for damping */
  spg_faint_columns faint;
  spg_factors factors;
  spg_null_space null_space;
  spg_restored restored;
  spg_whole *whole; /* calls that take a const qr fill it too */
};

/* Checks that `qr` is not NULL and has factors. */
spargel_status spg_check_factors(const spargel_qr *qr);

/* Checks `qr` likewise, and gives the factors that have its Q, R and P. */
spargel_status spg_explicit_factors(const spargel_qr *qr, const spg_factors **F);

/* The host's context, where a device has no double precision, reports to the caller's monitor. */
static inline void spg_share_monitor(const spargel_qr *qr) {
  qr->settings.precisions.outer.context->monitor = qr->context->monitor;
}

/* Returns how to take a b and an x with these numbers of rows, for a solve or a product with op. */
spg_operand_options spg_qr_operand_options(const spargel_qr *qr, spargel_op op, int64_t rows,
                                           int64_t cols);

#endif
