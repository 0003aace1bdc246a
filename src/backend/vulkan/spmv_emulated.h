/* SpMV in double precision on a device that has none, as far as a true residual needs. */
#ifndef SPG_VULKAN_SPMV_EMULATED_H
#define SPG_VULKAN_SPMV_EMULATED_H

#include "backend/spmv.h"

spg_multiply_emulated_fn spg_vk_multiply_emulated;

#endif
