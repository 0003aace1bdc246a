/* Products with the transpose of CSR, straight from its arrays. Each thread takes whole rows, and
 * has its own sums for the window of columns that they touch. Then the windows are added in order,
 * so the result does not depend on the threads' timing. */
#include "backend/cpu/spmv.h"

static spg_range columns_of(const spg_csr *A, spg_range rows) {
  const void *offsets = spg_data(A->offsets), *columns = spg_data(A->columns);
  int64_t least = INT64_MAX, greatest = -1;
  int64_t end = spg_index_at(offsets, A->offsets.type, rows.end) - A->base;
  for (int64_t k = spg_index_at(offsets, A->offsets.type, rows.first) - A->base; k < end; k++) {
    int64_t column = spg_index_at(columns, A->columns.type, k) - A->base;
    least = spg_min(least, column);
    greatest = spg_max(greatest, column);
  }
  return greatest < 0 ? (spg_range){0, 0} : (spg_range){least, greatest + 1};
}

/* Returns the number of columns in all the windows together. */
static int64_t find_windows(const spg_csr *A, int parts, spg_cpu_window *windows) {
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    spg_range rows = {spg_cpu_first_line(A->offsets, A->base, A->rows, parts, part),
                      spg_cpu_first_line(A->offsets, A->base, A->rows, parts, part + 1)};
    windows[part] =
        (spg_cpu_window){rows, parts == 1 ? (spg_range){0, A->cols} : columns_of(A, rows)};
  }
  int64_t total = 0;
  for (int part = 0; part < parts; part++)
    total += windows[part].columns.end - windows[part].columns.first;
  return total;
}

/* Where many threads each touch most columns, their sums would outweigh the matrix. */
spargel_status spg_cpu_schedule_transposed(spg_arena *arena, const spg_csr *A,
                                           spargel_type vector_type,
                                           spg_transposed_schedule *schedule) {
  int parts = spg_cpu_parts(arena->context, A->entries + A->rows);
  spargel_type type = spg_is_integer(vector_type) ? vector_type : spg_double_type(vector_type);
  SPG_TRY(spg_arena_alloc(arena, SPARGEL_I64,
                          parts * (int64_t)spg_divide_up(sizeof(spg_cpu_window), sizeof(int64_t)),
                          &schedule->windows));
  spg_cpu_window *windows = spg_data(schedule->windows);
  int64_t total = find_windows(A, parts, windows);
  if (total > A->entries + A->cols) {
    spg_arena_drop(arena, schedule->windows);
    return SPARGEL_OK;
  }
  SPG_TRY(spg_arena_alloc(arena, type, total, &schedule->sums));
  char *next = spg_data(schedule->sums);
  for (int part = 0; part < parts; part++) {
    windows[part].sums = next;
    next +=
        (size_t)(windows[part].columns.end - windows[part].columns.first) * spargel_type_size(type);
  }
  schedule->parts = parts;
  return SPARGEL_OK;
}

spargel_status spg_cpu_multiply_transposed(spargel_context *context, const spg_csr *A,
                                           const spg_transposed_schedule *schedule,
                                           const spg_spmv_operands *operands) {
  spg_cpu_lines job = spg_cpu_lines_for(context, A->values, operands);
  const spg_cpu_window *windows = spg_data(schedule->windows);
  int parts = schedule->parts;
  spg_complex alpha = job.product.alpha, beta = job.product.beta;
  if (parts == 1 && schedule->sums.type == operands->y.type && alpha.re == 1 && alpha.im == 0 &&
      beta.re == 0 && beta.im == 0) { /* the sums are y itself */
    spg_cpu_window all = {windows->rows, windows->columns, job.product.y};
    job.kernels->scatter(A, &job.product, &all, spg_cpu_workspace(context, 0));
    return SPARGEL_OK;
  }
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    job.kernels->scatter(A, &job.product, &windows[part], spg_cpu_workspace(context, part));
  parts = spg_cpu_parts(context, A->cols + schedule->sums.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    job.kernels->gather(&job.product, windows, schedule->parts,
                        (spg_range){spg_part_start(A->cols, parts, part),
                                    spg_part_start(A->cols, parts, part + 1)});
  return SPARGEL_OK;
}
