/* In-place products. For CSR, every algorithm gives each thread an equal share of entries plus
 * rows.
 *
 *   thread per row   whole rows, summed one entry after another
 *   lane group       whole rows, summed in vector lanes
 *   balanced         the same, but a share may begin and end inside a row
 *
 * Whichever it is, short rows of real values are taken in chunks (csr_chunks.inc).
 */
#include "backend/cpu/spmv.h"

/* Rows shorter than this cannot fill the lanes twice. */
enum { SHORT_ROW = 8 };

static spargel_status schedule_csr(spg_arena *arena, const spg_csr *A, spargel_type vector_type,
                                   spg_csr_schedule *schedule) {
  if (schedule->algorithm != SPARGEL_ALGORITHM_AUTO)
    return SPARGEL_OK;
  int64_t share = A->entries / spg_cpu_parts(arena->context, A->entries + A->rows);
  if (A->longest_row < 0 || A->longest_row > share / 16)
    schedule->algorithm = SPARGEL_ALGORITHM_BALANCED;
  else if (A->longest_row < SHORT_ROW)
    schedule->algorithm = SPARGEL_ALGORITHM_THREAD_PER_ROW;
  else
    schedule->algorithm = SPARGEL_ALGORITHM_LANE_GROUP;
  return SPARGEL_OK;
}

static int64_t row_start(const spg_csr *A, int64_t row) {
  return spg_index_at(spg_data(A->offsets), A->offsets.type, row) - A->base;
}

static void run_part(const spg_cpu_lines *job, bool split, int parts, int part,
                     spg_cpu_partial *partial) {
  const spg_csr *A = job->csr;
  int64_t first_step = spg_part_start(A->entries + A->rows, parts, part);
  int64_t end_step = spg_part_start(A->entries + A->rows, parts, part + 1);
  int64_t row = spg_row_after_steps(A->offsets, A->base, first_step);
  int64_t last_row = spg_row_after_steps(A->offsets, A->base, end_step);
  *partial = (spg_cpu_partial){.rows = {row, last_row}};
  if (split) {
    int64_t first_entry = first_step - row;
    if (row < last_row) {
      partial->rows.head = job->kernels->sum(A, &job->product, first_entry, row_start(A, row + 1));
      first_entry = row_start(A, last_row);
      row++;
    }
    partial->rows.tail = job->kernels->sum(A, &job->product, first_entry, end_step - last_row);
  }
  spg_cpu_multiply_lines(job, part, row, last_row);
}

/* Each part's first row may have begun in the parts before it. */
static void finish_split_rows(const spg_cpu_lines *job, const spg_cpu_partial *partials,
                              int parts) {
  spg_complex carry = {0, 0};
  for (const spg_cpu_partial *partial = partials; partial < partials + parts; partial++) {
    if (partial->rows.first_row < partial->rows.last_row) {
      job->kernels->store(job->csr, &job->product, partial->rows.first_row,
                          spg_complex_add(carry, partial->rows.head));
      carry = (spg_complex){0, 0};
    }
    carry = spg_complex_add(carry, partial->rows.tail);
  }
}

static spargel_status multiply_csr(spargel_context *context, const spg_csr *A,
                                   const spg_csr_schedule *schedule,
                                   const spg_spmv_operands *operands) {
  spg_cpu_state *state = spg_cpu_state_of(context);
  spg_cpu_lines job = spg_cpu_lines_for(context, A->values, operands);
  job.csr = A;
  job.product.lanes = schedule->algorithm != SPARGEL_ALGORITHM_THREAD_PER_ROW;
  bool split = schedule->algorithm == SPARGEL_ALGORITHM_BALANCED;
  int parts = spg_cpu_parts(context, A->entries + A->rows);
  if (!split)
    spg_fuse_dots(operands->dots, parts);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    run_part(&job, split, parts, part, &state->partials[part]);
  if (split)
    finish_split_rows(&job, state->partials, parts);
  return SPARGEL_OK;
}

static spargel_status multiply_blocks(spargel_context *context, const spg_blocks *A,
                                      const spg_spmv_operands *operands) {
  spg_cpu_lines job = spg_cpu_lines_for(context, A->values, operands);
  job.blocks = A;
  int64_t lines = spg_divide_up(A->rows, A->size);
  int parts = spg_cpu_parts(context, A->values.count + A->rows);
  spg_fuse_dots(operands->dots, parts);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    spg_cpu_multiply_lines(&job, part, spg_cpu_first_line(A->offsets, A->base, lines, parts, part),
                           spg_cpu_first_line(A->offsets, A->base, lines, parts, part + 1));
  return SPARGEL_OK;
}

static spargel_status multiply_slices(spargel_context *context, const spg_slices *A,
                                      const spg_spmv_operands *operands) {
  spg_cpu_lines job = spg_cpu_lines_for(context, A->values, operands);
  int64_t lines = A->offsets.count - 1;
  int parts = spg_cpu_parts(context, A->values.count + A->rows);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    job.kernels->slices(A, &job.product,
                        spg_cpu_first_line(A->offsets, A->base, lines, parts, part),
                        spg_cpu_first_line(A->offsets, A->base, lines, parts, part + 1));
  return SPARGEL_OK;
}

const spg_spmv_ops spg_cpu_spmv_ops = {
    .schedule_csr = schedule_csr,
    .multiply_csr = multiply_csr,
    .multiply_blocks = multiply_blocks,
    .multiply_slices = multiply_slices,
    .schedule_transposed = spg_cpu_schedule_transposed,
    .multiply_transposed = spg_cpu_multiply_transposed,
};
