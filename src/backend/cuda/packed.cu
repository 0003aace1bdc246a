// Launches the packed products, and fills in their values. The constants were measured on an H100.
#include "backend/cuda/packed_kernels.cuh"

namespace {

constexpr int THREADS = 256;

// The three that fill in values give a thread a lane of a tile, or one slot. They are bound by the
// latency of their searches in the source.

__global__ void fill_tiles(const __grid_constant__ spg_tiles A,
                           const __grid_constant__ spg_value_source source) {
  spg_fill_tile_lane(&A, &source, blockIdx.x, threadIdx.x);
}

__global__ void fill_panels(const __grid_constant__ spg_panels A,
                            const __grid_constant__ spg_value_source source) {
  int64_t slot = (int64_t)blockIdx.x * THREADS + threadIdx.x;
  if (slot < A.words.count)
    spg_fill_panel_slot(&A, &source,
                        spg_expr_search(A.group_starts, slot / SPG_GROUP_SLOTS + 1, 0, A.count) - 1,
                        slot);
}

__global__ void fill_rest(const __grid_constant__ spg_csr A,
                          const __grid_constant__ spg_value_source source) {
  int64_t k = (int64_t)blockIdx.x * THREADS + threadIdx.x;
  if (k < A.entries)
    spg_fill_rest_entry(&A, &source, k);
}

} // namespace

spg_packing_limits spg_cuda_packing_limits(const spargel_context *context,
                                           spargel_type vector_type) {
  int size = (int)spargel_type_size(vector_type);
  spg_packing_limits limits;
  limits.fewest_entries = context->info.processors << 14; // fewer are bound by the launch
  limits.fewest_products = 150;
  limits.most_staged = 3072;
  limits.most_strands =
      (int)spg_min(spg_cuda_state_of(context)->shared_bytes / size, SPG_MOST_STRANDS);
  limits.panels_at_once = (int)context->info.processors;
  return limits;
}

spargel_status spg_cuda_multiply_tiles(spargel_context *context, const spg_tiles *A,
                                       const spg_spmv_operands *operands) {
  return with_product_types(A->values.type, operands->y.type, [&](auto value, auto element) {
    using T = decltype(element);
    constexpr int unroll = sizeof(T) == 4 ? 6 : 4, registers = sizeof(T) > 8    ? 64
                                                               : sizeof(T) == 8 ? 40
                                                                                : 32;
    Grid grid = {A->runs.count, SPG_TILE_ROWS,
                 A->most_staged ? (SPG_TILE_ROWS + A->most_staged) * sizeof(T) : 0};
    return launch(context, multiply_packed_tiles<unroll, registers, true, decltype(value), T>, grid,
                  *A, Operands<T>(*operands, 0));
  });
}

spargel_status spg_cuda_multiply_panels(spargel_context *context, const spg_panels *A,
                                        const spg_spmv_operands *operands) {
  return with_product_types(A->values.type, operands->y.type, [&](auto value, auto element) {
    using T = decltype(element);
    return launch(context, multiply_panels<decltype(value), T>,
                  {A->count, PANEL_THREADS, A->most_strands * sizeof(T)}, *A,
                  Operands<T>(*operands, 0));
  });
}

spargel_status spg_cuda_fill_packed(spargel_context *context, const spg_packed *packed,
                                    const spg_value_source *source) {
  if (packed->tiles.values.count > 0)
    SPG_TRY(launch(context, fill_tiles, {packed->tiles.runs.count, SPG_TILE_ROWS}, packed->tiles,
                   *source));
  if (packed->panels.count > 0)
    SPG_TRY(launch(context, fill_panels,
                   {spg_divide_up(packed->panels.words.count, THREADS), THREADS}, packed->panels,
                   *source));
  if (packed->rest.entries > 0)
    SPG_TRY(launch(context, fill_rest, {spg_divide_up(packed->rest.entries, THREADS), THREADS},
                   packed->rest, *source));
  return SPARGEL_OK;
}
