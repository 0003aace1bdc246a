/* The operator interface, on blocks of columns: matrices, callbacks and diagonals. */
#include "operators.h"

enum { COLUMNS = 7 }; /* with a width of 3, that is two full blocks and a rest */

static void assert_block_product(const spg_operator *op, const model *A, bool adjoint, double add) {
  model B = apply_op(A, adjoint ? SPARGEL_OP_CONJUGATE_TRANSPOSE : SPARGEL_OP_NONE);
  const number *in = random_values(op->type, B.cols * COLUMNS);
  const number *old = random_values(op->type, B.rows * COLUMNS);
  const number *out = apply_to_columns(op, (spg_application){.adjoint = adjoint, .add = add}, in,
                                       add != 0 ? old : NULL, COLUMNS);
  for (int64_t j = 0; j < COLUMNS; j++)
    assert_product(&B, op->type, add != 0 ? add : 1, in + j * B.cols, add != 0, old + j * B.rows,
                   out + j * B.rows);
}

static model with_new_values(model A, spargel_type type) {
  A.value = random_values(type, A.count);
  return A;
}

TEST(a_matrix_operator_multiplies_blocks_at_every_width_and_follows_new_values) {
  for (int trial = 0; trial < 12; trial++) {
    spargel_type type = computable(value_types[trial % 4]);
    layout how = random_layout();
    how.value_type = type;
    model A = random_model(type, 1 + random_below(60), 1 + random_below(60), 200);
    spargel_matrix *matrix = wrap_model(&A, how);
    spg_matrix_source source = {
        .A = matrix, .type = type, .adjoint = true, .width = (int64_t[]){1, 3, COLUMNS}[trial / 4]};
    spg_operator *op;
    OK(spg_matrix_operator(context, &source, &op));
    assert_int_equal(op->width, source.width);
    assert_true(op->traits.accumulates);
    for (int variant = 0; variant < 4; variant++)
      assert_block_product(op, &A, variant % 2, variant < 2 ? 0 : -0.5);
    A = with_new_values(A, type);
    copy_values(wrap_model(&A, how), matrix);
    OK(spg_operator_update(op, NULL));
    assert_block_product(op, &A, false, 0);
    spg_operator_destroy(op);
    release_all();
  }
}

TEST(a_packed_matrix_operator_leaves_the_one_that_shared_its_plans_in_place) {
  enum { MANY = 1000000 };
  spargel_type type = computable(SPARGEL_F64);
  layout how = {SPARGEL_CSR, type, SPARGEL_I32, 0};
  model A = laplacian(30000, 1), doubled = laplacian(30000, 2);
  spargel_matrix *matrix = wrap_model(&A, how);
  spg_matrix_source source = {.A = matrix, .type = type};
  spg_operator *first, *second;
  OK(spg_matrix_operator(context, &source, &first));
  source.like = first;
  OK(spg_matrix_operator(context, &source, &second));
  assert_false(spg_operator_packing_pays(second, 1));
  OK(spg_operator_pack(second, MANY));
  copy_values(wrap_model(&doubled, how), matrix);
  assert_block_product(first, &doubled, false, 0);
  spg_operator_destroy(first);
  OK(spg_operator_update(second, NULL));
  assert_block_product(second, &doubled, false, 0);
  spg_operator_destroy(second);
}

/* Some rows are long enough for the whole subgroup, and the values may be narrower than x. */
TEST(an_emulated_operator_multiplies_in_double_precision_on_any_vulkan_device) {
  enum { ROWS = 70 };
  if (backend != SPARGEL_BACKEND_VULKAN)
    SKIP("only Vulkan emulates double precision");
  for (int trial = 0; trial < 8; trial++) {
    spargel_type type = value_types[trial % 4];
    int64_t lengths[ROWS];
    for (int row = 0; row < ROWS; row++)
      lengths[row] = row % 31 == 9 ? 700 : random_below(trial < 4 ? 4 : 40);
    model A = model_with_row_lengths(type, ROWS, 900, lengths);
    spargel_matrix *matrix = wrap_model(&A, (layout){SPARGEL_CSR, type, SPARGEL_I32, trial / 4});
    spg_operator *op;
    OK(spg_emulated_operator(context, matrix, is_complex(type) ? SPARGEL_CF64 : SPARGEL_F64, &op));
    assert_block_product(op, &A, false, trial % 3 ? -0.5 : 0);
    spg_operator_destroy(op);
    release_all();
  }
}

TEST(a_callback_operator_gets_a_block_column_by_column_and_takes_a_scale) {
  for (int trial = 0; trial < 4; trial++) {
    spargel_type type = computable(value_types[trial]);
    host_map map = {random_model(type, 9, 14, 60), -1};
    spargel_operator callback = {
        .rows = 9, .cols = 14, .type = type, .apply = apply_host_map, .data = &map};
    spg_operator *op;
    OK(spg_callback_operator(context, &callback, "the test", &op));
    assert_true(op->traits.external && !op->traits.recordable);
    assert_block_product(op, &map.A, false, 0);
    assert_int_equal(map.calls_left, -1 - COLUMNS);
    model scaled = with_new_values(map.A, type);
    for (int64_t k = 0; k < scaled.count; k++)
      scaled.value[k] = 16 * map.A.value[k];
    OK(spg_operator_set_scale(op, 16));
    assert_block_product(op, &scaled, true, 0);
    OK(spg_operator_set_scale(op, 1));
    assert_block_product(op, &map.A, true, 0);
    spg_operator_destroy(op);
  }
}

TEST(a_diagonal_operator_scales_each_column) {
  enum { ROWS = 33 };
  for (int trial = 0; trial < 4; trial++) {
    spargel_type type = computable(value_types[trial]);
    model D = new_model(ROWS, ROWS, ROWS);
    for (int64_t i = 0; i < ROWS; i++)
      add_entry(&D, i, i, (double)(1 + random_below(100)));
    spg_operator *op;
    OK(spg_diagonal_operator(context, wrap_vector(type, D.value, ROWS)->values, &op));
    assert_block_product(op, &D, false, 0);
    spg_operator_destroy(op);
  }
}
