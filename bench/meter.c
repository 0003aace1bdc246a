/* Counts the device memory that calls take. Blocks are vectors of the run's own context, so that
 * this suits every back end. */
#include "bench.h"

static void *metered_allocate(void *data, size_t bytes) {
  memory_meter *meter = data;
  spargel_dense **block = meter->blocks;
  while (*block)
    if (++block == meter->blocks + MOST_METERED_BLOCKS)
      die("too many blocks to meter");
  if (spargel_vector_create(meter->source, SPARGEL_F32, (int64_t)bytes / 4 + 1, NULL, block) ||
      spargel_synchronize(meter->source))
    return NULL;
  meter->bytes += (int64_t)bytes;
  meter->peak = meter->bytes > meter->peak ? meter->bytes : meter->peak;
  return values_of(*block);
}

static void metered_release(void *data, void *address, size_t bytes) {
  memory_meter *meter = data;
  spargel_dense **block = meter->blocks;
  while (!*block || values_of(*block) != address)
    block++;
  spargel_dense_destroy(*block);
  *block = NULL;
  meter->bytes -= (int64_t)bytes;
}

spargel_context *open_meter(const bench *run, memory_meter *meter) {
  *meter = (memory_meter){run->context};
  spargel_context_options options = {.size = sizeof options,
                                     .backend = run->device.backend,
                                     .device = run->device.device,
                                     .allocate = metered_allocate,
                                     .release = metered_release,
                                     .allocator_data = meter};
  spargel_context *context;
  MUST(spargel_context_create(&options, &context));
  return context;
}
