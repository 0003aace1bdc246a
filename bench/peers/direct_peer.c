/* The command line and the timing of cholmod-bench, mumps-bench and umfpack-bench. */
#include "direct_peer.h"

#include <getopt.h>
#include <math.h>
#include <string.h>
#include <time.h>

static const char usage[] =
    "usage: FILE.qr... [options] >RESULTS.json\n"
    "\n"
    "  FILE.qr               from spargel-bench qr-dump\n"
    "  --keep-orderings DIR  use the orderings that spargel-bench direct saved there\n"
    "  --repeats N           take the median of this many refactorizations, 3 by default\n"
    "\n"
    "Its threads are those of BLAS: all cores, unless OPENBLAS_NUM_THREADS says otherwise.";

/* Returns the seconds since the last call. */
static double split_time(void) {
  static struct timespec last;
  struct timespec before = last;
  clock_gettime(CLOCK_MONOTONIC, &last);
  return (double)(last.tv_sec - before.tv_sec) + 1e-9 * (double)(last.tv_nsec - before.tv_nsec);
}

static int32_t *read_saved_ordering(const char *folder, const char *name, int64_t size) {
  char path[2 * PATH_BYTES];
  snprintf(path, sizeof path, "%s/%s.order", folder, name);
  for (char *colon; (colon = strchr(strrchr(path, '/'), ':'));)
    *colon = '-';
  int32_t *ordering = allocate(size, sizeof *ordering);
  FILE *file = fopen(path, "rb");
  if (!file || fread(ordering, sizeof *ordering, (size_t)size + 1, file) != (size_t)size)
    die("%s is no ordering of %s", path, name);
  fclose(file);
  return ordering;
}

/* The rows are sorted, so each row's entries are met in order as the mirrors of others. */
static bool is_symmetric(const host_matrix *A) {
  int32_t *next = allocate(A->rows, sizeof *next);
  memcpy(next, A->offsets, (size_t)A->rows * sizeof *next);
  bool symmetric = true;
  for (int32_t row = 0; row < A->rows; row++)
    for (int32_t k = A->offsets[row]; k < A->offsets[row + 1] && symmetric; k++) {
      int32_t column = A->columns[k], mirror = next[column]++;
      symmetric = mirror < A->offsets[column + 1] && A->columns[mirror] == row &&
                  fabs(A->values[mirror] - A->values[k]) <= 1e-13 * (1 + fabs(A->values[k]));
    }
  free(next);
  return symmetric;
}

static void time_factors(const qr_system *s, const char *name, peer_factors *f, int repeats) {
  double factorizations[MOST_QR_REPEATS], sweeps[MOST_QR_REPEATS];
  double *x = allocate(s->A.rows, sizeof *x);
  for (int i = 0; i < repeats; i++) {
    split_time();
    if (the_peer.factorize(f))
      die("%s: a refactorization failed", name);
    factorizations[i] = split_time();
    the_peer.substitute(f, s->b, x);
    sweeps[i] = split_time();
  }
  double refactor_ms = 1e3 * median_of(factorizations, repeats);
  double sweeps_ms = 1e3 * median_of(sweeps, repeats), error = qr_error(s, x, s->A.rows);
  fprintf(stderr, "%s: refactorization %.4g ms, sweeps %.3g; %.0f entries, error %.2g\n", name,
          refactor_ms, sweeps_ms, the_peer.count_entries(f), error);
  printf(", \"repeats\": %d, \"refactor_ms\": %.5g, \"sweeps_ms\": %.5g, \"entries\": %.0f",
         repeats, refactor_ms, sweeps_ms, the_peer.count_entries(f));
  end_result(error);
  free(x);
}

/* Returns why the system was skipped, or NULL. */
static const char *measure(const qr_system *s, const char *folder, int repeats) {
  if (s->A.rows != s->A.cols)
    return "it is not square";
  if (the_peer.needs_symmetry && !is_symmetric(&s->A))
    return "it is not symmetric";
  const char *name = s->A.name + (strncmp(s->A.name, "gallery:", 8) == 0 ? 8 : 0);
  int32_t *ordering = folder ? read_saved_ordering(folder, name, s->A.rows) : NULL;
  split_time();
  peer_factors *f = the_peer.analyze(&s->A, ordering);
  double analysis = split_time();
  const char *refusal = the_peer.factorize(f);
  double first = split_time();
  if (!refusal) {
    begin_result(the_peer.benchmark, name);
    printf(", \"ordering\": \"%s\", \"analysis_ms\": %.5g, \"first_ms\": %.5g",
           ordering ? "given" : "auto", 1e3 * analysis, 1e3 * first);
    time_factors(s, name, f, repeats);
  }
  the_peer.destroy(f);
  free(ordering);
  return refusal;
}

int main(int count, char **words) {
  static const struct option options[] = {{"keep-orderings", required_argument, NULL, 'k'},
                                          {"repeats", required_argument, NULL, 'r'},
                                          {0}};
  const char *folder = NULL;
  int repeats = USUAL_QR_REPEATS, letter;
  while ((letter = getopt_long(count, words, "", options, NULL)) == 'k' || letter == 'r')
    if (letter == 'k')
      folder = optarg;
    else
      repeats = parse_qr_repeats(optarg);
  if (letter != -1 || optind == count)
    die("%s", usage);
  begin_results(the_peer.library, the_peer.version);
  for (int i = optind; i < count; i++) {
    qr_system s = read_qr_system(words[i]);
    const char *refusal = measure(&s, folder, repeats);
    if (refusal)
      fprintf(stderr, "%s is skipped: %s\n", words[i], refusal);
    free_qr_system(&s);
  }
  return end_results();
}
