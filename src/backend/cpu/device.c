/* The CPU as a device. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "backend/cpu/kernels.h"

const spg_cpu_kernels *spg_cpu_choose_kernels(void) {
#ifdef SPG_WITH_AVX2
  const char *wanted = getenv("SPARGEL_CPU_KERNELS");
  bool baseline = wanted && strcmp(wanted, "baseline") == 0;
  if (!baseline && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
#ifdef SPG_WITH_AVX512
    if (!(wanted && strcmp(wanted, "avx2") == 0) && __builtin_cpu_supports("avx512f"))
      return &spg_cpu_kernels_avx512;
#endif
    return &spg_cpu_kernels_avx2;
  }
#endif
  return &spg_cpu_kernels_baseline;
}

static spargel_status describe(int device, spargel_device_info *info) {
  if (device != 0)
    return SPG_FAIL(SPARGEL_NO_DEVICE, "there is no cpu device %d; the only one is 0", device);
  snprintf(info->name, sizeof info->name, "CPU (%s)", spg_cpu_choose_kernels()->instructions);
  info->memory_bytes = spg_host_memory();
  info->processors = spg_host_threads();
  info->features = SPG_EVERY_TYPE | SPARGEL_FEATURE_HOST_MEMORY;
  info->largest_array_bytes = info->memory_bytes;
  info->import_alignment = 1;
  return SPARGEL_OK;
}

static spargel_status open_device(spargel_context *context) {
  spg_cpu_state *state =
      spg_host_alloc(1, sizeof *state + (size_t)context->threads * sizeof *state->partials);
  if (!state)
    return SPARGEL_OUT_OF_MEMORY;
  state->kernels = spg_cpu_choose_kernels();
  context->state = state;
  context->info.processors = context->threads;
  state->workspaces = spg_host_resize(NULL, 2 * context->threads, SPG_CPU_WORKSPACE_BYTES);
  return state->workspaces ? SPARGEL_OK : SPARGEL_OUT_OF_MEMORY;
}

static void close_device(spargel_context *context) {
  if (context->state)
    free(spg_cpu_state_of(context)->workspaces);
  free(context->state);
}

static spargel_status synchronize(spargel_context *context) {
  return SPARGEL_OK;
}

/* Large pages make first touch and scattered reads several times cheaper. It is only advice. */
static void prefer_large_pages(char *block, size_t bytes) {
#ifdef MADV_HUGEPAGE
  const size_t page = (size_t)2 << 20;
  size_t skip = -(uintptr_t)block % page;
  if (bytes >= 2 * page)
    madvise(block + skip, (bytes - skip) / page * page, MADV_HUGEPAGE);
#endif
}

static spargel_status allocate(spargel_context *context, spg_array *array) {
  array->buffer = spg_host_resize(NULL, array->count, spargel_type_size(array->type));
  if (!array->buffer)
    return SPARGEL_OUT_OF_MEMORY;
  prefer_large_pages(array->buffer, spg_array_bytes(*array));
  return SPARGEL_OK;
}

static void release(spargel_context *context, spg_array array) {
  free(array.buffer);
}

static spargel_status wrap(spargel_context *context, const char *name, void *address,
                           spg_array *array) {
  array->buffer = address;
  return SPARGEL_OK;
}

static void *address_of(spg_array array) {
  return spg_data(array);
}

/* Copies, or zeroes if `from` is NULL. */
static void fill_range(char *to, const char *from, int64_t first, int64_t end) {
  if (from)
    memcpy(to + first, from + first, (size_t)(end - first));
  else
    memset(to + first, 0, (size_t)(end - first));
}

/* One thread cannot saturate a large machine's memory. But even a team of one costs more than a
 * short copy. */
static spargel_status fill(spargel_context *context, char *to, const char *from, size_t bytes) {
  int parts = spg_cpu_parts(context, (int64_t)bytes / 32);
  if (to == from)
    return SPARGEL_OK;
  if (parts == 1) {
    fill_range(to, from, 0, (int64_t)bytes);
    return SPARGEL_OK;
  }
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    fill_range(to, from, spg_part_start((int64_t)bytes, parts, part),
               spg_part_start((int64_t)bytes, parts, part + 1));
  return SPARGEL_OK;
}

static spargel_status upload(spargel_context *context, spg_array to, const void *from) {
  return fill(context, spg_data(to), from, spg_array_bytes(to));
}

static spargel_status download(spargel_context *context, spg_array from, void *to) {
  return fill(context, to, spg_data(from), spg_array_bytes(from));
}

static spargel_status copy(spargel_context *context, spg_array from, spg_array to) {
  return upload(context, to, spg_data(from));
}

static spargel_status zero(spargel_context *context, spg_array array) {
  return upload(context, array, NULL);
}

const spg_device_ops spg_cpu_device_ops = {
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .synchronize = synchronize,
    .allocate = allocate,
    .release = release,
    .wrap = wrap,
    .address = address_of,
    .upload = upload,
    .download = download,
    .copy = copy,
    .zero = zero,
};
