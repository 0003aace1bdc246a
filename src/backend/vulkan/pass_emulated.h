/* Passes in double precision on a device that has none, as far as a true residual needs. */
#ifndef SPG_VULKAN_PASS_EMULATED_H
#define SPG_VULKAN_PASS_EMULATED_H

#include "backend/pass.h"

spg_run_pass_fn spg_vk_run_emulated_pass;

#endif
