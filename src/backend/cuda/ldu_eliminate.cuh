// The elimination of a diagonal tile's pivots, which also inverts its L and U in place. At step k,
// each element with i > k or j > k loses x(i, k) x(k, j) / d. The pivot's own row and column count
// as the identity's there, so they gather the inverses. A symmetric tile keeps only its lower
// triangle. A step has one barrier, and its latency bounds the factorization of a small matrix.
#ifndef SPG_CUDA_LDU_ELIMINATE_CUH
#define SPG_CUDA_LDU_ELIMINATE_CUH

#include "backend/cuda/ldu_tile.cuh"
#include "backend/ldu_pairs.h"

// The largest part of the values seen, by its leading bits. A NaN is above every number.
template <class T> struct Growth {
  using Real = typename Traits<T>::Real;
  int bits = 0;

  SPG_DEVICE void see(T value) {
    by_parts(value, [&](Real part) {
      int leading = sizeof(Real) == 8 ? __double2hiint(part) : __float_as_int((float)part);
      bits = max(bits, leading & INT32_MAX);
      return part;
    });
  }

  // All 32 lanes must call it.
  SPG_DEVICE void report(int *largest) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
      bits = max(bits, shuffle_xor(bits, distance));
    if (sizeof(Real) == 8)
      bits = __float_as_int((float)__hiloint2double(bits, 0)) & INT32_MAX;
    if (threadIdx.x % WARP == 0 && bits)
      atomicMax(largest, bits);
  }
};

template <class T, int SIZE> struct Elimination {
  using Tile = FrontTile<T, SIZE>;
  using Real = typename Traits<T>::Real;

  Tile &tile;
  TileSpace<T, SIZE> &space;
  int size, count; // the tile's rows, and its pivots
  uint64_t pairs;  // a bit for each pivot that begins one
  bool hermitian, unsymmetric;
  Real least;
  Growth<T> growth;

  SPG_DEVICE bool is_tiny(T pivot) const {
    spg_complex parts = to_scalar(pivot);
    return fabs((Real)parts.re) < least && fabs((Real)parts.im) < least;
  }

  SPG_DEVICE T perturbed(T pivot) const {
    return is_tiny(pivot) ? from_real<T>(real_part(pivot) < 0 ? -least : least) : pivot;
  }

  SPG_DEVICE T as_pivot(T value) const {
    return Traits<T>::complex && hermitian ? from_real<T>(real_part(value)) : value;
  }

  // Replaces x and y with the rows of t, or their conjugates, times (x, y).
  static SPG_DEVICE void mix(const T (&t)[2][2], bool conjugated, T &x, T &y) {
    T first = conjugate_if(conjugated, t[0][0]) * x + conjugate_if(conjugated, t[0][1]) * y;
    y = conjugate_if(conjugated, t[1][0]) * x + conjugate_if(conjugated, t[1][1]) * y;
    x = first;
  }

  // Applies a pair's congruence to the tile in space.left. Thread j takes row or column j.
  static __device__ __noinline__ void apply_congruence(TileSpace<T, SIZE> &space, int k,
                                                       bool hermitian) {
    auto &x = space.left;
    T a = x[k][k], b = x[k][k + 1], c = x[k + 1][k + 1], above = conjugate_if(hermitian, b),
      t[2][2];
    spg_congruence chosen =
        spg_choose_congruence(to_scalar(a), to_scalar(b), to_scalar(c), hermitian);
    for (int i = 0; i < 4; i++)
      t[i / 2][i % 2] = from_scalar<T>(chosen.t[i / 2][i % 2]);
    __syncthreads();
    int j = (int)threadIdx.x;
    if (j < k) {
      mix(t, false, x[j][k], x[j][k + 1]);
    } else if (j > k + 1 && j < SIZE) {
      mix(t, hermitian, x[k][j], x[k + 1][j]);
    } else if (j == k) {
      mix(t, false, a, b);
      mix(t, false, above, c);
      mix(t, hermitian, a, above);
      mix(t, hermitian, b, c);
      x[k][k] = a, x[k][k + 1] = b, x[k + 1][k + 1] = c;
      for (int i = 0; i < 4; i++)
        space.congruences[k + i % 2][i / 2] = t[i / 2][i % 2];
    }
    __syncthreads();
  }

  SPG_DEVICE void prepare_pair(int k) {
    tile.store(space.left);
    __syncthreads();
    apply_congruence(space, k, hermitian);
    tile.for_each([&](int i, int j, T &value) { value = space.left[j][i]; });
  }

  // Hands row and column k to the block. They are in registers M and N of those who have them.
  template <int M, int N> SPG_DEVICE void share_lines(int k) {
    T *column = space.columns[N % 2], *row = space.rows[N % 2];
    if (Tile::column(N) == k)
#pragma unroll
      for (int m = 0; m < Tile::DOWN; m++) {
        int i = Tile::row(m);
        T &value = tile.values[m][N];
        column[i] = i == k ? from_real<T>(1) : value;
        if (i == k)
          space.pivots[k] = as_pivot(value), row[k] = from_real<T>(1);
        if (i > k && !unsymmetric)
          row[i] = conjugate_if(hermitian, value);
        value = i > k ? T{} : value;
      }
    if (Tile::row(M) == k)
#pragma unroll
      for (int n = 0; n < Tile::ACROSS; n++) {
        int j = Tile::column(n);
        if (j < k || (j > k && unsymmetric))
          row[j] = tile.values[M][n];
        tile.values[M][n] = j > k ? T{} : tile.values[M][n];
      }
    __syncthreads();
  }

  SPG_DEVICE void subtract_lines(int k, const T *column, const T *row, T inverse) {
    T right[Tile::ACROSS];
#pragma unroll
    for (int n = 0; n < Tile::ACROSS; n++)
      right[n] = row[Tile::column(n)];
    T multipliers[Tile::DOWN];
#pragma unroll
    for (int m = 0; m < Tile::DOWN; m++) {
      multipliers[m] = column[Tile::row(m)] * -inverse;
      T below = Tile::row(m) > k ? multipliers[m] : T{};
#pragma unroll
      for (int n = 0; n < Tile::ACROSS; n++)
        tile.values[m][n] = add_product(tile.values[m][n], below, right[n]);
    }
    if (!unsymmetric || Tile::top() > k)
      return;
#pragma unroll
    for (int n = 0; n < Tile::ACROSS; n++)
      right[n] = Tile::column(n) > k ? right[n] : T{};
#pragma unroll
    for (int m = 0; m < Tile::DOWN; m++) {
      T above = Tile::row(m) > k ? T{} : multipliers[m];
#pragma unroll
      for (int n = 0; n < Tile::ACROSS; n++)
        tile.values[m][n] = add_product(tile.values[m][n], above, right[n]);
    }
  }

  // The warp of the upper right quarter has the least to do, so it watches the multipliers.
  SPG_DEVICE void watch_growth(int k, const T *column, const T *row, T inverse) {
    for (int i = (int)threadIdx.x % WARP; i < size; i += WARP)
      if (i > k) {
        growth.see(column[i] * inverse);
        growth.see(row[i] * inverse);
      }
  }

  template <int M, int N> SPG_DEVICE void step(int k) {
    if (pairs >> k & 1)
      prepare_pair(k);
    share_lines<M, N>(k);
    const T *column = space.columns[N % 2], *row = space.rows[N % 2];
    T inverse = reciprocal(perturbed(space.pivots[k]));
    bool upper_right = Tile::top() < Tile::left();
    bool changes = unsymmetric || (!upper_right && k + 1 < Tile::top() + Tile::HALF);
    if (changes && Tile::top() < size && Tile::left() < size)
      subtract_lines(k, column, row, inverse);
    if (upper_right)
      watch_growth(k, column, row, inverse);
  }

  // Takes eight steps from `first` on, and then those of the later squares in this half. The
  // registers' numbers must be constants.
  template <int M = 0> SPG_DEVICE void run_squares(int first) {
#pragma unroll 1
    for (int k = first; k < min(first + 8, count); k += 2) {
      step<M, 2 * M>(k);
      if (k + 1 < count)
        step<M, 2 * M + 1>(k + 1);
    }
    if constexpr (M + 1 < Tile::DOWN)
      run_squares<M + 1>(first + 8);
  }

  // Leaves the tile in space.left, and writes its pivots.
  SPG_DEVICE void run(T *pivots, int *report) {
#pragma unroll 1
    for (int first = 0; first < count; first += Tile::HALF)
      run_squares(first);
    tile.store(space.left);
    int k = (int)threadIdx.x;
    if (k < count) {
      T found = space.pivots[k];
      pivots[k] = perturbed(found);
      growth.see(found * T{});
      if (is_tiny(found))
        atomicAdd(report + SPG_LDU_PERTURBED, 1);
      if (real_part(found) < 0)
        atomicAdd(report + SPG_LDU_NEGATIVE, 1);
    }
    growth.report(report + SPG_LDU_GROWTH);
    __syncthreads();
  }

  // After `run`: element (i, j) of the inverse of L, or of the transposed U, for a pivot j.
  SPG_DEVICE T inverse_at(int side, int i, int j) const {
    auto at = [&](int c) {
      return i <= c ? from_real<T>(i == c) : side ? space.left[i][c] : space.left[c][i];
    };
    bool second = pairs << 1 >> j & 1;
    if (!second && !(pairs >> j & 1))
      return at(j);
    return at(j - second) * space.congruences[j][0] + at(j - second + 1) * space.congruences[j][1];
  }
};

#endif
