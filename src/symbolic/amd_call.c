/* This calls amd_2, which takes a graph as it is and allocates nothing. */
#include "symbolic/amd_call.h"

#include <amd.h>
#include <string.h>

#include "symbolic/job.h"

/* Its arrays, in the order of its arguments. All but the last have an element for each vertex. */
enum { STARTS, LENGTHS, SIZES, PLACES, ORDER, HEADS, ELEMENTS, DEGREES, MARKS, NEIGHBOURS };

typedef struct {
  int vertices, entries, room;
  int arrays[];
} amd_job;

static int *array(amd_job *job, int which) {
  return job->arrays + (size_t)which * job->vertices;
}

static void run(void *data) {
  amd_job *job = data;
  amd_2(job->vertices, array(job, STARTS), array(job, NEIGHBOURS), array(job, LENGTHS), job->room,
        job->entries, array(job, SIZES), array(job, PLACES), array(job, ORDER), array(job, HEADS),
        array(job, ELEMENTS), array(job, DEGREES), array(job, MARKS), NULL, NULL);
}

spargel_status spg_order_by_amd(spargel_context *context, const spg_pattern *graph,
                                int32_t *order) {
  int32_t vertices = graph->rows, entries = spg_entry_count(graph);
  int64_t room = (int64_t)entries + entries / 5 + vertices; /* as its manual recommends */
  if (room > INT32_MAX)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "A has too many entries for AMD's 32-bit workspace");
  amd_job *job = spg_new_job(sizeof *job + ((size_t)NEIGHBOURS * vertices + room) * sizeof(int));
  if (!job)
    return SPARGEL_OUT_OF_MEMORY;
  *job = (amd_job){vertices, entries, (int)room};
  for (int32_t v = 0; v < vertices; v++) {
    array(job, STARTS)[v] = graph->offsets[v];
    array(job, LENGTHS)[v] = spg_row_length(graph, v);
  }
  memcpy(array(job, NEIGHBOURS), graph->columns, (size_t)entries * sizeof(int));
  spargel_status status = spg_run_job(context, run, job, entries);
  if (status == SPARGEL_OK)
    memcpy(order, array(job, ORDER), (size_t)vertices * sizeof *order);
  spg_release_job(job);
  return status;
}
