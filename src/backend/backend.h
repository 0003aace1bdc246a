/* A back end is one constant table. Everything above it is written once, on top of these
 * functions. The interface has checked the arguments, and empty ranges never get here. Nothing
 * waits for the device unless its comment says so. */
#ifndef SPG_BACKEND_H
#define SPG_BACKEND_H

#include "backend/expr.h"
#include "backend/packed.h"
#include "core/arena.h"
#include "core/context.h"
#include "spargel_vulkan.h"

typedef struct {
  int64_t min, max, sum;
} spg_summary;

/* Keys and their payloads, with spare arrays of the same types and length. A sort leaves its
 * result in `keys` and `payloads`, and may swap them with the spares to do so. */
typedef struct {
  spg_array keys, payloads, spare_keys, spare_payloads;
} spg_sort_arrays;

/* to[j] = the sum of from[positions[k]] for k from starts[j] up to starts[j + 1]. Without
 * `starts`, k is j alone; without `positions`, the source is k itself; a negative position stands
 * for zero. With `picks`, to[j] gets sum number picks[j] instead, or zero if that is negative.
 * Values are converted to the type of `to`. */
typedef struct {
  spg_array positions, starts, picks;
  bool conjugate;
} spg_value_map;

typedef struct spg_backend {
  const spg_device_ops *device_ops;

  /* ---- Structure ---- */

  /* out[i] = expr(i), for an index array. `expr` may read out[i], but no other part of `out`. */
  spargel_status (*evaluate)(spargel_context *context, const spg_expr *expr, spg_array out);
  /* Of expr(i) for i below `count`. Waits. */
  spargel_status (*summarize)(spargel_context *context, const spg_expr *expr, int64_t count,
                              spg_summary *summary);
  /* to[expr(i)] = from[i] for i below `count`, where expr(i) is not negative. The targets are
   * distinct and the types equal. If `from` is absent, i itself is stored in an index array. */
  spargel_status (*scatter)(spargel_context *context, spg_array from, const spg_expr *expr,
                            int64_t count, spg_array to);
  /* Gather and segmented sum, in an order fixed by the map. */
  spargel_status (*gather)(spargel_context *context, spg_array from, const spg_value_map *map,
                           spg_array to);
  /* Replaces each element of an index array with the sum of those before it. */
  spargel_status (*scan)(spargel_context *context, spg_array array);
  /* A stable sort by the low `bits` of the keys, the others being zero. */
  spargel_status (*sort)(spargel_context *context, spg_sort_arrays *arrays, int bits);

  /* ---- Vectors ---- */

  spargel_status (*run_pass)(spargel_context *context, const spg_pass *pass);

  /* ---- Batches: all NULL if calls cost too little to be worth recording ---- */

  /* Calls between these two are recorded and not run. They may not allocate or wait. */
  spargel_status (*begin_batch)(spargel_context *context);
  spargel_status (*end_batch)(spargel_context *context, void **batch);
  spargel_status (*replay_batch)(spargel_context *context, void *batch);
  void (*free_batch)(spargel_context *context, void *batch);

  /* ---- Interop: spargel_cuda.h and spargel_vulkan.h. NULL on the other back ends. ---- */

  void *(*stream)(const spargel_context *context);
  spargel_status (*set_stream)(spargel_context *context, void *stream);
  void (*vulkan_handles)(const spargel_context *context, spargel_vulkan_handles *handles);
  spargel_status (*locate)(const spargel_context *context, const void *address, uint64_t *buffer,
                           uint64_t *offset);
  spargel_status (*attach)(spargel_context *context, uint64_t buffer, uint64_t bytes,
                           void **address);
  spargel_status (*detach)(spargel_context *context, void *address);

  /* ---- Products ---- */

  /* Settles schedule->algorithm if it is AUTO, and puts what the product needs into `arena`. */
  spargel_status (*schedule_csr)(spg_arena *arena, const spg_csr *A, spargel_type vector_type,
                                 spg_csr_schedule *schedule);
  spargel_status (*multiply_csr)(spargel_context *context, const spg_csr *A,
                                 const spg_csr_schedule *schedule,
                                 const spg_spmv_operands *operands);
  spargel_status (*multiply_blocks)(spargel_context *context, const spg_blocks *A,
                                    const spg_spmv_operands *operands);
  spargel_status (*multiply_slices)(spargel_context *context, const spg_slices *A,
                                    const spg_spmv_operands *operands);

  /* ---- Packed products: see packed.h ---- */

  spg_packing_limits (*packing_limits)(const spargel_context *context, spargel_type vector_type);
  spargel_status (*multiply_tiles)(spargel_context *context, const spg_tiles *A,
                                   const spg_spmv_operands *operands);
  /* Its beta is always 1. */
  spargel_status (*multiply_panels)(spargel_context *context, const spg_panels *A,
                                    const spg_spmv_operands *operands);
  /* Sets the values of every part that has any. */
  spargel_status (*fill_packed)(spargel_context *context, const spg_packed *packed,
                                const spg_value_source *source);
} spg_backend;

extern const spg_backend spg_cpu_backend;
extern const spg_backend spg_cuda_backend, spg_vulkan_backend; /* in the builds that have them */

#endif
