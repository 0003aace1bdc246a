/* Q, R and P as the caller sees them. Factors that are updated for dense rows have no triangular R,
 * so B is factorized whole when one of these is first asked for. */
#ifndef SPG_QR_WHOLE_H
#define SPG_QR_WHOLE_H

#include "direct/qr/factors.h"

/* Start one zeroed. */
typedef struct {
  spg_qr_settings settings;
  spg_factors factors;
} spg_whole;

/* Gives F itself, or factors in `whole` with F's scaling and F's dependent columns. */
spargel_status spg_find_whole_factors(const spg_factors *F, spg_whole *whole,
                                      const spg_factors **found);

#endif
