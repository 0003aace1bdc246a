#include "output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char temporary[PATH_MAX]; /* static, for the signal handler */

static void discard_and_stop(int signal_number) {
  unlink(temporary);
  raise(signal_number);
}

/* An interrupted extraction would otherwise leave a hidden file of any size. */
static void discard_on_signals(void) {
  static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
  struct sigaction discard = {.sa_handler = discard_and_stop, .sa_flags = SA_RESETHAND}, before;
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
    if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
      sigaction(signals[i], &discard, NULL);
}

/* In the target's directory, since a rename cannot cross file systems. */
static FILE *open_temporary(const char *target, mode_t mode) {
  const char *slash = strrchr(target, '/');
  snprintf(temporary, sizeof temporary, "%.*s.spargel-XXXXXX",
           slash ? (int)(slash - target) + 1 : 0, target);
  discard_on_signals();
  int descriptor = mkstemp(temporary);
  if (descriptor < 0)
    return NULL;
  fchmod(descriptor, mode);
  FILE *stream = fdopen(descriptor, "w");
  if (!stream) {
    close(descriptor);
    unlink(temporary);
  }
  return stream;
}

static FILE *open_stream(output_file *file) {
  const char *path = file->path;
  struct stat old;
  if (strcmp(path, "-") == 0)
    return stdout;
  if (stat(path, &old) != 0) {
    mode_t mask = umask(0);
    umask(mask);
    snprintf(file->target, sizeof file->target, "%s", path);
    return open_temporary(file->target, 0666 & ~mask);
  }
  /* A descriptor's name may lead to a regular file, but one that must not be replaced. */
  if (!S_ISREG(old.st_mode) || strstr(path, "/dev/std") == path || strstr(path, "/dev/fd/") == path)
    return fopen(path, "a");
  return realpath(path, file->target) ? open_temporary(file->target, old.st_mode & 0777) : NULL;
}

static int cannot_write(const arguments *given, const output_file *file) {
  return fail(given, SPARGEL_IO_ERROR, "cannot write %s: %s",
              file->stream == stdout ? "to standard output" : file->path, strerror(errno));
}

int open_output(const arguments *given, const char *path, output_file *file) {
  *file = (output_file){.path = path};
  file->stream = open_stream(file);
  return file->stream ? 0 : cannot_write(given, file);
}

int close_output(const arguments *given, output_file *file, int exit_status) {
  bool replaces = file->target[0] != 0, is_stdout = file->stream == stdout;
  if (exit_status == 0 &&
      (fflush(file->stream) != 0 || ferror(file->stream) ||
       (replaces && (fsync(fileno(file->stream)) != 0 || rename(temporary, file->target) != 0))))
    exit_status = cannot_write(given, file);
  if (replaces && exit_status != 0)
    unlink(temporary);
  if (is_stdout)
    clearerr(stdout); /* or main would report it again */
  else
    fclose(file->stream);
  return exit_status;
}

int write_text(const arguments *given, const char *path, void (*print)(FILE *, const void *),
               const void *data) {
  output_file file;
  STEP(open_output(given, path, &file));
  print(file.stream, data);
  return close_output(given, &file, 0);
}
