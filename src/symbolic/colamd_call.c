#include "symbolic/colamd_call.h"

#include <colamd.h>
#include <string.h>

#include "symbolic/job.h"

typedef struct {
  int rows, cols, room, statistics[COLAMD_STATS];
  int starts[]; /* of the columns, and one more; then `room` for their rows */
} colamd_job;

static void run(void *data) {
  colamd_job *job = data;
  colamd(job->rows, job->cols, job->room, job->starts + job->cols + 1, job->starts, NULL,
         job->statistics);
}

spargel_status spg_order_by_colamd(spargel_context *context, const spg_pattern *by_column,
                                   int32_t *order) {
  int32_t cols = by_column->rows, entries = spg_entry_count(by_column);
  size_t room = colamd_recommended(entries, by_column->cols, cols);
  if (room == 0 || room > INT32_MAX)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "A has too many entries for COLAMD's 32-bit workspace");
  colamd_job *job = spg_new_job(sizeof *job + ((size_t)cols + 1 + room) * sizeof(int));
  if (!job)
    return SPARGEL_OUT_OF_MEMORY;
  *job = (colamd_job){.rows = by_column->cols, .cols = cols, .room = (int)room};
  memcpy(job->starts, by_column->offsets, ((size_t)cols + 1) * sizeof(int));
  memcpy(job->starts + cols + 1, by_column->columns, (size_t)entries * sizeof(int));
  spargel_status status = spg_run_job(context, run, job, entries);
  if (status == SPARGEL_OK && job->statistics[COLAMD_STATUS] < COLAMD_OK)
    status = SPG_FAIL(SPARGEL_UNSUPPORTED, "COLAMD failed with status %d",
                      job->statistics[COLAMD_STATUS]);
  if (status == SPARGEL_OK)
    memcpy(order, job->starts, (size_t)cols * sizeof *order);
  spg_release_job(job);
  return status;
}
