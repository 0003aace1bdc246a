/* cuSOLVER's csrlsvqr, which orders, factorizes and solves a square system in one call. It takes
 * seconds, so it is a benchmark of its own and need not be run again with each run of Spargel. */
#include "../qr_problems.h"
#include "cuda_peer.h"

#define DISABLE_CUSOLVER_DEPRECATED
#include <cusolverSp.h>

typedef struct {
  const qr_problem *problem;
  cusolverSpHandle_t handle;
  cusparseMatDescr_t general;
  int reordering, singular_at;
} peer_qr;

static void solve(void *data) {
  peer_qr *q = data;
  spargel_matrix_desc m = describe_matrix(q->problem->A);
  CUDA(cusolverSpDcsrlsvqr(q->handle, (int)m.rows, (int)m.entries, q->general, m.values, m.offsets,
                           m.column_indices, values_of(q->problem->b), 0, q->reordering,
                           values_of(q->problem->x), &q->singular_at));
}

static double seconds_to_solve(const qr_problem *p, int reordering) {
  peer_qr q = {.problem = p, .reordering = reordering};
  CUDA(cusolverSpCreate(&q.handle));
  CUDA(cusolverSpSetStream(q.handle, stream_of(p->run)));
  CUDA(cusparseCreateMatDescr(&q.general));
  double seconds = seconds_once(p->run, (task){solve, &q});
  if (q.singular_at >= 0)
    report_fault("cuSOLVER finds %s singular at column %d", p->host.A.name, q.singular_at);
  CUDA(cusparseDestroyMatDescr(q.general));
  CUDA(cusolverSpDestroy(q.handle));
  return seconds;
}

static void run_untimed(const qr_problem *p, int reordering) {
  seconds_to_solve(p, reordering);
}

static void measure(const qr_problem *p, int reordering) {
  double samples[MOST_QR_REPEATS];
  warm_up(p, run_untimed, reordering);
  for (int i = 0; i < p->run->repeats; i++)
    samples[i] = seconds_to_solve(p, reordering);
  double seconds = median_of(samples, p->run->repeats);
  fprintf(stderr, "  cuSOLVER, %s: %.3g s\n", reordering_name(reordering), seconds);
  begin_row("qr-cusolver");
  text_cell("matrix", p->host.A.name);
  text_cell("ordering", reordering_name(reordering));
  number_cell("repeats", p->run->repeats);
  number_cell("whole_ms", 1e3 * seconds);
  number_cell("error", checked_qr_error(p, p->host.A.rows));
}

void bench_qr_cusolver(const bench *run, const char *name) {
  if (run->device.backend != SPARGEL_BACKEND_CUDA)
    die("qr-cusolver needs the CUDA back end");
  qr_problem p = load_qr_problem(run, name);
  choices chosen = given_or(run->reorderings, (choices){2, {REORDER_AMD, REORDER_METIS}});
  if (p.host.A.rows != p.host.A.cols)
    fprintf(stderr, "  cuSOLVER is skipped, since it takes only square systems\n");
  else
    for (int i = 0; i < chosen.count; i++)
      measure(&p, chosen.items[i]);
  free_qr_problem(&p);
}
