/* spargel solve */
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "history.h"
#include "output.h"
#include "report.h"

enum { LONGEST_HISTORY = 10000000 }; /* untouched pages take no memory */

typedef struct {
  spargel_status status;
  char message[1024];
  spargel_solve_result result;
  double read_seconds, solve_seconds, write_seconds;
  bool written;
  double *history;
} outcome;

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
static void solve_with_progress(const arguments *given, job *work, outcome *done) {
  progress_line line = {.on_terminal = isatty(STDERR_FILENO)};
  spargel_solve_options options = given->solve;
  options.flags |= given->guess ? SPARGEL_INITIAL_GUESS : 0;
  options.history = done->history;
  options.history_capacity = done->history ? LONGEST_HISTORY + 1 : 0;
  options.progress = show_progress;
  options.progress_data = &line;
  struct sigaction cancel = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND}, before;
  sigaction(SIGINT, &cancel, &before);
  done->status = spargel_solve(work->context, work->A, work->b, work->x, &options, &done->result);
  sigaction(SIGINT, &before, NULL);
  if (done->status != SPARGEL_OK)
    snprintf(done->message, sizeof done->message, "%s", spargel_last_error());
  if (line.shown)
    fputs("\r\033[K", stderr);
}

static void print_text(const arguments *given, const job *work, const outcome *done) {
  FILE *stream = report_stream(given);
  const spargel_solve_result *result = &done->result;
  print_matrix_line(stream, given, work);
  fputs("b           ", stream);
  print_escaped(stream, FOR_TERMINAL,
                given->inputs[1] ? given->inputs[1]
                : result->method == SPARGEL_METHOD_LSMR
                    ? "none given, so b = A*1"
                    : "none given, so b = A*1 and x should be all ones");
  fputc('\n', stream);
  print_device_line(stream, work);
  fprintf(stream, "method      %s, preconditioner %s%s", method_name(result->method),
          precond_name(result->precond),
          given->solve.flags & SPARGEL_MULTICOLOR ? " in multicolour order" : "");
  if (result->shift > 0)
    fprintf(stream, " of A + %g diag(A)", result->shift);
  fputc('\n', stream);
  if (result->iteration_type != vector_type(work))
    fprintf(stream, "precision   %s iterations on the device, refined in %s%s\n",
            spargel_type_name(result->iteration_type), spargel_type_name(vector_type(work)),
            work->device.features & SPARGEL_FEATURE_DOUBLE ? "" : " on the host");
  fprintf(stream, "iterations  %" PRId64, result->iterations);
  if (result->restarts)
    fprintf(stream, " (%" PRId64 " restart%s)", result->restarts, result->restarts > 1 ? "s" : "");
  fprintf(stream, "\nresidual    %.2e relative, %.2e absolute (true, recomputed%s)\n",
          result->relative_residual, result->residual,
          given->solve.damping > 0 ? ", damping included" : "");
  if (result->method == SPARGEL_METHOD_LSMR)
    fprintf(stream, "            %.2e in the normal equations; |A| >= %.2e, condition >= %.2e\n",
            result->normal_residual, result->a_norm, result->condition);
  fprintf(stream, "time        %.3f s to read, %.3f s to solve", done->read_seconds,
          done->solve_seconds);
  if (done->written) {
    fprintf(stream, ", %.3f s to write\noutput      ", done->write_seconds);
    print_escaped(stream, FOR_TERMINAL, given->output);
    fputs(done->status == SPARGEL_OK ? "" : " (an iterate, not a solution)", stream);
  }
  fprintf(stream, "\nresult      %s%s\n",
          done->status == SPARGEL_OK ? "solved" : "not converged: ", done->message);
}

static void print_json(const arguments *given, const job *work, const outcome *done) {
  json_object object = json_open(report_stream(given));
  const spargel_solve_result *result = &done->result;
  json_text(&object, "status", spargel_status_name(done->status));
  json_flag(&object, "converged", done->status == SPARGEL_OK);
  json_text(&object, "message", done->status == SPARGEL_OK ? NULL : done->message);
  json_matrix_and_device(&object, given, work);
  json_text(&object, "b", given->inputs[1] ? given->inputs[1] : "A*1");
  json_text(&object, "method", method_name(result->method));
  json_text(&object, "precond", precond_name(result->precond));
  json_text(&object, "iteration_dtype", spargel_type_name(result->iteration_type));
  json_flag(&object, "refined", result->iteration_type != vector_type(work));
  json_count(&object, "iterations", result->iterations);
  json_count(&object, "restarts", result->restarts);
  json_real(&object, "residual", result->residual);
  json_real(&object, "relative_residual", result->relative_residual);
  json_real(&object, "tolerance", result->tolerance);
  json_real(&object, "shift", result->shift);
  if (result->method == SPARGEL_METHOD_LSMR) {
    json_real(&object, "normal_residual", result->normal_residual);
    json_real(&object, "a_norm", result->a_norm);
    json_real(&object, "condition", result->condition);
  }
  json_real(&object, "read_seconds", done->read_seconds);
  json_real(&object, "solve_seconds", done->solve_seconds);
  json_real(&object, "write_seconds", done->write_seconds);
  json_text(&object, "output", done->written ? given->output : NULL);
  json_close(&object);
}

static int write_history(const arguments *given, const outcome *done) {
  const spargel_solve_result *result = &done->result;
  const char *extension = strrchr(given->history, '.');
  history run = {done->history,
                 (result->iterations < LONGEST_HISTORY ? result->iterations : LONGEST_HISTORY) + 1,
                 result->b_norm, result->tolerance, given->inputs[0]};
  bool plot = extension && strcasecmp(extension, ".svg") == 0;
  return write_text(given, given->history, plot ? print_history_svg : print_history_csv, &run);
}

int run_solve(const arguments *given, job *work) {
  outcome done = {.result.size = sizeof done.result};
  double start = seconds_now();
  STEP(load_system(given, work));
  if (given->history)
    STEP(
        host_array(given, work, LONGEST_HISTORY + 1, sizeof *done.history, (void **)&done.history));
  done.read_seconds = seconds_now() - start;

  solve_with_progress(given, work, &done);
  done.solve_seconds = seconds_now() - start - done.read_seconds;
  bool iterated = done.status == SPARGEL_OK || done.status >= SPARGEL_ITERATION_LIMIT;
  if (!iterated || done.status == SPARGEL_NOT_FINITE)
    return fail(given, done.status, "%s%s", done.message,
                done.status == SPARGEL_ZERO_PIVOT ? "; try another --precond" : "");

  /* Whoever interrupts a run does not expect it to replace a file. */
  done.written = given->output && done.status != SPARGEL_CANCELLED;
  if (done.written) {
    start = seconds_now();
    CHECK(given, spargel_dense_write(work->context, work->x, output_path(given)));
    done.write_seconds = seconds_now() - start;
  }
  if (given->history && done.status != SPARGEL_CANCELLED)
    STEP(write_history(given, &done));
  (given->json ? print_json : print_text)(given, work, &done);
  return done.status == SPARGEL_OK ? 0 : EXIT_NOT_CONVERGED;
}
