/* CUDA interop: streams, graphs and pointers. Other back ends must refuse it. */
#include <spargel_cuda.h>

#include "harness.h"

#ifdef TESTS_WITH_CUDA
#include <cuda_runtime_api.h>

#define CUDA(call) assert_int_equal(call, cudaSuccess)

static void check_capture(spargel_context *own, cudaStream_t stream, spargel_algorithm algorithm) {
  model A = random_model(SPARGEL_F64, 20, 50, 30000);
  const number *x = random_values(SPARGEL_F64, 50), *start = host_memory(20, sizeof(number));
  spargel_dense *x_vector = wrap_vector(SPARGEL_F64, x, 50),
                *y = wrap_vector(SPARGEL_F64, start, 20);
  spargel_matrix *matrix = wrap_model(&A, (layout){SPARGEL_COO, SPARGEL_F64, SPARGEL_I32, 0});
  spargel_plan *plan;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(spargel_spmv_plan(own, matrix, SIZED(spargel_spmv_options, .algorithm = algorithm), &plan));
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(spargel_spmv_run(plan, spargel_real(1), x_vector, spargel_real(1), y));
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  for (int launch = 0; launch < 3; launch++)
    CUDA(cudaGraphLaunch(executable, stream));
  CUDA(cudaStreamSynchronize(stream));
  assert_product(&A, SPARGEL_F64, 3, x, 0, start, download_dense(y));
  CUDA(cudaGraphExecDestroy(executable));
  CUDA(cudaGraphDestroy(graph));
  spargel_plan_destroy(plan);
}

static void check_streams_and_graphs(void) {
  spargel_context **own = new_context();
  cudaStream_t stream, current;
  OK(spargel_context_create(SIZED(spargel_context_options, .backend = backend), own));
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(spargel_cuda_set_stream(*own, stream));
  OK(spargel_cuda_stream(*own, &current));
  assert_ptr_equal(current, stream);
  for (int algorithm = 0; algorithm <= SPARGEL_ALGORITHM_PACKED; algorithm++)
    check_capture(*own, stream, algorithm);

  /* A solve records graphs of its own, though the default stream cannot be captured. */
  spargel_matrix **A = new_matrix();
  const number *b = random_values(SPARGEL_F64, 9);
  spargel_dense *x = wrap_vector(SPARGEL_F64, b, 9);
  OK(spargel_cuda_set_stream(*own, NULL));
  CUDA(cudaStreamDestroy(stream));
  OK(spargel_matrix_read(*own, "gallery:poisson2d:3", NULL, A));
  OK(spargel_solve(*own, *A, wrap_vector(SPARGEL_F64, b, 9), x, NULL, NULL));
  model reference = download_matrix(*A);
  assert_true(relative_residual(&reference, b, download_dense(x)) <= 1e-8);
}
#endif

TEST(cuda_streams_and_graphs_work_or_are_unsupported) {
#ifdef TESTS_WITH_CUDA
  if (backend == SPARGEL_BACKEND_CUDA) {
    check_streams_and_graphs();
    return;
  }
#endif
  struct CUstream_st *stream;
  FAILS(spargel_cuda_stream(context, &stream), SPARGEL_UNSUPPORTED, "no CUDA stream");
  FAILS(spargel_cuda_set_stream(context, NULL), SPARGEL_UNSUPPORTED, "no CUDA stream");
}

TEST(host_memory_is_wrapped_only_by_the_cpu) {
  static double values[3] = {1, 2, 3};
  spargel_dense_desc *desc = SIZED(spargel_dense_desc, .rows = 3, .cols = 1, .values = values);
  spargel_context **cpu = new_context();
  spargel_dense **on_host = new_dense();
  OK(spargel_context_create(SIZED(spargel_context_options, .backend = SPARGEL_BACKEND_CPU), cpu));
  OK(spargel_dense_wrap(*cpu, desc, on_host));
  if (backend == SPARGEL_BACKEND_CPU) {
    assert_true(download_dense(*on_host)[2] == 3);
    return;
  }
  FAILS(spargel_dense_wrap(context, desc, new_dense()), SPARGEL_INVALID_ARGUMENT,
        "not in the memory of");
  FAILS(spargel_dense_download(context, *on_host, values), SPARGEL_INVALID_ARGUMENT,
        "dense is on cpu device 0");
}
