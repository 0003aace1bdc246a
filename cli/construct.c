/* spargel kron, kronsum, reshape, resize and random */
#include <math.h>
#include <stdlib.h>

#include "command.h"

static int load_both(const arguments *given, job *work) {
  spargel_read_options options = {.size = sizeof options, .value_type = given->type};
  STEP(load_matrix(given, work));
  CHECK(given,
        spargel_matrix_read(work->context, input_path(given->inputs[1]), &options, &work->B));
  return 0;
}

/* A file lists entries, so a result needs no offsets, however many rows it has. */
static const spargel_convert_options as_coo = {.size = sizeof as_coo, .format = SPARGEL_COO};

int run_kron(const arguments *given, job *work) {
  STEP(load_both(given, work));
  CHECK(given, spargel_kron(work->context, work->A, work->B, &as_coo, &work->result));
  return write_result(given, work);
}

int run_kronsum(const arguments *given, job *work) {
  STEP(load_both(given, work));
  CHECK(given, spargel_kron_sum(work->context, work->A, work->B, &as_coo, &work->result));
  return write_result(given, work);
}

/* Reads the word at this place after the subcommand, which its usage calls `name`. */
static int read_size(const arguments *given, int place, const char *name, int64_t *size) {
  const char *word = given->inputs[place];
  if (!word)
    return fail(given, SPARGEL_INVALID_ARGUMENT, "%s needs %s", given->command, name);
  char *end;
  double number = strtod(word, &end);
  if (end == word || *end || number != floor(number) || number < 0 || number > 1e15)
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "%s is '%s', but must be a whole number from 0 to 1e15", name, word);
  *size = (int64_t)number;
  return 0;
}

static int read_shape(const arguments *given, int place, int64_t *rows, int64_t *cols) {
  STEP(read_size(given, place, "ROWS", rows));
  return read_size(given, place + 1, "COLS", cols);
}

int run_reshape(const arguments *given, job *work) {
  spargel_order order = given->by_columns ? SPARGEL_COLUMN_MAJOR : SPARGEL_ROW_MAJOR;
  int64_t rows = 0, cols = 0;
  STEP(read_shape(given, 1, &rows, &cols));
  STEP(load_matrix(given, work));
  CHECK(given, spargel_reshape(work->context, work->A, rows, cols, order, &as_coo, &work->result));
  return write_result(given, work);
}

int run_resize(const arguments *given, job *work) {
  int64_t rows = 0, cols = 0;
  STEP(read_shape(given, 1, &rows, &cols));
  STEP(load_matrix(given, work));
  CHECK(given, spargel_resize(work->context, work->A, rows, cols, &as_coo, &work->result));
  return write_result(given, work);
}

int run_random(const arguments *given, job *work) {
  spargel_convert_options options = as_coo;
  int64_t rows = 0, cols = 0, entries = 0;
  STEP(read_shape(given, 0, &rows, &cols));
  STEP(read_size(given, 2, "ENTRIES", &entries));
  arguments named = *given; /* the report names the matrix by its first input */
  named.inputs[0] = given->command;
  STEP(check_paths(given));
  STEP(open_device(given, work));
  options.value_type = given->type;
  CHECK(given, spargel_random(work->context, rows, cols, entries, (uint64_t)given->seed, &options,
                              &work->result));
  work->shape.size = sizeof work->shape;
  CHECK(given, spargel_matrix_describe(work->result, &work->shape));
  return write_result(&named, work);
}
