/* Double precision on a device that has none, as far as a solve's true residual needs it. */
#ifndef SPG_VULKAN_EMULATED_H
#define SPG_VULKAN_EMULATED_H

#include "backend/pass.h"
#include "backend/spmv.h"

spg_run_pass_fn spg_vk_run_emulated_pass;
spg_multiply_emulated_fn spg_vk_multiply_emulated;

#endif
