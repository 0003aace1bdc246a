/* The matrices of the cycle, from those of the hierarchy.
 *
 * W is a multiple of the l1-Jacobi diagonal (Baker, Falgout, Kolev and Yang, 2011): the inverse of
 * each row's sum of magnitudes. The sums are taken with A scaled to a unit diagonal, so the units
 * of the unknowns do not matter. That keeps the eigenvalues of W A below a known bound. So none is
 * estimated, and the cycle is positive definite whenever A is. */
#include <float.h>

#include "backend/maps.h"
#include "dense/passes.h"
#include "matrix/inspect.h"
#include "precond/amg/cycle.h"

/* Single precision serves for diagonals within 2^±RANGE, which leaves room for a residual's fall
 * and for A's condition. */
enum { RANGE = 48 };
enum { ALIGNMENT = 256 }; /* in bytes */
static const double MOST_SENSITIVITY = 0x1p24;

static bool is_solved(const spg_amg_hierarchy *hierarchy, int level) {
  return level == hierarchy->count - 1 && hierarchy->inverse;
}

spargel_status spg_amg_open_cycle(spg_amg_cycle *cycle, const spg_amg_hierarchy *hierarchy) {
  cycle->count = hierarchy->count;
  for (int level = 0; level < cycle->count; level++) {
    const spg_amg_level *from = &hierarchy->levels[level];
    spg_amg_stage *stage = &cycle->stages[level];
    stage->rows = from->A->rows;
    SPG_TRY(
        spg_locate(&cycle->arena, from->A, ex_index(), ex_index(), stage->rows, &stage->diagonal));
  }
  return spg_arena_alloc(&cycle->arena, SPARGEL_CF64, SPG_SCALAR_COUNT, &cycle->scalars);
}

spargel_status spg_amg_choose_type(const spg_amg_cycle *cycle, const spg_amg_hierarchy *hierarchy,
                                   spargel_type *type) {
  const int64_t one = INT64_C(1023) << 52;
  *type = hierarchy->levels[0].A->values.type;
  if (!spg_is_double(*type) || cycle->count == 1 || !(hierarchy->sensitivity <= MOST_SENSITIVITY))
    return SPARGEL_OK;
  for (int level = 0; level < cycle->count; level++) {
    const spg_amg_stage *stage = &cycle->stages[level];
    spg_expr size = ex_magnitude(hierarchy->levels[level].A->values, ex_at(stage->diagonal));
    spg_summary sizes;
    SPG_TRY(spg_summarize(cycle->arena.context, ex_where(size, size, ex_const(one)), stage->rows,
                          &sizes));
    if (spg_image_exponent(sizes.min) < -RANGE || spg_image_exponent(sizes.max) > RANGE)
      return SPARGEL_OK;
  }
  *type = spg_single_type(*type);
  return SPARGEL_OK;
}

static void free_stages(spg_amg_cycle *cycle) {
  for (spg_amg_stage *stage = cycle->stages; stage < cycle->stages + cycle->count; stage++)
    for (int i = 0; i < SPG_AMG_MATRICES; i++) {
      spargel_matrix_destroy(stage->matrices[i]);
      stage->matrices[i] = NULL;
    }
  spg_arena_drop(&cycle->arena, cycle->weights);
  cycle->weights = (spg_array){0};
}

/* Takes an array from the front of `room` if it fits there, and otherwise allocates it. */
static spargel_status take_values(const spg_amg_cycle *cycle, spg_array *room, spargel_matrix *A) {
  spg_array part = {room->buffer, room->offset, A->entries, cycle->type};
  int64_t bytes = spg_round_up((int64_t)spg_array_bytes(part), ALIGNMENT);
  if (bytes == 0 || bytes > (int64_t)spg_array_bytes(*room))
    return spg_arena_alloc(&A->arena, cycle->type, A->entries, &A->values);
  A->values = part;
  *room = spg_array_from(*room, bytes / (int64_t)spargel_type_size(room->type));
  return SPARGEL_OK;
}

/* Makes a matrix with the pattern of `source`, which may be NULL. It has the same values too if
 * those are `unchanged` and of the right type. */
static spargel_status make_matrix(const spg_amg_cycle *cycle, const spargel_matrix *source,
                                  bool unchanged, spg_array *room, spargel_matrix **made) {
  if (!source)
    return SPARGEL_OK;
  SPG_TRY(spg_matrix_alias(cycle->arena.context, source, made));
  if (unchanged && source->values.type == cycle->type)
    return SPARGEL_OK;
  return take_values(cycle, room, *made);
}

spargel_status spg_amg_make_stages(spg_amg_cycle *cycle, const spg_amg_hierarchy *hierarchy,
                                   spargel_type type, bool is_symmetric) {
  spg_array room = hierarchy->workspace;
  free_stages(cycle);
  cycle->type = type;
  cycle->is_symmetric = is_symmetric;
  for (int level = 0; level < cycle->count; level++) {
    const spg_amg_level *from = &hierarchy->levels[level];
    spargel_matrix **made = cycle->stages[level].matrices;
    cycle->stages[level].sweeps = is_solved(hierarchy, level) ? 0 : from->P && is_symmetric ? 2 : 1;
    SPG_TRY(is_solved(hierarchy, level)
                ? make_matrix(cycle, hierarchy->inverse, true, &room, &made[SPG_AMG_SOLVE])
                : make_matrix(cycle, from->A, false, &room, &made[SPG_AMG_SMOOTH]));
    SPG_TRY(make_matrix(cycle, from->R, false, &room, &made[SPG_AMG_RESTRICT]));
    SPG_TRY(make_matrix(cycle, from->P, true, &room, &made[SPG_AMG_INTERPOLATE]));
  }
  return spg_arena_alloc(&cycle->arena, type, cycle->stages[0].rows, &cycle->weights);
}

static spg_argument each(spg_array values) {
  return (spg_argument){.values = values};
}

static spg_argument constant(double value) {
  return (spg_argument){.scalar.value.re = value};
}

static spg_argument tiny(const spg_amg_cycle *cycle) {
  return constant(spg_is_double(cycle->type) ? DBL_MIN : FLT_MIN);
}

static spargel_status map(const spg_amg_cycle *cycle, spg_array to, spargel_function function,
                          spg_argument x, spg_argument y) {
  return spg_map_values(cycle->arena.context, &(spg_value_function){function, x, y}, to);
}

/* Puts in x each row's sum of magnitudes once A is scaled to a unit diagonal, times the diagonal's
 * magnitude. It overwrites the smoother's values. */
static spargel_status sum_rows(const spg_amg_cycle *cycle, const spg_amg_stage *stage,
                               const spargel_matrix *A, const spg_amg_vectors *v) {
  spg_array terms = stage->matrices[SPG_AMG_SMOOTH]->values, roots = v->spare;
  spg_value_map sums = {.starts = A->offsets, .absolute = true};
  if (A->entries == 0)
    return spg_zero(cycle->arena.context, v->x);
  SPG_TRY(map(cycle, roots, SPARGEL_FUNCTION_ABS, (spg_argument){A->values, stage->diagonal},
              constant(0)));
  SPG_TRY(map(cycle, roots, SPARGEL_FUNCTION_MAXIMUM, each(roots), tiny(cycle)));
  SPG_TRY(map(cycle, roots, SPARGEL_FUNCTION_SQRT, each(roots), constant(0)));
  SPG_TRY(map(cycle, terms, SPARGEL_FUNCTION_DIVIDE, each(A->values),
              (spg_argument){roots, A->column_indices}));
  SPG_TRY(spg_gather(cycle->arena.context, terms, sums, v->x));
  return map(cycle, v->x, SPARGEL_FUNCTION_MULTIPLY, each(v->x), each(roots));
}

/* Puts W in the level's b, and its inverse in x. Both are 0 in a row that has no diagonal. */
static spargel_status find_weights(const spg_amg_cycle *cycle, const spg_amg_stage *stage,
                                   const spargel_matrix *A, const spg_amg_vectors *v) {
  if (stage->sweeps == 0)
    return spg_fill_with(cycle->arena.context, ex_const(1), v->x, v->b);
  SPG_TRY(sum_rows(cycle, stage, A, v));
  /* This centres the damped eigenvalues of S on 0. */
  SPG_TRY(map(cycle, v->x, SPARGEL_FUNCTION_DIVIDE, each(v->x),
              constant(1 + spg_amg_radius(stage->sweeps))));
  SPG_TRY(map(cycle, v->x, SPARGEL_FUNCTION_MAXIMUM, each(v->x), tiny(cycle)));
  SPG_TRY(map(cycle, v->spare, SPARGEL_FUNCTION_SIGN, (spg_argument){A->values, stage->diagonal},
              constant(0)));
  SPG_TRY(map(cycle, v->b, SPARGEL_FUNCTION_DIVIDE, each(v->spare), each(v->x)));
  return map(cycle, v->x, SPARGEL_FUNCTION_MULTIPLY, each(v->spare), each(v->x));
}

static spargel_status fill_smoother(const spg_amg_cycle *cycle, const spg_amg_stage *stage,
                                    const spargel_matrix *A, const spg_amg_vectors *v) {
  spg_array values = stage->matrices[SPG_AMG_SMOOTH]->values;
  if (A->entries == 0)
    return SPARGEL_OK;
  SPG_TRY(map(cycle, values, SPARGEL_FUNCTION_MULTIPLY, each(A->values),
              (spg_argument){v->b, .offsets = A->offsets}));
  SPG_TRY(map(cycle, v->spare, SPARGEL_FUNCTION_SUBTRACT, (spg_argument){values, stage->diagonal},
              constant(1)));
  return spg_scatter(cycle->arena.context, v->spare, ex_at(stage->diagonal), stage->rows, values);
}

/* `v` is the level's vectors, which the next level's follow. */
static spargel_status fill_restriction(const spg_amg_cycle *cycle, const spg_amg_stage *stage,
                                       const spargel_matrix *R, const spg_amg_vectors *v) {
  spg_array values = stage->matrices[SPG_AMG_RESTRICT]->values;
  SPG_TRY(map(cycle, values, SPARGEL_FUNCTION_MULTIPLY, each(R->values),
              (spg_argument){v[0].x, R->column_indices}));
  return map(cycle, values, SPARGEL_FUNCTION_MULTIPLY, each(values),
             (spg_argument){v[1].b, .offsets = R->offsets});
}

static spargel_status narrow(const spg_amg_cycle *cycle, const spargel_matrix *from,
                             const spargel_matrix *to) {
  if (from->values.type == cycle->type)
    return SPARGEL_OK;
  return map(cycle, to->values, SPARGEL_FUNCTION_COPY, each(from->values), constant(0));
}

spargel_status spg_amg_fill_stages(const spg_amg_cycle *cycle, const spg_amg_hierarchy *hierarchy,
                                   const spg_amg_workspace *vectors) {
  for (int level = cycle->count - 1; level >= 0; level--) {
    const spg_amg_level *from = &hierarchy->levels[level];
    const spg_amg_stage *stage = &cycle->stages[level];
    const spg_amg_vectors *v = &vectors->levels[level];
    SPG_TRY(find_weights(cycle, stage, from->A, v));
    SPG_TRY(is_solved(hierarchy, level)
                ? narrow(cycle, hierarchy->inverse, stage->matrices[SPG_AMG_SOLVE])
                : fill_smoother(cycle, stage, from->A, v));
    if (!from->P)
      continue;
    SPG_TRY(fill_restriction(cycle, stage, from->R, v));
    SPG_TRY(narrow(cycle, from->P, stage->matrices[SPG_AMG_INTERPOLATE]));
  }
  return spg_copy(cycle->arena.context, vectors->levels[0].b, cycle->weights);
}

int64_t spg_amg_cycle_bytes(const spg_amg_cycle *cycle) {
  int64_t bytes = spg_arena_bytes(&cycle->arena);
  for (const spg_amg_stage *stage = cycle->stages; stage < cycle->stages + cycle->count; stage++)
    for (int i = 0; i < SPG_AMG_MATRICES; i++)
      bytes += stage->matrices[i] ? spg_arena_bytes(&stage->matrices[i]->arena) : 0;
  return bytes;
}

void spg_amg_close_cycle(spg_amg_cycle *cycle) {
  free_stages(cycle);
  spg_arena_free(&cycle->arena);
}
