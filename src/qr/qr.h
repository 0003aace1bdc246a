/* The object behind spargel_qr. */
#ifndef SPG_QR_H
#define SPG_QR_H

#include "qr/factors.h"

struct spargel_qr {
  spargel_context *context;
  spg_sorted_view sorted;
  spg_qr_settings settings;

  spg_pool pool;
  spg_host_matrix A;
  double *values; /* A's, in double precision */
  double a_norm;

  bool adjoint; /* B is A^H */
  spg_factors factors;
};

/* Checks that `qr` is not NULL and has factors. */
spargel_status spg_check_factors(const spargel_qr *qr);

#endif
