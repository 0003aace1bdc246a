/* Square systems by Cholesky, LDL^T or LU, stage by stage, beside cuDSS. */
#include "peers/cudss_peer.h"
#include "qr_system.h"
#include "saved_orderings.h"

/* One of each kind, with fronts that are large enough to take the blocked paths. */
static const char *const warm_up_problems[] = {"gallery:poisson3d:18", "gallery:helmholtz3d:18",
                                               "gallery:convection3d:18", NULL};

typedef struct {
  const direct_problem *problem;
  spargel_factor_options options;
  spargel_factor *factor;
  spargel_factor_result result;
} solver;

static void refactorize(void *data) {
  const solver *s = data;
  MUST(spargel_factor_refactorize(s->factor));
}

static void substitute(void *data) {
  const solver *s = data;
  MUST(spargel_factor_substitute(s->factor, SPARGEL_OP_NONE, s->problem->b, s->problem->x));
}

static spargel_status try_to_solve(solver *s) {
  s->result.size = sizeof s->result;
  return spargel_factor_solve(s->factor, SPARGEL_OP_NONE, s->problem->b, s->problem->x, &s->result);
}

static void solve(void *data) {
  MUST(try_to_solve(data));
}

/* A failure, such as factors that do not fit, is reported as a fault, so that the other problems
 * still run. A singular matrix is only skipped. */
static bool run_trial(void *data, direct_seconds *seconds) {
  solver *s = data;
  const direct_problem *p = s->problem;
  struct timespec since = {0};
  spargel_factor_destroy(s->factor);
  s->factor = NULL;
  release_device(p->run);
  lap(p->run, &since);
  spargel_status status = spargel_factor_analyze(p->run->context, p->A, &s->options, &s->factor);
  seconds->analysis = lap(p->run, &since);
  claim_device(p->run);
  lap(p->run, &since);
  if (status == SPARGEL_OK)
    status = spargel_factor_factorize(s->factor);
  seconds->first = lap(p->run, &since);
  if (status == SPARGEL_OK)
    status = try_to_solve(s);
  seconds->whole = seconds->analysis + seconds->first + lap(p->run, &since);
  if (status == SPARGEL_SINGULAR)
    fprintf(stderr, "  skipped: %s\n", spargel_last_error());
  else if (status != SPARGEL_OK)
    report_fault("%s: %s", p->name, spargel_last_error());
  return status == SPARGEL_OK;
}

static solver solver_for(const direct_problem *p, int ordering) {
  uint64_t flags = p->run->mixed_precision ? SPARGEL_MIXED_PRECISION : 0;
  return (solver){p,
                  {sizeof(spargel_factor_options), p->type, .ordering = ordering, .flags = flags}};
}

static spargel_factor_info describe_factor(const spargel_factor *factor) {
  spargel_factor_info info = {.size = sizeof info};
  MUST(spargel_factor_describe(factor, 0, &info));
  return info;
}

static void run_untimed(const direct_problem *p, int ordering) {
  solver s = solver_for(p, ordering);
  direct_seconds ignored;
  if (run_trial(&s, &ignored))
    warm_up_cudss(p, describe_factor(s.factor).kind);
  spargel_factor_destroy(s.factor);
}

/* Keeps one-time costs, such as loading kernels, out of the timings. */
static void warm_up_for(const direct_problem *p, int ordering) {
  static uint64_t warm_types;
  if (p->size <= QUICK_QR_COLUMNS) {
    run_untimed(p, ordering);
    return;
  }
  for (int i = 0; warm_up_problems[i] && !(warm_types >> p->type & 1); i++) {
    direct_problem small;
    load_direct_problem(p->run, warm_up_problems[i], p->type, &small);
    run_untimed(&small, ordering);
    free_direct_problem(&small);
  }
  warm_types |= UINT64_C(1) << p->type;
}

static void add_own_cells(const solver *s, const spargel_factor_info *info,
                          const direct_seconds *seconds, double residual) {
  text_cell("matrix", s->problem->name);
  text_cell("type", spargel_type_name(s->problem->type));
  text_cell("kind", spargel_factor_kind_name(info->kind));
  text_cell("pivoting", spargel_pivoting_name(info->pivoting));
  text_cell("ordering", spargel_ordering_name(info->ordering));
  text_cell("factors", spargel_type_name(info->factor_type));
  number_cell("escalations", (double)info->escalations);
  number_cell("analysis_ms", 1e3 * seconds->analysis);
  number_cell("first_ms", 1e3 * seconds->first);
  number_cell("refactor_ms", 1e3 * seconds->refactorization);
  number_cell("sweeps_ms", 1e3 * seconds->sweeps);
  number_cell("solve_ms", 1e3 * seconds->solve);
  number_cell("whole_ms", 1e3 * seconds->whole);
  number_cell("refinements", (double)s->result.refinements);
  number_cell("residual", residual);
  number_cell("entries", (double)info->entries);
  number_cell("stored_entries", (double)info->stored_entries);
  number_cell("flops", info->flops);
  number_cell("tflop_per_s", 1e-12 * info->flops / seconds->refactorization);
  number_cell("peak_bytes", (double)info->peak_bytes);
}

static void add_peer_cells(const peer_direct *peer, const direct_seconds *own) {
  number_cell("cudss_analysis_ms", 1e3 * peer->seconds.analysis);
  number_cell("cudss_refactor_ms", 1e3 * peer->seconds.refactorization);
  number_cell("cudss_sweeps_ms", 1e3 * peer->seconds.sweeps);
  number_cell("cudss_whole_ms", 1e3 * peer->seconds.whole);
  number_cell("cudss_entries", peer->entries);
  number_cell("cudss_residual", peer->residual);
  number_cell("difference", peer->difference);
  number_cell("vs_refactor", peer->seconds.refactorization / own->refactorization);
  number_cell("vs_sweeps", peer->seconds.sweeps / own->sweeps);
  number_cell("vs_whole", peer->seconds.whole / own->whole);
}

/* The factors are freed before the peer runs, so that each has the whole device. */
static void measure_factorized(solver *s, direct_seconds *seconds) {
  const direct_problem *p = s->problem;
  seconds->refactorization = median_seconds(p->run, (task){refactorize, s});
  seconds->sweeps = brief_median_seconds(p->run, (task){substitute, s});
  seconds->solve = brief_median_seconds(p->run, (task){solve, s});
  accuracy found = accuracy_of(p, p->x);
  if (!found.is_stable)
    report_fault("%s: the relative residual is %g", p->name, found.residual);
  spargel_factor_info info = describe_factor(s->factor);
  fprintf(stderr,
          "  %s, %s: %.3g s, of which analysis %.3g; refactorization %.3g ms, sweeps %.3g\n",
          spargel_factor_kind_name(info.kind), spargel_ordering_name(info.ordering), seconds->whole,
          seconds->analysis, 1e3 * seconds->refactorization, 1e3 * seconds->sweeps);
  if (p->run->ordering_folder && !s->options.permutation)
    save_ordering(p, s->factor);
  spargel_factor_destroy(s->factor);
  s->factor = NULL;
  peer_direct peer = time_cudss(p, info.kind);
  begin_row("direct");
  add_own_cells(s, &info, seconds, found.residual);
  if (has_cudss(p->run))
    add_peer_cells(&peer, seconds);
}

static void measure(const direct_problem *p, int ordering) {
  int64_t *saved = read_ordering(p);
  solver s = solver_for(p, saved ? SPARGEL_ORDERING_GIVEN : ordering);
  direct_seconds seconds;
  s.options.permutation = saved;
  warm_up_for(p, ordering);
  if (time_trials(p->run, run_trial, &s, &seconds))
    measure_factorized(&s, &seconds);
  spargel_factor_destroy(s.factor);
  free(saved);
}

void bench_direct(const bench *run, const char *name) {
  choices types = direct_types(run);
  choices orderings = given_or(run->orderings, (choices){1, {SPARGEL_ORDERING_AUTO}});
  direct_problem p;
  for (int i = 0; i < types.count && load_direct_problem(run, name, types.items[i], &p); i++) {
    for (int j = 0; j < orderings.count; j++)
      measure(&p, orderings.items[j]);
    free_direct_problem(&p);
  }
}
