/* Whole solves by QR in double precision, stage by stage. The host's clock times them on every
 * device, since the analysis runs there. */
#include "qr_problems.h"

enum { ANALYSIS, NUMERIC, SOLVE, WHOLE, REFACTORIZE, STAGES };

typedef struct {
  double seconds[STAGES];
  spargel_qr_info info;
  spargel_qr_result result;
} trial;

/* A solve that stagnates still gives an x, which its error will judge. */
static bool solve(spargel_qr *qr, const qr_problem *p, spargel_qr_result *result) {
  spargel_status status = spargel_qr_solve(qr, SPARGEL_OP_NONE, p->b, p->x, result);
  return status == SPARGEL_OK || status == SPARGEL_STAGNATION;
}

static bool run_stages(const qr_problem *p, int ordering, spargel_qr **qr, trial *t) {
  spargel_qr_options options = {.size = sizeof options, .type = SPARGEL_F64, .ordering = ordering};
  struct timespec since = {0};
  lap(p->run, &since);
  if (spargel_qr_analyze(p->run->context, p->A, &options, qr) != SPARGEL_OK)
    return false;
  t->seconds[ANALYSIS] = lap(p->run, &since);
  if (spargel_qr_factorize(*qr) != SPARGEL_OK)
    return false;
  t->seconds[NUMERIC] = lap(p->run, &since);
  if (!solve(*qr, p, &t->result))
    return false;
  t->seconds[SOLVE] = lap(p->run, &since);
  if (spargel_qr_factorize(*qr) != SPARGEL_OK)
    return false;
  t->seconds[REFACTORIZE] = lap(p->run, &since);
  t->seconds[WHOLE] = t->seconds[ANALYSIS] + t->seconds[NUMERIC] + t->seconds[SOLVE];
  MUST(spargel_qr_describe(*qr, &t->info));
  return true;
}

/* A failure, such as factors that do not fit, is reported as a fault, so that the other problems
 * still run. */
static bool run_trial(const qr_problem *p, int ordering, trial *t) {
  spargel_qr *qr = NULL;
  *t = (trial){.info.size = sizeof t->info, .result.size = sizeof t->result};
  bool done = run_stages(p, ordering, &qr, t);
  if (!done)
    report_fault("%s, %s: %s", p->host.A.name, ordering_name(ordering), spargel_last_error());
  spargel_qr_destroy(qr);
  return done;
}

static void run_untimed(const qr_problem *p, int ordering) {
  trial ignored;
  run_trial(p, ordering, &ignored);
}

static void add_row(const qr_problem *p, int ordering, const trial *t) {
  static const char *const columns[STAGES] = {"analysis_ms", "numeric_ms", "solve_ms", "whole_ms",
                                              "refactor_ms"};
  begin_row("qr");
  text_cell("matrix", p->host.A.name);
  text_cell("asked", ordering_name(ordering));
  text_cell("ordering", ordering_name(t->info.ordering));
  text_cell("factors", spargel_type_name(t->info.factor_type));
  number_cell("repeats", p->run->repeats);
  for (int stage = 0; stage < STAGES; stage++)
    number_cell(columns[stage], 1e3 * t->seconds[stage]);
  number_cell("r_entries", (double)t->info.r_entries);
  number_cell("flops", t->info.flops);
  number_cell("gflop_per_s", 1e-9 * t->info.flops / t->seconds[NUMERIC]);
  number_cell("peak_bytes", (double)t->info.peak_bytes);
  number_cell("rank", (double)t->info.rank);
  number_cell("refinements", (double)t->result.refinements);
  number_cell("error", checked_qr_error(p, t->info.rank));
}

static void measure(const qr_problem *p, int ordering) {
  double samples[STAGES][MOST_QR_REPEATS];
  trial t = {0};
  warm_up(p, run_untimed, ordering);
  for (int i = 0; i < p->run->repeats; i++) {
    if (!run_trial(p, ordering, &t))
      return;
    for (int stage = 0; stage < STAGES; stage++)
      samples[stage][i] = t.seconds[stage];
  }
  for (int stage = 0; stage < STAGES; stage++)
    t.seconds[stage] = median_of(samples[stage], p->run->repeats);
  fprintf(stderr, "  %s: %.3g s, of which numeric %.3g\n", ordering_name(t.info.ordering),
          t.seconds[WHOLE], t.seconds[NUMERIC]);
  add_row(p, ordering, &t);
}

void bench_qr(const bench *run, const char *name) {
  qr_problem p = load_qr_problem(run, name);
  choices orderings = given_or(run->orderings, (choices){1, {SPARGEL_ORDERING_AUTO}});
  for (int i = 0; i < orderings.count; i++)
    measure(&p, orderings.items[i]);
  free_qr_problem(&p);
}
