/* Running out of memory, on the device and on the host. */
#include "products.h"
#include "qr.h"

static int64_t until_failure = -1; /* allocations left before one fails; -1 for never */
static int64_t live_blocks, allocations, live_bytes, peak_bytes;

static bool must_fail(void) {
  allocations++;
  if (until_failure < 0)
    return false;
  return until_failure-- == 0;
}

#ifdef TESTS_WRAP_FUNCTIONS
/* The linker sends the library's host allocations here. An impossible size takes their real path of
 * failure. Other tests allocate from several threads, so they must not touch the counters. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_spg_host_alloc(int64_t count, size_t size);
void *__real_spg_host_resize(void *block, int64_t count, size_t size);

void *__wrap_spg_host_alloc(int64_t count, size_t size) {
  return __real_spg_host_alloc(until_failure >= 0 && must_fail() ? INT64_MAX : count, size);
}

void *__wrap_spg_host_resize(void *block, int64_t count, size_t size) {
  return __real_spg_host_resize(block, until_failure >= 0 && must_fail() ? INT64_MAX : count, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */
#endif

/* Blocks are vectors of the suite's context, so that this allocator suits every back end. They are
 * filled with NaN and -1, which shows any read of memory that was never written. */
enum { MOST_BLOCKS = 128 };

static struct {
  void *address;
  spargel_dense *vector;
} blocks[MOST_BLOCKS];

static int slot_of(const void *address) {
  int slot = 0;
  while (slot < MOST_BLOCKS && blocks[slot].address != address)
    slot++;
  assert_true(slot < MOST_BLOCKS);
  return slot;
}

static void *allocate(void *data, size_t bytes) {
  if (must_fail())
    return NULL;
  int64_t saved = until_failure, words = (int64_t)bytes / 4 + 1;
  int slot = slot_of(NULL);
  spargel_dense_desc desc = {.size = sizeof desc};
  until_failure = -1;
  void *junk = memset(host_memory(words, 4), 0xff, (size_t)words * 4);
  OK(spargel_vector_create(context, SPARGEL_F32, words, junk, &blocks[slot].vector));
  OK(spargel_dense_describe(blocks[slot].vector, &desc));
  until_failure = saved;
  live_blocks++;
  live_bytes += (int64_t)bytes;
  peak_bytes = live_bytes > peak_bytes ? live_bytes : peak_bytes;
  return blocks[slot].address = desc.values;
}

static void release(void *data, void *block, size_t bytes) {
  int slot = slot_of(block);
  spargel_dense_destroy(blocks[slot].vector);
  blocks[slot].address = NULL;
  live_blocks--;
  live_bytes -= (int64_t)bytes;
}

static spargel_context *context_with_allocator(void) {
  spargel_context **made = new_context();
  OK(spargel_context_create(
      SIZED(spargel_context_options, .backend = backend, .allocate = allocate, .release = release),
      made));
  return *made;
}

typedef struct {
  spargel_context *context;
  spargel_matrix_desc desc;
  spargel_matrix *A, *csr; /* the same entries */
  spargel_dense *b, *x;
  const char *path;
} operands;

enum { FIRST_INDEXING = 18, OPERATIONS = FIRST_INDEXING + 16 };

static spargel_status make_solver(const operands *given, const spargel_solve_options *options) {
  spargel_solver *solver = NULL;
  spargel_status status = spargel_solver_create(given->context, given->A, 0, options, &solver);
  assert_true(!solver == (status != SPARGEL_OK));
  spargel_solver_destroy(solver);
  return status;
}

static spargel_status stream_blocks(const operands *given) {
  spargel_plan *plan = NULL;
  spargel_status status =
      spargel_extract_plan(given->context, given->A, SIZED(spargel_sets, .pattern = given->A), NULL,
                           SIZED(spargel_extract_options, .batch_bytes = 1), &plan);
  for (int first = 0; first < 2 && status == SPARGEL_OK; first++)
    status = spargel_extract_batch(plan, first, SIZED(spargel_batch, 0));
  spargel_plan_destroy(plan);
  return status;
}

static spargel_status call_indexing(int which, const operands *given, spargel_matrix **matrix,
                                    spargel_plan **plan) {
  static const int32_t shuffled[] = {3, 1, 1}, ascending[] = {1, 3, 4}, offsets[] = {0, 3};
  spargel_context *owner = given->context;
  spargel_matrix *A = given->A;
  const spargel_matrix *grid[] = {A, given->csr};
  spargel_index list = spargel_list(shuffled, 3), sorted = spargel_list(ascending, 3);
  const spargel_convert_options *in_place =
      SIZED(spargel_convert_options, .flags = SPARGEL_IN_PLACE);
  float block[9];
  switch (which) {
  case 0:
    return spargel_select(owner, A, &sorted, &list, NULL, matrix, plan);
  case 1:
    return spargel_select(owner, given->csr, &list, &sorted, NULL, matrix, NULL);
  case 2:
    return spargel_select_band(owner, A, 0, 3, NULL, matrix, plan);
  case 3:
    return spargel_get_points(owner, A, NULL, NULL, given->x);
  case 4:
    return spargel_add_points(owner, given->csr, NULL, NULL, given->b, in_place, matrix);
  case 5:
    return spargel_assign_scalar(owner, given->csr, &list, &sorted, spargel_real(0), in_place,
                                 matrix);
  case 6:
    return spargel_assign(owner, A, NULL, NULL, given->csr, NULL, matrix);
  case 7:
    return spargel_concatenate(owner, 1, 2, grid, NULL, matrix);
  case 8:
    return spargel_extract(owner, A, SIZED(spargel_sets, 1, offsets, shuffled), NULL, NULL, block,
                           sizeof block);
  case 9:
    return stream_blocks(given);
  case 10:
    return spargel_add(owner, spargel_real(1), A, spargel_real(-1), A,
                       SIZED(spargel_convert_options, .flags = SPARGEL_DROP_ZEROS), matrix);
  case 11:
    return spargel_multiply_elements(owner, A, given->csr, NULL, matrix);
  case 12:
    return spargel_scale(owner, spargel_real(2), given->b, given->csr, given->b);
  case 13:
    return spargel_prune_two_of_four(owner, given->b, NULL, matrix);
  case 14:
    return spargel_check_two_of_four(owner, A, SPARGEL_OP_TRANSPOSE, &(int64_t){0}, &(int64_t){0});
  default:
    return spargel_spgemm(owner, A, A, SIZED(spargel_convert_options, .format = SPARGEL_CSC),
                          matrix, plan);
  }
}

static spargel_status call(int which, const operands *given, spargel_matrix **matrix,
                           spargel_dense **dense, spargel_plan **plan) {
  spargel_context *owner = given->context;
  const spargel_matrix *A = given->A;
  int symmetry;
  switch (which) {
  case 0:
    return spargel_matrix_create(owner, &given->desc, matrix);
  case 1:
    return spargel_convert(owner, A, NULL, matrix, plan);
  case 2:
    return spargel_convert(
        owner, A, SIZED(spargel_convert_options, .format = SPARGEL_BLOCKED_ELL, .block_size = 5),
        matrix, plan);
  case 3:
    return spargel_drop_small(owner, A, 0.5,
                              SIZED(spargel_convert_options, .format = SPARGEL_SLICED_ELL), matrix);
  case 4:
    return spargel_from_dense(owner, given->b, NULL, matrix);
  case 5:
    return spargel_spmv_plan(
        owner, A, SIZED(spargel_spmv_options, .algorithm = SPARGEL_ALGORITHM_BALANCED), plan);
  case 6:
    return spargel_spmv_plan(
        owner, A, SIZED(spargel_spmv_options, .algorithm = SPARGEL_ALGORITHM_PACKED), plan);
  case 7:
    return spargel_spmv(owner, SPARGEL_OP_TRANSPOSE, spargel_real(1), A, given->b, spargel_real(0),
                        given->x);
  case 8:
    return spargel_solve(owner, A, given->b, given->x, NULL, NULL);
  case 9:
    return spargel_matrix_symmetry(owner, A, &symmetry);
  case 10:
    return spargel_matrix_write(owner, A, given->path);
  case 11:
    return spargel_matrix_read(owner, given->path, NULL, matrix);
  case 12:
    return spargel_dense_read(owner, given->path, NULL, dense);
  case 13:
    return spargel_trisolve(owner, A, given->b, given->x, NULL);
  case 14:
    return spargel_solve(owner, A, given->b, given->x,
                         SIZED(spargel_solve_options, .method = SPARGEL_METHOD_GMRES,
                               .precond = SPARGEL_PRECOND_ILU0, .flags = SPARGEL_MULTICOLOR),
                         NULL);
  case 15:
    return make_solver(given, SIZED(spargel_solve_options, .method = SPARGEL_METHOD_LSMR));
  case 16:
    return spargel_solve(owner, A, given->b, given->x,
                         SIZED(spargel_solve_options, .precond = SPARGEL_PRECOND_BLOCK_JACOBI),
                         NULL);
  default:
    return spargel_dense_write(owner, given->b, given->path);
  }
}

static spargel_status run_operation(int which, const operands *given) {
  spargel_matrix *matrix = NULL;
  spargel_dense *dense = NULL;
  spargel_plan *plan = NULL;
  spargel_status status = which < FIRST_INDEXING
                              ? call(which, given, &matrix, &dense, &plan)
                              : call_indexing(which - FIRST_INDEXING, given, &matrix, &plan);
  if (status != SPARGEL_OK)
    assert_true(!matrix && !dense && !plan);
  spargel_plan_destroy(plan);
  spargel_matrix_destroy(matrix);
  spargel_dense_destroy(dense);
  return status;
}

TEST(every_allocation_may_fail) {
  enum { N = 12 };
  model A = random_model(SPARGEL_F32, N, N, 40 + N);
  for (int i = 0; i < N; i++) {
    A.row[i] = A.column[i] = i;
    A.value[i] = 20;
  }
  layout how = {SPARGEL_COO, SPARGEL_F32, SPARGEL_I32, 0};
  const number *b = random_values(SPARGEL_F32, N);
  spargel_matrix **csr = new_matrix();
  OK(spargel_convert(context, wrap_model(&A, how), NULL, csr, NULL));
  operands given = {context_with_allocator(),
                    host_desc(&A, how),
                    wrap_model(&A, how),
                    *csr,
                    wrap_vector(SPARGEL_F32, b, N),
                    wrap_vector(SPARGEL_F32, b, N),
                    temporary_path("A.mtx")};
  for (int which = 0; which < OPERATIONS; which++) {
    if (which == FIRST_INDEXING)
      assert_true(relative_residual(&A, b, download_dense(given.x)) <= 1e-5);
    const number *x_before = download_dense(given.x);
    model before = download_matrix(*csr);
    for (int64_t allowed = 0;; allowed++) {
      until_failure = allowed;
      spargel_status status = run_operation(which, &given);
      bool failed_one = until_failure < 0;
      until_failure = -1;
      assert_int_equal(live_blocks, 0);
      if (!failed_one) {
        OK(status);
        break;
      }
      FAILS(status, SPARGEL_OUT_OF_MEMORY, "memory");
      const number *x_after = download_dense(given.x);
      for (int i = 0; i < N; i++)
        assert_true(x_after[i] == x_before[i]);
      model after = download_matrix(*csr);
      for (int64_t k = 0; k < after.count; k++)
        assert_true(after.value[k] == before.value[k]);
    }
  }
}

/* Each step makes a copy of the sparse operand, a plan, or the product in one call. */
static spargel_status take_step(int step, const live_product *p) {
  const product_case *c = &p->is;
  const spargel_spmm_options *spmm =
      SIZED(spargel_spmm_options, c->op_A, c->op_B, c->algorithm, c->flags);
  spargel_matrix *matrix = NULL;
  spargel_plan *plan = NULL;
  spargel_status status;
  if (step == 0)
    status = spargel_matrix_create(p->context, c->sampled ? &p->C.host : &p->A.host, &matrix);
  else if (step == 1 && c->sampled)
    status = spargel_sddmm_plan(p->context, p->A.dense, p->B.dense, p->C.matrix, NULL, &plan);
  else if (step == 1)
    status = spargel_spmm_plan(p->context, p->A.matrix, p->B.dense, p->C.dense, spmm, &plan);
  else
    status = run_product(p);
  assert_true(status == SPARGEL_OK || (!matrix && !plan));
  spargel_matrix_destroy(matrix);
  spargel_plan_destroy(plan);
  return status;
}

/* A plan may do without a copy that it found no memory for. */
static void fail_each_allocation(int step, const live_product *p) {
  for (int64_t allowed = 0;; allowed++) {
    until_failure = allowed;
    spargel_status status = take_step(step, p);
    bool failed_one = until_failure < 0;
    until_failure = -1;
    assert_int_equal(live_blocks, 0);
    if (status == SPARGEL_OK && step == 2) {
      judge_product(p);
      upload_values(&p->C);
    }
    if (!failed_one) {
      OK(status);
      return;
    }
    if (status != SPARGEL_OK)
      FAILS(status, SPARGEL_OUT_OF_MEMORY, "memory");
    assert_true(memcmp(download_bytes(&p->C), p->C.bytes,
                       p->C.count * spargel_type_size(p->is.C.type)) == 0);
  }
}

TEST(every_allocation_of_a_product_of_matrices_may_fail) {
  spargel_context *counted = context_with_allocator();
  for (int kind = 0; kind < TYPICAL_CASES && kind < product_trials(2 * TYPICAL_CASES); kind++) {
    product_case c = typical_case(kind);
    live_product *p = begin_product(&c);
    p->context = counted;
    for (int step = p->C.batch > 1 ? 0 : 1; step < 3; step++)
      fail_each_allocation(step, p);
  }
  end_product();
}

enum { QR_STEPS = 6 };

static spargel_status take_qr_step(int step, spargel_context *owner, factored *f, spargel_dense *b,
                                   spargel_dense *x) {
  spargel_matrix *R = NULL;
  spargel_status status;
  switch (step) {
  case 0:
    status = spargel_qr_analyze(owner, f->matrix,
                                SIZED(spargel_qr_options, .ordering = f->info.ordering), &f->qr);
    assert_true(!f->qr == (status != SPARGEL_OK));
    return status;
  case 1:
    status = spargel_qr_factorize(f->qr);
    assert_true((describe_qr(f->qr).rank < 0) == (status != SPARGEL_OK));
    return status;
  case 2:
    return spargel_qr_solve(f->qr, SPARGEL_OP_NONE, b, x, NULL);
  case 3:
    return spargel_qr_solve(f->qr, SPARGEL_OP_TRANSPOSE, x, b, NULL);
  case 4:
    return spargel_qr_apply_q(f->qr, SPARGEL_OP_NONE, b, b);
  default:
    status = spargel_qr_r(f->qr, &R);
    assert_true(!R == (status != SPARGEL_OK));
    spargel_matrix_destroy(R);
    return status;
  }
}

/* The rank is deficient, so that the transposed solve projects b. What COLAMD and
 * METIS take from malloc is out of reach here. */
TEST(every_allocation_of_a_qr_factorization_may_fail) {
  for (int trial = 0; trial < (keeps_to_small_cases() ? 1 : 2); trial++) {
    spargel_type type = trial ? SPARGEL_CF32 : SPARGEL_F64;
    model A = of_rank(type, 7 - 2 * trial, 5, 4, 2);
    spargel_context *counted = context_with_allocator();
    factored f = {wrap_model(&A, (layout){SPARGEL_COO, type, SPARGEL_I32}), A, type,
                  .info.ordering = SPARGEL_ORDERING_COLAMD + trial};
    spargel_dense *b = wrap_vector(type, random_values(type, A.rows), A.rows),
                  *x = wrap_vector(type, random_values(type, A.cols), A.cols);
    for (int step = 0; step < QR_STEPS; step++) {
      const number *b_before = download_dense(b), *x_before = download_dense(x);
      for (int64_t allowed = 0;; allowed++) {
        until_failure = allowed;
        spargel_status status = take_qr_step(step, counted, &f, b, x);
        bool failed_one = until_failure < 0;
        until_failure = -1;
        if (!failed_one) {
          OK(status);
          break;
        }
        FAILS(status, SPARGEL_OUT_OF_MEMORY, "memory");
        assert_true(step > 0 || live_blocks == 0);
        assert_near(download_dense(b), b_before, A.rows, 0);
        assert_near(download_dense(x), x_before, A.cols, 0);
      }
    }
    f.info = describe_qr(f.qr);
    assert_solves_like_the_reference(&f, SPARGEL_OP_NONE, 1);
    assert_solves_like_the_reference(&f, SPARGEL_OP_TRANSPOSE, 1);
    spargel_qr_destroy(f.qr);
    assert_int_equal(live_blocks, 0);
  }
}

TEST(a_qr_factorization_takes_about_the_memory_that_it_predicts) {
  model A = from_gallery(keeps_to_small_cases() ? "gallery:poisson3d:5" : "gallery:poisson3d:10");
  spargel_matrix *matrix = wrap_model(&A, csr_of(SPARGEL_F32));
  for (int discard = 0; discard < 2; discard++) {
    spargel_qr *qr;
    OK(spargel_qr_analyze(context_with_allocator(), matrix,
                          SIZED(spargel_qr_options, .flags = discard * SPARGEL_QR_DISCARD_Q), &qr));
    int64_t predicted = describe_qr(qr).peak_bytes;
    peak_bytes = live_bytes;
    OK(spargel_qr_factorize(qr));
    OK(spargel_qr_factorize(qr)); /* the old factors must go first */
    spargel_qr_destroy(qr);
    assert_in_range(peak_bytes, predicted * 3 / 4, predicted);
  }
}

static int64_t bytes_of(const spargel_matrix *matrix) {
  spargel_matrix_desc desc = describe(matrix);
  return 4 * (desc.rows + 1 + 2 * desc.entries);
}

/* The first product has 150 scalar products for each of its entries; the second has mostly empty
 * rows. */
TEST(the_workspace_of_a_sparse_product_is_smaller_than_its_matrices) {
  for (int i = 0; i < 2; i++) {
    int64_t n = i ? 100000 : 150;
    model entries = random_model(SPARGEL_F32, n, n, i ? n / 2 : 4 * n * n);
    spargel_matrix **A = new_matrix(), *C;
    OK(spargel_convert(context,
                       wrap_model(&entries, (layout){SPARGEL_COO, SPARGEL_F32, SPARGEL_I32}), NULL,
                       A, NULL));
    peak_bytes = 0;
    OK(spargel_spgemm(context_with_allocator(), *A, *A, NULL, &C, NULL));
    int64_t workspace = peak_bytes - live_bytes, allowed = 2 * bytes_of(*A) + bytes_of(C);
    spargel_matrix_destroy(C);
    assert_true(workspace <= allowed);
  }
}

TEST(running_a_plan_allocates_nothing) {
  spargel_context *counted = context_with_allocator();
  model A = random_model(SPARGEL_F32, 30, 30, 4000);
  spargel_matrix *matrix = wrap_model(&A, (layout){SPARGEL_COO, SPARGEL_F32, SPARGEL_I32, 0}),
                 **csr = new_matrix();
  const number *x = random_values(SPARGEL_F32, 30);
  spargel_dense *x_vector = wrap_vector(SPARGEL_F32, x, 30), *y = wrap_vector(SPARGEL_F32, x, 30);
  spargel_plan **product = new_plan(), **refill = new_plan(), **triangle = new_plan();
  OK(spargel_trisolve_plan(counted, matrix, NULL, triangle));
  OK(spargel_spmv_plan(counted, matrix,
                       SIZED(spargel_spmv_options, .algorithm = SPARGEL_ALGORITHM_PACKED),
                       product));
  OK(spargel_convert(counted, matrix, NULL, csr, refill));
  spargel_matrix **square = new_matrix();
  spargel_plan **sparse = new_plan(), **extraction = new_plan();
  enum { MOST_BYTES = 30 * 30 * 30 * 4 };
  void *output = guarded_copy(host_memory(MOST_BYTES, 1), MOST_BYTES, 4);
  OK(spargel_spgemm(counted, matrix, matrix, NULL, square, sparse));
  OK(spargel_extract_plan(counted, matrix, SIZED(spargel_sets, .pattern = matrix), NULL, NULL,
                          extraction));
  allocations = 0;
  until_failure = 1000;
  OK(spargel_plan_update_values(*triangle));
  OK(spargel_trisolve_run(*triangle, x_vector, y));
  OK(spargel_plan_update_values(*product));
  OK(spargel_spmv_run(*product, spargel_real(1), x_vector, spargel_real(0), y));
  OK(spargel_refill(*refill, matrix, *csr));
  OK(spargel_spgemm_run(*sparse, matrix, matrix, *square));
  OK(spargel_extract_run(*extraction, output, MOST_BYTES));
  until_failure = -1;
  assert_int_equal(allocations, 0);
  OK(spargel_synchronize(counted));
  assert_product(&A, SPARGEL_F32, 1, x, 0, x, download_dense(y));
}

TEST(running_a_product_of_matrices_allocates_nothing) {
  spargel_context *counted = context_with_allocator();
  for (int kind = 0; kind < TYPICAL_CASES; kind++) {
    product_case c = typical_case(kind);
    live_product *p = begin_product(&c);
    p->context = counted;
    OK(plan_product(p));
    if (kind % 2) {
      replace_operand(p, &p->B);
      replace_operand(p, &p->C);
    }
    allocations = 0;
    until_failure = 1000;
    spargel_status updated = spargel_plan_update_values(p->plan), ran = run_product(p);
    until_failure = -1;
    OK(updated);
    OK(ran);
    assert_int_equal(allocations, 0);
    judge_product(p);
  }
  end_product();
}

/* The first matrix is indefinite, so its solver goes on from CG to MINRES. */
TEST(running_and_updating_a_solver_allocates_nothing) {
  enum { N = 40 };
  static const struct {
    spargel_method method;
    spargel_precond precond;
  } cases[] = {{SPARGEL_METHOD_AUTO, SPARGEL_PRECOND_AUTO},
               {SPARGEL_METHOD_CG, SPARGEL_PRECOND_IC0},
               {SPARGEL_METHOD_BICGSTAB, SPARGEL_PRECOND_BLOCK_JACOBI},
               {SPARGEL_METHOD_GMRES, SPARGEL_PRECOND_CHEBYSHEV},
               {SPARGEL_METHOD_LSMR, SPARGEL_PRECOND_NONE}};
  for (int i = 0; i < COUNT(cases); i++) {
    spargel_context *counted = context_with_allocator();
    model A = i ? dominant(SPARGEL_F64, N, true) : laplacian(N, 1);
    A.value[0] = i ? A.value[0] : 0.125;
    spargel_matrix *matrix = wrap_model(&A, (layout){SPARGEL_COO, SPARGEL_F64, SPARGEL_I32, 0});
    const number *b = random_values(SPARGEL_F64, 2 * N);
    spargel_dense *both = wrap_columns(SPARGEL_F64, b, N, 2, SPARGEL_ROW_MAJOR, 1);
    spargel_solver *solver;
    OK(spargel_solver_create(
        counted, matrix, 0,
        SIZED(spargel_solve_options, .method = cases[i].method, .precond = cases[i].precond),
        &solver));
    allocations = 0;
    OK(spargel_solver_update_values(solver));
    OK(spargel_solver_run(solver, both, both, NULL, NULL));
    assert_int_equal(allocations, 0);
    spargel_solver_destroy(solver);
    assert_true(relative_residual(&A, b + N, download_columns(both) + N) <= 1e-8);
    release_all();
  }
}

TEST(a_request_beyond_the_device_is_a_status_and_the_context_lives_on) {
  spargel_device_info info = {.size = sizeof info};
  OK(spargel_context_describe(context, &info));
  FAILS(spargel_vector_create(context, SPARGEL_F64, info.memory_bytes / 4, NULL, new_dense()),
        SPARGEL_OUT_OF_MEMORY, "memory");
  FAILS(spargel_dense_create(
            context, SIZED(spargel_dense_desc, .rows = INT64_C(1) << 40, .cols = INT64_C(1) << 40),
            new_dense()),
        SPARGEL_OUT_OF_MEMORY, "memory");
  assert_true(download_dense(wrap_vector(SPARGEL_F64, (number[]){5}, 1))[0] == 5);
}

TEST(an_array_past_the_limit_for_one_is_a_status_that_names_the_limit) {
  char limit[32];
  snprintf(limit, sizeof limit, "limit of %" PRId64, device.largest_array_bytes);
  FAILS(spargel_vector_create(context, SPARGEL_F32, device.largest_array_bytes / 4 + 1, NULL,
                              new_dense()),
        SPARGEL_OUT_OF_MEMORY, device.largest_array_bytes < device.memory_bytes ? limit : "memory");
  if (device.largest_array_bytes <= 1 << 27)
    OK(spargel_vector_create(context, SPARGEL_F32, device.largest_array_bytes / 4, NULL,
                             new_dense()));
}

TEST(handles_may_be_destroyed_in_any_order) {
  spargel_context *own;
  spargel_matrix *A;
  spargel_plan **plan = new_plan();
  spargel_dense **x = new_dense(), **y = new_dense();
  OK(spargel_context_create(SIZED(spargel_context_options, .backend = backend), &own));
  OK(spargel_matrix_read(own, "gallery:poisson1d:3",
                         SIZED(spargel_read_options, .value_type = SPARGEL_F32), &A));
  OK(spargel_vector_create(own, SPARGEL_F32, 3, (float[]){1, 2, 4}, x));
  OK(spargel_vector_create(own, SPARGEL_F32, 3, NULL, y));
  OK(spargel_spmv_plan(own, A, NULL, plan));
  spargel_matrix_destroy(A);
  OK(spargel_spmv_run(*plan, spargel_real(1), *x, spargel_real(0), *y));
  OK(spargel_synchronize(own));
  spargel_context_destroy(own);
  const number *product = download_dense(*y);
  assert_true(product[0] == 0 && product[1] == -1 && product[2] == 6);
}
