/* In-place SpMV plans. Every product runs by rows of op(A), which needs no atomic additions and so
 * is repeatable. Where those rows are not stored as such, the plan holds their pattern and the
 * position of each entry's value in the caller's array. */
#include "multiply/spmv.h"

#include <stdio.h>

#include "core/plan.h"
#include "core/sized.h"
#include "matrix/dense.h"
#include "matrix/entries.h"

typedef struct {
  spargel_plan base;
  spargel_matrix *matrix;
  spargel_type vector_type;
  spg_csr rows;
  spg_csr_schedule schedule;
} spmv_plan;

static void finish_plan(spargel_plan *plan) {
  spargel_matrix_destroy(((spmv_plan *)plan)->matrix);
}

static const spg_plan_kind spmv_kind = {"spargel_spmv_plan", sizeof(spmv_plan), finish_plan};

static spargel_status check_vector_type(const char *name, spargel_type type,
                                        const spargel_matrix *A) {
  if (type != A->values.type && type != spg_double_type(A->values.type))
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "%s is %s, which a matrix of type %s cannot multiply",
                    name, spargel_type_name(type), spargel_type_name(A->values.type));
  return SPARGEL_OK;
}

static spargel_status read_options(const spargel_matrix *A, const spargel_spmv_options *options,
                                   spargel_spmv_options *ours) {
  SPG_TRY(spg_sized_read("options", options, ours, sizeof *ours));
  SPG_TRY(spg_check_op("options->op", ours->op));
  SPG_REQUIRE((unsigned)ours->algorithm <= SPARGEL_ALGORITHM_BALANCED,
              "options->algorithm is %d, which names no algorithm", (int)ours->algorithm);
  SPG_TRY(spg_choose_value_type("options->x_type", A->values.type, &ours->x_type));
  SPG_TRY(spg_choose_value_type("options->y_type", ours->x_type, &ours->y_type));
  if (ours->y_type != ours->x_type)
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "options->y_type is %s, but x_type is %s",
                    spargel_type_name(ours->y_type), spargel_type_name(ours->x_type));
  return check_vector_type("options->x_type", ours->x_type, A);
}

static spargel_status build_rows(spg_arena *scratch, spmv_plan *plan) {
  spg_arena *arena = &plan->base.arena;
  spg_csr *rows = &plan->rows;
  spg_entries entries = spg_entries_of(plan->matrix, plan->base.op);
  spg_ordered_entries grouped;
  SPG_TRY(spg_group_entries(scratch, &entries, &grouped));
  spargel_type type =
      spg_index_type_for(spg_max(entries.count, spg_max(entries.rows, entries.cols)));
  rows->rows = entries.rows;
  rows->cols = entries.cols;
  SPG_TRY(spg_tabulate(arena, grouped.row_start, type, entries.rows + 1, &rows->offsets));
  SPG_TRY(spg_tabulate(arena, grouped.column, type, entries.count, &rows->columns));
  if (spg_array_present(grouped.values.positions))
    SPG_TRY(spg_tabulate(arena, ex_at(grouped.values.positions), type, entries.count,
                         &rows->positions));
  return spg_longest_row(arena->context, rows->offsets, &rows->longest_row);
}

static spargel_status find_rows(spmv_plan *plan) {
  const spargel_matrix *A = plan->matrix;
  plan->rows = (spg_csr){.entries = A->entries,
                         .values = A->values,
                         .conjugate = plan->base.op == SPARGEL_OP_CONJUGATE_TRANSPOSE};
  if (A->format == SPARGEL_CSR && plan->base.op == SPARGEL_OP_NONE) {
    plan->rows.rows = A->rows;
    plan->rows.cols = A->cols;
    plan->rows.longest_row = A->longest_row;
    plan->rows.base = A->base;
    plan->rows.offsets = A->offsets;
    plan->rows.columns = A->column_indices;
    return SPARGEL_OK;
  }
  spg_arena scratch = {.context = plan->base.arena.context};
  spargel_status status = build_rows(&scratch, plan);
  spg_arena_free(&scratch);
  return status;
}

static void describe(spmv_plan *plan) {
  static const char *const algorithms[] = {[SPARGEL_ALGORITHM_AUTO] = "nothing to compute",
                                           [SPARGEL_ALGORITHM_THREAD_PER_ROW] = "a thread per row",
                                           [SPARGEL_ALGORITHM_LANE_GROUP] = "a lane group per row",
                                           [SPARGEL_ALGORITHM_BALANCED] = "balanced by entries"};
  snprintf(plan->base.description, sizeof plan->base.description, "in place, %s%s",
           algorithms[plan->base.algorithm],
           spg_array_present(plan->rows.positions) ? ", through a pattern sorted by row" : "");
}

/* A plan that will run often is worth waiting for the row lengths of an unchecked matrix. */
static spargel_status fill_plan(spmv_plan *plan, const spargel_spmv_options *options,
                                bool lasting) {
  spargel_context *context = plan->base.arena.context;
  plan->base.op = options->op;
  plan->vector_type = options->x_type;
  plan->schedule.algorithm = options->algorithm;
  SPG_TRY(find_rows(plan));
  if (lasting && plan->rows.longest_row < 0)
    SPG_TRY(spg_longest_row(context, plan->rows.offsets, &plan->rows.longest_row));
  if (plan->rows.rows > 0)
    SPG_TRY(context->backend->schedule_csr(&plan->base.arena, &plan->rows, plan->vector_type,
                                           &plan->schedule));
  plan->base.algorithm = plan->schedule.algorithm;
  if (!lasting)
    return SPARGEL_OK;
  describe(plan);
  return spargel_synchronize(context);
}

static spargel_status make_plan(spargel_context *context, const spargel_matrix *A,
                                const spargel_spmv_options *options, bool lasting,
                                spargel_plan **plan) {
  spargel_plan *fresh;
  SPG_TRY(spg_plan_create(context, &spmv_kind, &fresh));
  ((spmv_plan *)fresh)->matrix = spg_matrix_retain(A);
  spargel_status status = fill_plan((spmv_plan *)fresh, options, lasting);
  if (status == SPARGEL_OK)
    *plan = fresh;
  else
    spargel_plan_destroy(fresh);
  return status;
}

spargel_status spargel_spmv_plan(spargel_context *context, const spargel_matrix *A,
                                 const spargel_spmv_options *options, spargel_plan **plan) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_NOT_NULL(plan);
  spargel_spmv_options ours;
  SPG_TRY(read_options(A, options, &ours));
  return make_plan(context, A, &ours, true, plan);
}

spargel_status spg_spmv_apply(const spargel_plan *plan, const spg_spmv_operands *operands) {
  const spmv_plan *spmv = (const spmv_plan *)plan;
  spargel_context *context = plan->arena.context;
  if (spmv->rows.rows == 0)
    return SPARGEL_OK;
  return context->backend->multiply_csr(context, &spmv->rows, &spmv->schedule, operands);
}

static spargel_status read_coefficient(const spargel_context *context, const char *name,
                                       spargel_scalar scalar, spg_array y,
                                       spg_coefficient *coefficient) {
  *coefficient = (spg_coefficient){.value = {scalar.re, scalar.im}};
  if (scalar.stored) {
    SPG_TRY(spg_vector_of(context, name, scalar.stored, y.type, 1, &coefficient->stored));
    SPG_REQUIRE(!spg_arrays_overlap(context, coefficient->stored, y), "%s is stored inside y",
                name);
  } else if (scalar.im != 0 && !spg_is_complex(y.type)) {
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH, "%s is complex, but y has type %s", name,
                    spargel_type_name(y.type));
  }
  return SPARGEL_OK;
}

spargel_status spargel_spmv_run(spargel_plan *plan, spargel_scalar alpha, const spargel_dense *x,
                                spargel_scalar beta, spargel_dense *y) {
  SPG_TRY(spg_check_plan(plan, &spmv_kind));
  const spmv_plan *spmv = (const spmv_plan *)plan;
  const spargel_context *context = plan->arena.context;
  spg_spmv_operands operands;
  SPG_TRY(spg_vector_of(context, "x", x, spmv->vector_type, spmv->rows.cols, &operands.x));
  SPG_TRY(spg_vector_of(context, "y", y, spmv->vector_type, spmv->rows.rows, &operands.y));
  SPG_REQUIRE(!spg_arrays_overlap(context, operands.x, operands.y), "x and y overlap");
  SPG_REQUIRE(!spg_arrays_overlap(context, spmv->matrix->values, operands.y),
              "y overlaps the values of A");
  SPG_TRY(read_coefficient(context, "alpha", alpha, operands.y, &operands.alpha));
  SPG_TRY(read_coefficient(context, "beta", beta, operands.y, &operands.beta));
  return spg_spmv_apply(plan, &operands);
}

spargel_status spargel_spmv(spargel_context *context, spargel_op op, spargel_scalar alpha,
                            const spargel_matrix *A, const spargel_dense *x, spargel_scalar beta,
                            spargel_dense *y) {
  SPG_TRY(spg_check_matrix(context, "A", A));
  SPG_TRY(spg_check_op("op", op));
  SPG_NOT_NULL(x);
  SPG_TRY(check_vector_type("x", x->values.type, A));
  spargel_spmv_options options = {.op = op, .x_type = x->values.type};
  spargel_plan *plan;
  SPG_TRY(make_plan(context, A, &options, false, &plan));
  spargel_status status = spargel_spmv_run(plan, alpha, x, beta, y);
  spargel_plan_destroy(plan);
  return status;
}
