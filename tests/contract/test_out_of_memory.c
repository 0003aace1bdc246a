/* The n-th allocation fails, for every n, on the device and on the host. */
#include "allocator.h"
#include "operations.h"
#include "products.h"
#include "qr.h"

/* Gives the status, and sets `reached` if the call got as far as the allocation that was to fail.
 */
static spargel_status fail_one(const operation *op, workbench *w, int64_t allowed, bool *reached) {
  uint32_t before = fingerprint(w, false);
  int64_t blocks_before = live_blocks;
  until_failure = allowed;
  spargel_status status = op->call(w);
  *reached = until_failure < 0;
  until_failure = -1;
  if (status != SPARGEL_OK) {
    FAILS(status, *reached ? SPARGEL_OUT_OF_MEMORY : SPARGEL_OK, "memory");
    assert_true(live_blocks <= blocks_before);
    assert_int_equal(fingerprint(w, false), before);
  }
  return status;
}

/* After its failures, the same context must give the bits of one that had none. A call may also
 * succeed by trying again. A GPU that is emulated, or under a sanitizer, is slow. So there later
 * allocations are only sampled. */
TEST(every_allocation_may_fail) {
  const inputs *given = new_inputs(12, 40);
  spargel_context *counted = context_with_allocator();
  bool sampled = backend != SPARGEL_BACKEND_CPU && keeps_to_small_cases();
  for (const operation *op = operations; op; op = op->next) {
    uint32_t expected = outcome_of(op, given);
    int64_t allowed = 0;
    for (bool reached = true; reached; allowed++) {
      workbench *w = open_workbench(op, given, counted);
      while (fail_one(op, w, allowed, &reached) != SPARGEL_OK)
        allowed += 1 + (sampled ? allowed / 2 : 0);
      assert_int_equal(fingerprint(w, false), expected);
      close_workbench(w);
      assert_int_equal(live_blocks, 0);
    }
  }
  case_in_hand[0] = 0;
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

/* Only the row of ones makes the last column independent. */
static model with_a_dense_row(void) {
  model A = lauchli(600, 2);
  for (int64_t k = 0; k < A.count; k++)
    A.value[k] *= A.row[k] < A.cols;
  return A;
}

/* The rank is deficient, so that the transposed solve projects b. The third matrix needs columns
 * moved, the fourth a damped factorization, and the last a row split off. What COLAMD and METIS
 * take from malloc is out of reach here. */
TEST(every_allocation_of_a_qr_factorization_may_fail) {
  for (int trial = 0; trial < (keeps_to_small_cases() ? 1 : 5); trial++) {
    spargel_type type = trial == 1 ? SPARGEL_CF32 : SPARGEL_F64;
    model A = trial < 2    ? of_rank(type, 7 - 2 * trial, 5, 4, 2)
              : trial == 2 ? bidiagonal(12, 12, -1024, 1)
              : trial == 3 ? with_uneven_columns(of_rank(type, 30, 30, 14, 4))
                           : with_a_dense_row();
    spargel_context *counted = context_with_allocator();
    factored f = {wrap_model(&A, (layout){SPARGEL_COO, type, SPARGEL_I32}), A, type,
                  .info.ordering = SPARGEL_ORDERING_COLAMD + trial % 2};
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
