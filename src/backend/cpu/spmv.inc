/* Products with a vector, in place and packed. */

SPG_INLINE NAME(output) NAME(output_of)(const spg_cpu_product *product) {
  return (NAME(output)){product->y, NAME(narrow)(product->alpha), NAME(narrow)(product->beta)};
}

#include "backend/cpu/blocks.inc"
#include "backend/cpu/csr.inc"
#include "backend/cpu/packed.inc"
#include "backend/cpu/transposed.inc"

static const spg_cpu_product_kernels NAME(products) = {NAME(rows),  NAME(blocks),  NAME(slices),
                                                       NAME(tiles), NAME(panel),   NAME(sum),
                                                       NAME(store), NAME(scatter), NAME(gather)};

#undef UNROLLS_BLOCKS
