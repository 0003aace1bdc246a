#include "output.h"

#include <errno.h>
#include <string.h>

/* A file remembers its failure, and gives it again when it is committed. */
#ifdef __APPLE__
static int append(void *file, const char *bytes, int count) {
  return spargel_file_append(file, bytes, (size_t)count) == SPARGEL_OK ? count : -1;
}

static FILE *stream_to(spargel_file *file) {
  return fwopen(file, append);
}
#else
static ssize_t append(void *file, const char *bytes, size_t count) {
  return spargel_file_append(file, bytes, count) == SPARGEL_OK ? (ssize_t)count : 0;
}

static FILE *stream_to(spargel_file *file) {
  return fopencookie(file, "w", (cookie_io_functions_t){.write = append});
}
#endif

/* A file needs no device. */
static spargel_status create_file(const char *path, spargel_file **file) {
  spargel_context_options host = {.size = sizeof host, .backend = SPARGEL_BACKEND_CPU};
  spargel_context *context = NULL;
  spargel_status status = spargel_context_create(&host, &context);
  if (status == SPARGEL_OK)
    status = spargel_file_create(context, path, file);
  spargel_context_destroy(context);
  return status;
}

int try_output(const arguments *given, const char *path) {
  spargel_file *file = NULL;
  CHECK(given, create_file(path, &file));
  spargel_file_destroy(file);
  return 0;
}

int refuse_numpy_name(const arguments *given, const char *path) {
  if (!has_format(path, ".npy") && !has_format(path, ".npz"))
    return 0;
  return fail(given, SPARGEL_UNSUPPORTED,
              "cannot write %s: its name says a format that Spargel does not write here; only a "
              "dense matrix or vector can be saved for NumPy, as .npy",
              path);
}

int open_output(const arguments *given, const char *path, output_file *output) {
  *output = (output_file){.stream = stdout};
  if (strcmp(path, "-") == 0)
    return 0;
  STEP(refuse_numpy_name(given, path));
  CHECK(given, create_file(path, &output->file));
  output->stream = stream_to(output->file);
  if (output->stream)
    return 0;
  spargel_file_destroy(output->file);
  return fail(given, SPARGEL_OUT_OF_MEMORY, "cannot write %s: out of host memory", path);
}

static int flush_stdout(const arguments *given, int exit_status) {
  if (exit_status == 0 && (fflush(stdout) != 0 || ferror(stdout)))
    exit_status =
        fail(given, SPARGEL_IO_ERROR, "cannot write to standard output: %s", strerror(errno));
  clearerr(stdout); /* or main would report it again */
  return exit_status;
}

static int commit(const arguments *given, spargel_file *file) {
  CHECK(given, spargel_file_commit(file));
  return 0;
}

int close_output(const arguments *given, output_file *output, int exit_status) {
  if (!output->file)
    return flush_stdout(given, exit_status);
  fclose(output->stream);
  if (exit_status == 0)
    exit_status = commit(given, output->file);
  spargel_file_destroy(output->file);
  return exit_status;
}

int write_text(const arguments *given, const char *path, void (*print)(FILE *, const void *),
               const void *data) {
  output_file file;
  STEP(open_output(given, path, &file));
  print(file.stream, data);
  return close_output(given, &file, 0);
}
