/* The two substitutions with a spargel_factor, without refinement or a check. */
#include "backend/primitives.h"
#include "direct/factor_job.h"

static spargel_status copy_as(spg_arena *scratch, const spg_vectors *from, spargel_type type,
                              spg_vectors *copy) {
  spg_array values;
  spg_value_map map = {0};
  SPG_TRY(spg_arena_alloc(scratch, type, spg_element_count(from), &values));
  *copy = spg_stacked_like(from, values);
  SPG_TRY(spg_tabulate(scratch, spg_place_in(from, copy, (spg_array){0}),
                       spg_index_type_for(from->values.count), values.count, &map.positions));
  return spg_gather(scratch->context, from->values, map, values);
}

static spargel_status sweep_on_host(spg_ldu_solver *s, spargel_op op, const spg_vectors *b,
                                    const spg_vectors *x) {
  const spg_precisions *precisions = &s->settings->precisions;
  spg_arena scratch = {.context = precisions->outer.context};
  spg_vectors near = *b;
  spargel_status status = spg_arena_alloc(&scratch, b->values.type, b->values.count, &near.values);
  if (status == SPARGEL_OK)
    status = spg_bring_out(precisions, b->values, near.values);
  if (status == SPARGEL_OK)
    status = spg_sweep(s->F, op, &near, &near);
  if (status == SPARGEL_OK)
    status = spg_send_in(precisions, near.values, x->values);
  spg_arena_free(&scratch);
  return status;
}

/* For factors that take only vectors of the handle's type, or are not on its device. */
static spargel_status substitute_copies(spargel_factor *factor, spg_factor_part *part,
                                        const spg_direct_job *job, spg_arena *scratch) {
  spargel_type type = factor->settings.options.type;
  spg_vectors b, x, converted;
  spg_array values;
  SPG_TRY(copy_as(scratch, &job->b, type, &b));
  SPG_TRY(spg_arena_alloc(scratch, type, spg_element_count(&job->x), &values));
  x = spg_stacked_like(&job->x, values);
  if (part->qr) {
    spargel_dense in = spg_vectors_as_dense(factor->context, &b),
                  out = spg_vectors_as_dense(factor->context, &x);
    spargel_status status = spargel_qr_solve(part->qr, job->op, &in, &out, NULL);
    if (status != SPARGEL_OK && status != SPARGEL_STAGNATION)
      return status;
  } else {
    SPG_TRY(sweep_on_host(&part->ldu, job->op, &b, &x));
  }
  SPG_TRY(copy_as(scratch, &x, job->x.values.type, &converted));
  return spg_scatter(factor->context, converted.values, spg_place_in(&job->x, &x, (spg_array){0}),
                     values.count, job->x.values);
}

static spargel_status substitute_part(spargel_factor *factor, spg_factor_part *part,
                                      const spg_direct_job *job) {
  bool is_direct = !part->qr && part->ldu.F->device == factor->context;
  int64_t most = part->qr ? job->b.count : spg_ldu_columns(&part->ldu);
  for (int64_t first = 0; first < job->b.count; first += most) {
    spg_direct_job some = spg_job_columns(*job, first, most);
    spg_arena scratch = {.context = factor->context};
    spargel_status status = is_direct ? spg_sweep(part->ldu.F, job->op, &some.b, &some.x)
                                      : substitute_copies(factor, part, &some, &scratch);
    spg_arena_free(&scratch);
    SPG_TRY(status);
  }
  return SPARGEL_OK;
}

/* The shared factors write every item's x, which may be the b of one that is set apart. */
static spargel_status substitute_each(spargel_factor *factor, spg_direct_job job,
                                      spg_arena *scratch) {
  spg_vectors b = job.b;
  if (factor->shared && spg_arrays_overlap(factor->context, b.values, job.x.values))
    SPG_TRY(copy_as(scratch, &b, b.values.type, &job.b));
  if (factor->shared)
    SPG_TRY(substitute_part(factor, factor->shared, &job));
  for (int64_t item = 0; item < factor->items; item++) {
    spg_direct_job own = spg_job_item(job, item);
    if (factor->apart[item])
      SPG_TRY(substitute_part(factor, factor->apart[item], &own));
  }
  return SPARGEL_OK;
}

spargel_status spg_substitute_vectors(spargel_factor *factor, spargel_op op, const spg_vectors *b,
                                      const spg_vectors *x) {
  spg_direct_job job = {op, *b, *x};
  if (factor->apart_count == 0)
    return substitute_part(factor, factor->shared, &job);
  spg_arena scratch = {.context = factor->context};
  spargel_status status = substitute_each(factor, job, &scratch);
  spg_arena_free(&scratch);
  return status;
}

spargel_status spargel_factor_substitute(spargel_factor *factor, spargel_op op,
                                         const spargel_dense *b, spargel_dense *x) {
  spg_direct_job job = {op};
  SPG_TRY(spg_require_factors(factor));
  SPG_TRY(spg_read_job(factor, b, x, &job));
  return spg_substitute_vectors(factor, op, &job.b, &job.x);
}
