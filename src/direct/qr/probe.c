#include "direct/qr/probe.h"

#include <float.h>
#include <math.h>

#include "dense/passes.h"
#include "direct/refine.h"

spargel_status spg_open_probe(const spg_factors *F, int64_t count, spg_probe *probe) {
  const spg_precisions *precisions = &F->settings->precisions;
  spargel_type wide = spg_double_type(F->settings->type);
  int64_t rows = F->B.by_row.rows, cols = F->B.by_row.cols;
  *probe = (spg_probe){F,
                       precisions,
                       {.context = precisions->device},
                       {.context = precisions->outer.context},
                       .seed = 1,
                       .through_q = F->schedule.keep_q};
  SPG_NEW(&probe->pool, probe->host, spg_max(rows, cols) * F->B.parts);
  SPG_TRY(spg_open_qr_vectors(&probe->inner, F, count, &probe->vectors));
  SPG_TRY(spg_arena_alloc(&probe->outer, wide, count * cols, &probe->all));
  probe->v = spg_nth_vector(probe->all, cols, 0);
  SPG_TRY(spg_arena_alloc(&probe->outer, wide, cols, &probe->step));
  return spg_arena_alloc(&probe->outer, wide, rows, &probe->image);
}

spargel_status spg_close_probe(spg_probe *probe, spargel_status status) {
  spg_arena_free(&probe->inner);
  spg_arena_free(&probe->outer);
  spg_pool_free(&probe->pool);
  return status;
}

double spg_next_random(spg_probe *probe) {
  probe->seed = probe->seed * UINT64_C(6364136223846793005) + 1;
  double uniform = (double)(probe->seed >> 12) * 0x1p-52 - 0.5;
  return uniform + copysign(0.5, uniform);
}

void spg_draw_columns(spg_probe *probe, bool dependent) {
  const spg_factors *F = probe->F;
  double *value = probe->host;
  for (int64_t j = 0; j < probe->v.count; j++)
    for (int part = 0; part < F->B.parts; part++)
      *value++ = (F->r_slots[j] < 0) == dependent ? spg_next_random(probe) : 0;
}

spargel_status spg_set_unit(const spg_probe *probe, spg_array vector, int64_t place) {
  static const double one[] = {1, 0};
  SPG_TRY(spg_zero(probe->outer.context, vector));
  return spg_upload(probe->outer.context, spg_array_slice(vector, place, 1), one);
}

spargel_status spg_probe_norm(const spg_probe *probe, spg_array vector, double *norm) {
  return spg_combine(probe->outer.context, probe->precisions->scalars, vector, (spg_array){0}, 1,
                     vector, norm);
}

spargel_status spg_load_image(const spg_probe *probe, int64_t j) {
  if (probe->through_q)
    return spg_send_in(probe->precisions, probe->image, spg_by_row(&probe->vectors, j));
  SPG_TRY(spg_probe_multiply(probe, true, probe->image, probe->step));
  return spg_send_in(probe->precisions, probe->step, spg_by_column(&probe->vectors, j));
}

spargel_status spg_solve_for_images(const spg_probe *probe) {
  SPG_TRY(probe->through_q ? spg_reflect(&probe->vectors, true)
                           : spg_divide_by_r_adjoint(&probe->vectors));
  return spg_divide_by_r(&probe->vectors);
}

spargel_status spg_subtract_step(const spg_probe *probe, int64_t j, double *norm) {
  spg_array v = spg_nth_vector(probe->all, probe->v.count, j);
  SPG_TRY(spg_bring_out(probe->precisions, spg_by_column(&probe->vectors, j), probe->step));
  return spg_combine(probe->outer.context, probe->precisions->scalars, v, v, -1, probe->step, norm);
}

spargel_status spg_refine_to_zero(const spg_probe *probe, double *norm) {
  SPG_TRY(spg_load_image(probe, 0));
  SPG_TRY(spg_solve_for_images(probe));
  return spg_subtract_step(probe, 0, norm);
}

spargel_status spg_find_null_vector(const spg_probe *probe, spg_null_test *test) {
  enum { MOST_ROUNDS = 30 };
  SPG_TRY(spg_upload(probe->outer.context, probe->v, probe->host));
  SPG_TRY(spg_probe_multiply(probe, false, probe->v, probe->image));
  double before = INFINITY;
  for (int round = 0; round < MOST_ROUNDS; round++, before = test->residual) {
    SPG_TRY(spg_refine_to_zero(probe, &test->norm));
    SPG_TRY(spg_probe_multiply(probe, false, probe->v, probe->image));
    SPG_TRY(spg_probe_norm(probe, probe->image, &test->residual));
    if (!(test->residual < before / 2) || test->residual == 0 ||
        (round > 0 && test->residual < DBL_EPSILON * test->norm))
      break;
  }
  return SPARGEL_OK;
}
