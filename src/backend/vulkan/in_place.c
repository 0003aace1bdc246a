/* Launches the products in place. */
#include "backend/gpu_schedule.h"
#include "backend/vulkan/product.h"
#include "backend/vulkan/spmv_emulated.h"

enum { THREADS = 128, LARGEST_UNROLLED_BLOCK = 8 };

_Static_assert(SPG_PART_CAPACITY == 1024 && SPG_PART_STEPS == 960, "shaders/csr.glsl must follow");

static int widest_lane_bits(const spargel_context *context) {
  return spg_bits_for(spg_vk_traits_for(context)->width);
}

static spargel_status cut(spargel_context *context, const spg_csr *A, spg_array cuts) {
  int64_t parts = spg_csr_parts(A);
  return spg_vk_run(context, &(spg_vk_launch){spg_shader_csr_cuts, parts / SPG_VK_THREADS + 1,
                                              .arguments = {A->rows, A->entries, A->base, parts,
                                                            SPG_PART_STEPS, SPG_PART_SLACK},
                                              .arrays = {A->offsets, cuts}});
}

static spargel_status schedule_csr(spg_arena *arena, const spg_csr *A, spargel_type vector_type,
                                   spg_csr_schedule *schedule) {
  spg_gpu gpu = {spg_resident_threads(arena->context), widest_lane_bits(arena->context), cut};
  return spg_schedule_gpu_csr(gpu, arena, A, vector_type, schedule);
}

static spargel_status multiply_csr(spargel_context *context, const spg_csr *A,
                                   const spg_csr_schedule *schedule,
                                   const spg_spmv_operands *operands) {
  int64_t parts = spg_csr_parts(A);
  uint32_t flags = (A->conjugate ? SPG_VK_CONJUGATE : 0) |
                   (spg_array_present(A->targets) ? SPG_VK_HAS_TARGETS : 0) |
                   (spg_array_present(schedule->order) ? SPG_VK_HAS_ORDER : 0);
  spg_vk_launch launch = {spg_shader_csr_rows,
                          spg_divide_up(A->rows << schedule->lane_bits, THREADS),
                          THREADS,
                          .constants = {spg_array_present(A->positions)},
                          .arguments = {A->rows, A->base, schedule->lane_bits, parts},
                          .arrays = {[SPG_VK_OWN_ARRAYS] = A->offsets,
                                     A->columns,
                                     A->positions,
                                     A->targets,
                                     schedule->cuts,
                                     schedule->shares,
                                     schedule->order}};
  bool balanced = schedule->algorithm == SPARGEL_ALGORITHM_BALANCED;
  bool splits = balanced && spg_may_split_rows(A);
  if (balanced) {
    launch.shader = spg_shader_csr_parts;
    launch.groups = parts;
    launch.threads = SPG_PART_CAPACITY / (operands->y.type == SPARGEL_F32 ? 8 : 4); /* its ITEMS */
  }
  if (!splits)
    spg_vk_offer_fusion(context, &launch, operands);
  SPG_TRY(spg_vk_run_product(context, launch, A->values, operands, flags));
  if (!splits)
    return SPARGEL_OK;
  launch.shader = spg_shader_csr_split_rows;
  launch.groups = spg_divide_up(parts, launch.threads);
  launch.constants[0] = false;
  return spg_vk_run_product(context, launch, (spg_array){.type = operands->y.type}, operands,
                            flags);
}

static spargel_status multiply_blocks(spargel_context *context, const spg_blocks *A,
                                      const spg_spmv_operands *operands) {
  int lane_bits = spg_block_lane_bits(A, widest_lane_bits(context));
  bool unrolled = A->size <= LARGEST_UNROLLED_BLOCK && A->cols % A->size == 0;
  spg_vk_launch launch = {spg_shader_blocks,
                          spg_divide_up(A->rows << lane_bits, THREADS),
                          THREADS,
                          .constants = {unrolled ? A->size : 0},
                          .arguments = {A->rows, A->cols, A->base, lane_bits, A->size, A->width,
                                        A->block_stride, A->block_row_skip, A->row_stride,
                                        A->column_stride},
                          .arrays = {[SPG_VK_OWN_ARRAYS] = A->offsets, A->columns}};
  spg_vk_offer_fusion(context, &launch, operands);
  return spg_vk_run_product(context, launch, A->values, operands,
                            (A->conjugate ? SPG_VK_CONJUGATE : 0) |
                                (spg_array_present(A->offsets) ? SPG_VK_HAS_OFFSETS : 0));
}

static spargel_status multiply_slices(spargel_context *context, const spg_slices *A,
                                      const spg_spmv_operands *operands) {
  spg_vk_launch launch = {spg_shader_slices, spg_divide_up(A->rows, THREADS), THREADS,
                          .arguments = {A->rows, A->base, A->height},
                          .arrays = {[SPG_VK_OWN_ARRAYS] = A->offsets, A->columns}};
  return spg_vk_run_product(context, launch, A->values, operands,
                            A->conjugate ? SPG_VK_CONJUGATE : 0);
}

const spg_spmv_ops spg_vk_spmv_ops = {
    .schedule_csr = schedule_csr,
    .multiply_csr = multiply_csr,
    .multiply_blocks = multiply_blocks,
    .multiply_slices = multiply_slices,
    .multiply_emulated = spg_vk_multiply_emulated,
};
