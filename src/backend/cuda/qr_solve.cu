// Applies the fronts' Q and R. A cluster takes one front and one vector, a strip at a time, and its
// blocks share the rows. The large fronts are bound by what those few multiprocessors can read.
#include "backend/cuda/qr_fronts.cuh"

namespace {

template <class T> struct Job {
  Stage stage, before;
  const T *factors;
  T *by_row, *by_column, *sums, *child_sums;
  int64_t count, rows, cols;
};

// What a cluster works on.
template <class T> struct Task {
  spg_front front;
  const spg_strip *strips;
  const int32_t *slots, *columns;
  T *by_row, *by_column;
  int64_t vector;
};

template <class T> SPG_DEVICE Task<T> task_of(const Job<T> &job) {
  spg_front front = job.stage.fronts[cluster_number() / job.count];
  int64_t vector = cluster_number() % job.count;
  return {front,
          job.stage.strips + front.first_strip,
          job.stage.slots + front.first_row,
          job.stage.columns + front.first_column,
          job.by_row + vector * job.rows,
          job.by_column + vector * job.cols,
          vector};
}

// dots = M^H x[slots], where `element` gives M. A warp takes two columns at a time.
template <class T, class Element>
SPG_DEVICE void take_dots(Element element, int rows, int cols, const T *x, const int32_t *slots,
                          T *dots) {
  int lane = threadIdx.x % WARP;
  for (int j = threadIdx.x / WARP * 2; j < cols; j += blockDim.x / WARP * 2) {
    T first = {}, second = {};
#pragma unroll 8
    for (int i = cluster_rank() * WARP + lane; i < rows; i += cluster_size() * WARP) {
      T value = x[load(slots + i)];
      first = first + conjugate(element(i, j)) * value;
      second = second + conjugate(element(i, min(j + 1, cols - 1))) * value;
    }
    T sum = sum_alternate_lanes(deal_to_alternate_lanes(first, second));
    if (lane < 2)
      dots[j + lane] = sum;
  }
  __syncthreads();
  sum_over_cluster<1, T>(
      [=](int) { return (int)threadIdx.x < cols ? dots + threadIdx.x : nullptr; });
}

// x[slots] -= M w
template <class T, class Element>
SPG_DEVICE void subtract_product(Element element, int rows, int cols, const T *w,
                                 const int32_t *slots, T *x) {
  int warp = threadIdx.x / WARP * cluster_size() + cluster_rank();
  for (int i = warp * WARP + threadIdx.x % WARP; i < rows; i += cluster_size() * blockDim.x) {
    T sum = -x[slots[i]];
#pragma unroll 16
    for (int j = 0; j < cols; j++)
      sum = sum + element(i, j) * w[j];
    x[slots[i]] = -sum;
  }
  sync_cluster();
}

template <class T>
__global__ void __launch_bounds__(MOST_FRONT_THREADS) reflect(Job<T> job, bool adjoint) {
  __shared__ T w[SPG_STRIP], z[SPG_STRIP];
  Task<T> task = task_of(job);
  int lane = threadIdx.x % WARP, strips = spg_strip_count(&task.front);
  for (int s = 0; s < strips; s++) {
    spg_strip strip = task.strips[adjoint ? s : strips - 1 - s];
    int count = spg_live_count(&strip), height = strip.height - strip.top;
    if (count == 0)
      continue;
    auto q = [&](int i, int l) {
      return load(job.factors + strip.q_place + int64_t{l} * height + i);
    };
    auto v = [&](int i, int l) { return i > l ? q(i, l) : from_real<T>(i == l); };
    take_dots(v, height, count, task.by_row, task.slots + strip.top, w);
    for (int l = threadIdx.x / WARP; l < count; l += blockDim.x / WARP) {
      bool has_term = adjoint ? lane <= l : lane >= l && lane < count;
      T sum = sum_lanes(has_term ? (adjoint ? conjugate(q(lane, l)) : q(l, lane)) * w[lane] : T{});
      if (lane == 0)
        z[l] = sum;
    }
    __syncthreads();
    subtract_product(v, height, count, z, task.slots + strip.top, task.by_row);
  }
}

// A strip's part of R. The rows from `top` on are those of its own pivots.
template <class T> struct StripOfR {
  spg_strip strip;
  const T *values;
  int width, height, top, pivots;

  SPG_DEVICE T operator()(int i, int j) const {
    return load(values + int64_t{j} * height + i);
  }

  SPG_DEVICE int rows_above(int j) const {
    return min(spg_rows_taken(&strip, j), height) - top;
  }
};

template <class T> using Triangle = T[SPG_STRIP][SPG_STRIP + 1];

// Also copies those rows into `own`, by column, with the diagonal inverted.
template <class T>
SPG_DEVICE StripOfR<T> open_strip(const Job<T> &job, const Task<T> &task, int s, Triangle<T> &own) {
  spg_strip strip = task.strips[s];
  int height = spg_r_height(&task.front, &strip), i = threadIdx.x % WARP;
  StripOfR<T> r = {strip,  job.factors + strip.r_place, spg_strip_width(&task.front, s),
                   height, min(strip.top, height),      task.front.pivots - s * SPG_STRIP};
  for (int j = threadIdx.x / WARP; j < r.width && r.top + i < height; j += blockDim.x / WARP) {
    T value = r(r.top + i, j);
    own[j][i] = i == r.rows_above(j) && spg_is_live(&strip, j) ? reciprocal(value) : value;
  }
  __syncthreads();
  return r;
}

template <class T> __global__ void __launch_bounds__(MOST_FRONT_THREADS) solve_r(Job<T> job) {
  __shared__ Triangle<T> own;
  __shared__ T known[SPG_STRIP];
  Task<T> task = task_of(job);
  for (int s = spg_strip_count(&task.front) - 1; s >= 0; s--) {
    StripOfR<T> r = open_strip(job, task, s, own);
    if (int lane = threadIdx.x; lane < WARP) {
      const int32_t *columns = task.columns + s * SPG_STRIP;
      T x = lane >= r.pivots && lane < r.width ? task.by_column[columns[lane]] : T{};
      T rest = r.top + lane < r.height ? task.by_row[task.slots[r.top + lane]] : T{};
      for (int j = r.width - 1; j >= 0 && r.top < r.height; j--) {
        int above = r.rows_above(j);
        bool solves = j < r.pivots && spg_is_live(&r.strip, j);
        T value = solves ? from_lane(rest, above) * own[j][above] : from_lane(x, j);
        x = lane == j ? value : x;
        rest = lane < above ? rest + -(own[j][lane] * value) : rest;
      }
      known[lane] = x;
      if (lane < min(r.pivots, r.width) && cluster_rank() == 0)
        task.by_column[columns[lane]] = x;
    }
    __syncthreads();
    subtract_product(r, r.top, r.width, known, task.slots, task.by_row);
  }
}

template <class T> SPG_DEVICE void add_children(const Job<T> &job, const Task<T> &task, T *sums) {
  for (int j = threadIdx.x; j < task.front.cols; j += blockDim.x)
    sums[j] = {};
  for (int next = task.front.child; next >= 0;) {
    spg_front child = job.before.fronts[next];
    const T *theirs = job.child_sums + task.vector * job.before.column_count + child.first_column;
    __syncthreads();
    for (int j = child.pivots + threadIdx.x; j < child.cols; j += blockDim.x) {
      T &sum = sums[job.before.relatives[child.first_column + j]];
      sum = sum + theirs[j];
    }
    next = child.sibling;
  }
}

template <class T>
__global__ void __launch_bounds__(MOST_FRONT_THREADS) solve_r_adjoint(Job<T> job) {
  __shared__ Triangle<T> own;
  __shared__ T dots[SPG_STRIP];
  Task<T> task = task_of(job);
  T *sums = job.sums + task.vector * job.stage.column_count + task.front.first_column;
  if (cluster_rank() == 0)
    add_children(job, task, sums);
  for (int s = 0; s < spg_strip_count(&task.front) && task.front.rank > 0; s++) {
    StripOfR<T> r = open_strip(job, task, s, own);
    take_dots(r, r.top, r.width, task.by_row, task.slots, dots);
    if (int lane = threadIdx.x; lane < WARP && cluster_rank() == 0) {
      int column = s * SPG_STRIP + lane;
      T sum = lane < r.width ? sums[column] + dots[lane] : T{};
      T b = lane < min(r.pivots, r.width) ? task.by_column[task.columns[column]] : T{};
      uint32_t rest = r.strip.live;
      for (int i = 0; r.top + i < r.height; i++, rest &= rest - 1) {
        int j = __ffs(rest) - 1;
        T value = from_lane(b + -sum, j) * conjugate(own[j][i]);
        sum = lane > j && lane < r.width ? sum + conjugate(own[lane][i]) * value : sum;
        if (lane == j)
          task.by_row[task.slots[r.top + i]] = value;
      }
      if (lane < r.width)
        sums[column] = sum;
    }
    sync_cluster();
  }
}

// Calls `function` with the job in its type, and its grid.
template <class Function>
spargel_status with_job(const spargel_context *context, const spg_stage *stage,
                        const spg_stage *before, const spg_front_vectors *vectors,
                        Function function) {
  return with_vector_type(vectors->by_row.type, [&](auto zero) {
    using T = decltype(zero);
    Job<T> job = {stage_of(stage),
                  stage_of(before),
                  data_of<T>(stage->factors),
                  data_of<T>(vectors->by_row),
                  data_of<T>(vectors->by_column),
                  data_of<T>(vectors->sums),
                  data_of<T>(vectors->child_sums),
                  vectors->count,
                  vectors->rows,
                  vectors->cols};
    return function(zero, job,
                    grid_for_fronts(context, stage, stage->front_count,
                                    stage->front_count * vectors->count,
                                    threads_for_rows(stage->tallest)));
  });
}

} // namespace

spargel_status spg_cuda_qr_reflect(spargel_context *context, const spg_stage *stage,
                                   const spg_front_vectors *vectors, bool adjoint) {
  return with_job(context, stage, nullptr, vectors, [&](auto zero, const auto &job, Grid grid) {
    return launch(context, reflect<decltype(zero)>, grid, job, adjoint);
  });
}

spargel_status spg_cuda_qr_solve_r(spargel_context *context, const spg_stage *stage,
                                   const spg_front_vectors *vectors) {
  return with_job(context, stage, nullptr, vectors, [&](auto zero, const auto &job, Grid grid) {
    return launch(context, solve_r<decltype(zero)>, grid, job);
  });
}

spargel_status spg_cuda_qr_solve_r_adjoint(spargel_context *context, const spg_stage *stage,
                                           const spg_stage *before,
                                           const spg_front_vectors *vectors) {
  return with_job(context, stage, before, vectors, [&](auto zero, const auto &job, Grid grid) {
    return launch(context, solve_r_adjoint<decltype(zero)>, grid, job);
  });
}
