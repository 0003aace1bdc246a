/* The compiled shaders, which cmake/vulkan.cmake embeds. Each is an array of its builds. */
#ifndef SPG_VULKAN_SHADERS_H
#define SPG_VULKAN_SHADERS_H

#include "backend/vulkan/device.h"

/* One build. */
extern const spg_vk_shader spg_shader_copy[], spg_shader_evaluate[], spg_shader_scatter[],
    spg_shader_summarize[], spg_shader_gather[], spg_shader_scan[], spg_shader_sort[],
    spg_shader_csr_cuts[], spg_shader_fill_tiles[], spg_shader_fill_panels[],
    spg_shader_fill_rest[], spg_shader_rank_rows[], spg_shader_combine[], spg_shader_extract[],
    spg_shader_spgemm_hash[], spg_shader_spgemm_bitmap[], spg_shader_restage[],
    spg_shader_map_basic[], spg_shader_map_real[], spg_shader_map_complex[], spg_shader_long_loop[],
    spg_shader_dissection_steps[], spg_shader_dissection_leaves[], spg_shader_reduce[],
    spg_shader_normalize[], spg_shader_emulated_csr[], spg_shader_emulated_pass[];

/* f32, cf32, f64 and cf64. */
extern const spg_vk_shader spg_shader_csr_rows[], spg_shader_csr_parts[],
    spg_shader_csr_split_rows[], spg_shader_blocks[], spg_shader_slices[],
    spg_shader_packed_tiles[], spg_shader_packed_whole_x[], spg_shader_packed_panels[],
    spg_shader_triangle[], spg_shader_ilu[], spg_shader_invert_blocks[], spg_shader_spmm_rows[],
    spg_shader_spmm_parts[], spg_shader_spmm_slices[], spg_shader_sample[],
    spg_shader_qr_factorize[], spg_shader_qr_pack[], spg_shader_qr_solve[], spg_shader_ldu_update[],
    spg_shader_ldu_panel[], spg_shader_ldu_solve[];

/* The same four, but only f32 and f64 for the last. */
extern const spg_vk_shader spg_shader_spgemm_merge[], spg_shader_spgemm_short_rows[],
    spg_shader_spgemm_pieces[], spg_shader_spgemm_blocks[];

/* Those four with sums in double precision, and then f32 and cf32 with sums in single. */
extern const spg_vk_shader spg_shader_sweep[], spg_shader_block_dot[], spg_shader_block_update[];

/* Sums in single precision, and in double. */
extern const spg_vk_shader spg_shader_scalar_steps[], spg_shader_block_sums[];

#endif
