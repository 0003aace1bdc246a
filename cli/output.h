/* Files that the command writes itself. They are compressed and replaced as matrices are. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "command.h"

typedef struct {
  FILE *stream;
  spargel_file *file; /* behind the stream, unless that is standard output */
} output_file;

/* Fails now if `path` could not be written later. It must not be a pipe, whose reader would see an
 * end. */
int try_output(const arguments *given, const char *path);

/* "-" is standard output. */
int open_output(const arguments *given, const char *path, output_file *output);

/* Keeps the file if `exit_status` is 0 and every write succeeded. Returns the exit status. */
int close_output(const arguments *given, output_file *output, int exit_status);

/* Writes a whole file with `print`. */
int write_text(const arguments *given, const char *path, void (*print)(FILE *, const void *),
               const void *data);

/* Fails if the name says that the file is in one of NumPy's formats. */
int refuse_numpy_name(const arguments *given, const char *path);

#endif
