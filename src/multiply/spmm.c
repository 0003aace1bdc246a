/* Sparse times dense. Dense times sparse is the transpose of such a product. */
#include <stdio.h>

#include "core/sized.h"
#include "multiply/sparse_operand.h"

typedef struct {
  spg_product_plan product;
  spg_dense_role B, C;
  int64_t slab_columns; /* that run at once */
  spg_sparse_operand A;
} spmm_plan;

static spargel_status update_values(spargel_plan *base) {
  const spmm_plan *plan = (const spmm_plan *)base;
  return spg_update_sparse_operand(&plan->product, &plan->A);
}

static const spg_plan_kind spmm_kind = {"spargel_spmm_plan", sizeof(spmm_plan), spg_finish_product,
                                        update_values, spg_set_product_workspace};

static spargel_status read_options(const spargel_spmm_options *options,
                                   spargel_spmm_options *ours) {
  SPG_TRY(spg_sized_read("options", options, ours, sizeof *ours));
  SPG_TRY(spg_check_op("options->op_A", ours->op_A));
  SPG_TRY(spg_check_op("options->op_B", ours->op_B));
  SPG_REQUIRE((unsigned)ours->algorithm <= SPARGEL_ALGORITHM_TWO_OF_FOUR,
              "options->algorithm is %d, which names no algorithm", (int)ours->algorithm);
  SPG_TRY(spg_check_flags("options", ours->flags,
                          SPARGEL_DENSE_TIMES_SPARSE | SPARGEL_ALLOW_DENSE_TILES |
                              SPARGEL_ALLOW_TF32 | SPARGEL_CALLERS_WORKSPACE));
  return SPARGEL_OK;
}

static spargel_status check_shapes(const spmm_plan *plan, bool flipped) {
  const spargel_matrix *A = plan->product.matrix;
  bool transposed = plan->A.transposed;
  const int64_t a[] = {transposed ? A->cols : A->rows, transposed ? A->rows : A->cols},
                b[] = {plan->B.rows, plan->B.cols}, c[] = {plan->C.rows, plan->C.cols};
  SPG_REQUIRE(a[1] == b[0] && c[0] == a[0] && c[1] == b[1],
              "op(A) is %" PRId64 " x %" PRId64 ", op(B) is %" PRId64 " x %" PRId64
              " and C is %" PRId64 " x %" PRId64 ", which do not fit C = %s",
              a[flipped], a[!flipped], b[flipped], b[!flipped], c[flipped], c[!flipped],
              flipped ? "op(B) * op(A)" : "op(A) * op(B)");
  SPG_TRY(spg_check_items("A", A->batch, plan->C.items));
  return spg_check_items("B", plan->B.items, plan->C.items);
}

static spg_dense_role partials_role(const spmm_plan *plan) {
  int64_t rows = spg_partial_rows(&plan->A);
  return (spg_dense_role){.rows = rows,
                          .items = plan->product.items,
                          .staged_type = rows ? plan->product.arithmetic : SPARGEL_TYPE_DEFAULT};
}

/* Sizes the parts for this many columns and items at once, and gives their bytes. */
static int64_t size_parts(spmm_plan *plan, int64_t columns, int64_t group) {
  spg_array *parts = plan->product.parts;
  spg_dense_role partials = partials_role(plan);
  plan->slab_columns = columns;
  plan->product.group = group;
  parts[SPG_FOR_FIRST] = spg_staging_for(&plan->B, columns, group);
  parts[SPG_FOR_SECOND] = spg_staging_for(&plan->C, columns, group);
  parts[SPG_FOR_PARTIALS] = spg_staging_for(&partials, columns, group);
  return spg_bytes_of_parts(&plan->product);
}

/* As many items at once as the budget allows; or, if that is none, as many columns of one. */
static void bound_workspace(spmm_plan *plan) {
  enum { WHOLE_VECTORS = 16 };
  int64_t budget = spg_staging_budget(plan->product.base.arena.context);
  int64_t columns = plan->C.cols, items = spg_min(plan->product.items, SPG_MOST_ITEMS_AT_ONCE);
  int64_t each_item = size_parts(plan, columns, 1);
  if (each_item <= budget) {
    size_parts(plan, columns, each_item ? spg_min(items, budget / each_item) : items);
    return;
  }
  columns = spg_max(spg_min(budget / size_parts(plan, 1, 1), columns), 1);
  size_parts(plan, columns < WHOLE_VECTORS ? columns : columns - columns % WHOLE_VECTORS, 1);
}

static bool is_empty(const spmm_plan *plan) {
  return plan->C.rows == 0 || plan->C.cols == 0;
}

static bool is_only_transposed(const spg_dense_role *role) {
  return role->staged_type == role->type && !role->conjugate;
}

/* Some kernels take operands that are stored by columns as they are. */
static void use_columns_in_place(spmm_plan *plan) {
  spg_spmm_kernel kernel = plan->A.kernel;
  bool takes_both = kernel == SPG_DENSE_COLUMNS || kernel == SPG_DENSE_MATRIX;
  if (takes_both && is_only_transposed(&plan->B))
    plan->B.staged_type = SPARGEL_TYPE_DEFAULT;
  if ((takes_both || kernel == SPG_TENSOR_BLOCKS) && is_only_transposed(&plan->C))
    plan->C.staged_type = SPARGEL_TYPE_DEFAULT;
}

static spargel_status fill_plan(spmm_plan *plan, const spargel_dense *B, const spargel_dense *C,
                                const spargel_spmm_options *options) {
  spg_product_plan *product = &plan->product;
  spargel_type type = product->matrix->values.type;
  bool flipped = options->flags & SPARGEL_DENSE_TIMES_SPARSE;
  SPG_TRY(spg_choose_product_types(product, type, B->values.type, C->values.type));
  plan->B = spg_role_of("B", B, options->op_B, flipped, product->input_type);
  plan->C = spg_role_of("C", C, SPARGEL_OP_NONE, flipped, product->output_type);
  plan->A = (spg_sparse_operand){
      .transposed = spg_transposes(options->op_A) != flipped,
      .conjugate = spg_conjugates(options->op_A) && spg_is_complex(type),
      .columns = plan->C.cols,
      .algorithm = options->algorithm,
      .flags = options->flags,
      .by_columns = is_only_transposed(&plan->B) && is_only_transposed(&plan->C),
      .may_wait = options->algorithm == SPARGEL_ALGORITHM_PACKED ||
                  (product->lasting && !(options->flags & SPARGEL_CALLERS_WORKSPACE))};
  product->base.op = options->op_A;
  product->items = C->batch;
  SPG_TRY(check_shapes(plan, flipped));
  if (is_empty(plan)) {
    snprintf(product->base.description, sizeof product->base.description, "nothing to compute");
  } else {
    SPG_TRY(spg_plan_sparse_operand(product, &plan->A));
    use_columns_in_place(plan);
    bound_workspace(plan);
  }
  return spg_complete_product(product, options->flags);
}

static spargel_status make_plan(spargel_context *context, const spargel_matrix *A,
                                const spargel_dense *B, const spargel_dense *C,
                                const spargel_spmm_options *options, bool lasting,
                                spargel_plan **plan) {
  spargel_spmm_options ours;
  spargel_plan *fresh;
  SPG_TRY(spg_check_matrix_batch(context, "A", A));
  SPG_TRY(spg_check_dense_batch(context, "B", B));
  SPG_TRY(spg_check_dense_batch(context, "C", C));
  SPG_NOT_NULL(plan);
  SPG_TRY(read_options(options, &ours));
  SPG_TRY(spg_create_product(context, &spmm_kind, A, lasting, &fresh));
  return spg_publish_plan(fresh, fill_plan((spmm_plan *)fresh, B, C, &ours), plan);
}

spargel_status spargel_spmm_plan(spargel_context *context, const spargel_matrix *A,
                                 const spargel_dense *B, const spargel_dense *C,
                                 const spargel_spmm_options *options, spargel_plan **plan) {
  return make_plan(context, A, B, C, options, true, plan);
}

/* Whether a kernel can read B by columns depends on its alignment, which only a run knows. */
static void skip_transposition(const spmm_plan *plan, const spg_sparse_batch *A, spg_restaging *B,
                               spg_spmm_operands *operands) {
  const spargel_context *context = plan->product.base.arena.context;
  if (plan->A.kernel != SPG_TENSOR_BLOCKS || !is_only_transposed(&plan->B))
    return;
  operands->B = B->from;
  if (context->backend->spmm->blocks_read_columns(context, A, operands))
    B->items = 0;
  else
    operands->B = B->to;
}

static spargel_status multiply_slab(const spmm_plan *plan, const spg_sparse_batch *A, spg_slab slab,
                                    spg_spmm_operands operands) {
  spargel_context *context = plan->product.base.arena.context;
  const spg_array *parts = plan->product.parts;
  spg_dense_role partials = partials_role(plan);
  spg_restaging B = spg_place_slab(&plan->B, parts[SPG_FOR_FIRST], slab, &operands.B);
  spg_restaging C = spg_place_slab(&plan->C, parts[SPG_FOR_SECOND], slab, &operands.C);
  spg_place_slab(&partials, parts[SPG_FOR_PARTIALS], slab, &operands.partials);
  *operands.kernel = plan->A.kernel_name;
  operands.items = slab.items;
  operands.columns = slab.columns;
  skip_transposition(plan, A, &B, &operands);
  SPG_TRY(spg_restage(context, &B));
  if (spg_may_be_nonzero(&operands.beta))
    SPG_TRY(spg_restage(context, &C));
  SPG_TRY(spg_apply_sparse_operand(context, &plan->A, *A, slab.first_item, &operands));
  return spg_restage_back(context, &C);
}

static spargel_status multiply(const spmm_plan *plan, const spargel_matrix *A,
                               const spg_spmm_operands *operands) {
  const spg_product_plan *product = &plan->product;
  spg_sparse_batch loaded;
  SPG_TRY(spg_load_sparse_operand(product, &plan->A, A, &loaded));
  for (int64_t item = 0; item < product->items; item += product->group)
    for (int64_t column = 0; column < plan->C.cols; column += plan->slab_columns) {
      spg_slab slab = {item, spg_min(product->group, product->items - item), column,
                       spg_min(plan->slab_columns, plan->C.cols - column)};
      spg_begin_slab(product, slab, plan->C.cols);
      SPG_TRY(multiply_slab(plan, &loaded, slab, *operands));
    }
  return SPARGEL_OK;
}

spargel_status spargel_spmm_run(spargel_plan *plan, spargel_scalar alpha, const spargel_matrix *A,
                                const spargel_dense *B, spargel_scalar beta, spargel_dense *C) {
  SPG_TRY(spg_check_plan(plan, &spmm_kind));
  const spmm_plan *spmm = (const spmm_plan *)plan;
  const spg_product_plan *product = &spmm->product;
  const spargel_context *context = plan->arena.context;
  spg_spmm_operands operands = {.arithmetic = product->arithmetic, .kernel = &plan->kernel};
  SPG_TRY(spg_check_planned_matrix(product, "A", A));
  SPG_TRY(spg_read_role(product, &spmm->B, B, &operands.B));
  SPG_TRY(spg_read_role(product, &spmm->C, C, &operands.C));
  SPG_REQUIRE(!spg_arrays_overlap(context, B->values, C->values), "B and C overlap");
  SPG_REQUIRE(!spg_arrays_overlap(context, spg_all_values(A), C->values),
              "C overlaps the values of A");
  SPG_TRY(spg_read_product_scalar(product, "alpha", alpha, C->values, &operands.alpha));
  SPG_TRY(spg_read_product_scalar(product, "beta", beta, C->values, &operands.beta));
  return is_empty(spmm) ? SPARGEL_OK : multiply(spmm, A, &operands);
}

spargel_status spargel_spmm(spargel_context *context, spargel_scalar alpha, const spargel_matrix *A,
                            const spargel_dense *B, spargel_scalar beta, spargel_dense *C,
                            const spargel_spmm_options *options) {
  spargel_plan *plan;
  SPG_TRY(make_plan(context, A, B, C, options, false, &plan));
  spargel_status status = spargel_spmm_run(plan, alpha, A, B, beta, C);
  spargel_plan_destroy(plan);
  return status;
}
