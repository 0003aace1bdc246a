/* A file that takes the place of an old one only when it is complete. */
#ifndef SPG_OUTPUT_H
#define SPG_OUTPUT_H

#include <limits.h>
#include <zlib.h>

#include "core/status.h"

typedef struct {
  const char *path;
  gzFile file;
  int descriptor;
  char target[PATH_MAX];    /* `path`, with links followed */
  char temporary[PATH_MAX]; /* empty when writing straight to a device or a pipe */
} spg_output;

/* Compresses if the path ends in ".gz". Call spg_output_close whatever this returns. */
spargel_status spg_output_open(const char *path, spg_output *output);

spargel_status spg_output_write(spg_output *output, const char *text, size_t length);

/* Puts the file in place if `status` is SPARGEL_OK, and discards it otherwise. Returns the first
 * failure. */
spargel_status spg_output_close(spg_output *output, spargel_status status);

#endif
