/* spargel_factor on batches of matrices with one pattern. */
#include "allocator.h"
#include "factor.h"

typedef struct {
  model *items;
  int64_t count;
  layout how;
  int64_t gap; /* between the items' values */
  spargel_matrix *matrix;
  spargel_factor *factor;
} batch;

static void *values_of(const batch *all, spargel_matrix_desc *desc) {
  *desc = host_desc(&all->items[0], all->how);
  size_t size = spargel_type_size(desc->value_type);
  desc->batch = all->count;
  desc->value_stride = desc->entries + all->gap;
  char *values = host_memory(all->count * desc->value_stride, size);
  for (int64_t item = 0; item < all->count; item++)
    memcpy(values + item * desc->value_stride * size, host_desc(&all->items[item], all->how).values,
           desc->entries * size);
  return values;
}

/* Each item is A, with its lines scaled symmetrically by 1 or 2. */
static batch batch_like(const model *A, int64_t count, layout how) {
  batch all = {host_memory(count, sizeof *A), count, how, random_below(2) * 3};
  double *scales = host_memory(A->rows, sizeof *scales);
  for (int64_t item = 0; item < count; item++) {
    for (int64_t i = 0; i < A->rows; i++)
      scales[i] = (double)(1 + random_below(2));
    all.items[item] = copy_of(A);
    scale_model(&all.items[item], scales, A->rows == A->cols ? scales : NULL);
  }
  return all;
}

static spargel_status create(batch *all, spargel_context *owner,
                             const spargel_factor_options *options) {
  spargel_matrix **matrix = new_matrix();
  spargel_factor **factor = new_factor();
  spargel_matrix_desc desc;
  void *values = values_of(all, &desc);
  desc.values = values;
  OK(spargel_matrix_create(context, &desc, matrix));
  spargel_status status = spargel_factor_create(owner, *matrix, options, factor);
  all->matrix = *matrix;
  all->factor = *factor;
  return status;
}

static spargel_status refactorize_batch(const batch *all) {
  spargel_matrix_desc desc;
  OK(spargel_matrix_upload_values(context, all->matrix, values_of(all, &desc)));
  return spargel_factor_refactorize(all->factor);
}

static spargel_dense *random_dense(const batch *all, int64_t items, int64_t columns) {
  spargel_dense **dense = new_dense();
  spargel_type type = all->how.value_type;
  int64_t rows = all->items->rows, count = items * rows * columns;
  OK(spargel_dense_create(context,
                          SIZED(spargel_dense_desc, type, (spargel_order)random_below(2), rows,
                                columns, .batch = items,
                                .batch_stride = rows * columns + random_below(2)),
                          dense));
  OK(spargel_dense_upload(context, *dense, encode(type, random_values(type, count), count)));
  return *dense;
}

static number *column_of(const spargel_dense *dense, int64_t item, int64_t column) {
  spargel_dense_desc desc = {.size = sizeof desc};
  OK(spargel_dense_describe(dense, &desc));
  int64_t size = desc.rows * desc.cols;
  void *raw = host_memory(desc.batch * size, spargel_type_size(desc.type));
  OK(spargel_dense_download(context, dense, raw));
  const number *own =
      decode(desc.type, raw, desc.batch * size) + (desc.batch > 1 ? item * size : 0);
  number *values = host_memory(desc.rows, sizeof *values);
  for (int64_t i = 0; i < desc.rows; i++)
    values[i] =
        own[desc.order == SPARGEL_ROW_MAJOR ? i * desc.cols + column : column * desc.rows + i];
  return values;
}

/* Every item but `singular` must get the solutions of dense elimination. */
static void assert_batch_solves(const batch *all, bool is_checked, int64_t singular) {
  spargel_op op = (spargel_op)random_below(4);
  int64_t columns = 1 + random_below(3), n = all->items->rows, way = random_below(3);
  spargel_dense *b = random_dense(all, way == 0 ? 1 : all->count, columns);
  spargel_dense *x = way == 1 ? b : random_dense(all, all->count, columns);
  spargel_factor_result *results = host_memory(all->count * columns, sizeof *results);
  const number **given = host_memory(all->count * columns, sizeof(number *));
  results->size = sizeof *results;
  for (int64_t j = 0; j < all->count * columns; j++)
    given[j] = column_of(b, j / columns, j % columns);
  if (is_checked)
    FAILS(spargel_factor_solve(all->factor, op, b, x, results),
          singular < 0 ? SPARGEL_OK : SPARGEL_SINGULAR, singular < 0 ? NULL : "in item");
  else
    OK(spargel_factor_substitute(all->factor, op, b, x));
  for (int64_t j = 0; j < all->count * columns; j++) {
    int64_t item = j / columns;
    model A = apply_op(&all->items[item], op);
    spargel_factor_info info = describe_item(all->factor, item);
    if (is_checked) {
      assert_int_equal(results[j].status, item == singular ? SPARGEL_SINGULAR : SPARGEL_OK);
      assert_int_equal(results[j].kind, info.kind);
      assert_true(fabs(results[j].b_norm - norm_of(given[j], n)) <= 1e-12 * results[j].b_norm);
    }
    if (item != singular)
      assert_near(column_of(x, item, j % columns), dense_solve(n, dense_form(&A), given[j]), n,
                  1000 *
                      epsilon_of(is_checked ? all->how.value_type : computable(info.factor_type)));
  }
}

TEST(factor_batch_solves_each_item_in_any_format) {
  for (int trial = 0; trial < random_trials(48); trial++) {
    layout how = random_layout();
    spargel_type type = how.value_type = value_types[random_below(4)];
    int64_t n = 4 + random_below(40);
    model A = trial % 3 == 0   ? dominant(type, n, true)
              : trial % 3 == 1 ? full_rank(type, n, n, 4)
                               : saddle_point(4, 1);
    batch all = batch_like(&A, 2 + random_below(4), how);
    bool by_qr = trial % 8 == 7;
    snprintf(case_in_hand, sizeof case_in_hand, "trial %d", trial);
    OK(create(&all, context, WITH_OPTIONS(.kind = by_qr ? SPARGEL_FACTOR_QR : 0)));
    assert_batch_solves(&all, true, -1);
    all.items = batch_like(&A, all.count, how).items;
    OK(refactorize_batch(&all));
    assert_batch_solves(&all, false, -1);
    assert_batch_solves(&all, true, -1);
    int64_t last = all.count - 1;
    assert_int_equal(describe_item(all.factor, last).escalations, 0);
    if (!by_qr) {
      assert_determinant(all.factor, last, &all.items[last], 1e4 * epsilon_of(type));
      assert_export(all.factor, last, &all.items[last], 1e4 * epsilon_of(type));
    }
    release_all();
  }
  case_in_hand[0] = 0;
}

/* In turn: an item with a zero diagonal, an unsymmetric one, and a singular one. */
static void spoil(model *A, int way) {
  for (int64_t k = 0; k < A->count; k++) {
    int64_t i = A->row[k], j = A->column[k];
    if (way == 0)
      A->value[k] *= i == j ? 0 : i / 2 == j / 2 ? 1 : 0.125;
    else if (way == 1)
      A->value[k] *= i < j ? 0.5 : 1;
    else
      A->value[k] = i != j ? -0.3 : i == 0 || i == A->rows - 1 ? 0.3 : 0.6;
  }
}

TEST(factor_batch_sets_apart_only_the_item_that_fails) {
  static const spargel_factor_kind kinds[] = {SPARGEL_FACTOR_LDL, SPARGEL_FACTOR_LU,
                                              SPARGEL_FACTOR_QR};
  model A = laplacian(12, 1);
  for (int trial = 0; trial < 12; trial++) {
    int way = trial % 3;
    int64_t bad = trial / 3 % 2 ? 0 : 3;
    bool comes_later = trial >= 6;
    batch all = batch_like(&A, 5, plain);
    snprintf(case_in_hand, sizeof case_in_hand, "trial %d", trial);
    if (comes_later)
      OK(create(&all, context, NULL));
    spoil(&all.items[bad], way);
    OK(comes_later ? refactorize_batch(&all) : create(&all, context, NULL));
    assert_batch_solves(&all, true, way == 2 ? bad : -1);
    assert_int_equal(describe_item(all.factor, bad).kind, kinds[way]);
    /* The first item's pivots are those of all the others. */
    if (bad == 0 && !comes_later)
      continue;
    assert_batch_solves(&all, false, way == 2 ? bad : -1);
    for (int64_t item = 0; item < all.count; item++)
      assert_int_equal(describe_item(all.factor, item).escalations > 0, item == bad);
    assert_inertia(all.factor, 4, (inertia){12});
    OK(refactorize_batch(&all));
    assert_batch_solves(&all, true, way == 2 ? bad : -1);
  }
  case_in_hand[0] = 0;
}

TEST(factor_batch_takes_as_many_allocations_for_many_items_as_for_few) {
  int64_t taken[2];
  for (int many = 0; many < 2; many++) {
    spargel_context *counted = context_with_allocator();
    model A = saddle_point(10, 1);
    batch all = batch_like(&A, many ? 100 : 2, plain);
    all.gap = 0;
    spargel_dense *x = random_dense(&all, all.count, 1);
    int64_t before = allocations;
    OK(create(&all, counted, NULL));
    OK(spargel_factor_refactorize(all.factor));
    OK(spargel_factor_solve(all.factor, SPARGEL_OP_NONE, x, x, NULL));
    taken[many] = allocations - before;
    release_all();
  }
  assert_true(taken[1] <= taken[0] + 4);
}

TEST(factor_batch_names_the_item_at_fault) {
  model A = laplacian(6, 1);
  batch all = batch_like(&A, 4, plain);
  OK(create(&all, context, WITH_OPTIONS(.kind = SPARGEL_FACTOR_CHOLESKY)));
  spargel_dense *few = random_dense(&all, 3, 1), *x = random_dense(&all, 4, 1);
  FAILS(spargel_factor_solve(all.factor, SPARGEL_OP_NONE, few, x, NULL), SPARGEL_INVALID_ARGUMENT,
        "b is a batch of 3");
  FAILS(spargel_factor_solve(all.factor, SPARGEL_OP_NONE, x, few, NULL), SPARGEL_INVALID_ARGUMENT,
        "x is a batch of 3");
  FAILS(spargel_factor_describe(all.factor, 4, SIZED(spargel_factor_info, )),
        SPARGEL_INVALID_ARGUMENT, "item is 4");
  all.items[2].value[0] = -1;
  FAILS(refactorize_batch(&all), SPARGEL_NOT_POSITIVE_DEFINITE, "in item 2 of the batch");
  all.items[1].value[1] = NAN;
  FAILS(refactorize_batch(&all), SPARGEL_NOT_FINITE, "in item 1 of the batch");
}
