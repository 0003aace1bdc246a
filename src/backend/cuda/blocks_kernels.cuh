// The kernels that multiply BSR, Blocked-ELL and sliced ELL in place.
#ifndef SPG_CUDA_BLOCKS_KERNELS_CUH
#define SPG_CUDA_BLOCKS_KERNELS_CUH

#include "backend/cuda/product.cuh"

// The widest load, of up to 16 bytes, that divides N elements.
template <class T, int N>
constexpr int RUN_ALIGNMENT = sizeof(T) * N % 16 == 0  ? 16
                              : sizeof(T) * N % 8 == 0 ? 8
                                                       : alignof(T);

template <class T, int N> struct alignas(RUN_ALIGNMENT<T, N>) Run {
  T at[N];
};

template <bool ALIGNED, int N, class T>
SPG_DEVICE Run<T, N> load_run(const T *first, int64_t stride) {
  Run<T, N> run;
  if constexpr (ALIGNED) {
    run = *reinterpret_cast<const Run<T, N> *>(first);
  } else {
#pragma unroll
    for (int j = 0; j < N; j++)
      run.at[j] = load(first + j * stride);
  }
  return run;
}

// One row of a block matrix, as a lane sees it.
template <class Value> struct BlockRow {
  const Value *values; // of this row in block 0
  int64_t first, end;

  SPG_DEVICE BlockRow(const spg_blocks &A, int64_t row, int size) {
    int64_t line = row / size;
    const void *offsets = spg_data(A.offsets);
    values = static_cast<const Value *>(spg_data(A.values)) + line * A.block_row_skip +
             (row - line * size) * A.row_stride;
    first = offsets ? spg_index_at(offsets, A.offsets.type, line) - A.base : line * A.width;
    end = offsets ? spg_index_at(offsets, A.offsets.type, line + 1) - A.base : first + A.width;
  }
};

// 2^lane_bits lanes own one row of the matrix, and take its blocks in turn. The rows of a block row
// are in neighbouring lanes, so together they read whole blocks. Any size, and ragged edges. Bound
// by the first-level cache, as each load takes one element.
template <int THREADS, class Value, class T, class Dots>
__global__ __launch_bounds__(THREADS) void multiply_any_blocks(spg_blocks A, Operands<T> operands,
                                                               Dots dots, int lane_bits) {
  int lanes = 1 << lane_bits, lane = threadIdx.x & (lanes - 1);
  int64_t row = ((int64_t)blockIdx.x * THREADS + threadIdx.x) >> lane_bits;
  T sum = {};
  if (row < A.rows) {
    dots.expect(row);
    BlockRow<Value> mine(A, row, A.size);
    for (int64_t k = mine.first + lane; k < mine.end; k += lanes) {
      int64_t column = (spg_index_at(spg_data(A.columns), A.columns.type, k) - A.base) * A.size;
      int width = column < 0 ? 0 : (int)min((int64_t)A.size, A.cols - column);
#pragma unroll 4
      for (int j = 0; j < width; j++)
        sum = sum + conjugate_if(A.conjugate, convert<T>(load(mine.values + k * A.block_stride +
                                                              j * A.column_stride))) *
                        load(operands.x + column + j);
    }
  }
  sum = sum_lanes(sum, lanes);
  if (lane == 0 && row < A.rows)
    dots.add(row, operands.update(row, sum));
  dots.template finish<THREADS>();
}

// The same for a known size, 32-bit indices and whole columns of blocks. A lane has UNROLL blocks
// in flight, and with ALIGNED it loads a block's row, and its part of x, 16 bytes at a time. Bound
// by memory.
template <int THREADS, int SIZE, int UNROLL, bool ALIGNED, class T, class Dots>
__global__ __launch_bounds__(THREADS) void multiply_blocks(spg_blocks A, Operands<T> operands,
                                                           Dots dots, int lane_bits) {
  int lanes = 1 << lane_bits, lane = threadIdx.x & (lanes - 1);
  int64_t row = ((int64_t)blockIdx.x * THREADS + threadIdx.x) >> lane_bits;
  T sum = {};
  if (row < A.rows) {
    dots.expect(row);
    BlockRow<T> mine(A, row, SIZE);
    const int32_t *columns = static_cast<const int32_t *>(spg_data(A.columns)) + mine.first + lane;
    const T *values = mine.values + (mine.first + lane) * A.block_stride;
    int stride = lanes * (int)A.block_stride;
    for (int remaining = (int)(mine.end - mine.first) - lane; remaining > 0;
         remaining -= UNROLL * lanes) {
      int column[UNROLL];
      Run<T, SIZE> block[UNROLL];
#pragma unroll
      for (int u = 0; u < UNROLL; u++) {
        column[u] = u * lanes < remaining ? load(columns + u * lanes) - A.base : -1;
        if (u * lanes < remaining)
          block[u] = load_run<ALIGNED, SIZE>(values + u * stride, A.column_stride);
      }
#pragma unroll
      for (int u = 0; u < UNROLL; u++) {
        // Loading for padding too, from a safe place, keeps the loads free of branches.
        Run<T, SIZE> x = load_run<ALIGNED, SIZE>(operands.x + max(column[u], 0) * SIZE, 1);
#pragma unroll
        for (int j = 0; j < SIZE; j++)
          if (column[u] >= 0)
            sum = sum + conjugate_if(A.conjugate, block[u].at[j]) * x.at[j];
      }
      columns += UNROLL * lanes;
      values += UNROLL * stride;
    }
  }
  sum = sum_lanes(sum, lanes);
  if (lane == 0 && row < A.rows)
    dots.add(row, operands.update(row, sum));
  dots.template finish<THREADS>();
}

// A thread owns a row, so a slice's threads read adjacent memory. Bound by memory.
template <int THREADS, class Value, class Index, class T>
__global__ __launch_bounds__(THREADS) void multiply_slices(spg_slices A, Operands<T> operands) {
  constexpr int UNROLL = 4;
  int64_t row = (int64_t)blockIdx.x * THREADS + threadIdx.x;
  if (row >= A.rows)
    return;
  Index slice = (Index)row / A.height;
  const Index *offsets = static_cast<const Index *>(spg_data(A.offsets)) + slice;
  int64_t end = load(offsets + 1) - A.base;
  T sum = {};
  for (int64_t k = load(offsets) - A.base + (row - slice * A.height); k < end;
       k += UNROLL * A.height) {
    Index column[UNROLL];
    Value value[UNROLL];
    T x[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
      int64_t at = k + u * A.height;
      column[u] = at < end ? load_once(static_cast<const Index *>(spg_data(A.columns)) + at) : -1;
      value[u] =
          at < end ? load_once(static_cast<const Value *>(spg_data(A.values)) + at) : Value{};
    }
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
      x[u] = column[u] >= A.base ? load(operands.x + column[u]) : T{};
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
      if (column[u] >= A.base)
        sum = sum + conjugate_if(A.conjugate, convert<T>(value[u])) * x[u];
  }
  operands.update(row, sum);
}

#endif
