/* Runs what sparse_form.c has planned. */
#include "multiply/sparse_operand.h"

static spargel_status restage_values(spargel_context *context, const spg_sparse_operand *operand,
                                     const spargel_matrix *A, spg_array to) {
  spg_restaging copy = operand->values;
  copy.from.values = spg_all_values(A);
  copy.to.values = to;
  return spg_restage(context, &copy);
}

int64_t spg_partial_rows(const spg_sparse_operand *operand) {
  return operand->kernel == SPG_EQUAL_PARTS ? 2 * (operand->view.parts.first_rows.count - 1)
                                            : operand->balance.partial_rows;
}

spargel_status spg_update_sparse_operand(const spg_product_plan *plan,
                                         const spg_sparse_operand *operand) {
  spargel_context *context = plan->base.arena.context;
  if (!operand->keeps_values)
    return SPARGEL_OK;
  SPG_TRY(restage_values(context, operand, plan->matrix, operand->view.values));
  if (operand->kernel != SPG_TWO_OF_FOUR_TILES)
    return SPARGEL_OK;
  return context->backend->spmm->compress_two_of_four(context, &operand->view, plan->matrix->batch,
                                                      &operand->compressed);
}

spargel_status spg_load_sparse_operand(const spg_product_plan *plan,
                                       const spg_sparse_operand *operand, const spargel_matrix *A,
                                       spg_sparse_batch *loaded) {
  *loaded = operand->view;
  loaded->parts.first_rows = plan->parts[SPG_FOR_FIRST_ROWS];
  loaded->workspace = plan->parts[SPG_FOR_DENSE];
  /* Whether or not this one has a copy, so that what works on one device works on all. */
  SPG_REQUIRE(A == plan->matrix || !spg_may_copy(operand),
              "A must be the plan's own matrix, since its algorithm may keep a copy");
  if (operand->keeps_values)
    return SPARGEL_OK;
  loaded->values = operand->values.items > 0 ? plan->parts[SPG_FOR_VALUES] : spg_all_values(A);
  return restage_values(plan->base.arena.context, operand, A, loaded->values);
}

spargel_status spg_apply_sparse_operand(spargel_context *context, const spg_sparse_operand *operand,
                                        spg_sparse_batch loaded, int64_t first,
                                        const spg_spmm_operands *operands) {
  const spg_spmm_ops *ops = context->backend->spmm;
  spg_two_of_four compressed = operand->compressed;
  compressed.tiles = spg_array_from(compressed.tiles, first * compressed.item_stride);
  loaded.offsets = spg_array_from(loaded.offsets, first * loaded.offset_stride);
  loaded.columns = spg_array_from(loaded.columns, first * loaded.index_stride);
  loaded.values = spg_array_from(loaded.values, first * loaded.value_stride);
  switch (operand->kernel) {
  case SPG_WHOLE_ROWS:
    return ops->multiply_rows(context, &loaded, operands);
  case SPG_CUT_ROWS:
    return spg_multiply_balanced(context, &operand->balance, &loaded, operands);
  case SPG_EQUAL_PARTS:
    return ops->multiply_parts(context, &loaded, operands);
  case SPG_HALVES:
    return ops->multiply_halves(context, &loaded, operands);
  case SPG_DENSE_COLUMNS:
    return ops->multiply_columns(context, &loaded, operands);
  case SPG_BUNDLES:
  case SPG_SWEEPS:
    return ops->multiply_slices(context, &loaded, operands);
  case SPG_SHARED_TILES:
    return ops->multiply_shared(context, &loaded, operands);
  case SPG_TENSOR_BLOCKS:
    return ops->multiply_blocks(context, &loaded, operands);
  case SPG_DENSE_MATRIX:
    return ops->multiply_dense(context, &loaded, operands);
  default:
    return ops->multiply_two_of_four(context, &compressed, operands);
  }
}
