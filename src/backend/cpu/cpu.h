/* The CPU back end's functions, shared among its files.
 *
 * Work is cut into parts by the context's thread count alone, and sums over parts are taken in
 * order. So results do not depend on how many threads OpenMP really grants. */
#ifndef SPG_CPU_H
#define SPG_CPU_H

#include "backend/backend.h"
#include "backend/cpu/kernels.h"
#include "backend/element.h"
#include "core/host.h"

/* Below this many elements a thread, waking it costs more than it saves. */
enum { SPG_CPU_GRAIN = 8192 };

/* Runs the loop that follows, over `parts` parts, with a thread for each. */
#define SPG_FOR_EACH_PART                                                                          \
  _Pragma("omp parallel for schedule(static, 1) num_threads(parts) if (parts > 1)")

static inline int spg_cpu_parts(const spargel_context *context, int64_t work) {
  return spg_part_count(context->threads, work, SPG_CPU_GRAIN);
}

/* What one part hands on to the thread that combines the parts. */
typedef union {
  spg_summary summary;
  spg_complex sums[SPG_PASS_DOTS];
  struct {
    int64_t first_row, last_row;
    spg_complex head, tail; /* its shares of those two rows */
  } rows;
} spg_cpu_partial;

typedef struct {
  const spg_cpu_kernels *kernels;
  char *workspaces;           /* SPG_CPU_WORKSPACE_BYTES for each thread */
  spg_cpu_partial partials[]; /* one for each thread */
} spg_cpu_state;

static inline spg_cpu_state *spg_cpu_state_of(const spargel_context *context) {
  return context->state;
}

static inline const spg_cpu_product_kernels *
spg_cpu_kernels_for(const spargel_context *context, spg_array values,
                    const spg_spmv_operands *operands) {
  return spg_cpu_state_of(context)->kernels->products_for(values.type, operands->y.type);
}

static inline spg_cpu_product spg_cpu_product_of(const spg_spmv_operands *operands) {
  return (spg_cpu_product){spg_data(operands->x), spg_data(operands->y),
                           spg_coefficient_value(&operands->alpha),
                           spg_coefficient_value(&operands->beta)};
}

/* Where a part begins among `lines` rows, slices or the like. Parts have equal shares of what the
 * offsets count, or of the lines if there are no offsets. */
static inline int64_t spg_cpu_first_line(spg_array offsets, int base, int64_t lines, int parts,
                                         int part) {
  if (!spg_array_present(offsets))
    return spg_part_start(lines, parts, part);
  int64_t total = spg_index_at(spg_data(offsets), offsets.type, lines) - base;
  return spg_row_after_steps(offsets, base, spg_part_start(total + lines, parts, part));
}

/* Evaluates `expr` for `count` positions from `first`; the result is in stack[0]. */
enum { SPG_CPU_CHUNK = 256 };
void spg_cpu_run_expr(const spg_expr *expr, int64_t first, int count,
                      int64_t stack[SPG_EXPR_DEPTH][SPG_CPU_CHUNK]);

spargel_status spg_cpu_evaluate(spargel_context *context, const spg_expr *expr, spg_array out);
spargel_status spg_cpu_summarize(spargel_context *context, const spg_expr *expr, int64_t count,
                                 spg_summary *summary);
spargel_status spg_cpu_scatter(spargel_context *context, spg_array from, const spg_expr *expr,
                               int64_t count, spg_array to);
spargel_status spg_cpu_gather(spargel_context *context, spg_array from, const spg_value_map *map,
                              spg_array to);
spargel_status spg_cpu_scan(spargel_context *context, spg_array array);
spargel_status spg_cpu_sort(spargel_context *context, spg_sort_arrays *arrays, int bits);
spargel_status spg_cpu_run_pass(spargel_context *context, const spg_pass *pass);
spargel_status spg_cpu_schedule_csr(spg_arena *arena, const spg_csr *A, spargel_type vector_type,
                                    spg_csr_schedule *schedule);
spargel_status spg_cpu_multiply_csr(spargel_context *context, const spg_csr *A,
                                    const spg_csr_schedule *schedule,
                                    const spg_spmv_operands *operands);
spargel_status spg_cpu_multiply_blocks(spargel_context *context, const spg_blocks *A,
                                       const spg_spmv_operands *operands);
spargel_status spg_cpu_multiply_slices(spargel_context *context, const spg_slices *A,
                                       const spg_spmv_operands *operands);
spg_packing_limits spg_cpu_packing_limits(const spargel_context *context, spargel_type vector_type);
spargel_status spg_cpu_multiply_tiles(spargel_context *context, const spg_tiles *A,
                                      const spg_spmv_operands *operands);
spargel_status spg_cpu_multiply_panels(spargel_context *context, const spg_panels *A,
                                       const spg_spmv_operands *operands);
spargel_status spg_cpu_fill_packed(spargel_context *context, const spg_packed *packed,
                                   const spg_value_source *source);

#endif
