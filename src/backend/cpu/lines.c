/* Runs one thread's share of a product. If it has fused dots, it takes a few rows at a time, and
 * computes the dots while those rows of y are in cache. */
#include "backend/cpu/pass.h"
#include "backend/cpu/spmv.h"

enum { ROWS_AT_ONCE = 1024 };

static void multiply(const spg_cpu_lines *job, int part, int64_t first, int64_t end) {
  if (job->csr)
    job->kernels->rows(job->csr, &job->product, first, end, spg_cpu_workspace(job->context, part));
  else if (job->blocks)
    job->kernels->blocks(job->blocks, &job->product, first, end);
  else
    job->kernels->tiles(job->tiles, &job->product, first, end,
                        spg_cpu_workspace(job->context, part));
}

void spg_cpu_multiply_lines(const spg_cpu_lines *job, int part, int64_t first, int64_t end) {
  const spg_fused_dots *fused = job->operands->dots;
  if (!fused || fused->count == 0) {
    multiply(job, part, first, end);
    return;
  }
  spg_array y = job->operands->y, shares = fused->shares;
  const spg_cpu_vector_kernels *vectors =
      spg_cpu_state_of(job->context)->kernels->vectors_for(y.type);
  const spg_dot dots[] = {{0, fused->partner, y}, {0, y, y}};
  spg_complex sums[2] = {{0, 0}, {0, 0}};
  int64_t height = job->csr ? 1 : job->blocks ? job->blocks->size : SPG_TILE_ROWS;
  for (int64_t next; first < end; first = next) {
    next = spg_min(first + spg_divide_up(ROWS_AT_ONCE, height), end);
    multiply(job, part, first, next);
    int count = (int)(spg_min(next * height, y.count) - first * height);
    for (int d = 0; d < (fused->first_only ? 1 : 2); d++)
      sums[d] = spg_complex_add(sums[d], vectors->dot(&dots[d], first * height, count));
  }
  for (int d = 0; d < 2; d++)
    spg_set_value(spg_data(shares), shares.type, d * (shares.count / 2) + part, sums[d]);
}
