// Chooses and launches the in-place CSR kernels. The constants were measured on an H100.
#include "backend/cuda/csr_kernels.cuh"

namespace {

constexpr int THREADS = 128, UNROLL = 6;

int64_t tile_count(const spg_csr *A) {
  return spg_divide_up(A->rows + A->entries, TILE_STEPS);
}

int64_t resident_threads(const spargel_context *context) {
  return context->info.processors * 2048;
}

// Enough lanes for a typical row in one round of loads; more while the GPU has threads to spare.
int lane_bits_for(const spargel_context *context, const spg_csr *A) {
  int bits = (int)spg_max(spg_bits_for(spg_divide_up(A->entries, A->rows * UNROLL)), 1);
  while (bits < 5 && A->rows << (bits + 1) <= resident_threads(context) &&
         UNROLL << bits < A->longest_row)
    bits++;
  return (int)spg_min(bits, 5);
}

// Tiles win on large matrices unless the rows are very short. A matrix that does not fill the GPU
// is bound by latency, and there the kernel with the fewest steps wins if no row holds it up.
spargel_algorithm choose(const spargel_context *context, const spg_csr *A) {
  int64_t longest = A->longest_row;
  if (longest < 0)
    return SPARGEL_ALGORITHM_BALANCED;
  if (longest <= UNROLL || (longest <= 2 * UNROLL && A->entries <= 7 * A->rows))
    return SPARGEL_ALGORITHM_THREAD_PER_ROW;
  bool small = A->entries <= 8 * resident_threads(context);
  bool even = longest <= 4 * UNROLL << lane_bits_for(context, A);
  return small && even ? SPARGEL_ALGORITHM_LANE_GROUP : SPARGEL_ALGORITHM_BALANCED;
}

template <class Matrix, class T>
spargel_status multiply_balanced(spargel_context *context, const spg_csr *A,
                                 const spg_csr_schedule *schedule, const Operands<T> &operands) {
  // The fewest registers that hold a thread's loads without spilling.
  constexpr bool narrow =
      sizeof(T) == 4 && Matrix::ENTRY_BYTES <= 8 && sizeof(typename Matrix::Index) == 4;
  constexpr int threads = narrow ? 128 : 256;
  constexpr int registers = narrow ? 40 : sizeof(T) > 8 ? 64 : Matrix::ENTRY_BYTES <= 12 ? 32 : 48;
  const auto *cuts = data_of<const Cut<typename Matrix::Index>>(schedule->cuts);
  auto *shares = data_of<Shares<T>>(schedule->shares);
  int64_t tiles = tile_count(A);
  SPG_TRY(launch(context, multiply_tiles<threads, registers, Matrix, T>, {tiles, threads},
                 Matrix(*A), operands, cuts, shares, data_of<const int32_t>(schedule->order)));
  if (A->longest_row >= 0 && A->longest_row <= TILE_SLACK)
    return SPARGEL_OK;
  return launch(context, finish_split_rows<Matrix, T>, {spg_divide_up(tiles, THREADS), THREADS},
                Matrix(*A), operands, tiles, cuts, shares);
}

template <class Matrix, class T>
spargel_status multiply(spargel_context *context, const spg_csr *A,
                        const spg_csr_schedule *schedule, const spg_spmv_operands *given) {
  Operands<T> operands(*given, A->base);
  if (schedule->algorithm == SPARGEL_ALGORITHM_BALANCED)
    return multiply_balanced<Matrix>(context, A, schedule, operands);
  return launch(context, multiply_rows<THREADS, UNROLL, Matrix, T>,
                {spg_divide_up(A->rows << schedule->lane_bits, THREADS), THREADS}, Matrix(*A),
                operands, schedule->lane_bits);
}

// The long rows of a packed plan each sweep all of x. Taking their tiles in order of column, the
// highest first, reads it once, beginning with the end that the plan's other parts left in cache.
spargel_status order_by_column(spg_arena *arena, const spg_csr *A, spg_csr_schedule *schedule) {
  spg_expr column =
      ex_load(A->columns, ex_load(schedule->cuts, ex_plus(ex_times(ex_index(), 2), 1)));
  spg_array keys;
  SPG_TRY(spg_argsort(arena, ex_sub(ex_const(A->cols), column), spg_bits_for(A->cols + 1),
                      tile_count(A), &keys, &schedule->order));
  spg_arena_drop(arena, keys);
  return SPARGEL_OK;
}

} // namespace

spargel_status spg_cuda_schedule_csr(spg_arena *arena, const spg_csr *A, spargel_type vector_type,
                                     spg_csr_schedule *schedule) {
  if (schedule->algorithm == SPARGEL_ALGORITHM_AUTO)
    schedule->algorithm = choose(arena->context, A);
  if (schedule->algorithm == SPARGEL_ALGORITHM_LANE_GROUP)
    schedule->lane_bits = lane_bits_for(arena->context, A);
  if (schedule->algorithm != SPARGEL_ALGORITHM_BALANCED)
    return SPARGEL_OK;
  int64_t tiles = tile_count(A);
  SPG_TRY(spg_arena_alloc(arena, A->offsets.type, 2 * (tiles + 1), &schedule->cuts));
  SPG_TRY(spg_arena_alloc(arena, vector_type, 2 * tiles, &schedule->shares));
  SPG_TRY(with_index_type(A->offsets.type, [&](auto zero) {
    using Index = decltype(zero);
    return launch(arena->context, cut_into_tiles<Index>, {tiles / THREADS + 1, THREADS}, *A, tiles,
                  data_of<Cut<Index>>(schedule->cuts));
  }));
  return spg_array_present(A->targets) && A->entries / A->rows > TILE_STEPS
             ? order_by_column(arena, A, schedule)
             : SPARGEL_OK;
}

spargel_status spg_cuda_multiply_csr(spargel_context *context, const spg_csr *A,
                                     const spg_csr_schedule *schedule,
                                     const spg_spmv_operands *operands) {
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
