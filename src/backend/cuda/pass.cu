// A fused vector pass. A thread owns ITEMS elements of each chunk that its block takes, and runs
// all the steps on them, so a step finds what an earlier one touched in cache. Each block leaves
// its share of the dots; the last to finish adds the shares in order and runs the scalar steps.
// Bound by memory for long vectors, and by the launch for short ones.
#include "backend/cuda/launch.cuh"

namespace {

constexpr int THREADS = 256, ITEMS = 4, CHUNK = THREADS * ITEMS;

// One thread's elements of a vector. Those past its end are zeros.
template <class T> struct Items {
  T at[ITEMS];

  SPG_DEVICE Items(spg_array vector, int64_t first) {
    const T *data = static_cast<const T *>(spg_data(vector));
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      at[i] = first + i * THREADS < vector.count ? data[first + i * THREADS] : T{};
  }
};

template <class T> SPG_DEVICE T apply(spg_vector_op op, T a, T scalar, T b) {
  switch (op) {
  case SPG_VECTOR_ADD_SCALED:
    return a + scalar * b;
  case SPG_VECTOR_SUB_SCALED:
    return a + -scalar * b;
  case SPG_VECTOR_SCALE:
    return scalar * b;
  case SPG_VECTOR_MULTIPLY:
    return a * b;
  default:
    return from_scalar<T>(spg_complex_divide({1, 0}, to_scalar(b)));
  }
}

template <class T>
SPG_DEVICE void run_step(const spg_vector_step &step, const spg_complex *scalars, int64_t first) {
  Items<T> a(step.a, first), b(step.b, first);
  T scalar = from_scalar<T>(scalars[step.scalar]), *out = static_cast<T *>(spg_data(step.out));
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    if (first + i * THREADS < step.out.count)
      out[first + i * THREADS] = apply(step.op, a.at[i], scalar, b.at[i]);
}

template <class T, class Sum> SPG_DEVICE Sum add_dot(Sum sum, const spg_dot &dot, int64_t first) {
  Items<T> a(dot.a, first), b(dot.b, first);
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    sum = sum + conjugate_if(true, convert<Sum>(a.at[i])) * convert<Sum>(b.at[i]);
  return sum;
}

// Thread 0 gets the totals.
template <class Sum> SPG_DEVICE void sum_over_block(Sum (&sums)[SPG_PASS_DOTS], int count) {
  __shared__ Sum warps[SPG_PASS_DOTS][THREADS / WARP];
#pragma unroll
  for (int d = 0; d < SPG_PASS_DOTS; d++)
    if (d < count) {
      sums[d] = sum_lanes(sums[d]);
      if (threadIdx.x % WARP == 0)
        warps[d][threadIdx.x / WARP] = sums[d];
    }
  __syncthreads();
#pragma unroll
  for (int d = 0; d < SPG_PASS_DOTS; d++)
    for (int warp = 1; threadIdx.x == 0 && d < count && warp < THREADS / WARP; warp++)
      sums[d] = sums[d] + warps[d][warp];
}

// Whether this block is the last; if so, its thread 0 has the sums over the whole grid.
template <class Sum>
SPG_DEVICE bool sum_over_grid(Sum (&sums)[SPG_PASS_DOTS], int count,
                              spg_cuda_workspace *workspace) {
  sum_over_block(sums, count);
  if (gridDim.x == 1)
    return true;
#pragma unroll
  for (int d = 0; d < SPG_PASS_DOTS; d++)
    if (threadIdx.x == 0 && d < count)
      reinterpret_cast<Sum *>(workspace->sums[d])[blockIdx.x] = sums[d];
  if (!__syncthreads_or(threadIdx.x == 0 && arrives_last(&workspace->arrivals, gridDim.x)))
    return false;
#pragma unroll
  for (int d = 0; d < SPG_PASS_DOTS; d++) {
    sums[d] = Sum{};
    for (unsigned block = threadIdx.x; d < count && block < gridDim.x; block += THREADS)
      sums[d] = sums[d] + load_fresh(reinterpret_cast<Sum *>(workspace->sums[d]) + block);
  }
  sum_over_block(sums, count);
  return true;
}

template <class T>
__global__ __launch_bounds__(THREADS) void run_pass(const __grid_constant__ spg_pass pass,
                                                    spg_cuda_workspace *workspace) {
  __shared__ spg_complex scalars[SPG_SCALAR_COUNT];
  auto *stored_scalars = static_cast<spg_complex *>(spg_data(pass.scalars));
  if (threadIdx.x < SPG_SCALAR_COUNT)
    scalars[threadIdx.x] = stored_scalars[threadIdx.x];
  __syncthreads();
  if (scalars[SPG_SCALAR_STOP].re != 0)
    return;

  typename Traits<T>::Double sums[SPG_PASS_DOTS] = {};
  for (int64_t first = (int64_t)blockIdx.x * CHUNK + threadIdx.x; first < pass.length;
       first += (int64_t)gridDim.x * CHUNK) {
    for (int s = 0; s < pass.vector_step_count; s++)
      run_step<T>(pass.vector_steps[s], scalars, first);
#pragma unroll
    for (int d = 0; d < SPG_PASS_DOTS; d++)
      if (d < pass.dot_count)
        sums[d] = add_dot<T>(sums[d], pass.dots[d], first);
  }
  if (pass.dot_count + pass.scalar_step_count == 0 ||
      !sum_over_grid(sums, pass.dot_count, workspace))
    return;

  if (threadIdx.x == 0) {
#pragma unroll
    for (int d = 0; d < SPG_PASS_DOTS; d++)
      if (d < pass.dot_count)
        scalars[pass.dots[d].scalar] = to_scalar(sums[d]);
    spg_run_scalar_steps(pass.scalar_steps, pass.scalar_step_count, scalars);
  }
  __syncthreads();
  if (threadIdx.x < SPG_SCALAR_COUNT)
    stored_scalars[threadIdx.x] = scalars[threadIdx.x];
}

} // namespace

spargel_status spg_cuda_run_pass(spargel_context *context, const spg_pass *pass) {
  Grid grid = {reducing_blocks(context, spg_divide_up(pass->length, CHUNK), 4), THREADS};
  return with_vector_type(pass->type, [&](auto zero) {
    return launch(context, run_pass<decltype(zero)>, grid, *pass,
                  spg_cuda_state_of(context)->workspace);
  });
}
