/* spargel_qr_apply_q. The fronts leave R's rows scattered among the slots, so Q as the caller sees
 * it ends with a permutation that brings them to the top. */
#include "direct/qr/qr.h"
#include "direct/qr/substitution.h"

typedef struct {
  const spg_factors *F;
  bool adjoint;
  spg_operands operands;
  spg_pool pool;
  spg_arena arena; /* beside the factors */
  spg_qr_vectors vectors;
  spg_array into_slots, out_of_slots;
} applier;

static spargel_status find_orders(applier *job) {
  const spg_factors *F = job->F;
  int32_t rows = F->B.by_row.rows, count = 0, *order, *places;
  SPG_NEW(&job->pool, order, rows);
  SPG_NEW(&job->pool, places, rows);
  spg_fill_ints(places, rows, -1);
  for (int32_t j = 0; j < F->B.by_row.cols; j++)
    if (F->r_slots[j] >= 0)
      places[F->r_slots[j]] = count++;
  for (int32_t slot = 0; slot < rows; slot++)
    if (places[slot] < 0)
      places[slot] = count++;
  spg_invert_order(places, rows, order);
  spg_array own;
  SPG_TRY(spg_arena_alloc(&job->operands.outer, SPARGEL_I32, rows, &own));
  job->into_slots = job->adjoint ? F->copy.axes[0].order : own;
  job->out_of_slots = job->adjoint ? own : F->copy.axes[0].places;
  return spg_upload(job->operands.outer.context, own, job->adjoint ? order : places);
}

static spargel_status apply_to_some(applier *job, int64_t first, int64_t count) {
  const spg_operands *v = &job->operands;
  const spg_precisions *precisions = &job->F->settings->precisions;
  spg_array b = spg_nth_vector(v->b, v->rows, 0), x = spg_nth_vector(v->x, v->rows, 0);
  int exponents[SPG_MOST_COLUMNS];
  for (int64_t j = 0; j < count; j++) {
    double norm;
    SPG_TRY(spg_take_operand(v, first + j, b, &exponents[j], &norm));
    SPG_TRY(spg_gather(v->outer.context, b, (spg_value_map){.positions = job->into_slots}, x));
    SPG_TRY(spg_send_in(precisions, x, spg_by_row(&job->vectors, j)));
  }
  job->vectors.count = count;
  SPG_TRY(spg_reflect(&job->vectors, job->adjoint));
  for (int64_t j = 0; j < count; j++) {
    SPG_TRY(spg_bring_out(precisions, spg_by_row(&job->vectors, j), b));
    SPG_TRY(spg_gather(v->outer.context, b, (spg_value_map){.positions = job->out_of_slots}, x));
    SPG_TRY(spg_give_operand(v, first + j, x, exponents[j]));
  }
  return SPARGEL_OK;
}

static spargel_status apply(applier *job) {
  spg_operands *v = &job->operands;
  SPG_TRY(find_orders(job));
  SPG_TRY(spg_open_qr_vectors(&job->arena, job->F, v->most, &job->vectors));
  for (int64_t first = 0; first < v->system.count; first += v->most)
    SPG_TRY(apply_to_some(job, first, spg_min(v->most, v->system.count - first)));
  return spargel_synchronize(v->inner.context);
}

spargel_status spargel_qr_apply_q(spargel_qr *qr, spargel_op op, const spargel_dense *b,
                                  spargel_dense *x) {
  SPG_TRY(spg_check_factors(qr));
  SPG_TRY(spg_check_op("op", op));
  SPG_REQUIRE(qr->factors.schedule.keep_q, "qr has no Q: it was made with SPARGEL_QR_DISCARD_Q");
  const spg_factors *F;
  SPG_TRY(spg_explicit_factors(qr, &F));
  applier job = {F, spg_transposes(op), .arena.context = spg_device_of(F)};
  int64_t rows = qr->factors.B.by_row.rows;
  spg_operand_options options = spg_qr_operand_options(qr, op, rows, rows);
  spargel_status status = spg_open_operands(&options, b, x, &job.operands);
  if (status == SPARGEL_OK)
    status = apply(&job);
  spg_close_operands(&job.operands);
  spg_arena_free(&job.arena);
  spg_pool_free(&job.pool);
  return status;
}
