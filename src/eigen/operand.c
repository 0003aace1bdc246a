/* Opens A or B: checks its values, scales it, and estimates its size. */
#include <math.h>

#include "eigen/problem.h"
#include "matrix/inspect.h"
#include "operator/kinds.h"

/* Applies another operator, counts the products, and packs its matrix once they are many. */
typedef struct {
  spg_operator base;
  spg_operator *plain;
  int64_t *total; /* in the report, or NULL */
  int64_t products;
  bool is_packed;
} counting_operator;

static spargel_status apply_and_count(const spg_operator *op, const spg_application *job) {
  /* A call that has come this far is expected to go as far again. */
  counting_operator *own = (counting_operator *)op;
  int64_t expected = own->products;
  if (!own->is_packed && spg_operator_packing_pays(own->plain, expected)) {
    own->is_packed = true;
    SPG_TRY(spg_operator_pack(own->plain, expected));
  }
  own->products += job->in.columns;
  if (own->total)
    *own->total += job->in.columns;
  return spg_apply_block(own->plain, job);
}

static spargel_status start_counting(spg_operand *operand, const char *name, int64_t *total) {
  static const spg_operator_kind kind = {sizeof(counting_operator), apply_and_count};
  const spg_operator *plain = operand->plain;
  spg_operator common = {
      .kind = &kind,
      .arena.context = plain->arena.context,
      .title = name,
      .type = plain->type,
      .rows = plain->rows,
      .cols = plain->cols,
      .width = INT32_MAX,
      .traits = {.external = plain->traits.external, .accumulates = plain->traits.accumulates},
      .cost = plain->cost};
  SPG_TRY(spg_operator_create(&common, &operand->op));
  ((counting_operator *)operand->op)->plain = operand->plain;
  ((counting_operator *)operand->op)->total = total;
  return SPARGEL_OK;
}

/* Returns the even power of two that brings a size near 1, if the type needs that. The squares of a
 * shifted inverse's results must still fit. */
static double scale_for(int exponent, spargel_type type) {
  int limit = spg_is_double(type) ? 100 : 8;
  int even = (int)spg_max(-1022, spg_min(exponent / 2 * 2, 1022));
  return exponent > limit || exponent < -limit ? ldexp(1, -even) : 1;
}

static spargel_status refuse_not_finite(spargel_context *context, const char *name,
                                        const spargel_matrix *A) {
  int64_t entry;
  spg_summary row;
  SPG_TRY(spg_find_not_finite(context, A->values, &entry));
  SPG_TRY(spg_summarize(context, ex_segment(A->offsets, ex_const(entry + A->base)), 1, &row));
  return SPG_FAIL(SPARGEL_NOT_FINITE,
                  "%s has a NaN or an infinity in row %" PRId64 " (counting from 0)", name,
                  row.min);
}

/* Products need a matrix that is complex if the vectors are, and not of integers. */
static spargel_status view_matrix(const spg_eigenproblem *problem, const spargel_matrix *matrix,
                                  spg_sorted_view *view) {
  spargel_type type = problem->options.type, own = matrix->values.type;
  if (!spg_is_integer(own) && spg_is_complex(own) == spg_is_complex(type) &&
      spg_part_size(own) >= sizeof(float))
    return spg_open_sorted(problem->context, matrix, type, false, view);
  spargel_convert_options form = {.size = sizeof form, .value_type = type};
  spargel_matrix *converted;
  SPG_TRY(spargel_convert(problem->context, matrix, &form, &converted, NULL));
  spargel_status status = spg_open_sorted(problem->context, converted, type, false, view);
  spargel_matrix_destroy(converted);
  return status;
}

static spargel_status open_matrix(spg_eigenproblem *problem, const char *name,
                                  const spargel_matrix *matrix, bool singular, spg_operand *A) {
  spargel_context *context = problem->context;
  spg_summary sizes;
  SPG_TRY(view_matrix(problem, matrix, &A->sorted));
  const spargel_matrix *csr = A->sorted.csr;
  SPG_TRY(spg_summarize(context, ex_magnitude(csr->values, ex_index()), csr->entries, &sizes));
  if (sizes.max >= SPG_IMAGE_INFINITY)
    return refuse_not_finite(context, name, csr);
  if (!singular)
    SPG_TRY(spg_nearly_hermitian_in_pieces(context, &A->sorted, &A->hermitian));
  A->scale = sizes.max ? scale_for(spg_image_exponent(sizes.max), problem->space.type) : 1;
  A->norm = sizes.max ? ldexp(A->scale, spg_image_exponent(sizes.max)) : 0;
  SPG_TRY(spg_open_precisions(context, &A->sorted, problem->options.type,
                              spg_max(csr->rows, csr->cols), &(spargel_solve_options){0}, 0,
                              &A->precisions));
  SPG_TRY(spg_scale_inner_matrix(&A->precisions, &A->sorted, A->scale));
  spg_matrix_source source = {A->precisions.inner_A, problem->space.type, singular};
  SPG_TRY(spg_matrix_operator(context, &source, &A->plain));
  if (!spg_refines_on_host(&A->precisions))
    return SPARGEL_OK;
  source = (spg_matrix_source){A->precisions.outer_A, spg_double_type(source.type), singular};
  return spg_matrix_operator(A->precisions.outer.context, &source, &A->on_host);
}

static spargel_status open_callback(spg_eigenproblem *problem, const char *name, spg_operand *A) {
  spargel_operator inner = A->callback;
  inner.type = problem->space.type;
  A->hermitian = inner.symmetry & SPARGEL_HERMITIAN ||
                 (inner.symmetry & SPARGEL_SYMMETRIC && !spg_is_complex(inner.type));
  A->scale = 1;
  return spg_callback_operator(problem->context, &inner, name, &A->plain);
}

/* Returns the geometric mean of the sizes of the elements that are not zero, to a power of two. */
static spargel_status typical_size(spargel_context *context, spg_array y, double *size) {
  spg_summary exponents, present;
  spg_expr image = ex_magnitude(y, ex_index());
  SPG_TRY(spg_summarize(context, ex_shr(image, 52), y.count, &exponents));
  SPG_TRY(spg_summarize(context, ex_above(image, 0), y.count, &present));
  *size = present.sum ? ldexp(2, (int)(exponents.sum / present.sum) - 1023) : 0;
  return SPARGEL_OK;
}

/* Takes a few steps of the power method. The first product also shows a callback's size. */
static spargel_status estimate_norm(spg_space *space, bool singular, spg_operand *A,
                                    spg_multivector room) {
  enum { STEPS = 3 };
  spargel_context *context = space->arena.context;
  spg_array x = spg_array_slice(spg_column_of(room, 0), 0, A->op->cols);
  spg_array y = spg_array_slice(spg_column_of(room, 1), 0, A->op->rows);
  double before = sqrt((double)x.count * (spg_is_complex(x.type) ? 2 : 1) / 3), after, typical = 0;
  SPG_TRY(spg_randomize(space, spg_one_column(x)));
  for (int step = 0; step < STEPS && before > 0; step++) {
    int exponent;
    SPG_TRY(spg_apply(A->op, singular && step % 2, y, x, NULL));
    if (step == 0)
      SPG_TRY(typical_size(context, y, &typical));
    SPG_TRY(spg_normalize(context, space->scalars, y, &exponent, &after));
    if (!isfinite(after))
      return SPG_FAIL(SPARGEL_NOT_FINITE, "a product with %s gave a NaN or an infinity",
                      A->op->title);
    if (step == 0 && !A->sorted.csr) {
      A->scale = scale_for(exponent, x.type);
      typical *= A->scale;
      SPG_TRY(spg_operator_set_scale(A->plain, A->scale));
    } else if (step > 0) {
      double growth = ldexp(after / before, exponent);
      A->norm = fmax(A->norm, growth);
      A->growth = step == 1 ? growth : fmin(A->growth, growth);
    }
    spg_array product = y;
    y = x;
    x = product;
    before = after;
  }
  A->typical_norm = fmin(A->norm, typical * (spg_is_double(x.type) ? 0x1p20 : 0x1p8));
  return SPARGEL_OK;
}

/* An entry whose terms cancelled is only rounding errors, and need not resemble its mirror. So a
 * matrix also counts as Hermitian if A - A^H is lost in the rounding errors of a product. */
static spargel_status excuse_cancellation(spargel_context *context, spg_operand *A) {
  const spargel_matrix *inner = A->precisions.inner_A;
  spargel_convert_options form = {.size = sizeof form, .op = SPARGEL_OP_CONJUGATE_TRANSPOSE};
  spargel_matrix *adjoint, *gap = NULL;
  spg_summary sizes;
  SPG_TRY(spargel_convert(context, inner, &form, &adjoint, NULL));
  spargel_status status =
      spargel_add(context, spargel_real(1), inner, spargel_real(-1), adjoint, NULL, &gap);
  if (status == SPARGEL_OK)
    status = spg_summarize(context, ex_magnitude(gap->values, ex_index()), gap->entries, &sizes);
  if (status == SPARGEL_OK)
    A->hermitian = sizes.max == 0 || ldexp(1, spg_image_exponent(sizes.max)) <=
                                         4 * spg_epsilon(A->op->type) * A->typical_norm;
  spargel_matrix_destroy(gap);
  spargel_matrix_destroy(adjoint);
  return status;
}

spargel_status spg_open_operand(spg_eigenproblem *problem, const char *name,
                                const spargel_matrix *matrix, bool singular, spg_operand *operand) {
  SPG_TRY(matrix ? open_matrix(problem, name, matrix, singular, operand)
                 : open_callback(problem, name, operand));
  SPG_TRY(start_counting(operand, name, operand == &problem->A ? &problem->result.products : NULL));
  if (problem->count == 0)
    return SPARGEL_OK;
  spg_space space =
      spg_space_like(&problem->space, spg_max(problem->rows, problem->cols), UINT64_C(1) << 63);
  spg_multivector room;
  spargel_status status = spg_new_block(&space, 2, &room);
  if (status == SPARGEL_OK)
    status = estimate_norm(&space, singular, operand, room);
  spg_arena_free(&space.arena);
  bool is_moot =
      singular || (operand == &problem->A && problem->options.method == SPARGEL_EIGEN_KRYLOV_SCHUR);
  if (status == SPARGEL_OK && matrix && !operand->hermitian && !is_moot)
    status = excuse_cancellation(problem->context, operand);
  return status;
}

void spg_close_operand(spg_operand *operand) {
  spg_operator_destroy(operand->op);
  spg_operator_destroy(operand->plain);
  spg_operator_destroy(operand->on_host);
  spg_close_precisions(&operand->precisions);
  spg_close_sorted(&operand->sorted);
}
