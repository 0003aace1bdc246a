/* A subcommand's inputs and output. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"

bool is_complex(spargel_type type) {
  return type == SPARGEL_CF32 || type == SPARGEL_CF64 || type == SPARGEL_CF16 ||
         type == SPARGEL_CBF16;
}

bool is_double(spargel_type type) {
  return type == SPARGEL_F64 || type == SPARGEL_CF64;
}

spargel_type vector_type(const job *work) {
  spargel_type type = work->shape.value_type;
  if (is_double(type))
    return type;
  return type == SPARGEL_I8 || type == SPARGEL_I32 ? SPARGEL_I32
         : is_complex(type)                        ? SPARGEL_CF32
                                                   : SPARGEL_F32;
}

const char *output_path(const arguments *given) {
  return strcmp(given->output, "-") == 0 ? "/dev/stdout" : given->output;
}

bool writes_to_stdout(const arguments *given) {
  return given->output && (strcmp(output_path(given), "/dev/stdout") == 0 ||
                           strcmp(given->output, "/dev/fd/1") == 0);
}

const char *input_path(const char *word) {
  return strcmp(word, "-") == 0 ? "/dev/stdin" : word;
}

static bool is_same_file(const char *path, const struct stat *file) {
  struct stat other;
  return path && stat(path, &other) == 0 && other.st_dev == file->st_dev &&
         other.st_ino == file->st_ino;
}

/* Before the work, so that a long solve is not lost to a mistyped path. */
static int check_output(const arguments *given, const char *path) {
  char directory[PATH_MAX];
  snprintf(directory, sizeof directory, "%s", path);
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists && S_ISDIR(old.st_mode))
    errno = EISDIR;
  else if ((exists || errno == ENOENT) && access(exists ? path : dirname(directory), W_OK) == 0)
    errno = 0;
  if (errno)
    return fail(given, SPARGEL_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
  if (exists && S_ISREG(old.st_mode) &&
      (is_same_file(given->inputs[0], &old) || is_same_file(given->inputs[1], &old) ||
       (path == given->history && is_same_file(given->guess, &old))))
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "%s is an input; choose another name for the output", path);
  return 0;
}

int write_text(const arguments *given, const char *path, void (*print)(FILE *, const void *),
               const void *data) {
  FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "w");
  bool written = file != NULL;
  if (file) {
    print(file, data);
    written = !ferror(file);
    written = (file == stdout || fclose(file) == 0) && written;
  }
  return written ? 0 : fail(given, SPARGEL_IO_ERROR, "cannot write %s: %s", path, strerror(errno));
}

/* What the command will ask of the device. A solve needs no double precision there. */
static uint64_t features_needed(const arguments *given) {
  bool multiplies = given->plan || strcmp(given->command, "multiply") == 0;
  if (given->type == SPARGEL_I8 || given->type == SPARGEL_I32)
    return SPARGEL_FEATURE_INTEGER_VALUES;
  return multiplies && (!given->type || is_double(given->type)) ? SPARGEL_FEATURE_DOUBLE : 0;
}

/* The automatic choice is the CPU if the best device cannot do the job. */
static int open_device(const arguments *given, job *work) {
  spargel_context_options options = given->context;
  work->device.size = sizeof work->device;
  CHECK(given, spargel_device_describe(options.backend, options.device, &work->device));
  if (options.backend == SPARGEL_BACKEND_AUTO && features_needed(given) & ~work->device.features)
    options.backend = SPARGEL_BACKEND_CPU;
  CHECK(given, spargel_context_create(&options, &work->context));
  CHECK(given, spargel_context_describe(work->context, &work->device));
  return 0;
}

int load_matrix(const arguments *given, job *work) {
  if (given->output)
    STEP(check_output(given, output_path(given)));
  if (given->history)
    STEP(check_output(given, given->history));
  spargel_read_options options = {.size = sizeof options, .value_type = given->type};
  STEP(open_device(given, work));
  CHECK(given,
        spargel_matrix_read(work->context, input_path(given->inputs[0]), &options, &work->A));
  work->shape.size = sizeof work->shape;
  CHECK(given, spargel_matrix_describe(work->A, &work->shape));
  return 0;
}

int convert_matrix(const arguments *given, job *work, spargel_convert_options options) {
  spargel_matrix *old = work->A;
  options.size = sizeof options;
  if (given->drop)
    CHECK(given, spargel_drop_small(work->context, old, given->drop_tolerance, &options, &work->A));
  else
    CHECK(given, spargel_convert(work->context, old, &options, &work->A, NULL));
  spargel_matrix_destroy(old);
  CHECK(given, spargel_matrix_describe(work->A, &work->shape));
  return 0;
}

int load_operand(const arguments *given, const char *path, job *work) {
  spargel_type type = vector_type(work);
  bool settled = given->type || is_complex(type);
  spargel_read_options options = {.size = sizeof options,
                                  .value_type = settled ? type : SPARGEL_TYPE_DEFAULT};
  spargel_dense_desc operand = {.size = sizeof operand};
  CHECK(given, spargel_dense_read(work->context, input_path(path), &options, &work->b));
  CHECK(given, spargel_dense_describe(work->b, &operand));
  return operand.type == type
             ? 0
             : convert_matrix(given, work, (spargel_convert_options){.value_type = operand.type});
}

int host_array(const arguments *given, job *work, int64_t count, size_t size, void **array) {
  void **slot = work->host;
  while (*slot)
    slot++;
  *array = *slot = calloc((size_t)count + 1, size);
  return *slot ? 0 : fail(given, SPARGEL_OUT_OF_MEMORY, "out of host memory");
}
