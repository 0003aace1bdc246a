/* A GPU takes a large graph (see dissect_device.h). On the host, each subgraph is a task, which
 * finds a separator, copies the two halves and leaves them as new tasks. The passes over a large
 * subgraph are tasks too, so the first depths also use all threads. Every choice depends on the
 * subgraph alone. */
#include "symbolic/dissect.h"

#include <pthread.h>

#include "symbolic/dissect_device.h"
#include "symbolic/dissect_reduce.h"
#include "symbolic/dissect_subgraph.h"

enum { LEAST_FOR_A_TASK = 300, LEAST_FOR_THREADS = 1000 }; /* vertices */

typedef struct {
  spargel_context *context;
  pthread_t caller;
  int threads;
  bool prefers_device, has_failed_on_device;
  spg_weighted_graph graph; /* the whole, once it is reduced */
  spargel_status status;    /* the first failure on any thread */
} dissector;

static void note_status(dissector *job, spargel_status status) {
  spargel_status none = SPARGEL_OK;
  if (status != SPARGEL_OK)
    __atomic_compare_exchange_n(&job->status, &none, status, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

/* Only the caller's thread may use the context. */
static bool is_caller(const dissector *job) {
  return pthread_equal(pthread_self(), job->caller);
}

static bool may_go_on(dissector *job) {
  if (is_caller(job) && __atomic_load_n(&job->status, __ATOMIC_RELAXED) == SPARGEL_OK)
    note_status(job, spg_checkpoint(job->context, "ordering", -1));
  return __atomic_load_n(&job->status, __ATOMIC_RELAXED) == SPARGEL_OK;
}

static spargel_status take_step(const dissector *job, spg_subgraph *part, spg_subgraph *halves[2]) {
  if (part->graph.vertices <= SPG_LARGEST_LEAF)
    return spg_order_leaf(&job->graph, part->order, part->graph.vertices);
  spg_bisection bisection;
  SPG_TRY(spg_choose_separator(part, &bisection));
  return spg_split_subgraph(part, &bisection, halves);
}

/* Orders the subgraph and frees it. No task waits for its halves, which would idle a thread. */
/* NOLINTNEXTLINE(misc-no-recursion): only the smaller half goes deeper */
static void dissect(dissector *job, spg_subgraph *part) {
  while (part) {
    spg_subgraph *halves[2] = {NULL, NULL};
    if (may_go_on(job))
      note_status(job, take_step(job, part, halves));
    spg_free_subgraph(part);
    int smaller = halves[0] && halves[1] && halves[1]->graph.vertices < halves[0]->graph.vertices;
    spg_subgraph *half = halves[smaller];
    part = halves[!smaller];
    if (!half)
      continue;
#pragma omp task if (job->threads > 1 && half->graph.vertices >= LEAST_FOR_A_TASK)
    dissect(job, half);
  }
}

static spargel_status try_device(dissector *job, int32_t *order, bool *is_done) {
  spargel_status status = spg_dissect_on_device(job->context, &job->graph, job->threads,
                                                job->prefers_device, order, is_done);
  job->has_failed_on_device = status != SPARGEL_OK;
  return status;
}

static spargel_status start(dissector *job, spg_pool *scratch, const spg_weighted_graph *graph,
                            spg_aggregates *merged, int32_t *order) {
  SPG_TRY(spg_reduce_graph(scratch, graph, job->threads, merged, &job->graph));
  bool is_done;
  SPG_TRY(try_device(job, order, &is_done));
  if (is_done)
    return SPARGEL_OK;
  spg_subgraph model = {.graph = job->graph,
                        .order = order,
                        .plan = spg_plan_whole(&job->graph),
                        .threads = job->threads},
               *whole;
  SPG_TRY(spg_new_subgraph(&model, &whole));
  for (int32_t v = 0; v < job->graph.vertices; v++)
    order[v] = v;
  dissect(job, whole);
  return SPARGEL_OK;
}

static spargel_status weigh_graph(spg_pool *pool, const spg_pattern *pattern,
                                  const int32_t *weights, spg_weighted_graph *graph) {
  *graph = (spg_weighted_graph){pattern->rows, pattern->offsets, pattern->columns};
  SPG_NEW(pool, graph->weights, graph->vertices);
  int32_t *own = graph->weights, total = 0;
  for (int32_t v = 0, count = graph->vertices; v < count; v++)
    total += own[v] = weights ? weights[v] : 1;
  graph->total_weight = total;
  return SPARGEL_OK;
}

static spargel_status order_graph(spargel_context *context, spg_pool *scratch,
                                  const spg_pattern *pattern, const int32_t *weights,
                                  bool prefers_device, int32_t *order) {
  spg_weighted_graph graph;
  spg_aggregates merged;
  SPG_TRY(weigh_graph(scratch, pattern, weights, &graph));
  /* GCC's OpenMP ends the process if it cannot allocate a task. */
  bool is_serial = graph.vertices < LEAST_FOR_THREADS || spg_memory_is_capped();
  dissector job = {context, pthread_self(), spg_team_size(is_serial ? 1 : context->threads),
                   prefers_device};
#pragma omp parallel num_threads(job.threads)
  if (is_caller(&job))
    note_status(&job, start(&job, scratch, &graph, &merged, order));
  /* The message of the host's failure may be on another thread. */
  if (job.status == SPARGEL_OUT_OF_MEMORY && !job.has_failed_on_device)
    return SPG_FAIL(job.status, "out of host memory in nested dissection");
  SPG_TRY(job.status);
  return spg_expand_order(scratch, &merged, graph.vertices, order);
}

spargel_status spg_dissect(spargel_context *context, const spg_pattern *graph,
                           const int32_t *weights, bool prefers_device, int32_t *order) {
  spg_pool scratch = {0};
  spargel_status status = order_graph(context, &scratch, graph, weights, prefers_device, order);
  spg_pool_free(&scratch);
  return status;
}
