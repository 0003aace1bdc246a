/* Nested dissection and the automatic choice, beside METIS and AMD. A time is that of
 * spargel_find_ordering, which also fetches the pattern and builds its graph. */
#include <math.h>
#include <string.h>

#include "direct_problems.h"
#include "qr_system.h"

const char *const ordering_suite[] = {"poisson2d:1000",
                                      "poisson3d:40",
                                      "poisson3d:60",
                                      "poisson3d:100",
                                      "elasticity3d:40",
                                      "cloud3d:60",
                                      "control2d:500",
                                      "triangles",
                                      "tetrahedra",
                                      "rmat-16",
                                      NULL};

static const double SECONDS_FOR_REPEATS = 1;

typedef struct {
  spargel_ordering ordering;
  double ms, entries, flops;
} cost;

/* The order is judged by a second call, so that counting its fill is outside the clock. */
static cost measure(const bench *run, const spargel_matrix *A, spargel_ordering ordering) {
  spargel_ordering_options options = {sizeof options, ordering};
  spargel_ordering_info info = {.size = sizeof info};
  int64_t *order = allocate(describe_matrix(A).cols, sizeof *order);
  double samples[MOST_QR_REPEATS], spent = 0;
  int count = 0;
  do {
    struct timespec since = {0};
    lap(run, &since);
    MUST(spargel_find_ordering(run->context, A, &options, order, NULL));
    spent += samples[count++] = lap(run, &since);
  } while (count < run->repeats && spent + samples[0] <= SECONDS_FOR_REPEATS);
  int64_t *judged = allocate(describe_matrix(A).cols, sizeof *judged);
  if (ordering != SPARGEL_ORDERING_AUTO)
    options = (spargel_ordering_options){sizeof options, SPARGEL_ORDERING_GIVEN, order};
  MUST(spargel_find_ordering(run->context, A, &options, judged, &info));
  free(order);
  free(judged);
  return (cost){info.ordering, 1e3 * median_of(samples, count), (double)info.entries, info.flops};
}

static cost measure_peer(const bench *run, const spargel_matrix *A, spargel_ordering ordering) {
  return run->no_peers ? (cost){ordering, NAN, NAN, NAN} : measure(run, A, ordering);
}

static void compare(const bench *run, const char *name, const spargel_matrix *A) {
  cost own = measure(run, A, SPARGEL_ORDERING_DISSECTION);
  cost chosen = measure(run, A, SPARGEL_ORDERING_AUTO);
  cost metis = measure_peer(run, A, SPARGEL_ORDERING_METIS);
  cost amd = measure_peer(run, A, SPARGEL_ORDERING_AMD);
  fprintf(stderr, "  dissection %.3g ms, METIS %.3g\n", own.ms, metis.ms);
  begin_row("ordering");
  text_cell("matrix", name);
  number_cell("ms", own.ms);
  number_cell("entries", own.entries);
  number_cell("flops", own.flops);
  number_cell("metis_ms", metis.ms);
  number_cell("vs_metis_time", metis.ms / own.ms);
  number_cell("vs_metis_entries", metis.entries / own.entries);
  number_cell("vs_metis_flops", metis.flops / own.flops);
  number_cell("amd_ms", amd.ms);
  number_cell("vs_amd_entries", amd.entries / own.entries);
  number_cell("vs_amd_flops", amd.flops / own.flops);
  text_cell("auto", spargel_ordering_name(chosen.ordering));
  number_cell("auto_ms", chosen.ms);
  number_cell("vs_metis_entries_auto", metis.entries / chosen.entries);
  number_cell("vs_metis_flops_auto", metis.flops / chosen.flops);
}

void bench_ordering(const bench *run, const char *name) {
  direct_problem p;
  if (!strchr(name, ':')) {
    host_matrix host = load_matrix(run, name);
    spargel_matrix *A = upload_matrix(run, &host, SPARGEL_CSR, SPARGEL_F32);
    compare(run, host.name, A);
    spargel_matrix_destroy(A);
    free_matrix(&host);
  } else if (load_direct_problem(run, name, SPARGEL_F32, &p)) {
    compare(run, p.name, p.A);
    free_direct_problem(&p);
  }
}
