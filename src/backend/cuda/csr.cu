// Launches the in-place CSR kernels. The constants were measured on an H100.
#include "backend/cuda/csr_kernels.cuh"

namespace {

constexpr int THREADS = 128;

template <class Matrix, class T>
spargel_status multiply_balanced(spargel_context *context, const spg_csr *A,
                                 const spg_csr_schedule *schedule, const Operands<T> &operands,
                                 spg_fused_dots *dots) {
  // The fewest registers that hold a thread's loads without spilling.
  constexpr bool narrow =
      sizeof(T) == 4 && Matrix::ENTRY_BYTES <= 8 && sizeof(typename Matrix::Index) == 4;
  constexpr int threads = narrow ? 128 : 256;
  constexpr int registers = narrow ? 40 : sizeof(T) > 8 ? 64 : Matrix::ENTRY_BYTES <= 12 ? 32 : 48;
  auto *cuts = data_of<Cut<typename Matrix::Index>>(schedule->cuts);
  auto *shares = data_of<Shares<T>>(schedule->shares);
  int64_t parts = spg_csr_parts(A);
  Grid grid = {parts, threads};
  bool splits = spg_may_split_rows(A);
  spargel_status status = with_fused_dots<typename Matrix::Value, T, Matrix::USUAL>(
      splits ? nullptr : dots, grid, [&](auto fused) {
        return launch(context, multiply_parts<threads, registers, Matrix, T, decltype(fused)>,
                      early(grid), Matrix(*A), operands, fused, cuts, schedule->finds_cuts, shares,
                      data_of<const int32_t>(schedule->order));
      });
  if (status != SPARGEL_OK || !splits)
    return status;
  return launch(context, finish_split_rows<Matrix, T>,
                early({spg_divide_up(parts, THREADS), THREADS}), Matrix(*A), operands, parts, cuts,
                shares);
}

template <class Matrix, class T>
spargel_status multiply(spargel_context *context, const spg_csr *A,
                        const spg_csr_schedule *schedule, const spg_spmv_operands *given) {
  Operands<T> operands(*given, A->base);
  if (schedule->algorithm == SPARGEL_ALGORITHM_BALANCED)
    return multiply_balanced<Matrix>(context, A, schedule, operands, given->dots);
  Grid grid = {spg_divide_up(A->rows << schedule->lane_bits, THREADS), THREADS};
  return with_fused_dots<typename Matrix::Value, T, Matrix::USUAL>(
      given->dots, grid, [&](auto fused) {
        return launch(context, multiply_rows<THREADS, SPG_LANE_ENTRIES, Matrix, T, decltype(fused)>,
                      grid, Matrix(*A), operands, fused, schedule->lane_bits);
      });
}

spargel_status cut(spargel_context *context, const spg_csr *A, spg_array cuts) {
  constexpr int LANES = 8;
  int64_t parts = spg_csr_parts(A);
  return with_index_type(A->offsets.type, [&](auto zero) {
    using Index = decltype(zero);
    return launch(context, cut_into_parts<LANES, Index>,
                  early({parts * LANES / THREADS + 1, THREADS}), data_of<const Index>(A->offsets),
                  A->base, (Index)A->rows, parts, data_of<Cut<Index>>(cuts));
  });
}

spargel_status schedule_csr(spg_arena *arena, const spg_csr *A, spargel_type vector_type,
                            spg_csr_schedule *schedule) {
  int64_t threads = spg_resident_threads(arena->context);
  return spg_schedule_gpu_csr({threads, SPG_CUDA_LANE_BITS, cut, threads / THREADS}, arena, A,
                              vector_type, schedule);
}

spargel_status multiply_csr(spargel_context *context, const spg_csr *A,
                            const spg_csr_schedule *schedule, const spg_spmv_operands *operands) {
  return with_product_types(A->values.type, operands->y.type, [&](auto value, auto element) {
    return with_index_type(A->offsets.type, [&](auto index) {
      using Value = decltype(value);
      using Index = decltype(index);
      using T = decltype(element);
      return A->positions.buffer
                 ? multiply<Csr<Value, Index, true>, T>(context, A, schedule, operands)
                 : multiply<Csr<Value, Index, false>, T>(context, A, schedule, operands);
    });
  });
}

} // namespace

extern "C" const spg_spmv_ops spg_cuda_spmv_ops = {
    schedule_csr, multiply_csr, spg_cuda_multiply_blocks, spg_cuda_multiply_slices};
