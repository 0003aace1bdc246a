/* A substitution with the factors: one launch permutes and scales b, the back end sweeps forward
 * and back, and one launch permutes and scales x. */
#include "direct/ldu/factors.h"
#include "matrix/matrix.h"

int64_t spg_sweep_bytes(const spg_ldu *F) {
  int64_t element = (int64_t)spargel_type_size(F->layout.type);
  int64_t wide = (int64_t)spargel_type_size(spg_double_type(F->type));
  return F->items * (F->layout.order * (element + wide + 20) + F->layout.row_count * element);
}

void spg_close_sweeps(spg_ldu *F) {
  spg_arena_free(&F->sweeps.arena);
  F->sweeps = (spg_sweeps){.arena.context = F->device};
}

static spargel_status allocate(spg_ldu *F, int64_t count) {
  spg_sweeps *s = &F->sweeps;
  int64_t vectors = F->items * count, elements = vectors * F->layout.order;
  SPG_TRY(spg_arena_alloc(&s->arena, F->layout.type, elements, &s->work));
  SPG_TRY(spg_arena_alloc(&s->arena, F->layout.type, vectors * F->layout.row_count, &s->sums));
  SPG_TRY(spg_arena_alloc(&s->arena, spg_double_type(F->type), elements, &s->staged));
  SPG_TRY(spg_arena_alloc(&s->arena, SPARGEL_I64, elements, &s->sources));
  SPG_TRY(spg_arena_alloc(&s->arena, SPARGEL_I32, elements, &s->equations));
  SPG_TRY(spg_arena_alloc(&s->arena, SPARGEL_I32, elements, &s->results));
  SPG_TRY(spg_arena_alloc(&s->arena, SPARGEL_I32, elements, &s->unknowns));
  s->capacity = count;
  return SPARGEL_OK;
}

static spargel_status reserve(spg_ldu *F, int64_t count) {
  if (count <= F->sweeps.capacity)
    return SPARGEL_OK;
  spg_close_sweeps(F);
  spargel_status status = allocate(F, count);
  if (status != SPARGEL_OK)
    spg_close_sweeps(F);
  return status;
}

/* The back end takes all the vectors of one item, and then those of the next. */
static spg_vectors work_for(const spg_ldu *F, const spg_vectors *b) {
  spg_vectors work = spg_stacked_like(b, F->sweeps.work);
  work.column_stride = b->length;
  work.item_stride = b->count * b->length;
  return work;
}

/* Tabulates where each element of the work comes from, and each element of x, which has no gaps.
 * The other two tables give their lines of A, and so their scales. */
static spargel_status fill_tables(spg_ldu *F, bool transposed, const spg_vectors *b,
                                  const spg_vectors *x) {
  spg_sweeps *s = &F->sweeps;
  if (transposed == s->transposed && spg_same_layout(b, &s->b) && spg_same_layout(x, &s->x))
    return SPARGEL_OK;
  spg_vectors work = work_for(F, b);
  spg_array order = F->axes[transposed].order, places = F->axes[!transposed].places;
  s->b = (spg_vectors){0};
  s->sources.type = spg_index_type_for(b->values.count);
  s->sources.count = s->equations.count = s->results.count = s->unknowns.count = work.values.count;
  SPG_TRY(spg_evaluate(F->device, spg_place_in(b, &work, order), s->sources));
  SPG_TRY(spg_evaluate(F->device, ex_load(order, ex_coordinate(1, b->length)), s->equations));
  SPG_TRY(spg_evaluate(F->device, spg_place_in(&work, x, places), s->results));
  SPG_TRY(spg_evaluate(F->device, ex_coordinate(x->row_stride, x->length), s->unknowns));
  s->transposed = transposed;
  s->b = *b;
  s->x = *x;
  return SPARGEL_OK;
}

static spargel_status conjugate(const spg_ldu *F, spg_array values) {
  return spg_gather(F->device, values, (spg_value_map){.conjugate = true}, values);
}

static spargel_status sweep_without_gaps(spg_ldu *F, spargel_op op, const spg_vectors *b,
                                         const spg_vectors *x) {
  const spg_sweeps *s = &F->sweeps;
  spg_ldu_symmetry symmetry = F->layout.symmetry;
  bool transposed = spg_transposes(op) && symmetry == SPG_LDU_UNSYMMETRIC;
  bool conjugates = spg_is_complex(F->type) &&
                    spg_conjugates(op) != (spg_transposes(op) && symmetry == SPG_LDU_HERMITIAN);
  spg_array work = work_for(F, b).values;
  spg_array sums = spg_array_slice(s->sums, 0, F->items * b->count * F->layout.row_count);
  SPG_TRY(fill_tables(F, transposed, b, x));
  SPG_TRY(spg_combine_values(F->device, spg_plain_term(b->values, s->sources),
                             spg_plain_term(F->axes[transposed].scale, s->equations), true, work));
  if (conjugates)
    SPG_TRY(conjugate(F, work));
  SPG_TRY(F->device->backend->ldu->solve(F->schedule, &F->factors,
                                         &(spg_ldu_vectors){b->count, work, sums, transposed}));
  if (conjugates)
    SPG_TRY(conjugate(F, work));
  return spg_combine_values(F->device, spg_plain_term(work, s->results),
                            spg_plain_term(F->axes[!transposed].scale, s->unknowns), true,
                            x->values);
}

spargel_status spg_sweep(spg_ldu *F, spargel_op op, const spg_vectors *b, const spg_vectors *x) {
  if (spg_element_count(b) == 0)
    return SPARGEL_OK;
  SPG_TRY(reserve(F, b->count));
  if (x->values.count == spg_element_count(x))
    return sweep_without_gaps(F, op, b, x);
  spg_vectors staged = spg_stacked_like(x, F->sweeps.staged);
  staged.values.type = x->values.type;
  SPG_TRY(sweep_without_gaps(F, op, b, &staged));
  return spg_scatter(F->device, staged.values, spg_place_in(x, &staged, (spg_array){0}),
                     staged.values.count, x->values);
}
