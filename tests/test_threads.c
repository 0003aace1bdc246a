/* Separate contexts on separate threads, reading one matrix. */
#include <pthread.h>

#include "harness.h"

enum { WORKERS = 4, SIDE = 30, N = SIDE * SIDE };

typedef struct {
  const spargel_matrix *A;
  const spargel_dense *b;
  int number;
  spargel_status status;
  bool kept_own_message;
  double x[N];
} worker;

static void *work(void *data) {
  worker *self = data;
  spargel_context *own = NULL;
  spargel_dense *x = NULL;
  spargel_status status = spargel_context_create(
      SIZED(spargel_context_options, .backend = backend, .threads = 1), &own);
  if (status == SPARGEL_OK)
    status = spargel_vector_create(own, SPARGEL_F64, N, NULL, &x);
  for (int round = 0; round < 3 && status == SPARGEL_OK; round++) {
    if (offers(SPARGEL_FEATURE_DOUBLE))
      status = spargel_spmv(own, SPARGEL_OP_TRANSPOSE, spargel_real(1), self->A, self->b,
                            spargel_real(0), x);
    if (status == SPARGEL_OK)
      status = spargel_solve(own, self->A, self->b, x, NULL, NULL);
  }
  char expected[32];
  snprintf(expected, sizeof expected, "length is %d,", -1 - self->number);
  spargel_vector_create(own, SPARGEL_F64, -1 - self->number, NULL, &x);
  self->status = status ? status : spargel_dense_download(own, x, self->x);
  self->kept_own_message = strstr(spargel_last_error(), expected) != NULL;
  spargel_dense_destroy(x);
  spargel_context_destroy(own);
  return NULL;
}

TEST(contexts_on_several_threads_share_a_matrix) {
  spargel_matrix **A = new_matrix();
  OK(spargel_matrix_read(context, "gallery:convection2d:30", NULL, A));
  const number *b = random_values(SPARGEL_F64, N);
  spargel_dense *b_vector = wrap_vector(SPARGEL_F64, b, N);
  worker *workers = host_memory(WORKERS, sizeof *workers);
  pthread_t threads[WORKERS];
  for (int i = 0; i < WORKERS; i++) {
    workers[i] = (worker){.A = *A, .b = b_vector, .number = i};
    assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
  }
  for (int i = 0; i < WORKERS; i++)
    pthread_join(threads[i], NULL);
  model reference = download_matrix(*A);
  for (int i = 0; i < WORKERS; i++) {
    OK(workers[i].status);
    assert_true(workers[i].kept_own_message);
    assert_memory_equal(workers[i].x, workers[0].x, sizeof workers[i].x);
  }
  assert_true(relative_residual(&reference, b, decode(SPARGEL_F64, workers[0].x, N)) <= 1e-8);
}
