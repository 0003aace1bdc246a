// Chooses and launches the in-place CSR kernels.
#include "backend/cuda/csr_kernels.cuh"

namespace {

constexpr int ROW_THREADS = 256, ROW_UNROLL = 4;
constexpr int TILE_THREADS = 128, TILE_ITEMS = 8, TILE_SLACK = 64;
constexpr Tiling TILING = {TILE_THREADS * TILE_ITEMS - TILE_SLACK, TILE_SLACK};

int64_t tile_count(const spg_csr *A) {
  return spg_divide_up(A->rows + A->entries, TILING.steps);
}

int lane_bits_for(const spg_csr *A) {
  return (int)spg_min(spg_max(spg_bits_for(spg_divide_up(A->entries, A->rows * ROW_UNROLL)), 1), 5);
}

spargel_algorithm choose(const spg_csr *A) {
  return SPARGEL_ALGORITHM_BALANCED;
}

template <class Matrix, class T>
spargel_status multiply(spargel_context *context, const spg_csr *A,
                        const spg_csr_schedule *schedule, const spg_spmv_operands *operands) {
  if (schedule->algorithm != SPARGEL_ALGORITHM_BALANCED)
    return launch(context, multiply_rows<ROW_THREADS, ROW_UNROLL, Matrix, T>,
                  {spg_divide_up(A->rows << schedule->lane_bits, ROW_THREADS), ROW_THREADS},
                  Matrix(*A), Operands<T>(*operands, A->base), schedule->lane_bits);
  Exchange<T> exchange = {data_of<T>(schedule->shares), data_of<unsigned>(schedule->arrivals)};
  return launch(context, multiply_tiles<TILE_THREADS, TILE_ITEMS, TILE_SLACK, true, 1, Matrix, T>,
                {tile_count(A), TILE_THREADS}, Matrix(*A), Operands<T>(*operands, A->base),
                data_of<const Cut<typename Matrix::Index>>(schedule->cuts), exchange);
}

} // namespace

spargel_status spg_cuda_schedule_csr(spg_arena *arena, const spg_csr *A, spargel_type vector_type,
                                     spg_csr_schedule *schedule) {
  if (schedule->algorithm == SPARGEL_ALGORITHM_AUTO)
    schedule->algorithm = choose(A);
  if (schedule->algorithm == SPARGEL_ALGORITHM_LANE_GROUP)
    schedule->lane_bits = lane_bits_for(A);
  if (schedule->algorithm != SPARGEL_ALGORITHM_BALANCED)
    return SPARGEL_OK;
  int64_t tiles = tile_count(A);
  SPG_TRY(spg_arena_alloc(arena, A->offsets.type, 2 * (tiles + 1), &schedule->cuts));
  SPG_TRY(spg_arena_alloc(arena, vector_type, 2 * tiles, &schedule->shares));
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I32, tiles + 1, &schedule->arrivals));
  return with_index_type(A->offsets.type, [&](auto zero) {
    using Index = decltype(zero);
    return launch(arena->context, cut_into_tiles<Index>, {tiles / ROW_THREADS + 1, ROW_THREADS}, *A,
                  TILING, tiles, data_of<Cut<Index>>(schedule->cuts),
                  data_of<unsigned>(schedule->arrivals));
  });
}

spargel_status spg_cuda_multiply_csr(spargel_context *context, const spg_csr *A,
                                     const spg_csr_schedule *schedule,
                                     const spg_spmv_operands *operands) {
  return with_product_types(A->values.type, operands->x.type, [&](auto value, auto element) {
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
