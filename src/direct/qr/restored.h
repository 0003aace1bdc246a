/* Exact values in tiny units, such as 2^-60 times integers, look just like what cancellation
 * leaves. Only b can tell them apart, so B is factorized with such columns too when a solve needs
 * that. */
#ifndef SPG_QR_RESTORED_H
#define SPG_QR_RESTORED_H

#include "direct/qr/noise.h"
#include "direct/qr/null_space.h"

/* Start one zeroed. */
typedef struct {
  spg_pool pool;
  double *values; /* B's, with those columns; NULL if it has none */
  spg_qr_settings settings;
  spg_factors factors;
  spg_null_space null_space;
  spg_faint_columns faint;
} spg_restored;

/* Sets B's `values` to zero in the columns that seem to be left by cancellation, and keeps those
 * that b could bear out. `type` is b's. */
spargel_status spg_set_aside_columns(const spg_host_matrix *B, spargel_type type, double *values,
                                     spg_restored *restored);

/* Does nothing if it has been done. F has B without those columns. */
spargel_status spg_factorize_restored(const spg_factors *F, spg_restored *restored);

/* Leaves it zeroed. */
void spg_close_restored(spg_restored *restored);

#endif
