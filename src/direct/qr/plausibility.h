/* A residual cannot show that x is huge where a moderate one would do. These measures can. */
#ifndef SPG_QR_PLAUSIBILITY_H
#define SPG_QR_PLAUSIBILITY_H

#include "direct/qr/qr.h"
#include "direct/qr/verdict.h"

/* A solution of B x = b, in the outer precision and in the scaled copy's units. */
typedef struct {
  spg_array x;
  double b_norm;
  spg_array like_b, like_x, spare; /* these are spoiled; the last is as long as b at least */
} spg_solution;

/* Sets the evidence's `basic_length`, `sensitivity` and faint column, where they could matter. */
spargel_status spg_measure_plausibility(spargel_qr *qr, const spg_solution *solution,
                                        spg_evidence *found);

#endif
