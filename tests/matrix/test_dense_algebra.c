/* Views, norms, dot products and sums of dense objects. */
#include <float.h>

#include "harness.h"

/* A view of part of a larger object. `elements` are the larger one's, in its order. */
typedef struct {
  spargel_dense *whole, *view;
  spargel_dense_desc desc; /* of the larger one */
  int64_t first_row, first_col;
  number *elements;
} operand;

static int64_t place_of(const operand *x, int64_t i, int64_t j) {
  i += x->first_row;
  j += x->first_col;
  return x->desc.order == SPARGEL_ROW_MAJOR ? i * x->desc.cols + j : j * x->desc.rows + i;
}

static number element_of(const operand *x, int64_t i, int64_t j) {
  return x->elements[place_of(x, i, j)];
}

/* Half of them are the whole object, and so have no gaps. */
static operand random_operand(spargel_type type, int64_t rows, int64_t cols) {
  int64_t margin = 2 * random_below(2);
  operand x = {
      .desc = {sizeof x.desc, type, (spargel_order)random_below(2), rows + margin, cols + margin},
      .first_row = random_below(margin + 1),
      .first_col = random_below(margin + 1)};
  spargel_dense **whole = new_dense(), **view = new_dense();
  x.elements = random_values(type, x.desc.rows * x.desc.cols);
  x.desc.values = encode(type, x.elements, x.desc.rows * x.desc.cols);
  OK(spargel_dense_create(context, &x.desc, whole));
  OK(spargel_dense_view(*whole, x.first_row, x.first_col, rows, cols, view));
  x.whole = *whole;
  x.view = *view;
  return x;
}

static spargel_type random_type(void) {
  return random_below(5) ? value_types[random_below(4)] : narrow_types[random_below(4)];
}

static int64_t random_side(void) {
  return random_below(8) ? random_below(6) : 250 + random_below(20);
}

static spargel_dense *zeros(int64_t count) {
  return wrap_vector(SPARGEL_CF64, host_memory(count, sizeof(number)), count);
}

TEST(dots_and_norms_take_any_types_orders_and_gaps) {
  for (int trial = 0; trial < random_trials(200); trial++) {
    int64_t rows = random_side(), cols = rows > 10 ? random_below(4) : random_side();
    spargel_type type = random_type();
    operand x = random_operand(type, rows, cols);
    operand y = random_operand(trial % 2 ? type : random_type(), rows, cols);
    spargel_axis axis = (spargel_axis)random_below(3);
    int64_t count = axis == SPARGEL_WHOLE ? 1 : axis == SPARGEL_EACH_ROW ? rows : cols;
    number *dots = host_memory(count, sizeof *dots);
    double *squares = host_memory(count, sizeof *squares);
    for (int64_t k = 0; k < rows * cols; k++) {
      int64_t i = k / cols, j = k % cols;
      int64_t line = axis == SPARGEL_WHOLE ? 0 : axis == SPARGEL_EACH_ROW ? i : j;
      dots[line] += conj(element_of(&x, i, j)) * element_of(&y, i, j);
      squares[line] += pow(cabs(element_of(&x, i, j)), 2);
    }
    spargel_dense *dot = zeros(count), *norm = zeros(count);
    OK(spargel_dot(context, axis, x.view, y.view, dot));
    OK(spargel_dense_reduce(context, SPARGEL_REDUCE_NORM_2, axis, x.view, norm, NULL));
    const number *found_dots = download_dense(dot), *found_norms = download_dense(norm);
    double allowed = 16 * DBL_EPSILON * (double)(rows * cols);
    for (int64_t line = 0; line < count; line++) {
      assert_true(cabs(found_dots[line] - dots[line]) <= allowed);
      assert_true(cabs(found_norms[line] - sqrt(squares[line])) <= allowed);
    }
    release_all();
  }
}

static spargel_scalar scalar_of(number value, bool stored) {
  spargel_type type = cimag(value) == 0 ? SPARGEL_F32 : SPARGEL_CF64;
  return (spargel_scalar){creal(value), cimag(value), stored ? wrap_vector(type, &value, 1) : NULL};
}

TEST(axpby_changes_only_its_view) {
  for (int trial = 0; trial < random_trials(200); trial++) {
    int64_t rows = random_side(), cols = random_below(5);
    spargel_type type = random_type();
    operand y = random_operand(type, rows, cols);
    operand x = random_operand(is_complex(type) ? random_type() : SPARGEL_F64, rows, cols);
    number alpha = is_complex(type) ? 0.5 - I : -2, beta = 0.25 * (double)random_below(3);
    OK(spargel_axpby(context, scalar_of(alpha, trial % 2), x.view, scalar_of(beta, trial % 3 == 0),
                     y.view));
    for (int64_t k = 0; k < rows * cols; k++) {
      number *own = &y.elements[place_of(&y, k / cols, k % cols)];
      *own = alpha * element_of(&x, k / cols, k % cols) + beta * *own;
    }
    const number *found = download_dense(y.whole);
    for (int64_t k = 0; k < y.desc.rows * y.desc.cols; k++)
      assert_true(cabs(found[k] - y.elements[k]) <= 4 * epsilon_of(type));
    release_all();
  }
}

TEST(axpby_allows_overlap_and_never_uses_y_if_beta_is_zero) {
  for (int stored = 0; stored < 2; stored++) {
    spargel_dense *all = wrap_vector(SPARGEL_F32, (number[]){1, 2, 3, NAN}, 4);
    spargel_dense **head = new_dense(), **tail = new_dense();
    OK(spargel_dense_view(all, 0, 0, 3, 1, head));
    OK(spargel_dense_view(all, 1, 0, 3, 1, tail));
    OK(spargel_axpby(context, spargel_real(10), *head, scalar_of(0, stored), *tail));
    OK(spargel_axpby(context, spargel_real(1), all, scalar_of(1, stored), all));
    const number *found = download_dense(all);
    assert_true(found[0] == 2 && found[1] == 20 && found[2] == 40 && found[3] == 60);
  }
}

TEST(a_view_outlives_its_object_and_serves_as_a_vector) {
  spargel_dense *batch, *block, **column = new_dense();
  double values[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, found[4];
  OK(spargel_dense_create(
      context, SIZED(spargel_dense_desc, .rows = 2, .cols = 3, .values = values, .batch = 2),
      &batch));
  OK(spargel_dense_view(batch, 0, 1, 2, 2, &block));
  spargel_dense_destroy(batch);
  OK(spargel_dense_view(block, 0, 1, 2, 1, column));
  spargel_dense_destroy(block);
  OK(spargel_dense_download(context, *column, found));
  assert_memory_equal(found, ((double[]){5, 6, 11, 12}), sizeof found);

  model A = new_model(2, 2, 1);
  add_entry(&A, 1, 0, 3);
  spargel_dense **X = new_dense(), **x = new_dense(), **y = new_dense();
  OK(spargel_dense_create(
      context,
      SIZED(spargel_dense_desc, SPARGEL_F32, .rows = 2, .cols = 2, .values = (float[]){2, 4, 9, 9}),
      X));
  OK(spargel_dense_view(*X, 0, 0, 2, 1, x));
  OK(spargel_dense_view(*X, 0, 1, 2, 1, y));
  OK(spargel_spmv(context, SPARGEL_OP_NONE, spargel_real(1),
                  wrap_model(&A, (layout){SPARGEL_CSR, SPARGEL_F32, SPARGEL_I32}), *x,
                  spargel_real(0), *y));
  assert_true(download_dense(*X)[2] == 0 && download_dense(*X)[3] == 6);
}

TEST(misuses_of_dense_algebra_are_named) {
  const spargel_status INVALID = SPARGEL_INVALID_ARGUMENT;
  spargel_dense *x = wrap_vector(SPARGEL_F64, (number[]){1, 2}, 2), *z = zeros(2);
  spargel_dense *one = wrap_vector(SPARGEL_F64, (number[]){0}, 1);
  spargel_scalar two = spargel_real(2);
  FAILS(spargel_dense_view(x, 1, 0, 2, 1, new_dense()), SPARGEL_INDEX_OUT_OF_RANGE,
        "first_row is 1");
  FAILS(spargel_dense_view(x, 0, -1, 2, 1, new_dense()), SPARGEL_INDEX_OUT_OF_RANGE, "first_col");
  FAILS(spargel_dense_view(x, 0, 0, -1, 1, new_dense()), INVALID, "rows is -1");
  FAILS(spargel_dot(context, SPARGEL_WHOLE, x, one, one), INVALID, "y is 1 x 1, but x is 2 x 1");
  FAILS(spargel_dot(context, SPARGEL_WHOLE, x, z, one), SPARGEL_TYPE_MISMATCH, "result");
  FAILS(spargel_dot(context, SPARGEL_EACH_ROW, x, z, z), INVALID, "result overlaps y");
  FAILS(spargel_dense_reduce(context, SPARGEL_REDUCE_MAX, SPARGEL_EACH_ROW, x, one, NULL), INVALID,
        "of length 2");
  FAILS(spargel_axpby(context, two, z, two, x), SPARGEL_TYPE_MISMATCH, "y");
  FAILS(spargel_axpby(context, spargel_complex(0, 1), x, two, x), SPARGEL_TYPE_MISMATCH, "alpha");
}
