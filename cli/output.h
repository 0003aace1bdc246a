/* Files that the command writes itself. An old one is replaced only when the new is complete. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <limits.h>

#include "command.h"

typedef struct {
  FILE *stream;
  const char *path;
  char target[PATH_MAX]; /* the file to replace; empty if the stream is written directly */
} output_file;

/* One at a time. "-" is standard output. */
int open_output(const arguments *given, const char *path, output_file *file);

/* Keeps the file if `exit_status` is 0 and every write succeeded. Returns the exit status. */
int close_output(const arguments *given, output_file *file, int exit_status);

/* Writes a whole file with `print`. */
int write_text(const arguments *given, const char *path, void (*print)(FILE *, const void *),
               const void *data);

#endif
