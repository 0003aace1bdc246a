/* A residual cannot show that x is huge where a moderate one would do. These measures can. */
#ifndef SPG_QR_PLAUSIBILITY_H
#define SPG_QR_PLAUSIBILITY_H

#include "direct/qr/noise.h"
#include "direct/qr/null_space.h"
#include "direct/qr/verdict.h"

/* A solution of B x = b, in the outer precision and in the scaled copy's units. */
typedef struct {
  const spg_factors *F;
  spg_null_space *null_space;
  const spg_faint_columns *faint;
  spg_array x;
  double b_norm;
  spg_array like_b, like_x, spare; /* these are spoiled; the last is as long as b at least */
} spg_solution;

/* Sets the evidence's `basic_length`, `sensitivity` and faint column, where they could matter. */
spargel_status spg_measure_plausibility(const spg_solution *solution, spg_evidence *found);

#endif
