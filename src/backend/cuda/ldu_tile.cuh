// A tile of a front in the registers of four warps. Each warp has a quarter, in the layout of the
// double-precision tensor cores: lane 4 g + t has row g, and columns 2 t and 2 t + 1, of every 8 x
// 8 square.
#ifndef SPG_CUDA_LDU_TILE_CUH
#define SPG_CUDA_LDU_TILE_CUH

#include "backend/cuda/fetches.cuh"
#include "backend/cuda/ldu_tasks.cuh"

constexpr int TILE_THREADS = 4 * WARP;

// In shared memory. The operands of a product are stored by column.
template <class T, int SIZE> struct TileSpace {
  static constexpr int PITCH = SIZE + SPG_LDU_TILE_PADDING;
  T left[SIZE][PITCH], right[SIZE][PITCH];
  T pivots[SIZE];
  T columns[2][SIZE], rows[2][SIZE]; // of the present step of an elimination, and of the next
  T congruences[SIZE][2];            // for each pivot of a pair, its column of T
};

// Some rows or columns of a tile, as a child's part gives them.
struct Lines {
  uint64_t mask;
  int first;
};

template <class T, int SIZE> struct FrontTile {
  static constexpr int HALF = SIZE / 2, DOWN = HALF / 8, ACROSS = HALF / 4;
  using Space = TileSpace<T, SIZE>;

  T values[DOWN][ACROSS] = {};

  static SPG_DEVICE int top() {
    return (int)threadIdx.x / WARP % 2 * HALF;
  }

  static SPG_DEVICE int left() {
    return (int)threadIdx.x / WARP / 2 * HALF;
  }

  static SPG_DEVICE int row(int m) {
    return top() + 8 * m + (int)threadIdx.x % WARP / 4;
  }

  static SPG_DEVICE int column(int n) {
    return left() + n / 2 * 8 + (int)threadIdx.x % 4 * 2 + n % 2;
  }

  // Calls visit(row, column, value) for each of this thread's elements.
  template <class Visit> SPG_DEVICE void for_each(Visit visit) {
#pragma unroll
    for (int n = 0; n < ACROSS; n++)
#pragma unroll
      for (int m = 0; m < DOWN; m++)
        visit(row(m), column(n), values[m][n]);
  }

  // Adds elements from the lower triangle of a matrix in strips, or from its strict lower triangle
  // transposed. No thread needs another, so the loads of several children overlap.
  template <bool TRANSPOSED>
  SPG_DEVICE void gather(const T *strips, int size, Lines rows, Lines columns) {
    constexpr int MAJOR = TRANSPOSED ? DOWN : ACROSS, MINOR = TRANSPOSED ? ACROSS : DOWN;
    int minors[MINOR];
#pragma unroll
    for (int b = 0; b < MINOR; b++)
      minors[b] = place_in_child(rows.mask, rows.first, TRANSPOSED ? column(b) : row(b));
    T loaded[MAJOR][MINOR];
#pragma unroll
    for (int a = 0; a < MAJOR; a++) {
      int major = place_in_child(columns.mask, columns.first, TRANSPOSED ? row(a) : column(a));
      const T *from = strips + spg_strip_place(spg_padded_rows(size), SIZE, 0, max(major, 0));
      int least = major < 0 ? INT32_MAX : major + TRANSPOSED;
#pragma unroll
      for (int b = 0; b < MINOR; b++)
        loaded[a][b] = minors[b] >= least ? load_fresh(from + minors[b]) : T{};
    }
#pragma unroll
    for (int a = 0; a < MAJOR; a++)
#pragma unroll
      for (int b = 0; b < MINOR; b++) {
        T &value = values[TRANSPOSED ? a : b][TRANSPOSED ? b : a];
        value = value + loaded[a][b];
      }
  }

  // Adds space.left times the transpose of space.right, over their columns k to k + 3. Each element
  // of the second passes through adapt(element, its column).
  template <class Adapt> SPG_DEVICE void add_products(const Space &space, int k, Adapt adapt) {
    if constexpr (has_tensor_product<T>())
      add_on_tensor_cores(space, k + (int)threadIdx.x % 4, adapt);
    else
#pragma unroll 2
      for (int t = k; t < k + 4; t++)
        add_outer_product(space, t, adapt);
  }

  template <class Adapt>
  SPG_DEVICE void add_on_tensor_cores(const Space &space, int t, Adapt adapt) {
    T a[DOWN], b[DOWN];
#pragma unroll
    for (int m = 0; m < DOWN; m++) {
      a[m] = space.left[t][row(m)];
      b[m] = adapt(space.right[t][left() - top() + row(m)], t);
    }
#pragma unroll
    for (int n = 0; n < ACROSS; n += 2)
#pragma unroll
      for (int m = 0; m < DOWN; m += 2)
        add_tensor_product(values[m][n], values[m][n + 1], values[m + 1][n], values[m + 1][n + 1],
                           a[m], a[m + 1], b[n / 2]);
  }

  template <class Adapt> SPG_DEVICE void add_outer_product(const Space &space, int t, Adapt adapt) {
    T a[DOWN];
#pragma unroll
    for (int m = 0; m < DOWN; m++)
      a[m] = space.left[t][row(m)];
#pragma unroll
    for (int n = 0; n < ACROSS; n++) {
      T b = adapt(space.right[t][column(n)], t);
#pragma unroll
      for (int m = 0; m < DOWN; m++)
        values[m][n] = add_product(values[m][n], a[m], b);
    }
  }

  SPG_DEVICE void store(T (&to)[SIZE][Space::PITCH]) {
    for_each([&](int i, int j, T value) { to[j][i] = value; });
  }
};

// A panel as it is in global memory.
template <class T, int SIZE> struct Strips {
  const T *values;
  int padded, pivots;

  // Starts to copy COUNT columns of one strip, for the rows of a tile, to their places in `to`.
  // What lies outside the panel becomes zeros.
  template <int COUNT>
  SPG_DEVICE void fetch(T (&to)[SIZE][TileSpace<T, SIZE>::PITCH], int top, int first) const {
    constexpr int EACH = 16 / sizeof(T), WORDS = SIZE / EACH, STRIDE = TILE_THREADS / WORDS;
    int i = (int)threadIdx.x % WORDS * EACH, j = (int)threadIdx.x / WORDS;
    int leading = padded - (first & -SIZE);
    const T *from = values + spg_strip_place(padded, SIZE, top + i, first + j);
#pragma unroll
    for (int c = 0; c < COUNT; c += STRIDE) {
      bool exists = top + i < padded && first + j + c < pivots;
      if (STRIDE <= COUNT || j < COUNT)
        fetch_word(reinterpret_cast<uint4 *>(&to[first % SIZE + j + c][i]),
                   reinterpret_cast<const uint4 *>(from + c * leading), exists);
    }
  }
};

#endif
