// A cluster's products with the reflectors of a strip. Its blocks share the rows. Warps multiply
// tiles that they load straight from the workspace, in the layout of the tensor cores.
#ifndef SPG_CUDA_QR_PRODUCTS_CUH
#define SPG_CUDA_QR_PRODUCTS_CUH

#include "backend/cuda/qr_fronts.cuh"

constexpr int FRONT_THREADS = 256, FRONT_WARPS = FRONT_THREADS / WARP;

// In shared memory. The paddings keep a warp's loads in different banks.
template <class T> struct PanelSpace {
  T w[SPG_STRIP][SPG_STRIP + 4]; // V^H C, by column
  T t[SPG_STRIP][SPG_STRIP + 1]; // by row
  int columns[SPG_STRIP];        // where each reflector is in its strip
};

// The reflectors that a strip has so far.
template <class T> struct Panel {
  const T *values;
  int height, top, count;
};

// A column of V, or of C if its diagonal is above the first row. One that does not exist has its
// diagonal below the last.
template <class T> struct Column {
  const T *values;
  int diagonal;

  SPG_DEVICE T at(int row, int height) const {
    return row > diagonal && row < height ? values[row] : from_real<T>(row == diagonal);
  }
};

template <class T>
SPG_DEVICE Column<T> reflector(const Panel<T> &panel, const PanelSpace<T> &space, int l) {
  if (l >= panel.count)
    return {nullptr, INT32_MAX};
  return {panel.values + int64_t{space.columns[l]} * panel.height, panel.top + l};
}

// A lane has element (lane / 4, lane % 4) of each a, (lane % 4, lane / 4) of each b, and
// (lane / 4, lane % 4 * 2) of each sum with the one beside it.
template <class T, int M, int N>
SPG_DEVICE void add_products(T (&sums)[M][N][2], const T (&a)[M], const T (&b)[N]) {
  if constexpr (has_tensor_product<T>()) {
    for (int n = 0; n < N; n++)
      add_tensor_product(sums[0][n][0], sums[0][n][1], sums[1][n][0], sums[1][n][1], a[0], a[1],
                         b[n]);
    return;
  }
  int lane = threadIdx.x % WARP;
#pragma unroll 1
  for (int k = 0; k < 4; k++) {
    T left[M];
    for (int m = 0; m < M; m++)
      left[m] = from_lane(a[m], lane / 4 * 4 + k);
    for (int n = 0; n < 2 * N; n++) {
      T right = from_lane(b[n / 2], lane % 4 * 8 + n % 2 * 4 + k);
      for (int m = 0; m < M; m++)
        sums[m][n / 2][n % 2] = sums[m][n / 2][n % 2] + left[m] * right;
    }
  }
}

// space.w = V^H C, where C has up to COLS columns, which `column` gives. A warp takes half of V's
// columns, up to 16 of C's, and a share of the rows.
template <int COLS, class T, class ColumnOf>
SPG_DEVICE void project(const Panel<T> &panel, PanelSpace<T> &space, ColumnOf column) {
  constexpr int M = 2, N = COLS > 8 ? 2 : 1, PARTS = 2 * COLS / (8 * N);
  constexpr int SHARES = FRONT_WARPS / PARTS, DEPTH = Traits<T>::complex ? 2 : 8;
  int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, share = warp / PARTS;
  int first_v = warp % 2 * 8 * M, first_c = warp % PARTS / 2 * 8 * N;
  Column<T> v[M], c[N];
  for (int m = 0; m < M; m++)
    v[m] = reflector(panel, space, first_v + 8 * m + lane / 4);
  for (int n = 0; n < N; n++)
    c[n] = column(first_c + 8 * n + lane / 4);
  T sums[M][N][2] = {};
  int end = first_v < panel.count ? panel.height : 0;
  for (int first = panel.top + (cluster_rank() * SHARES + share) * 4 * DEPTH; first < end;
       first += cluster_size() * SHARES * 4 * DEPTH) {
    T a[DEPTH][M], b[DEPTH][N];
#pragma unroll
    for (int d = 0; d < DEPTH; d++) {
      for (int m = 0; m < M; m++)
        a[d][m] = conjugate(v[m].at(first + 4 * d + lane % 4, end));
      for (int n = 0; n < N; n++)
        b[d][n] = c[n].at(first + 4 * d + lane % 4, end);
    }
#pragma unroll
    for (int d = 0; d < DEPTH; d++)
      add_products(sums, a[d], b[d]);
  }
  for (int turn = 0; turn < SHARES && turn * 4 * DEPTH < panel.height - panel.top; turn++) {
    for (int m = 0; m < M && share == turn; m++)
      for (int n = 0; n < 2 * N; n++) {
        T &sum = space.w[first_c + n / 2 * 8 + lane % 4 * 2 + n % 2][first_v + 8 * m + lane / 4];
        sum = turn ? sum + sums[m][n / 2][n % 2] : sums[m][n / 2][n % 2];
      }
    __syncthreads();
  }
  sum_over_cluster<COLS / FRONT_WARPS, T>(
      [&](int i) { return &space.w[i * FRONT_WARPS + warp][lane]; });
}

// space.w = -T^H space.w. A warp owns its columns.
template <int COLS, class T> SPG_DEVICE void multiply_by_t(int count, PanelSpace<T> &space) {
  constexpr int EACH = COLS / FRONT_WARPS;
  int first = threadIdx.x / WARP * EACH, l = threadIdx.x % WARP;
  T sums[EACH] = {};
  for (int m = 0; m < count; m++)
    for (int c = 0; c < EACH; c++)
      sums[c] = sums[c] + conjugate(space.t[m][l]) * space.w[first + c][m];
  __syncwarp();
  for (int c = 0; c < EACH; c++)
    space.w[first + c][l] = -sums[c];
  __syncthreads();
}

// C += V space.w
template <int COLS, class T>
SPG_DEVICE void add_reflections(const Panel<T> &panel, const PanelSpace<T> &space, T *c,
                                int leading, int cols) {
  constexpr int M = Traits<T>::complex && !has_tensor_product<T>() ? 1 : 2;
  constexpr int N = COLS / 8, STEPS = SPG_STRIP / 4;
  int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  for (int first = panel.top + (cluster_rank() * FRONT_WARPS + warp) * 8 * M; first < panel.height;
       first += cluster_size() * FRONT_WARPS * 8 * M) {
    T a[STEPS][M], sums[M][N][2];
    auto for_each_element = [&](auto visit) {
      for (int m = 0; m < M; m++)
        for (int n = 0; n < 2 * N; n++) {
          int row = first + 8 * m + lane / 4, column = n / 2 * 8 + lane % 4 * 2 + n % 2;
          visit(row < panel.height && column < cols, c + int64_t{column} * leading + row,
                sums[m][n / 2][n % 2]);
        }
    };
    for_each_element([](bool inside, const T *element, T &sum) { sum = inside ? *element : T{}; });
#pragma unroll
    for (int k = 0; k < STEPS; k++)
      for (int m = 0; m < M; m++)
        a[k][m] =
            reflector(panel, space, 4 * k + lane % 4).at(first + 8 * m + lane / 4, panel.height);
#pragma unroll
    for (int k = 0; k < STEPS; k++) {
      T b[N];
      for (int n = 0; n < N; n++)
        b[n] = space.w[8 * n + lane / 4][4 * k + lane % 4];
      if (4 * k < panel.count)
        add_products(sums, a[k], b);
    }
    for_each_element([](bool inside, T *element, T sum) {
      if (inside)
        *element = sum;
    });
  }
}

// C = (I - V T V^H)^H C, for a panel that has reflectors. C may be read after a barrier.
template <int COLS, class T>
SPG_DEVICE void reflect_block(const Panel<T> &panel, PanelSpace<T> &space, T *c, int leading,
                              int cols) {
  project<COLS>(panel, space, [=](int j) {
    return Column<T>{c + int64_t{j} * leading, j < cols ? -1 : INT32_MAX};
  });
  multiply_by_t<COLS>(panel.count, space);
  add_reflections<COLS>(panel, space, c, leading, cols);
}

#endif
