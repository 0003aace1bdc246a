/* spqr-bench: SuiteSparseQR on the systems that `spargel-bench qr-dump` writes. That library is
 * under the GPL, so this is a program of its own, which does not link Spargel. */
#include <getopt.h>
#include <string.h>

#include <SuiteSparseQR_C.h>

#include "peer_program.h"

const char program_name[] = "spqr-bench";

static const char usage[] =
    "usage: spqr-bench FILE.qr... [options] >RESULTS.json\n"
    "\n"
    "  FILE.qr           from spargel-bench qr-dump\n"
    "  --orderings LIST  auto (its default), colamd, metis, amd, best\n"
    "  --repeats N       take the median of this many solves, 3 by default\n"
    "\n"
    "Its threads are those of BLAS: all cores, unless OPENBLAS_NUM_THREADS says otherwise.";

enum { ANALYSIS, NUMERIC, SOLVE, WHOLE, STAGES };
enum { R_ENTRIES = 0, RANK = 4, ORDERING_USED = 7 }; /* places in SPQR_istat */

static const char *const ordering_names[] = {
    [SPQR_ORDERING_FIXED] = "fixed",     [SPQR_ORDERING_NATURAL] = "natural",
    [SPQR_ORDERING_COLAMD] = "colamd",   [SPQR_ORDERING_GIVEN] = "given",
    [SPQR_ORDERING_CHOLMOD] = "cholmod", [SPQR_ORDERING_AMD] = "amd",
    [SPQR_ORDERING_METIS] = "metis",     [SPQR_ORDERING_DEFAULT] = "auto",
    [SPQR_ORDERING_BEST] = "best",       [SPQR_ORDERING_BESTAMD] = "best-amd"};

typedef struct {
  double seconds[STAGES], flops, error;
  int64_t r_entries, peak_bytes, rank;
  int ordering;
} trial;

/* A's rows are the columns of its transpose. */
static cholmod_sparse *by_columns(const host_matrix *A, cholmod_common *common) {
  cholmod_sparse *T =
      cholmod_l_allocate_sparse(A->cols, A->rows, A->entries, true, true, 0, CHOLMOD_REAL, common);
  if (!T)
    die("out of memory");
  for (int64_t row = 0; row <= A->rows; row++)
    ((SuiteSparse_long *)T->p)[row] = A->offsets[row];
  for (int64_t k = 0; k < A->entries; k++)
    ((SuiteSparse_long *)T->i)[k] = A->columns[k];
  memcpy(T->x, A->values, (size_t)A->entries * sizeof *A->values);
  cholmod_sparse *result = cholmod_l_transpose(T, 1, common);
  cholmod_l_free_sparse(&T, common);
  return result;
}

/* SuiteSparseQR counts the entries in the R of [A b]. This leaves out b's column, which would
 * flatter Spargel. */
static int64_t entries_in_r(const qr_system *s, const cholmod_common *common) {
  int64_t rank = common->SPQR_istat[RANK];
  return common->SPQR_istat[R_ENTRIES] - rank - (rank < s->A.rows);
}

/* Backslash is its fastest way to x: it applies Q to b as it goes, and never stores Q. */
static trial run_trial(const qr_system *s, int ordering) {
  cholmod_common common;
  cholmod_l_start(&common);
  common.print = 0; /* its messages would land in the JSON */
  cholmod_sparse *A = by_columns(&s->A, &common);
  size_t rows = (size_t)s->A.rows, given_bytes = common.memory_inuse;
  cholmod_dense b = {.nrow = rows,
                     .ncol = 1,
                     .nzmax = rows,
                     .d = rows,
                     .x = s->b,
                     .xtype = CHOLMOD_REAL,
                     .dtype = CHOLMOD_DOUBLE};
  double start = SuiteSparse_time();
  cholmod_dense *x = SuiteSparseQR_C_backslash(ordering, SPQR_DEFAULT_TOL, A, &b, &common);
  double whole = SuiteSparse_time() - start;
  if (!x)
    die("%s: SuiteSparseQR failed with status %d", s->A.name, common.status);
  trial t = {.seconds = {common.SPQR_analyze_time, common.SPQR_factorize_time,
                         common.SPQR_solve_time, whole},
             .flops = common.SPQR_flopcount,
             .error = qr_error(s, x->x, common.SPQR_istat[RANK]),
             .r_entries = entries_in_r(s, &common),
             .peak_bytes = (int64_t)(common.memory_usage - given_bytes),
             .rank = common.SPQR_istat[RANK],
             .ordering = (int)common.SPQR_istat[ORDERING_USED]};
  cholmod_l_free_dense(&x, &common);
  cholmod_l_free_sparse(&A, &common);
  cholmod_l_finish(&common);
  return t;
}

static trial median_trial(const qr_system *s, int ordering, int repeats) {
  double samples[STAGES][MOST_QR_REPEATS];
  trial t = s->A.cols <= QUICK_QR_COLUMNS ? run_trial(s, ordering) : (trial){0};
  for (int i = 0; i < repeats; i++) {
    t = run_trial(s, ordering);
    for (int stage = 0; stage < STAGES; stage++)
      samples[stage][i] = t.seconds[stage];
  }
  for (int stage = 0; stage < STAGES; stage++)
    t.seconds[stage] = median_of(samples[stage], repeats);
  return t;
}

static void print_row(const char *name, int ordering, int repeats, const trial *t) {
  fprintf(stderr, "%s, %s (%s): %.3g s, of which numeric %.3g; %" PRId64 " in R, error %.2g\n",
          name, ordering_names[ordering], ordering_names[t->ordering], t->seconds[WHOLE],
          t->seconds[NUMERIC], t->r_entries, t->error);
  begin_result("qr-spqr", name);
  printf(", \"asked\": \"%s\", \"ordering\": \"%s\", \"repeats\": %d, \"analysis_ms\": %.5g, "
         "\"numeric_ms\": %.5g, \"solve_ms\": %.5g, \"whole_ms\": %.5g, \"r_entries\": %" PRId64
         ", \"flops\": %.0f, \"peak_bytes\": %" PRId64 ", \"rank\": %" PRId64,
         ordering_names[ordering], ordering_names[t->ordering], repeats, 1e3 * t->seconds[ANALYSIS],
         1e3 * t->seconds[NUMERIC], 1e3 * t->seconds[SOLVE], 1e3 * t->seconds[WHOLE], t->r_entries,
         t->flops, t->peak_bytes, t->rank);
  end_result(t->error);
}

static int find_ordering(const char *word) {
  for (int i = 0; i < (int)(sizeof ordering_names / sizeof *ordering_names); i++)
    if (strcmp(word, ordering_names[i]) == 0)
      return i;
  die("'%s' is not an ordering\n%s", word, usage);
}

static choices parse_orderings(char *list) {
  choices parsed = {0};
  for (char *word; (word = strsep(&list, ","));) {
    if (parsed.count == MOST_CHOICES)
      die("a list may have %d items at most", MOST_CHOICES);
    parsed.items[parsed.count++] = find_ordering(word);
  }
  return parsed;
}

static void run_on(const char *path, choices orderings, int repeats) {
  qr_system s = read_qr_system(path);
  if (s.A.rows < s.A.cols)
    fprintf(stderr, "%s is skipped: backslash would not find the solution of least norm\n", path);
  else
    for (int i = 0; i < orderings.count; i++) {
      trial t = median_trial(&s, orderings.items[i], repeats);
      print_row(s.A.name, orderings.items[i], repeats, &t);
    }
  free_qr_system(&s);
}

int main(int count, char **words) {
  static const struct option options[] = {{"orderings", required_argument, NULL, 'o'},
                                          {"repeats", required_argument, NULL, 'r'},
                                          {NULL, 0, NULL, 0}};
  choices orderings = {1, {SPQR_ORDERING_DEFAULT}};
  int repeats = USUAL_QR_REPEATS;
  for (int letter; (letter = getopt_long(count, words, "", options, NULL)) != -1;) {
    if (letter == 'o')
      orderings = parse_orderings(optarg);
    else if (letter == 'r')
      repeats = parse_qr_repeats(optarg);
    else
      die("\n%s", usage);
  }
  if (optind == count)
    die("name a file\n%s", usage);
  begin_results("suitesparse", VERSION_OF(SUITESPARSE_MAIN_VERSION, SUITESPARSE_SUB_VERSION,
                                          SUITESPARSE_SUBSUB_VERSION));
  for (int i = optind; i < count; i++)
    run_on(words[i], orderings, repeats);
  return end_results();
}
