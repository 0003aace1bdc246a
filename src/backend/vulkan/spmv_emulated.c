#include "backend/vulkan/spmv_emulated.h"

#include <string.h>

#include "backend/vulkan/launch.h"

/* A sum across lanes costs as much as an entry does, so each lane has several entries. */
spargel_status spg_vk_multiply_emulated(spargel_context *context, const spg_csr *A,
                                        const spg_spmv_operands *operands) {
  enum { LANE_ENTRIES = 12, ALPHA = 4 };
  int lane_bits = spg_bits_for(spg_min(spg_divide_up(A->entries, LANE_ENTRIES * A->rows),
                                       spg_vk_traits_for(context)->width));
  spg_vk_launch launch = {
      spg_shader_emulated_csr, spg_divide_up(A->rows << lane_bits, SPG_VK_THREADS),
      .constants = {spg_is_complex(operands->y.type), spg_vk_kind(A->values.type)},
      .arguments = {A->rows, A->base, lane_bits, operands->beta.value.re != 0},
      .arrays = {A->values, A->offsets, A->columns, operands->x, operands->y}};
  memcpy(launch.arguments + ALPHA, &operands->alpha.value.re, sizeof(double));
  return spg_vk_run(context, &launch);
}
