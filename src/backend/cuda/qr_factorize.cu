// Factorizes all fronts of a stage together, with a launch for each strip and a cluster for each
// strip that changes. A front's leading cluster updates the next strip and factorizes it, while the
// others update the rest. Wide stages are bound by memory, and the last few by the leading
// clusters.
#include "backend/cuda/qr_products.cuh"

namespace {

constexpr int NARROW = 8; // the columns that are factorized between two products

// Two of each, so that one barrier serves a column.
template <class T> struct ColumnSpace {
  T dots[2][FRONT_WARPS][NARROW], heads[2][NARROW];
  T cluster_dots[2][LARGEST_CLUSTER][NARROW];
};

// A reflector that is known, but not yet stored or applied to the columns after it.
template <class T> struct Pending {
  int row; // of its diagonal; negative if there is none
  T diagonal, scale, multipliers[NARROW];
};

// Every lane gets the warp's sum of value number lane % NARROW.
template <class T> SPG_DEVICE T sum_each(T (&values)[NARROW]) {
  int lane = threadIdx.x % WARP;
#pragma unroll
  for (int half = NARROW / 2; half > 0; half /= 2)
    for (int i = 0; i < half; i++) {
      bool upper = lane & half;
      values[i] = (upper ? values[i + half] : values[i]) +
                  shuffle_xor(upper ? values[i] : values[i + half], half);
    }
  for (int distance = NARROW; distance < WARP; distance *= 2)
    values[0] = values[0] + shuffle_xor(values[0], distance);
  return values[0];
}

// One pass over `count` columns. It finishes the reflector in the column before them, and takes the
// first one's dots with all of them below `row`. A thread keeps its rows from pass to pass.
template <class T>
SPG_DEVICE void sweep(T *columns, int count, int first_row, int row, int height,
                      const Pending<T> &pending, T (&dots)[NARROW], T *heads) {
  constexpr int ROWS = Traits<T>::complex ? 1 : 2;
  bool reflects = pending.row >= 0;
  int threads = cluster_size() * FRONT_THREADS;
  for (int first = first_row + cluster_rank() * FRONT_THREADS + threadIdx.x; first < height;
       first += ROWS * threads) {
    T x[ROWS][NARROW], v[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      int i = first + r * threads;
      v[r] = reflects && i < height ? columns[i - int64_t{height}] : T{};
      for (int c = 0; c < NARROW; c++)
        x[r][c] = c < count && i < height ? columns[int64_t{c} * height + i] : T{};
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      int i = first + r * threads;
      if (reflects && i >= pending.row && i < height) {
        T element = i == pending.row ? from_real<T>(1) : v[r] * pending.scale;
        columns[i - int64_t{height}] = i == pending.row ? pending.diagonal : element;
        for (int c = 0; c < NARROW - 1; c++)
          if (c < count)
            columns[int64_t{c} * height + i] = x[r][c] = x[r][c] + pending.multipliers[c] * element;
      }
      for (int c = 0; c < NARROW; c++) {
        dots[c] = i > row ? dots[c] + conjugate(x[r][0]) * x[r][c] : dots[c];
        if (i == row)
          heads[c] = x[r][c];
      }
    }
  }
}

// Returns the cluster's sum of dot number lane % NARROW. The first block has the rows of the heads,
// and hands those to the others.
template <class T> SPG_DEVICE T sum_dots(T (&dots)[NARROW], ColumnSpace<T> &sums, int turn) {
  int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, c = lane % NARROW;
  T partial = sum_each(dots), dot = {};
  if (lane < NARROW)
    sums.dots[turn][warp][c] = partial;
  __syncthreads();
  for (int other = 0; other < FRONT_WARPS; other++)
    dot = dot + sums.dots[turn][other][c];
  if (cluster_size() == 1)
    return dot;
  if (warp < cluster_size() && lane < NARROW) {
    in_block(sums.cluster_dots[turn][cluster_rank()][c], warp) = dot;
    if (cluster_rank() == 0 && warp > 0)
      in_block(sums.heads[turn][c], warp) = sums.heads[turn][c];
  }
  sync_cluster();
  dot = {};
  for (int rank = 0; rank < cluster_size(); rank++)
    dot = dot + sums.cluster_dots[turn][rank][c];
  return dot;
}

// Each lane has the dot and the head of column lane % NARROW. False for a dependent column.
template <class T, class Real>
SPG_DEVICE bool make_reflector(T dot, T head, Real tolerance, Pending<T> &pending, T &tau) {
  constexpr Real NEGLIGIBLE = SPG_NEGLIGIBLE_SQUARE(sizeof(Real));
  T alpha = from_lane(head, 0);
  Real tail = real_part(from_lane(dot, 0)), square = tail + real_part(conjugate(alpha) * alpha);
  Real norm = sqrt(square), beta = real_part(alpha) < 0 ? norm : -norm;
  if (tolerance >= 0 && (norm <= tolerance || square <= NEGLIGIBLE))
    return false;
  bool moves = tail > NEGLIGIBLE;
  T gap = alpha + from_real<T>(-beta);
  tau = moves ? gap * from_real<T>(-1 / beta) : T{};
  pending.scale = moves ? reciprocal(gap) : T{};
  pending.diagonal = moves ? from_real<T>(beta) : alpha;
  T multiplier = -(conjugate(tau) * (head + conjugate(pending.scale) * dot));
  for (int c = 0; c < NARROW - 1; c++)
    pending.multipliers[c] = from_lane(multiplier, c + 1);
  return true;
}

// Factorizes columns `first` to `end` of a strip, of which those below `pivots` are pivots.
template <class T, class Real>
SPG_DEVICE void factorize_columns(T *values, int first, int end, int pivots, Real tolerance,
                                  Panel<T> &panel, uint32_t &live, PanelSpace<T> &space) {
  __shared__ ColumnSpace<T> sums;
  int lane = threadIdx.x % WARP, first_row = panel.top + panel.count;
  Pending<T> pending = {-1};
  for (int j = first;; j++) {
    int row = panel.top + panel.count;
    T dots[NARROW] = {}, tau;
    sweep(values + int64_t{j} * panel.height, end - j, first_row, row, panel.height, pending, dots,
          sums.heads[j % 2]);
    if (j == end || row == panel.height)
      break;
    T dot = sum_dots(dots, sums, j % 2);
    pending.row = -1;
    if (!make_reflector(dot, sums.heads[j % 2][lane % NARROW], j < pivots ? tolerance : -1, pending,
                        tau))
      continue;
    if (threadIdx.x == 0) {
      space.t[panel.count][panel.count] = tau;
      space.columns[panel.count] = j;
    }
    pending.row = row;
    live |= 1U << j;
    panel.count++;
  }
  sync_cluster();
}

// Completes T's columns from `known` on. Each row depends on itself alone.
template <class T>
SPG_DEVICE void extend_t(const Panel<T> &panel, int known, PanelSpace<T> &space) {
  project<NARROW>(panel, space, [&](int j) { return reflector(panel, space, known + j); });
  int i = threadIdx.x;
  for (int j = max(known, i + 1); j < panel.count; j++) {
    T sum = {};
    for (int l = i; l < j; l++)
      sum = sum + space.t[i][l] * space.w[j - known][l];
    space.t[i][j] = -(space.t[j][j] * sum);
  }
  __syncthreads();
}

template <class T, class Real>
SPG_DEVICE void factorize_strip(const spg_front &front, spg_strip *strips, int s, T *workspace,
                                Real tolerance, PanelSpace<T> &space) {
  T *values = workspace + strips[s].place;
  Panel<T> panel = {values, strips[s].height, s ? spg_rows_taken(&strips[s - 1], SPG_STRIP) : 0, 0};
  int width = spg_strip_width(&front, s), t_size = spg_t_size(&front, s);
  uint32_t live = 0;
  for (int i = threadIdx.x; i < SPG_STRIP * SPG_STRIP; i += FRONT_THREADS)
    space.t[i / SPG_STRIP][i % SPG_STRIP] = {};
  sync_cluster();
  for (int first = 0; first < width && panel.top < panel.height; first += NARROW) {
    int end = min(first + NARROW, width), known = panel.count;
    if (known > 0) {
      reflect_block<NARROW>(panel, space, values + int64_t{first} * panel.height, panel.height,
                            end - first);
      sync_cluster();
    }
    factorize_columns(values, first, end, front.pivots - s * SPG_STRIP, tolerance, panel, live,
                      space);
    if (panel.count > max(known, 1))
      extend_t(panel, known, space);
  }
  if (cluster_rank() > 0)
    return;
  for (int i = threadIdx.x; i < t_size * t_size; i += FRONT_THREADS)
    values[int64_t{panel.height} * width + i] = space.t[i % t_size][i / t_size];
  if (threadIdx.x == 0) {
    strips[s].top = panel.top;
    strips[s].live = live;
  }
}

template <class T>
SPG_DEVICE void update_strip(const spg_front &front, const spg_strip *strips, int by, int s,
                             T *workspace, PanelSpace<T> &space) {
  spg_strip strip = strips[by];
  Panel<T> panel = {workspace + strip.place, strip.height, strip.top, spg_live_count(&strip)};
  if (panel.count == 0)
    return;
  const T *t = panel.values + int64_t{panel.height} * SPG_STRIP;
  int lane = threadIdx.x % WARP, t_size = spg_t_size(&front, by);
  for (int j = threadIdx.x / WARP; j < SPG_STRIP; j += FRONT_WARPS)
    space.t[lane][j] = lane <= j && j < panel.count ? t[j * t_size + lane] : T{};
  if (threadIdx.x < SPG_STRIP && spg_is_live(&strip, lane))
    space.columns[spg_rows_taken(&strip, lane) - strip.top] = lane;
  __syncthreads();
  reflect_block<SPG_STRIP>(panel, space, workspace + strips[s].place, strips[s].height,
                           spg_strip_width(&front, s));
}

template <class T>
__global__ void __launch_bounds__(FRONT_THREADS, sizeof(T) > 8 ? 1 : 2)
    run_step(Stage stage, T *workspace, int step, int fronts, typename Traits<T>::Real tolerance) {
  __shared__ PanelSpace<T> space;
  int task = cluster_number();
  bool leads = task < fronts;
  spg_front front = stage.fronts[leads ? task : stage.strips[task - fronts].front];
  spg_strip *strips = stage.strips + front.first_strip;
  int s = leads ? step : task - fronts - front.first_strip;
  if (step > 0 && (leads || s > step))
    update_strip(front, strips, step - 1, s, workspace, space);
  if (leads)
    factorize_strip(front, strips, s, workspace, tolerance, space);
}

template <class T> struct Packing {
  const T *workspace;
  T *factors, *next_workspace;
  const int32_t *destinations;
  bool keep_q;
};

// A block takes a strip, and a warp a column.
template <class T>
__global__ void __launch_bounds__(MOST_FRONT_THREADS)
    pack(Stage stage, Stage next, Packing<T> job) {
  spg_strip strip = stage.strips[blockIdx.x];
  spg_front front = stage.fronts[strip.front];
  int s = blockIdx.x - front.first_strip, width = spg_strip_width(&front, s);
  int lane = threadIdx.x % WARP, r_height = spg_r_height(&front, &strip);
  const T *values = job.workspace + strip.place;
  for (int j = threadIdx.x / WARP; j < width; j += blockDim.x / WARP) {
    const T *from = values + int64_t{j} * strip.height;
    int taken = spg_rows_taken(&strip, j + 1);
    T *r = job.factors + strip.r_place + int64_t{j} * r_height;
#pragma unroll 4
    for (int i = lane; i < r_height; i += WARP)
      r[i] = i < taken ? load(from + i) : T{};
    if (job.keep_q && spg_is_live(&strip, j)) {
      int l = taken - 1 - strip.top, height = strip.height - strip.top;
      const T *t = values + int64_t{strip.height} * width + l * spg_t_size(&front, s);
      T *q = job.factors + strip.q_place + int64_t{l} * height;
#pragma unroll 4
      for (int i = lane; i < height; i += WARP)
        q[i] = load(i <= l ? t + i : from + strip.top + i);
    }
    if (taken <= front.rank)
      continue;
    T *to = job.next_workspace +
            spg_column_place(next.strips + next.fronts[front.parent].first_strip,
                             stage.relatives[front.first_column + s * SPG_STRIP + j]);
#pragma unroll 4
    for (int i = front.rank + lane; i < taken; i += WARP)
      to[load(job.destinations + front.first_row + i)] = load(from + i);
  }
}

spargel_status factorize_fronts(spargel_context *context, const spg_stage *stage,
                                spg_array workspace, double tolerance) {
  return with_vector_type(workspace.type, [&](auto zero) {
    using T = decltype(zero);
    int fronts = stage->front_count;
    for (int step = 0; (fronts = spg_fronts_at_step(stage, step, fronts)); step++) {
      int64_t tasks = int64_t{fronts} + (step ? spg_strips_of(stage, fronts) : 0);
      SPG_TRY(launch(context, run_step<T>,
                     grid_for_fronts(context, stage, fronts, tasks, FRONT_THREADS), stage_of(stage),
                     data_of<T>(workspace), step, fronts, typename Traits<T>::Real(tolerance)));
      SPG_TRY(spg_pace_fronts(context, stage, step, fronts));
    }
    return SPARGEL_OK;
  });
}

spargel_status pack_fronts(spargel_context *context, const spg_stage *stage,
                           const spg_packing *packing) {
  return with_vector_type(packing->workspace.type, [&](auto zero) {
    using T = decltype(zero);
    Packing<T> job = {data_of<T>(packing->workspace), data_of<T>(stage->factors),
                      data_of<T>(packing->next_workspace), data_of<int32_t>(packing->destinations),
                      packing->keep_q};
    return launch(context, pack<T>, {stage->strip_count, threads_for_rows(stage->tallest)},
                  stage_of(stage), stage_of(packing->next), job);
  });
}

} // namespace

extern "C" const spg_qr_ops spg_cuda_qr_ops = {factorize_fronts, pack_fronts, spg_cuda_qr_reflect,
                                               spg_cuda_qr_solve_r, spg_cuda_qr_solve_r_adjoint};
