/* All of these were measured on an H100. */
#include "backend/cuda/spmm_traits.h"

#include "backend/cuda/state.h"
#include "backend/traits.h"

/* The second-level cache has two halves, each with its own copy of what its processors read. */
static int64_t shared_cache_bytes(const spargel_context *context) {
  int bytes = 0;
  cudaDeviceGetAttribute(&bytes, cudaDevAttrL2CacheSize, context->info.device);
  return bytes / 2;
}

spg_spmm_traits spg_cuda_spmm_traits(const spargel_context *context) {
  int64_t lanes = spg_resident_threads(context);
  return (spg_spmm_traits){
      .narrow_types = true,
      .tensor_cores = spg_cuda_state_of(context)->architecture >= 80,
      .panel_bytes = 160 << 10,
      .least_panel_entries = 4,
      .lanes = lanes,
      .few_rows = lanes / 256,
      .shortest_piece = 64,
      .longest_piece = 512,
      .part_bytes = {20 << 10, 32 << 10, 32 << 10},
      .column_sharing = {.pays = true,
                         .least_density = 0.01,
                         .least_piece_length = 16,
                         .least_vectors = 8,
                         .occupancy = 0.96},
      .shared_tiles = {.least_density = 0.2,
                       .least_density_on_request = 0.002,
                       .least_columns = SPG_TILE_COLUMNS * 3 / 4,
                       .tile_rows = 32},
      .halves = {.least_caches = 1.5, .most_caches = 3, .least_row_length = 12},
      .slices = {.bundles = {{0.76, 0.5}, {0.95, 0.23}, {1.3, 0.23}},
                 .sweep_threads = 1024,
                 .resident_sweeps = 1,
                 /* The rest is left to the first-level cache, which holds the loads in flight. */
                 .sweep_bytes = spg_cuda_state_of(context)->shared_bytes - (24 << 10),
                 .cache_bytes = shared_cache_bytes(context),
                 .least_reuse = 0.75},
      .rates = {.loading = 20,
                .base = 700,
                .growth = 4,
                .tf32_slowdown = 4,
                .sparse = 20,
                .sparse_columns = 16,
                .dense = 1700,
                .dense_f32 = 100,
                .dense_start = 8000},
      .dense_workspace_bytes = 32 << 20,
  };
}

const spg_cuda_strip_traits spg_cuda_strips = {
    .least_eighths = 7, .least_reuse = 8, .most_imbalance = 2, .least_sparsity = 6};

const spg_cuda_prefetch_traits spg_cuda_prefetch = {.lead_bytes = 2 << 20, .room_bytes = 24 << 20};
