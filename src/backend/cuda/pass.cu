// A fused vector pass. A thread owns ITEMS elements of each chunk that its block takes. It first
// fetches them from every vector into shared memory, so a chunk waits for memory once whatever the
// number of steps. Each block leaves its share of the dots; the last to finish adds the shares in
// order and runs the scalar steps. Bound by memory for long vectors, and by the launch for short
// ones.
//
// Passes go backward and products forward, so each begins with what the other left in the cache.
#include <cuda_pipeline_primitives.h>

#include "backend/cuda/launch.cuh"

namespace {

constexpr int THREADS = 256, MOST_BLOCKS_A_PROCESSOR = 4, LONE_THREADS = 1024, LONE_ITEMS = 8;

template <class T> constexpr int ITEMS = 32 / sizeof(T);
template <class T> constexpr int CHUNK = THREADS * ITEMS<T>;

template <class T> SPG_DEVICE T apply(int op, T a, T scalar, T b) {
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
    return from_scalar<T>(spg_inverse(op, to_scalar(b)));
  }
}

// One thread's elements of a chunk.
template <class T> struct Items {
  using Real = typename Traits<T>::Real;
  T *staged; // item i of vector v is at v * CHUNK + i * THREADS
  int64_t first;
  int count;

  SPG_DEVICE T &at(int vector, int i) const {
    return staged[vector * CHUNK<T> + i * THREADS];
  }

  SPG_DEVICE T *in(spg_array vector) const {
    return static_cast<T *>(spg_data(vector)) + first;
  }

  // A complex value is aligned only like its parts.
  SPG_DEVICE void start_fetching(const spg_numbered_pass &pass, int64_t length, int64_t chunk) {
    first = chunk * CHUNK<T> + threadIdx.x;
    count = (int)min((length - first + THREADS - 1) / THREADS, (int64_t)ITEMS<T>);
    for (unsigned left = pass.read; left; left &= left - 1) {
      int v = __ffs(left) - 1;
      const T *from = in(pass.vectors[v]);
#pragma unroll
      for (int i = 0; i < ITEMS<T>; i++)
#pragma unroll
        for (int part = 0; part < sizeof(T) / sizeof(Real); part++)
          if (i < count)
            __pipeline_memcpy_async(reinterpret_cast<Real *>(&at(v, i)) + part,
                                    reinterpret_cast<const Real *>(from + i * THREADS) + part,
                                    sizeof(Real));
    }
    __pipeline_commit();
  }

  SPG_DEVICE void run_step(const spg_numbered_pass &pass, spg_numbered_step step, T scalar) const {
    T results[ITEMS<T>], *out = in(pass.vectors[step.out]);
#pragma unroll
    for (int i = 0; i < ITEMS<T>; i++)
      results[i] = apply(step.op, at(step.a, i), scalar, at(step.b, i));
#pragma unroll
    for (int i = 0; i < ITEMS<T>; i++) {
      at(step.out, i) = results[i];
      if (step.is_final && i < count && step.is_cold)
        store_once(out + i * THREADS, results[i]);
      else if (step.is_final && i < count)
        out[i * THREADS] = results[i];
    }
  }

  template <class Sum> SPG_DEVICE Sum add_dot(Sum sum, spg_numbered_step dot) const {
#pragma unroll
    for (int i = 0; i < ITEMS<T>; i++)
      if (i < count)
        sum = sum + dot_term(at(dot.a, i), at(dot.b, i));
    return sum;
  }
};

// Thread 0 gets the totals.
template <class Sum> SPG_DEVICE void sum_over_block(Sum (&sums)[SPG_PASS_DOTS], int count) {
  __shared__ Sum warps[SPG_PASS_DOTS][WARP];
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
    if (threadIdx.x < WARP && d < count)
      sums[d] = sum_lanes(threadIdx.x * WARP < blockDim.x ? warps[d][threadIdx.x] : Sum{});
}

// Whether this block is the last; if so, its thread 0 has the sums over the whole grid.
template <class Sum>
SPG_DEVICE bool sum_over_grid(Sum (&sums)[SPG_PASS_DOTS], int count,
                              spg_cuda_workspace *workspace) {
  constexpr int SHARES = 4; // that a thread has in flight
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
  for (int d = 0; d < SPG_PASS_DOTS; d++)
    sums[d] = Sum{};
  for (unsigned first = threadIdx.x; first < gridDim.x; first += SHARES * THREADS)
#pragma unroll
    for (int d = 0; d < SPG_PASS_DOTS; d++)
#pragma unroll
      for (unsigned i = 0, block = first; i < SHARES; i++, block += THREADS)
        sums[d] = sums[d] + (d < count && block < gridDim.x
                                 ? load_fresh(reinterpret_cast<Sum *>(workspace->sums[d]) + block)
                                 : Sum{});
  sum_over_block(sums, count);
  return true;
}

// Thread 0 has the dots, and `scalars` is the block's copy.
template <class Sum>
SPG_DEVICE void finish(const spg_pass &pass, const Sum (&sums)[SPG_PASS_DOTS],
                       spg_complex *scalars) {
  if (threadIdx.x == 0) {
#pragma unroll
    for (int d = 0; d < SPG_PASS_DOTS; d++)
      if (d < pass.dot_count)
        scalars[pass.dots[d].scalar] = to_scalar(sums[d]);
    spg_run_scalar_steps(pass.scalar_steps, pass.scalar_step_count, scalars);
  }
  __syncthreads();
  if (threadIdx.x < SPG_SCALAR_COUNT)
    static_cast<spg_complex *>(spg_data(pass.scalars))[threadIdx.x] = scalars[threadIdx.x];
}

template <class T>
__global__ __launch_bounds__(THREADS, MOST_BLOCKS_A_PROCESSOR) void run_pass(
    const __grid_constant__ spg_pass pass, const __grid_constant__ spg_numbered_pass numbered,
    spg_cuda_workspace *workspace) {
  extern __shared__ uint4 shared[];
  __shared__ spg_complex scalars[SPG_SCALAR_COUNT];
  auto *stored_scalars = static_cast<spg_complex *>(spg_data(pass.scalars));
  int64_t chunk = (pass.length - 1) / CHUNK<T> - blockIdx.x;
  Items<T> items = {reinterpret_cast<T *>(shared) + threadIdx.x};
  await_earlier_work();
  items.start_fetching(numbered, pass.length, chunk);
  if (threadIdx.x < SPG_SCALAR_COUNT)
    scalars[threadIdx.x] = stored_scalars[threadIdx.x];
  __syncthreads();
  __pipeline_wait_prior(0);
  if (scalars[SPG_SCALAR_STOP].re != 0)
    return;

  typename Traits<T>::Double sums[SPG_PASS_DOTS] = {};
  while (true) {
    for (int s = 0; s < pass.vector_step_count; s++)
      items.run_step(numbered, numbered.steps[s],
                     from_scalar<T>(scalars[numbered.steps[s].scalar]));
#pragma unroll
    for (int d = 0; d < SPG_PASS_DOTS; d++)
      if (d < pass.dot_count)
        sums[d] = items.add_dot(sums[d], numbered.dots[d]);
    if ((chunk -= gridDim.x) < 0)
      break;
    items.start_fetching(numbered, pass.length, chunk);
    __pipeline_wait_prior(0);
  }
  admit_later_work(); // any sooner, and its blocks would crowd the multiprocessors that have room
  if (pass.dot_count + pass.scalar_step_count == 0 ||
      !sum_over_grid(sums, pass.dot_count, workspace))
    return;

  finish(pass, sums, scalars);
}

// A few dots and nothing else, such as those that add up a product's shares. One large block has
// them all in flight, which saves the meeting of several. Bound by latency.
template <class T>
__global__
__launch_bounds__(LONE_THREADS) void run_short_dots(const __grid_constant__ spg_pass pass) {
  __shared__ spg_complex scalars[SPG_SCALAR_COUNT];
  await_earlier_work();
  admit_later_work();
  spg_complex own = static_cast<const spg_complex *>(
      spg_data(pass.scalars))[min(threadIdx.x, SPG_SCALAR_COUNT - 1)];
  typename Traits<T>::Double sums[SPG_PASS_DOTS] = {};
#pragma unroll
  for (int d = 0; d < SPG_PASS_DOTS; d++) {
    if (d >= pass.dot_count)
      break;
    const T *a = static_cast<const T *>(spg_data(pass.dots[d].a)),
            *b = static_cast<const T *>(spg_data(pass.dots[d].b));
#pragma unroll
    for (int item = 0, i = threadIdx.x; item < LONE_ITEMS; item++, i += LONE_THREADS) {
      bool inside = i < pass.length;
      sums[d] = sums[d] + dot_term(inside ? a[i] : T{}, inside ? b[i] : T{});
    }
  }
  if (threadIdx.x < SPG_SCALAR_COUNT) // only now, so that the loads above do not wait for it
    scalars[threadIdx.x] = own;
  sum_over_block(sums, pass.dot_count);
  if (!__syncthreads_or(scalars[SPG_SCALAR_STOP].re != 0))
    finish(pass, sums, scalars);
}

} // namespace

spargel_status spg_cuda_run_pass(spargel_context *context, const spg_pass *pass) {
  spg_numbered_pass numbered;
  SPG_TRY(spg_number_pass(pass, &numbered));
  return with_vector_type(pass->type, [&](auto zero) {
    using T = decltype(zero);
    if (pass->vector_step_count == 0 && pass->length > CHUNK<T> &&
        pass->length <= LONE_THREADS * LONE_ITEMS)
      return launch(context, run_short_dots<T>, early({1, LONE_THREADS}), *pass);
    int bytes = numbered.vector_count * CHUNK<T> * (int)sizeof(T);
    int fitting = spg_cuda_state_of(context)->shared_bytes / (bytes + SPG_CUDA_STATIC_SHARED_BYTES);
    int64_t blocks = spg_divide_up(pass->length, CHUNK<T>);
    if (pass->dot_count + pass->scalar_step_count > 0)
      blocks = reducing_blocks(context, blocks,
                               (int)spg_min(spg_max(fitting, 1), MOST_BLOCKS_A_PROCESSOR));
    return launch(context, run_pass<T>, early({blocks, THREADS, (size_t)bytes}), *pass, numbered,
                  spg_cuda_state_of(context)->workspace);
  });
}
