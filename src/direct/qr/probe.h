/* Vectors that are sent through the factors to learn about them. All are in the scaled copy's
 * order. The "basis" is its independent columns, and R11 is their triangle of R. */
#ifndef SPG_QR_PROBE_H
#define SPG_QR_PROBE_H

#include "direct/qr/substitution.h"

typedef struct {
  const spg_factors *F;
  const spg_precisions *precisions;
  spg_arena inner, outer;
  spg_pool pool;
  spg_qr_vectors vectors;
  /* In the outer precision. `all` has as many vectors as `vectors`, and v is the first of them.
   * `image` has an element for each row. */
  spg_array all, v, step, image;
  double *host; /* room for any one vector */
  uint64_t seed;
  bool through_q; /* or else through R^H R. It starts true if Q is kept. */
} spg_probe;

/* `probe` needs closing whatever this returns. The second passes `status` on. */
spargel_status spg_open_probe(const spg_factors *F, int64_t count, spg_probe *probe);
spargel_status spg_close_probe(spg_probe *probe, spargel_status status);

/* From 1/2 to 1 in size, and of either sign. */
double spg_next_random(spg_probe *probe);

/* Fills the host's vector with random values at the dependent columns, or at the others. */
void spg_draw_columns(spg_probe *probe, bool dependent);

/* Makes `vector` the unit vector with a 1 at `place`. */
spargel_status spg_set_unit(const spg_probe *probe, spg_array vector, int64_t place);

spargel_status spg_probe_norm(const spg_probe *probe, spg_array vector, double *norm);

static inline spargel_status spg_probe_multiply(const spg_probe *probe, bool adjoint, spg_array x,
                                                spg_array y) {
  return spg_multiply_by_copy(&probe->F->copy, adjoint, 1, x, 0, y);
}

/* A step of refinement for B v = 0 is v -= R^-1 Q^H B v. The first takes `image` as B v for vector
 * j, the second solves for all vectors, and the third leaves vector j's step in `step`. */
spargel_status spg_load_image(const spg_probe *probe, int64_t j);
spargel_status spg_solve_for_images(const spg_probe *probe);
spargel_status spg_subtract_step(const spg_probe *probe, int64_t j, double *norm);

/* All three, for a probe with one vector. */
spargel_status spg_refine_to_zero(const spg_probe *probe, double *norm);

/* Starts from the host's vector, and refines v for as long as that halves B v, which it leaves in
 * `image`. Sets the test's norm and residual. */
spargel_status spg_find_null_vector(const spg_probe *probe, spg_null_test *test);

#endif
