/* spargel solve: the system, and the choice between iterating and factorizing. */
#include "solve.h"

#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "history.h"
#include "output.h"
#include "report.h"

enum { LONGEST_HISTORY = 10000000 }; /* untouched pages take no memory */

typedef struct {
  bool on_terminal, shown;
  double next_time;
} progress_line;

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number) {
  interrupted = 1;
}

static int show_progress(void *data, const spargel_solve_result *so_far) {
  progress_line *line = data;
  if (line->on_terminal && seconds_now() >= line->next_time) {
    fprintf(stderr, "\r%s: iteration %" PRId64 ", relative residual %.2e\033[K",
            method_name(so_far->method), so_far->iterations, so_far->relative_residual);
    line->shown = true;
    line->next_time = seconds_now() + 0.1;
  }
  return interrupted;
}

/* b = A * 1, for a device that cannot multiply in A's precision. A is CSR, as it was read. */
static int sum_rows_on_host(const arguments *given, job *work) {
  const spargel_matrix_desc *A = &work->shape;
  size_t size = spargel_type_size(A->value_type), parts = size / sizeof(double);
  int32_t *offsets;
  double *values, *sums;
  STEP(host_array(given, work, A->rows + 1, sizeof *offsets, (void **)&offsets));
  STEP(host_array(given, work, A->entries, size, (void **)&values));
  STEP(host_array(given, work, A->rows, size, (void **)&sums));
  CHECK(given, spargel_matrix_download(work->context, work->A, offsets, NULL, NULL, values));
  for (int64_t row = 0; row < A->rows; row++)
    for (size_t k = offsets[row] * parts; k < offsets[row + 1] * parts; k++)
      sums[row * parts + k % parts] += values[k];
  CHECK(given, spargel_vector_create(work->context, A->value_type, A->rows, sums, &work->b));
  return 0;
}

/* b = A * 1 */
static int make_right_hand_side(const arguments *given, job *work) {
  spargel_type type = vector_type(work);
  int64_t n = work->shape.cols, parts = is_complex(type) ? 2 : 1;
  void *ones;
  if (is_double(type) && !(work->device.features & SPARGEL_FEATURE_DOUBLE))
    return sum_rows_on_host(given, work);
  STEP(host_array(given, work, n, spargel_type_size(type), &ones));
  for (int64_t i = 0; i < n; i++)
    if (type == SPARGEL_F32 || type == SPARGEL_CF32)
      ((float *)ones)[i * parts] = 1;
    else
      ((double *)ones)[i * parts] = 1;
  CHECK(given, spargel_vector_create(work->context, type, n, ones, &work->x));
  CHECK(given, spargel_vector_create(work->context, type, work->shape.rows, NULL, &work->b));
  CHECK(given, spargel_spmv(work->context, SPARGEL_OP_NONE, spargel_real(1), work->A, work->x,
                            spargel_real(0), work->b));
  spargel_dense_destroy(work->x);
  work->x = NULL;
  return 0;
}

static int check_length(const arguments *given, const char *path, const spargel_dense *vector,
                        int64_t length, const char *lines) {
  spargel_dense_desc desc = {.size = sizeof desc};
  CHECK(given, spargel_dense_describe(vector, &desc));
  if ((desc.rows == 1 || desc.cols == 1) && desc.rows * desc.cols == length)
    return 0;
  return fail(given, SPARGEL_INVALID_ARGUMENT,
              "%s is %" PRId64 " x %" PRId64 ", but must be a vector with a value for each of the "
              "%" PRId64 " %s of %s",
              path, desc.rows, desc.cols, length, lines, given->inputs[0]);
}

static int load_system(const arguments *given, job *work) {
  STEP(load_matrix(given, work));
  if (vector_type(work) == SPARGEL_I32)
    return fail(given, SPARGEL_TYPE_MISMATCH, "solve needs a floating --dtype");
  if (given->inputs[1]) {
    STEP(load_operand(given, given->inputs[1], false, work));
    STEP(check_length(given, given->inputs[1], work->b, work->shape.rows, "rows"));
  } else {
    STEP(make_right_hand_side(given, work));
  }
  if (given->format.format)
    STEP(convert_matrix(given, work, given->format));
  spargel_read_options options = {.size = sizeof options, .value_type = vector_type(work)};
  if (!given->guess) {
    CHECK(given, spargel_vector_create(work->context, options.value_type, work->shape.cols, NULL,
                                       &work->x));
    return 0;
  }
  CHECK(given, spargel_dense_read(work->context, input_path(given->guess), &options, &work->x));
  return check_length(given, given->guess, work->x, work->shape.cols, "columns");
}

/* The first Ctrl-C ends the solve with a report; a second one ends the program. */
static void iterate(const arguments *given, job *work, outcome *done) {
  attempt *tried = &done->kept;
  progress_line line = {.on_terminal = isatty(STDERR_FILENO)};
  spargel_solve_options options = given->solve;
  options.flags |= given->guess ? SPARGEL_INITIAL_GUESS : 0;
  options.history = done->history;
  options.history_capacity = done->history ? LONGEST_HISTORY + 1 : 0;
  options.progress = show_progress;
  options.progress_data = &line;
  *tried = (attempt){.result.size = sizeof tried->result};
  struct sigaction cancel = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND}, before;
  sigaction(SIGINT, &cancel, &before);
  tried->status = spargel_solve(work->context, work->A, work->b, work->x, &options, &tried->result);
  sigaction(SIGINT, &before, NULL);
  done->iterated = tried->result;
  if (tried->status != SPARGEL_OK)
    snprintf(tried->message, sizeof tried->message, "%s", spargel_last_error());
  if (line.shown)
    fputs("\r\033[K", stderr);
}

static void keep_qr(job *work, const attempt *by_qr, outcome *done) {
  spargel_dense *old = work->x;
  work->x = work->other_x;
  work->other_x = old;
  done->kept = *by_qr;
}

/* Unless QR was asked for by name, LSMR takes over if there can be no factors. */
static int factorize_first(const arguments *given, job *work, outcome *done) {
  attempt by_qr;
  STEP(solve_by_qr(given, work, &by_qr));
  if (given->by_qr ||
      (by_qr.status != SPARGEL_OUT_OF_MEMORY && by_qr.status != SPARGEL_UNSUPPORTED)) {
    keep_qr(work, &by_qr, done);
    return 0;
  }
  snprintf(done->note, sizeof done->note, "lsmr in place of qr: %s", by_qr.message);
  iterate(given, work, done);
  return 0;
}

/* After the iterations have failed. The x with the smaller residual is kept. */
static int factorize_next(const arguments *given, job *work, outcome *done) {
  const spargel_solve_result *first = &done->iterated;
  attempt by_qr;
  if (isatty(STDERR_FILENO))
    fprintf(stderr, "%s did not converge; factorizing\n", method_name(first->method));
  STEP(solve_by_qr(given, work, &by_qr));
  if (!has_x(&by_qr) || by_qr.result.residual > first->residual) {
    snprintf(done->note, sizeof done->note, "qr did not help: %s", by_qr.message);
    return 0;
  }
  snprintf(done->note, sizeof done->note, "qr after %s failed: %s", method_name(first->method),
           done->kept.message);
  keep_qr(work, &by_qr, done);
  return 0;
}

static int solve(const arguments *given, job *work, outcome *done) {
  bool automatic = given->solve.method == SPARGEL_METHOD_AUTO;
  bool square = work->shape.rows == work->shape.cols;
  if (given->by_qr || (automatic && !square && !given->krylov_option))
    return factorize_first(given, work, done);
  if (automatic && !square)
    snprintf(done->note, sizeof done->note, "lsmr in place of qr, which has no --%s",
             given->krylov_option);
  iterate(given, work, done);
  spargel_status status = done->kept.status;
  bool failed = has_x(&done->kept) && status != SPARGEL_OK && status != SPARGEL_CANCELLED;
  return failed && square && may_factorize(given) ? factorize_next(given, work, done) : 0;
}

static int write_history(const arguments *given, const outcome *done) {
  const spargel_solve_result *result = &done->iterated;
  const char *extension = strrchr(given->history, '.');
  history run = {done->history,
                 (result->iterations < LONGEST_HISTORY ? result->iterations : LONGEST_HISTORY) + 1,
                 result->b_norm, result->tolerance, given->inputs[0]};
  bool plot = extension && strcasecmp(extension, ".svg") == 0;
  return write_text(given, given->history, plot ? print_history_svg : print_history_csv, &run);
}

int run_solve(const arguments *given, job *work) {
  outcome done = {0};
  double start = seconds_now();
  STEP(load_system(given, work));
  if (given->history)
    STEP(
        host_array(given, work, LONGEST_HISTORY + 1, sizeof *done.history, (void **)&done.history));
  done.read_seconds = seconds_now() - start;

  STEP(solve(given, work, &done));
  done.solve_seconds = seconds_now() - start - done.read_seconds;
  spargel_status status = done.kept.status;
  if (!has_x(&done.kept))
    return fail(given, status, "%s%s", done.kept.message,
                status == SPARGEL_ZERO_PIVOT ? "; try another --precond" : "");

  /* Whoever interrupts a run does not expect it to replace a file. */
  done.written = given->output && status != SPARGEL_CANCELLED;
  if (done.written) {
    start = seconds_now();
    CHECK(given, spargel_dense_write(work->context, work->x, output_path(given)));
    done.write_seconds = seconds_now() - start;
  }
  if (given->history && status != SPARGEL_CANCELLED)
    STEP(write_history(given, &done));
  print_outcome(given, work, &done);
  return status == SPARGEL_OK ? 0 : EXIT_NOT_CONVERGED;
}
